"""A Release's chart as `helm template` renders it, where Helm's dry run cannot serve."""

from pathlib import Path

from msgspec.structs import replace

from pulumi_resource_kube.cluster.cluster import Cluster
from pulumi_resource_kube.cluster.snapshot import Snapshot
from pulumi_resource_kube.helm.chart_files import ChartFiles
from pulumi_resource_kube.helm.hooks import objects_among
from pulumi_resource_kube.helm.program import Helm
from pulumi_resource_kube.helm.rendering import FIRST_REVISION, PostRenderer, Renderer, capabilities
from pulumi_resource_kube.helm.templating import Template, ignore_warning
from pulumi_resource_kube.model.inputs import Inputs
from pulumi_resource_kube.model.tasks import meanwhile
from pulumi_resource_kube.model.yaml_reader import Warn
from pulumi_resource_kube.releases.client import HelmRevision, ReleaseClient, Rollout, post_renderer_of


async def offline_renderer(
    helm: Helm, cluster: Cluster, chart: Path, inputs: Inputs, *, skip_crds: bool = True, warn: Warn = ignore_warning
) -> Renderer:
    template = Template(chart, inputs.text("name"), inputs.text("namespace"), skip_crds, warn)
    return _renderer(helm, Snapshot(cluster), template, await ChartFiles.read(chart, helm), inputs)


async def live_renderer(release: ReleaseClient, rollout: Rollout, *, post_renders: bool = False) -> Renderer:
    """With the cluster's capabilities and `lookup`, whatever state the release is in."""
    served = await capabilities(release.snapshot, release.helm.operation)
    template = Template(rollout.files.path, release.name, release.namespace, True, ignore_warning, served)
    renderer = _renderer(release.helm, release.snapshot, template, rollout.files, rollout.inputs)
    program = post_renderer_of(rollout.inputs) if post_renders else ""
    if not program:
        return renderer
    sees_hooks = release.helm.major >= 4
    return replace(renderer, post_renderer=PostRenderer([program], sees_hooks, sees_hooks))


async def rehearsed(release: ReleaseClient, rollout: Rollout, *, validates: bool = True) -> HelmRevision:
    """Helm's dry run. In an install it asks about each object in turn, so a rendering tells which to fetch for it."""

    async def fetch_objects() -> None:
        if rollout.action == "install":
            renderer = await live_renderer(release, rollout)
            objects = objects_among(await renderer.render(FIRST_REVISION))
            await release.snapshot.fetch(
                (each.placed(release.namespace).ref for each in objects), release.helm.operation
            )

    async with meanwhile(fetch_objects()):
        return await release.rehearse(rollout, validates=validates)


def _renderer(helm: Helm, snapshot: Snapshot, template: Template, files: ChartFiles, inputs: Inputs) -> Renderer:
    return Renderer(
        helm=helm,
        snapshot=snapshot,
        template=template,
        files=files,
        values=inputs.marked.get("values") or {},
        is_live=bool(template.capabilities),
    )
