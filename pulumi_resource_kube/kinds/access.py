"""Roles, their bindings, and certificates."""

from collections.abc import Iterator
from functools import partial

from pulumi_resource_kube.kinds.rules import KindRules, immutable, immutable_spec, spec_fields
from pulumi_resource_kube.model.paths import Path
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import Object, dig, maps_in

_RBAC = "rbac.authorization.k8s.io"

_CERTIFICATES = "certificates.k8s.io"


def _aggregated_rules(role: Object) -> list[Path]:
    return [("rules",)] if "aggregationRule" in role else []


def _is_aggregated(obj: Object, path: Path) -> bool:
    """Any other empty list is a decision to grant nothing."""
    return path in _aggregated_rules(obj)


def _bound_role(binding: Object) -> Iterator[Ref]:
    """The server takes a binding to a missing role only from an administrator."""
    kind = str(dig(binding, "roleRef", "kind"))
    namespace = dig(binding, "metadata", "namespace") if kind == "Role" else None
    yield Ref(Kind(_RBAC, "v1", kind), namespace, str(dig(binding, "roleRef", "name")))


def _writable_groups(role: Object) -> Iterator[str]:
    for rule in maps_in(role.get("rules")):
        groups, verbs = rule.get("apiGroups"), rule.get("verbs")
        if isinstance(groups, list) and isinstance(verbs, list) and {"update", "patch", "*"} & set(map(str, verbs)):
            yield from map(str, groups)


_role = partial(KindRules, _RBAC, retired_versions=("v1beta1",), may_be_filled=_is_aggregated)

_binding = partial(
    _role,
    immutable=immutable("roleRef"),
    defaults={
        "RoleRef": {"apiGroup": _RBAC},
        "Subject": lambda subject: {"apiGroup": _RBAC} if subject.get("kind") in ("User", "Group") else {},
    },
    prerequisites=_bound_role,
)


RULES = [
    _role("Role", granted_groups=_writable_groups),
    _role("ClusterRole", bookkeeping=_aggregated_rules, granted_groups=_writable_groups),
    _binding("RoleBinding"),
    _binding("ClusterRoleBinding"),
    KindRules(
        _CERTIFICATES,
        "CertificateSigningRequest",
        # The server accepts an update to these, and ignores it.
        immutable=immutable_spec("request signerName usages expirationSeconds"),
        bookkeeping=lambda request: spec_fields("username", "uid", "groups", "extra"),
    ),
    KindRules(_CERTIFICATES, "ClusterTrustBundle", immutable=immutable_spec("signerName")),
    KindRules(_CERTIFICATES, "PodCertificateRequest", immutable=immutable("spec")),
]
