"""What every write has in common. `Create`, `Update` and `Patch` each know how to send themselves."""

import enum
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from typing import Literal, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Conflict, NotFound
from pulumi_resource_kube.cluster.retry import backoff
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.paths import Pattern
from pulumi_resource_kube.model.refs import Ref, with_metadata
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.ownership.conflicts import path_digest
from pulumi_resource_kube.ownership.fieldset import FieldPath, locate
from pulumi_resource_kube.ownership.lineage import is_same_object
from pulumi_resource_kube.ownership.managers import BOOKKEEPER, Ownership, holders_annotation
from pulumi_resource_kube.schema.builtin import is_builtin
from pulumi_resource_kube.schema.shape import Shape

T = TypeVar("T")

REPLICAS = ("spec", "replicas")


class Method(enum.Enum):
    SERVER_SIDE = enum.auto()
    CLIENT_SIDE = enum.auto()
    PUT = enum.auto()


class Written(Struct, frozen=True):
    live: Object
    ownership: Ownership


class Write(Struct, frozen=True, kw_only=True):
    """One write, for real or as a dry run. All objects in it are plain."""

    desired: Object
    shape: Shape
    ownership: Ownership
    manager: str
    force: bool = False
    dry_run: bool = False

    @abstractmethod
    async def send(self, api: Api) -> Written: ...

    @property
    def ref(self) -> Ref:
        return Ref.of(self.desired)

    def written(self, live: Object, how: Literal["apply", "update"]) -> Written:
        migrated = self.ownership.migrated or how == "apply"
        ownership = replace(self.ownership, manager=self.manager, last_write=how, migrated=migrated, removed=())
        return Written(live, ownership)


class Modify(Write, frozen=True, kw_only=True):
    """A write to an object that exists. `previous` and `stored` are the resource's last inputs and outputs."""

    previous: Object = field(default_factory=dict)
    stored: Object = field(default_factory=dict)
    ignored: Sequence[Pattern] = ()
    # The resource is not in state yet, though the object exists.
    is_new: bool = False
    # The object after the write, where that has been worked out from its managers.
    outcome: Object | None = None
    # The managers of resources that this one replaces. Their fields are no conflict.
    predecessors: frozenset[str] = frozenset()
    # What people have added, and `strictDrift` takes out.
    unwanted: Sequence[FieldPath] = ()

    @abstractmethod
    def may_take_back(self, path: FieldPath) -> bool:
        """Whether the resource answers for a field that someone has changed by hand."""

    @abstractmethod
    def empties_a_collection(self) -> bool: ...

    def declared_before(self, path: FieldPath) -> bool:
        if locate(path, self.previous) is not None:
            return True
        place = locate(path, self.desired) or ()
        return any(path_digest(place[: end + 1]) in self.ownership.removed for end in range(len(place)))

    @property
    def needs_merge_patch(self) -> bool:
        """An apply removes nothing of another's. And it makes an emptied map null, which a custom kind can tell."""
        return bool(self.unwanted) or (not is_builtin(self.ref.kind) and self.empties_a_collection())


class ObjectGone(KubeError):
    def __init__(self, ref: Ref) -> None:
        super().__init__(f"{ref} was deleted outside Pulumi. Run `pulumi up --refresh` to create it again.")


class Recreated(KubeError):
    def __init__(self, ref: Ref) -> None:
        super().__init__(
            f"{ref} was deleted and recreated outside Pulumi (its UID changed), so it is not this resource's to "
            "change. Run `pulumi refresh`, then import the new object or delete it."
        )


class Unfinished(KubeError):
    """The object was written and is ours, but not as intended."""

    def __init__(self, cause: Exception, written: Written) -> None:
        super().__init__(str(cause))
        self.written = written


async def current(api: Api, write: Modify) -> Object:
    """The live object, provided that it is the one in state."""
    try:
        live = await api.get(write.ref)
    except NotFound:
        raise ObjectGone(write.ref) from None
    if not is_same_object(live, write.stored["metadata"]["uid"]):
        raise Recreated(write.ref)
    return live


def guarded(body: Object, seen: Object) -> Object:
    """The body, to be refused with 409 unless the object is still exactly as it was seen."""
    return with_metadata(body, uid=seen["metadata"]["uid"], resourceVersion=seen["metadata"]["resourceVersion"])


async def write_holders(api: Api, live: Object, holders: Sequence[str]) -> Object:
    """Refused with 409 unless the object is still as it was seen."""
    patch = {"metadata": {"annotations": holders_annotation(holders)}}
    return await api.merge_patch(Ref.of(live), guarded(patch, live), manager=BOOKKEEPER)


async def until_not_stale(api: Api, attempt: Callable[[], Awaitable[T]]) -> T:
    """Repeat a read and its version-guarded write for as long as someone else writes in between."""
    failures = 0
    while True:
        try:
            return await attempt()
        except Conflict:
            if not api.operation.remaining:
                raise
        # Most races are with one controller's reaction to our own last write, and over at once.
        await api.operation.pause_to_retry(min(backoff(failures), 1.0) if failures else 0, "after a conflict")
        failures += 1


def drops_replicas(write: Modify) -> bool:
    return dig(write.previous, *REPLICAS) is not None and dig(write.desired, *REPLICAS) is None


async def hands_over_replicas(api: Api, write: Modify, live: Object) -> bool:
    """Whether a workload must keep a count that the program does not declare. Removing the field would make it 1."""
    if dig(write.desired, *REPLICAS) is not None or dig(live, *REPLICAS) is None:
        return False
    return is_builtin(write.ref.kind) or await api.is_scalable(write.ref.kind)
