"""Random values that a Chart has no record of, but that its objects have. Each function gives objects and hooks."""

import contextlib
from collections.abc import Sequence

from pulumi_resource_kube.charts.installation import Installation, is_installing
from pulumi_resource_kube.charts.memory import Digests
from pulumi_resource_kube.charts.rendering import ChartRenderer
from pulumi_resource_kube.cluster.errors import Forbidden
from pulumi_resource_kube.components.deployed import Deployed
from pulumi_resource_kube.helm.draws import Sample, could_be_drawn, with_earlier_draws, with_live_draws
from pulumi_resource_kube.helm.hook_draws import hooks_only_quote, with_draws_of
from pulumi_resource_kube.helm.hooks import EVENTS_RUN, events_of, hooks_among, objects_among
from pulumi_resource_kube.helm.rendering import FIRST_REVISION
from pulumi_resource_kube.helm.templating import with_blank_entries
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.manifests.ordering import Identity
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.values import Object, reveal

_MOST_RENDERINGS = 12


async def taken_over(
    renderer: ChartRenderer, earlier: Installation, rendered: list[Manifest], digests: Digests, offline: Sample
) -> list[Manifest]:
    """With no memory, the objects stay as at an install, and their stored outputs give what was drawn."""
    deployed = earlier.deployed
    objects = objects_among(rendered)
    stored = [_stored_outputs(each, deployed, renderer) for each in objects]
    # Stages that exist can tell for themselves whether the chart has changed, and if it has, they upgrade it.
    if deployed.stages and not is_installing(deployed) and digests.upgrade != digests.install:
        rendered = await renderer.render(FIRST_REVISION + 1)
    hooks = hooks_among(rendered)
    if digests.is_random:
        objects = with_earlier_draws(objects, offline, stored) or objects
        hooks = with_draws_of(objects, hooks, offline)
    # A blank entry that the stored inputs lack would be a change, and could restart pods.
    if not earlier.is_predecessors:
        objects = list(map(with_blank_entries, objects, stored))
    return [*objects, *map(with_blank_entries, hooks)]


async def adopted(renderer: ChartRenderer, sample: Sample, offline: Sample) -> list[Manifest] | None:
    """The install with the random values of the objects that it is about to adopt, as from a Release."""
    if not (renderer.context.settings.upsert and offline.is_random):
        return None
    objects = objects_among(sample.first)
    kept = None
    with contextlib.suppress(Forbidden):
        namespace = renderer.template.namespace
        kept = await renderer.context.ask_cluster(lambda api: with_live_draws(api, objects, offline, namespace))
    if not kept:
        return None
    hooks = hooks_among(sample.first)
    if _hooks_draw(sample):
        if not hooks_only_quote(kept, offline):
            return None
        hooks = with_draws_of(kept, hooks, offline)
    return [*kept, *map(with_blank_entries, hooks)]


async def begun(
    renderer: ChartRenderer, deployed: Deployed, last: Sequence[Manifest], number: int, sample: Sample
) -> list[Manifest] | None:
    """The upgrade with the values that a failed run drew, if it wrote them all. Without hooks, no draft tells."""
    if not sample.drawn or _hooks_draw(sample):
        return None

    def restored(objects: Sequence[Manifest]) -> list[Manifest] | None:
        return with_earlier_draws(objects, sample, [_stored_outputs(each, deployed, renderer) for each in objects])

    objects = restored(objects_among(sample.first))
    drawing = {one.ref for one, _ in sample.drawn if not events_of(one)}
    if not objects or any(restored([each]) == [each] for each in objects_among(last) if each.ref in drawing):
        return None

    # The chart may have been edited since, inside a random value. Renderings also agree by chance, but not for long.
    renderings = [sample.first, sample.second]
    while not all(could_be_drawn(each.body, _bodies_of(each.ref, renderings)) for each in objects):
        if len(renderings) == _MOST_RENDERINGS:
            return None
        renderings.append(await renderer.drawing_again().render(number))
    return list(map(with_blank_entries, [*objects, *hooks_among(sample.first)]))


def _hooks_draw(sample: Sample) -> bool:
    """Then the objects must get the values that the hooks see."""
    return any(events_of(one) & EVENTS_RUN for one, _ in sample.drawn)


def _bodies_of(ref: Ref, renderings: Sequence[Sequence[Manifest]]) -> list[Object]:
    return [each.body for manifests in renderings for each in objects_among(manifests) if each.ref == ref]


def _stored_outputs(manifest: Manifest, deployed: Deployed, renderer: ChartRenderer) -> Object | None:
    identity = Identity.of(manifest.ref)
    places = identity, identity._replace(namespace=renderer.template.namespace), identity._replace(namespace="")
    return next((reveal(deployed.objects[each].outputs) for each in places if each in deployed.objects), None)
