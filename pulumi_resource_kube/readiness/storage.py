"""PersistentVolumes and their claims."""

from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.readiness.query import Look, Query
from pulumi_resource_kube.readiness.status import explained
from pulumi_resource_kube.readiness.verdict import Failed, Ready, Verdict, Waiting

STORAGE_CLASS = Kind("storage.k8s.io", "v1", "StorageClass")
_SELECTED_NODE = "volume.kubernetes.io/selected-node"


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

    classes = look(Query(STORAGE_CLASS, None, fields=f"metadata.name={class_name}"))
    if classes is None:
        return Ready("it is not bound yet. Without permission to list StorageClasses, it was not waited for")
    if not classes:
        return Waiting(f"no volume is bound to it, and there is no StorageClass {class_name}")
    # Such a claim is bound only once a pod uses it, and that pod probably waits for the claim.
    if classes[0].get("volumeBindingMode") == "WaitForFirstConsumer":
        return Ready()
    return Waiting("no volume is bound to it")
