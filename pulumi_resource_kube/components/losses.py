"""A component knows its old children, so it can see stored data go before the engine deletes anything."""

from msgspec.structs import replace

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.components.children import Plan
from pulumi_resource_kube.components.context import ComponentContext
from pulumi_resource_kube.components.deployed import StoredChild
from pulumi_resource_kube.model.tasks import side_by_side
from pulumi_resource_kube.model.values import Object, reveal
from pulumi_resource_kube.ownership.lineage import is_same_object
from pulumi_resource_kube.ownership.managers import adopter
from pulumi_resource_kube.run.state import stored_ownership

_HOW_TO_KEEP = "first deploy those objects with the retainOnDelete option, by a transform"


async def refuse_losses(plan: Plan, context: ComponentContext) -> None:
    before = context.deployed.objects if context.deployed else {}
    dropped = [child for identity, child in before.items() if identity not in plan.children and not child.is_retained]
    added = [reveal(child.inputs) for identity, child in plan.children.items() if identity not in before]

    async def check(api: Api) -> None:
        going = {(child.kind.group_kind, child.ref.id) for child in dropped}
        guard = replace(context.run.data_guard(api), going=going)
        guarded = [child for child in dropped if guard.guards_delete(reveal(child.outputs))]
        lives = await side_by_side(_still_ours(api, child, context) for child in guarded)
        found = {child.urn.text: live for child, live in zip(guarded, lives, strict=True) if live}
        if await guard.losses(found.values(), added):
            retained = await context.run.stack.retained(api.operation)
            doomed = [live for urn, live in found.items() if urn not in retained]
            await guard.check_removals(doomed, added, f"deletes objects of {context.request.name}", _HOW_TO_KEEP)

    if dropped:
        await context.ask_cluster(check)


async def _still_ours(api: Api, child: StoredChild, context: ComponentContext) -> Object | None:
    """The live object, unless the child's Delete would leave it to another resource."""
    live = await api.find_at_any_version(child.ref)
    if live is None or not is_same_object(live, child.uid) or context.run.standing_for(live["metadata"]["uid"]):
        return None
    if context.run.outlives_its_chart(live):
        return None
    return None if adopter(live, stored_ownership(child.outputs, child.urn, patch=False).holder) else live
