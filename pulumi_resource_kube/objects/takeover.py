"""A new resource whose object needs a procedure: another run left it half way, or the program differs from it.

That comes of a rename, of `--replace`, and of state that has lost the resource. While a procedure has the object
deleted its name is free, and one made from the program alone would adopt the pods without an autoscaler's count.
"""

import contextlib

from msgspec.structs import replace

from pulumi_resource_kube.apply.create import Create
from pulumi_resource_kube.apply.update import Update
from pulumi_resource_kube.cluster.errors import ClusterError
from pulumi_resource_kube.kinds.steps import Procedure
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Ref, known_ref
from pulumi_resource_kube.model.values import Object, has_unknown
from pulumi_resource_kube.model.verbs import ChangeRequest, Created, CreateRequest
from pulumi_resource_kube.objects import day_two
from pulumi_resource_kube.objects.live import LiveResource
from pulumi_resource_kube.ownership.handover import claiming_release
from pulumi_resource_kube.ownership.lineage import is_mid_procedure
from pulumi_resource_kube.procedures.saved_copy import place_of_copy, read_shelf_if_allowed
from pulumi_resource_kube.readiness.status import is_terminating
from pulumi_resource_kube.run.naming import has_generated_name
from pulumi_resource_kube.run.state import State


async def by_procedure(
    resource: LiveResource, procedure: Procedure, create: Create, request: CreateRequest
) -> Created | None:
    """None if an ordinary create or adoption will do."""
    update = await _adoption(resource, procedure, create)
    if update is None:
        return None
    as_imported = State(update.stored, update.ownership).outputs(request.inputs)
    if request.preview:
        return Created("", await day_two.preview_steps(resource, procedure, update))
    change = ChangeRequest(request.urn, update.ref.id, request.inputs, request.inputs, as_imported)
    _stand_for(resource, as_imported)
    outputs = await day_two.take_steps(resource, procedure, update, change)
    _stand_for(resource, outputs)
    return Created(update.ref.id, outputs)


async def _adoption(resource: LiveResource, procedure: Procedure, create: Create) -> Update | None:
    found = await _namesake(resource, procedure, create)
    if found is None:
        return None
    if not create.adopts(found):
        resource.record.name_is_taken = True
        raise _half_way(create.ref)
    update = replace(create.as_update(), previous=create.desired, stored=found)
    if is_mid_procedure(found):
        return update
    # An ordinary adoption also keeps the object from the uninstall of its Release.
    return update if day_two.is_covered(procedure, update) and not claiming_release(found) else None


async def _namesake(resource: LiveResource, procedure: Procedure, create: Create) -> Object | None:
    """The object to adopt, or the saved copy of one."""
    if known_ref(create.desired) is None or has_generated_name(create.desired):
        return None
    if resource.record.replaced and resource.record.deletes_first:
        return None  # The delete takes any copy with it.
    if not create.dry_run:
        return await _look(resource, procedure, create)
    if create.may_adopt and not has_unknown(create.desired):
        with contextlib.suppress(ClusterError):
            return await _look(resource, procedure, create)
    return None


async def _look(resource: LiveResource, procedure: Procedure, create: Create) -> Object | None:
    live = await resource.api.find(create.ref) if create.may_adopt else None
    if live and not is_terminating(live):
        return live if create.adopts(live) else None
    copy = (await read_shelf_if_allowed(resource.api, procedure, create.desired, None)).copy
    return copy.latest if copy else None


def _stand_for(resource: LiveResource, outputs: Object) -> None:
    state = resource.load(outputs)
    resource.record.ownership = state.ownership
    resource.run.stands_for(resource.record, state.uid)


def _half_way(ref: Ref) -> KubeError:
    return KubeError(
        f"an update of {ref} stopped half way, and {place_of_copy(ref)} holds its saved copy. Made from the program "
        "alone, it would lose what others had set in it. Nothing was changed.\n"
        "If you renamed or moved the resource, give it an alias for its old name. If it is being replaced, finish its "
        "update first.\n"
        "To finish the update under this resource, run `PULUMI_K8S_UPSERT_EXISTING_OBJECTS=true pulumi up`."
    )
