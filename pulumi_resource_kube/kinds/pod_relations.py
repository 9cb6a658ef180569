"""Which pods are a workload's or a Service's, and which kinds bear on pods at all."""

from collections.abc import Callable

from pulumi_resource_kube.kinds.catalog import ALL_RULES, rules_for, rules_of
from pulumi_resource_kube.kinds.cluster import NAMESPACE
from pulumi_resource_kube.kinds.configuration import CONFIG_MAP, SECRET
from pulumi_resource_kube.kinds.pod_admission import POLICY
from pulumi_resource_kube.kinds.pod_needs import PRIORITY_CLASS, RUNTIME_CLASS
from pulumi_resource_kube.kinds.pod_placement import NODE
from pulumi_resource_kube.kinds.pod_quota import LIMIT_RANGE, QUOTA
from pulumi_resource_kube.kinds.pods import ACCOUNT
from pulumi_resource_kube.kinds.storage import CLAIM, STORAGE_CLASS, VOLUME
from pulumi_resource_kube.model.paths import matching_paths, value_at
from pulumi_resource_kube.model.refs import Kind, Ref, labels_of
from pulumi_resource_kube.model.values import Object, dig, has_unknown
from pulumi_resource_kube.readiness.pods import is_alive
from pulumi_resource_kube.readiness.rule import workload_selector
from pulumi_resource_kube.schema.builtin import is_builtin

# A Job is left out, since it starts no pod once it has ended.
LASTING_WORKLOADS = [
    Kind(rules.group, "v1", rules.name) for rules in ALL_RULES.values() if rules.fleet and rules.name != "Job"
]

_NEEDED = (ACCOUNT, CONFIG_MAP, SECRET, CLAIM, VOLUME, STORAGE_CLASS, PRIORITY_CLASS, RUNTIME_CLASS)
_GOVERNING = (NAMESPACE, NODE, QUOTA, LIMIT_RANGE)


def bears_on_pods(kind: Kind) -> bool:
    rules = rules_for(kind)
    is_listed = kind in _NEEDED or kind in _GOVERNING or kind.group == POLICY.group
    return is_listed or rules.is_custom or rules.fronts_pods or rules.fleet is not None


def is_read_whole(kind: Kind) -> bool:
    """Whether more than the name of such an object bears on pods."""
    rules = rules_for(kind)
    return kind in (QUOTA, LIMIT_RANGE) or bool(rules.fleet or rules.fronts_pods or rules.named_in_pods)


def limits_pods(kind: Kind) -> bool:
    return kind == QUOTA


def sets_amounts(kind: Kind) -> bool:
    """Whether the refusal of a pod may quote its figures."""
    return kind in (QUOTA, LIMIT_RANGE)


def is_empty_when_new(kind: Kind) -> bool:
    return kind == NAMESPACE


def may_change_nodes(kind: Kind) -> bool:
    """An operator may add nodes, and a pod on each node may give it labels or devices."""
    return kind == NODE or kind.name == "DaemonSet" or rules_for(kind).is_custom


def pod_filter(workload: Object) -> Callable[[Object], bool]:
    if rules_of(workload).is_pod:
        return lambda pod: bool(pod["metadata"]["name"] == workload["metadata"].get("name"))
    selector = dig(workload, "spec", "selector")
    if not selector or has_unknown(selector):
        return lambda pod: False
    terms = workload_selector(selector)
    return lambda pod: all(term.holds(labels_of(pod)) for term in terms)


def uses(workload: Object, source: Ref, *, counts_pulls: bool = False) -> bool:
    """Whether its pods name this ConfigMap or Secret."""
    rules = rules_for(source.kind)
    patterns = [*rules.named_in_pods, *rules.named_for_pulls] if counts_pulls else rules.named_in_pods
    pod = dig(workload, *rules_of(workload).pod_template or (), "spec")
    return any(value_at(pod, path) == source.name for pattern in patterns for path in matching_paths(pod, pattern))


def is_lasting(pod: Object) -> bool:
    """Whether it is meant to go on running."""
    return is_alive(pod) and dig(pod, "spec", "restartPolicy") == "Always"


def has_builtin_owner(obj: Object) -> bool:
    owners = dig(obj, "metadata", "ownerReferences", default=())
    return any(is_builtin(Kind.of(owner)) for owner in owners)


def selector_of(service: Object) -> Object:
    """Empty for a Service that chooses no pods."""
    is_alias = dig(service, "spec", "type") == "ExternalName"
    selector = dig(service, "spec", "selector")
    return selector if isinstance(selector, dict) and not is_alias and not has_unknown(selector) else {}
