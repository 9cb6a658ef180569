"""The field sets of `metadata.managedFields`.

A path's steps are `f:NAME` for a field, `k:KEYS` for an item of a keyed list and `v:VALUE` for a member of a set,
with the keys and values in JSON.
"""

import copy
import json
from collections.abc import Iterable, Iterator
from typing import Any

from pulumi_resource_kube.model.paths import Path, format_path, value_at
from pulumi_resource_kube.model.values import Object

FieldPath = tuple[str, ...]
FieldSet = frozenset[FieldPath]

_ITSELF = "."


def field_path(*names: str) -> FieldPath:
    return tuple(f"f:{name}" for name in names)


def parse(tree: Object) -> FieldSet:
    return frozenset(_members(tree, ()))


def _members(tree: Object, path: FieldPath) -> Iterator[FieldPath]:
    if path and (not tree or _ITSELF in tree):
        yield path
    for step, subtree in tree.items():
        if step != _ITSELF:
            yield from _members(subtree, (*path, step))


def serialize(fields: Iterable[FieldPath]) -> Object:
    tree: Object = {}
    # Children first, so that a member knows whether it has any.
    for path in sorted(fields, reverse=True):
        node = tree
        for step in path:
            node = node.setdefault(step, {})
        if node:
            node[_ITSELF] = {}
    return tree


def leaves(fields: FieldSet) -> FieldSet:
    return fields - {path[:end] for path in fields for end in range(len(path))}


def with_parents(fields: FieldSet) -> FieldSet:
    return frozenset(path[:end] for path in fields for end in range(1, len(path) + 1))


def under(prefix: FieldPath, fields: FieldSet) -> FieldSet:
    return frozenset(path for path in fields if path[: len(prefix)] == prefix)


def is_key(path: FieldPath) -> bool:
    """Whether it is one of the fields by which a list item is known."""
    return len(path) > 1 and path[-2].startswith("k:") and path[-1][2:] in json.loads(path[-2][2:])


def describe(path: FieldPath) -> str:
    """As people would write it: `spec.containers[name="app"].image`."""
    text = ""
    for step in path:
        marker, body = step[0], step[2:]
        if marker == "f":
            name = format_path((body,))
            text += name if not text or name.startswith("[") else f".{name}"
        elif marker == "k":
            keys = json.loads(body).items()
            text += "[" + ",".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in keys) + "]"
        else:
            text += f"[{body}]"
    return text


def resolve_step(step: str, container: Any) -> str | int | None:
    """The key or index that a step names. A field need not be present; an item must be."""
    marker, body = step[0], step[2:]
    if marker == "f":
        return body
    if not isinstance(container, list):
        return None
    wanted = json.loads(body)
    for index, item in enumerate(container):
        # A declared item may leave a key to its default.
        if marker == "k" and isinstance(item, dict):
            if all(item.get(key, value) == value for key, value in wanted.items()):
                return index
        elif wanted == (item if marker == "v" else index):
            return index
    return None


def locate(path: FieldPath, obj: Object) -> Path | None:
    """Where the object has the field, if it does."""
    located: list[str | int] = []
    node: Any = obj
    for step in path:
        key = resolve_step(step, node)
        if key is None or (isinstance(key, str) and not (isinstance(node, dict) and key in node)):
            return None
        located.append(key)
        node = node[key]
    return tuple(located)


def value_of(path: FieldPath, obj: Object) -> Any:
    """None where the object lacks the field."""
    place = locate(path, obj)
    return None if place is None else value_at(obj, place)


def without_fields(obj: Object, fields: Iterable[FieldPath]) -> Object:
    """A copy."""
    pruned = copy.deepcopy(obj)
    # Children before parents and later items before earlier ones, so that each path still holds.
    for path in sorted({path for field in fields if (path := locate(field, obj))}, reverse=True):
        del value_at(pruned, path[:-1])[path[-1]]
    return pruned


def graft(obj: Object, path: FieldPath, value: Any) -> None:
    """Set a field in place, making the objects and list items on the way to it."""
    node: Any = obj
    for step, following in zip(path, (*path[1:], None), strict=True):
        key = resolve_step(step, node)
        if key is None:
            key = len(node)
            node.append(json.loads(step[2:]))
        if following is None:
            node[key] = value
        elif isinstance(key, str):
            node = node.setdefault(key, {} if following.startswith("f:") else [])
        else:
            node = node[key]
