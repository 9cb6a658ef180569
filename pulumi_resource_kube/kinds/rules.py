"""The record of one kind, and the vocabulary in which the families fill it in."""

import enum
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, Protocol

from msgspec import Struct, field

from pulumi_resource_kube.kinds.fleets import Fleet
from pulumi_resource_kube.kinds.steps import Procedure
from pulumi_resource_kube.model.paths import Path, Pattern, parse_pattern
from pulumi_resource_kube.model.refs import GroupKind, Kind, Ref
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.values import MISSING, UNKNOWN, Object, dig
from pulumi_resource_kube.readiness.rule import Look, Rule

LONGEST_DNS_LABEL = 63

# What the server puts in the fields that a struct leaves out. A default of `{}` is a struct that the server adds and
# then fills in with the defaults of its own type.
Defaults = Object | Callable[[Object], Object]


class FieldEdit(Protocol):
    """From the live value of a field to the one that would be stored. An absent value is MISSING."""

    @property
    def path(self) -> Path: ...
    @property
    def old(self) -> Any: ...
    @property
    def new(self) -> Any: ...


# Whether the server refuses an edit, given the live object and the desired inputs, which may hold an unknown anywhere.
Refusal = Callable[[FieldEdit, Object, Object], bool]


class Immutable(Struct, frozen=True):
    """It covers all that is under its field, except what a more specific one covers."""

    field: Pattern
    refuses: Refusal


class Contents(Struct, frozen=True):
    """Objects of a kind, in one namespace or in all, that are at stake if there are any."""

    kind: Kind
    namespace: str | None
    # What becomes of them, as the rest of a sentence.
    outcome: str
    # How a message names an object, or None for one that is not at stake.
    describe: Callable[[Object], str | None] = lambda obj: Ref.of(obj).id


# What is destroyed: said in words, or objects still to be looked for.
Loss = str | Contents


class Rewrite(Struct, frozen=True):
    """An edit in place. `after` may hold an unknown anywhere, and `previous` is what the program declared before."""

    live: Object
    after: Object
    previous: Object


class StoredData(Struct, frozen=True):
    """What the data guard protects in a kind."""

    # From the live object, and any that may be meant to take its place.
    lost_in_delete: Callable[[Object, Sequence[Object]], Loss | None]
    # Whether an object with this manifest can come to hold data.
    held_by: Callable[[Object], bool] = lambda obj: True
    # The data belongs to others, so even a destroy needs consent.
    is_others: bool = False
    lost_in_update: Callable[[Rewrite], Iterable[Loss]] | None = None
    # What the edit plainly asks to give up. It is named, and stops nothing.
    given_up: Callable[[Rewrite], Iterable[Loss]] = lambda rewrite: ()
    # From the manifest of an object that is yet to be made: data that is there already, and would go with it.
    inherited: Callable[[Object], Loss | None] = lambda manifest: None
    # Set if the cluster picks its storage: whether the live object is seen to have got none that is older than itself.
    has_new_storage: Callable[[Object], bool] | None = None


class Users(Struct, frozen=True):
    """The objects of a kind, in one namespace or in all, that use some object."""

    kind: Kind
    namespace: str | None
    uses: Callable[[Object], bool]
    # Whether the next pods of a workload would use it too.
    is_wanted_by: Callable[[Object], bool] = lambda workload: True


class Definition(Struct, frozen=True):
    """The kind that an object adds to the API."""

    group_kind: GroupKind
    namespaced: bool
    versions: Sequence[str]
    # The versions in which `status` is a subresource, and so no part of a write to the object.
    status_versions: Sequence[str] = ()


class StartOrder(enum.IntEnum):
    """The engine runs only a few steps at once, so what waits must not take the places of what it waits for."""

    PLAIN = enum.auto()
    WORKLOAD = enum.auto()
    NEEDS_WORKLOADS = enum.auto()


def _nothing(*_: object) -> tuple[()]:
    return ()


def _unchanged(obj: Object, *_: object) -> Object:
    return obj


def _outside_containers(obj: Object, path: Path) -> bool:
    """In a container, an empty field is a decision to pass nothing."""
    return "containers" not in path and "initContainers" not in path


class KindRules(Struct, frozen=True):
    """One kind, in all its API versions. What is left out is as for any object, a custom resource included."""

    group: str
    name: str

    # Naming.
    longest_name: int = LONGEST_DNS_LABEL
    # The only name that the server accepts for this object, if its spec says.
    required_name: Callable[[Object], Any] = lambda obj: None
    # Versions that no release behind the schema serves, but that a stack's state may still name.
    retired_versions: tuple[str, ...] = ()

    # Inputs and outputs.
    for_server: Callable[[Object], Object] = _unchanged
    for_sdk: Callable[[Object], Object] = _unchanged
    # Maps of text that the server encodes into another field, and that field.
    encoded_into: Mapping[str, str] = field(default_factory=dict)
    # Top-level maps whose values are always secret, and whose keys are not.
    secret_fields: tuple[str, ...] = ()
    # Top-level fields that the server shows to every account, so that nobody can have put a secret there.
    published_fields: tuple[str, ...] = ()

    # Diffing. integration/oracle holds `immutable` and `defaults` against a real server.
    immutable: Sequence[Immutable] = ()
    # Fields that count as immutable too under `replace_to_rerun`.
    rerun_by: Sequence[Immutable] = ()
    # By the name of the type. The server's schema names only a few of these.
    defaults: Mapping[str, Defaults] = field(default_factory=dict)
    # Defaults that would defeat the desired inputs if they stayed.
    outdated_defaults: Callable[[Object], Iterable[tuple[str, ...]]] = _nothing
    # Whether a controller may fill in this field when the program leaves it empty. If not, filling it in is drift.
    may_be_filled: Callable[[Object, Path], bool] = _outside_containers
    # What the cluster writes that is never a person's choice, and what seldom is. An import leaves both out.
    bookkeeping: Callable[[Object], Iterable[Path]] = _nothing
    allocations: Callable[[Object], Iterable[Path]] = _nothing
    # Fields that pods read once, at their start, and whether the settings have them updated in place even so.
    pod_data: tuple[str, ...] = ()
    is_mutable: Callable[[Settings], bool] = lambda settings: True

    # Adopting a namespace.
    # Nobody declares objects of the kind, so they are not even listed.
    is_transient: bool = False
    # Whether a controller made the object, though it names no owner.
    is_made_by_cluster: Callable[[Object], bool] = lambda obj: False
    # Of another object that names no owner: whether this one's controller made it.
    has_made: Callable[[Object, Object], bool] | None = None
    # The object whose `spec.replicas` it keeps setting.
    scales: Callable[[Object], Ref] | None = None

    # Writing.
    # The body of the first write.
    for_creation: Callable[[Object], Object] = _unchanged
    # A predicted object with unknowns for what only the real write settles, given the desired and the stored one.
    unsettled: Callable[[Object, Object, Object], Object] = _unchanged
    may_update_by_put: bool = False
    # From the live object and what it would become: why a writer that takes no procedure must stop.
    forbids_update: Callable[[Object, Object], str | None] = lambda live, after: None
    # The steps for an edit that one write cannot make.
    procedure: Procedure | None = None
    # Whether its pods must have stopped before those of a successor start.
    runs_alone: Callable[[Object], bool] = lambda obj: False

    # Waiting.
    readiness: Rule | None = None
    # A custom resource is waited for only on request, and its operator may have given it claims.
    is_custom: bool = False
    # From the live object and the declared one: why it stands still, when the program did not ask for that.
    held_back: Callable[[Object, Object], str | None] | None = None
    # What Helm waits for when the object is a hook, as a `waitFor` expression.
    hook_wait: str | None = None
    runs_to_completion: bool = False
    has_finished: Callable[[Object], bool] = lambda obj: False
    # Fields whose edit in place restarts its containers, and so does nothing once it has finished.
    restarted_by: Sequence[Pattern] = ()
    # Whether the cluster deletes the object once it has finished, and whether that can explain its absence by now.
    removes_itself: Callable[[Object], bool] | None = None
    may_have_expired: Callable[[Object, datetime], bool] = lambda obj, now: False
    # By the reason of an event: the condition that it shows the object to have reached.
    final_events: Mapping[str, str] = field(default_factory=dict)
    # Whether its controller deletes its pods when it fails, and with them the evidence.
    discards_pods: Callable[[Object], bool] = lambda obj: False
    # The pods that it keeps running, which must be seen to stay up. The answer is None if they cannot be read.
    kept_pods: Callable[[Object, Look], Sequence[Object] | None] | None = None
    # Its own limit for a rollout, in seconds, once its controller has taken the rollout for done and stopped timing it.
    lapsed_deadline: Callable[[Object], int | None] = lambda obj: None
    # It waits on pods that it does not own.
    fronts_pods: bool = False

    # Deleting.
    stored_data: StoredData | None = None
    # Foreground deletion costs a round through the garbage collector, so only kinds that own others get it.
    propagation: Literal["Foreground", "Background"] = "Background"
    # What holds a terminating object, besides the finalizers in its metadata.
    deletion_obstacles: Callable[[Object], Iterable[str]] = _nothing
    # The users for which the cluster keeps a deleted object Terminating.
    protected_from_delete: Callable[[Object], Iterable[Users]] | None = None

    # Relations to other objects.
    # Where the template of its pods is. Empty for a Pod, which is its own.
    pod_template: tuple[str, ...] | None = None
    # Set if a change of that template replaces its pods: what this object's rollout would wait for, if anything.
    rollout_delay: Callable[[Object], str | None] | None = None
    # The pods that it runs.
    fleet: Callable[[Object], Fleet] | None = None
    # The fields of a pod's spec that name it as a source of data.
    named_in_pods: Sequence[Pattern] = ()
    # Those that name it for the node alone, which reads it afresh for each image that it pulls.
    named_for_pulls: Sequence[Pattern] = ()
    start_order: StartOrder = StartOrder.PLAIN
    # Other objects live in it or are defined by it, so it comes before even a chart's first hooks.
    is_groundwork: bool = False
    defines: Callable[[Object], Definition] | None = None
    # The objects without which the server refuses it, and the Services that the server calls once it exists.
    prerequisites: Callable[[Object], Iterable[Ref]] = _nothing
    backends: Callable[[Object], Iterable[Ref]] = _nothing
    # The API groups whose objects it lets an account change.
    granted_groups: Callable[[Object], Iterable[str]] = _nothing

    @property
    def is_pod(self) -> bool:
        return self.pod_template == ()

    def holds_data(self, obj: Object) -> bool:
        return self.stored_data is not None and self.stored_data.held_by(obj)

    def will_remove_itself(self, obj: Object) -> bool:
        return self.removes_itself is not None and self.removes_itself(obj)


def custom_kind(group: str, name: str, readiness: Rule | None = None) -> KindRules:
    """It is deleted in the foreground, because it may own other objects."""
    return KindRules(group, name, readiness=readiness, is_custom=True, propagation="Foreground")


def always(change: FieldEdit, live: Object, desired: Object) -> bool:
    return True


def never(change: FieldEdit, live: Object, desired: Object) -> bool:
    return False


def once_set(*field: str) -> Refusal:
    """The field can be given a first value, and never another."""
    return lambda change, live, desired: bool(dig(live, *field))


def unless_added(change: FieldEdit, live: Object, desired: Object) -> bool:
    return change.old is not MISSING


def unless_removed(change: FieldEdit, live: Object, desired: Object) -> bool:
    return change.new is not MISSING


def when_reassigned(change: FieldEdit, live: Object, desired: Object) -> bool:
    """For a field that the cluster fills in: leaving it out does not ask for another value."""
    return bool(change.old) and bool(change.new) and MISSING not in (change.old, change.new)


def immutable(fields: str, refuses: Refusal = always, *, under: str = "") -> list[Immutable]:
    """`fields` are property paths with spaces between them."""
    return [Immutable(parse_pattern(f"{under}.{field}" if under else field), refuses) for field in fields.split()]


def immutable_spec(fields: str, refuses: Refusal = always) -> list[Immutable]:
    return immutable(fields, refuses, under="spec")


def spec_fields(*fields: str) -> Iterator[Path]:
    return (("spec", field) for field in fields)


def assigned_later(predicted: Object, name: str) -> Object:
    """The object with an unknown in a field of its spec, unless the field has a value."""
    spec = predicted.get("spec")
    return predicted | {"spec": {name: UNKNOWN} | spec} if isinstance(spec, dict) else predicted
