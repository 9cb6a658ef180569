"""An update that takes a procedure: when one is due, what its preview says, and what state keeps if it fails."""

import contextlib
from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from pulumi_resource_kube.apply.update import Update
from pulumi_resource_kube.cluster.errors import NO_WAY_TO_CLUSTER, ApiError, ClusterError, Forbidden
from pulumi_resource_kube.diffing.compare import edits
from pulumi_resource_kube.diffing.merge import keeping_live, three_way
from pulumi_resource_kube.kinds.rules import Rewrite
from pulumi_resource_kube.kinds.steps import Await, Plan, Procedure, WriteInputs
from pulumi_resource_kube.model.errors import KubeError, PartialFailure
from pulumi_resource_kube.model.paths import Path
from pulumi_resource_kube.model.refs import Ref, with_metadata
from pulumi_resource_kube.model.values import UNKNOWN, Object, has_unknown
from pulumi_resource_kube.model.verbs import ChangeRequest
from pulumi_resource_kube.objects.live import LiveResource
from pulumi_resource_kube.ownership.lineage import is_mid_procedure, is_same_object, uids_of
from pulumi_resource_kube.ownership.managers import BOOKKEEPER
from pulumi_resource_kube.preview.dry_run import obstacle
from pulumi_resource_kube.procedures.advice import outage_notice
from pulumi_resource_kube.procedures.executor import Executor
from pulumi_resource_kube.procedures.recreation import Facts
from pulumi_resource_kube.procedures.saved_copy import read_shelf_if_allowed
from pulumi_resource_kube.procedures.successor import refused_fields
from pulumi_resource_kube.readiness.status import is_terminating
from pulumi_resource_kube.run.state import State, public_outputs
from pulumi_resource_kube.secrets.redaction import Redactor
from pulumi_resource_kube.waiting.policy import WaitPolicy

_GO_ON = "The next update goes on from here, even if it undoes the edit."


def is_due(procedure: Procedure, update: Update, seen: Object) -> bool:
    """Whether the object, from state or from the cluster, shows that one write may not do."""
    if is_mid_procedure(seen) or procedure.is_held_up(seen, update.was_never_ready):
        return True
    if _is_refused(update, seen) and not rewritten_fields(update, seen):
        return True
    return procedure.is_needed(seen, _wanted(update, seen))


def rewritten_fields(update: Update, seen: Object) -> list[Path]:
    """The immutable fields that differ, if only admission explains them. It would do the same to a successor."""
    edited = {edit.path[:2] for edit in edits(update.previous, update.desired, update.shape)}
    refused = refused_fields(seen, _wanted(update, seen), update.shape)
    # An adoption, or a recreation that state has not heard of, would explain them too.
    is_as_we_wrote_it = update.ownership.last_write is not None and len(uids_of(seen)) == 1
    if not is_as_we_wrote_it or any(path[:1] in edited or path[:2] in edited for path in refused):
        return []
    return refused


async def preview_steps(resource: LiveResource, procedure: Procedure, update: Update) -> Object:
    """The outputs that the procedure is expected to give."""
    facts = await _list_steps(resource, procedure, update)
    if facts is None:
        await resource.guard.check_write(update)
        recreates = _is_refused(update, update.stored)
        is_ordinary = False
    else:
        recreates = facts.situation.must_recreate or _is_refused(update, facts.situation.live)
        is_needed = procedure.is_needed(facts.situation.live, facts.situation.wanted)
        is_ordinary = not (recreates or is_needed or is_mid_procedure(facts.situation.live))
    outputs = await resource.predict(update, ask_server=is_ordinary)
    has_new_uid = recreates or (facts and facts.situation.live["metadata"]["uid"] != update.stored["metadata"]["uid"])
    if has_new_uid and isinstance(outputs["metadata"], dict):
        return with_metadata(outputs, uid=UNKNOWN, creationTimestamp=UNKNOWN)
    return outputs


async def take_steps(
    resource: LiveResource, procedure: Procedure, update: Update, request: ChangeRequest, *, is_rollback: bool = False
) -> Object:
    """Update's outputs."""
    executor = Executor(resource.api, procedure, update, partial(is_managed, resource), is_rollback=is_rollback)

    async def until_ready(obj: Object) -> Object:
        # By its kind's rule, whatever the resource's own wait is: the next step may stop what still serves.
        return await resource.awaiter.until_ready(resource.api, obj, WaitPolicy(), request.inputs)

    try:
        with _quoting_no_others(executor, update):
            facts = await executor.look()
            await _guard(resource, update, facts)
            plan = await executor.plan(facts.situation)
            await executor.rehearse(facts, plan)
            _warn_of_caveats(resource, plan)
            written = await executor.run(facts, plan, until_ready)
    except KubeError as error:
        is_in_doubt = isinstance(error, ClusterError) and error.in_doubt
        if not (executor.has_begun or is_in_doubt):
            raise
        raise _unfinished(resource, executor, request, error) from error
    return await resource.wait(written, request.inputs, is_update=True)


async def is_unfinished(resource: LiveResource, state: State, live: Object | None) -> bool:
    if live is None:
        return (await resource.shelf(state, None)).copy is not None
    return resource.rules.procedure is not None and is_mid_procedure(live) and is_same_object(live, state.uid)


async def saved_namesake(resource: LiveResource, new: Object) -> Object | None:
    """For a create that finds its name free: the object that an unfinished procedure has deleted, if there is one."""
    procedure = resource.rules.procedure
    if procedure is None:
        return None

    async def has_vanished() -> bool:
        """From another resource, as after a rename. If this one is being replaced, its delete has seen to that."""
        ref = Ref.of(new)
        stored = await resource.run.stack.in_same_cluster(resource.operation)
        if not any(each.stands_for(ref) and each.urn != resource.record.urn.text for each in stored):
            return False
        live = await resource.api.find(ref)
        return live is None or is_terminating(live)

    shelf = await read_shelf_if_allowed(resource.api, procedure, new, None, has_vanished=has_vanished)
    return shelf.copy.latest if shelf.copy else None


async def is_managed(resource: LiveResource, other: Object) -> bool:
    return await resource.run.stack.is_known_to_have(Ref.of(other), resource.operation, uid=other["metadata"]["uid"])


async def warn_of_outage(resource: LiveResource, old: Object, propagation: str | None) -> None:
    """For a workload that no procedure spares, and that is deleted before its successor is created."""
    if propagation == "Orphan":
        resource.report.warn(f"the pods of {Ref.of(old)} go on running. Delete any that its successor does not adopt.")
        return
    with contextlib.suppress(ClusterError):
        old = await resource.api.find(Ref.of(old)) or old
    if notice := outage_notice(old):
        resource.report.warn(notice)


async def _list_steps(resource: LiveResource, procedure: Procedure, update: Update) -> Facts | None:
    """None if they cannot be known yet. An unknown input is taken to stay as it is."""
    unknown = [edit.path for edit in edits(update.previous, update.desired, update.shape) if edit.new is UNKNOWN]
    known = replace(update, desired=keeping_live(update.desired, update.previous, unknown, update.shape))
    if has_unknown(update.desired):
        resource.report.warn(f"{update.ref} may {procedure.prospect}, by steps that depend on unknown inputs.")
    if has_unknown(known.desired):
        return None
    executor = Executor(resource.api, procedure, known, partial(is_managed, resource))
    try:
        with _quoting_no_others(executor, known):
            facts = await executor.look()
            await _guard(resource, known, facts)
            plan = await executor.plan(facts.situation)
            if resource.settings.dry_run and known == update and await may_write(resource, update.ref):
                await executor.rehearse(facts, plan)
    except (*NO_WAY_TO_CLUSTER, Forbidden) as error:
        resource.report.warn(f"{update.ref} may {procedure.prospect}. The steps could not be planned: {error}")
        return None
    announce(resource, f"The update of {update.ref}", plan)
    return facts


def announce(resource: LiveResource, subject: str, plan: Plan) -> None:
    lines = [step.summary for step in plan.steps if not isinstance(step, Await | WriteInputs)]
    if lines:
        numbered = (f"  {number}. {line}" for number, line in enumerate(lines, 1))
        resource.report.info("\n".join([f"{subject} will:", *numbered]))
    _warn_of_caveats(resource, plan)


async def may_write(resource: LiveResource, ref: Ref) -> bool:
    """An account that may only read can preview, and its rights say nothing of the update's."""
    try:
        await resource.api.merge_patch(ref, {}, manager=BOOKKEEPER, dry_run=True)
    except ClusterError as error:
        if isinstance(error, Forbidden) and (cause := obstacle(error)):
            resource.report.warn_once(f"the server did not check this resource, or others like it: {cause}.")
            return False
    return True


@contextlib.contextmanager
def _quoting_no_others(executor: Executor, update: Update) -> Iterator[None]:
    """A recreation sends what other resources have put in the object, and the server may quote any of it."""
    try:
        yield
    except KubeError as error:
        if isinstance(error, ApiError) or isinstance(error.__cause__, ApiError):
            others = Redactor(public_outputs(executor.last_seen, update.ownership, update.desired))
            error.args = (others.redact(error.args[0]),)
        raise


async def _guard(resource: LiveResource, update: Update, facts: Facts) -> None:
    """By the saved copy, if the object has gone."""
    situation = facts.situation
    rewrite = Rewrite(situation.live, situation.wanted, update.previous)
    await resource.guard.check_rewrite(rewrite, update.desired, takes_procedures=True)


def _warn_of_caveats(resource: LiveResource, plan: Plan) -> None:
    for caveat in plan.caveats:
        resource.report.warn(f"{caveat}.")


def _is_refused(update: Update, seen: Object) -> bool:
    return bool(refused_fields(seen, _wanted(update, seen), update.shape))


def _wanted(update: Update, seen: Object) -> Object:
    desired = keeping_live(update.desired, seen, update.ignored, update.shape)
    return dict(three_way(update.previous, desired, seen, update.shape))


def _unfinished(resource: LiveResource, executor: Executor, request: ChangeRequest, error: KubeError) -> PartialFailure:
    """Partial state makes the engine come back, even if the user now reverts the edit."""
    reasons = [str(error), _GO_ON]
    if written := executor.written:
        # No wait has screened this status for secrets, and it is out of date.
        state = State(written.live | {"status": {}}, written.ownership, unready=True, unrecorded_inputs=request.inputs)
        return PartialFailure(request.id, state.outputs(request.inputs), reasons, request.inputs)
    stored = resource.load(request.old_outputs).outputs(request.old_inputs)
    return PartialFailure(request.id, stored, reasons, request.old_inputs)
