"""Update: change the object in place, and wait for it. After a failed run it comes with no change, to resume."""

from dataclasses import replace

from pulumi_resource_kube.apply.errors import ObjectGone
from pulumi_resource_kube.apply.intent import Intent, Method, Written
from pulumi_resource_kube.cluster.errors import ClusterError, Invalid
from pulumi_resource_kube.diffing.ignoring import ignored_patterns
from pulumi_resource_kube.lifecycle.context import Context
from pulumi_resource_kube.lifecycle.inputs import plain_object
from pulumi_resource_kube.lifecycle.jobs import removes_itself
from pulumi_resource_kube.lifecycle.refusals import explain_invalid, guard_stored_versions
from pulumi_resource_kube.lifecycle.state import State, public_outputs
from pulumi_resource_kube.lifecycle.target import Target
from pulumi_resource_kube.lifecycle.writes import intent_for, previewed, settled, written
from pulumi_resource_kube.model.errors import PartialFailure
from pulumi_resource_kube.model.refs import CRD, Ref, with_metadata
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.model.verbs import ChangeRequest
from pulumi_resource_kube.preview import inputs_only


async def update(context: Context, request: ChangeRequest) -> Object:
    context.run.changing.pop(request.urn, None)
    target = Target.of(request.urn, request.inputs)
    intent = _intent(context, request, target)
    if target.kind == CRD and not target.is_patch:
        await guard_stored_versions(context, intent)
    try:
        if request.preview:
            predicted = await _preview(context, intent)
            return public_outputs(predicted, request.inputs, intent.shape, *context.secrets_about(predicted))
        result = await _write(context, intent, request.inputs)
    except Invalid as error:
        raise await explain_invalid(context, intent, error) from error
    except ClusterError as error:
        if not error.in_doubt:
            raise
        # Partial state makes the engine come back, even if the user now reverts the edit.
        raise PartialFailure(request.id, request.old_outputs, [str(error)]) from error
    return await settled(context, intent, result, request.inputs)


def _intent(context: Context, request: ChangeRequest, target: Target) -> Intent:
    state = State.load(request.old_outputs, request.urn, target)
    ref = Ref.from_id(target.kind, request.id)

    def named(inputs: Object) -> Object:
        """The id is the truth: the name may have been generated, and the scope guessed."""
        obj = plain_object(inputs, target.kind)
        if not isinstance(obj["metadata"], dict):
            return obj
        obj["metadata"].pop("namespace", None)
        return with_metadata(obj, name=ref.name, **({"namespace": ref.namespace} if ref.namespace else {}))

    return replace(
        intent_for(context, target, named(request.inputs), state.ownership, dry_run=request.preview),
        previous=named(state.unrecorded_inputs or request.old_inputs),
        stored=state.object,
        ignored=ignored_patterns(target.kind, request.ignore_changes),
    )


async def _preview(context: Context, intent: Intent) -> Object:
    try:
        return await previewed(context, intent)
    except ObjectGone:
        if not _runs_again(intent):
            raise
        return inputs_only.predict(_as_new(intent))


async def _write(context: Context, intent: Intent, inputs: Object) -> Written:
    try:
        return await written(context, intent, inputs)
    except ObjectGone:
        if not _runs_again(intent):
            raise
        return await written(context, _as_new(intent), inputs)


def _runs_again(intent: Intent) -> bool:
    """A Job that its TTL removed is still in state. New inputs, or a retry after its failure, mean a new run."""
    return removes_itself(intent.stored) and intent.method is not Method.PATCH_RESOURCE


def _as_new(intent: Intent) -> Intent:
    return replace(intent, previous={}, stored={}, upsert=False)
