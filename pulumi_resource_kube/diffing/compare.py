"""The edits between two versions of an object, by meaning: how lists pair, and which spellings are the same."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pulumi_resource_kube.model.numbers import is_rounding
from pulumi_resource_kube.model.paths import Path
from pulumi_resource_kube.model.quantities import parse_quantity
from pulumi_resource_kube.model.values import MISSING, UNKNOWN, has_unknown, member
from pulumi_resource_kube.model.verbs import Action
from pulumi_resource_kube.schema.shape import Shape

_CANONICAL = msgspec.json.Encoder(order="sorted")


class Edit(Struct, frozen=True):
    """One difference, at the deepest path that both sides have. An absent value is MISSING.

    A list index is the item's place in the new list, or in the old one if it was removed.
    """

    path: Path
    shape: Shape
    old: Any
    new: Any
    live: Any
    # The path in the old value, if it leads through an item that has moved.
    old_path: Path | None = None

    @property
    def action(self) -> Action:
        if self.old is MISSING:
            return Action.ADD
        return Action.DELETE if self.new is MISSING else Action.UPDATE


def edits(old: Any, new: Any, shape: Shape, live: Any = MISSING, path: Path = ()) -> Iterator[Edit]:
    """Compare plain values; an unknown differs from everything. `live` is carried along, item for item."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old.keys() | new.keys()):
            yield from _field_edits(member(old, key), member(new, key), shape, member(live, key), (*path, key))
    elif isinstance(old, list) and isinstance(new, list):
        yield from _list_edits(old, new, shape, live, path)
    elif not same_scalar(old, new, shape):
        yield Edit(path, shape, old, new, live)


def same(left: Any, right: Any, shape: Shape) -> bool:
    if is_absent(left, shape) and is_absent(right, shape):
        return True
    return next(edits(left, right, shape), None) is None


def _field_edits(old: Any, new: Any, parent: Shape, live: Any, path: Path) -> Iterator[Edit]:
    shape = parent.child(path[-1])
    if old is MISSING and _overrides(new, live, shape):
        yield Edit(path, shape, old, new, live)
    elif is_absent(old, shape) and is_absent(new, shape):
        return
    elif old is not MISSING and new is not MISSING:
        yield from edits(old, new, shape, live, path)
    elif not _is_default(new if old is MISSING else old, shape):
        yield Edit(path, shape, old, new, live)


def _overrides(new: Any, live: Any, shape: Shape) -> bool:
    """Spelling out a zero or a default changes nothing, unless someone has set the field to something else."""
    is_implied = isinstance(new, int) or _is_default(new, shape)
    return is_implied and live is not MISSING and not same_scalar(new, live, shape)


def _is_default(value: Any, shape: Shape) -> bool:
    return shape.default not in (None, "", 0, {}) and same_scalar(value, shape.default, shape)


def _list_edits(old: list[Any], new: list[Any], shape: Shape, live: Any, path: Path) -> Iterator[Edit]:
    item_shape = shape.child(0)
    old_index_of = partners(new, old, shape)
    kept = [index for index in old_index_of if index is not None]
    if path and kept != sorted(kept) and order_matters(path[-1], new):
        yield Edit(path, shape, old, new, live)
        return
    for index, (old_index, live_index) in enumerate(zip(old_index_of, partners(new, live, shape), strict=True)):
        for edit in edits(member(old, old_index), new[index], item_shape, member(live, live_index), (*path, index)):
            yield edit if old_index is None or old_index == index else _moved_from((*path, old_index), edit)
    if removed := sorted(set(range(len(old))).difference(kept)):
        live_index_of = partners(old, live, shape)
        for index in removed:
            yield Edit((*path, index), item_shape, old[index], MISSING, member(live, live_index_of[index]))


def _moved_from(old_item: Path, edit: Edit) -> Edit:
    within_item = (edit.old_path or edit.path)[len(old_item) :]
    return replace(edit, old_path=(*old_item, *within_item))


def partners(items: Sequence[Any], others: Any, shape: Shape) -> list[int | None]:
    """For each item, the index of its partner in `others`: by key in a keyed list or a set, else by position."""
    if not isinstance(others, list):
        return [None] * len(items)
    identities, other_identities = _identities(items, shape), _identities(others, shape)
    if identities is None or other_identities is None:
        return [index if index < len(others) else None for index in range(len(items))]
    index_of = {identity: index for index, identity in enumerate(other_identities)}
    return [index_of.get(identity) for identity in identities]


def namesake(item: Any, others: Any, shape: Shape) -> int | None:
    """In a keyed list, the index of the first of `others` that has the item's key."""
    return partners([item], others, shape)[0] if shape.list_type == "map" else None


def unrounded(value: Any, live: Any, shape: Shape) -> Any:
    """With the live number wherever the value holds Pulumi's rounding of it, as after an import."""
    if isinstance(value, dict):
        return {key: unrounded(item, member(live, key), shape.child(key)) for key, item in value.items()}
    if isinstance(value, list):
        paired = zip(value, partners(value, live, shape), strict=True)
        return [unrounded(item, member(live, index), shape.child(0)) for item, index in paired]
    return live if is_rounding(value, of=live) else value


def order_matters(field: str | int, items: Sequence[Any]) -> bool:
    """Keyed lists are unordered, but init containers and webhooks run in order, and a variable sees earlier ones."""
    if field == "env":
        return any(isinstance(item, dict) and "$(" in str(item.get("value", "")) for item in items)
    return field in ("initContainers", "webhooks")


def repeats_a_key(value: Any, shape: Shape) -> bool:
    """Whether a keyed list has two items of one key, which the server takes from any write but an apply."""
    if isinstance(value, dict):
        for key, item in value.items():
            if isinstance(item, (dict, list)) and key in shape.fields and repeats_a_key(item, shape.fields[key]):
                return True
    if not isinstance(value, list):
        return False
    return has_namesakes(value, shape) or any(repeats_a_key(item, shape.child(0)) for item in value)


def has_namesakes(items: Sequence[Any], shape: Shape) -> bool:
    """The same, of this list's own items."""
    identities = _identities(items, shape) if shape.list_type == "map" and len(items) > 1 else None
    return any(repeat for _, repeat in identities or ())


def _identities(items: Sequence[Any], shape: Shape) -> list[tuple[bytes, int]] | None:
    if shape.list_type == "map" and all(isinstance(item, dict) for item in items):
        item_shape = shape.child(0)
        keys = [[item.get(name) or item_shape.child(name).default for name in shape.list_keys] for item in items]
    elif shape.list_type == "set" and UNKNOWN not in items:
        keys = list(items)
    else:
        return None
    if has_unknown(keys):
        return None
    # The server has long let duplicates in (two variables of one name), so repeats pair in order.
    seen: dict[bytes, int] = {}
    identities = []
    for key in keys:
        text = _CANONICAL.encode(key)
        seen[text] = seen.get(text, -1) + 1
        identities.append((text, seen[text]))
    return identities


def is_absent(value: Any, shape: Shape) -> bool:
    """Whether the server stores the same object with this field as without it."""
    if value is MISSING:
        return True
    if value is None:
        return not (shape.nullable or shape.type == "any")
    if not shape.omits_empty:
        return False
    if isinstance(value, dict) and shape.type == "object":
        return all(key in shape.fields and is_absent(item, shape.child(key)) for key, item in value.items())
    return not value


def same_scalar(left: Any, right: Any, shape: Shape) -> bool:
    if left is UNKNOWN or right is UNKNOWN or isinstance(left, bool) != isinstance(right, bool):
        return False
    if left == right or is_rounding(left, of=right) or is_rounding(right, of=left):
        return True
    if not isinstance(left, str | int | float) or not isinstance(right, str | int | float):
        return False
    try:
        if shape.type == "quantity":
            return parse_quantity(left) == parse_quantity(right)
        if shape.format == "date-time":
            return datetime.fromisoformat(str(left)) == datetime.fromisoformat(str(right))
    except (ValueError, ArithmeticError):
        return False
    return shape.format == "byte" and _unwrapped(left) == _unwrapped(right)


def _unwrapped(base64_text: object) -> str:
    return str(base64_text).replace("\r", "").replace("\n", "")
