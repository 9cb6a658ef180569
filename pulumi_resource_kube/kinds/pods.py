"""Pods, and what every kind with a pod template shares."""

from collections.abc import Iterator, Sequence
from typing import Any

from pulumi_resource_kube.kinds import fleets
from pulumi_resource_kube.kinds.rules import (
    Defaults,
    FieldEdit,
    KindRules,
    StartOrder,
    assigned_later,
    immutable,
    immutable_spec,
    never,
    spec_fields,
    unless_removed,
)
from pulumi_resource_kube.kinds.storage import CLAIM_DEFAULTS, DISK_DEFAULTS
from pulumi_resource_kube.model.paths import Path, children, parse_pattern, value_at
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import MISSING, UNKNOWN, Object, dig, maps_in
from pulumi_resource_kube.readiness.pods import IMPERSONAL_REASONS, has_ended, held_up
from pulumi_resource_kube.readiness.rule import Failed, Look, Query, Ready, Verdict, owned_by, workload_selector
from pulumi_resource_kube.readiness.status import UNOBSERVED, condition_with, explanation, lags

POD = Kind("", "v1", "Pod")
ACCOUNT = Kind("", "v1", "ServiceAccount")
TEMPLATE = ("spec", "template")
TEMPLATE_LABELS = (*TEMPLATE, "metadata", "labels")
_DEFAULT_TOLERATIONS = [
    {"key": f"node.kubernetes.io/{state}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
    for state in ("not-ready", "unreachable")
]
_TOKEN_VOLUME = "kube-api-access-"

NODE_AFFINITY = "affinity.nodeAffinity"
_FILE_MODE = {"defaultMode": 0o644}

_CONTAINER_STATUSES = ("initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses")
_HANDLERS = [
    *((f"{probe}Probe",) for probe in ("liveness", "readiness", "startup")),
    *(("lifecycle", hook) for hook in ("postStart", "preStop")),
]

# A name, which may be empty, and a value.
Setting = tuple[str, str]


def pod_readiness(pod: Object, look: Look) -> Verdict:
    phase = dig(pod, "status", "phase")
    if phase == "Succeeded":
        return Ready()
    if phase == "Failed":
        return Failed(explanation(pod["status"]) or "its containers have ended, and will not be restarted", [pod])
    if lags(pod, pod.get("status")):
        return UNOBSERVED
    return Ready() if condition_with(pod, "Ready") else held_up("the pod is not ready", pod["spec"], [pod])


def selected_pods(workload: Object, look: Look) -> Sequence[Object] | None:
    labels = workload_selector(dig(workload, "spec", "selector", default={}))
    return look(Query(POD, workload["metadata"]["namespace"], labels, optional=True))


def own_pods(workload: Object, look: Look) -> Sequence[Object] | None:
    selected = selected_pods(workload, look)
    return selected and owned_by(workload, selected)


def template_of(workload: Object) -> Object:
    pod_spec: Object = dig(workload, "spec", "template", "spec", default={})
    return pod_spec


def containers_of(pod_spec: Object) -> list[Object]:
    return [*pod_spec.get("initContainers", ()), *pod_spec.get("containers", ())]


def literal_settings(pod: Object) -> Iterator[Setting]:
    """What a pod, or a template of one, itself tells its containers."""
    spec = pod.get("spec", {})
    field_refs = [item.get("fieldRef") for item in _downward_items(spec)]
    for container in containers_of(spec):
        for variable in container.get("env", ()):
            yield variable["name"], variable.get("value", "")
            field_refs.append(dig(variable, "valueFrom", "fieldRef"))
        yield from _arguments([*container.get("command", ()), *container.get("args", ())])
        for handler in _HANDLERS:
            yield from _arguments(dig(container, *handler, "exec", "command", default=()))
            for header in dig(container, *handler, "httpGet", "httpHeaders", default=()):
                yield header["name"], header["value"]
    exposed = {dig(each, "fieldPath") for each in field_refs}
    for field in ("annotations", "labels"):
        for key, value in dig(pod, "metadata", field, default={}).items():
            if not exposed.isdisjoint((f"metadata.{field}", f"metadata.{field}['{key}']")):
                yield key, value


def _arguments(words: Sequence[str]) -> Iterator[Setting]:
    """Each is named after the option before it."""
    for before, word in zip(["", *words], words, strict=False):
        is_its_value = before.startswith("-") and "=" not in before and not word.startswith("--")
        yield before if is_its_value else "", word


def _downward_items(pod_spec: Object) -> Iterator[Object]:
    for volume in pod_spec.get("volumes", ()):
        for source in (volume, *dig(volume, "projected", "sources", default=())):
            yield from dig(source, "downwardAPI", "items", default=())


def _without_container_output(pod: Object) -> Object:
    """A termination message is the container's own, and the reason that it could not start may quote its command."""
    status = pod.get("status")
    if not isinstance(status, dict):
        return pod
    lists = {key: list(map(_muted, maps_in(status[key]))) for key in _CONTAINER_STATUSES if key in status}
    return pod | {"status": status | lists}


def _muted(container: Object) -> Object:
    muted = dict(container)
    for key in ("state", "lastState"):
        for phase, state in dig(container, key, default={}).items():
            if phase == "terminated" or state.get("reason") not in IMPERSONAL_REASONS:
                muted[key] = muted[key] | {phase: {name: item for name, item in state.items() if name != "message"}}
    return muted


def _pod_deadline(change: FieldEdit, live: Object, desired: Object) -> bool:
    """It can be set or shortened."""
    return isinstance(change.old, int) and not (isinstance(change.new, int) and change.new <= change.old)


def _pod_tolerations(change: FieldEdit, live: Object, desired: Object) -> bool:
    """More can be added, and the time of each can change."""
    declared = dig(desired, "spec", "tolerations", default=[])
    if declared is UNKNOWN:
        return True
    # The admission plugin that gave the Pod these gives them again, unless the program speaks of the same taint.
    spoken_of = {dig(item, "key") or "" for item in declared if dig(item, "effect") in (None, "", "NoExecute")}
    restored = [item for item in _DEFAULT_TOLERATIONS if spoken_of.isdisjoint(("", item["key"]))]
    kept = [_timeless(item) for item in declared + restored]
    return any(_timeless(item) not in kept for item in dig(live, "spec", "tolerations", default=[]))


def _timeless(toleration: Any) -> Any:
    if not isinstance(toleration, dict):
        return toleration
    return {key: value for key, value in toleration.items() if value and key != "tolerationSeconds"}


def _pod_placement(change: FieldEdit, live: Object, desired: Object) -> bool:
    """While a gate keeps a Pod from the scheduler, its choice of nodes can be narrowed."""
    return _unless_gated(change, live, desired) or change.old is not MISSING


def _unless_gated(change: FieldEdit, live: Object, desired: Object) -> bool:
    return not dig(live, "spec", "schedulingGates")


def _pod_node_terms(change: FieldEdit, live: Object, desired: Object) -> bool:
    """Terms are alternatives, so another one would widen the choice. A requirement within a term narrows it."""
    required, term = change.path[:4], change.path[:6]
    # An empty term matches no node, so filling it in is as good as adding one.
    adds_term = dig(value_at(live, required), "nodeSelectorTerms") and (term == change.path or not value_at(live, term))
    edits_requirement = len(change.path) > 8
    return bool(adds_term) or edits_requirement or _pod_placement(change, live, desired)


_POD_IMMUTABLE = [
    *immutable("spec"),
    *immutable_spec("containers[*].image initContainers[*].image", never),
    *immutable_spec("activeDeadlineSeconds", _pod_deadline),
    *immutable_spec("tolerations", _pod_tolerations),
    *immutable_spec("schedulingGates", unless_removed),
    *immutable_spec("nodeName", unless_removed),
    *immutable_spec("nodeSelector", _pod_placement),
    *immutable_spec(NODE_AFFINITY, _unless_gated),
    *immutable_spec(f"{NODE_AFFINITY}.requiredDuringSchedulingIgnoredDuringExecution", _pod_node_terms),
]


def _pull_policy(image: object) -> str:
    name, _, digest = str(image or "").rpartition("/")[2].partition("@")
    tag = name.partition(":")[2]
    return "Always" if tag == "latest" or (name and not tag and not digest) else "IfNotPresent"


def _container_defaults(container: Object) -> Object:
    return {
        "imagePullPolicy": _pull_policy(container.get("image")),
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
    }


def _pod_spec_defaults(spec: Object) -> Object:
    account = spec.get("serviceAccountName") or spec.get("serviceAccount")
    return {
        "dnsPolicy": "ClusterFirst",
        "restartPolicy": "Always",
        "schedulerName": "default-scheduler",
        "securityContext": {},
        "terminationGracePeriodSeconds": 30,
    } | ({"serviceAccount": account, "serviceAccountName": account} if account else {})


def _running_pod_spec_defaults(spec: Object) -> Object:
    account = {"serviceAccount": "default", "serviceAccountName": "default"}
    return account | _pod_spec_defaults(spec) | {"enableServiceLinks": True}


TEMPLATE_DEFAULTS: dict[str, Defaults] = {
    **CLAIM_DEFAULTS,
    **DISK_DEFAULTS,
    "PodSpec": _pod_spec_defaults,
    "Container": _container_defaults,
    "EphemeralContainer": _container_defaults,
    "Probe": {"failureThreshold": 3, "periodSeconds": 10, "successThreshold": 1, "timeoutSeconds": 1},
    "HTTPGetAction": {"path": "/", "scheme": "HTTP"},
    "GRPCAction": {"service": ""},
    "ObjectFieldSelector": {"apiVersion": "v1"},
    "ResourceFieldSelector": {"divisor": "0"},
    "FileKeySelector": {"optional": False},
    "Volume": lambda volume: {"emptyDir": {}} if volume.keys() <= {"name"} else {},
    "ConfigMapVolumeSource": _FILE_MODE,
    "DownwardAPIVolumeSource": _FILE_MODE,
    "ProjectedVolumeSource": _FILE_MODE,
    "SecretVolumeSource": _FILE_MODE,
    "ImageVolumeSource": lambda source: {"pullPolicy": _pull_policy(source.get("reference"))},
    "ServiceAccountTokenProjection": {"expirationSeconds": 3600},
}


# A Pod gets more defaults than a template of one.
_POD_DEFAULTS = TEMPLATE_DEFAULTS | {
    "PodSpec": _running_pod_spec_defaults,
    "ResourceRequirements": lambda needs: {"requests": needs["limits"]} if needs.get("limits") else {},
}


def inherited_labels(workload: Object) -> Iterator[Path]:
    """The server gives some workloads their template's labels, if they have none."""
    if dig(workload, "metadata", "labels") == value_at(workload, TEMPLATE_LABELS):
        yield ("metadata", "labels")


def _added_tolerations(pod: Object) -> Iterator[Path]:
    tolerations = children(dig(pod, "spec", "tolerations"))
    return (("spec", "tolerations", index) for index, item in tolerations if item in _DEFAULT_TOLERATIONS)


def _unstopped(pod: Object) -> Iterator[str]:
    if node := dig(pod, "spec", "nodeName"):
        yield f"node {node} has not confirmed that it has stopped"


def _service_account(pod: Object) -> Iterator[Ref]:
    name = str(dig(pod, "spec", "serviceAccountName"))
    yield Ref(ACCOUNT, dig(pod, "metadata", "namespace"), name)


def _pod_allocations(spec: Object) -> Iterator[Path]:
    yield from spec_fields("nodeName", "priority", "preemptionPolicy", "overhead", "ephemeralContainers")
    if spec.get("serviceAccountName") == "default":
        yield from spec_fields("serviceAccountName", "serviceAccount")
    lists: list[Path] = [("volumes",)]
    for field in ("containers", "initContainers"):
        lists += [(field, index, "volumeMounts") for index, _ in children(spec.get(field))]
    for path in lists:
        items = children(value_at(spec, path))
        yield from (("spec", *path, index) for index, item in items if item["name"].startswith(_TOKEN_VOLUME))


RULES = [
    KindRules(
        "",
        "Pod",
        for_sdk=_without_container_output,
        immutable=_POD_IMMUTABLE,
        rerun_by=immutable_spec("containers[*].image initContainers[*].image affinity nodeSelector"),
        defaults=_POD_DEFAULTS,
        bookkeeping=_added_tolerations,
        allocations=lambda pod: _pod_allocations(pod["spec"]),
        unsettled=lambda predicted, desired, stored: predicted if stored else assigned_later(predicted, "nodeName"),
        readiness=pod_readiness,
        kept_pods=lambda pod, look: [pod],
        hook_wait="jsonpath={.status.phase}=Succeeded",
        runs_to_completion=True,
        has_finished=has_ended,
        restarted_by=[parse_pattern(f"spec.{group}[*].image") for group in ("containers", "initContainers")],
        deletion_obstacles=_unstopped,
        pod_template=(),
        fleet=fleets.of_pod,
        start_order=StartOrder.WORKLOAD,
        prerequisites=_service_account,
    ),
    KindRules("", "ServiceAccount", is_made_by_cluster=lambda account: account["metadata"]["name"] == "default"),
    KindRules("", "PodTemplate", defaults=TEMPLATE_DEFAULTS, pod_template=("template",)),
]
