"""Random values that a Chart has no record of, but that its objects have. Each function gives objects and hooks."""

import contextlib
from collections.abc import Sequence

from pulumi_resource_kube.charts.installation import Installation, is_installing
from pulumi_resource_kube.charts.memory import Digests
from pulumi_resource_kube.charts.rendering import ChartRenderer
from pulumi_resource_kube.cluster.errors import Forbidden
from pulumi_resource_kube.components.children import Plan
from pulumi_resource_kube.components.deployed import Deployed
from pulumi_resource_kube.helm.digests import hash_json
from pulumi_resource_kube.helm.draws import Sample, with_earlier_draws, with_live_draws
from pulumi_resource_kube.helm.hook_draws import hooks_only_quote, with_draws_of
from pulumi_resource_kube.helm.hooks import EVENTS_RUN, events_of, hooks_among, objects_among
from pulumi_resource_kube.helm.rendering import FIRST_REVISION
from pulumi_resource_kube.helm.templating import with_blank_entries
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.manifests.ordering import Identity
from pulumi_resource_kube.model.values import Object, reveal
from pulumi_resource_kube.run.state import remembered_draw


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
        # A conversion that failed has not brought every object into state.
        kept = with_earlier_draws(objects, offline, stored) or await _with_live_draws(renderer, objects, offline)
        objects = kept or objects
        hooks = with_draws_of(objects, hooks, offline)
    # A blank entry that the stored inputs lack would be a change, and could restart pods.
    if not earlier.is_predecessors:
        objects = list(map(with_blank_entries, objects, stored))
    return [*objects, *map(with_blank_entries, hooks)]


async def adopted(renderer: ChartRenderer, sample: Sample, offline: Sample) -> list[Manifest] | None:
    """The install with the random values of the objects that it is about to adopt, as from a Release."""
    kept = await _with_live_draws(renderer, objects_among(sample.first), offline)
    if not kept:
        return None
    hooks = hooks_among(sample.first)
    if _hooks_draw(sample):
        if not hooks_only_quote(kept, offline):
            return None
        hooks = with_draws_of(kept, hooks, offline)
    return [*kept, *map(with_blank_entries, hooks)]


def begun(
    renderer: ChartRenderer,
    deployed: Deployed,
    sample: Sample,
    offline: Sample,
    drawn_from: str,
    outdated: Sequence[Manifest],
) -> list[Manifest] | None:
    """The revision with the values that a failed run drew, if it wrote them all. Without hooks, no draft tells.

    The objects may be of several runs, or of the chart before an edit. Then they do not add up to any run's digest.
    An `outdated` revision would pass for this one, but drew its values from what `lookup` no longer finds.
    """
    digests = _stored_digests(deployed) - {_digest(renderer, outdated, drawn_from)}
    if not digests or _hooks_draw(sample):
        return None
    objects = objects_among(sample.first)
    stored = [_stored_outputs(each, deployed, renderer) for each in objects]
    # An install also drew where `lookup` now finds something, as in the checksum of a Secret that is kept.
    for drawing in sample, offline:
        restored = with_earlier_draws(objects, drawing, stored)
        manifests = list(map(with_blank_entries, [*(restored or ()), *hooks_among(sample.first)]))
        if _digest(renderer, manifests, drawn_from) in digests:
            return manifests
    return None


def note_draws(
    renderer: ChartRenderer, manifests: Sequence[Manifest], drawn: Sequence[Manifest], drawn_from: str, plan: Plan
) -> None:
    """Have each child with a random value keep the revision's digest, since a run that fails stores only children."""
    if not drawn or renderer.context.request.preview:
        return
    digest = _digest(renderer, manifests, drawn_from)
    names = {each.ref.name for each in drawn}
    renderer.context.run.draws |= {child.name: digest for key, child in plan.children.items() if key.name in names}


def is_failed_install(deployed: Deployed) -> bool:
    """Whether the objects are all that is left of an install which drew values and failed."""
    return "resources" not in deployed.outputs and bool(_stored_digests(deployed))


def _digest(renderer: ChartRenderer, manifests: Sequence[Manifest], drawn_from: str) -> str:
    # An edit may hide inside something random, such as a certificate's host name, so what it is made of counts too.
    objects = sorted(hash_json(each.body) for each in objects_among(manifests))
    return hash_json([renderer.sources, renderer.indirect_values, drawn_from, objects])


def _stored_digests(deployed: Deployed) -> set[str]:
    return set(filter(None, (remembered_draw(each.outputs) for each in deployed.objects.values())))


async def _with_live_draws(renderer: ChartRenderer, objects: list[Manifest], offline: Sample) -> list[Manifest] | None:
    """None unless the Chart may adopt them."""
    if renderer.context.settings.upsert and offline.is_random:
        namespace = renderer.template.namespace
        with contextlib.suppress(Forbidden):
            return await renderer.context.ask_cluster(lambda api: with_live_draws(api, objects, offline, namespace))
    return None


def _hooks_draw(sample: Sample) -> bool:
    """Then the objects must get the values that the hooks see."""
    return any(events_of(one) & EVENTS_RUN for one, _ in sample.drawn)


def _stored_outputs(manifest: Manifest, deployed: Deployed, renderer: ChartRenderer) -> Object | None:
    identity = Identity.of(manifest.ref)
    places = identity, identity._replace(namespace=renderer.template.namespace), identity._replace(namespace="")
    return next((reveal(deployed.objects[each].outputs) for each in places if each in deployed.objects), None)
