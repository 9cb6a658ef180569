"""When two spellings mean the same to the API server."""

import enum
from datetime import datetime
from decimal import Decimal
from typing import Any, Final

from pulumi_resource_kube.model.values import UNKNOWN
from pulumi_resource_kube.schema.shape import Shape


class Missing(enum.Enum):
    MISSING = "missing"


# Unlike None, which a custom resource can store.
MISSING: Final = Missing.MISSING


def member(container: Any, step: str | int | None) -> Any:
    """A field or an item, or MISSING."""
    if isinstance(container, dict):
        return container.get(step, MISSING)
    if isinstance(container, list) and isinstance(step, int) and step < len(container):
        return container[step]
    return MISSING


def identical(left: Any, right: Any) -> bool:
    """Like `==`, except that 1 is not True."""
    if left != right:
        return False
    if isinstance(left, dict):
        return all(identical(item, right[key]) for key, item in left.items())
    if isinstance(left, list):
        return all(map(identical, left, right))
    return isinstance(left, bool) == isinstance(right, bool)


def is_absent(value: Any, shape: Shape) -> bool:
    """Whether the server stores the same object with this field as without it."""
    if value is MISSING:
        return True
    if value is None:
        return not (shape.nullable or shape.type == "any")
    if not shape.omits_empty:
        return False
    if isinstance(value, dict) and shape.type == "object":
        return all(key in shape.fields and is_absent(item, shape.child(key)) for key, item in value.items())
    return not value


def same_scalar(left: Any, right: Any, shape: Shape) -> bool:
    if left is UNKNOWN or right is UNKNOWN or isinstance(left, bool) != isinstance(right, bool):
        return False
    if left == right:
        return True
    if not isinstance(left, str | int | float) or not isinstance(right, str | int | float):
        return False
    try:
        if shape.type == "quantity":
            return _quantity(left) == _quantity(right)
        if shape.format == "date-time":
            return datetime.fromisoformat(str(left)) == datetime.fromisoformat(str(right))
    except (ValueError, ArithmeticError):
        return False
    return shape.format == "byte" and _unwrapped(left) == _unwrapped(right)


def _quantity(value: str | int | float) -> Decimal:
    from kubernetes.utils.quantity import parse_quantity  # slow to import, and needed only when spellings differ

    return Decimal(parse_quantity(str(value)))


def _unwrapped(base64_text: object) -> str:
    return str(base64_text).replace("\r", "").replace("\n", "")
