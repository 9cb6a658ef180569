"""Jobs, which are meant to end and may be meant to vanish, and CronJobs."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from pulumi_resource_kube.kinds import fleets
from pulumi_resource_kube.kinds.pods import (
    NODE_AFFINITY,
    TEMPLATE,
    TEMPLATE_DEFAULTS,
    TEMPLATE_LABELS,
    inherited_labels,
    selected_pods,
    template_of,
)
from pulumi_resource_kube.kinds.rules import FieldEdit, KindRules, StartOrder, immutable, immutable_spec
from pulumi_resource_kube.model.paths import Path
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.readiness.pods import held_up
from pulumi_resource_kube.readiness.rule import Failed, Look, Ready, Verdict, owned_by
from pulumi_resource_kube.readiness.status import condition_with, count, explanation

_CLOCK_SKEW = timedelta(minutes=5)
_LARGEST_INT32 = 2**31 - 1
_JOB_LABELS = ("controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name")

_JOB_TEMPLATE_DEFAULTS = TEMPLATE_DEFAULTS | {"PodFailurePolicyOnPodConditionsPattern": {"status": "True"}}


def job_readiness(job: Object, look: Look) -> Verdict:
    if condition_with(job, "Complete"):
        return Ready(evidence="it is complete")
    # FailureTarget comes first, while the pods that can say why are still there.
    failure = condition_with(job, "Failed") or condition_with(job, "FailureTarget")
    if not failure and dig(job, "spec", "suspend"):
        return Ready(evidence="it is suspended, so there is nothing to wait for")
    pods = owned_by(job, selected_pods(job, look))
    if failure:
        return Failed(explanation(failure) or "its controller has given up", pods)

    reason = f"{count(job, 'succeeded')} of {dig(job, 'spec', 'completions', default=1)} pods succeeded"
    for state in ("active", "failed"):
        if number := count(job, state):
            reason += f", {number} {state}"
    return held_up(reason, template_of(job), pods)


def _suspended_by_another(job: Object, declared: Object) -> str | None:
    has_ended = any(condition_with(job, ending) for ending in ("Complete", "Failed", "FailureTarget"))
    if dig(job, "spec", "suspend") and not dig(declared, "spec", "suspend") and not has_ended:
        return "it is suspended, though not by this program. A queue manager may be holding it until there is room"
    return None


def _discards_pods(job: Object) -> bool:
    """A failing Job deletes the pods that are active, and one that restarts in place always is."""
    return template_of(job).get("restartPolicy") == "OnFailure" or bool(dig(job, "spec", "activeDeadlineSeconds"))


def _job_completions(change: FieldEdit, live: Object, desired: Object) -> bool:
    """An indexed Job can be resized, if its parallelism goes along."""
    is_elastic = dig(live, "spec", "completionMode") == "Indexed"
    return not (is_elastic and change.new == dig(desired, "spec", "parallelism", default=1))


def _job_parallelism(change: FieldEdit, live: Object, desired: Object) -> bool:
    """Without it, a Job that has no `completions` would be given one."""
    declared = (dig(desired, "spec", field) for field in ("parallelism", "completions"))
    return dig(live, "spec", "completions") is None and all(value is None for value in declared)


def _once_job_started(change: FieldEdit, live: Object, desired: Object) -> bool:
    return dig(live, "spec", "suspend") is not True or dig(live, "status", "startTime") is not None


_JOB_IMMUTABLE = [
    *immutable_spec("selector template completionMode podFailurePolicy backoffLimitPerIndex managedBy successPolicy"),
    *immutable_spec("completions", _job_completions),
    *immutable_spec("parallelism", _job_parallelism),
    *immutable("labels annotations", _once_job_started, under="spec.template.metadata"),
    *immutable(
        f"nodeSelector tolerations schedulingGates {NODE_AFFINITY}", _once_job_started, under="spec.template.spec"
    ),
]


def _job_defaults(spec: Object) -> Object:
    return {
        "backoffLimit": 6 if spec.get("backoffLimitPerIndex") is None else _LARGEST_INT32,
        "completionMode": "NonIndexed",
        "manualSelector": False,
        "parallelism": 1,
        "podReplacementPolicy": "TerminatingOrFailed" if spec.get("podFailurePolicy") is None else "Failed",
        "suspend": False,
    } | ({"completions": 1} if spec.get("parallelism") is None else {})


def _bookkeeping(job: Object) -> Iterator[Path]:
    yield from inherited_labels(job)
    if not job["spec"].get("manualSelector"):
        yield "spec", "selector"


def _selector_labels(job: Object) -> Iterator[Path]:
    if not job["spec"].get("manualSelector"):
        yield from ((*labels, key) for labels in (TEMPLATE_LABELS, ("metadata", "labels")) for key in _JOB_LABELS)


def _has_ttl(job: Object) -> bool:
    return dig(job, "spec", "ttlSecondsAfterFinished") is not None


def _may_have_expired(job: Object, now: datetime) -> bool:
    """`job` is as it was last seen. One that could not have finished was deleted by someone, and is still to be run."""
    if not _has_ttl(job) or condition_with(job, "Complete") or condition_with(job, "Failed"):
        return _has_ttl(job)
    if job["spec"].get("suspend") or job["spec"].get("parallelism") == 0:
        return False
    age = now - datetime.fromisoformat(job["metadata"]["creationTimestamp"])
    return bool((age + _CLOCK_SKEW).total_seconds() >= job["spec"]["ttlSecondsAfterFinished"])


RULES = [
    KindRules(
        "batch",
        "Job",
        immutable=_JOB_IMMUTABLE,
        rerun_by=immutable_spec("completions parallelism template"),
        defaults=_JOB_TEMPLATE_DEFAULTS | {"JobSpec": _job_defaults},
        bookkeeping=_bookkeeping,
        allocations=_selector_labels,
        readiness=job_readiness,
        held_back=_suspended_by_another,
        discards_pods=_discards_pods,
        hook_wait="ready",
        runs_to_completion=True,
        has_finished=lambda job: any(condition_with(job, ending) for ending in ("Complete", "Failed")),
        removes_itself=_has_ttl,
        may_have_expired=_may_have_expired,
        final_events={
            "Completed": "Complete",
            "BackoffLimitExceeded": "Failed",
            "DeadlineExceeded": "Failed",
            "PodFailurePolicy": "Failed",
        },
        propagation="Foreground",
        pod_template=TEMPLATE,
        fleet=fleets.of_job,
        start_order=StartOrder.NEEDS_WORKLOADS,
    ),
    KindRules(
        "batch",
        "CronJob",
        longest_name=52,  # Its controller appends up to 11 characters to name a Job.
        retired_versions=("v1beta1",),
        defaults={
            **_JOB_TEMPLATE_DEFAULTS,
            "CronJobSpec": {
                "concurrencyPolicy": "Allow",
                "failedJobsHistoryLimit": 1,
                "successfulJobsHistoryLimit": 3,
                "suspend": False,
            },
        },
        propagation="Foreground",
        pod_template=("spec", "jobTemplate", *TEMPLATE),
        fleet=fleets.of_job,
    ),
]
