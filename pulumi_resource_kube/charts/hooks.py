"""The resource that runs a Chart's hooks. A chart with hooks has two: one before its objects, and one after.

The engine's verb tells the event: Create installs, Update, which a change of the chart's output brings, upgrades, and
Delete uninstalls. A replacement does none of these. The hooks' own objects are not resources, because they come and go,
and one may be made anew in both stages.
"""

import contextlib
import shlex
import uuid
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from pulumi_resource_kube.apply.create import AlreadyExists
from pulumi_resource_kube.apply.refusals import explaining
from pulumi_resource_kube.charts.stage_inputs import StageInputs
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import (
    BadRequest,
    ClusterError,
    Conflict,
    Forbidden,
    Invalid,
    KindNotServed,
    NotFound,
)
from pulumi_resource_kube.diffing.compare import repeats_a_key
from pulumi_resource_kube.foresight.program import Planned
from pulumi_resource_kube.helm.hooks import (
    HOOK,
    any_exists,
    delete_event_of,
    deletion_of,
    events_of,
    existing,
    is_kept,
    is_named,
    refs_from,
    stored_refs,
)
from pulumi_resource_kube.kinds.catalog import rules_for, rules_of
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.annotations import Options
from pulumi_resource_kube.model.errors import KubeError, PartialFailure
from pulumi_resource_kube.model.refs import Ref, Urn
from pulumi_resource_kube.model.values import UNKNOWN, Object, Secret, dig, has_unknown, maps_in, reveal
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
from pulumi_resource_kube.ownership.entries import entries_of
from pulumi_resource_kube.ownership.managers import default_manager, listed_holders, rivals, same_resource, same_stack
from pulumi_resource_kube.preview.changes import hook_changes
from pulumi_resource_kube.resources.resource import Resource
from pulumi_resource_kube.run.command import engine_command, is_destroy
from pulumi_resource_kube.run.data_guard import DataGuard
from pulumi_resource_kube.run.records import Record, Run
from pulumi_resource_kube.run.selection import takes_all_siblings
from pulumi_resource_kube.run.state import uid_of
from pulumi_resource_kube.schema.builtin import is_builtin
from pulumi_resource_kube.schema.conforming import without_unset
from pulumi_resource_kube.secrets.redaction import Redactor
from pulumi_resource_kube.waiting.awaiter import Awaiter, NotReady
from pulumi_resource_kube.waiting.policy import wait_policy

# One object that was made ahead of a chart does not mean that the chart is installed, so only its first few count.
_SIGNS_OF_AN_INSTALL = 3


class HookFailed(KubeError):
    pass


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
            not is_destroy() and await self.run.stack.has_moved(request.urn.text, self.operation)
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
        if event == "pre-delete" and inputs.lasting_objects and not remaining:
            if hooks:
                self.report.warn("The pre-delete hooks are not run, because the chart's objects are gone already.")
        else:
            await runner.run(hooks, event)
        if event == "post-delete":
            await runner.find_unrecorded(inputs.manifests, refs_from(inputs.later_prefixes))
        await runner.clear(chart_is_gone=bool(inputs.lasting_objects) and not remaining)

    async def _why_chart_stays(self, urn: Urn, remaining: Sequence[Object], event: str) -> str | None:
        """None if the whole chart goes."""
        command = engine_command()
        if command and command.is_selective:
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
        if await self.run.passes_to_release(lasting, self.operation):
            return True
        return bool(self.run.standing_for(lasting["metadata"]["uid"])) or len(listed_holders(lasting)) > 1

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
        marked = _marked_hooks(self.record.inputs)
        earlier = _marked_hooks(self.record.diffed.old_inputs) if self.record.diffed else []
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
                async with explaining(self.api, hook.body, _with_markers(hook, self.record.inputs)):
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

    def _runner(self, inputs: StageInputs, left: Sequence[Object]) -> "HookRunner":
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


def _marked_hooks(inputs: Object) -> list[Object]:
    return maps_in(inputs.get("hooks"))


def _with_markers(hook: Manifest, inputs: Object) -> Object:
    return next((each for each in _marked_hooks(inputs) if reveal(each) == hook.body), {})


class HookRunner(Struct, kw_only=True):
    """Runs the hooks of one event, one after another, and clears up after them."""

    api: Api
    guard: DataGuard
    awaiter: Awaiter
    manager: str
    marked_inputs: Object
    # The objects that this run and earlier ones may have left in the cluster, in order.
    left: dict[Ref, None]
    # What the URNs of the chart's other objects start with.
    children: Urn
    also_objects: Sequence[Ref]

    async def run(self, hooks: Sequence[Manifest], event: str) -> None:
        spent: list[Object] = []
        try:
            for hook in hooks:
                is_object_too = hook.ref in self.also_objects
                # Helm would delete the object and make it again later. Its resource, being unchanged, would not.
                if is_object_too and (found := await self.api.find(hook.ref)) and not events_of(Manifest(found)):
                    continue
                self.api.operation.report.status(f"Running the {event} hook {hook.ref}")
                live = await self._run_one(hook, event)
                if deletion_of(hook).on_success or (is_object_too and not hook.rules.holds_data(hook.body)):
                    spent.append(live)
        except KubeError:
            with contextlib.suppress(KubeError):
                await self._delete_all(spent)
            raise
        await self._delete_all(spent)

    async def find_unrecorded(self, hooks: Sequence[Manifest], prefixes: Sequence[Ref]) -> None:
        """Add to `left` what a killed run may have made of these hooks, or under these `generateName`s."""
        named = [hook.ref for hook in hooks if is_named(hook)]
        self.left = dict.fromkeys(named) | self.left
        for prefix in {*prefixes, *(hook.ref for hook in hooks if hook.ref not in named)}:
            with contextlib.suppress(Forbidden, KindNotServed, NotFound):
                page = await self.api.list(prefix.kind, prefix.namespace, metadata_only=True)
                made = [each for each in page["items"] if each["metadata"].get("generateName") == prefix.name]
                self.left |= dict.fromkeys(map(Ref.of, made))

    async def clear(self, *, chart_is_gone: bool) -> None:
        """Until the chart is known to be gone, only the hooks that have run to their end."""
        for ref in reversed(list(self.left)):
            if not (chart_is_gone or rules_for(ref.kind).runs_to_completion):
                continue
            live = await self.api.find_at_any_version(ref)
            if live is None or not entries_of(live, only={self.manager}) or is_kept(Manifest(live)):
                continue
            if rules_for(ref.kind).holds_data(live):
                self.api.operation.report.warn(f"The hook {ref} may hold data, and is left in the cluster.")
            else:
                await self._delete(live)

    async def _run_one(self, hook: Manifest, event: str) -> Object:
        live = None
        try:
            async with explaining(self.api, hook.body, _with_markers(hook, self.marked_inputs)):
                live = await self._start(hook)
            self.left[Ref.of(live)] = None
            if expression := hook.rules.hook_wait:
                policy = wait_policy(Options(wait_for=expression), await_all=False, declared=hook.body)
                await self.awaiter.until_ready(self.api, live, policy, self.marked_inputs)
        except KubeError as error:
            if live and deletion_of(hook).on_failure and not self.api.operation.cancelled.is_set():
                with contextlib.suppress(KubeError):
                    await self._delete(live)
            # A wait's advice is about annotations that a hook does not heed.
            outcome = error.headline if isinstance(error, NotReady) else f"{hook.ref} failed: {error}"
            raise HookFailed(f"the {event} hook {outcome}") from None
        return live

    async def _start(self, hook: Manifest) -> Object:
        if not is_named(hook):
            return await self.api.create(hook.body, manager=self.manager)
        if found := await self.api.find(hook.ref):
            # Made anew, a former child has another UID, so that child's own Delete will spare it.
            takes_over = deletion_of(hook).before and self._was_child(found)
            if not (takes_over or dig(found, "metadata", "annotations", HOOK)):
                raise KubeError("an object of that name exists and is not a hook. Rename or delete one of the two.")
            await self.guard.check_update(hook.body)
            if deletion_of(hook).before:
                await self._delete(found)
        if repeats_a_key(hook.body, hook.shape):  # An apply would refuse it.
            if found and not deletion_of(hook).before:
                return await self.api.merge_patch(hook.ref, hook.body, manager=self.manager)
            return await self.api.create(hook.body, manager=self.manager)
        return await self.api.apply(hook.body, manager=self.manager, force=True)

    async def _delete_all(self, objects: Sequence[Object]) -> None:
        for live in reversed(objects):
            await self._delete(live)

    async def _delete(self, live: Object) -> None:
        ref = Ref.of(live)
        if self.guard.guards_delete(live) and (loss := await self.guard.loss(live)):
            self.api.operation.report.warn(f"The hook {ref} is not deleted, because {loss}.")
            return
        with contextlib.suppress(NotFound, KindNotServed, Conflict):
            if await self.api.delete(ref, uid=live["metadata"]["uid"]):
                await self.awaiter.until_gone(self.api, live)
        self.left.pop(ref, None)

    def _was_child(self, live: Object) -> bool:
        urn = replace(self.children, name=self.children.name + Ref.of(live).id)
        child = default_manager(urn, "0" * 8, patch=False)
        return any(same_resource(entry.manager, child) for entry in entries_of(live))
