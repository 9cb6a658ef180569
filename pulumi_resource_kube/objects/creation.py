"""Making an object, or finding that its name is taken."""

from collections.abc import Sequence

from msgspec.structs import replace

from pulumi_resource_kube.apply.create import AlreadyExists, Create, StillTerminating
from pulumi_resource_kube.apply.write import Written
from pulumi_resource_kube.cluster.errors import Forbidden, Invalid
from pulumi_resource_kube.model.annotations import options_of
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Ref, known_ref
from pulumi_resource_kube.model.values import UNKNOWN, Object, dig
from pulumi_resource_kube.model.verbs import Created, CreateRequest
from pulumi_resource_kube.objects import inheriting, replacement, rollback, takeover
from pulumi_resource_kube.objects.live import LiveResource
from pulumi_resource_kube.objects.rolling import roll_after_replacement
from pulumi_resource_kube.ownership.lineage import is_mid_procedure
from pulumi_resource_kube.readiness.status import is_terminating
from pulumi_resource_kube.run.naming import has_generated_name
from pulumi_resource_kube.run.state import uid_of


async def create_or_adopt(
    resource: LiveResource, create: Create, request: CreateRequest, go_back: rollback.WayBack
) -> Created:
    if resource.rules.holds_data(create.desired):
        resource.run.new_stores.append(create.desired)
    if found := await takeover.namesake(resource, create):
        if create.adopt_uid and await takeover.is_replacement(resource, create, found):
            create = replace(create, adopt_uid=None)
        if create.adopts(found):
            _reserve_name(resource, create)
            return await takeover.adopt(resource, create, found, request, go_back)
        if is_mid_procedure(found):
            resource.record.is_held_up = True
            raise takeover.half_way(create.ref)
    earlier = await _made_earlier(resource, create)
    if create.may_adopt:
        await resource.guard.check_write(create)
    if request.preview:
        await roll_after_replacement(resource, create, None, request.inputs)
        predicted = await _preview_creation(resource, create, earlier)
        await inheriting.preview(resource, create)
        return Created("", predicted)
    await inheriting.take_steps(resource, create)
    written = await _send_creation(resource, create, request.inputs)
    resource.record.ownership = written.ownership
    resource.run.stands_for(resource.record, uid_of(written.live))
    outputs = await resource.wait(written, request.inputs, is_update=False)
    await roll_after_replacement(resource, create, outputs, request.inputs)
    return Created(Ref.of(written.live).id, outputs)


async def _made_earlier(resource: LiveResource, create: Create) -> list[Object]:
    """Warn of objects that this resource made under other generated names, which no clash of names will show.

    Only where a run can be interrupted in a wait, or data is at stake, is that worth a request.
    """
    old = resource.replaced()
    namespace = dig(create.desired, "metadata", "namespace")
    may_wait = resource.rules.readiness or options_of(create.desired).wait_for or resource.settings.await_all
    found = [old] if old else []
    if not (may_wait or resource.may_hold_data) or not has_generated_name(create.desired) or namespace is UNKNOWN:
        return found
    listing = await resource.run.listings[resource.kind, namespace].get(
        lambda: replacement.list_metadata(resource.api, resource.kind, namespace)
    )
    for listed in listing:
        uid = listed["metadata"]["uid"]
        is_accounted_for = resource.run.standing_for(uid) or (old and uid == uid_of(old))
        if is_accounted_for or not replacement.was_made_by(listed, create.ownership.holder):
            continue
        live = await resource.api.find(Ref.of(listed))
        if live and not is_terminating(live):
            loss = await resource.guard.loss(live, [create.desired])
            is_stored = await resource.run.stack.is_known_to_have(Ref.of(live), resource.operation)
            if loss or not is_stored:
                resource.report.warn(replacement.leftover_notice(resource.api, Ref.of(live), loss, is_stored=is_stored))
            found.append(live)
    return found


async def _send_creation(resource: LiveResource, create: Create, inputs: Object) -> Written:
    while True:
        try:
            return await resource.send(create, inputs)
        except StillTerminating as error:
            await resource.awaiter.until_gone(resource.api, error.live)
        except AlreadyExists as error:
            resource.record.is_held_up = not error.is_own
            raise


def _reserve_name(resource: LiveResource, create: Create) -> None:
    """In a preview, where the first of two new resources leaves no object for the second to run into."""
    ref = known_ref(create.desired) if create.dry_run else None
    if ref and (first := resource.run.reserve(resource.record, (ref.kind.group_kind, ref.id))) is not resource.record:
        raise KubeError(f'{ref} is also declared by resource "{first.urn.name}". Rename one, or make one a Patch.')


async def _preview_creation(resource: LiveResource, create: Create, earlier: Sequence[Object]) -> Object:
    _reserve_name(resource, create)
    ref = known_ref(create.desired)
    old = resource.replaced() if resource.record.deletes_first else None
    if ref and (resource.run.is_replacing_namespace(ref.namespace) or (old and Ref.of(old).id == ref.id)):
        # What holds the name will be gone by then, and Check has had the server validate the new object.
        return await resource.predict(create, ask_server=False)
    try:
        return await resource.predict(create)
    except StillTerminating:
        resource.report.warn(f"the update will wait for the old {ref} to finish deleting.")
    except AlreadyExists as error:
        if not error.may_be_replaced:
            raise
        resource.report.warn(f"{error}\nUnless this run deletes it first, the update will stop here.")
    except (Invalid, Forbidden) as error:
        if not (holder := next((each for each in earlier if replacement.is_held_by_replaced(error, each)), None)):
            raise
        resource.report.warn(
            f"{Ref.of(holder)} holds what its successor needs: {error}\n"
            "Unless the resource has the deleteBeforeReplace option, the update will stop here."
        )
    return await resource.predict(create, ask_server=False)
