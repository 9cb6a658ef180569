"""What `make schema` writes to schema.json."""

from pulumi_resource_kube.model.refs import PACKAGE, PREDECESSOR_PACKAGE, Kind
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.schema import components
from pulumi_resource_kube.schema.builtin import builtin_kinds, builtin_release, builtin_scope, builtin_shape
from pulumi_resource_kube.schema.languages import language_section
from pulumi_resource_kube.schema.provider import provider_properties, provider_types
from pulumi_resource_kube.schema.resources import Members, TypedKind


def kube_package() -> Object:
    members = Members(PACKAGE, map(_typed, builtin_kinds()))
    resources = members.resources | components.RESOURCES
    types = members.types | components.TYPES | provider_types(PACKAGE)
    return {
        "name": PACKAGE,
        "description": "A native Pulumi resource provider for Kubernetes.",
        "license": "Apache-2.0",
        "keywords": ["pulumi", "kubernetes", "category/cloud", "kind/native"],
        "language": language_section(PACKAGE, [*resources, *types]),
        "config": {"variables": provider_properties(PACKAGE)},
        "provider": {
            "description": "A connection to one Kubernetes cluster.",
            "inputProperties": provider_properties(PACKAGE),
            "aliases": [{"type": f"pulumi:providers:{PREDECESSOR_PACKAGE}"}],
        },
        "resources": dict(sorted(resources.items())),
        "types": dict(sorted(types.items())),
    }


def _typed(kind: Kind) -> TypedKind:
    shape, namespaced = builtin_shape(kind), bool(builtin_scope(kind))
    assert shape
    anchor = f"{kind.name}-{kind.version}-{kind.group or 'core'}".lower().replace(".", "-")
    link = f"https://kubernetes.io/docs/reference/generated/kubernetes-api/v{builtin_release(kind)}/#{anchor}"
    scope = "namespaced" if namespaced else "cluster-scoped"
    return TypedKind(kind, shape, namespaced, f"A {scope} {kind}. See the [API reference]({link}).")
