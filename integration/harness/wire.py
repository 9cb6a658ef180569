"""Plain Python values to and from the engine's wire format. It shares no code with the provider's codec."""

from dataclasses import dataclass
from typing import Any

from google.protobuf import struct_pb2

SIGNATURE = "4dabf18193072939515e22adb298388d"
SECRET_SIGNATURE = "1b47061264138c4ac30d75fd1eb44270"
UNKNOWN_SENTINELS = {
    str: "04da6b54-80e4-46f7-96ec-b56ff0331ba9",
    bool: "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7",
    int: "3eeb2bf0-c639-47a8-9e75-3b44932eb421",
    list: "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2",
    dict: "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",
}


@dataclass(frozen=True)
class Secret:
    value: Any


@dataclass(frozen=True)
class Unknown:
    def __repr__(self):
        return "UNKNOWN"


UNKNOWN = Unknown()


def to_wire(value):
    match value:
        case Secret(inner):
            return {SIGNATURE: SECRET_SIGNATURE, "value": to_wire(inner)}
        case Unknown():
            return UNKNOWN_SENTINELS[str]
    return map_children(to_wire, value)


def from_wire(value):
    if isinstance(value, dict) and value.get(SIGNATURE) == SECRET_SIGNATURE and "value" in value:
        return Secret(from_wire(value["value"]))
    if isinstance(value, str) and value in UNKNOWN_SENTINELS.values():
        return UNKNOWN
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return map_children(from_wire, value)


def encode(properties):
    struct = struct_pb2.Struct()
    struct.update(to_wire(properties))
    return struct


def decode(struct):
    def unpack(value):
        if isinstance(value, struct_pb2.Struct):
            return {key: unpack(item) for key, item in value.items()}
        if isinstance(value, struct_pb2.ListValue):
            return [unpack(item) for item in value]
        return value

    return from_wire(unpack(struct))


def revealed(value):
    """The value without its Secret wrappers."""
    return revealed(value.value) if isinstance(value, Secret) else map_children(revealed, value)


def in_the_clear(value):
    """What someone without the stack's key can read: the value with each Secret blanked."""
    return "[secret]" if isinstance(value, Secret) else map_children(in_the_clear, value)


def has_unknown(value):
    return UNKNOWN in leaves(revealed(value))


def leaves(value):
    if not isinstance(value, dict | list):
        return [value]
    return [leaf for child in (value.values() if isinstance(value, dict) else value) for leaf in leaves(child)]


def map_children(function, value):
    if isinstance(value, dict):
        return {key: function(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [function(item) for item in value]
    return value
