"""A CRD's `x-kubernetes-*` keys, which the SDKs spell with underscores because a hyphen cannot be in a name."""

from typing import Any

_KEYS = (
    "embedded-resource",
    "int-or-string",
    "list-map-keys",
    "list-type",
    "map-type",
    "preserve-unknown-fields",
    "validations",
)
_TO_SDK = {f"x-kubernetes-{key}": f"x_kubernetes_{key.replace('-', '_')}" for key in _KEYS}
_TO_SERVER = {underscored: hyphenated for hyphenated, underscored in _TO_SDK.items()}


def for_server(value: Any) -> Any:
    return _renamed(value, _TO_SERVER)


def for_sdk(value: Any) -> Any:
    return _renamed(value, _TO_SDK)


def _renamed(value: Any, names: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {names.get(key, key): _renamed(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [_renamed(item, names) for item in value]
    return value
