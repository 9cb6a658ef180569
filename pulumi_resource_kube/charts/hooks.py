"""The resource that runs a Chart's hooks. A chart with hooks has two: one before its objects, and one after.

The engine's verb tells the event: Create installs, Update, which a change of the chart's output brings, upgrades, and
Delete uninstalls. A replacement does none of these. The hooks' own objects are not resources, because they come and go,
and one may be made anew in both stages.
"""

import contextlib
import shlex
import uuid
from collections.abc import Sequence

from msgspec.structs import replace

from pulumi_resource_kube.apply.create import AlreadyExists
from pulumi_resource_kube.apply.refusals import explaining
from pulumi_resource_kube.charts.hook_runner import HookFailed, HookRunner, marked_hooks, with_markers
from pulumi_resource_kube.charts.stage_inputs import StageInputs
from pulumi_resource_kube.cluster.errors import NO_WAY_TO_CLUSTER, BadRequest, ClusterError, Invalid
from pulumi_resource_kube.foresight.program import Planned
from pulumi_resource_kube.helm.hooks import any_exists, delete_event_of, existing, is_kept, refs_from, stored_refs
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.errors import Cancelled, KubeError, PartialFailure
from pulumi_resource_kube.model.refs import Ref, Urn
from pulumi_resource_kube.model.values import UNKNOWN, Object, Secret, has_unknown, reveal
from pulumi_resource_kube.model.verbs import (
    Action,
    Change,
    ChangeRequest,
    CheckRequest,
    Created,
    CreateRequest,
    Difference,
    Found,
    StoredRequest,
)
from pulumi_resource_kube.ownership.managers import listed_holders, rivals, same_stack
from pulumi_resource_kube.preview.changes import hook_changes
from pulumi_resource_kube.resources.resource import Resource
from pulumi_resource_kube.run.command import engine_command
from pulumi_resource_kube.run.records import Record, Run
from pulumi_resource_kube.run.selection import takes_all_siblings
from pulumi_resource_kube.run.state import uid_of
from pulumi_resource_kube.schema.builtin import is_builtin
from pulumi_resource_kube.schema.conforming import without_unset
from pulumi_resource_kube.secrets.redaction import Redactor

# One object that was made ahead of a chart does not mean that the chart is installed, so only its first few count.
_SIGNS_OF_AN_INSTALL = 3


class Hooks(Resource):
    """One stage. Its inputs are `StageInputs`."""

    own_outputs = ("firstEvent", "installation", "draft", "objects", "unfinished")
    outputs_repeat_inputs = False

    async def check(self, request: CheckRequest) -> Object:
        return request.inputs

    def declare(self, inputs: Object, old_outputs: Object) -> None:
        hooks = StageInputs.load(inputs).hooks
        for body in hooks if isinstance(hooks, list) else ():
            self.context.forecast.declare(body)

    def diff(self, request: ChangeRequest) -> Difference:
        changed = StageInputs.load(request.inputs).is_other_revision_than(StageInputs.load(request.old_inputs))
        unfinished = request.old_outputs.get("unfinished")
        return Difference([Change(("chartOutput",), Action.UPDATE)] if changed or unfinished else [])

    async def create(self, request: CreateRequest) -> Created:
        inputs = StageInputs.load(request.inputs)
        event = inputs.event or inputs.first_event
        if request.preview:
            await self._announce(inputs, event if isinstance(event, str) else await self._likely_event(inputs))
            return Created("", {"firstEvent": UNKNOWN})
        event = event or await self._first_event(inputs)
        state = {"firstEvent": event, "installation": uuid.uuid4().hex, "objects": inputs.earlier_objects}
        return Created(inputs.stage, await self._run_stage(inputs, event, state))

    async def read(self, request: StoredRequest) -> Found | None:
        """A chart whose objects are all gone is installed anew, hooks included."""
        if not request.outputs:
            return None
        lasting = StageInputs.load(request.inputs).lasting_objects
        if lasting and not await any_exists(self.api, lasting):
            return None
        return Found(request.id, request.inputs, request.outputs)

    async def update(self, request: ChangeRequest) -> Object:
        inputs = StageInputs.load(request.inputs)
        state = reveal(request.old_outputs)
        is_install = inputs.installs_again or inputs.release != StageInputs.load(request.old_inputs).release
        unfinished = state.pop("unfinished", "upgrade")
        event = "install" if is_install else unfinished
        if not request.preview:
            return await self._run_stage(inputs, event, state)
        await self._announce(inputs, event)
        return request.old_outputs

    async def delete(self, request: StoredRequest) -> None:
        try:
            await self.uninstall(request)
        except HookFailed as error:
            way_out = f"To go on without these hooks, run `pulumi state delete {shlex.quote(request.urn.text)}`."
            raise KubeError(f"{error}\n{way_out}") from None

    async def uninstall(self, request: StoredRequest) -> None:
        if self.record.is_declared or (
            not engine_command().is_destroy and await self.run.stack.has_moved(request.urn.text, self.operation)
        ):
            return  # It has a successor, under this provider or another.
        inputs = StageInputs.load(request.inputs)
        event = delete_event_of(inputs.stage)
        hooks = inputs.hooks_of(event)
        # The second stage is deleted before the first, if there is one.
        goes_first = takes_first_turn(self.run, self.record, inputs)
        remaining = await existing(self.api, inputs.lasting_objects)
        if reason := await self._why_chart_stays(request.urn, remaining, event):
            if hooks:
                self.report.warn(f"The {event} hooks are not run, because {reason}.")
            return  # The chart may still need what its hooks made, such as a password.

        if goes_first and inputs.pre_delete_hooks:
            self.report.warn(
                f"This run has deleted the chart without its pre-delete hooks: {', '.join(inputs.pre_delete_hooks)}. "
                "Unless an earlier run began the removal, they never ran."
            )
        left = [*reveal(request.outputs)["objects"], *inputs.later_hooks]
        runner = self._runner(inputs, left)
        is_gone = bool(inputs.lasting_objects) and not remaining
        if event == "pre-delete" and is_gone and hooks:
            self.report.warn("The pre-delete hooks are not run, because the chart's objects are gone already.")
            hooks = []
        try:
            await runner.run(hooks, event)
            if event == "post-delete":
                await runner.find_unrecorded(inputs.manifests, refs_from(inputs.later_prefixes))
            await runner.clear(chart_is_gone=is_gone)
        except (HookFailed, Cancelled, *NO_WAY_TO_CLUSTER):
            raise
        except KubeError as error:
            raise HookFailed(f"the chart's hooks could not be cleared up: {error}") from None

    async def _why_chart_stays(self, urn: Urn, remaining: Sequence[Object], event: str) -> str | None:
        """None if the whole chart goes."""
        command = engine_command()
        if command.is_selective:
            resources = await self.run.stack.resources(self.operation)
            if not takes_all_siblings(urn.text, resources, command):
                return "this run deletes only a part of the chart. The next `pulumi up` brings them back"
        for live in remaining:
            # By the last stage all that was to go has gone. Stored data is often retained when the rest is not.
            is_left_over = event == "post-delete" and not rules_of(live).holds_data(live)
            if is_left_over or await self._stays(live):
                return f"{Ref.of(live)} stays"
        return None

    async def _stays(self, lasting: Object) -> bool:
        """Whether this program still declares the chart's object, or another stack does."""
        if self.run.standing_for(lasting["metadata"]["uid"]):
            return True
        return await self.run.passes_to_release(lasting, self.operation) or len(listed_holders(lasting)) > 1

    async def _first_event(self, inputs: StageInputs) -> str:
        """For a chart that this stack has not installed. Helm may have, or another stack."""
        return "upgrade" if await any_exists(self.api, inputs.lasting_objects[:_SIGNS_OF_AN_INSTALL]) else "install"

    async def _likely_event(self, inputs: StageInputs) -> str:
        try:
            return await self._first_event(inputs)
        except ClusterError:
            return "install"

    async def _announce(self, inputs: StageInputs, event: str) -> None:
        hooks = inputs.hooks_of(f"{inputs.stage}-{event}")
        if names := ", ".join(str(hook.ref) for hook in hooks):
            self.report.info(f"The update will run these {inputs.stage}-{event} hooks: {names}.")
        marked = marked_hooks(self.record.inputs)
        earlier = marked_hooks(self.record.diffed.old_inputs) if self.record.diffed else []
        changes = hook_changes(earlier, marked, [hook.ref for hook in hooks], Redactor(earlier, marked))
        self.run.reviews.tell(self.record.urn, list(changes), self.report)
        for hook in hooks:
            await self.guard.check_update(hook.body)
            # A custom kind may have another schema by then.
            if self.settings.dry_run and is_builtin(hook.kind) and not has_unknown(hook.body):
                await self._validate(hook, inputs.manager)
        if self.settings.dry_run:
            await self._foresee(hooks, inputs)

    async def _foresee(self, hooks: Sequence[Manifest], inputs: StageInputs) -> None:
        later = frozenset(refs_from(inputs.new_objects)).difference(hook.ref for hook in hooks)
        writes = [Planned(without_unset(hook.body, hook.shape), later=later) for hook in hooks]
        marked = self.record.inputs
        await self.context.forecast.gather(self.api, self.record.urn, writes, marked, Redactor(marked).redact)

    async def _validate(self, hook: Manifest, manager: str) -> None:
        """Only a fault in the hook itself counts: its name may be free, and its account there, by the time it runs."""
        with contextlib.suppress(ClusterError):
            try:
                async with explaining(self.api, hook.body, with_markers(hook, self.record.inputs)):
                    await self.api.create(hook.body, manager=manager, dry_run=True)
            except (BadRequest, Invalid) as error:
                raise KubeError(f"the server would refuse the hook {hook.ref}: {error}") from None

    async def _run_stage(self, inputs: StageInputs, event: str, state: Object) -> Object:
        name = f"{inputs.stage}-{event}"
        hooks = inputs.hooks_of(name)
        if hooks and not self.settings.upsert:
            await self._refuse_taken_names(inputs)
        state = {key: value for key, value in state.items() if key != "draft"}
        if inputs.draft:
            state["draft"] = Secret(inputs.draft)
        runner = self._runner(inputs, state["objects"])
        try:
            await runner.run(hooks, name)
        except KubeError as error:
            unfinished = state | {"objects": stored_refs(runner.left), "unfinished": event}
            raise PartialFailure(inputs.stage, unfinished, [str(error)]) from None
        return state | {"objects": stored_refs(runner.left)}

    async def _refuse_taken_names(self, inputs: StageInputs) -> None:
        """As Helm does before any hook, which would otherwise act on someone else's application."""
        manager = inputs.manager
        for live in await existing(self.api, inputs.new_objects):
            if is_kept(Manifest(live)) and any(same_stack(holder, manager) for holder in rivals(live, "")):
                continue
            stored = await self.run.stack.resources(self.operation)
            if not any(uid_of(each.outputs) == uid_of(live) and not each.external for each in stored):
                raise KubeError(f"no hook was run, because {AlreadyExists(live, manager)}")

    def _runner(self, inputs: StageInputs, left: Sequence[Object]) -> HookRunner:
        urn = self.record.urn
        return HookRunner(
            api=self.api,
            guard=self.guard,
            awaiter=self.awaiter,
            manager=inputs.manager,
            marked_inputs=self.record.inputs,
            left=dict.fromkeys(refs_from(left)),
            children=replace(urn, name=urn.name.removesuffix(f"{inputs.stage}-hooks")),
            also_objects=refs_from(inputs.also_objects),
        )


def takes_first_turn(run: Run, stage: Record, inputs: StageInputs) -> bool:
    """Whether this run has deleted no other stage of its Chart."""
    return run.reserve(stage, (inputs.manager, inputs.release)) is stage
