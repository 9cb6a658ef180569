"""Namespaces, nodes, and the kinds that share a cluster out: quotas, priorities and devices."""

from collections.abc import Iterator

from pulumi_resource_kube.kinds.rules import (
    KindRules,
    StoredData,
    immutable,
    immutable_spec,
    spec_fields,
    when_reassigned,
)
from pulumi_resource_kube.kinds.storage import bound_claims
from pulumi_resource_kube.model.paths import Path, children, value_at
from pulumi_resource_kube.model.quantities import parse_quantity
from pulumi_resource_kube.model.refs import Kind, with_metadata
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.readiness.rule import Look, Ready, Verdict, Waiting
from pulumi_resource_kube.readiness.status import condition_with

NAMESPACE = Kind("", "v1", "Namespace")
EVENT = Kind("", "v1", "Event")
_NAME_LABEL = "kubernetes.io/metadata.name"
_NAMESPACE_OBSTACLES = (
    "NamespaceContentRemaining",
    "NamespaceFinalizersRemaining",
    "NamespaceDeletionDiscoveryFailure",
    "NamespaceDeletionContentFailure",
    "NamespaceDeletionGroupVersionParsingFailure",
)
_CONDITION_TAINT = "node.kubernetes.io/"

_EVENT_IMMUTABLE = immutable("""
    action deprecatedCount deprecatedFirstTimestamp deprecatedLastTimestamp deprecatedSource eventTime note reason
    regarding related reportingController reportingInstance type
""")

_DEVICES = "resource.k8s.io"
_FLOW_CONTROL = "flowcontrol.apiserver.k8s.io"


def _with_name_label(namespace: Object) -> Object:
    """The server sets this label anyway. Declaring it leaves a managedFields entry, which shows who made the object."""
    labels = dig(namespace, "metadata", "labels", default={})
    return with_metadata(namespace, labels={_NAME_LABEL: namespace["metadata"]["name"]} | labels)


def _namespace_obstacles(namespace: Object) -> list[str]:
    obstacles = [held["message"] for name in _NAMESPACE_OBSTACLES if (held := condition_with(namespace, name))]
    obstacles += (
        f"finalizer {name}" for name in dig(namespace, "spec", "finalizers", default=()) if name != "kubernetes"
    )
    return obstacles if obstacles or dig(namespace, "metadata", "finalizers") else ["its contents are being removed"]


def _condition_taints(node: Object) -> Iterator[Path]:
    taints = children(dig(node, "spec", "taints"))
    return (("spec", "taints", index) for index, item in taints if item["key"].startswith(_CONDITION_TAINT))


def quota_readiness(quota: Object, look: Look) -> Verdict:
    wanted, enforced = dig(quota, "spec", "hard", default={}), dig(quota, "status", "hard", default={})
    if wanted.keys() == enforced.keys() and all(_same_amount(wanted[name], enforced[name]) for name in wanted):
        return Ready()
    return Waiting("its limits are not enforced yet")


def _same_amount(left: str, right: str) -> bool:
    """The controller leaves the status alone when only the spelling of a limit changes."""
    return left == right or parse_quantity(left) == parse_quantity(right)


def _node_defaults(spec: Object) -> Object:
    if spec.get("podCIDR"):
        return {"podCIDRs": [spec["podCIDR"]]}
    first = value_at(spec, ("podCIDRs", 0))
    return {"podCIDR": first} if first else {}


def _container_limits(item: Object) -> Object:
    def merged(*keys: str) -> Object:
        return {name: amount for key in keys if isinstance(item.get(key), dict) for name, amount in item[key].items()}

    defaults = {"default": merged("max"), "defaultRequest": merged("min", "max", "default")}
    return {key: value for key, value in defaults.items() if value and item.get("type") == "Container"}


def _device_request_defaults(request: Object) -> Object:
    is_counted = request.get("allocationMode") in (None, "", "ExactCount")
    return {"allocationMode": "ExactCount"} | ({"count": 1} if is_counted else {})


_DEVICE_DEFAULTS = {"ExactDeviceRequest": _device_request_defaults, "DeviceSubRequest": _device_request_defaults}


RULES = [
    KindRules(
        "",
        "Namespace",
        bookkeeping=lambda namespace: [("metadata", "labels", _NAME_LABEL), ("spec",)],
        for_creation=_with_name_label,
        stored_data=StoredData(
            lambda namespace, _: bound_claims(namespace["metadata"]["name"], "would be deleted with it")
        ),
        deletion_obstacles=_namespace_obstacles,
        is_groundwork=True,
    ),
    KindRules(
        "",
        "Node",
        immutable=immutable_spec("podCIDR podCIDRs providerID", when_reassigned) + immutable_spec("externalID"),
        defaults={"NodeSpec": _node_defaults},
        bookkeeping=_condition_taints,
        allocations=lambda node: spec_fields("podCIDR", "podCIDRs", "providerID"),
    ),
    KindRules("", "LimitRange", defaults={"LimitRangeItem": _container_limits}),
    KindRules("", "ResourceQuota", immutable=immutable_spec("scopes"), readiness=quota_readiness),
    KindRules("coordination.k8s.io", "Lease", is_made_by_cluster=lambda lease: bool(dig(lease, "spec", "renewTime"))),
    KindRules("coordination.k8s.io", "LeaseCandidate", immutable=immutable_spec("leaseName"), is_transient=True),
    KindRules("", "Event", is_transient=True),
    KindRules("events.k8s.io", "Event", immutable=_EVENT_IMMUTABLE, is_transient=True),
    KindRules("node.k8s.io", "RuntimeClass", retired_versions=("v1beta1",), immutable=immutable("handler")),
    KindRules(
        "scheduling.k8s.io",
        "PriorityClass",
        retired_versions=("v1beta1",),
        immutable=immutable("value preemptionPolicy"),
        defaults={"PriorityClass": {"preemptionPolicy": "PreemptLowerPriority"}},
    ),
    KindRules(_FLOW_CONTROL, "FlowSchema", defaults={"FlowSchemaSpec": {"matchingPrecedence": 1000}}),
    KindRules(
        _FLOW_CONTROL,
        "PriorityLevelConfiguration",
        defaults={
            "LimitedPriorityLevelConfiguration": {"lendablePercent": 0, "nominalConcurrencyShares": 30},
            "ExemptPriorityLevelConfiguration": {"lendablePercent": 0, "nominalConcurrencyShares": 0},
            "QueuingConfiguration": {"handSize": 8, "queueLengthLimit": 50, "queues": 64},
        },
    ),
    KindRules(_DEVICES, "ResourceClaim", immutable=immutable("spec"), defaults=_DEVICE_DEFAULTS),
    KindRules(_DEVICES, "ResourceClaimTemplate", immutable=immutable("spec"), defaults=_DEVICE_DEFAULTS),
    KindRules(_DEVICES, "ResourceClass", immutable=immutable("driverName")),
    KindRules(_DEVICES, "ResourceSlice", immutable=immutable_spec("driver nodeName pool.name")),
]
