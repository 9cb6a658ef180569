"""Refresh: the part of a live object that the program declared."""

from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from pulumi_resource_kube.diffing.compare import is_absent, namesake, order_matters, partners, same
from pulumi_resource_kube.diffing.merge import extract, is_blank
from pulumi_resource_kube.model import annotations
from pulumi_resource_kube.model.paths import OwnedTree, Path
from pulumi_resource_kube.model.values import MISSING, Object, identical, member
from pulumi_resource_kube.schema.shape import Shape

_ANNOTATIONS = ("metadata", "annotations")


class Projection(Struct):
    """`inputs` keeps the program's spelling wherever the meaning is the same. Paths point into the live object."""

    inputs: Object
    changed: list[Path] = field(default_factory=list)
    # These point into the declared object, since the live one no longer has them.
    removed: list[Path] = field(default_factory=list)
    # What others have newly put beside the declared values. It is theirs, and not drift.
    added_by_others: list[Path] = field(default_factory=list)


class _Place(Struct, frozen=True):
    """One position in the live object, with the same position as it was last seen."""

    live: Any
    seen: Any
    owned: OwnedTree | None
    shape: Shape
    path: Path = ()
    in_atomic: bool = False

    def at(self, step: str | int, seen_step: str | int | None) -> "_Place":
        return _Place(
            member(self.live, step),
            member(self.seen, seen_step),
            self.owned if self.is_atomic else (self.owned or {}).get(step),
            self.shape.child(step),
            (*self.path, step),
            self.is_atomic,
        )

    @property
    def is_atomic(self) -> bool:
        if isinstance(self.live, list):
            return self.in_atomic or self.shape.list_type == "atomic"
        return self.in_atomic or self.shape.atomic

    @property
    def is_as_seen(self) -> bool:
        return identical(self.live, self.seen) or same(self.live, self.seen, self.shape)

    @property
    def is_as_we_left_it(self) -> bool:
        """A difference here is what the server or a webhook made of our write. Any other writer takes the field."""
        return self.owned is not None and self.is_as_seen


def project(declared: Object, live: Object, seen: Object, owned: OwnedTree | None, shape: Shape) -> Projection:
    """`seen` is the object in state, and `owned` leads to the live fields that are ours."""
    projector = _Projector(declared)
    identity = {"apiVersion": declared["apiVersion"], "kind": declared["kind"]}
    projector.result.inputs = projector.value(declared, _Place(live | identity, seen, owned, shape))
    return projector.result


class _Projector:
    def __init__(self, declared: Object) -> None:
        self._declared = declared
        self.result = Projection({})

    def value(self, declared: Any, place: _Place) -> Any:
        live = place.live
        if identical(declared, live):
            return declared
        if place.path == _ANNOTATIONS and isinstance(declared, dict):
            return self._annotations(declared, place)
        is_divisible = isinstance(live, dict | list) and not place.is_atomic
        if not is_divisible and place.is_as_we_left_it:
            return declared
        if live and not is_divisible and is_blank(self._declared, place.path, declared, place.shape):
            self._note_foreign(place)
            return declared
        if isinstance(declared, dict) and isinstance(live, dict):
            return self._fields(declared, place)
        if isinstance(declared, list) and isinstance(live, list):
            return self._items(declared, place)
        if same(declared, live, place.shape):
            return declared
        (self.result.removed if live is MISSING else self.result.changed).append(place.path)
        return live

    def _annotations(self, declared: Object, place: _Place) -> Object:
        """Ours steer the provider, and are not the cluster's to change: losing `autonamed` would rename the object."""
        options = {name: value for name, value in declared.items() if name in annotations.ALL}
        live = place.live if isinstance(place.live, dict) else {}
        return self._fields(declared, replace(place, live=live | options))

    def _fields(self, declared: Object, place: _Place) -> Object:
        fields = {key: self.value(value, place.at(key, key)) for key, value in declared.items()}
        is_user_data = place.shape.type == "map" and "metadata" not in place.path
        for key in place.live.keys() - declared.keys():
            if place.is_atomic or is_user_data or key in (place.owned or ()):
                fields[key] = self._undeclared(place.at(key, key))
        return {key: value for key, value in fields.items() if value is not MISSING}

    def _items(self, declared: list[Any], place: _Place) -> list[Any]:
        live_index_of = partners(declared, place.live, place.shape)
        seen_index_of = partners(place.live, place.seen, place.shape)
        items: dict[int, Any] = {}
        for index, (item, live_index) in enumerate(zip(declared, live_index_of, strict=True)):
            if live_index is None:
                self.result.removed.append((*place.path, index))
            else:
                items[live_index] = self.value(item, place.at(live_index, seen_index_of[live_index]))
        if list(items) != sorted(items) and order_matters(place.path[-1], declared):
            self.result.changed.append(place.path)
            items = dict(sorted(items.items()))
        for index in sorted(set(range(len(place.live))) - items.keys()):
            # An atomic list that is as we left it never gets here, so all the rest of this one is drift.
            extra = place.at(index, None if place.is_atomic else seen_index_of[index])
            overridden = None if extra.in_atomic or extra.is_as_seen else namesake(extra.live, declared, place.shape)
            if overridden is None:
                items[index] = self._undeclared(extra)
            else:
                # A second variable of one name changes the declared one. The server records its writer at the first.
                self.result.changed.append((*place.path, live_index_of[overridden] or 0))
                items[index] = extra.live
        return [item for item in items.values() if item is not MISSING]

    def _undeclared(self, place: _Place) -> Any:
        """What was there when we last looked is a default, or already known to be another's."""
        if place.is_as_seen or is_absent(place.live, place.shape):
            return MISSING
        if place.in_atomic:
            self.result.changed.append(place.path)
            return place.live
        if place.owned is not None and place.seen is MISSING:
            # Ours but not in state: an update was written and then never recorded.
            self.result.changed.append(place.path)
            return extract(place.live, place.owned, place.shape)
        self._note_foreign(place)
        return MISSING

    def _note_foreign(self, place: _Place) -> None:
        if not place.seen or place.seen is MISSING:
            self.result.added_by_others.append(place.path)
