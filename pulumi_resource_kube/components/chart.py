"""Chart: the objects that `helm template` renders, each a resource of its own, with its hooks before and after them."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.components.children import Mark, Plan, learn_kinds, place, plan_children, register_children
from pulumi_resource_kube.components.context import Context
from pulumi_resource_kube.helm.charts import SOURCE_INPUTS, VALUE_INPUTS, ChartSource, fetch_chart, merged_values
from pulumi_resource_kube.helm.hooks import EVENTS_RUN, events_of, is_kept, is_test, stored_refs
from pulumi_resource_kube.helm.program import Helm, flag, helm_program
from pulumi_resource_kube.helm.templating import Template, fingerprint, is_in_crds_folder
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.manifests.objects import Manifest, read_manifests
from pulumi_resource_kube.manifests.ordering import Identity
from pulumi_resource_kube.manifests.programs import ProgramFailed, find_program, run_program
from pulumi_resource_kube.manifests.yaml_writer import to_yaml
from pulumi_resource_kube.model.annotations import LONGEST_MANAGER_BYTES
from pulumi_resource_kube.model.errors import Cancelled, KubeError
from pulumi_resource_kube.model.refs import HOOKS, Kind, Ref, Urn
from pulumi_resource_kube.model.values import UNKNOWN, Object, Secret, has_secret, identical, reveal
from pulumi_resource_kube.model.verbs import Child, Registered
from pulumi_resource_kube.schema.builtin import is_builtin
from pulumi_resource_kube.secrets.templates import Secrecy, mark_differences, wholly_secret, with_decoys, with_opposites

CHART_INPUTS = (*SOURCE_INPUTS, *VALUE_INPUTS, "name", "plainHttp", "skipCrds", "includeHooks", "postRenderer")

_FIRST_STAGE = Identity.of(Ref(HOOKS, None, "pre"))
_WITNESSES = 3


async def chart(context: Context) -> list[Registered]:
    context.inputs.refuse_secret_names()
    values = await merged_values(context.inputs, context.warn)
    secrecy = Secrecy(values)
    async with contextlib.AsyncExitStack() as stack:
        try:
            renderer = await _renderer(context, stack)
            manifests = await renderer.render(reveal(values))
            objects, hooks = _sort_out(manifests, context)
            decoys, switched = [await _decoys(renderer, values, swap) for swap in (with_decoys, with_opposites)]
            output = await renderer.fingerprint(reveal(values), manifests) if hooks else None
        except KubeError as error:
            raise KubeError(secrecy.redact(str(error))) from None

    def mark(manifest: Manifest) -> Object:
        marked = secrecy.mark_object(manifest.body)
        if manifest.ref in switched:
            marked = mark_differences(marked, switched[manifest.ref])
        if manifest.ref in decoys:
            return mark_differences(marked, decoys[manifest.ref])
        # With no twin among the decoys its very name depends on a secret, and nothing shows what else does.
        return wholly_secret(manifest.body) if decoys else marked

    plan = await plan_children(objects, mark, context)
    for identity, manifest in zip(plan.children, objects, strict=True):
        plan.children[identity] = replace(plan.children[identity], retain_on_delete=is_kept(manifest))
    if not hooks:
        return list((await register_children(plan, context)).values())
    return await deploy_with_hooks(plan, hooks, mark, Secret(output) if has_secret(values) else output, context)


@dataclass(frozen=True, slots=True)
class Renderer:
    """With a cluster, the template has its capabilities and `helm` is connected to it."""

    context: Context
    helm: Helm
    template: Template
    post_renderer: Sequence[str]

    async def render(self, values: Object) -> list[Manifest]:
        if not self.template.capabilities:
            return await self._offline(values)
        return await self._post_render(await self.template.live(self.helm, values))

    async def fingerprint(self, values: Object, rendered: Sequence[Manifest]) -> str:
        """Taken without `lookup` where the chart allows, since what that finds changes once the chart is installed."""
        render = self._offline
        try:
            first = await render(values)
        except ProgramFailed:
            first, render = list(rendered), self.render
        second = first if render == self._offline and _bodies(first) == _bodies(rendered) else await render(values)
        return fingerprint(_bodies(first), _bodies(second))

    async def _offline(self, values: Object) -> list[Manifest]:
        return await self._post_render(await self.template.offline(self.helm, values))

    async def _post_render(self, manifests: list[Manifest]) -> list[Manifest]:
        """We run it ourselves, so that it is the same program under Helm 3 and 4, and sees hooks and CRDs too."""
        if not self.post_renderer:
            return manifests
        text = to_yaml(manifest.body for manifest in manifests)
        output = await run_program("the post-renderer", self.post_renderer, self.context.operation, stdin=text)
        if not (edited := read_manifests(output, "the post-renderer's output", self.template.warn)) and manifests:
            raise KubeError("the post-renderer wrote no objects. It must write the manifests to its standard output.")
        crds = {each.ref: each.origin for each in manifests if is_in_crds_folder(each)}
        return [Manifest(each.body, crds.get(each.ref, each.origin)) for each in edited]


async def _renderer(context: Context, stack: contextlib.AsyncExitStack) -> Renderer:
    inputs, post_renderer = context.inputs, _post_renderer(context)
    helm = await stack.enter_async_context(helm_program(context.settings, context.operation))
    template = Template(
        await fetch_chart(ChartSource.of(inputs), helm),
        inputs.text("name") or context.request.name,
        await context.default_namespace(),
        inputs.flag("skipCrds"),
        context.operation.report.warn_once,
        await context.ask_cluster(capabilities, decides_objects=True) or (),
    )
    if template.capabilities:
        helm = await stack.enter_async_context(helm.connected(context.cluster))
    return Renderer(context, helm, template, post_renderer)


def _post_renderer(context: Context) -> list[str]:
    options = context.inputs.group("postRenderer", ("command", "args"))
    if not options.marked:
        return []
    options.refuse_secret("args", "Let the program read it from a variable or a file.")
    command = options.required("command", "a program that edits manifests")
    return [
        find_program(command, "Give postRenderer.command an executable's path, and args the rest."),
        *options.items("args", str),
    ]


async def capabilities(api: Api) -> list[str]:
    version = flag("kube-version", (await api.server_version())["gitVersion"])
    kinds = await api.served_kinds()
    served = dict.fromkeys(name for kind in kinds for name in (kind.api_version, f"{kind.api_version}/{kind.name}"))
    return [version, *(flag("api-versions", name) for name in served)]


def _bodies(manifests: Sequence[Manifest]) -> list[Object]:
    """Helm's order depends on how it was asked. Within a kind it is that of the templates."""
    return [manifest.body for manifest in sorted(manifests, key=lambda each: (bool(events_of(each)), each.kind.name))]


def _sort_out(manifests: Sequence[Manifest], context: Context) -> tuple[list[Manifest], list[Manifest]]:
    """The objects to register, and the hooks to run. What is neither is named."""
    included, is_rendering = context.inputs.get("includeHooks", bool), bool(context.settings.render_directory)
    events = frozenset() if is_rendering or included is False else EVENTS_RUN
    objects, hooks, not_run = [], [], []
    for manifest in manifests:
        if not events_of(manifest) or (is_rendering and included and not is_test(manifest)):
            objects.append(manifest)
            continue
        if events_of(manifest) & events:
            hooks.append(manifest)
        if skipped := events_of(manifest) - events:
            not_run.append(f"{manifest.ref} ({', '.join(sorted(skipped))})")
    if not_run and not context.settings.suppress_helm_hook_warnings:
        why = (
            "When rendering to a folder, includeHooks writes all but tests."
            if is_rendering
            else "A Chart runs install and upgrade hooks unless includeHooks is false. A Release runs delete hooks."
        )
        context.warn(f"These hooks of {context.request.name} are not run: {', '.join(not_run)}. {why}")
    return objects, hooks


async def _decoys(renderer: Renderer, values: Object, swap: Callable[[Object], Object]) -> dict[Ref, Object]:
    """A template can do anything to a secret. Rendering again with decoys shows all that depends on one."""
    if identical(swapped := swap(values), reveal(values)):
        return {}
    try:
        return {manifest.ref: manifest.body for manifest in await renderer.render(swapped)}
    except Cancelled:
        raise
    except KubeError:
        renderer.context.operation.report.warn_once(
            f"The chart {renderer.context.request.name} does not render with stand-ins for its secret values, so "
            "what holds one in clear or in base64 is kept secret, but not what is derived from one, such as its hash."
        )
        return {}


async def deploy_with_hooks(
    plan: Plan, written: Sequence[Manifest], mark: Mark, output: Any, context: Context
) -> list[Registered]:
    """CRDs and namespaces, the first stage, the other objects, the second stage. `output` is the fingerprint."""
    hooks = await _placed(written, mark, context)
    pre, post = (
        [hook for hook, plain in zip(hooks, written, strict=True) if events_of(plain) & events]
        for events in ({"pre-install", "pre-upgrade"}, {"post-install", "post-upgrade"})
    )
    groundwork = {key for key, needs in plan.graph.items() if key.rules.is_groundwork and not needs}
    release = f"{await context.default_namespace()}/{context.inputs.text('name') or context.request.name}"
    witnesses = _witnesses(plan, groundwork)
    shared = {"release": release, "chartOutput": output, "manager": _manager(context), "witnesses": witnesses}

    def stage(name: str, own: Sequence[Manifest], **inputs: Any) -> Object:
        return shared | inputs | {"stage": name, "hooks": [_with_secret_data(hook.body) for hook in own]}

    later = stored_refs(hook.ref for hook in post if hook.body["metadata"].get("name"))
    first = Child(HOOKS.token(), f"{context.prefix}pre-hooks", stage("pre", pre, laterHooks=later))
    graph = {key: needs if key in groundwork else needs | {_FIRST_STAGE} for key, needs in plan.graph.items()}
    registered = await register_children(
        Plan(plan.children | {_FIRST_STAGE: first}, graph | {_FIRST_STAGE: groundwork}), context
    )
    inputs = stage("post", post, firstEvent=registered[_FIRST_STAGE].outputs.get("firstEvent", UNKNOWN))
    everything = [each.urn for each in registered.values()]
    second = Child(HOOKS.token(), f"{context.prefix}post-hooks", inputs, depends_on=everything)
    await context.register(second)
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
        if identity not in groundwork and not child.retain_on_delete and not identity.rules.removes_itself
    ]
    return stored_refs(sorted(refs, key=lambda ref: not is_builtin(ref.kind))[:_WITNESSES])


def _with_secret_data(body: Object) -> Object:
    return body | {key: Secret(reveal(body[key])) for key in rules_of(body).secret_fields if key in body}
