"""Updating by a three-way patch from state. No last-applied annotation is needed, and a stale one is removed.

Lists merge here, by the same keys as in server-side apply, and the result goes out as a version-guarded merge patch.
A strategic patch would pair ports by number alone, and so confuse TCP 53 with UDP 53.
"""

from pulumi_resource_kube.apply.autoscaling import REPLICAS, drops_replicas, should_keep_replicas
from pulumi_resource_kube.apply.intent import Intent, Written, guarded
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.diffing.blanks import without_filled_blanks
from pulumi_resource_kube.diffing.ignoring import keeping_live
from pulumi_resource_kube.diffing.merge import merge_patch, three_way
from pulumi_resource_kube.diffing.stale_defaults import stale_defaults
from pulumi_resource_kube.model.annotations import LAST_APPLIED
from pulumi_resource_kube.model.paths import Pattern
from pulumi_resource_kube.model.refs import with_metadata
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.ownership.fieldset import field_path, graft


def can_write_blind(intent: Intent) -> bool:
    return intent.ownership.last_write is not None and intent.desired["apiVersion"] == intent.stored["apiVersion"]


async def write_blind(api: Api, intent: Intent) -> Written:
    return await write(api, intent, intent.stored)


async def write(api: Api, intent: Intent, live: Object) -> Written:
    keeps_replicas = drops_replicas(intent) and await should_keep_replicas(api, intent, live)
    patch = merge_patch(live, merged(intent, live, *([REPLICAS] if keeps_replicas else [])))
    for stale in stale_defaults(intent.desired, intent.previous, live):
        graft(patch, field_path(*stale), None)
    result = await api.merge_patch(intent.ref, guarded(patch, live), manager=intent.manager, dry_run=intent.dry_run)
    return intent.written(result, "update")


def merged(intent: Intent, live: Object, *also_ignored: Pattern) -> Object:
    """The live object as the new inputs would have it."""
    shape, ignored = intent.shape, [*intent.ignored, *also_ignored]
    desired = keeping_live(without_filled_blanks(intent.desired, intent.previous, live, shape), live, ignored, shape)
    previous = without_filled_blanks(intent.previous, intent.previous, live, shape)
    annotations = dig(previous, "metadata", "annotations", default={}) | {LAST_APPLIED: ""}
    return dict(three_way(with_metadata(previous, annotations=annotations), desired, live, shape))
