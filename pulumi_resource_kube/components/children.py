"""Turning manifests into a component's children, and registering them in order."""

import asyncio
from collections.abc import Callable, Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Forbidden, KindNotServed
from pulumi_resource_kube.components.context import Call, ComponentContext
from pulumi_resource_kube.kinds.catalog import USUAL_VERSIONS, definition_in, kinds_alias_tokens
from pulumi_resource_kube.kinds.rules import Definition, StartOrder
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.manifests.ordering import (
    Graph,
    Identity,
    Operators,
    ahead_of,
    by_identity,
    operators,
    prerequisites,
)
from pulumi_resource_kube.model.annotations import SKIP_AWAIT
from pulumi_resource_kube.model.refs import Kind, Ref, Urn
from pulumi_resource_kube.model.tasks import side_by_side
from pulumi_resource_kube.model.values import Object, opened
from pulumi_resource_kube.model.verbs import Child, Registered
from pulumi_resource_kube.run.command import engine_command
from pulumi_resource_kube.schema.builtin import builtin_scope

Mark = Callable[[Manifest], Object]

# How long a child keeps to an order that is only likely to be right. An operator may need one of its own custom
# resources to become ready, and a webhook that refuses a Role may need the fix that is in a Deployment.
_PATIENCE_SECONDS = 30
# Up to this many dependencies on operators for each child, a barrier would cost more attention than it saves state.
_MOST_DIRECT_DEPENDENCIES = 8


class KindFacts(Struct, frozen=True):
    namespaced: bool
    earlier_tokens: Sequence[str]
    custom: bool


class Plan(Struct, frozen=True):
    """Children by the object that each stands for, and what each must wait for."""

    children: dict[Identity, Child]
    graph: Graph
    operators: Operators

    def without(self, dropped: set[Identity]) -> "Plan":
        children = {key: child for key, child in self.children.items() if key not in dropped}
        graph = {key: needs - dropped for key, needs in self.graph.items() if key not in dropped}
        return Plan(children, graph, Operators(self.operators.resources - dropped, self.operators.parts - dropped))


async def without_twins(manifests: Sequence[Manifest], context: ComponentContext) -> Sequence[Manifest]:
    """Under `forgives_mistakes`, only the last manifest of each object. Otherwise `plan_children` refuses a second."""
    if not context.settings.forgives_mistakes:
        return manifests
    facts = await learn_kinds(manifests, context)
    last: dict[Identity, Manifest] = {}
    for manifest in manifests:
        identity = Identity.of(manifest.placed(context.default_namespace, facts[manifest.kind].namespaced).ref)
        if identity in last:
            context.warn(f"{identity} is defined in {last[identity].origin} and in {manifest.origin}. The last wins.")
        last[identity] = manifest
    return list(last.values())


async def plan_children(manifests: Sequence[Manifest], mark: Mark, context: ComponentContext) -> Plan:
    """`mark` gives a manifest's body with its secret markers."""
    facts = await learn_kinds(manifests, context)
    namespace = context.default_namespace
    skip_await = context.inputs.flag("skipAwait")
    placed, planned = [], {}
    for written in manifests:
        written.check_types()
        kind = facts[written.kind]
        manifest = written.placed(namespace, kind.namespaced)
        body = replace(written, body=mark(written)).placed(namespace, kind.namespaced).body
        name, *earlier_names = (context.prefix + name for name in _names(written, kind, namespace))
        child = Child(
            manifest.kind.token(),
            name,
            _unawaited(body) if skip_await else body,
            kind.earlier_tokens,
            earlier_names=earlier_names,
        )
        planned[Identity.of(manifest.ref)] = child
        placed.append(manifest)
    objects = by_identity(placed)
    graph = prerequisites(objects)
    return Plan(planned, graph, operators(objects, graph))


def _unawaited(marked: Object) -> Object:
    annotations = opened(marked["metadata"].get("annotations")) or {}
    return marked | {"metadata": marked["metadata"] | {"annotations": annotations | {SKIP_AWAIT: "true"}}}


def _names(written: Manifest, kind: KindFacts, namespace: str) -> list[str]:
    """The child's name, then the one it had if its kind's scope was unknown, and guessed wrong, in an earlier run."""
    ref = written.ref
    if ref.namespace:
        return [ref.id]
    placed = f"{namespace}/{ref.name}"
    names = [placed, ref.name] if kind.namespaced else [ref.name, placed]
    return names if kind.custom else names[:1]


async def register_children(plan: Plan, context: ComponentContext) -> dict[Identity, Registered]:
    """Register each child as soon as those it needs are ready.

    One whose prerequisite failed is registered too. The engine skips it, and would delete it if it were left out.
    """
    # The engine asks nothing about a child that it skips, and may still delete the Release that has its object.
    record = context.run.record(Urn.parse(context.urn))
    for each in plan.children:
        context.run.want(record, Ref(Kind(each.group, "", each.kind), each.namespace or None, each.name))

    arrivals = {identity: context.run.arrival(each.token, each.name) for identity, each in plan.children.items()}

    async def turn_of(order: StartOrder) -> None:
        for earlier in ahead_of(order, plan.graph, plan.operators):
            await arrivals[earlier].wait()

    async def operators_urns() -> list[str]:
        """Of the parts that are ready in time."""
        await asyncio.wait([all_parts], timeout=None if context.request.preview else _PATIENCE_SECONDS)
        urns = [part.result().urn for part in parts if part.done()]
        return await context.through_barrier(barrier, urns) if barrier else urns

    async def register(identity: Identity) -> Registered:
        try:
            urns = [(await tasks[needed]).urn for needed in sorted(plan.graph[identity])]
            if identity in plan.operators.resources:
                urns += await operators_urns()
            await asyncio.wait([turns[identity.rules.start_order]], timeout=_PATIENCE_SECONDS)
            return await context.register(replace(plan.children[identity], depends_on=urns))
        finally:
            arrivals[identity].set()  # A child that is skipped, or has another provider, gets no Check here.

    barrier = _barrier_for(plan, context)
    turns = {order: asyncio.create_task(turn_of(order)) for order in StartOrder}
    tasks = {identity: asyncio.create_task(register(identity)) for identity in plan.children}
    parts = [tasks[part] for part in sorted(plan.operators.parts)]
    all_parts = asyncio.gather(*parts, return_exceptions=True)
    # A failure is raised only when nothing is under way any more, so that the engine records all that was done.
    await asyncio.gather(*tasks.values(), return_exceptions=True)
    return {identity: tasks[identity].result() for identity in plan.children}


def _barrier_for(plan: Plan, context: ComponentContext) -> int | None:
    """Its number. With no barrier, state lists each part of the operators once for each custom resource."""
    pairs = len(plan.operators.resources) * len(plan.operators.parts)
    stored = context.deployed.barrier if context.deployed else None
    before = context.deployed.objects.keys() if context.deployed else set()
    # The engine orders deletes only through what it also deletes, so a barrier must go with any part behind it.
    drops_part = any(not each.rules.is_custom for each in before - plan.children.keys())
    if pairs and stored and not drops_part:
        return stored
    # A new one must not be a run's only change, nor be left out of a run that deploys what depends on it.
    is_changing = drops_part or not (plan.operators.resources | plan.operators.parts).issubset(before)
    command = engine_command()
    if not is_changing or (command and command.is_selective):
        return None
    return (stored or 0) + 1 if pairs > _MOST_DIRECT_DEPENDENCIES * len(plan.children) else None


async def hold(context: ComponentContext, but: Collection[Identity] = ()) -> list[Registered]:
    """Register the stored children as they are, and give the objects. The engine would delete any that was left out."""
    deployed = context.deployed
    if deployed is None:
        return []
    if deployed.barrier:
        await context.through_barrier(deployed.barrier, [])
    held = [child for identity, child in deployed.objects.items() if identity not in but]
    children = [each.unchanged(context.prefix) for each in [*held, *deployed.stages.values()]]
    registered = await asyncio.gather(*map(context.register, children))
    return registered[: len(held)]


async def learn_kinds(manifests: Sequence[Manifest], context: Call) -> dict[Kind, KindFacts]:
    definitions = {defined.group_kind: defined for each in manifests if (defined := definition_in(each.body))}
    kinds = dict.fromkeys(manifest.kind for manifest in manifests)
    facts = await side_by_side(_facts(kind, definitions.get(kind.group_kind), context) for kind in kinds)
    return dict(zip(kinds, facts, strict=True))


async def _facts(kind: Kind, definition: Definition | None, context: Call) -> KindFacts:
    if (known := builtin_scope(kind)) is not None:
        return KindFacts(known, kinds_alias_tokens(kind), custom=False)
    discovered = await context.ask_cluster(lambda api: _discover(api, kind))
    namespaced, served = discovered or (True, [])
    if definition:
        namespaced, served = definition.namespaced, [*served, *definition.versions]
    return KindFacts(namespaced, kinds_alias_tokens(kind, versions=[*served, *USUAL_VERSIONS]), custom=True)


async def _discover(api: Api, kind: Kind) -> tuple[bool, list[str]] | None:
    try:
        served = await api.served_versions(kind)
        return (await api.is_namespaced(served[0]), [each.version for each in served]) if served else None
    except (KindNotServed, Forbidden):
        return None
