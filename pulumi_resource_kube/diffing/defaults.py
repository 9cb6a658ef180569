"""Filling in server defaults and taking them out again, without the server."""

import functools
from collections.abc import Container
from typing import Any

from pulumi_resource_kube.diffing.compare import is_absent, same
from pulumi_resource_kube.diffing.default_table import DEFAULTS, KIND_DEFAULTS
from pulumi_resource_kube.model.values import MISSING, Object
from pulumi_resource_kube.schema.shape import Shape


def defaults_of(struct: Object, shape: Shape, kind: str) -> Object:
    """What each field of a struct becomes if it is left out. Some depend on the fields beside them."""
    if shape.name is None:
        return _schema_defaults(shape)
    name = shape.name.rpartition(":")[2]
    row = KIND_DEFAULTS.get((kind, name)) or DEFAULTS.get(name, {})
    listed = row(struct) if callable(row) else row
    return _schema_defaults(shape) | {key: value for key, value in listed.items() if key in shape.fields}


@functools.lru_cache(maxsize=1024)
def _schema_defaults(shape: Shape) -> Object:
    defaults = {key: field.default for key, field in shape.fields.items() if field.default is not None}
    # A built-in schema also lists Go's zero values as defaults.
    return {key: value for key, value in defaults.items() if value or shape.name is None}


def with_defaults(value: Any, shape: Shape, kind: str) -> Any:
    """The value as the server would store it in an object of that kind."""
    if isinstance(value, list):
        return [with_defaults(item, shape.child(0), kind) for item in value]
    if not isinstance(value, dict):
        return value
    filled = dict(value)
    for key, default in defaults_of(value, shape, kind).items():
        if is_absent(value.get(key, MISSING), shape.child(key)):
            filled[key] = default
    return {key: with_defaults(item, shape.child(key), kind) for key, item in filled.items()}


def needless_fields(stored: Object, shape: Shape, kind: str, *, keeping: Container[str] = ()) -> set[str]:
    """Fields of a struct that can all be left out at once, and the server would put each back as it is."""
    rest = dict(stored)
    # Twice, because leaving one out can give another its default, as a Job's `parallelism` does for `completions`.
    for key in [key for key in sorted(stored) if key in shape.fields and key not in keeping] * 2:
        if key in rest and _is_restored(key, rest, shape, kind):
            del rest[key]
    return stored.keys() - rest.keys()


def _is_restored(key: str, struct: Object, shape: Shape, kind: str) -> bool:
    """Whether the field would come back as it is, and no other would come out differently."""
    defaults = defaults_of({name: value for name, value in struct.items() if name != key}, shape, kind)
    field = shape.child(key)
    if key not in defaults or not same(with_defaults(defaults[key], field, kind), struct[key], field):
        return False
    return defaults | struct == defaults_of(struct, shape, kind) | struct
