"""The one way in: carry out an intent, for real or as a dry run."""

from pulumi_resource_kube.apply.creating import create
from pulumi_resource_kube.apply.intent import Intent, Method, Written
from pulumi_resource_kube.apply.notices import report_leftovers
from pulumi_resource_kube.apply.patching import write_patch
from pulumi_resource_kube.apply.updating import update
from pulumi_resource_kube.cluster.api import Api


async def write(api: Api, intent: Intent) -> Written:
    if intent.method is Method.PATCH_RESOURCE:
        return await write_patch(api, intent)
    if not intent.stored:
        return await create(api, intent)
    written = await update(api, intent)
    if intent.method is Method.SERVER_SIDE:
        report_leftovers(api.operation.report, intent, written.live)
    return written
