"""Deleting an object that a resource owns: only the one that it made, and only if no other holds or needs it."""

import contextlib
from collections.abc import Awaitable, Callable
from functools import partial

from pulumi_resource_kube.apply.write import guarded, until_not_stale
from pulumi_resource_kube.cluster.errors import Conflict, KindNotServed, NotFound
from pulumi_resource_kube.model.annotations import declared_options
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.model.verbs import StoredRequest
from pulumi_resource_kube.objects import day_two, in_use, inheriting, replacement
from pulumi_resource_kube.objects.foreseeing import planned_write
from pulumi_resource_kube.objects.live import LiveResource
from pulumi_resource_kube.ownership.entries import entries_of
from pulumi_resource_kube.ownership.handover import RESOURCE_POLICY, handover_patch, has_keep_policy, marked_release
from pulumi_resource_kube.ownership.lineage import is_mid_procedure, is_same_object
from pulumi_resource_kube.ownership.managers import (
    BOOKKEEPER,
    Ownership,
    describe_manager,
    listed_holders,
    release_holder,
)
from pulumi_resource_kube.procedures.abandoning import delete_with_orphans
from pulumi_resource_kube.readiness.status import is_terminating
from pulumi_resource_kube.run.state import State, uid_of

# Looks at the live object before it is deleted, and may refuse.
_Guard = Callable[[Object], Awaitable[None]]


async def delete_object(resource: LiveResource, request: StoredRequest) -> None:
    ref, state = resource.stored_for_delete(request)
    options = declared_options(state.unrecorded_inputs or request.inputs)
    successor = resource.plain(resource.record.inputs) if resource.record.inputs else None
    if successor and resource.record.awaits_create and not resource.record.is_validated:
        await replacement.require_valid(resource.api, state.object, successor)
    if successor and resource.record.awaits_create and not resource.run.is_replacing_namespace(ref.namespace):
        await inheriting.require_possible(resource, state.object, successor)
        planned = planned_write(successor, state.object, state.object, replaces=True)
        await resource.context.holds.until_startable(resource.api, planned)
    guards = await _guards_of_delete(resource, state.object, successor)
    propagation = resource.record.propagation or options.propagation or resource.rules.propagation
    remaining = await _delete(resource, ref, state, propagation, guards)
    if remaining is not None and not (options.skip_await or await in_use.outlasts_this_step(resource, remaining)):
        await resource.awaiter.until_gone(resource.api, remaining)


async def _guards_of_delete(resource: LiveResource, stored: Object, successor: Object | None) -> list[_Guard]:
    """Empty if the object can go unseen."""
    guards: list[_Guard] = []
    if await _may_lose_data(resource, stored, successor):
        successors = [successor] if successor else resource.run.new_stores
        guards.append(partial(resource.guard.check_delete, successors=successors))
    if in_use.may_be_in_use(resource, stored):
        guards.append(partial(in_use.require_unused, resource))
    return guards


async def _may_lose_data(resource: LiveResource, stored: Object, successor: Object | None) -> bool:
    if not resource.guard.guards_delete(stored) or (successor and resource.guard.allows(successor)):
        return False
    if resource.run.is_replacing_namespace(resource.namespace(stored)):
        return False  # The Namespace's own Check has cleared the loss of all that is in it.
    return not resource.rules.is_custom or bool(await resource.guard.loss(stored))


async def _delete(
    resource: LiveResource, ref: Ref, state: State, propagation: str, guards: list[_Guard]
) -> Object | None:
    """The object, if it is still there. One request does it, unless someone has touched the object."""
    is_ours_alone = listed_holders(state.object) in ([], [state.ownership.holder]) and not _co_holder(resource, state)
    version = state.object["metadata"].get("resourceVersion")
    may_pass_on = marked_release(state.object) or resource.run.successor_of(ref) or has_keep_policy(state.object)
    if is_ours_alone and version and not (guards or may_pass_on or is_mid_procedure(state.object)):
        try:
            return await resource.api.delete(ref, uid=state.uid, resource_version=version, propagation=propagation)
        except NotFound:
            if not await day_two.is_unfinished(resource, state, None):
                return None
        except (Conflict, KindNotServed):
            pass

    async def look_then_delete() -> Object | None:
        live = await resource.api.find_at_any_version(ref)
        if live and not is_same_object(live, state.uid):
            resource.report.warn(f"{ref} was recreated outside this resource, so the new one is left in place.")
            return None
        copy = (await resource.shelf(state, live)).copy
        # While a procedure has the object deleted, its saved copy stands for it.
        subject = copy.latest if copy and (live is None or is_terminating(live)) else live
        if subject is None or (live and await _leave_to_other_holder(resource, live, state)):
            return None
        if resource.run.outlives_its_chart(subject) and not resource.record.is_declared:
            resource.report.warn(f"{ref} was not deleted: it has the annotation {RESOURCE_POLICY}: keep.")
            return None
        resource.run.check_delete(ref)
        for guard in guards:
            await guard(subject)
        if copy:
            await delete_with_orphans(resource.api, resource.awaiter, live, copy, propagation)
            return None
        # What a guard found holds only for the version that it saw: a claim may be bound a moment later.
        judged = subject["metadata"]["resourceVersion"] if guards else None
        with contextlib.suppress(NotFound):
            return await resource.api.delete(
                Ref.of(subject), uid=uid_of(subject), resource_version=judged, propagation=propagation
            )
        return None

    return await until_not_stale(resource.api, look_then_delete)


def _co_holder(resource: LiveResource, state: State) -> Ownership | None:
    """Another resource of the program that stands for the same object."""
    others = (record.ownership for record in resource.run.standing_for(state.uid))
    return next((other for other in others if other and other.holder != state.ownership.holder), None)


async def _leave_to_other_holder(resource: LiveResource, live: Object, state: State) -> bool:
    """If another resource stands for the object too, pass it the fields that we own and delete nothing."""
    holder = state.ownership.holder
    listed = listed_holders(live)
    others = [each for each in listed if each != holder]
    co_holder = _co_holder(resource, state)
    if co_holder is None and not others and (release := await release_holding(resource, live)):
        others = [release_holder(release)]
    if co_holder is None and not others:
        return False
    manager = co_holder.manager if co_holder else others[-1]
    if entries_of(live, only={holder}) or holder in listed:
        patch = guarded(handover_patch(live, holder, others, manager), live)
        await resource.api.merge_patch(Ref.of(live), patch, manager=BOOKKEEPER)
    resource.report.warn(f"{Ref.of(live)} was not deleted: it now belongs to {describe_manager(manager)}.")
    return True


async def release_holding(resource: LiveResource, live: Object) -> str | None:
    return marked_release(live) if await resource.run.stack.has_release(live, resource.operation) else None
