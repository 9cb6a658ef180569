"""Which edits the API server refuses to make in place, once it has merged them and filled in defaults."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

from pulumi_resource_kube.diffing.compare import Edit, edits, is_absent
from pulumi_resource_kube.diffing.defaults import defaults_of, with_defaults
from pulumi_resource_kube.diffing.merge import three_way
from pulumi_resource_kube.kinds.catalog import rules_for
from pulumi_resource_kube.kinds.rules import Immutable, KindRules
from pulumi_resource_kube.model.paths import covers, overlaps, value_at
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import MISSING, Object
from pulumi_resource_kube.schema.builtin import UNKNOWN_KIND, builtin_shape
from pulumi_resource_kube.schema.shape import Shape


def forces_replacement(kind: Kind, edit: Edit, live: Object, desired: Object) -> bool:
    """Whether an edit to the inputs changes an immutable field of the live object.

    An unknown value counts as a change to its own field, but not to the fields that it may turn out to hold.
    """
    return is_refused_by(rules_for(kind).immutable, kind, edit, live, desired)


def is_refused_by(table: Sequence[Immutable], kind: Kind, edit: Edit, live: Object, desired: Object) -> bool:
    rules = rules_for(kind)
    rows = [row for row in table if overlaps(row.field, edit.path)]
    if not rows:
        return False
    root = builtin_shape(kind) or UNKNOWN_KIND
    return any(_is_refused(effect, rows, live, desired) for effect in _effects(edit, desired, root, rules))


def _is_refused(effect: Edit, rows: list[Immutable], live: Object, desired: Object) -> bool:
    """The most specific row decides, so that it can make an exception to a wider one."""
    below = any(len(row.field) > len(effect.path) and overlaps(row.field, effect.path) for row in rows)
    if below and (inner := list(_parts(effect))):
        return any(_is_refused(part, rows, live, desired) for part in inner)
    covering = [row for row in rows if covers(row.field, effect.path)]
    return bool(covering) and max(covering, key=lambda row: len(row.field)).refuses(effect, live, desired)


def _effects(edit: Edit, desired: Object, root: Shape, rules: KindRules) -> Iterator[Edit]:
    """Edits from the live value to the one that will be stored. There are none if the edit only restates it."""
    before = edit.live
    after = three_way(edit.old, edit.new, edit.live, edit.shape)
    if after is MISSING and edit.shape.type == "object" and edit.shape.omits_empty:
        after = {}  # The server cannot be without this struct, so it still fills it in.
    *above, field = edit.path
    if isinstance(field, str) and isinstance(parent := value_at(desired, tuple(above)), dict):
        default = defaults_of(parent, reduce(Shape.child, above, root), rules).get(field, MISSING)
        if default is not MISSING:
            before, after = (default if is_absent(value, edit.shape) else value for value in (before, after))
    if not (is_absent(before, edit.shape) and is_absent(after, edit.shape)):
        before, after = (with_defaults(value, edit.shape, rules) for value in (before, after))
        yield from edits(before, after, edit.shape, before, edit.path)


def _parts(effect: Edit) -> Iterator[Edit]:
    """Adding or removing a collection, as adding or removing each thing in it."""
    old, new = effect.old, effect.new
    whole: Any = old if new in (MISSING, None) else new
    if isinstance(whole, dict | list) and (old in (MISSING, None) or new in (MISSING, None)):
        old, new = (value if value is whole else type(whole)() for value in (old, new))
        yield from edits(old, new, effect.shape, old, effect.path)
