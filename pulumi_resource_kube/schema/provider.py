"""The schema of the provider's configuration."""

from collections.abc import Iterable

from pulumi_resource_kube.model.settings import KEYS, Key
from pulumi_resource_kube.model.values import Object


def provider_properties(package: str, keys: Iterable[Key] = KEYS) -> Object:
    """No default is declared: an SDK would bake it, or this machine's environment, into the stack's state."""
    properties = {}
    for key in keys:
        spec: Object = {"$ref": f"#/types/{_type_token(package, key)}"} if key.members else {"type": key.type}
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
    return f"{package}:index:{key.name[0].upper()}{key.name[1:]}"
