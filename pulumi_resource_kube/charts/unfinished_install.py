"""The pre-delete hooks of a Chart whose install never became ready.

They belong to the second stage, which such an install has not made, and the engine deletes the first stage only after
the objects. So the first object to go plays the second stage's part, and the others wait for it.
"""

from msgspec.structs import replace

from pulumi_resource_kube.charts.hooks import Hooks, takes_first_turn
from pulumi_resource_kube.charts.stage_inputs import StageInputs
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.model.errors import Cancelled, KubeError
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.refs import HOOKS, Urn
from pulumi_resource_kube.model.verbs import PRIVATE_KEY, StoredRequest
from pulumi_resource_kube.resources.resource import Context
from pulumi_resource_kube.run.records import Record
from pulumi_resource_kube.run.stack import Exported
from pulumi_resource_kube.secrets.redaction import Redactor

_GOES_ON = "The chart is removed all the same, since its install never became ready."


async def run_pre_delete_hooks(context: Context, child: Urn) -> None:
    """Call it before any child of a Chart is deleted."""
    if context.record.is_declared:
        return  # It is being replaced, perhaps before the engine has come to the stage.
    run = context.run
    stages = await run.lone_stages.get(lambda: _lone_stages(context))
    if stage := stages.get(child.text):
        await run.second_stages[stage.urn].get(lambda: _delete_as_second(context, stage))


async def _lone_stages(context: Context) -> dict[str, Exported]:
    """For each child of such a Chart, its first stage."""
    try:
        resources = await context.run.stack.resources(context.api.operation)
    except Cancelled:
        raise
    except KubeError:
        return {}  # The first stage will name the hooks that were not run.
    stages = [each for each in resources if each.is_a(HOOKS)]
    finished = {each.urn for each in resources if PRIVATE_KEY in each.outputs}
    finished |= {each.parent for each in stages if each.id == "post"}
    lone = {each.parent: each for each in stages if each.inputs.get("preDeleteHooks") and each.parent not in finished}
    return {each.urn: lone[each.parent] for each in resources if each.parent in lone and not each.is_a(HOOKS)}


async def _delete_as_second(context: Context, first: Exported) -> bool:
    """A failure does not stop the removal: the hooks may well need the application that never ran."""
    run = context.run
    report = context.api.operation.report
    record = Record(Urn.parse(first.urn))
    known = StageInputs.load(first.inputs)
    if run.record(record.urn).is_declared or not takes_first_turn(run, record, known):
        return False

    # The child's own timeout is not the hooks'.
    operation = Operation(report, context.api.operation.cancelled)
    try:
        record.inputs = await run.stack.inputs_with_secrets(first, operation)
        context.api.operation.redactions.insert(0, Redactor(record.inputs).redact)
        stage = Hooks(replace(context, api=Api(context.api.cluster, operation), record=record))
        # A stage from an earlier release has only their names.
        at_hand = {str(hook.ref) for hook in StageInputs.load(record.inputs).hooks_of("pre-delete")}
        missing = [name for name in known.pre_delete_hooks if name not in at_hand]
        inputs = record.inputs | {"stage": "post", "laterHooks": [], "preDeleteHooks": missing}
        await stage.uninstall(StoredRequest(record.urn, "post", inputs, {"objects": []}))
    except KubeError as error:
        if operation.cancelled.is_set():
            raise Cancelled from None
        report.warn("\n".join(map(str, [error, *operation.diagnoses, _GOES_ON])))
    return True
