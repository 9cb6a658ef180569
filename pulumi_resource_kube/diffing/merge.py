"""Working out an object after a change of inputs, without the server."""

from typing import Any

from pulumi_resource_kube.diffing.compare import partners
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.model.paths import OwnedTree, Path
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
