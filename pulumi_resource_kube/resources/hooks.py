"""The resource that runs a Chart's hooks. A chart with hooks has two: one before its objects, and one after.

The engine's verb tells the event: Create installs, and Update, which a change of the chart's output brings, upgrades.
The hooks' own objects are not resources, because they come and go, and one may be made anew in both stages.
"""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Conflict, KindNotServed, NotFound
from pulumi_resource_kube.helm.hooks import HOOK, deletion_of, in_running_order, is_kept, refs_from, stored_refs
from pulumi_resource_kube.kinds.catalog import rules_for
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.annotations import Options
from pulumi_resource_kube.model.errors import KubeError, PartialFailure
from pulumi_resource_kube.model.refs import Ref, Urn
from pulumi_resource_kube.model.values import UNKNOWN, Object, dig, reveal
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
from pulumi_resource_kube.ownership.managers import default_manager, same_resource
from pulumi_resource_kube.resources.resource import Resource
from pulumi_resource_kube.waiting.awaiter import Awaiter
from pulumi_resource_kube.waiting.policy import wait_policy


class Hooks(Resource):
    """Inputs: `stage` (pre or post), `hooks`, the `release`, the field `manager`, and `chartOutput`, a fingerprint.

    `witnesses` are some of the chart's objects, whose presence shows that it is installed. The first stage is deleted
    last, so it is told the second's `laterHooks` to clear up. The second is told the first's `firstEvent`.
    """

    own_outputs = ("firstEvent", "objects", "unfinished")
    outputs_repeat_inputs = False

    async def check(self, request: CheckRequest) -> Object:
        return request.inputs

    def diff(self, request: ChangeRequest) -> Difference:
        changed = any(
            reveal(request.inputs[key]) != reveal(request.old_inputs[key]) for key in ("chartOutput", "release")
        )
        unfinished = request.old_outputs.get("unfinished")
        return Difference([Change(("chartOutput",), Action.UPDATE)] if changed or unfinished else [])

    async def create(self, request: CreateRequest) -> Created:
        inputs = reveal(request.inputs)
        if request.preview:
            return Created("", {"firstEvent": UNKNOWN})
        event = inputs.get("firstEvent") or ("upgrade" if await _is_installed(self.api, inputs) else "install")
        return Created(inputs["stage"], await self._run_stage(inputs, event, {"firstEvent": event, "objects": []}))

    async def read(self, request: StoredRequest) -> Found | None:
        """A chart whose objects are all gone is installed anew, hooks included."""
        inputs = reveal(request.inputs)
        if not request.outputs or (inputs["witnesses"] and not await _is_installed(self.api, inputs)):
            return None
        return Found(request.id, request.inputs, request.outputs)

    async def update(self, request: ChangeRequest) -> Object:
        inputs, state = reveal(request.inputs), reveal(request.old_outputs)
        event = state.pop("unfinished", "upgrade" if inputs["release"] == request.old_inputs["release"] else "install")
        if not request.preview:
            return await self._run_stage(inputs, event, state)
        if names := ", ".join(str(hook.ref) for hook in _hooks(inputs, event)):
            self.report.info(f"The update will run these {inputs['stage']}-{event} hooks: {names}.")
        return dict(reveal(request.old_outputs))

    async def delete(self, request: StoredRequest) -> None:
        inputs = reveal(request.inputs)
        left = refs_from([*reveal(request.outputs)["objects"], *inputs.get("laterHooks", ())])
        runner = HookRunner(self.api, self.awaiter, inputs["manager"], left)
        await runner.clear(chart_is_gone=not await _is_installed(self.api, inputs))

    async def _run_stage(self, inputs: Object, event: str, state: Object) -> Object:
        urn = self.record.urn
        children = replace(urn, name=urn.name.removesuffix(f"{inputs['stage']}-hooks"))
        runner = HookRunner(self.api, self.awaiter, inputs["manager"], refs_from(state["objects"]), children=children)
        try:
            await runner.run(_hooks(inputs, event), f"{inputs['stage']}-{event}")
        except KubeError as error:
            unfinished = state | {"objects": stored_refs(runner.left), "unfinished": event}
            raise PartialFailure(inputs["stage"], unfinished, [str(error)]) from None
        return state | {"objects": stored_refs(runner.left)}


def _hooks(inputs: Object, event: str) -> list[Manifest]:
    return in_running_order((Manifest(body, "") for body in inputs["hooks"]), f"{inputs['stage']}-{event}")


async def _is_installed(api: Api, inputs: Object) -> bool:
    return any([await api.find(ref) for ref in refs_from(inputs["witnesses"])])


class HookRunner:
    """Runs the hooks of one event, one after another, and clears up after them.

    `left` holds the objects that this run and earlier ones may have left in the cluster.
    `children` is what the URNs of the chart's other objects start with.
    """

    def __init__(
        self, api: Api, awaiter: Awaiter, manager: str, left: Iterable[Ref], *, children: Urn | None = None
    ) -> None:
        self.left = dict.fromkeys(left)
        self._api = api
        self._awaiter = awaiter
        self._manager = manager
        self._children = children

    async def run(self, hooks: Sequence[Manifest], event: str) -> None:
        spent: list[Object] = []
        try:
            for hook in hooks:
                self._api.operation.report.status(f"Running the {event} hook {hook.ref}")
                live = await self._run_one(hook, event)
                if deletion_of(hook).on_success:
                    spent.append(live)
        except KubeError:
            with contextlib.suppress(KubeError):
                await self._delete_all(spent)
            raise
        await self._delete_all(spent)

    async def clear(self, *, chart_is_gone: bool) -> None:
        """While the chart stays, so does what its hooks made for it, such as a generated password."""
        for ref in reversed(list(self.left)):
            if not (chart_is_gone or rules_for(ref.kind).runs_to_completion):
                continue
            live = await self._api.find(ref)
            if live is None or not self._is_ours(live) or is_kept(Manifest(live, "")):
                continue
            if rules_for(ref.kind).holds_data(live):
                self._api.operation.report.warn(f"The hook {ref} may hold data, and is left in the cluster.")
            else:
                await self._delete(live)

    async def _run_one(self, hook: Manifest, event: str) -> Object:
        live = None
        try:
            live = await self._start(hook)
            self.left[Ref.of(live)] = None
            if expression := hook.rules.hook_wait:
                await self._awaiter.until_ready(
                    self._api, live, wait_policy(Options(wait_for=expression), await_all=False, declared=hook.body)
                )
        except KubeError as error:
            if live and deletion_of(hook).on_failure and not self._api.operation.cancelled.is_set():
                with contextlib.suppress(KubeError):
                    await self._delete(live)
            raise KubeError(f"the {event} hook {hook.ref} failed: {error}") from None
        return live

    async def _start(self, hook: Manifest) -> Object:
        if not hook.body["metadata"].get("name"):
            return await self._api.create(hook.body, manager=self._manager)
        if existing := await self._api.find(hook.ref):
            # Made anew, a former child has another UID, so that child's own Delete will spare it.
            takes_over = deletion_of(hook).before and self._was_child(existing)
            if not (takes_over or dig(existing, "metadata", "annotations", HOOK)):
                raise KubeError("an object of that name exists and is not a hook. Rename or delete one of the two.")
            if deletion_of(hook).before:
                await self._delete(existing)
        return await self._api.apply(hook.body, manager=self._manager, force=True)

    async def _delete_all(self, objects: Sequence[Object]) -> None:
        for live in reversed(objects):
            await self._delete(live)

    async def _delete(self, live: Object) -> None:
        ref = Ref.of(live)
        with contextlib.suppress(NotFound, KindNotServed, Conflict):
            if await self._api.delete(ref, uid=live["metadata"]["uid"]):
                await self._awaiter.until_gone(self._api, live)
        self.left.pop(ref, None)

    def _was_child(self, live: Object) -> bool:
        if self._children is None:
            return False
        urn = replace(self._children, name=self._children.name + Ref.of(live).id)
        child = default_manager(urn, "0" * 8, patch=False)
        return any(same_resource(entry.manager, child) for entry in entries_of(live))

    def _is_ours(self, live: Object) -> bool:
        return any(entry.get("manager") == self._manager for entry in live["metadata"].get("managedFields", ()))
