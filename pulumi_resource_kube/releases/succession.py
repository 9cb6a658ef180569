"""The first revision of a release whose application runs already, as when a Chart becomes a Release.

Helm would treat it as an install, and draw every password again. So Helm is given a chart that is already rendered:
with the random values that the objects have, or, if the output has changed in other ways, as an upgrade.
"""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from pulumi_resource_kube.helm.draws import with_live_draws
from pulumi_resource_kube.helm.hook_draws import with_draws_of
from pulumi_resource_kube.helm.hooks import HOOK, events_of, hooks_among, objects_among
from pulumi_resource_kube.helm.rendering import FIRST_REVISION, Renderer, revision_beside
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.manifests.programs import ProgramFailed
from pulumi_resource_kube.releases.client import HelmRevision, ReleaseClient, Rollout
from pulumi_resource_kube.releases.drift import differs
from pulumi_resource_kube.releases.objects import ReleaseObjects
from pulumi_resource_kube.releases.rendering import live_renderer


class Succession(Struct, frozen=True):
    # Objects and hooks, and a chart that renders just those.
    manifests: Sequence[Manifest]
    chart: Path


async def plan_succession(
    release: ReleaseClient, objects: ReleaseObjects, rollout: Rollout, latest: HelmRevision | None
) -> Succession | None:
    """None where Helm's own upgrade will do. `latest` is an earlier attempt, if any."""
    renderer = await live_renderer(release, rollout, post_renders=True)
    # Only an attempt that was an upgrade has install hooks. They may have run, and seen other values.
    owes_hooks = latest is not None and latest.status == "failed" and bool(latest.hooks_at("install"))
    manifests = None if owes_hooks else await _unchanged(renderer, objects)
    if manifests is None:
        release.api.operation.report.warn(
            "the chart renders something else than what runs, so the release takes it over as an upgrade: upgrade "
            "hooks run, and random values are drawn again. To keep those, change only the type in this update."
        )
        if rollout.action == "upgrade":
            return None
        manifests = for_install(await renderer.render(FIRST_REVISION + 1), runs_upgrade_hooks=True)
    return Succession(manifests, renderer.files.prerendered(release.helm.folder, [each.body for each in manifests]))


def for_install(manifests: Sequence[Manifest], *, runs_upgrade_hooks: bool) -> list[Manifest]:
    """`helm install` of these runs none of the chart's install hooks. It may run the upgrade hooks in their place."""
    edited = objects_among(manifests)
    for hook in manifests:
        events = events_of(hook) - {"pre-install", "post-install"}
        if runs_upgrade_hooks:
            events |= {f"{stage}-install" for stage in ("pre", "post") if f"{stage}-upgrade" in events}
        if events:
            annotations = hook.body["metadata"]["annotations"] | {HOOK: ",".join(sorted(events))}
            edited.append(hook.with_metadata(annotations=annotations))
    return edited


async def _unchanged(renderer: Renderer, objects: ReleaseObjects) -> list[Manifest] | None:
    """The rendering that is running, which may be of an install or of an upgrade."""
    running = [await _as_running(renderer, objects, revision) for revision in renderer.distinct_revisions]
    return max(filter(None, running), key=len, default=None)


async def _as_running(renderer: Renderer, objects: ReleaseObjects, revision: int) -> list[Manifest] | None:
    try:
        rendered = await renderer.render(revision)
        sample = await renderer.sample_without_lookup(revision, revision_beside(revision))
    except ProgramFailed:
        return None
    kept = await with_live_draws(objects.api, objects_among(rendered), sample, objects.namespace)
    if kept is None or any(await asyncio.gather(*(differs(objects.api, each) for each in objects.placed(kept)))):
        return None
    hooks = hooks_among(rendered)
    return kept + for_install(with_draws_of(kept, hooks, sample), runs_upgrade_hooks=False)
