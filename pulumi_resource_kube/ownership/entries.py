"""The entries of `metadata.managedFields`: one for each manager and way of writing."""

from collections.abc import Container, Iterable
from typing import Any, Self

from msgspec import Struct

from pulumi_resource_kube.model.paths import OwnedTree, Path, value_at
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.ownership import fieldset
from pulumi_resource_kube.ownership.fieldset import FieldSet

APPLY = "Apply"
UPDATE = "Update"


class Entry(Struct, frozen=True):
    manager: str
    operation: str
    api_version: str
    fields: FieldSet
    subresource: str = ""
    time: str | None = None

    @classmethod
    def parse(cls, raw: Object) -> Self:
        return cls(
            raw.get("manager", ""),
            raw.get("operation", UPDATE),
            raw.get("apiVersion", ""),
            fieldset.parse(raw.get("fieldsV1") or {}),
            raw.get("subresource", ""),
            raw.get("time"),
        )

    def serialize(self) -> Object:
        optional = {"subresource": self.subresource, "time": self.time}
        return {
            "manager": self.manager,
            "operation": self.operation,
            "apiVersion": self.api_version,
            "fieldsType": "FieldsV1",
            "fieldsV1": fieldset.serialize(self.fields),
        } | {name: value for name, value in optional.items() if value}

    @property
    def identity(self) -> tuple[str, str, str, str]:
        """The server keeps one Apply entry per manager, but one Update entry per manager and API version."""
        return self.manager, self.operation, self.subresource, self.api_version if self.operation == UPDATE else ""

    @property
    def author(self) -> str:
        return f"{self.manager} (through {self.subresource})" if self.subresource else self.manager


def entries_of(live: Object, *, only: Container[str] | None = None) -> list[Entry]:
    raw_entries = dig(live, "metadata", "managedFields", default=())
    return [Entry.parse(raw) for raw in raw_entries if only is None or raw.get("manager") in only]


def fields_of(entries: Iterable[Entry]) -> FieldSet:
    return frozenset().union(*(entry.fields for entry in entries))


def owned_tree(fields: FieldSet, live: Object) -> OwnedTree | None:
    return _resolved(fieldset.serialize(fields), live) or None


def _resolved(fields: Object, value: Any) -> OwnedTree:
    tree: OwnedTree = {}
    for step, below in fields.items():
        if step != "." and (key := fieldset.resolve_step(step, value)) is not None:
            resolved = _resolved(below, value_at(value, (key,)))
            if resolved or not below:
                tree[key] = resolved
    return tree


def authors_at(path: Path, entries: Iterable[Entry], live: Object) -> list[str]:
    return sorted({entry.author for entry in owners_at(path, entries, live)})


def owners_at(path: Path, entries: Iterable[Entry], live: Object) -> list[Entry]:
    """Who owns something at or under the path, or else the atomic value that it is part of."""
    closest: dict[int, list[Entry]] = {}
    for entry in entries:
        node = owned_tree(entry.fields, live)
        depth = 0
        while node and depth < len(path):
            node = node.get(path[depth])
            depth = depth + 1
        if node is not None:
            closest.setdefault(depth, []).append(entry)
    return closest[max(closest)] if closest else []
