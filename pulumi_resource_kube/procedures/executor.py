"""The one executor of procedures: look at the cluster, plan, take the first step, and look again."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from msgspec.structs import replace

from pulumi_resource_kube.apply.update import Update
from pulumi_resource_kube.apply.write import ObjectGone, Recreated, Written
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Conflict, Forbidden, NotFound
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
from pulumi_resource_kube.model.paths import Path
from pulumi_resource_kube.model.refs import Ref, with_metadata
from pulumi_resource_kube.model.tasks import side_by_side
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.lineage import also_known_as, is_mid_procedure, is_same_object
from pulumi_resource_kube.ownership.migration import serialized
from pulumi_resource_kube.procedures import admission, requests, storage_migration
from pulumi_resource_kube.procedures.planning import IsManaged, planned
from pulumi_resource_kube.procedures.recreation import Facts, all_steps, possible_steps
from pulumi_resource_kube.procedures.saved_copy import (
    Shelf,
    place_of_copy,
    read_shelf,
    read_shelf_if_allowed,
    shelf_with,
)
from pulumi_resource_kube.procedures.successor import lacks_its_managers, refused_fields, restored_entries
from pulumi_resource_kube.readiness.status import is_terminating
from pulumi_resource_kube.waiting.awaiter import NotReady

_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 2.0


class Executor:
    """One run's work on one object. It keeps no progress of its own but the steps that a run takes once."""

    def __init__(
        self, api: Api, procedure: Procedure, update: Update, is_managed: IsManaged, *, is_rollback: bool = False
    ) -> None:
        self._api, self._procedure, self._update = api, procedure, update
        self._is_managed = is_managed
        self._is_rollback = is_rollback
        self._report = api.operation.report
        self._taken: set[object] = set()
        self._idle_rounds = 0
        self._has_recreated = False
        # The server is asked once for each object, since its immutable fields stay as they are.
        self._must_recreate_by_uid: dict[str, bool] = {}
        # The account has read the place of the copy, and there may be one.
        self._expects_copy = False
        # The cluster may be between two steps, by this run's work or an earlier one's.
        self.has_begun = False
        self.written: Written | None = None
        self.last_seen = update.stored

    async def look(self) -> Facts:
        found, shelf = await self._read()
        copy = shelf.copy
        self.has_begun |= copy is not None

        is_deleted = found is None or is_terminating(found)
        if found is None or is_deleted:
            if copy is None:
                raise ObjectGone(self._update.ref)
            live = also_known_as(copy.latest, self._update.stored)
        elif lacks_its_managers(found):
            # If someone has deleted the copy, no earlier manager is known.
            predecessor = copy.latest if copy else with_metadata(found, managedFields=[])
            entries = restored_entries(predecessor, found, self._update.entry)
            live = with_metadata(found, managedFields=serialized(entries))
        else:
            live = found

        self.last_seen = live
        must_recreate = is_deleted or await self._must_recreate(live)
        situation = Situation(
            live=live,
            wanted=await self._update.expected(self._api, live),
            must_recreate=must_recreate,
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
        return await planned(self._api, partial(self._procedure.plan, situation), self._is_managed)

    async def rehearse(self, facts: Facts, plan: Plan) -> None:
        live = facts.situation.live
        if facts.situation.must_recreate and not is_mid_procedure(live):
            try:
                await read_shelf(self._api, Ref.of(live), live["metadata"]["uid"], live)
            except Forbidden as error:
                raise CannotProceed(live, f"its saved copy could not be read: {error}\nAllow that.") from error
            self._expects_copy = True
        steps = [*all_steps(facts, plan), *possible_steps(facts)]
        await requests.rehearse(self._api, live, steps, is_preview=self._update.dry_run)
        for step in plan.steps:
            if isinstance(step, WriteInterim):
                await replace(self._interim(step), dry_run=True).send(self._api)
            elif isinstance(step, Migrate):
                await storage_migration.rehearse(self._api, live, step, is_preview=self._update.dry_run)

    async def run(self, facts: Facts, plan: Plan, until_ready: Callable[[Object], Awaitable[object]]) -> Written:
        while True:
            step = next((each for each in all_steps(facts, plan) if _key(each) not in self._taken), None)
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
            facts = await self.look()
            plan = await self.plan(facts.situation)

    async def _read(self) -> tuple[Object | None, Shelf]:
        """The object and its copy. Only this run writes the copy, so their order does not matter."""
        ref, stored = self._update.ref, self._update.stored
        places = [ref, place_of_copy(ref)] if self._expects_copy else [ref]
        found, *secrets = await side_by_side(map(self._api.find, places))
        if found and not is_same_object(found, stored["metadata"]["uid"]):
            raise Recreated(ref)
        if found and not is_mid_procedure(found):
            return found, Shelf()
        if secrets:
            return found, shelf_with(secrets[0], stored, found)
        if found is None:
            return None, await read_shelf_if_allowed(self._api, self._procedure, stored, None)
        self._expects_copy = True
        return found, await read_shelf(self._api, ref, stored["metadata"]["uid"], found)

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

    async def _must_recreate(self, live: Object) -> bool:
        if self.written:
            return False
        wanted = await self._update.expected(self._api, live)
        refused = refused_fields(live, wanted, self._update.shape)
        if not refused:
            return False
        uid = live["metadata"]["uid"]
        if uid not in self._must_recreate_by_uid:
            self._must_recreate_by_uid[uid] = await self._needs_successor(live, wanted, refused)
        return self._must_recreate_by_uid[uid]

    async def _needs_successor(self, live: Object, wanted: Object, refused: Sequence[Path]) -> bool:
        """Where admission overrules the program, a procedure does not begin. One that has begun must still end."""
        if await admission.accepts_in_place(self._api, live, wanted):
            return False
        is_futile = self._has_recreated or await admission.would_undo_recreation(
            self._api, live, wanted, self._update.shape
        )
        if not is_futile:
            return True
        if not is_mid_procedure(live):
            raise CannotProceed(live, admission.advice_on_overruled(refused))
        self._report.warn(f"{self._update.ref}: {admission.advice_on_overruled(refused)}")
        whole_fields = dict.fromkeys(path[:2] for path in refused)
        self._update = replace(self._update, ignored=[*self._update.ignored, *whole_fields])
        return False


def _key(step: Step) -> object:
    """What makes a step the same one in a later plan."""
    if isinstance(step, Migrate):
        return step.summary
    return type(step), step.target["metadata"].get("uid") if isinstance(step, AwaitReady | Remove) else None
