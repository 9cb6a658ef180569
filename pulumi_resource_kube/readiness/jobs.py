"""Jobs, which are ready once they have finished."""

from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.readiness.pods import held_up, selected_pods, template_of
from pulumi_resource_kube.readiness.query import Look, owned_by
from pulumi_resource_kube.readiness.status import condition_with, count, explained
from pulumi_resource_kube.readiness.verdict import Failed, Ready, Verdict


def job_readiness(job: Object, look: Look) -> Verdict:
    if condition_with(job, "Complete"):
        return Ready()
    # FailureTarget comes first, while the pods that can say why are still there.
    failure = condition_with(job, "Failed") or condition_with(job, "FailureTarget")
    if not failure and dig(job, "spec", "suspend"):
        return Ready()
    pods = owned_by(job, selected_pods(job, look))
    if failure:
        return Failed(explained("the job has failed", failure), pods)

    reason = f"{count(job, 'succeeded')} of {dig(job, 'spec', 'completions', default=1)} pods succeeded"
    for state in ("active", "failed"):
        if number := count(job, state):
            reason += f", {number} {state}"
    return held_up(reason, template_of(job), pods)
