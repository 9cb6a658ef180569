"""When a field that is only sometimes immutable refuses a change.

Each function takes the change from the live value (`old`) to the one that would be stored (`new`), the live object
and the desired inputs. The inputs may hold an unknown anywhere.
"""

from collections.abc import Callable
from typing import Any

from pulumi_resource_kube.diffing.assigned import DEFAULT_TOLERATIONS
from pulumi_resource_kube.diffing.compare import Edit
from pulumi_resource_kube.model.paths import value_at
from pulumi_resource_kube.model.values import MISSING, UNKNOWN, Object, dig

Condition = Callable[[Edit, Object, Object], bool]


def always(change: Edit, live: Object, desired: Object) -> bool:
    return True


def never(change: Edit, live: Object, desired: Object) -> bool:
    return False


def once_set(*field: str) -> Condition:
    """The field can be given a first value, and never another."""
    return lambda change, live, desired: bool(dig(live, *field))


def unless_added(change: Edit, live: Object, desired: Object) -> bool:
    return change.old is not MISSING


def unless_removed(change: Edit, live: Object, desired: Object) -> bool:
    return change.new is not MISSING


def unless_removed_whole(change: Edit, live: Object, desired: Object) -> bool:
    """For a field of the spec that the server puts back from its twin."""
    return change.new is not MISSING or len(change.path) > 2


def when_reassigned(change: Edit, live: Object, desired: Object) -> bool:
    """For a field that the cluster fills in: leaving it out does not ask for another value."""
    return bool(change.old) and bool(change.new) and MISSING not in (change.old, change.new)


def when_sealed(change: Edit, live: Object, desired: Object) -> bool:
    return live.get("immutable") is True


def cluster_ip(change: Edit, live: Object, desired: Object) -> bool:
    """The server would keep a Service headless when `None` is removed, which is not what the program asks for."""
    if "ExternalName" in (dig(live, "spec", "type"), dig(desired, "spec", "type")):
        return False
    asked = [dig(desired, "spec", "clusterIP"), value_at(desired, ("spec", "clusterIPs", 0))]
    return when_reassigned(change, live, desired) or (change.old == "None" and "None" not in asked)


def ip_family(change: Edit, live: Object, desired: Object) -> bool:
    is_bare = dig(live, "spec", "clusterIP") == "None" and not dig(desired, "spec", "selector")
    return not is_bare and cluster_ip(change, live, desired)


def load_balancer_class(change: Edit, live: Object, desired: Object) -> bool:
    return all(dig(service, "spec", "type") == "LoadBalancer" for service in (live, desired))


def health_check_port(change: Edit, live: Object, desired: Object) -> bool:
    is_needed = load_balancer_class(change, live, desired) and dig(desired, "spec", "externalTrafficPolicy") == "Local"
    return is_needed and when_reassigned(change, live, desired)


def job_completions(change: Edit, live: Object, desired: Object) -> bool:
    """An indexed Job can be resized, if its parallelism goes along."""
    is_elastic = dig(live, "spec", "completionMode") == "Indexed"
    return not (is_elastic and change.new == dig(desired, "spec", "parallelism", default=1))


def job_parallelism(change: Edit, live: Object, desired: Object) -> bool:
    """Without it, a Job that has no `completions` would be given one."""
    declared = (dig(desired, "spec", field) for field in ("parallelism", "completions"))
    return dig(live, "spec", "completions") is None and all(value is None for value in declared)


def once_job_started(change: Edit, live: Object, desired: Object) -> bool:
    return dig(live, "spec", "suspend") is not True or dig(live, "status", "startTime") is not None


def pod_deadline(change: Edit, live: Object, desired: Object) -> bool:
    """It can be set or shortened."""
    return isinstance(change.old, int) and not (isinstance(change.new, int) and change.new <= change.old)


def pod_tolerations(change: Edit, live: Object, desired: Object) -> bool:
    """More can be added, and the time of each can change."""
    declared = dig(desired, "spec", "tolerations", default=[])
    if declared is UNKNOWN:
        return True
    # The admission plugin that gave the Pod these gives them again, unless the program speaks of the same taint.
    spoken_of = {dig(item, "key") or "" for item in declared if dig(item, "effect") in (None, "", "NoExecute")}
    restored = [item for item in DEFAULT_TOLERATIONS if spoken_of.isdisjoint(("", item["key"]))]
    kept = [_timeless(item) for item in declared + restored]
    return any(_timeless(item) not in kept for item in dig(live, "spec", "tolerations", default=[]))


def _timeless(toleration: Any) -> Any:
    if not isinstance(toleration, dict):
        return toleration
    return {key: value for key, value in toleration.items() if value and key != "tolerationSeconds"}


def pod_placement(change: Edit, live: Object, desired: Object) -> bool:
    """While a gate keeps a Pod from the scheduler, its choice of nodes can be narrowed."""
    return unless_gated(change, live, desired) or change.old is not MISSING


def unless_gated(change: Edit, live: Object, desired: Object) -> bool:
    return not dig(live, "spec", "schedulingGates")


def pod_node_terms(change: Edit, live: Object, desired: Object) -> bool:
    """Terms are alternatives, so another one would widen the choice. A requirement within a term narrows it."""
    required, term = change.path[:4], change.path[:6]
    # An empty term matches no node, so filling it in is as good as adding one.
    adds_term = dig(value_at(live, required), "nodeSelectorTerms") and (term == change.path or not value_at(live, term))
    edits_requirement = len(change.path) > 8
    return bool(adds_term) or edits_requirement or pod_placement(change, live, desired)


def registered_driver(change: Edit, live: Object, desired: Object) -> bool:
    """A node's drivers come and go, but none is edited."""
    return len(change.path) > 3
