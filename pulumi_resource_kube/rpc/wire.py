"""Between protobuf's messages and plain values with their markers."""

import math
from collections.abc import Mapping
from typing import Any

from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.values import (
    SIGNATURE_KEY,
    UNKNOWN,
    UNKNOWN_MARKERS,
    UNKNOWN_STRING,
    Asset,
    Object,
    Secret,
)
from pulumi_resource_kube.model.verbs import Registered
from pulumi_resource_kube.rpc.protocol import struct

DEEPEST_NESTING = 200

_SECRET = "1b47061264138c4ac30d75fd1eb44270"
_OUTPUT = "d0e6a833031e9bbcd3f4e8bde6ca49a4"
_REFERENCE = "5cf8f73096256a8f31e491e813e4eb8e"
_ASSET = "c44067f5952c0a294b673a41bacd8c17"


def decode(message: struct.Struct, depth: int = 1) -> Object:
    fields, decoded = message.fields, {}
    for key in fields:
        value = fields[key]
        text = value.string_value
        decoded[key] = text if text and text not in UNKNOWN_MARKERS else _decode(value, depth)
    return decoded


class Decoded:
    """The properties of one resource that are known in both forms.

    The engine sends what Check saw and returned again, to Diff or Create, and protobuf compares ten times faster than
    Python decodes. Equal messages give the very same value, so it must not be changed in place.
    """

    def __init__(self) -> None:
        self._pairs: list[tuple[struct.Struct, Object]] = []

    def decode(self, message: struct.Struct) -> Object:
        if not message.fields:
            return {}
        for known, value in self._pairs:
            if known == message:
                return value
        value = decode(message)
        self.add(message, value)
        return value

    def add(self, message: struct.Struct, value: Object) -> None:
        self._pairs.append((message, value))


def _decode(value: struct.Value, depth: int) -> Any:
    kind = value.WhichOneof("kind")
    if kind == "string_value":
        text = value.string_value
        return UNKNOWN if text in UNKNOWN_MARKERS else text
    if depth > DEEPEST_NESTING:
        raise KubeError(f"a value is nested more than {DEEPEST_NESTING} levels deep, which is the limit. Flatten it.")
    if kind == "struct_value":
        decoded = decode(value.struct_value, depth + 1)
        return _special(decoded) if SIGNATURE_KEY in decoded else decoded
    if kind == "list_value":
        return [_decode(item, depth + 1) for item in value.list_value.values]
    if kind == "number_value":
        return _number(value.number_value)
    return value.bool_value if kind == "bool_value" else None


def _number(number: float) -> int | float:
    if not math.isfinite(number):
        raise KubeError(f"the inputs hold the number {number}, which Kubernetes cannot store. Give a finite one.")
    return int(number) if number.is_integer() and -(2**63) <= number < 2**63 else number


def _special(fields: Object) -> Any:
    signature = fields[SIGNATURE_KEY]
    if signature == _SECRET:
        return _secret(fields.get("value"))
    if signature == _OUTPUT:
        value = fields.get("value", UNKNOWN)
        return _secret(value) if fields.get("secret") else value
    if signature == _REFERENCE:
        return (fields["id"] or UNKNOWN) if "id" in fields else fields.get("urn")
    if signature == _ASSET:
        return Asset(fields.get("hash"), fields.get("text"), fields.get("path"), fields.get("uri"))
    raise KubeError("the inputs hold an archive, which no property takes. Pass text, or an asset where one is allowed.")


def _secret(value: Any) -> Secret:
    return value if isinstance(value, Secret) else Secret(value)


def encode(values: Mapping[str, Any], into: struct.Struct) -> None:
    """Fill a message's field in place, since copying a large Struct costs as much as building it."""
    if not values:
        into.SetInParent()
    fields = into.fields
    for key, value in values.items():
        if type(value) is str:
            fields[key].string_value = value
        elif type(value) is dict:
            encode(value, fields[key].struct_value)
        else:
            encode_value(value, fields[key])


def encode_value(value: Any, into: struct.Value) -> None:
    if isinstance(value, str):
        into.string_value = value
    elif isinstance(value, dict):
        encode(value, into.struct_value)
    elif isinstance(value, (list, tuple)):
        into.list_value.SetInParent()
        add = into.list_value.values.add
        for item in value:
            encode_value(item, add())
    elif isinstance(value, bool):
        into.bool_value = value
    elif isinstance(value, (int, float)):
        into.number_value = value
    elif value is None:
        into.null_value = struct.NULL_VALUE
    elif value is UNKNOWN:
        into.string_value = UNKNOWN_STRING
    else:
        encode(_signed(value), into.struct_value)


def _signed(value: Secret | Asset | Registered) -> Object:
    if isinstance(value, Secret):
        return {SIGNATURE_KEY: _SECRET, "value": value.value}
    if isinstance(value, Registered):
        return {SIGNATURE_KEY: _REFERENCE, "urn": value.urn} | ({} if value.id is None else {"id": value.id})
    parts = {"hash": value.hash, "text": value.text, "path": value.path, "uri": value.uri}
    return {SIGNATURE_KEY: _ASSET} | {name: part for name, part in parts.items() if part is not None}
