"""Chart: the objects that `helm template` renders, each a resource of its own, and the chart's hooks."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.components.children import plan_children, register_children
from pulumi_resource_kube.components.context import Context
from pulumi_resource_kube.components.helm.fetching import SOURCE_INPUTS, ChartSource, fetch_chart
from pulumi_resource_kube.components.helm.fingerprint import fingerprint
from pulumi_resource_kube.components.helm.hook_rules import EVENTS_RUN, events_of, is_kept, is_test
from pulumi_resource_kube.components.helm.hooks import deploy_with_hooks
from pulumi_resource_kube.components.helm.program import Helm, flag, helm_program
from pulumi_resource_kube.components.helm.templating import Template
from pulumi_resource_kube.components.helm.values import VALUE_INPUTS, merged_values
from pulumi_resource_kube.components.manifests import Manifest, read_manifests
from pulumi_resource_kube.components.programs import ProgramFailed, locate, run_program
from pulumi_resource_kube.components.secrecy import Secrecy, mark_differences, wholly_secret, with_decoys
from pulumi_resource_kube.model.errors import Cancelled, KubeError
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.registration import Registered
from pulumi_resource_kube.model.values import Object, Secret, has_secret, reveal
from pulumi_resource_kube.model.yaml_writer import to_yaml

CHART_INPUTS = (*SOURCE_INPUTS, *VALUE_INPUTS, "name", "plainHttp", "skipCrds", "includeHooks", "postRenderer")


async def chart(context: Context) -> list[Registered]:
    context.inputs.refuse_secret_names()
    values = await merged_values(context.inputs, context.warn)
    secrecy = Secrecy(values)
    async with contextlib.AsyncExitStack() as stack:
        try:
            renderer = await _renderer(context, stack)
            manifests = await renderer.render(reveal(values))
            objects, hooks = _sort_out(manifests, context)
            decoys = await _decoys(renderer, values)
            output = await renderer.fingerprint(reveal(values), manifests) if hooks else None
        except KubeError as error:
            raise KubeError(secrecy.redact(str(error))) from None

    def mark(manifest: Manifest) -> Object:
        marked = secrecy.mark_object(manifest.body)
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
        return edited


async def _renderer(context: Context, stack: contextlib.AsyncExitStack) -> Renderer:
    inputs, post_renderer = context.inputs, _post_renderer(context)
    helm = await stack.enter_async_context(helm_program(context.settings, context.operation))
    template = Template(
        await fetch_chart(ChartSource.of(inputs), helm),
        inputs.text("name") or context.request.name,
        await context.default_namespace(),
        inputs.flag("skipCrds"),
        context.operation.report.warn_once,
        await context.ask_cluster(_capabilities, decides_objects=True) or (),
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
        locate(command, "Give postRenderer.command an executable's path, and args the rest."),
        *options.items("args", str),
    ]


async def _capabilities(api: Api) -> list[str]:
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


async def _decoys(renderer: Renderer, values: Object) -> dict[Ref, Object]:
    """A template can do anything to a secret. Rendering again with decoys shows all that depends on one."""
    if not has_secret(values):
        return {}
    try:
        return {manifest.ref: manifest.body for manifest in await renderer.render(with_decoys(values))}
    except Cancelled:
        raise
    except KubeError:
        renderer.context.warn(
            f"The chart {renderer.context.request.name} does not render with stand-ins for its secret values, so "
            "what holds one in clear or in base64 is kept secret, but not what is derived from one, such as its hash."
        )
        return {}
