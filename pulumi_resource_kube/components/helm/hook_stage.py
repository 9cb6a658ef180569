"""The resource that runs a Chart's hooks. A chart with hooks has two: one before its objects, and one after.

The engine's verb tells the event: Create installs, and Update, which a change of the chart's output brings, upgrades.
The hooks' own objects are not resources, because they come and go, and one may be made anew in both stages.
"""

from dataclasses import replace

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.cluster import Cluster
from pulumi_resource_kube.cluster.errors import NO_WAY_TO_CLUSTER
from pulumi_resource_kube.components.helm.hook_runner import HookRunner
from pulumi_resource_kube.helm.hooks import in_running_order, refs_from, stored_refs
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.errors import KubeError, PartialFailure
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.refs import Urn
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.values import UNKNOWN, Object, reveal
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


class HookStages:
    """Inputs: `stage` (pre or post), `hooks`, the `release`, the field `manager`, and `chartOutput`, a fingerprint.

    `witnesses` are some of the chart's objects, whose presence shows that it is installed. The first stage is deleted
    last, so it is told the second's `laterHooks` to clear up. The second is told the first's `firstEvent`.
    """

    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self._cluster = cluster
        self._settings = settings

    async def check(self, request: CheckRequest, operation: Operation) -> Object:
        return request.inputs

    async def diff(self, request: ChangeRequest, operation: Operation) -> Difference:
        changed = any(
            reveal(request.inputs[key]) != reveal(request.old_inputs[key]) for key in ("chartOutput", "release")
        )
        unfinished = request.old_outputs.get("unfinished")
        return Difference([Change(("chartOutput",), Action.UPDATE)] if changed or unfinished else [])

    async def create(self, request: CreateRequest, operation: Operation) -> Created:
        inputs = reveal(request.inputs)
        if request.preview:
            return Created("", {"firstEvent": UNKNOWN})
        api = self._cluster.api(operation)
        event = inputs.get("firstEvent") or ("upgrade" if await _is_installed(api, inputs) else "install")
        return Created(
            inputs["stage"], await _run(api, request.urn, inputs, event, {"firstEvent": event, "objects": []})
        )

    async def read(self, request: StoredRequest, operation: Operation) -> Found | None:
        """A chart whose objects are all gone is installed anew, hooks included."""
        inputs = reveal(request.inputs)
        try:
            if not request.outputs or (
                inputs["witnesses"] and not await _is_installed(self._cluster.api(operation), inputs)
            ):
                return None
        except NO_WAY_TO_CLUSTER:
            if self._settings.delete_unreachable:
                return None
        return Found(request.id, request.inputs, request.outputs)

    async def update(self, request: ChangeRequest, operation: Operation) -> Object:
        inputs, state = reveal(request.inputs), reveal(request.old_outputs)
        event = state.pop("unfinished", "upgrade" if inputs["release"] == request.old_inputs["release"] else "install")
        if not request.preview:
            return await _run(self._cluster.api(operation), request.urn, inputs, event, state)
        if names := ", ".join(str(hook.ref) for hook in _hooks(inputs, event)):
            operation.report.info(f"The update will run these {inputs['stage']}-{event} hooks: {names}.")
        return request.old_outputs

    async def delete(self, request: StoredRequest, operation: Operation) -> None:
        api, inputs = self._cluster.api(operation), reveal(request.inputs)
        left = refs_from([*reveal(request.outputs)["objects"], *inputs.get("laterHooks", ())])
        try:
            await HookRunner(api, inputs["manager"], left).clear(chart_is_gone=not await _is_installed(api, inputs))
        except NO_WAY_TO_CLUSTER:
            if not self._settings.delete_unreachable:
                raise


def _hooks(inputs: Object, event: str) -> list[Manifest]:
    return in_running_order((Manifest(body, "") for body in inputs["hooks"]), f"{inputs['stage']}-{event}")


async def _is_installed(api: Api, inputs: Object) -> bool:
    return any([await api.find(ref) for ref in refs_from(inputs["witnesses"])])


async def _run(api: Api, urn: Urn, inputs: Object, event: str, state: Object) -> Object:
    prefix = urn.name.removesuffix(f"{inputs['stage']}-hooks")
    runner = HookRunner(api, inputs["manager"], refs_from(state["objects"]), children=replace(urn, name=prefix))
    try:
        await runner.run(_hooks(inputs, event), f"{inputs['stage']}-{event}")
    except KubeError as error:
        unfinished = state | {"objects": stored_refs(runner.left), "unfinished": event}
        raise PartialFailure(inputs["stage"], unfinished, [str(error)]) from None
    return state | {"objects": stored_refs(runner.left)}
