"""What the process remembers of each resource between calls.

The engine never says that a Check, Create or Delete is part of a replacement, or what else the program declares. The
order of its calls does.
"""

import enum
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path

from pulumi_resource_kube.kinds.cluster import NAMESPACE
from pulumi_resource_kube.kinds.rules import Definition
from pulumi_resource_kube.model.refs import GroupKind, Ref, Urn
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.holders import Ownership


class Phase(enum.Enum):
    # The program has not declared the resource in this run, so far.
    UNDECLARED = enum.auto()
    # Check has seen it with its state.
    CHECKED = enum.auto()
    # Diff has found a change. Next comes Update or, for a replacement, a Check with no state.
    CHANGED = enum.auto()
    # Check has seen it with no state and no Diff before. It is new, or the engine replaces it without asking us.
    CREATING = enum.auto()
    # Check has seen it with no state, after a Diff with changes.
    REPLACING = enum.auto()
    # Create or Update has begun, in a preview or for real.
    PREVIEWING = enum.auto()
    WRITING = enum.auto()


@dataclass(slots=True, eq=False)
class Record:
    """One resource in one run."""

    urn: Urn
    phase: Phase = Phase.UNDECLARED
    # The inputs that Check settled, with their markers.
    inputs: Object = field(default_factory=dict)
    # What tells the object or release that the resource stands for from an earlier one: a UID, for an object.
    identity: str | None = None
    ownership: Ownership | None = None
    # The stored outputs in which Diff found a change.
    predecessor: Object | None = None
    # The server has found that the inputs make a valid new object.
    is_validated: bool = False
    # The data guard would stop a replacement, so an unknown input must not be previewed as one.
    is_guarded: bool = False
    # `replaceUnready` asks for a new object.
    is_unready: bool = False


class Run:
    def __init__(self) -> None:
        self._records: dict[Urn, Record] = {}
        # The receipt of each file that this run has rendered.
        self.receipts: dict[Path, str] = {}
        # Indexes, so that no question walks every record.
        self._by_identity: dict[str, list[Record]] = {}
        self._by_place: dict[Hashable, Record] = {}
        self._by_defined_kind: dict[GroupKind, tuple[Record, Definition]] = {}
        self._by_replaced_object: dict[Ref, Record] = {}

    def record(self, urn: Urn) -> Record:
        return self._records.get(urn) or self._records.setdefault(urn, Record(urn))

    def stands_for(self, record: Record, identity: str | None) -> None:
        if record.identity:
            self._by_identity[record.identity].remove(record)
        record.identity = identity
        if identity:
            self._by_identity.setdefault(identity, []).append(record)

    def standing_for(self, identity: str) -> list[Record]:
        """The program's resources for one object. Removals come last, so by then all of them are here."""
        return self._by_identity.get(identity, [])

    def claim(self, record: Record, place: Hashable) -> Record:
        """The first resource to have asked for an object's name, or a file's."""
        return self._by_place.setdefault(place, record)

    def define(self, record: Record, definition: Definition) -> None:
        self._by_defined_kind[definition.group_kind] = record, definition

    def definition_of(self, kind: GroupKind) -> Definition | None:
        """From the program's CRDs, which the cluster may not have yet."""
        return self._by_defined_kind[kind][1] if kind in self._by_defined_kind else None

    def is_redefining(self, kind: GroupKind) -> bool:
        return kind in self._by_defined_kind and self._by_defined_kind[kind][0].phase is Phase.PREVIEWING

    def replaces(self, record: Record, old: Ref) -> None:
        self._by_replaced_object[old] = record

    def is_replacing_namespace(self, name: str | None) -> bool:
        return isinstance(name, str) and Ref(NAMESPACE, None, name) in self._by_replaced_object
