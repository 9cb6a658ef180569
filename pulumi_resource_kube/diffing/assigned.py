"""What the cluster writes into an object that is not a plain default: allocations, bindings and bookkeeping."""

from collections.abc import Iterator

from pulumi_resource_kube.model.annotations import AUTONAMED, HELD_BY, LAST_APPLIED
from pulumi_resource_kube.model.paths import Path, children, value_at
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import Object, dig

_WRITABLE_METADATA = ("name", "namespace", "labels", "annotations", "finalizers", "ownerReferences", "generateName")
_BOOKKEEPING_ANNOTATIONS = (
    LAST_APPLIED,
    HELD_BY,
    AUTONAMED,
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
)
_CONTROLLER_ANNOTATIONS = (
    "autoscaling.alpha.kubernetes.io/conditions",
    "autoscaling.alpha.kubernetes.io/current-metrics",
    "deployment.kubernetes.io/",
    "endpoints.kubernetes.io/",
    "kubernetes.io/service-account.uid",
    "pv.kubernetes.io/",
    "volume.beta.kubernetes.io/storage-provisioner",
    "volume.kubernetes.io/",
)
_JOB_LABELS = ("controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name")
DEFAULT_TOLERATIONS = [
    {"key": f"node.kubernetes.io/{state}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
    for state in ("not-ready", "unreachable")
]
_CONDITION_TAINT = "node.kubernetes.io/"
_TOKEN_VOLUME = "kube-api-access-"
_TEMPLATE_LABELS = ("spec", "template", "metadata", "labels")


def bookkeeping(live: Object) -> Iterator[Path]:
    """What is never a person's choice, whoever is credited with it."""
    yield ("status",)
    yield from (("metadata", key) for key in live["metadata"] if key not in _WRITABLE_METADATA)
    yield from (("metadata", "annotations", key) for key in _BOOKKEEPING_ANNOTATIONS)
    match Kind.of(live).group_kind:
        case ("", "Namespace"):
            yield from [("metadata", "labels", "kubernetes.io/metadata.name"), ("spec",)]
        case ("", "Pod"):
            tolerations = children(dig(live, "spec", "tolerations"))
            yield from (("spec", "tolerations", index) for index, item in tolerations if item in DEFAULT_TOLERATIONS)
        case ("", "Node"):
            taints = children(dig(live, "spec", "taints"))
            yield from (("spec", "taints", index) for index, item in taints if item["key"].startswith(_CONDITION_TAINT))
        case ("", "ReplicationController"):
            yield from _inherited_labels(live)
        case ("batch", "Job"):
            yield from _inherited_labels(live)
            yield from () if live["spec"].get("manualSelector") else _spec("selector")
        case ("certificates.k8s.io", "CertificateSigningRequest"):
            yield from _spec("username", "uid", "groups", "extra")
        case ("rbac.authorization.k8s.io", "ClusterRole") if "aggregationRule" in live:
            yield ("rules",)


def allocations(live: Object) -> Iterator[Path]:
    """What a person could have chosen but seldom does, for an object with no record of who chose what."""
    yield from (("metadata", key) for key in ("finalizers", "ownerReferences", "generateName"))
    annotations = dig(live, "metadata", "annotations", default={})
    yield from (("metadata", "annotations", key) for key in annotations if key.startswith(_CONTROLLER_ANNOTATIONS))
    yield ("spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt")
    match Kind.of(live).group_kind:
        case ("", "Service"):
            yield from _service(live["spec"])
        case ("", "Pod"):
            yield from _pod(live["spec"])
        case ("", "Node"):
            yield from _spec("podCIDR", "podCIDRs", "providerID")
        case ("", "PersistentVolumeClaim"):
            yield from _spec("volumeName")
        case ("", "PersistentVolume"):
            yield from _spec("claimRef")
        case ("", "Secret") if live.get("type") == "kubernetes.io/service-account-token":
            yield ("data",)
        case ("batch", "Job") if not live["spec"].get("manualSelector"):
            yield from ((*labels, key) for labels in (_TEMPLATE_LABELS, ("metadata", "labels")) for key in _JOB_LABELS)


def _inherited_labels(live: Object) -> Iterator[Path]:
    if dig(live, "metadata", "labels") == value_at(live, _TEMPLATE_LABELS):
        yield ("metadata", "labels")


def _service(spec: Object) -> Iterator[Path]:
    yield from _spec("clusterIPs", "ipFamilies", "healthCheckNodePort")
    if spec.get("clusterIP") != "None":
        yield from _spec("clusterIP")
    yield from (("spec", "ports", index, "nodePort") for index, _ in children(spec.get("ports")))


def _pod(spec: Object) -> Iterator[Path]:
    yield from _spec("nodeName", "priority", "preemptionPolicy", "overhead", "ephemeralContainers")
    if spec.get("serviceAccountName") == "default":
        yield from _spec("serviceAccountName", "serviceAccount")
    lists: list[Path] = [("volumes",)]
    for field in ("containers", "initContainers"):
        lists += [(field, index, "volumeMounts") for index, _ in children(spec.get(field))]
    for path in lists:
        items = children(value_at(spec, path))
        yield from (("spec", *path, index) for index, item in items if item["name"].startswith(_TOKEN_VOLUME))


def _spec(*fields: str) -> Iterator[Path]:
    return (("spec", field) for field in fields)
