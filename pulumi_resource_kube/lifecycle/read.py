"""Read: refresh a resource in state, or import or get an object by its id."""

from dataclasses import replace

from pulumi_resource_kube.cluster.errors import NotFound
from pulumi_resource_kube.diffing.importing import authored_inputs
from pulumi_resource_kube.diffing.projection import Projection, project
from pulumi_resource_kube.lifecycle.context import Context
from pulumi_resource_kube.lifecycle.inputs import plain_object
from pulumi_resource_kube.lifecycle.jobs import removes_itself
from pulumi_resource_kube.lifecycle.lookup import find_at_any_version
from pulumi_resource_kube.lifecycle.state import State, stored_ownership
from pulumi_resource_kube.lifecycle.target import Target
from pulumi_resource_kube.lifecycle.writes import warn_if_terminating
from pulumi_resource_kube.model.annotations import options_of
from pulumi_resource_kube.model.errors import InputError, KubeError, PartialFailure
from pulumi_resource_kube.model.paths import Path, format_path, value_at
from pulumi_resource_kube.model.refs import CRD, Kind, Ref
from pulumi_resource_kube.model.values import Object, dig, identical, reveal
from pulumi_resource_kube.model.verbs import Found, StoredRequest
from pulumi_resource_kube.ownership.entries import authors_at, entries_of, fields_of, owned_tree
from pulumi_resource_kube.ownership.holders import Ownership, rivals
from pulumi_resource_kube.ownership.managers import (
    PREDECESSOR_CLIENT_SIDE,
    applied_fields,
    authored_fields,
    describe_manager,
    same_stack,
)
from pulumi_resource_kube.readiness.policy import wait_policy
from pulumi_resource_kube.schema.shape import Shape
from pulumi_resource_kube.schema.spelling import for_sdk
from pulumi_resource_kube.secrets.marking import conceal
from pulumi_resource_kube.waiting.ready import unready_reasons

_MOST_MENTIONED = 10


async def read(context: Context, request: StoredRequest) -> Found | None:
    target = Target.of(request.urn, request.inputs or request.outputs)
    ref = Ref.from_id(target.kind, request.id)
    # `get` passes its arguments as outputs, but only state has a UID.
    if dig(reveal(request.outputs.get("metadata")), "uid"):
        return await _refresh(context, request, target, ref)
    return await _import(context, request, target, ref)


async def _import(context: Context, request: StoredRequest, target: Target, ref: Ref) -> Found | None:
    if target.is_patch:
        raise KubeError(f"a Patch cannot be imported. Declare it, or import {ref} as a {ref.kind.name}.")
    try:
        live = await context.api.get(ref)
    except NotFound:
        return None
    shape = await context.api.shape(ref.kind)
    inputs = authored_inputs(live, authored_fields(live), shape, applied=applied_fields(live))
    secrets = context.secrets_about(live)
    inputs = conceal(for_sdk(inputs) if ref.kind == CRD else inputs, {}, shape, *secrets)
    state = State(live, stored_ownership(live, request.urn, target))
    if siblings := [
        rival for rival in rivals(live, state.ownership.holder) if same_stack(rival, state.ownership.holder)
    ]:
        context.report.warn(
            f"{ref} was made by {describe_manager(siblings[0])}. If you are moving it from that resource, use an "
            "alias, or deploy retainOnDelete there first: deleting that resource can delete the object."
        )
    return Found(Ref.of(live).id, inputs, state.outputs(inputs, shape, *secrets))


async def _refresh(context: Context, request: StoredRequest, target: Target, ref: Ref) -> Found | None:
    state = State.load(request.outputs, request.urn, target)
    live = await find_at_any_version(context.api, ref)
    if live is None:
        has_finished = removes_itself(state.object) and not state.unready and not target.is_patch
        return Found(request.id, request.inputs, request.outputs) if has_finished else None
    if live["metadata"]["uid"] != state.uid and not _was_restored(live, state.ownership):
        context.report.warn(f"{ref} was deleted, and another object has its name. To manage that one, import it.")
        return None

    marked = state.unrecorded_inputs or request.inputs
    declared = plain_object(marked, target.kind)
    projection, shape = await _projection(context, declared, live, state)
    _report_authors(context, projection, live)
    is_unchanged, secrets = identical(projection.inputs, declared), (marked, *context.secrets_about(live))
    inputs = marked if is_unchanged else conceal(projection.inputs, marked, shape, *secrets)

    reasons = await _unready_reasons(context, declared, live)
    refreshed = replace(state, object=live, unready=state.unready and bool(reasons), unrecorded_inputs=None)
    outputs = refreshed.outputs(inputs, shape, *secrets)
    if refreshed.unready:
        # A clean Read would clear the engine's note of the failure, and the wait would never resume.
        raise PartialFailure(request.id, outputs, reasons, inputs)
    if not reasons:
        warn_if_terminating(context, live)
    for reason in reasons:
        context.report.warn(reason)
    return Found(request.id, inputs, outputs)


def _was_restored(live: Object, ownership: Ownership) -> bool:
    """A restore from backup gives a new UID, but keeps the managers."""
    return any(entry.manager == ownership.manager for entry in entries_of(live))


async def _projection(context: Context, declared: Object, live: Object, state: State) -> tuple[Projection, Shape]:
    ownership, kind = state.ownership, Kind.of(live)
    managers = {ownership.manager, *(() if ownership.migrated else PREDECESSOR_CLIENT_SIDE)}
    owned = owned_tree(fields_of(entries_of(live, only=managers)), live)
    shape = context.api.cluster.known_shape(kind)
    projection = project(declared, live, state.object, owned, shape)
    # A custom kind's schema is worth fetching only to explain a difference.
    if projection.inputs != declared and (loaded := await context.api.shape(kind)) is not shape:
        return project(declared, live, state.object, owned, loaded), loaded
    return projection, shape


def _report_authors(context: Context, projection: Projection, live: Object) -> None:
    if not (projection.changed or projection.removed or projection.added_by_others):
        return
    entries = entries_of(live)

    def by_whom(path: Path) -> str:
        return f" by {', '.join(authors)}" if (authors := authors_at(path, entries, live)) else ""

    def named(path: Path) -> str:
        name = dig(value_at(live, path), "name") if isinstance(path[-1], int) else None
        return format_path(path) + (f" ({name})" if name else "")

    lines = [f"{named(path)} was changed{by_whom(path)}" for path in projection.changed[:_MOST_MENTIONED]]
    lines += [f"{format_path(path)} was removed" for path in projection.removed[:_MOST_MENTIONED]]
    lines += [
        f"{named(path)} was added{by_whom(path)}; it is theirs, and is left alone"
        for path in projection.added_by_others[:_MOST_MENTIONED]
    ]
    context.report.info("\n".join(f"{Ref.of(live)}: {line}" for line in lines))


async def _unready_reasons(context: Context, declared: Object, live: Object) -> list[str]:
    try:
        policy = wait_policy(options_of(declared), await_all=context.settings.await_all)
    except InputError:
        return []  # pulumi-kubernetes stored expressions without checking them.
    return await unready_reasons(context.api, live, policy)
