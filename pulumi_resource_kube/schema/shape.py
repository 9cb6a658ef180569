"""What the API server knows about a value: its type, how it merges, and what it leaves out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

ShapeType = Literal[
    "object",
    "map",
    "list",
    "string",
    "integer",
    "number",
    "boolean",
    "int-or-string",
    "quantity",
    "any",
]
ListType = Literal["atomic", "set", "map"]


@dataclass(frozen=True, slots=True, eq=False)
class Shape:
    """The shape of one value. Shapes may be recursive, so they compare by identity."""

    type: ShapeType
    format: str | None = None
    # The name of the OpenAPI definition. A CRD's nested types have none.
    name: str | None = None
    description: str = field(default="", repr=False)
    choices: tuple[Any, ...] = ()
    # The declared fields of an object, and whether the server keeps others too.
    fields: Mapping[str, Shape] = field(default_factory=dict, repr=False)
    open: bool = False
    # A list's item or a map's value.
    element: Shape | None = field(default=None, repr=False)
    # How server-side apply merges a list, and whether it treats a map or a struct as one value.
    list_type: ListType = "atomic"
    list_keys: tuple[str, ...] = ()
    atomic: bool = False
    # The rest describe the value as a field of its parent.
    default: Any = None
    nullable: bool = False
    required: bool = False
    # The server stores "", 0, false, [] or {} here exactly as it stores absence.
    omits_empty: bool = False

    def child(self, key: str | int) -> Shape:
        """A field, a map's value or a list's item; `FREE_FORM` when nothing is known of it."""
        if isinstance(key, str) and key in self.fields:
            return self.fields[key]
        return self.element or FREE_FORM


FREE_FORM = Shape("any")
