"""What looks like an edit to an immutable field may be the work of admission. The server has the last word."""

import contextlib
import json
from collections.abc import Sequence

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import ClusterError
from pulumi_resource_kube.diffing.merge import merge_patch
from pulumi_resource_kube.model.paths import Path, format_path
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.managers import BOOKKEEPER
from pulumi_resource_kube.procedures.successor import RECREATOR, refused_fields, successor_of
from pulumi_resource_kube.schema.shape import Shape


async def accepts_in_place(api: Api, live: Object, wanted: Object) -> bool:
    """It does if a webhook rewrites updates as it did the create."""
    with contextlib.suppress(ClusterError):
        await api.merge_patch(Ref.of(live), merge_patch(live, wanted), manager=BOOKKEEPER, dry_run=True)
        return True
    return False


async def would_undo_recreation(api: Api, live: Object, wanted: Object, shape: Shape) -> bool:
    """Whether a successor would get the immutable fields that the object has. False if the server will not say."""
    # A dry run under a name that is taken gives no object back.
    trial = successor_of(live, wanted)
    trial["metadata"]["generateName"] = trial["metadata"].pop("name")
    try:
        admitted = await api.create(trial, manager=RECREATOR, dry_run=True)
    except ClusterError:
        return False
    return not refused_fields(live, live | {"spec": admitted["spec"]}, shape)


def advice_on_overruled(fields: Sequence[Path]) -> str:
    paths = list(map(format_path, fields))
    return (
        f"admission overrules the program in {', '.join(paths)}, even in a new object. Declare what the object has "
        f"there, or add the resource option ignoreChanges: {json.dumps(paths, ensure_ascii=False)}."
    )
