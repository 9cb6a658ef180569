"""Keeping a component's stored children in a run that cannot tell them. The engine would delete any that it missed."""

from collections.abc import Collection

from msgspec.structs import replace

from pulumi_resource_kube.components.children import Plan, register_in_order
from pulumi_resource_kube.components.context import ComponentContext
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.manifests.ordering import Graph, Identity, operators, prerequisites
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import with_metadata
from pulumi_resource_kube.model.values import reveal
from pulumi_resource_kube.model.verbs import Registered

# Of a Chart's hooks, in their order.
_EARLY_STAGES = ("generated-hooks", "pre-hooks")
_LAST_STAGE = "post-hooks"


async def hold(context: ComponentContext, but: Collection[Identity] = ()) -> list[Registered]:
    """Register the stored children as they are, and give the objects.

    The engine replaces their dependencies, which a destroy goes by, and does not show them. So we work them out again.
    """
    deployed = context.deployed
    if deployed is None:
        return []
    objects = {identity: Manifest(reveal(each.outputs)) for identity, each in deployed.objects.items()}
    children = {identity: each.unchanged(context.prefix) for identity, each in deployed.objects.items()}
    stages = {name: each.unchanged(context.prefix) for name, each in deployed.stages.items()}
    graph = _order_among(objects)
    plan = Plan(children, graph, operators(objects, graph)).without(set(but))
    early = [stages[name] for name in _EARLY_STAGES if name in stages]

    registered = await register_in_order(plan.after_stages(early), context, deployed.barrier)
    if deployed.barrier:
        await context.through_barrier(deployed.barrier, [])  # It may be that no held child depends on it.
    if _LAST_STAGE in stages:
        await context.register(replace(stages[_LAST_STAGE], depends_on=[each.urn for each in registered.values()]))
    return [registered[identity] for identity in plan.children]


def _order_among(objects: dict[Identity, Manifest]) -> Graph:
    try:
        return prerequisites(objects)
    except KubeError:
        # An annotation names an object that a transform has moved, or that is not in state.
        bare = {identity: Manifest(with_metadata(each.body, annotations={})) for identity, each in objects.items()}
        return prerequisites(bare)
