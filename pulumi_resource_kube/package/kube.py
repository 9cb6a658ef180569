"""The `kube` package: what `make schema` writes to schema.json, with the provider's configuration."""

from collections.abc import Iterable

from pulumi_resource_kube.model.refs import PACKAGE, PREDECESSOR_PACKAGE, Kind
from pulumi_resource_kube.model.settings import KEYS, Key
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.package import components
from pulumi_resource_kube.package.members import Members, TypedKind
from pulumi_resource_kube.package.sdk_names import language_section
from pulumi_resource_kube.schema.builtin import builtin_kinds, builtin_release, builtin_scope, builtin_shape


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
        "functions": components.FUNCTIONS,
        "types": dict(sorted(types.items())),
    }


def _typed(kind: Kind) -> TypedKind:
    shape = builtin_shape(kind)
    namespaced = bool(builtin_scope(kind))
    assert shape
    anchor = f"{kind.name}-{kind.version}-{kind.group or 'core'}".lower().replace(".", "-")
    link = f"https://kubernetes.io/docs/reference/generated/kubernetes-api/v{builtin_release(kind)}/#{anchor}"
    scope = "namespaced" if namespaced else "cluster-scoped"
    return TypedKind(kind, shape, namespaced, f"A {scope} {kind}. See the [API reference]({link}).")


def provider_properties(package: str, keys: Iterable[Key] = KEYS) -> Object:
    """No default is declared: an SDK would bake it, or this machine's environment, into the stack's state."""
    properties = {}
    for key in keys:
        spec: Object = {"$ref": f"#/types/{_type_token(package, key)}"} if key.members else {"type": key.type}
        spec = {"type": "array", "items": spec} if key.type == "array" else spec
        spec["description"] = key.meaning + (f" Also read from `{key.variable}`." if key.variable else "")
        properties[key.name] = spec | ({"secret": True} if key.secret else {})
    return properties


def provider_types(package: str) -> dict[str, Object]:
    return {
        _type_token(package, key): {
            "type": "object",
            "description": key.meaning,
            "properties": provider_properties(package, key.members),
        }
        for key in KEYS
        if key.members
    }


def _type_token(package: str, key: Key) -> str:
    name = key.name.removesuffix("s") if key.type == "array" else key.name
    return f"{package}:index:{name[0].upper()}{name[1:]}"
