"""Jobs, the one kind that is meant to end, and may be meant to vanish."""

from pulumi_resource_kube.lifecycle.context import Context
from pulumi_resource_kube.lifecycle.inputs import known_ref
from pulumi_resource_kube.model.annotations import REPLACE_UNREADY
from pulumi_resource_kube.model.refs import JOB, Kind, Urn
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.readiness.status import condition_with


def removes_itself(obj: Object) -> bool:
    return Kind.of(obj) == JOB and dig(obj, "spec", "ttlSecondsAfterFinished") is not None


async def note_if_unready(context: Context, urn: Urn, stored: Object) -> None:
    if Kind.of(stored) != JOB:
        context.report.warn(f"{REPLACE_UNREADY} works only on a Job, and is ignored here.")
        return
    live = await context.api.find(ref) if (ref := known_ref(stored)) else None
    if live is not None and not condition_with(live, "Complete"):
        context.run.unready_jobs.add(urn)
    else:
        context.run.unready_jobs.discard(urn)
