"""`strictDrift` for an object: an update removes what the last refresh found added by hand, and nothing newer."""

import json

from msgspec.structs import replace

from pulumi_resource_kube.apply.update import Update
from pulumi_resource_kube.apply.write import Written
from pulumi_resource_kube.cluster.errors import ClusterError, Invalid
from pulumi_resource_kube.diffing.merge import ignored_patterns
from pulumi_resource_kube.drift.additions import (
    additions,
    has_additions_to_look_for,
    places_beside,
    removable_digests,
    sparing_earlier,
)
from pulumi_resource_kube.drift.report import refused_removal
from pulumi_resource_kube.model.annotations import STRICT_DRIFT, declared_options
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.paths import Path, format_path, overlaps
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.verbs import ChangeRequest
from pulumi_resource_kube.objects.live import LiveResource
from pulumi_resource_kube.ownership.fieldset import FieldPath
from pulumi_resource_kube.run.state import remembered_additions


def unwanted(resource: LiveResource, request: ChangeRequest) -> dict[FieldPath, Path]:
    """The program as it is now decides, so the setting takes effect in the run that brings it."""
    if not resource.settings.is_strict_about_drift(declared_options(request.inputs).strict_drift):
        return {}
    fields = [field for each in remembered_additions(request.old_outputs) for field in each.fields]
    if not fields:
        return {}
    places = places_beside(resource.plain(request.inputs), fields)
    ignored = ignored_patterns(resource.kind, request.ignore_changes)
    return {field: path for field, path in places.items() if not any(overlaps(each, path) for each in ignored)}


def noting_additions(update: Update, written: Written) -> Written:
    """The written object takes the place of the stored one, which alone shows what people have added since."""
    live = written.live
    ownership = written.ownership
    added = []
    if Kind.of(live) == Kind.of(update.stored) and has_additions_to_look_for(live, ownership.managers):
        added = additions(live, update.desired, update.shape, ownership.managers)
        added = sparing_earlier(added, live, update.stored, update.ownership.by_hand)
    return replace(written, ownership=replace(ownership, by_hand=removable_digests(added)))


async def blame_removal(resource: LiveResource, update: Update, request: ChangeRequest, error: Invalid) -> None:
    """Raises if the server would take the update but for what it removes."""
    if not update.unwanted:
        return
    try:
        await replace(update, unwanted=(), dry_run=True).send(resource.api)
    except ClusterError:
        return
    paths = json.dumps([format_path(path) for path in resource.unwanted(request).values()], ensure_ascii=False)
    raise KubeError(
        f"{refused_removal(update.ref, update.unwanted, (cause.field for cause in error.causes))}\n"
        f"To keep that, declare it, add the resource option ignoreChanges: {paths}, or add the annotation "
        f'{STRICT_DRIFT}: "false". To be rid of it, replace the object with `pulumi up --replace`.'
    ) from error
