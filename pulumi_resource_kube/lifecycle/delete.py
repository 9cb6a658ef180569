"""Delete: remove the object that we made, and only if it is still ours alone."""

import contextlib
from dataclasses import replace

from pulumi_resource_kube.apply.errors import ObjectGone, Recreated
from pulumi_resource_kube.apply.intent import guarded
from pulumi_resource_kube.apply.patching import withdraw_patch
from pulumi_resource_kube.apply.staleness import until_not_stale
from pulumi_resource_kube.cluster.errors import Conflict, Invalid, KindNotServed, NotFound
from pulumi_resource_kube.lifecycle.context import Context
from pulumi_resource_kube.lifecycle.data_guard import allows_data_loss, guard_crd_delete
from pulumi_resource_kube.lifecycle.inputs import plain_object
from pulumi_resource_kube.lifecycle.lookup import find_at_any_version
from pulumi_resource_kube.lifecycle.replacement import require_valid_successor
from pulumi_resource_kube.lifecycle.state import State
from pulumi_resource_kube.lifecycle.target import Target
from pulumi_resource_kube.lifecycle.writes import intent_for
from pulumi_resource_kube.model.annotations import Options, options_of
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import CRD, Kind, Ref, with_metadata
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.model.verbs import StoredRequest
from pulumi_resource_kube.ownership.entries import entries_of
from pulumi_resource_kube.ownership.holders import holders_annotation, listed_holders
from pulumi_resource_kube.ownership.managers import BOOKKEEPER, describe_manager
from pulumi_resource_kube.ownership.migration import fold, serialized
from pulumi_resource_kube.schema.builtin import is_builtin
from pulumi_resource_kube.waiting.gone import until_gone

# Foreground deletion costs a round through the garbage collector, so only kinds that own others get it.
_OWNERS = frozenset({"CronJob", "DaemonSet", "Deployment", "Job", "ReplicaSet", "ReplicationController", "StatefulSet"})


async def delete(context: Context, request: StoredRequest) -> None:
    target = Target.of(request.urn, request.inputs or request.outputs)
    state = State.load(request.outputs, request.urn, target)
    inputs = state.unrecorded_inputs or request.inputs
    declared = plain_object(inputs, target.kind)
    ref = Ref.from_id(target.kind, request.id)
    if not state.uid:
        raise KubeError(f"the state of {ref} has no UID, so it is not known to be ours. Run `pulumi refresh` first.")
    if target.is_patch:
        await _withdraw(context, ref, target, state)
        return
    await require_valid_successor(context, state.object)
    options = options_of(declared)
    remaining = await _delete(context, ref, state, declared, options)
    if remaining is not None and not options.skip_await:
        await until_gone(context.api, remaining)


async def _delete(context: Context, ref: Ref, state: State, declared: Object, options: Options) -> Object | None:
    api, holder = context.api, state.ownership.holder
    guards_data = ref.kind.group_kind == CRD.group_kind and not (
        allows_data_loss(context, declared) or state.uid in context.run.cleared_for_loss
    )
    propagation = options.propagation or _usual_propagation(ref.kind)
    looks_ours = listed_holders(state.object) in ([], [holder]) and not context.run.other_claimant(state.uid, holder)
    version = state.object["metadata"].get("resourceVersion")
    if looks_ours and version and not guards_data:
        try:
            return await api.delete(ref, uid=state.uid, resource_version=version, propagation=propagation)
        except NotFound:
            return None
        except (Conflict, KindNotServed):
            pass

    async def look_then_delete() -> Object | None:
        live = await find_at_any_version(api, ref)
        if live is None:
            return None
        if live["metadata"]["uid"] != state.uid:
            context.report.warn(f"{ref} was recreated outside this resource, so the new one is left in place.")
            return None
        if await _leave_to_other_holder(context, live, state):
            return None
        if guards_data:
            await guard_crd_delete(context, live)
        with contextlib.suppress(NotFound):
            return await api.delete(Ref.of(live), uid=state.uid, propagation=propagation)
        return None

    return await until_not_stale(api, look_then_delete)


def _usual_propagation(kind: Kind) -> str:
    """Any custom resource may own others."""
    return "Foreground" if kind.name in _OWNERS or not is_builtin(kind) else "Background"


async def _leave_to_other_holder(context: Context, live: Object, state: State) -> bool:
    """If another resource stands for the object too, pass it what we own and delete nothing."""
    ownership, listed = state.ownership, listed_holders(live)
    others = [holder for holder in listed if holder != ownership.holder]
    claimant = context.run.other_claimant(state.uid, ownership.holder)
    if claimant is None and not others:
        return False
    heir = claimant.manager if claimant else others[-1]
    entries = entries_of(live)
    ours = [entry for entry in entries if entry.manager == ownership.holder and not entry.subresource]
    if ours or ownership.holder in listed:
        inherited = serialized(fold(entries, ours, into=heir, api_version=live["apiVersion"]))
        patch = with_metadata(guarded({}, live), annotations=holders_annotation(others), managedFields=inherited)
        await context.api.merge_patch(Ref.of(live), patch, manager=BOOKKEEPER)
    context.report.warn(f"{Ref.of(live)} was not deleted: it now belongs to {describe_manager(heir)}.")
    return True


async def _withdraw(context: Context, ref: Ref, target: Target, state: State) -> None:
    live = await find_at_any_version(context.api, ref)
    if live is None or "deletionTimestamp" in live["metadata"]:
        return
    intent = intent_for(context, target, live, state.ownership, dry_run=False)
    try:
        with contextlib.suppress(ObjectGone, Recreated):
            await withdraw_patch(context.api, replace(intent, stored=state.object, manager=state.ownership.manager))
    except Invalid as error:
        raise KubeError(
            f"{ref} is not valid without this Patch's fields: {error}\n"
            "Have another manager set them, or keep them as they are with the retainOnDelete option."
        ) from error
