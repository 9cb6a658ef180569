"""What the process remembers of each resource between calls, and of the run as a whole."""

import asyncio
from collections import defaultdict
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.discovery import Shared
from pulumi_resource_kube.cluster.read_ahead import ReadAhead
from pulumi_resource_kube.kinds.cluster import NAMESPACE
from pulumi_resource_kube.kinds.rules import Definition
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.refs import RELEASE, GroupKind, Kind, Ref, Urn
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.model.verbs import Change, ChangeRequest, StoredRequest
from pulumi_resource_kube.ownership.handover import has_keep_policy
from pulumi_resource_kube.ownership.managers import Ownership, listed_holders, release_of
from pulumi_resource_kube.run.cluster_guard import ClusterGuard
from pulumi_resource_kube.run.data_guard import DataGuard
from pulumi_resource_kube.run.naming import PublicNames
from pulumi_resource_kube.run.owned_claims import OwnedClaims
from pulumi_resource_kube.run.reviews import Reviews
from pulumi_resource_kube.run.stack import Exported, Stack
from pulumi_resource_kube.run.state import uid_of


class Record(Struct, eq=False):
    """One resource in one run."""

    urn: Urn
    # Check has seen it, so the program still has it.
    is_declared: bool = False
    # Its Check had no state, and its Create is still to come. It is new, or is being replaced.
    awaits_create: bool = False
    # A preview has shown a write of it, which the cluster has not had.
    is_previewed: bool = False
    # The inputs that Check settled, with their markers.
    inputs: Object = field(default_factory=dict)
    # What tells the object or release that the resource stands for from an earlier one: a UID, for an object.
    identity: str | None = None
    ownership: Ownership | None = None
    # The stored outputs, for as long as a replacement of them may follow.
    replaced: Object | None = None
    # What Diff found a change in, until that is written.
    diffed: ChangeRequest | None = None
    # The outputs of the object that it adopts or imports, as that was found, until the write is previewed.
    adopted: Object | None = None
    # Diff asked the engine to delete the old one before it creates a new one.
    deletes_first: bool = False
    # How the inputs of a replacement ask for the old object to be deleted.
    propagation: str | None = None
    # The server has found that the inputs make a valid new object.
    is_validated: bool = False
    # The data guard would stop a replacement, so an unknown input must not be previewed as one.
    is_guarded: bool = False
    # What Check has found in need of a write, though the inputs may be as they were.
    own_changes: list[Change] = field(default_factory=list)
    # It has not got what it wants: another resource has the object, or a child of it has failed or been skipped.
    is_held_up: bool = False
    # What one sort of resource keeps for itself, in a type of its own.
    notes: Any = None

    def begin_check(self, old_outputs: Object | None) -> None:
        """`old_outputs` is None for a Check with no state."""
        self.is_declared = True
        if old_outputs is not None:
            self.replaced, self.deletes_first = old_outputs, False
        self.is_validated = self.is_guarded = False
        self.own_changes = []
        self.propagation = None
        self.is_held_up = False


class Run:
    def __init__(self, settings: Settings, stack: Stack) -> None:
        self.stack = stack
        self.cluster_guard = ClusterGuard(settings, stack)
        self.public_names = PublicNames()
        self.reviews = Reviews()
        self.read_ahead = ReadAhead()
        self._settings = settings
        self._owned_claims = OwnedClaims()
        # By kind and namespace, the metadata of the objects that were there before this run made any.
        self.listings = defaultdict[tuple[Kind, str | None], Shared[list[Object]]](Shared)
        # The new objects that can hold data. One of them may be a renamed resource's, whose old object is to go.
        self.new_stores: list[Object] = []
        # The UIDs of the objects that stay, though the engine deletes a resource that they depend on to replace it.
        self.spared_dependents: set[str | None] = set()
        # The UIDs of the workloads that new data has rolled, and whose own resources are to wait for that.
        self.rolled: set[str | None] = set()
        # By a resource's name, what to add if its wait fails. The engine would not stay for a component to say it.
        self.failure_notes: dict[str, str] = {}
        # By the name of a Chart's child that has a random value, the digest of the revision that drew it.
        self.draws: dict[str, str] = {}
        # The UIDs of the objects that a Chart no longer renders, though it stays itself.
        self.dropped_by_charts: set[str | None] = set()
        # By a Chart's child, the first stage of hooks if there is no second; and by that, the turn to play the second.
        self.lone_stages = Shared[dict[str, Exported]]()
        self.second_stages = defaultdict[str, Shared[bool]](Shared)
        # The receipt of each file that this run has rendered.
        self.receipts: dict[Path, str] = {}
        self._records: dict[Urn, Record] = {}
        self._arrivals = defaultdict[tuple[str, str], asyncio.Event](asyncio.Event)
        # Indexes, so that a question about one resource does not walk all the others.
        self._by_identity: dict[str, list[Record]] = {}
        self._by_place: dict[Hashable, Record] = {}
        self._by_wanted_name: dict[tuple[GroupKind, str], Record] = {}
        self._by_defined_kind: dict[GroupKind, tuple[Record, Definition]] = {}
        self._by_replaced_uid: dict[str, Record] = {}
        self._replaced_objects: set[Ref] = set()

    def data_guard(self, api: Api) -> DataGuard:
        return DataGuard(api, self._settings, self._owned_claims)

    def record(self, urn: Urn) -> Record:
        return self._records.get(urn) or self._records.setdefault(urn, Record(urn))

    def arrival(self, token: str, name: str) -> asyncio.Event:
        """Set once the engine has taken the resource up. It starts steps in the order in which it checks them."""
        return self._arrivals[token.partition(":")[2], name]

    def record_for_delete(self, request: StoredRequest) -> Record:
        """A resource that an alias has renamed is checked under its new URN, and deleted under its old one."""
        return self._by_replaced_uid.get(uid_of(request.outputs) or "") or self.record(request.urn)

    def stands_for(self, record: Record, identity: str | None) -> None:
        if record.identity:
            self._by_identity[record.identity].remove(record)
        record.identity = identity
        if identity:
            self._by_identity.setdefault(identity, []).append(record)

    def standing_for(self, identity: str) -> list[Record]:
        """The program's resources for one object. Removals come last, so by then all of them are here."""
        return self._by_identity.get(identity, [])

    def reserve(self, record: Record, place: Hashable) -> Record:
        """The first resource to have asked for an object's name, or a file's."""
        return self._by_place.setdefault(place, record)

    def want(self, record: Record, ref: Ref) -> None:
        """The resource is to make the object, or to take it over."""
        self._by_wanted_name[ref.kind.group_kind, ref.id] = record

    def wanting(self, ref: Ref) -> Record | None:
        wanted = self._by_wanted_name
        # A custom kind may turn out to have no namespace.
        return wanted.get((ref.kind.group_kind, ref.id)) or wanted.get((ref.kind.group_kind, ref.name))

    def successor_of(self, ref: Ref) -> Record | None:
        """The resource that is to have the object, and has yet to take it over."""
        record = self.wanting(ref)
        return record if record and (record.is_held_up or Kind.from_token(record.urn.token) == RELEASE) else None

    def check_delete(self, ref: Ref) -> None:
        """Under `--continue-on-error` the engine deletes a resource even though its successor has failed."""
        if successor := self.successor_of(ref):
            raise KubeError(
                f'{ref} stays, because the resource "{successor.urn.name}" has yet to take it over. '
                "Mend what stopped that, and update again."
            )

    def outlives_its_chart(self, obj: Object) -> bool:
        """As in Helm's upgrade, which heeds a keep policy that only the live object has."""
        return uid_of(obj) in self.dropped_by_charts and has_keep_policy(obj)

    async def passes_to_release(self, live: Object, operation: Operation) -> bool:
        """Whether a Release holds the object. It is an error if one has failed to take it over."""
        if any(map(release_of, listed_holders(live))) or await self.stack.has_release(live, operation):
            return True
        self.check_delete(Ref.of(live))
        return False

    def define(self, record: Record, definition: Definition) -> None:
        self._by_defined_kind[definition.group_kind] = record, definition

    def definition_of(self, kind: GroupKind) -> Definition | None:
        """From the program's CRDs, which the cluster may not have yet."""
        return self._by_defined_kind[kind][1] if kind in self._by_defined_kind else None

    def is_redefining(self, kind: GroupKind) -> bool:
        return kind in self._by_defined_kind and self._by_defined_kind[kind][0].is_previewed

    def previews_others(self, record: Record | None = None) -> bool:
        """Whether the update will have changed the cluster in ways that this preview cannot see."""
        return any(other.is_previewed for other in self._records.values() if other is not record)

    def replaces(self, record: Record, old: Object) -> None:
        self._by_replaced_uid[old["metadata"]["uid"]] = record
        self._replaced_objects.add(Ref.of(old))

    def is_replacing_namespace(self, name: str | None) -> bool:
        return isinstance(name, str) and Ref(NAMESPACE, None, name) in self._replaced_objects
