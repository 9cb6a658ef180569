"""Which edits the API server refuses to make in place."""

from pulumi_resource_kube.diffing.compare import Edit
from pulumi_resource_kube.diffing.effects import effects, parts
from pulumi_resource_kube.diffing.immutable_table import RULES, Rule
from pulumi_resource_kube.model.paths import covers, overlaps
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.schema.builtin import UNKNOWN_KIND, builtin_shape


def forces_replacement(kind: Kind, edit: Edit, live: Object, desired: Object) -> bool:
    """Whether an edit to the inputs changes an immutable field of the live object.

    An unknown value counts as a change to its own field, but not to the fields that it may turn out to hold.
    """
    rules = [rule for rule in RULES.get(kind.group_kind, ()) if overlaps(rule.field, edit.path)]
    if not rules:
        return False
    root = builtin_shape(kind) or UNKNOWN_KIND
    return any(_is_refused(effect, rules, live, desired) for effect in effects(edit, desired, root, kind.name))


def _is_refused(effect: Edit, rules: list[Rule], live: Object, desired: Object) -> bool:
    """The most specific rule decides, so that a row can make an exception to the row above it."""
    below = any(len(rule.field) > len(effect.path) and overlaps(rule.field, effect.path) for rule in rules)
    if below and (inner := list(parts(effect))):
        return any(_is_refused(part, rules, live, desired) for part in inner)
    covering = [rule for rule in rules if covers(rule.field, effect.path)]
    return bool(covering) and max(covering, key=lambda rule: len(rule.field)).refuses(effect, live, desired)
