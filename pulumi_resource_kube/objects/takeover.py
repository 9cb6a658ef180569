"""A new resource that adopts an object. That is an update of the object as it was found, with an update's guards.

It may also be one that a procedure has left half way, after a rename, a `--replace` or a loss of state. While a
procedure has the object deleted its name is free, and one made from the program alone would adopt the pods without an
autoscaler's count.
"""

import contextlib
from typing import Any

from msgspec.structs import replace

from pulumi_resource_kube.apply.create import Create
from pulumi_resource_kube.apply.update import Update
from pulumi_resource_kube.cluster.errors import ClusterError, Forbidden
from pulumi_resource_kube.diffing.defaults import with_defaults
from pulumi_resource_kube.diffing.importing import authored_inputs
from pulumi_resource_kube.foresight.program import Planned
from pulumi_resource_kube.kinds.rules import Rewrite
from pulumi_resource_kube.model.errors import KubeError, PartialFailure
from pulumi_resource_kube.model.paths import Path, format_path
from pulumi_resource_kube.model.refs import Ref, known_ref
from pulumi_resource_kube.model.values import Object, dig, has_unknown, opened, secret_scalars
from pulumi_resource_kube.model.verbs import ChangeRequest, Created, CreateRequest
from pulumi_resource_kube.objects import day_two, rollback
from pulumi_resource_kube.objects.live import LiveResource
from pulumi_resource_kube.objects.rolling import modify_and_roll
from pulumi_resource_kube.ownership.lineage import is_mid_procedure
from pulumi_resource_kube.ownership.managers import applied_fields, authored_fields, was_last_held_by
from pulumi_resource_kube.procedures.saved_copy import place_of_copy
from pulumi_resource_kube.procedures.successor import refused_fields
from pulumi_resource_kube.readiness.status import is_terminating
from pulumi_resource_kube.run.naming import has_generated_name
from pulumi_resource_kube.run.state import State, remembering
from pulumi_resource_kube.waiting.awaiter import look_once
from pulumi_resource_kube.waiting.masking import redactor_of
from pulumi_resource_kube.waiting.policy import WaitPolicy
from pulumi_resource_kube.waiting.screening import settings_of


async def namesake(resource: LiveResource, create: Create) -> Object | None:
    """The object that may be adopted, or the saved copy of one. None if the name is free, or is about to be."""
    ref = known_ref(create.desired)
    if ref is None or has_generated_name(create.desired):
        return None
    if resource.record.replaced and resource.record.deletes_first:
        # The delete takes any copy with it. An update gets here only if the program has put the create first.
        return None if create.dry_run else await day_two.saved_namesake(resource, create.desired)
    if not create.dry_run:
        return await _look(resource, create)
    if create.may_adopt and not resource.run.is_replacing_namespace(ref.namespace):
        with contextlib.suppress(ClusterError):
            return await _look(resource, create)
    return None


async def is_replacement(resource: LiveResource, create: Create, found: Object) -> bool:
    """Whether the object is this resource's already. The engine tells nothing of `--replace`."""
    is_own = was_last_held_by(found, create.ownership.holder)
    return is_own and await resource.run.stack.is_known_to_have(create.ref, resource.operation)


async def adopt(
    resource: LiveResource, create: Create, found: Object, request: CreateRequest, way_back: rollback.WayBack
) -> Created:
    update = await _checked(resource, replace(create.as_update(), previous=create.desired, stored=found))
    as_found = State(found, update.ownership).outputs(request.inputs)
    change = ChangeRequest(
        request.urn, Ref.of(found).id, request.inputs, request.inputs, as_found, preview=request.preview
    )
    procedure = resource.rules.procedure
    if has_unknown(update.desired) or not (procedure and day_two.is_due(procedure, update, found)):
        procedure = None

    if request.preview:
        resource.record.adopted = as_found
        if procedure:
            return Created("", await day_two.preview_steps(resource, procedure, update))
        return Created("", await modify_and_roll(resource, update, change))

    if update.outcome:
        before = with_defaults(found, update.shape, resource.rules)
        await resource.context.holds.until_startable(resource.api, Planned(update.outcome, before))
    _mask_earlier_settings(resource, found, as_found, request.inputs)
    resource.record.ownership = replace(update.ownership, manager=update.manager)
    rolls_back = resource.rolls_back(request.inputs)
    good = await _good_template(resource, found, as_found, request.inputs) if rolls_back else None
    try:
        if procedure:
            resource.run.stands_for(resource.record, found["metadata"]["uid"])
            return Created(change.id, await day_two.take_steps(resource, procedure, update, change))
        return Created(change.id, await modify_and_roll(resource, update, change))
    except PartialFailure as failure:
        if not rolls_back:
            raise
        change = replace(change, old_outputs=remembering(as_found, lastGood=good, unready=good is None))
        raise await rollback.after_failure(resource, change, failure, way_back) from failure


def half_way(ref: Ref) -> KubeError:
    return KubeError(
        f"an update of {ref} stopped half way, and {place_of_copy(ref)} holds its saved copy. Made from the program "
        "alone, it would lose what others had set in it. Nothing was changed.\n"
        "If you renamed or moved the resource, give it an alias for its old name. If it is being replaced, finish its "
        "update first.\n"
        "To finish the update under this resource, run `PULUMI_K8S_UPSERT_EXISTING_OBJECTS=true pulumi up`."
    )


async def _look(resource: LiveResource, create: Create) -> Object | None:
    live = None
    if create.may_adopt:
        try:
            live = await resource.api.find(create.ref)
        except Forbidden:
            if create.dry_run:
                resource.report.warn_once(
                    f"this account may not read a {create.ref.kind.name}, so the update may adopt what is shown as new."
                )
    if live and not is_terminating(live):
        return live
    return await day_two.saved_namesake(resource, create.desired)


async def _checked(resource: LiveResource, update: Update) -> Update:
    """With its outcome, unless that would lose data or needs a new object. A procedure judges its own remains."""
    live = update.stored
    if is_mid_procedure(live) or has_unknown(update.desired):
        return update
    # Conflicts are for the server to find.
    after = await replace(update, force=True).expected(resource.api, live)
    outcome = with_defaults(after, update.shape, resource.rules)
    rewrite = Rewrite(live, outcome, update.previous)
    await resource.guard.check_rewrite(rewrite, update.desired, takes_procedures=True)

    procedure = resource.rules.procedure
    refused = refused_fields(live, outcome, update.shape)
    fixed = [path for path in refused if not (procedure and procedure.covers(path, live, update.desired))]
    if fixed and not await _server_accepts(resource, update):
        raise _needs_new_object(update.ref, fixed)
    return replace(update, outcome=outcome)


def _mask_earlier_settings(resource: LiveResource, found: Object, as_found: Object, inputs: Object) -> None:
    """A new pod may quote the password that Helm or another stack had given the old ones."""
    hidden = set(secret_scalars(as_found))
    suspects = [(name, value) for name, value in settings_of(found, ()) if value in hidden]
    if suspects:
        resource.operation.redactions.append(redactor_of(inputs, suspects=suspects).redact)


async def _good_template(resource: LiveResource, found: Object, as_found: Object, inputs: Object) -> Any:
    """The pod template as an import would give it, with its markers. None unless the workload is ready."""
    _, reasons = await look_once(resource.api, found, WaitPolicy(), inputs)
    if reasons:
        return None
    authored = authored_inputs(found, authored_fields(found), resource.shape, applied=applied_fields(found))
    marked = resource.conceal(authored, inputs, resource.conceal(as_found, inputs))
    return dig(opened(marked.get("spec")), "template")


async def _server_accepts(resource: LiveResource, update: Update) -> bool:
    """What looks like an edit may be the work of a webhook, which it does again."""
    with contextlib.suppress(ClusterError):
        await replace(update, dry_run=True, force=True).send(resource.api)
        return True
    return False


def _needs_new_object(ref: Ref, fields: list[Path]) -> KubeError:
    return KubeError(
        f"{ref} was not adopted: the program differs from it in {', '.join(map(format_path, fields))}, which cannot be "
        "changed in place, and an adoption deletes nothing.\n"
        "Declare what the object has there, and adopt it. An edit after that is previewed as a replacement."
    )
