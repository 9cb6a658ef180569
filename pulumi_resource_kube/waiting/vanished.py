"""How an object ended that was deleted during its wait, as a Job with a TTL of zero is the moment it finishes."""

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.watch import Followed
from pulumi_resource_kube.model.refs import JOB
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.readiness.query import Query
from pulumi_resource_kube.readiness.status import condition_with
from pulumi_resource_kube.waiting.progress import EVENT
from pulumi_resource_kube.waiting.surroundings import Surroundings

_JOB_ENDINGS = {
    "Completed": "Complete",
    "BackoffLimitExceeded": "Failed",
    "DeadlineExceeded": "Failed",
    "PodFailurePolicy": "Failed",
}


async def last_state(api: Api, followed: Followed) -> Object:
    await followed.recover_last_state()
    job = followed.latest
    if followed.ref.kind != JOB or condition_with(job, "Complete") or condition_with(job, "Failed"):
        return job
    # When only polling is allowed, all that is left of a Job's outcome is its events.
    query = Query(EVENT, followed.ref.namespace, fields=f"involvedObject.uid={job['metadata']['uid']}")
    for event in await Surroundings(api).consult(lambda look: look(query)) or ():
        if ending := _JOB_ENDINGS.get(event.get("reason", "")):
            outcome = {"type": ending, "status": "True", "reason": event["reason"], "message": event.get("message", "")}
            return job | {"status": job.get("status", {}) | {"conditions": [outcome]}}
    return job
