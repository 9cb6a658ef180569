"""Turning manifests into a component's children, and registering them in order."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pulumi_resource_kube.components.context import Context
from pulumi_resource_kube.components.inputs import opened
from pulumi_resource_kube.components.kinds import KindFacts, learn_kinds
from pulumi_resource_kube.components.manifests import Manifest
from pulumi_resource_kube.components.ordering import Graph, Identity, by_identity, prerequisites, starting_rank
from pulumi_resource_kube.model.annotations import SKIP_AWAIT
from pulumi_resource_kube.model.paths import Path, children, format_path
from pulumi_resource_kube.model.refs import CRD
from pulumi_resource_kube.model.registration import Child, Registered
from pulumi_resource_kube.model.values import Object

Mark = Callable[[Manifest], Object]


@dataclass(frozen=True, slots=True)
class Plan:
    """Children by the object that each stands for, and what each must wait for."""

    children: dict[Identity, Child]
    graph: Graph


async def plan_children(manifests: Sequence[Manifest], mark: Mark, context: Context) -> Plan:
    """`mark` gives a manifest's body with its secret markers."""
    facts = await learn_kinds(manifests, context)
    namespace = await context.default_namespace()
    skip_await = context.inputs.flag("skipAwait")
    placed, planned = [], {}
    for written in manifests:
        written.check_types()
        _warn_of_rounding(written, context)
        kind = facts[written.kind]
        manifest = place(written, kind, namespace)
        body = place(Manifest(mark(written), written.origin), kind, namespace).body
        name, *earlier_names = (context.prefix + name for name in _names(written, kind, namespace))
        child = Child(
            manifest.kind.token(),
            name,
            _unawaited(body) if skip_await else body,
            kind.earlier_tokens,
            earlier_names=earlier_names,
        )
        planned[Identity.of(manifest)] = child
        placed.append(manifest)
    return Plan(planned, prerequisites(by_identity(placed)))


def place(manifest: Manifest, kind: KindFacts, namespace: str) -> Manifest:
    return manifest.with_metadata(namespace=(manifest.ref.namespace or namespace) if kind.namespaced else None)


def _warn_of_rounding(manifest: Manifest, context: Context) -> None:
    # The bounds in a CRD's schema are doubles to the server too.
    if manifest.kind.group_kind != CRD.group_kind:
        for path in _inexact_numbers(manifest.body, ()):
            context.warn(str(manifest.error(f"{format_path(path)} is above 2^53, so Pulumi will round it.")))


def _inexact_numbers(value: Any, path: Path) -> Iterator[Path]:
    if isinstance(value, int) and abs(value) > 2**53:
        yield path
    for key, item in children(value):
        yield from _inexact_numbers(item, (*path, key))


def _unawaited(marked: Object) -> Object:
    annotations = opened(marked["metadata"].get("annotations")) or {}
    return marked | {"metadata": marked["metadata"] | {"annotations": annotations | {SKIP_AWAIT: "true"}}}


def _names(written: Manifest, kind: KindFacts, namespace: str) -> list[str]:
    """The child's name, then the one it had if its kind's scope was unknown, and guessed wrong, in an earlier run."""
    ref = written.ref
    if ref.namespace:
        return [ref.id]
    names = [f"{namespace}/{ref.name}", ref.name][:: 1 if kind.namespaced else -1]
    return names if kind.custom else names[:1]


async def register_children(plan: Plan, context: Context) -> dict[Identity, Registered]:
    """Register each child as soon as those it needs are ready."""

    async def register(identity: Identity) -> Registered:
        urns = [(await tasks[needed]).urn for needed in sorted(plan.graph[identity])]
        return await context.registrar.child(context.urn, replace(plan.children[identity], depends_on=urns))

    tasks = {identity: asyncio.create_task(register(identity)) for identity in sorted(plan.children, key=starting_rank)}
    # A failure is raised only when nothing is under way any more, so that the engine records all that was done.
    await asyncio.gather(*tasks.values(), return_exceptions=True)
    return {identity: tasks[identity].result() for identity in plan.children}


async def deploy(manifests: Sequence[Manifest], mark: Mark, context: Context) -> list[Registered]:
    return list((await register_children(await plan_children(manifests, mark, context), context)).values())
