"""The one executor of procedures: look at the cluster, plan, take the first step, and look again."""

import contextlib
from collections.abc import Awaitable, Callable
from functools import partial

from msgspec.structs import replace

from pulumi_resource_kube.apply.update import Update
from pulumi_resource_kube.apply.write import ObjectGone, Recreated, Written
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import ClusterError, Conflict, Forbidden, NotFound
from pulumi_resource_kube.diffing.merge import merge_patch
from pulumi_resource_kube.kinds.steps import (
    Await,
    AwaitReady,
    AwaitStorage,
    CannotProceed,
    Migrate,
    Plan,
    Procedure,
    Remove,
    Situation,
    Step,
    WriteInputs,
    WriteInterim,
)
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Ref, with_metadata
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.lineage import also_known_as, is_mid_procedure, is_same_object
from pulumi_resource_kube.ownership.managers import BOOKKEEPER
from pulumi_resource_kube.ownership.migration import serialized
from pulumi_resource_kube.procedures import requests, storage_migration
from pulumi_resource_kube.procedures.recreation import Facts, all_steps, possible_steps
from pulumi_resource_kube.procedures.saved_copy import Shelf, read_shelf, read_shelf_if_allowed
from pulumi_resource_kube.procedures.successor import lacks_its_managers, refused_fields, restored_entries
from pulumi_resource_kube.readiness.rule import Look
from pulumi_resource_kube.readiness.status import is_terminating
from pulumi_resource_kube.waiting.awaiter import NotReady
from pulumi_resource_kube.waiting.related import RelatedObjects

_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 2.0


class Executor:
    """One run's work on one object. It keeps no progress of its own but the steps that a run takes once."""

    def __init__(self, api: Api, procedure: Procedure, update: Update, *, is_rollback: bool = False) -> None:
        self._api, self._procedure, self._update = api, procedure, update
        self._is_rollback = is_rollback
        self._report = api.operation.report
        self._taken: set[object] = set()
        self._idle_rounds = 0
        self._has_recreated = False
        # The cluster may be between two steps, by this run's work or an earlier one's.
        self.has_begun = False
        self.written: Written | None = None
        self.last_seen = update.stored

    async def look(self) -> Facts:
        ref, uid = self._update.ref, self._update.stored["metadata"]["uid"]
        found = await self._api.find(ref)
        if found and not is_same_object(found, uid):
            raise Recreated(ref)
        shelf = Shelf()
        if found is None:
            shelf = await read_shelf_if_allowed(self._api, self._procedure, self._update.stored, found)
        elif is_mid_procedure(found):
            shelf = await read_shelf(self._api, ref, uid, found)
        copy = shelf.copy
        self.has_begun |= copy is not None

        is_deleted = found is None or is_terminating(found)
        if found is None or is_deleted:
            if copy is None:
                raise ObjectGone(ref)
            live = also_known_as(copy.latest, self._update.stored)
        elif lacks_its_managers(found):
            # If someone has deleted the copy, no earlier manager is known.
            predecessor = copy.latest if copy else with_metadata(found, managedFields=[])
            entries = restored_entries(predecessor, found, self._update.entry)
            live = with_metadata(found, managedFields=serialized(entries))
        else:
            live = found

        self.last_seen = live
        wanted = await self._update.expected(self._api, live)
        situation = Situation(
            live=live,
            wanted=wanted,
            must_recreate=is_deleted or await self._is_refused(live, wanted),
            is_deleted=is_deleted,
            original=copy.original if copy else None,
            predecessor=copy.latest if copy else None,
            orphans=frozenset(copy.dependents if copy else ()),
            is_written=self.written is not None,
            is_rollback=self._is_rollback,
            was_never_ready=self._update.was_never_ready,
        )
        return Facts(found, shelf, situation)

    async def plan(self, situation: Situation) -> Plan:
        return await planned(self._api, partial(self._procedure.plan, situation))

    async def rehearse(self, facts: Facts, plan: Plan) -> None:
        live = facts.situation.live
        if facts.situation.must_recreate and not is_mid_procedure(live):
            try:
                await read_shelf(self._api, Ref.of(live), live["metadata"]["uid"], live)
            except Forbidden as error:
                raise CannotProceed(live, f"its saved copy could not be read: {error}\nAllow that.") from error
        steps = [*all_steps(facts, plan), *possible_steps(facts)]
        await requests.rehearse(self._api, live, steps, is_preview=self._update.dry_run)
        for step in plan.steps:
            if isinstance(step, WriteInterim):
                await replace(self._interim(step), dry_run=True).send(self._api)
            elif isinstance(step, Migrate):
                await storage_migration.rehearse(self._api, live, step, is_preview=self._update.dry_run)

    async def run(self, until_ready: Callable[[Object], Awaitable[object]]) -> Written:
        while True:
            facts = await self.look()
            steps = all_steps(facts, await self.plan(facts.situation))
            step = next((each for each in steps if _key(each) not in self._taken), None)
            if step is None:
                assert self.written, "every plan writes the inputs"
                return Written(facts.situation.live, self.written.ownership)
            if not self._api.operation.remaining:
                raise KubeError(
                    f"{self._update.ref} ran out of its {self._api.operation.timeout:g} s at the step to "
                    f"{step.summary}. To allow longer, set customTimeouts."
                )
            await self._api.operation.pause(0)  # The place for a cancellation is between two steps.
            self._report.status(step.summary)
            await self._take(step, facts.situation.live, until_ready)

    async def _take(self, step: Step, live: Object, until_ready: Callable[[Object], Awaitable[object]]) -> None:
        if isinstance(step, WriteInputs):
            self.written = await self._update.send(self._api)
            self.has_begun = True
            self._taken.add(_key(step))
        elif isinstance(step, WriteInterim):
            await self._interim(step).send(self._api)
            self.has_begun = True
            self._taken.add(_key(step))
        elif isinstance(step, AwaitStorage):
            await storage_migration.await_storage(self._api, step.kind)
            self._taken.add(_key(step))
        elif isinstance(step, Migrate):
            await storage_migration.migrate(self._api, step)
            self._taken.add(_key(step))
        elif isinstance(step, AwaitReady):
            await self._await_ready(step, until_ready)
        elif isinstance(step, requests.Request):
            self.has_begun = True
            await self._request(step, live)
        else:
            assert isinstance(step, Await), "a recreation has been spelt out"
            await self._idle()

    def _interim(self, step: WriteInterim) -> Update:
        desired = self._update.desired
        return replace(self._update, desired=desired | {"spec": desired["spec"] | step.spec})

    async def _await_ready(self, step: AwaitReady, until_ready: Callable[[Object], Awaitable[object]]) -> None:
        try:
            await until_ready(step.target)
        except NotReady:
            now = await self._api.find(Ref.of(step.target))
            if now and now["metadata"]["uid"] == step.target["metadata"]["uid"] and not is_terminating(now):
                raise
            return  # Its controller has replaced it.
        await self._api.operation.pause(step.settling_seconds)
        self._taken.add(_key(step))

    async def _request(self, step: requests.Request, live: Object) -> None:
        try:
            await requests.send(self._api, step)
        except (Conflict, NotFound):
            await self._idle()
        except Forbidden as error:
            if requests.is_freed_by_deletion(step, live, error):
                await self._idle()
            elif requests.is_optional(step):
                self._report.warn(f"could not {step.summary}: {error}")
                self._taken.add(_key(step))
            else:
                raise
        else:
            self._idle_rounds = 0
            self._has_recreated |= requests.makes_successor(step, live)

    async def _idle(self) -> None:
        self._idle_rounds += 1
        await self._api.operation.pause(min(_FIRST_PAUSE_SECONDS * self._idle_rounds, _LONGEST_PAUSE_SECONDS))

    async def _is_refused(self, live: Object, wanted: Object) -> bool:
        """The server has the last word. What looks like an edit may be the work of a webhook, which it does again."""
        if self.written or self._has_recreated or not refused_fields(live, wanted, self._update.shape):
            return False
        with contextlib.suppress(ClusterError):
            await self._api.merge_patch(Ref.of(live), merge_patch(live, wanted), manager=BOOKKEEPER, dry_run=True)
            return False
        return True


async def planned(api: Api, planner: Callable[[Look], Plan]) -> Plan:
    def attempt(look: Look) -> Plan | CannotProceed:
        """A query has no answer until it has been asked, so only the last attempt's refusal counts."""
        try:
            return planner(look)
        except CannotProceed as refusal:
            return refusal

    outcome = await RelatedObjects(api).consult(attempt)
    if isinstance(outcome, CannotProceed):
        raise outcome
    return outcome


def _key(step: Step) -> object:
    """What makes a step the same one in a later plan."""
    if isinstance(step, Migrate):
        return step.summary
    return type(step), step.target["metadata"].get("uid") if isinstance(step, AwaitReady | Remove) else None
