"""Property values: JSON, plus the markers that Pulumi adds to it.

Requests arrive with `Secret` wrappers at any depth. Code that works on an object takes `reveal` of it, and the
markers are put back on whatever it returns. `UNKNOWN` stands for a value of any type and appears only in previews.
"""

import enum
import marshal
from collections.abc import Callable, Iterator
from typing import Any, Final

from msgspec import Struct

Object = dict[str, Any]


# The key by which Pulumi tells a secret, an asset and the like from a map, on the wire and in state.
SIGNATURE_KEY = "4dabf18193072939515e22adb298388d"
# The texts that stand for an unknown value on the wire.
UNKNOWN_STRING = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
UNKNOWN_MARKERS = frozenset(
    {
        UNKNOWN_STRING,
        "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7",  # bool
        "3eeb2bf0-c639-47a8-9e75-3b44932eb421",  # number
        "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2",  # array
        "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",  # object
        "030794c1-ac77-496b-92df-f27374a8bd58",  # asset
        "e48ece36-62e2-4504-bad9-02848725956a",  # archive
    }
)


class Unknown(enum.Enum):
    UNKNOWN = "unknown"

    def __repr__(self) -> str:
        return "UNKNOWN"


UNKNOWN: Final = Unknown.UNKNOWN


class Opaque(Struct, frozen=True):
    """A value whose repr shows none of its fields, because they may be secret or refer back to it."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}(...)"


class Secret(Opaque, frozen=True):
    value: Any


class Asset(Opaque, frozen=True):
    """A file given to Pulumi by `text`, `path` or `uri`. Stored state keeps only its `hash`."""

    hash: str | None = None
    text: str | None = None
    path: str | None = None
    uri: str | None = None


def _packed(value: Any) -> bytes | None:
    """None if there is a marker in it.

    Most values have none. `marshal` refuses them, and so finds that out several times faster than a walk in Python.
    Its version 2 shares nothing between the parts of a copy.
    """
    try:
        return marshal.dumps(value, 2)
    except ValueError:
        return None


def is_plain(value: Any) -> bool:
    """Whether it is JSON alone, with no secret, unknown or asset."""
    return _packed(value) is not None


def reveal(value: Any) -> Any:
    """A deep copy without secret markers."""
    if not isinstance(value, (dict, list)):
        return reveal(value.value) if isinstance(value, Secret) else value
    if packed := _packed(value):
        return marshal.loads(packed)
    if isinstance(value, dict):
        return {key: reveal(item) for key, item in value.items()}
    return [reveal(item) for item in value]


def _nodes(value: Any) -> Iterator[Any]:
    pending = [value]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, dict):
            pending.extend(node.values())
        elif isinstance(node, list):
            pending.extend(node)
        elif isinstance(node, Secret):
            pending.append(node.value)


def _markers(value: Any) -> Iterator[Any]:
    pending = [value]
    while pending:
        node = pending.pop()
        if isinstance(node, str) or is_plain(node):
            continue
        if isinstance(node, (dict, list)):
            pending.extend(node.values() if isinstance(node, dict) else node)
        else:
            yield node
            if isinstance(node, Secret):
                pending.append(node.value)


def has_unknown(value: Any) -> bool:
    return not is_plain(value) and UNKNOWN in _markers(value)


def has_secret(value: Any) -> bool:
    return not is_plain(value) and any(isinstance(marker, Secret) for marker in _markers(value))


def has_null(value: Any) -> bool:
    return any(node is None for node in _nodes(value))


def secret_scalars(value: Any) -> Iterator[str | int | float]:
    """Every string and number that is under a secret marker."""
    for marker in _markers(value):
        if isinstance(marker, Secret):
            yield from (n for n in _nodes(marker) if isinstance(n, str | int | float) and not isinstance(n, bool))


def clear_scalars(value: Any) -> Iterator[Any]:
    """Every value that is neither a collection nor under a secret marker."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from clear_scalars(item)
    elif not isinstance(value, Secret):
        yield value


def map_leaves(value: Any, edit: Callable[[Any], Any]) -> Any:
    """A copy with the edit made to all that is neither a map nor a list. A secret is one leaf, whatever it holds."""
    if isinstance(value, dict):
        return {key: map_leaves(item, edit) for key, item in value.items()}
    if isinstance(value, list):
        return [map_leaves(item, edit) for item in value]
    return edit(value)


def dig(value: Any, *keys: str, default: Any = None) -> Any:
    """The value under nested keys, or `default` where a level is missing, null or not an object."""
    for key in keys:
        if not isinstance(value, dict):
            return default
        value = value.get(key)
    return default if value is None else value


class Missing(enum.Enum):
    MISSING = "missing"


# Unlike None, which a custom resource can store.
MISSING: Final = Missing.MISSING


def member(container: Any, step: str | int | None) -> Any:
    """A field or an item, or MISSING."""
    if isinstance(container, dict):
        return container.get(step, MISSING)
    if isinstance(container, list) and isinstance(step, int) and step < len(container):
        return container[step]
    return MISSING


def identical(left: Any, right: Any) -> bool:
    """Like `==`, except that 1 is not True."""
    return left is right or (left == right and _has_same_booleans(left, right))


def _has_same_booleans(left: Any, right: Any) -> bool:
    if isinstance(left, Secret):
        return _has_same_booleans(left.value, right.value)
    if isinstance(left, dict):
        return all(_has_same_booleans(item, right[key]) for key, item in left.items() if type(item) is not str)
    if isinstance(left, list):
        return all(map(_has_same_booleans, left, right))
    return isinstance(left, bool) == isinstance(right, bool)


def opened(value: Any) -> Any:
    """A secret map or list as a plain one whose members are secret."""
    if not isinstance(value, Secret):
        return value
    plain = reveal(value)
    if isinstance(plain, dict):
        return {key: Secret(item) for key, item in plain.items()}
    if isinstance(plain, list):
        return [Secret(item) for item in plain]
    return None if plain is None else Secret(plain)


def maps_in(value: Any) -> list[Object]:
    """The maps in what should be a list of them. The server judges anything else."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
