"""Volumes, their claims and their drivers."""

from collections.abc import Callable, Iterator, Sequence

from pulumi_resource_kube.kinds.rules import (
    Contents,
    Defaults,
    FieldEdit,
    KindRules,
    Loss,
    Rewrite,
    StoredData,
    Users,
    assigned_later,
    immutable,
    immutable_spec,
    never,
    once_set,
    spec_fields,
    unless_added,
    when_reassigned,
)
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import MISSING, UNKNOWN, Object, dig
from pulumi_resource_kube.readiness.rule import Failed, Look, Query, Ready, Unsure, Verdict, Waiting
from pulumi_resource_kube.readiness.status import explained

CLAIM = Kind("", "v1", "PersistentVolumeClaim")
VOLUME = Kind("", "v1", "PersistentVolume")
_POD = Kind("", "v1", "Pod")

STORAGE_CLASS = Kind("storage.k8s.io", "v1", "StorageClass")
_BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
_SELECTED_NODE = "volume.kubernetes.io/selected-node"

_VOLUME_IMMUTABLE = [
    *immutable_spec("""
        awsElasticBlockStore azureDisk azureFile cephfs cinder csi fc flexVolume flocker gcePersistentDisk glusterfs
        hostPath iscsi local nfs photonPersistentDisk portworxVolume quobyte rbd scaleIO storageos vsphereVolume
        volumeMode
    """),
    *immutable_spec("csi.controllerExpandSecretRef", once_set("spec", "csi", "controllerExpandSecretRef")),
    *immutable_spec("nodeAffinity", once_set("spec", "nodeAffinity")),
]

# Pod templates and StatefulSets hold these types too.
CLAIM_DEFAULTS: dict[str, Defaults] = {
    "PersistentVolumeClaim": {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "status": {}},
    "PersistentVolumeClaimStatus": {"phase": "Pending"},
    "PersistentVolumeClaimSpec": {"volumeMode": "Filesystem"},
}
DISK_DEFAULTS: dict[str, Defaults] = {
    "AzureDiskVolumeSource": {"readOnly": False},
    "HostPathVolumeSource": {"type": ""},
}
_VOLUME_DEFAULTS = DISK_DEFAULTS | {
    "PersistentVolumeSpec": {"persistentVolumeReclaimPolicy": "Retain", "volumeMode": "Filesystem"}
}
_GROUP = "storage.k8s.io"


def volume_readiness(volume: Object, look: Look) -> Verdict:
    match dig(volume, "status", "phase"):
        case "Available" | "Bound":
            return Ready()
        case "Released":
            return Ready("it is Released: no claim can bind it until its spec.claimRef is cleared")
        case "Failed" if dig(volume, "spec", "claimRef", "uid"):  # Clearing the reference is the cure.
            return Failed(explained("the volume could not be reclaimed", volume["status"]))
    return Waiting("the volume is not available yet")


def claim_readiness(claim: Object, look: Look) -> Verdict:
    phase = dig(claim, "status", "phase")
    if phase == "Bound":
        return Ready()
    if phase == "Lost":
        return Failed(f"its volume {dig(claim, 'spec', 'volumeName')} is lost")
    class_name = dig(claim, "spec", "storageClassName")
    if not class_name or dig(claim, "spec", "volumeName") or dig(claim, "metadata", "annotations", _SELECTED_NODE):
        return Waiting("no volume is bound to it")

    classes = look(Query(STORAGE_CLASS, None, fields=f"metadata.name={class_name}", names=frozenset([class_name])))
    if classes is None:
        return Unsure("it is not bound yet, and its StorageClass, which may bind only on first use, cannot be listed")
    if not classes:
        return Waiting(f"no volume is bound to it, and there is no StorageClass {class_name}")
    # Such a claim is bound only once a pod uses it, and that pod probably waits for the claim.
    if classes[0].get("volumeBindingMode") == "WaitForFirstConsumer":
        return Ready()
    return Waiting("no volume is bound to it")


def _unless_removed_whole(change: FieldEdit, live: Object, desired: Object) -> bool:
    """For a field of the spec that the server puts back from its twin."""
    return change.new is not MISSING or len(change.path) > 2


def _registered_driver(change: FieldEdit, live: Object, desired: Object) -> bool:
    """A node's drivers come and go, but none is edited."""
    return len(change.path) > 3


_CLAIM_IMMUTABLE = [
    *immutable("spec"),
    *immutable('metadata.annotations["volume.beta.kubernetes.io/storage-class"]'),
    # The server may refuse these too, but nobody resizes or retunes a disk in order to get an empty one.
    *immutable_spec("resources volumeAttributesClassName", never),
    *immutable_spec("resources.limits"),
    *immutable_spec("volumeName", when_reassigned),
    *immutable_spec("dataSource dataSourceRef", _unless_removed_whole),
    *immutable_spec("storageClassName", unless_added),
]


def bound_claims(namespace: str | None, outcome: str, among: Callable[[Object], bool] = lambda claim: True) -> Contents:
    return Contents(
        CLAIM, namespace, outcome, lambda each: Ref.of(each).id if _was_bound(each) and among(each) else None
    )


def _has_new_volume(claim: Object) -> bool:
    """Whether it has none, or one that was made for it. A provisioner names a volume after its claim's UID."""
    volume = dig(claim, "spec", "volumeName")
    return not volume or claim["metadata"]["uid"] in volume


def _was_bound(claim: Object) -> bool:
    """The controller writes the annotation a moment before the phase."""
    is_marked = dig(claim, "metadata", "annotations", _BIND_COMPLETED) is not None
    return is_marked or dig(claim, "status", "phase") in ("Bound", "Lost")


def _claim_loss(claim: Object, successors: Sequence[Object]) -> Loss | None:
    volume = dig(claim, "spec", "volumeName")
    return f"the claim is bound, and the data on volume {volume} may go with it" if _was_bound(claim) else None


def _is_reclaimed(volume: Object) -> bool:
    return dig(volume, "spec", "persistentVolumeReclaimPolicy") in ("Delete", "Recycle")


def _named_volume(claim: Object) -> Loss | None:
    name = dig(claim, "spec", "volumeName")

    def describe(volume: Object) -> str | None:
        return name if volume["metadata"]["name"] == name and _is_reclaimed(volume) else None

    return Contents(VOLUME, None, "would be reclaimed", describe) if name else None


def _reclaimed_storage(volume: Object) -> Loss | None:
    return "its reclaim policy does not retain its storage" if _is_reclaimed(volume) else None


def _volume_loss(volume: Object, successors: Sequence[Object]) -> Loss | None:
    if loss := _reclaimed_storage(volume):
        return loss
    if not (claim := dig(volume, "spec", "claimRef")):
        return None
    name = volume["metadata"]["name"]
    return bound_claims(claim.get("namespace"), "would lose it", lambda each: dig(each, "spec", "volumeName") == name)


def _reclaimed_by_edit(rewrite: Rewrite) -> Iterator[Loss]:
    """A volume is reclaimed as soon as it has that policy and names a claim that does not exist."""
    live, after = rewrite.live, rewrite.after
    was, now = (dig(each, "spec", "claimRef", "uid") for each in (live, after))
    if not _is_reclaimed(after) or now in (None, UNKNOWN):
        return
    if now != was:
        yield "it would be released from its claim, and its reclaim policy does not retain its storage"
    elif not _is_reclaimed(live) and dig(live, "status", "phase") in ("Released", "Failed"):
        yield "it is released, so its new reclaim policy would have its storage deleted at once"


def _pods_on(claim: Object) -> Iterator[Users]:
    """A pod holds a claim from the moment that it has a node, and still does when it has finished."""
    name = claim["metadata"]["name"]

    def mounts(pod_spec: Object) -> bool:
        volumes = dig(pod_spec, "volumes", default=())
        return any(dig(volume, "persistentVolumeClaim", "claimName") == name for volume in volumes)

    def is_wanted_by(workload: Object) -> bool:
        templates = dig(workload, "spec", "volumeClaimTemplates", default=())
        stems = tuple(f"{each['metadata']['name']}-{workload['metadata']['name']}-" for each in templates)
        return name.startswith(stems) or mounts(dig(workload, "spec", "template", "spec"))

    def holds(pod: Object) -> bool:
        return bool(pod["spec"].get("nodeName")) and mounts(pod["spec"])

    yield Users(_POD, claim["metadata"]["namespace"], holds, is_wanted_by)


def _claim_on(volume: Object) -> Iterator[Users]:
    reference = dig(volume, "spec", "claimRef", default={})
    if "uid" in reference:
        yield Users(CLAIM, reference.get("namespace"), lambda claim: claim["metadata"]["uid"] == reference["uid"])


def _members_of(attributes_class: Object) -> Iterator[Users]:
    name = attributes_class["metadata"]["name"]
    for kind in CLAIM, VOLUME:
        yield Users(kind, None, lambda each: dig(each, "spec", "volumeAttributesClassName") == name)


RULES = [
    KindRules(
        "",
        "PersistentVolumeClaim",
        immutable=_CLAIM_IMMUTABLE,
        defaults=CLAIM_DEFAULTS,
        allocations=lambda claim: spec_fields("volumeName"),
        unsettled=lambda predicted, desired, stored: predicted if stored else assigned_later(predicted, "volumeName"),
        readiness=claim_readiness,
        stored_data=StoredData(_claim_loss, inherited=_named_volume, has_new_storage=_has_new_volume),
        protected_from_delete=_pods_on,
    ),
    KindRules(
        "",
        "PersistentVolume",
        immutable=_VOLUME_IMMUTABLE,
        defaults=_VOLUME_DEFAULTS,
        allocations=lambda volume: spec_fields("claimRef"),
        readiness=volume_readiness,
        stored_data=StoredData(_volume_loss, lost_in_update=_reclaimed_by_edit, inherited=_reclaimed_storage),
        protected_from_delete=_claim_on,
    ),
    KindRules(
        _GROUP,
        "CSIDriver",
        retired_versions=("v1beta1",),
        immutable=immutable_spec("attachRequired volumeLifecycleModes"),
        defaults={
            "CSIDriverSpec": {
                "attachRequired": True,
                "fsGroupPolicy": "ReadWriteOnceWithFSType",
                "podInfoOnMount": False,
                "requiresRepublish": False,
                "seLinuxMount": False,
                "storageCapacity": False,
                "volumeLifecycleModes": ["Persistent"],
            }
        },
    ),
    KindRules(_GROUP, "CSINode", immutable=immutable_spec("drivers[*]", _registered_driver)),
    KindRules(_GROUP, "CSIStorageCapacity", immutable=immutable("nodeTopology storageClassName")),
    KindRules(
        _GROUP,
        "StorageClass",
        retired_versions=("v1beta1",),
        immutable=immutable("parameters provisioner reclaimPolicy volumeBindingMode"),
        defaults={"StorageClass": {"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"}},
    ),
    KindRules(_GROUP, "VolumeAttachment", immutable=immutable("spec"), defaults=_VOLUME_DEFAULTS),
    KindRules(
        _GROUP, "VolumeAttributesClass", immutable=immutable("driverName parameters"), protected_from_delete=_members_of
    ),
]
