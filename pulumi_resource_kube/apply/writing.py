"""The one way in: carry out an intent, for real or as a dry run."""

from pulumi_resource_kube.apply.creating import create
from pulumi_resource_kube.apply.intent import Intent, Method, Written
from pulumi_resource_kube.apply.patching import write_patch
from pulumi_resource_kube.apply.updating import update
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.diffing.compare import edits
from pulumi_resource_kube.diffing.equivalence import MISSING
from pulumi_resource_kube.diffing.merge import three_way
from pulumi_resource_kube.model.paths import covers, format_path
from pulumi_resource_kube.ownership.entries import authors_at, entries_of


async def write(api: Api, intent: Intent) -> Written:
    if intent.method is Method.PATCH_RESOURCE:
        return await write_patch(api, intent)
    if not intent.stored:
        return await create(api, intent)
    written = await update(api, intent)
    if intent.method is Method.SERVER_SIDE:
        _report_leftovers(api, intent, written)
    return written


def _report_leftovers(api: Api, intent: Intent, written: Written) -> None:
    """An apply cannot remove a field that another manager owns too, and the diff has just promised to."""
    live = written.live
    raw_entries = live["metadata"].get("managedFields", ())
    managers = {entry["manager"] for entry in raw_entries if "subresource" not in entry} - {intent.manager}
    if not managers:
        return
    others = entries_of(live, only=managers)
    for edit in edits(live, three_way(intent.previous, intent.desired, live, intent.shape), intent.shape):
        is_leftover = edit.new is MISSING and not any(covers(pattern, edit.path) for pattern in intent.ignored)
        if is_leftover and (authors := authors_at(edit.path, others, live)):
            api.operation.report.warn(
                f"{format_path(edit.path)} is no longer declared, but stays because {', '.join(authors)} owns it."
            )
