"""The edits between two versions of an object, by meaning."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pulumi_resource_kube.diffing.equivalence import MISSING, is_absent, member, same_scalar
from pulumi_resource_kube.diffing.pairing import order_matters, partners
from pulumi_resource_kube.model.paths import Path
from pulumi_resource_kube.model.verbs import Action
from pulumi_resource_kube.schema.shape import Shape


@dataclass(frozen=True, slots=True)
class Edit:
    """One difference, at the deepest path that both sides have. An absent value is MISSING.

    A list index is the item's place in the new list, or in the old one if it was removed.
    """

    path: Path
    shape: Shape
    old: Any
    new: Any
    live: Any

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
        yield from edits(member(old, old_index), new[index], item_shape, member(live, live_index), (*path, index))
    if removed := sorted(set(range(len(old))).difference(kept)):
        live_index_of = partners(old, live, shape)
        for index in removed:
            yield Edit((*path, index), item_shape, old[index], MISSING, member(live, live_index_of[index]))
