"""A kind's plan as single requests, with those that let another run finish it. Pure.

The order is: mark the object, save its copy, delete it, create it, restore its managers, remove the copy, and unmark
it. So a copy exists only while the object is marked or gone, and nothing else need look for one.
"""

from collections.abc import Iterator

from msgspec import Struct

from pulumi_resource_kube.kinds.steps import Amend, Await, CannotProceed, Make, Plan, Recreate, Remove, Situation, Step
from pulumi_resource_kube.model.annotations import SAVED_COPY
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.ownership.lineage import is_mid_procedure
from pulumi_resource_kube.ownership.managers import BOOKKEEPER
from pulumi_resource_kube.procedures.saved_copy import SavedCopy, Shelf, place_of_copy
from pulumi_resource_kube.procedures.successor import RECREATOR, lacks_its_managers, successor_of
from pulumi_resource_kube.readiness.status import is_observed


class Facts(Struct, frozen=True):
    # Exactly as the cluster has it.
    found: Object | None
    shelf: Shelf
    situation: Situation


def all_steps(facts: Facts, plan: Plan) -> list[Step]:
    live = facts.situation.live
    ref = Ref.of(facts.situation.live)
    steps: list[Step] = []
    if facts.found and not facts.situation.is_deleted and lacks_its_managers(facts.found):
        metadata = {key: live["metadata"][key] for key in ("resourceVersion", "managedFields")}
        steps.append(Amend(f"give the fields of {ref} back to their managers", live, {"metadata": metadata}))
    if facts.situation.must_recreate and not is_mid_procedure(live):
        steps.append(Amend(f"mark {ref}", live, _mark(place_of_copy(ref).name)))
    for step in plan.steps:
        steps += _recreation(facts, step) if isinstance(step, Recreate) else [step]
    if facts.shelf.secret or facts.situation.must_recreate:
        secret = facts.shelf.secret or SavedCopy(live, live, {}).as_secret()
        steps.append(Remove(f"delete {place_of_copy(ref)}, its saved copy", secret))
    if is_mid_procedure(live):
        steps.append(Amend(f"unmark {ref}", live, _mark(None)))
    return steps


def possible_steps(facts: Facts) -> Iterator[Step]:
    """What a later plan may hold and this one does not. The copy is saved again if the object changes meanwhile."""
    live = facts.situation.live
    if facts.situation.must_recreate and not facts.situation.is_deleted:
        secret = facts.shelf.secret or SavedCopy(live, live, {}).as_secret()
        yield Amend(f"keep {Ref.of(secret)}, its saved copy, up to date", secret, {})


def _recreation(facts: Facts, step: Recreate) -> Iterator[Step]:
    live = facts.situation.live
    ref = Ref.of(facts.situation.live)
    if not facts.situation.is_deleted:
        if finalizers := dig(live, "metadata", "finalizers"):
            raise CannotProceed(
                live,
                f"it must be recreated, and its finalizers ({', '.join(finalizers)}) would take that for its end. "
                "Remove them for this update.",
            )
        if not is_observed(live):
            yield Await(f"wait for the controller of {ref} to catch up")
        yield from _saving(SavedCopy.of(live, list(step.dependents), facts.shelf.copy), facts.shelf)
        yield Remove(f"delete {ref}, and leave what it owns", live, "Orphan", is_exact=True)
    if facts.found:
        yield Await(f"wait for {ref} to let go of what it owns")
    yield Make(f"create {ref} again", successor_of(live, facts.situation.wanted), RECREATOR)


def _saving(copy: SavedCopy, shelf: Shelf) -> Iterator[Step]:
    secret = copy.as_secret()
    summary = f"save a copy of {Ref.of(copy.latest)} in {Ref.of(secret)}"
    if shelf.secret is None:
        yield Make(summary, secret, BOOKKEEPER)
    elif not (shelf.copy and shelf.copy.holds(copy)):
        yield Amend(summary, shelf.secret, {"data": secret["data"]})


def _mark(value: str | None) -> Object:
    return {"metadata": {"annotations": {SAVED_COPY: value}}}
