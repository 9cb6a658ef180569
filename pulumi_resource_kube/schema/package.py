"""The `kube` package as the engine sees it at run time: its schema, and the tokens that its kinds had before."""

from collections.abc import Iterable

from pulumi_resource_kube.model.refs import PACKAGE, PATCH_SUFFIX, PREDECESSOR_PACKAGE, Kind
from pulumi_resource_kube.schema.builtin import builtin_kinds

# For a custom kind. The version in a stack's state may be gone from both the CRD and the cluster.
USUAL_VERSIONS = tuple(
    f"v{major}{stage}" for major in (1, 2) for stage in ("alpha1", "alpha2", "alpha3", "beta1", "beta2", "beta3", "")
)

# Versions that none of the releases behind the schema serves, but that a stack's state may still name.
_RETIRED_VERSIONS = {
    ("admissionregistration.k8s.io", "MutatingWebhookConfiguration"): ("v1beta1",),
    ("admissionregistration.k8s.io", "ValidatingWebhookConfiguration"): ("v1beta1",),
    ("apiextensions.k8s.io", "CustomResourceDefinition"): ("v1beta1",),
    ("apiregistration.k8s.io", "APIService"): ("v1beta1",),
    ("autoscaling", "HorizontalPodAutoscaler"): ("v2beta1",),
    ("batch", "CronJob"): ("v1beta1",),
    ("discovery.k8s.io", "EndpointSlice"): ("v1beta1",),
    ("networking.k8s.io", "Ingress"): ("v1beta1",),
    ("networking.k8s.io", "IngressClass"): ("v1beta1",),
    ("node.k8s.io", "RuntimeClass"): ("v1beta1",),
    ("policy", "PodDisruptionBudget"): ("v1beta1",),
    ("rbac.authorization.k8s.io", "ClusterRole"): ("v1beta1",),
    ("rbac.authorization.k8s.io", "ClusterRoleBinding"): ("v1beta1",),
    ("rbac.authorization.k8s.io", "Role"): ("v1beta1",),
    ("rbac.authorization.k8s.io", "RoleBinding"): ("v1beta1",),
    ("scheduling.k8s.io", "PriorityClass"): ("v1beta1",),
    ("storage.k8s.io", "CSIDriver"): ("v1beta1",),
    ("storage.k8s.io", "StorageClass"): ("v1beta1",),
}


def kinds_alias_tokens(
    kind: Kind, patch: bool = False, *, versions: Iterable[str] = (), package: str = PACKAGE
) -> list[str]:
    """The other type tokens that the same object may have in state: its twins, at this version and at others.

    The versions of a built-in kind are known. Those of a custom kind come as `versions`.
    """
    known = (other.version for other in builtin_kinds() if other.group_kind == kind.group_kind)
    others = {*known, *_RETIRED_VERSIONS.get(kind.group_kind, ()), *versions} - {kind.version}
    tokens = [
        Kind(kind.group, version, kind.name).token(owner)
        for version in (kind.version, *sorted(others))
        for owner in dict.fromkeys((package, PACKAGE, PREDECESSOR_PACKAGE))
    ]
    return [token + PATCH_SUFFIX * patch for token in tokens if token != kind.token(package)]
