"""A refresh of an object or a Patch: what has drifted, what people have added, and whether it is ready."""

from msgspec.structs import replace

from pulumi_resource_kube.diffing.projection import Projection, project
from pulumi_resource_kube.drift.additions import removable, removable_digests, sparing_earlier
from pulumi_resource_kube.drift.report import drift_report
from pulumi_resource_kube.model.annotations import options_of
from pulumi_resource_kube.model.errors import InputError, PartialFailure
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import Object, dig, identical
from pulumi_resource_kube.model.verbs import Found, StoredRequest
from pulumi_resource_kube.objects.forgiving import known_part
from pulumi_resource_kube.objects.live import LiveResource
from pulumi_resource_kube.ownership.conflicts import advice_on_drift, path_digest
from pulumi_resource_kube.ownership.entries import entries_of, fields_of, owned_tree
from pulumi_resource_kube.ownership.lineage import is_same_object
from pulumi_resource_kube.ownership.managers import PREDECESSOR_CLIENT_SIDE, Ownership
from pulumi_resource_kube.run.state import (
    AddedByHand,
    State,
    last_good_template,
    public_outputs,
    remembering,
    with_additions,
)
from pulumi_resource_kube.secrets.unknown import unrecorded_fields
from pulumi_resource_kube.waiting.awaiter import look_once


async def refresh(resource: LiveResource, request: StoredRequest, state: State, live: Object) -> Found | None:
    if not is_same_object(live, state.uid) and not _was_restored(live, state.ownership):
        resource.report.warn(
            f"{Ref.of(live)} was deleted, and another object has its name. {resource.advice_on_namesake}"
        )
        return None
    inputs = state.unrecorded_inputs or request.inputs
    declared = resource.plain(inputs)
    projection = await _project(resource, declared, live, state)
    if resource.settings.forgives_mistakes and projection.removed:
        projection = await _project_known_part(resource, declared, live, state)
    added = await resource.additions(declared, live, state.ownership)
    added = sparing_earlier(added, live, state.object, state.ownership.by_hand)
    state = replace(state, ownership=replace(state.ownership, by_hand=removable_digests(added)))
    is_strict = resource.settings.is_strict_about_drift(options_of(declared).strict_drift)
    if report := drift_report(live, projection, added, is_strict=is_strict):
        resource.report.info(report)
    if projection.changed and (advice := advice_on_drift(projection.changed, live, declared, state.ownership.manager)):
        resource.report.info(f"{Ref.of(live)}: {advice}.")
    unrecorded = unrecorded_fields(live, state.object, state.ownership.managers) if projection.changed else []
    if not identical(projection.inputs, declared):
        doubtful = public_outputs(live, state.ownership, inputs, unrecorded)
        inputs = resource.conceal(projection.inputs, inputs, request.inputs, request.outputs, doubtful, uid=state.uid)
    if projection.removed:
        removed = sorted({*state.ownership.removed, *map(path_digest, projection.removed)})
        state = replace(state, ownership=replace(state.ownership, removed=removed))
    live, reasons = await _look_once(resource, declared, live, inputs)
    # A killed update has left a rollout that nobody saw the end of, and that may have to be undone.
    must_resume = state.unready or (bool(unrecorded) and resource.rolls_back(live))
    refreshed = State(
        live, state.ownership, must_resume and bool(reasons), unclaimed=resource.is_unclaimed(live, state.ownership)
    )
    outputs = with_additions(refreshed.outputs(inputs), [AddedByHand(removable(added))])
    if reasons and resource.rules.rollout_delay and resource.whole_object(inputs):
        # The inputs may be about to lose it, to those of a failed or a killed update.
        outputs = remembering(outputs, lastGood=last_good_template(request.inputs, request.outputs))
    if refreshed.unready:
        # A clean Read would clear the engine's note of the failure, and the wait would never resume.
        raise PartialFailure(request.id, outputs, reasons, inputs)
    if not reasons:
        resource.warn_if_terminating(live)
    for reason in reasons:
        resource.report.warn(reason)
    return Found(request.id, inputs, outputs)


async def _project(resource: LiveResource, declared: Object, live: Object, state: State) -> Projection:
    ownership = state.ownership
    kind = Kind.of(live)
    shape = resource.api.cluster.shapes.known(kind)
    # Who owns a field matters only where something differs, and working that out is half of a refresh.
    now, before = (dig(each, "metadata", "resourceVersion") for each in (live, state.object))
    if now and now == before:
        projection = project(declared, live, state.object, None, shape)
        if projection == Projection(declared) and identical(projection.inputs, declared):
            return projection
    managers = {ownership.manager, *(() if ownership.migrated else PREDECESSOR_CLIENT_SIDE)}
    owned = owned_tree(fields_of(entries_of(live, only=managers)), live)
    projection = project(declared, live, state.object, owned, shape)
    # A custom kind's schema is worth fetching only to explain a difference.
    if projection.inputs != declared and (loaded := await resource.api.shape(kind)) is not shape:
        return project(declared, live, state.object, owned, loaded)
    return projection


async def _project_known_part(resource: LiveResource, declared: Object, live: Object, state: State) -> Projection:
    """A field that was left out of the write is no drift, until the kind's schema gains it."""
    known = known_part(declared, await resource.api.published_shape(Kind.of(live)))
    projection = await _project(resource, known, live, state)
    return replace(projection, inputs=declared) if identical(projection.inputs, known) else projection


async def _look_once(
    resource: LiveResource, declared: Object, live: Object, inputs: Object
) -> tuple[Object, list[str]]:
    try:
        policy = resource.policy(options_of(declared), declared)
    except InputError:
        return live, []  # pulumi-kubernetes stored expressions without checking them.
    return await look_once(resource.api, live, policy, inputs, resource.run.read_ahead)


def _was_restored(live: Object, ownership: Ownership) -> bool:
    """A restore from backup gives a new UID, but keeps the managers."""
    return any(entry.manager == ownership.manager for entry in entries_of(live))
