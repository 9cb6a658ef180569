"""Rolling the workloads that use an object's data, when that changes under the same name: `pulumi.com/rollWorkloads`.

As with `kubectl rollout restart`, an annotation on the pod template does it. Its field manager is no resource's, so the
workload's own resource sees neither drift nor a conflict. Its value is a resourceVersion, which gives no secret away.

The roll is waited for. A workload that depends on the object gets its own update only afterwards, and its new pods may
need that, as when a key is renamed in both. So that one wait is left to the workload's resource.
"""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Container, Sequence
from functools import partial

from pulumi_resource_kube.apply.write import Modify, Write, current
from pulumi_resource_kube.cluster.errors import ClusterError, NotFound
from pulumi_resource_kube.diffing.compare import Edit, edits
from pulumi_resource_kube.kinds.catalog import ALL_RULES, rules_of
from pulumi_resource_kube.kinds.pod_relations import uses
from pulumi_resource_kube.model.annotations import ROLL_WORKLOADS, ROLLED_FOR, Options, options_of
from pulumi_resource_kube.model.errors import KubeError, PartialFailure
from pulumi_resource_kube.model.refs import Kind, Ref, Urn, known_ref
from pulumi_resource_kube.model.values import Object, has_unknown
from pulumi_resource_kube.model.verbs import Action, Change, ChangeRequest
from pulumi_resource_kube.objects.diff import changed_fields
from pulumi_resource_kube.objects.live import LiveResource
from pulumi_resource_kube.ownership.lineage import is_mid_procedure
from pulumi_resource_kube.ownership.managers import BOOKKEEPER
from pulumi_resource_kube.procedures.saved_copy import objects_in_procedures
from pulumi_resource_kube.readiness.status import is_terminating
from pulumi_resource_kube.run.command import engine_command
from pulumi_resource_kube.run.selection import dependents_of
from pulumi_resource_kube.run.state import remembering, uid_of
from pulumi_resource_kube.waiting.policy import wait_policy

_ROLLING_KINDS = [Kind(rules.group, "v1", rules.name) for rules in ALL_RULES.values() if rules.rollout_delay]

# The same run may be recreating a workload, which is then gone for a moment.
_RECREATION_SECONDS = 10.0
_POLL_SECONDS = 0.5

# Has the engine update a rolled workload. Nobody names this path in `replaceOnChanges`.
ROLLOUT = Change(("status",), Action.UPDATE)


async def modify_and_roll(resource: LiveResource, write: Modify, request: ChangeRequest) -> Object:
    """Update's outputs, with the roll after the write if the resource asks for one and its data changes."""
    if resource.record.own_changes == [ROLLOUT] and write.previous == write.desired and not write.unwanted:
        return await _await_own_rollout(resource, write, request)
    options = options_of(write.desired)
    if not (options.roll_workloads and resource.rules.named_in_pods):
        return await resource.modify(write, request)
    changed = _data_edits(resource, write, request)
    is_resumed = resource.load(request.old_outputs).unready
    loses_data = any(path[0] in resource.rules.pod_data for path in resource.unwanted(request).values())
    if not (changed or is_resumed or loses_data):
        return await resource.modify(write, request)
    roll = _Roll(resource, Ref.of(write.stored), options)
    if request.preview:
        await roll.preview(is_certain=is_resumed or loses_data or not all(has_unknown(edit.new) for edit in changed))
        return await resource.modify(write, request)
    await roll.require_possible()
    outputs = await resource.modify(write, request)
    if reasons := await roll.send(outputs["metadata"]["resourceVersion"]):
        partial = remembering(outputs, unready=True, inputs=request.inputs)
        raise PartialFailure(request.id, partial, reasons, request.inputs)
    return outputs


async def roll_after_replacement(resource: LiveResource, create: Write, outputs: Object | None, inputs: Object) -> None:
    """For new data that has replaced an object under the same name. A preview has no `outputs`.

    pulumi-kubernetes deletes and creates the workloads whose resources depend on the object, and programs count on that
    restart, with no annotation. A roll gives it without the outage.
    """
    source = known_ref(create.desired)
    options = options_of(create.desired)
    if not (source and resource.rules.named_in_pods and resource.record.deletes_first):
        return
    dependents = resource.run.spared_dependents if resource.settings.replace_named_data else set()
    if not (options.roll_workloads or dependents):
        return
    roll = _Roll(resource, source, options, only=None if options.roll_workloads else dependents)
    if outputs is None:
        await roll.preview(is_certain=True)
    elif reasons := await roll.send(outputs["metadata"]["resourceVersion"]):
        raise PartialFailure(source.id, remembering(outputs, unready=True), reasons, inputs)


async def _await_own_rollout(resource: LiveResource, write: Modify, request: ChangeRequest) -> Object:
    """The program has not changed the workload, so nothing is written, to the cluster or to state."""
    if resource.load(request.old_outputs).unready:
        return await resource.modify(write, request)
    if not request.preview and (reasons := await _await_rollouts(resource, [await current(resource.api, write)])):
        raise PartialFailure(request.id, remembering(request.old_outputs, unready=True), reasons, request.inputs)
    return request.old_outputs


async def _await_rollouts(resource: LiveResource, workloads: Sequence[Object]) -> list[str]:
    """Why any of them is not ready. Each is judged by its own annotations."""

    async def failure(workload: Object) -> str | None:
        rule = resource.settings.wait_rules.get(Kind.of(workload).group_kind)
        try:
            policy = wait_policy(options_of(workload), await_all=False, rule=rule)
            await resource.awaiter.until_ready(resource.api, workload, policy)
        except KubeError as error:
            return str(error)
        return None

    return list(filter(None, await asyncio.gather(*map(failure, workloads))))


def _data_edits(resource: LiveResource, write: Modify, request: ChangeRequest) -> list[Edit]:
    """After a failed update, pods may have the data of the last good inputs or of the failed ones."""
    if write.is_new:
        made = edits(write.stored, write.outcome or write.desired, write.shape)
        return [edit for edit in made if edit.path[0] in resource.rules.pod_data]
    new = resource.plain(request.inputs)
    return [
        edit
        for old in (resource.plain(request.old_inputs), write.previous)
        for edit in changed_fields(old, new, write.stored, resource.kind, write.shape, request.ignore_changes)
        if edit.path[0] in resource.rules.pod_data
    ]


class _HalfDeleted(KubeError):
    pass


class _Roll:
    def __init__(
        self, resource: LiveResource, source: Ref, options: Options, *, only: Container[str | None] | None = None
    ) -> None:
        """`only` holds UIDs."""
        self._resource, self._source, self._only = resource, source, only
        self._api, self._report = resource.api, resource.report
        self._waits = not options.skip_await

    async def preview(self, *, is_certain: bool) -> None:
        try:
            workloads = await self._workloads()
            self._say("will roll" if is_certain else "will, if its data changes, roll", workloads)
            await self._hand_on_waits(workloads)
            await self._rehearse(workloads)
            if absence := await self._absence(workloads):
                self._report.warn(f"the update of {self._source} stops unless this run mends it first: {absence}")
        except ClusterError as error:
            self._report.warn(f"could not check that the workloads of {self._source} can be rolled: {error}")

    async def require_possible(self) -> None:
        """Stop before the data is written, if the roll would be refused."""
        try:
            await self._reaching_all(self._rehearse)
        except _HalfDeleted as error:
            raise KubeError(f"{self._source} was not updated, because {error}") from error
        except ClusterError as error:
            raise KubeError(
                f"{self._source} was not updated, because its workloads cannot be rolled: {error}\n"
                f"Allow that, or remove {ROLL_WORKLOADS}."
            ) from error

    async def send(self, resource_version: str) -> list[str]:
        """What went wrong, if anything. A repeat leaves alone the workloads that the first attempt reached."""
        try:
            # Listed again, since this run may have started one on the old data in the meantime.
            workloads = await self._reaching_all(partial(self._stamp_all, version=resource_version, dry_run=False))
            awaited = await self._hand_on_waits(workloads)
        except KubeError as error:
            return [
                f"{self._source} was updated, but not all of its workloads were rolled: {error}\n"
                "Run `pulumi up` again with no refresh before it, or `kubectl rollout restart` them."
            ]
        self._say("rolls", workloads)
        return await _await_rollouts(self._resource, awaited)

    async def _hand_on_waits(self, workloads: Sequence[Object]) -> list[Object]:
        """The workloads that are left for this resource to wait for."""
        awaited = [each for each in workloads if self._waits and not options_of(each).skip_await]
        run = self._resource.run
        command = engine_command()
        if not awaited or not command.is_known or command.is_selective:
            return awaited
        later = dependents_of(self._resource.record.urn.text, await run.stack.resources(self._api.operation))
        to_come = [
            each
            for each in await run.stack.own_resources(self._api.operation)
            if each.urn in later and not each.delete and not run.record(Urn.parse(each.urn)).is_declared
        ]
        unchecked = (each for each in awaited if not run.standing_for(each["metadata"]["uid"]))
        handed_on = [each for each in unchecked if any(stored.stands_for(Ref.of(each)) for stored in to_come)]
        run.rolled.update(map(uid_of, handed_on))
        return [each for each in awaited if each not in handed_on]

    async def _reaching_all(self, reach: Callable[[list[Object]], Awaitable[list[Object]]]) -> list[Object]:
        """The workloads that `reach` found still there, once no other is between its deletion and its creation."""
        give_up_at = time.monotonic() + min(_RECREATION_SECONDS, self._api.operation.remaining / 2)
        while True:
            reached = await reach(await self._workloads())
            absence = await self._absence(reached)
            if absence is None:
                return reached
            if time.monotonic() >= give_up_at:
                raise _HalfDeleted(absence)
            await self._api.operation.pause(_POLL_SECONDS)

    async def _absence(self, reached: Sequence[Object]) -> str | None:
        """A workload that comes back from its saved copy adopts its pods, with the old data in them."""
        for each in await objects_in_procedures(self._api, self._source.namespace):
            if self._is_due(each) and not any(_is_part_of(each, workload) for workload in reached):
                return (
                    f"{Ref.of(each)} uses {self._source} and cannot be rolled, since the update of its workload has "
                    "stopped half way. Finish that first, with `pulumi up --target` and the workload's URN."
                )
        return None

    async def _rehearse(self, workloads: list[Object]) -> list[Object]:
        return await self._stamp_all(workloads, "next", dry_run=True) if self._resource.settings.dry_run else workloads

    async def _workloads(self) -> list[Object]:
        pages = await asyncio.gather(*(self._api.list(kind, self._source.namespace) for kind in _ROLLING_KINDS))
        listed = (each for page in pages for each in page["items"])
        return [each for each in listed if self._is_due(each) and not is_terminating(each)]

    def _is_due(self, workload: Object) -> bool:
        return (self._only is None or workload["metadata"]["uid"] in self._only) and uses(workload, self._source)

    async def _stamp_all(self, workloads: list[Object], version: str, *, dry_run: bool) -> list[Object]:
        stamped = [await self._stamp(each, version, dry_run=dry_run) for each in workloads]
        return [each for each in stamped if each and not is_terminating(each)]

    async def _stamp(self, workload: Object, version: str, *, dry_run: bool) -> Object | None:
        patch: Object = {"metadata": {"annotations": {ROLLED_FOR: f"{self._source}@{version}"}}}
        for key in reversed(rules_of(workload).pod_template or ()):
            patch = {key: patch}
        with contextlib.suppress(NotFound):
            return await self._api.merge_patch(Ref.of(workload), patch, manager=BOOKKEEPER, dry_run=dry_run)
        return None

    def _say(self, verb: str, workloads: list[Object]) -> None:
        listed = ", ".join(map(_described, workloads)) or "nothing, since no workload uses it"
        self._report.info(f"{self._source} {verb} {listed}.")


def _is_part_of(left: Object, workload: Object) -> bool:
    """Whether it is the workload's saved copy, or something that the workload ran before it was recreated."""
    name = workload["metadata"]["name"]
    is_orphan = is_mid_procedure(workload) and left["metadata"]["name"].rpartition("-")[0] == name
    return is_orphan or Ref.of(left) == Ref.of(workload)


def _described(workload: Object) -> str:
    delay = rules_of(workload).rollout_delay
    return f"{Ref.of(workload)} ({when})" if delay and (when := delay(workload)) else str(Ref.of(workload))
