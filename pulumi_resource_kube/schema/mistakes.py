"""What is wrong with an object by its kind's shape, in words that name the field and the way out. Pure."""

import enum
import json
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from pulumi_resource_kube.model.paths import Path, children, format_path
from pulumi_resource_kube.model.quantities import is_refused, likely_meant
from pulumi_resource_kube.model.spelling import VERY_CLOSE, nearest
from pulumi_resource_kube.model.values import UNKNOWN, Object, Secret, member
from pulumi_resource_kube.schema.conforming import type_complaint
from pulumi_resource_kube.schema.shape import Shape

_MOST_FIELDS_LISTED = 8
_HOW_TO_WRITE = "Write a number with a unit such as m, k, M, G, Ki, Mi or Gi, or with none."


class Sort(enum.Enum):
    UNKNOWN_FIELD = enum.auto()
    WRONG_TYPE = enum.auto()
    BAD_QUANTITY = enum.auto()


class Mistake(Struct, frozen=True):
    sort: Sort
    path: Path
    reason: str
    is_near_miss: bool = False

    def __str__(self) -> str:
        return f"{format_path(self.path)}: {self.reason}"


def mistakes(obj: Object, shape: Shape, marked: Object) -> Iterator[Mistake]:
    """A value is quoted only if `marked`, the object with its secret markers, has it in clear."""
    return _mistakes({key: value for key, value in obj.items() if key != "status"}, shape, marked, ())


def misspelt_fields(obj: Object, shape: Shape) -> Iterator[Mistake]:
    """For when no server judges the object. A field that is like none that we know may be newer than the shape."""
    return (each for each in mistakes(obj, shape, {}) if each.is_near_miss)


def _mistakes(value: Any, shape: Shape, marked: Any, path: Path) -> Iterator[Mistake]:
    if value is None or value is UNKNOWN or shape.type == "any":
        return
    if complaint := type_complaint(value, shape):
        yield Mistake(Sort.WRONG_TYPE, path, complaint)
        return
    if "quantity" in (shape.type, shape.format) and isinstance(value, str) and is_refused(value):
        yield Mistake(Sort.BAD_QUANTITY, path, _bad_quantity(value, is_public=value == marked))
    for step, item in children(value):
        if shape.type == "object" and not shape.open and step not in shape.fields:
            yield _unknown_field(str(step), shape, path)
        else:
            marked_item = marked if isinstance(marked, Secret) else member(marked, step)
            yield from _mistakes(item, shape.child(step), marked_item, (*path, step))


def _bad_quantity(text: str, *, is_public: bool) -> str:
    if not is_public:
        return f"is not a quantity. {_HOW_TO_WRITE}"
    meant = " or ".join(likely_meant(text))
    advice = f"Did you mean {meant}?" if meant else _HOW_TO_WRITE
    return f"{json.dumps(text, ensure_ascii=False)} is not a quantity. {advice}"


def _unknown_field(name: str, parent: Shape, path: Path) -> Mistake:
    homes = [(*path, *way) for way in _ways_to(name, parent, depth=2)]
    meant = nearest(name, parent.fields)
    if len(homes) == 1:
        advice = f"Does it belong in {format_path(homes[0])}?"
    elif meant:
        advice = f"Did you mean {meant}?"
    elif len(parent.fields) <= _MOST_FIELDS_LISTED:
        advice = f"The fields here are {', '.join(sorted(parent.fields))}."
    else:
        advice = "`kubectl explain` lists the fields here."
    is_near_miss = nearest(name, parent.fields, cutoff=VERY_CLOSE) is not None
    return Mistake(Sort.UNKNOWN_FIELD, (*path, name), f'unknown field "{name}". {advice}', is_near_miss)


def _ways_to(name: str, shape: Shape, depth: int) -> Iterator[Path]:
    """The structs below this one that have such a field, for one that is indented too little."""
    for key, child in shape.fields.items():
        if name in child.fields:
            yield (key,)
        elif depth > 1:
            yield from ((key, *way) for way in _ways_to(name, child, depth - 1))
