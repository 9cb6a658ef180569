"""The vocabulary of procedures: how a kind makes an edit that the server, or its controller, will not.

A plan is a pure function of a `Situation`. One step of it is taken, and then it is made again, so a step must leave
the plan once it has had its effect.
"""

from collections.abc import Callable, Sequence

from msgspec import Struct

from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.paths import Path
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.readiness.rule import Look, Query, Selector, label_selector


class Action(Struct, frozen=True):
    # What it does, as an order: "delete Pod shop/db-0".
    summary: str


class Amend(Action, frozen=True):
    """A merge patch."""

    target: Object
    patch: Object
    subresource: str = ""
    # What a dry run sends, if the server takes the patch only after the steps before it.
    trial: Object | None = None
    # The edit did not ask for it, so a refusal is a warning.
    is_optional: bool = False
    # A program that declares the value could not put it back, so the step is left to that program.
    is_irreversible: bool = False


class Make(Action, frozen=True):
    body: Object
    manager: str


class Remove(Action, frozen=True):
    target: Object
    propagation: str = "Background"
    # The decision holds only for the version of the target that was seen.
    is_exact: bool = False
    # The update is of use without it, so an account that may not delete the target gets a warning.
    is_optional: bool = False


class Recreate(Action, frozen=True):
    """Delete the object with orphan propagation, and create it as it is wanted."""

    # What it owns, and leaves running.
    dependents: Sequence[Object]


class WriteInputs(Action, frozen=True):
    """The ordinary update. A run takes it once."""


class WriteInterim(Action, frozen=True):
    """The ordinary update, with these fields in place of the program's in its spec. A run takes it once."""

    spec: Object


class AwaitStorage(Action, frozen=True):
    """A wait for the server to store a custom kind in this version. A run takes it once."""

    kind: Kind


class Migrate(Action, frozen=True, kw_only=True):
    """Write the objects of a custom kind again, through its storage version. A run takes it once."""

    kind: Kind
    # The API versions at which a field manager may stay.
    lasting: frozenset[str]
    # If false, only the objects that have a manager to move, and an account that may not gets a warning.
    is_total: bool
    # A version that is served before any step is taken.
    trial_kind: Kind | None


class Await(Action, frozen=True):
    """Nothing can be done until the cluster has moved on."""


class AwaitReady(Action, frozen=True):
    """A wait by the rule of the target's kind, which fails with its diagnosis. A run takes it once for each target."""

    target: Object
    # For how long the target is then left to itself.
    settling_seconds: int = 0


Step = Amend | Make | Remove | Recreate | WriteInputs | WriteInterim | AwaitStorage | Migrate | Await | AwaitReady

WRITE_INPUTS = WriteInputs("write the program's fields")


class Plan(Struct, frozen=True):
    steps: Sequence[Step]
    # Where the outcome falls short of what the edit may seem to promise.
    caveats: Sequence[str] = ()


class Situation(Struct, frozen=True, kw_only=True):
    # The object, or its saved copy while it is gone.
    live: Object
    # The live object as the program's inputs would have it.
    wanted: Object
    # The server will not make that change in place, or the object is deleted already.
    must_recreate: bool = False
    is_deleted: bool = False
    # The object before an unfinished procedure, and before its last deletion, and the UIDs of all that those owned.
    original: Object | None = None
    predecessor: Object | None = None
    orphans: frozenset[str] = frozenset()
    # This run has written the inputs.
    is_written: bool = False
    # The inputs undo a rollout that has failed.
    is_rollback: bool = False
    # No pod template of the object is known to have been ready.
    was_never_ready: bool = False

    @property
    def is_recreated(self) -> bool:
        """Whether an unfinished procedure has made the live object."""
        return self.original is not None and self.original["metadata"]["uid"] != self.live["metadata"]["uid"]

    def is_orphan(self, obj: Object) -> bool:
        """Whether the procedure has left it with no owner."""
        return obj["metadata"]["uid"] in self.orphans and not dig(obj, "metadata", "ownerReferences")


class Procedure(Struct, frozen=True, kw_only=True):
    # Raises `CannotProceed`.
    plan: Callable[[Situation, Look], Plan]
    # Whether it spares the object a replacement for an edit to this immutable field, given the live and the new one.
    covers: Callable[[Path, Object, Object], bool] = lambda path, live, new: False
    # Whether an edit that touches no immutable field needs it, given the live object and the wanted one.
    is_needed: Callable[[Object, Object], bool] = lambda live, wanted: False
    # What the object may come to, as in "it may ...".
    prospect: str = "be recreated around its pods"
    # Whether even an ordinary edit to this object may need more than its write, given whether it was never ready.
    is_held_up: Callable[[Object, bool], bool] = lambda live, was_never_ready: False
    # Finds, in any namespace, what such objects leave running while they are deleted. None if it is never recreated.
    dependents: Query | None = None
    # Whether an object made from this manifest alone could lose data, if it is in the middle of a recreation.
    needs_its_copy: Callable[[Object, Look], bool] = lambda new, look: False
    # For what a new object takes over by name, from its manifest and the namesake that it replaces, if that is there.
    inheritance: Callable[[Object, Object | None, Look], Plan] = lambda new, predecessor, look: Plan([])
    # Whether the object's deletion takes this dependent with it.
    takes_along: Callable[[Object, Object], bool] = lambda live, dependent: True
    # What a person does, before a tool that has no procedures creates it anew. From the live object, the wanted one,
    # and the command that deletes it and leaves what it owns.
    by_hand: Callable[[Object, Object, str], Sequence[str]] = lambda live, wanted, orphaning: ()


class CannotProceed(KubeError):
    def __init__(self, subject: Object, reason: str) -> None:
        super().__init__(f"{Ref.of(subject)} cannot take this edit as things are: {reason}")


def required(subject: Object, look: Look, query: Query) -> Sequence[Object]:
    """The answer to a query without which there is no plan."""
    found = look(query)
    if found is None:
        raise CannotProceed(subject, f"this account may not list {query.kind.name} objects. Allow that.")
    return found


def selector_of(workload: Object) -> Selector:
    selector = dig(workload, "spec", "selector")
    return label_selector(selector if isinstance(selector, dict) else {})
