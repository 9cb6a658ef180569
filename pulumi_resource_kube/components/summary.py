"""A component's change, summed up at the end of its preview."""

import contextlib

from pulumi_resource_kube.cluster.errors import ClusterError
from pulumi_resource_kube.components.context import ComponentContext
from pulumi_resource_kube.components.deployed import StoredChild
from pulumi_resource_kube.model.refs import Urn
from pulumi_resource_kube.model.tasks import side_by_side
from pulumi_resource_kube.preview.changes import ObjectChange, with_draws
from pulumi_resource_kube.preview.summary import summary


async def sum_up(context: ComponentContext) -> None:
    """Nothing for one that does not change, or whose objects are all new: the engine lists those well enough."""
    adopts = any(each.verb == "adopt" for each in context.changes)
    if not (context.request.preview and (context.deployed or adopts)) or context.settings.render_directory:
        return
    # A hook of both stages is told by both.
    distinct = {(each.ref, each.verb): each for each in context.changes}
    running = {ref for ref, verb in distinct if verb == "run the hook"}
    changes = [each for each in distinct.values() if each.verb != "change the hook" or each.ref not in running]
    changes.sort(key=lambda each: (each.verb.endswith("hook"), str(each.ref)))
    if changes := [*with_draws(changes, context.drawn), *await _removals(context)]:
        subject = f"{Urn.parse(context.urn).token.rpartition(':')[2]} {context.request.name}"
        context.operation.report.info(summary(subject, changes))


async def _removals(context: ComponentContext) -> list[ObjectChange]:
    """None in a run that skips children, which may well skip their deletes too."""
    if not context.deployed or context.is_partly_skipped or context.is_wholly_skipped:
        return []
    return await side_by_side(
        _removal(child, context)
        for child in context.deployed.objects.values()
        if not (context.has_child(child.kind, child.name) or context.run.standing_for(child.uid or ""))
    )


async def _removal(child: StoredChild, context: ComponentContext) -> ObjectChange:
    is_kept = child.is_retained
    if not is_kept and child.uid in context.run.dropped_by_charts:
        # Someone may have given it the keep policy by hand.
        with contextlib.suppress(ClusterError):
            live = await context.ask_cluster(lambda api: api.find_at_any_version(child.ref))
            is_kept = bool(live and context.run.outlives_its_chart(live))
    return ObjectChange("keep" if is_kept else "delete", child.ref)
