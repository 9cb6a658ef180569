"""`ignoreChanges`. The engine resets those paths to the old inputs, and a write must not undo the live values."""

from collections.abc import Iterable, Sequence
from typing import Any

from pulumi_resource_kube.diffing.compare import partners
from pulumi_resource_kube.diffing.merge import extract
from pulumi_resource_kube.kinds.catalog import rules_for
from pulumi_resource_kube.model.paths import ANY, OwnedTree, Pattern, parse_pattern
from pulumi_resource_kube.model.refs import Kind, with_identity
from pulumi_resource_kube.model.values import MISSING, Object, member
from pulumi_resource_kube.schema.shape import Shape


def ignored_patterns(kind: Kind, texts: Iterable[str]) -> list[Pattern]:
    patterns = [parse_pattern(text) for text in texts]
    for text, encoded in rules_for(kind).encoded_into.items():
        # Check has folded the one field into the other.
        patterns += [(encoded, *pattern[1:]) for pattern in patterns if pattern[0] == text]
    return patterns


def keeping_live(desired: Object, live: Object, patterns: Sequence[Pattern], shape: Shape) -> Object:
    """For a client-side write: the live value at each ignored path."""
    return dict(_keep(desired, live, patterns, shape, owned=None, whole=True))


def keeping_owned(
    desired: Object, live: Object, patterns: Sequence[Pattern], shape: Shape, owned: OwnedTree | None
) -> Object:
    """For an apply: at each ignored path the live value of what we own, and nothing of what others do."""
    kept = dict(_keep(desired, live, patterns, shape, owned, whole=False))
    return with_identity(kept, of=desired)


def _keep(
    desired: Any, live: Any, patterns: Sequence[Pattern], shape: Shape, owned: OwnedTree | None, whole: bool
) -> Any:
    if not patterns:
        return desired
    if () in patterns:
        return live if whole else extract(live, owned, shape)
    if isinstance(desired, list):
        # Part of an atomic value cannot be left out of an apply, only repeated.
        return _keep_items(desired, live, patterns, shape, owned, whole or shape.list_type == "atomic")
    if not (isinstance(desired, dict) or (desired is MISSING and isinstance(live, dict))):
        return desired
    kept = {}
    for key in (desired if desired is not MISSING else {}) | (live if isinstance(live, dict) else {}):
        below = _below(patterns, key)
        owned_below = (owned or {}).get(key)
        value = _keep(
            member(desired, key), member(live, key), below, shape.child(key), owned_below, whole or shape.atomic
        )
        if value is not MISSING:
            kept[key] = value
    return kept if kept or desired is not MISSING else MISSING


def _keep_items(
    desired: list[Any], live: Any, patterns: Sequence[Pattern], shape: Shape, owned: OwnedTree | None, whole: bool
) -> Any:
    if (ANY,) in patterns:
        return _keep(desired, live, [()], shape, owned, whole)
    items = []
    # An index counts the program's items. The live list may have others in between.
    for index, (item, live_index) in enumerate(zip(desired, partners(desired, live, shape), strict=True)):
        below = _below(patterns, index)
        if live_index is None:
            items.append(MISSING if () in below else item)
        else:
            kept = _keep(item, live[live_index], below, shape.child(0), (owned or {}).get(live_index), whole)
            keys = {key: item[key] for key in shape.list_keys if key in item}
            items.append(keys | kept if keys and kept is not MISSING else kept)
    if shape.list_type == "atomic" and isinstance(live, list):
        items += [live[index] for index in range(len(desired), len(live)) if (index,) in patterns]
    return [item for item in items if item is not MISSING]


def _below(patterns: Sequence[Pattern], step: str | int) -> list[Pattern]:
    return [pattern[1:] for pattern in patterns if pattern[0] is ANY or pattern[0] == step]
