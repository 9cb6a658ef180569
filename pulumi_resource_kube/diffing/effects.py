"""What an edit to the inputs does to the stored object, once the server has merged it and filled in defaults."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

from pulumi_resource_kube.diffing.compare import Edit, edits
from pulumi_resource_kube.diffing.defaults import defaults_of, with_defaults
from pulumi_resource_kube.diffing.equivalence import MISSING, is_absent
from pulumi_resource_kube.diffing.merge import three_way
from pulumi_resource_kube.model.paths import value_at
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.schema.shape import Shape


def effects(edit: Edit, desired: Object, root: Shape, kind: str) -> Iterator[Edit]:
    """Edits from the live value to the one that will be stored. There are none if the edit only restates it."""
    before, after = edit.live, three_way(edit.old, edit.new, edit.live, edit.shape)
    if after is MISSING and edit.shape.type == "object" and edit.shape.omits_empty:
        after = {}  # The server cannot be without this struct, so it still fills it in.
    *above, field = edit.path
    if isinstance(field, str) and isinstance(parent := value_at(desired, tuple(above)), dict):
        default = defaults_of(parent, reduce(Shape.child, above, root), kind).get(field, MISSING)
        if default is not MISSING:
            before, after = (default if is_absent(value, edit.shape) else value for value in (before, after))
    if not (is_absent(before, edit.shape) and is_absent(after, edit.shape)):
        before, after = (with_defaults(value, edit.shape, kind) for value in (before, after))
        yield from edits(before, after, edit.shape, before, edit.path)


def parts(effect: Edit) -> Iterator[Edit]:
    """Adding or removing a collection, as adding or removing each thing in it."""
    old, new = effect.old, effect.new
    whole: Any = old if new in (MISSING, None) else new
    if isinstance(whole, dict | list) and (old in (MISSING, None) or new in (MISSING, None)):
        old, new = (value if value is whole else type(whole)() for value in (old, new))
        yield from edits(old, new, effect.shape, old, effect.path)
