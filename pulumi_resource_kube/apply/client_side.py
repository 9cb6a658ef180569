"""Updating by a three-way patch from state. No last-applied annotation is needed, and a stale one is removed.

Lists merge here, by the same keys as in server-side apply, and the result goes out as a version-guarded merge patch.
A strategic patch would pair ports by number alone, and so confuse TCP 53 with UDP 53.
"""

import copy

from pulumi_resource_kube.apply.write import REPLICAS, Modify, Written, guarded, hands_over_replicas
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.diffing.defaults import stale_defaults
from pulumi_resource_kube.diffing.merge import keeping_live, merge_patch, three_way, without_filled_blanks
from pulumi_resource_kube.model.annotations import LAST_APPLIED
from pulumi_resource_kube.model.paths import Pattern
from pulumi_resource_kube.model.refs import with_metadata
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.ownership.fieldset import without_fields

_CLIENT_CONFIG = ("conversion", "webhook", "clientConfig")


async def patch_three_way(api: Api, write: Modify, live: Object) -> Written:
    patch = merge_patch(live, await expected(api, write, live))
    result = await api.merge_patch(write.ref, guarded(patch, live), manager=write.manager, dry_run=write.dry_run)
    return write.written(result, "update")


async def expected(api: Api, write: Modify, live: Object) -> Object:
    """The object after the patch, but for new defaults."""
    keeps_replicas = await hands_over_replicas(api, write, live)
    merged = copy.deepcopy(_merged(write, live, *([REPLICAS] if keeps_replicas else [])))
    for *parent, field in stale_defaults(write.desired, write.previous, live):
        dig(merged, *parent, default={}).pop(field, None)
    return merged


def _merged(write: Modify, live: Object, *also_ignored: Pattern) -> Object:
    """The live object as the new inputs would have it."""
    shape, ignored = write.shape, [*write.ignored, *also_ignored]
    desired = keeping_live(without_filled_blanks(write.desired, write.previous, live, shape), live, ignored, shape)
    previous = without_filled_blanks(write.previous, write.previous, live, shape)
    annotations = dig(previous, "metadata", "annotations", default={}) | {LAST_APPLIED: ""}
    kept = without_fields(live, write.unwanted) if write.unwanted else live
    return dict(three_way(with_metadata(previous, annotations=annotations), desired, kept, shape))


async def put(api: Api, write: Modify, live: Object) -> Written:
    """For a CRD: its spec becomes exactly the declared one, whoever wrote the old one."""
    spec = keeping_live(write.desired, live, write.ignored, write.shape).get("spec", {})
    injected = dig(live, "spec", *_CLIENT_CONFIG, "caBundle")
    declared_before = dig(write.previous, "spec", *_CLIENT_CONFIG, "caBundle")
    if injected and not declared_before and dig(spec, *_CLIENT_CONFIG) and not dig(spec, *_CLIENT_CONFIG, "caBundle"):
        spec = copy.deepcopy(spec)
        dig(spec, *_CLIENT_CONFIG)["caBundle"] = injected
    # The merged metadata keeps other writers' labels and annotations, and carries the version guard.
    body = _merged(write, live) | {"spec": spec}
    return write.written(await api.replace(body, manager=write.manager, dry_run=write.dry_run), "update")
