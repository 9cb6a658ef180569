"""Filling in server defaults, without the server."""

from typing import Any

from pulumi_resource_kube.diffing.default_table import DEFAULTS, KIND_DEFAULTS
from pulumi_resource_kube.diffing.equivalence import MISSING, is_absent
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.schema.shape import Shape


def defaults_of(struct: Object, shape: Shape, kind: str) -> Object:
    """What each field of a struct becomes if it is left out. Some depend on the fields beside them."""
    declared = {key: field.default for key, field in shape.fields.items() if field.default is not None}
    if shape.name is None:
        return declared
    # A built-in schema also lists Go's zero values as defaults.
    declared = {key: value for key, value in declared.items() if value}
    name = shape.name.rpartition(":")[2]
    row = KIND_DEFAULTS.get((kind, name)) or DEFAULTS.get(name, {})
    listed = row(struct) if callable(row) else row
    return declared | {key: value for key, value in listed.items() if key in shape.fields}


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
