"""Import: the inputs that a person would have written for a live object."""

import json
from typing import Any

from msgspec import Struct

from pulumi_resource_kube.diffing.compare import has_namesakes, is_absent, partners
from pulumi_resource_kube.diffing.defaults import allocations, bookkeeping, needless_fields
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.kinds.rules import KindRules
from pulumi_resource_kube.model.annotations import LAST_APPLIED
from pulumi_resource_kube.model.paths import OwnedTree, Path, children
from pulumi_resource_kube.model.refs import with_identity
from pulumi_resource_kube.model.values import MISSING, Object, dig, member
from pulumi_resource_kube.schema.shape import Shape

# Defaults that a manifest would be misleading without.
_CUSTOMARY = {"core/v1:Volume": ("emptyDir",), "core/v1:ResourceRequirements": ("requests",)}


def authored_inputs(
    live: Object, authored: OwnedTree | None, shape: Shape, *, applied: OwnedTree | None = None
) -> Object:
    """`authored` leads to the fields that people are credited with, or is None if that is not known.

    A default stays only where someone is known to have spelled it out: in a server-side apply (`applied`), or in the
    last-applied annotation.
    """
    writer = _Writer(rules_of(live), set(bookkeeping(live)), set(allocations(live) if authored is None else ()))
    inputs = writer.value(_Place(live, shape, authored, applied, _last_applied(live)))
    return with_identity(inputs, of=live)


def _last_applied(live: Object) -> Any:
    try:
        return json.loads(dig(live, "metadata", "annotations", LAST_APPLIED, default=""))
    except (ValueError, RecursionError):
        return MISSING


class _Place(Struct, frozen=True):
    """One position in the live object. `authored` is None where all that is under it counts as authored."""

    live: Any
    shape: Shape
    authored: OwnedTree | None
    applied: OwnedTree | None
    last_applied: Any
    path: Path = ()

    def at(self, step: str | int, last_step: str | int | None) -> "_Place":
        return _Place(
            self.live[step],
            self.shape.child(step),
            self._authored_under(step),
            (self.applied or {}).get(step),
            member(self.last_applied, last_step),
            (*self.path, step),
        )

    def _authored_under(self, step: str | int) -> OwnedTree | None:
        if self.authored is None or step not in self.authored:
            return None
        value = self.live[step]
        shape = self.shape.child(step)
        if isinstance(value, list) and has_namesakes(value, shape):
            return None  # The server's record has one entry for two items of one key, and none for their fields.
        is_free_form = not (shape.fields or shape.element)
        is_one_value = shape.list_type == "atomic" if isinstance(value, list) else shape.atomic or is_free_form
        return self.authored[step] or (None if is_one_value else {})

    def is_authored(self, step: str | int) -> bool:
        return self.authored is None or step in self.authored

    @property
    def is_spelled_out(self) -> bool:
        return self.applied is not None or self.last_applied is not MISSING


class _Writer(Struct, frozen=True):
    rules: KindRules
    bookkeeping: set[Path]
    allocations: set[Path]

    def value(self, place: _Place) -> Any:
        if isinstance(place.live, dict):
            return self._fields(place)
        if isinstance(place.live, list):
            last_index_of = partners(place.live, place.last_applied, place.shape)
            items = (place.at(index, last) for index, last in enumerate(last_index_of) if place.is_authored(index))
            keys = place.shape.list_keys
            return [self._fields(item, keys) if keys else self.value(item) for item in items if self._is_chosen(item)]
        return place.live

    def _fields(self, place: _Place, list_keys: tuple[str, ...] = ()) -> Object:
        shape = place.shape
        needed = {*list_keys, *(key for key in place.live if key in shape.fields and shape.fields[key].required)}
        fields = {str(key): place.at(key, key) for key, _ in children(place.live)}
        wanted = {key for key, field in fields.items() if field.is_spelled_out}
        wanted.update(needed, _CUSTOMARY.get(shape.name or "", ()))
        needless = needless_fields(place.live, shape, self.rules, keeping=wanted)
        written = {
            key: self.value(field)
            for key, field in fields.items()
            if (key in needed or place.is_authored(key)) and key not in needless and self._is_chosen(field)
        }
        return {key: value for key, value in written.items() if key in needed or not is_absent(value, shape.child(key))}

    def _is_chosen(self, place: _Place) -> bool:
        return place.path not in self.bookkeeping and (place.path not in self.allocations or place.is_spelled_out)
