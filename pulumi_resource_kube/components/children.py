"""Turning manifests into a component's children, and registering them in order."""

import asyncio
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Forbidden, KindNotServed
from pulumi_resource_kube.components.barrier import next_barrier
from pulumi_resource_kube.components.context import Call, ComponentContext
from pulumi_resource_kube.components.deployed import Deployed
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
from pulumi_resource_kube.model.refs import HOOKS, Kind, Ref, Urn
from pulumi_resource_kube.model.tasks import side_by_side
from pulumi_resource_kube.model.values import Object, opened
from pulumi_resource_kube.model.verbs import Child, Registered
from pulumi_resource_kube.run.command import engine_command
from pulumi_resource_kube.schema.builtin import builtin_scope

Mark = Callable[[Manifest], Object]

# How long a child keeps to an order that is only likely to be right. An operator may need one of its own custom
# resources to become ready, and a webhook that refuses a Role may need the fix that is in a Deployment.
_PATIENCE_SECONDS = 30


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

    def after_stages(self, stages: Sequence[Child]) -> "Plan":
        """With stages of hooks, one after another, between the CRDs and namespaces and the other objects."""
        groundwork = {key for key, needs in self.graph.items() if key.rules.is_groundwork and not needs}
        children = dict(self.children)
        graph = {}
        last: set[Identity] = set()
        for stage in stages:
            key = stage_identity(stage)
            children[key] = stage
            graph[key] = groundwork | last
            last = {key}
        graph |= {key: needs if key in groundwork else needs | last for key, needs in self.graph.items()}
        return Plan(children, graph, self.operators)


def stage_identity(stage: Child) -> Identity:
    return Identity.of(Ref(HOOKS, None, stage.name))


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
    deployed = context.deployed or Deployed({}, {}, {})
    is_selective = engine_command().is_selective
    barrier = next_barrier(
        deployed.barrier, deployed.objects.keys(), plan.children.keys(), plan.operators, is_selective=is_selective
    )
    return await register_in_order(plan, context, barrier)


async def register_in_order(plan: Plan, context: ComponentContext, barrier: int | None) -> dict[Identity, Registered]:
    """Register each child as soon as those it needs are ready.

    One whose prerequisite failed is registered too. The engine skips it, and would delete it if it were left out.
    """
    # The engine asks nothing about a child that it skips, and may still delete the resource that has its object.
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

    turns = {order: asyncio.create_task(turn_of(order)) for order in StartOrder}
    tasks = {identity: asyncio.create_task(register(identity)) for identity in plan.children}
    parts = [tasks[part] for part in sorted(plan.operators.parts)]
    all_parts = asyncio.gather(*parts, return_exceptions=True)
    # A failure is raised only when nothing is under way any more, so that the engine records all that was done.
    await asyncio.gather(*tasks.values(), return_exceptions=True)
    registered = {identity: tasks[identity].result() for identity in plan.children}
    record.is_held_up |= any(each.failed for each in registered.values())
    return registered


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
