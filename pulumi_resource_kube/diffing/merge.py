"""Working out an object after a change of inputs, without the server."""

from collections.abc import Iterable, Sequence
from typing import Any

from pulumi_resource_kube.diffing.compare import partners
from pulumi_resource_kube.kinds.catalog import rules_for, rules_of
from pulumi_resource_kube.model.paths import ANY, OwnedTree, Path, Pattern, parse_pattern
from pulumi_resource_kube.model.refs import Kind, with_identity
from pulumi_resource_kube.model.values import MISSING, Object, identical, member
from pulumi_resource_kube.schema.shape import Shape


def three_way(old: Any, new: Any, live: Any, shape: Shape) -> Any:
    """The live value with `new` set and what only `old` declares removed. What others added stays."""
    if new is MISSING:
        return _after_removal(old, live, shape)
    if isinstance(new, dict) and isinstance(live, dict) and not shape.atomic:
        declared = new.keys() | (old.keys() if isinstance(old, dict) else ())
        merged = live | {
            key: three_way(member(old, key), member(new, key), member(live, key), shape.child(key)) for key in declared
        }
        return {key: value for key, value in merged.items() if value is not MISSING}
    if isinstance(new, list) and isinstance(live, list) and shape.list_type != "atomic":
        return _merged_list(old if isinstance(old, list) else [], new, live, shape)
    return new


def _after_removal(old: Any, live: Any, shape: Shape) -> Any:
    """A collection keeps others' members. A struct goes whole, or its defaults would be left as half a probe."""
    if isinstance(live, list):
        return three_way(old, [], live, shape) or MISSING
    if isinstance(live, dict) and (not shape.fields or "annotations" in shape.fields):
        return three_way(old, {}, live, shape) or MISSING
    return MISSING


def _merged_list(old: list[Any], new: list[Any], live: list[Any], shape: Shape) -> list[Any]:
    live_index_of = partners(new, live, shape)
    removed = set(partners(old, live, shape)).difference(live_index_of)
    # Another's item stays behind the declared item that it follows now.
    followers: dict[int | None, list[Any]] = {None: []}
    leader = None
    for index, item in enumerate(live):
        if index in live_index_of:
            leader = index
        elif index not in removed:
            followers.setdefault(leader, []).append(item)
    merged = followers.pop(None)
    for item, old_index, live_index in zip(new, partners(new, old, shape), live_index_of, strict=True):
        merged.append(three_way(member(old, old_index), item, member(live, live_index), shape.child(0)))
        merged.extend(followers.get(live_index, ()))
    return merged


def merge_patch(live: Object, target: Object) -> Object:
    """The JSON merge patch from one to the other."""
    patch: Object = dict.fromkeys(live.keys() - target.keys())
    for key, value in target.items():
        current = live.get(key, MISSING)
        if isinstance(value, dict) and isinstance(current, dict):
            if nested := merge_patch(current, value):
                patch[key] = nested
        elif not identical(value, current):
            patch[key] = value
    return patch


def with_merge_patch(value: Any, patch: Any) -> Any:
    """What the server makes of a JSON merge patch."""
    if not isinstance(patch, dict):
        return patch
    current = value if isinstance(value, dict) else {}
    kept = {key: item for key, item in current.items() if key not in patch}
    return kept | {key: with_merge_patch(current.get(key), item) for key, item in patch.items() if item is not None}


def extract(live: Any, owned: OwnedTree | None, shape: Shape) -> Any:
    """The part of a live value that a tree of owned keys and indexes leads to."""
    if owned is None or live is MISSING:
        return MISSING
    if isinstance(live, dict) and (owned or shape.type == "map" or shape.fields) and not shape.atomic:
        parts = {key: extract(value, owned.get(key), shape.child(key)) for key, value in live.items() if key in owned}
        return {key: part for key, part in parts.items() if part is not MISSING}
    if isinstance(live, list) and shape.list_type != "atomic":
        return [
            _with_keys(extract(item, owned[i], shape.child(0)), item, shape)
            for i, item in enumerate(live)
            if i in owned
        ]
    return live


def _with_keys(part: Any, item: Any, shape: Shape) -> Any:
    return {key: item[key] for key in shape.list_keys if key in item} | part if shape.list_keys else part


def is_blank(obj: Object, path: Path, value: Any, shape: Shape) -> bool:
    """Whether the program leaves a field empty for a controller to fill, as with a webhook's `caBundle: ""`."""
    return value in ("", []) and shape.omits_empty and rules_of(obj).may_be_filled(obj, path)


def without_filled_blanks(desired: Object, previous: Object, live: Object, shape: Shape) -> Object:
    """Leave out what is blank now, was blank before, and has been filled in. Newly emptying a field still clears it."""

    def visit(value: Any, old: Any, actual: Any, shape: Shape, path: Path) -> Any:
        if actual is MISSING:
            return value
        if actual and is_blank(desired, path, value, shape) and old in (MISSING, value):
            return MISSING
        if isinstance(value, dict) and not shape.atomic:
            fields = {
                key: visit(item, member(old, key), member(actual, key), shape.child(key), (*path, key))
                for key, item in value.items()
            }
            return {key: item for key, item in fields.items() if item is not MISSING}
        if isinstance(value, list) and shape.list_type == "map":
            paired = zip(value, partners(value, old, shape), partners(value, actual, shape), strict=True)
            return [
                visit(item, member(old, old_index), member(actual, live_index), shape.child(0), (*path, index))
                for index, (item, old_index, live_index) in enumerate(paired)
            ]
        return value

    return dict(visit(desired, previous, live, shape, ()))


def ignored_patterns(kind: Kind, texts: Iterable[str]) -> list[Pattern]:
    """`ignoreChanges`. The engine resets those paths to the old inputs, and a write must not undo the live values."""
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
