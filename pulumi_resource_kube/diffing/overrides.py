"""A key that a live list has more often than declared, as when a second variable of one name overrides the first."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec import Struct

from pulumi_resource_kube.diffing.compare import has_namesakes, namesake, partners
from pulumi_resource_kube.model.paths import Path
from pulumi_resource_kube.model.values import MISSING, Object, member
from pulumi_resource_kube.schema.shape import Shape


class Override(Struct, frozen=True):
    """All the live items of one key. The server takes them for one value, with one owner."""

    # What the declaration has in each one's place, which is MISSING for one too many.
    declared: Mapping[Path, Any]

    @property
    def path(self) -> Path:
        """Of the first, to which the server's record of owners leads."""
        return min(self.declared)


def overrides(live: Any, declared: Any, shape: Shape, path: Path = ()) -> Iterator[Override]:
    if isinstance(live, dict) and isinstance(declared, dict):
        for key, value in declared.items():
            yield from overrides(member(live, key), value, shape.child(key), (*path, key))
    elif isinstance(live, list) and isinstance(declared, list) and shape.list_type == "map":
        wanted = [member(declared, index) for index in partners(live, declared, shape)]
        for indexes in _by_declared_key(live, declared, shape):
            if any(wanted[index] is MISSING for index in indexes):
                yield Override({(*path, index): wanted[index] for index in indexes})
        for index, item in enumerate(live):
            yield from overrides(item, wanted[index], shape.child(0), (*path, index))


def without_overrides(live: Object, found: Iterable[Override]) -> Object:
    """Nothing tells which of the items was the declared one, so no field of theirs is kept. An apply does the same."""
    declared = {path: item for override in found for path, item in override.declared.items()}

    def visit(value: Any, path: Path) -> Any:
        if path in declared:
            return declared[path]
        if isinstance(value, dict):
            return {key: visit(item, (*path, key)) for key, item in value.items()}
        if isinstance(value, list):
            items = (visit(item, (*path, index)) for index, item in enumerate(value))
            return [item for item in items if item is not MISSING]
        return value

    return visit(live, ()) if declared else live


def _by_declared_key(live: list[Any], declared: list[Any], shape: Shape) -> list[list[int]]:
    """The indexes of the live items that have each declared key. Empty where no key is repeated."""
    if not has_namesakes(live, shape):
        return []
    keys = [namesake(item, declared, shape) for item in live]
    return [[index for index, each in enumerate(keys) if each == key] for key in range(len(declared))]
