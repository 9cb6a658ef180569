"""Where the provider departs from the server on purpose."""

from pulumi_resource_kube.model.paths import format_path
from pulumi_resource_kube.model.values import MISSING, dig


def is_kept_by_import(path):
    """Defaults that a manifest would be misleading without, and parts of a value that the server completed."""
    customary = ("emptyDir", "metrics", "policyTypes", "requests", "targetCPUUtilizationPercentage")
    newer_spellings = ("podCIDRs", "serviceAccountName", "dataSourceRef")
    is_completion = path == ("spec", "ipFamilies", 1) or (path[:2] == ("spec", "behavior") and len(path) > 3)
    return path[-1] in customary or path[-1] in newer_spellings or is_completion


def has_no_fixed_default(path):
    """A Pod's own requests follow its containers', and follow its limits only when they have none."""
    return path[:3] == ("spec", "resources", "requests")


def deliberate_verdict(edits, live, desired):
    """Whether these edits must replace the object, or None where that is for the server to say."""
    verdicts = {_verdict(edit, live, desired) for edit in edits}
    return True if True in verdicts else False if verdicts == {False} else None


def _verdict(edit, live, desired):
    is_removal = edit.new is MISSING
    match live["kind"], format_path(edit.path):
        # A replacement would lose the data that the edit is about.
        case "PersistentVolumeClaim", path if path.startswith("spec.resources.requests"):
            return False
        case "PersistentVolumeClaim" | "PersistentVolume", "spec.volumeAttributesClassName":
            return False
        case "CustomResourceDefinition", path if path.startswith("spec.versions"):
            return False
        # The removal is refused only if no other manager holds the value, which Diff cannot see.
        case ("PersistentVolumeClaim", "spec.volumeName") | ("Node", "spec.providerID") | ("Pod", "spec.nodeName"):
            return False if is_removal else None
        # The two default to 1 only together, so the server may refuse to drop one that restates its default.
        case "Job", "spec.completions" | "spec.parallelism" if is_removal and edit.old == 1:
            return None if {"completions", "parallelism"} & desired["spec"].keys() else False
        # An apply that empties a struct drops it. The edit itself only falls back to the same default.
        case _, path if path.endswith(".downwardAPI.defaultMode") and is_removal and edit.old == 0o644:
            return False
        # Whether these are refused depends on the cluster's address families. Declaring the policy settles it.
        case "Service", path if path.startswith(("spec.ipFamilies", "spec.selector")) and _is_bare_dual_stack(live):
            return False
        # The server accepts these edits, and ignores them.
        case "Service", "spec" | "spec.clusterIP" | "spec.clusterIPs" if _stops_being_headless(live, desired):
            return True
        case "Pod", "spec.serviceAccount" | "spec.serviceAccountName":
            spec = desired["spec"]
            account = spec.get("serviceAccountName") or spec.get("serviceAccount") or "default"
            return True if account != live["spec"]["serviceAccountName"] else None
        case "CertificateSigningRequest", path if path.startswith(("spec.signer", "spec.usages", "spec.expiration")):
            return True
    return None


def _is_bare_dual_stack(service):
    return not service["spec"].get("selector") and service["spec"].get("ipFamilyPolicy") == "RequireDualStack"


def _stops_being_headless(service, desired):
    is_addressed = dig(desired, "spec", "clusterIP") or dig(desired, "spec", "clusterIPs")
    is_alias = dig(desired, "spec", "type") == "ExternalName"
    return service["spec"].get("clusterIP") == "None" and not is_addressed and not is_alias
