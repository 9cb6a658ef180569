"""Placing a Chart's hooks before and after its other objects."""

from collections.abc import Sequence
from typing import Any

from pulumi_resource_kube.components.children import Mark, Plan, place, register_children
from pulumi_resource_kube.components.context import Context
from pulumi_resource_kube.components.helm.hook_rules import events_of
from pulumi_resource_kube.components.helm.hook_stage import HOOKS_TOKEN, stored_refs
from pulumi_resource_kube.components.kinds import learn_kinds
from pulumi_resource_kube.components.manifests import Manifest
from pulumi_resource_kube.components.ordering import Identity
from pulumi_resource_kube.model.annotations import LONGEST_MANAGER_BYTES
from pulumi_resource_kube.model.refs import CRD, JOB, NAMESPACE, SECRET, Kind, Ref, Urn
from pulumi_resource_kube.model.registration import Child, Registered
from pulumi_resource_kube.model.values import UNKNOWN, Object, Secret, reveal
from pulumi_resource_kube.schema.builtin import is_builtin

_FIRST_STAGE = Identity("helm.sh", "Hooks", "", "pre")
_GROUNDWORK = (CRD.group_kind, NAMESPACE.group_kind)
_WITNESSES = 3


async def deploy_with_hooks(
    plan: Plan, written: Sequence[Manifest], mark: Mark, output: Any, context: Context
) -> list[Registered]:
    """CRDs and namespaces, the first stage, the other objects, the second stage. `output` is the fingerprint."""
    hooks = await _placed(written, mark, context)
    pre, post = (
        [hook for hook, plain in zip(hooks, written, strict=True) if events_of(plain) & events]
        for events in ({"pre-install", "pre-upgrade"}, {"post-install", "post-upgrade"})
    )
    groundwork = {key for key, needs in plan.graph.items() if key[:2] in _GROUNDWORK and not needs}
    release = f"{await context.default_namespace()}/{context.inputs.text('name') or context.request.name}"
    witnesses = _witnesses(plan, groundwork)
    shared = {"release": release, "chartOutput": output, "manager": _manager(context), "witnesses": witnesses}

    def stage(name: str, own: Sequence[Manifest], **inputs: Any) -> Object:
        return shared | inputs | {"stage": name, "hooks": [_with_secret_data(hook.body) for hook in own]}

    later = stored_refs(hook.ref for hook in post if hook.body["metadata"].get("name"))
    first = Child(HOOKS_TOKEN, f"{context.prefix}pre-hooks", stage("pre", pre, laterHooks=later))
    graph = {key: needs if key in groundwork else needs | {_FIRST_STAGE} for key, needs in plan.graph.items()}
    registered = await register_children(
        Plan(plan.children | {_FIRST_STAGE: first}, graph | {_FIRST_STAGE: groundwork}), context
    )
    inputs = stage("post", post, firstEvent=registered[_FIRST_STAGE].outputs.get("firstEvent", UNKNOWN))
    everything = [each.urn for each in registered.values()]
    second = Child(HOOKS_TOKEN, f"{context.prefix}post-hooks", inputs, depends_on=everything)
    await context.registrar.child(context.urn, second)
    return [registered[identity] for identity in plan.children]


async def _placed(hooks: Sequence[Manifest], mark: Mark, context: Context) -> list[Manifest]:
    facts, namespace = await learn_kinds(hooks, context), await context.default_namespace()
    for hook in hooks:
        hook.check_types()
    return [place(Manifest(mark(hook), hook.origin), facts[hook.kind], namespace) for hook in hooks]


def _manager(context: Context) -> str:
    urn = Urn.parse(context.urn)
    name = f"pulumi-kube/{urn.project}/{urn.stack}/{urn.name}-hooks"
    return name.encode()[:LONGEST_MANAGER_BYTES].decode(errors="ignore")


def _witnesses(plan: Plan, groundwork: set[Identity]) -> list[Object]:
    """Objects that exist just as long as the chart is installed. Built-in kinds can always be read."""
    refs = [
        Ref(Kind.from_token(child.token), identity.namespace or None, identity.name)
        for identity, child in plan.children.items()
        if identity not in groundwork and not child.retain_on_delete and identity[:2] != JOB.group_kind
    ]
    return stored_refs(sorted(refs, key=lambda ref: not is_builtin(ref.kind))[:_WITNESSES])


def _with_secret_data(body: Object) -> Object:
    if Kind.of(body) != SECRET:
        return body
    return body | {key: Secret(reveal(body[key])) for key in ("data", "stringData") if key in body}
