"""Deployments, and the ReplicaSets and ReplicationControllers that count pods the same way."""

from dataclasses import replace

from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.readiness.pods import held_up, selected_pods, template_of
from pulumi_resource_kube.readiness.query import Look, Query, label_selector, owned_by
from pulumi_resource_kube.readiness.status import UNOBSERVED, condition_with, count, explained, is_observed
from pulumi_resource_kube.readiness.verdict import Failed, Ready, Verdict

REPLICA_SET = Kind("apps", "v1", "ReplicaSet")
_REVISION = "deployment.kubernetes.io/revision"


def deployment_readiness(deployment: Object, look: Look) -> Verdict:
    if not is_observed(deployment):
        return UNOBSERVED
    desired = dig(deployment, "spec", "replicas", default=1)
    total, updated, available = (count(deployment, key) for key in ("replicas", "updatedReplicas", "availableReplicas"))
    # `available` includes old pods, so it means nothing until they are all gone.
    if total == updated == desired <= available:
        return Ready()
    if dig(deployment, "spec", "paused"):
        return Ready("it is paused, so its rollout was not waited for")

    stalled = condition_with(deployment, "Progressing", "False")
    overdue = stalled if stalled and stalled.get("reason") == "ProgressDeadlineExceeded" else None
    query = Query(REPLICA_SET, deployment["metadata"]["namespace"], label_selector(deployment["spec"]["selector"]))
    replica_sets = look(replace(query, optional=not overdue))
    current = max(owned_by(deployment, replica_sets), key=_revision, default=None)
    pods = owned_by(current, selected_pods(deployment, look)) if current else []

    old = total - updated
    # Without the ReplicaSet, assume that every old pod is among the available ones.
    ready = count(current, "availableReplicas") if current else max(0, available - old)
    reason = _progress(deployment, ready, desired, old)
    # After a rollback or a scale-down, the condition of the abandoned rollout lingers for a moment.
    if overdue and ready < desired and (not current or _blames(overdue, current)):
        seconds = dig(deployment, "spec", "progressDeadlineSeconds")
        return Failed(f"its rollout made no progress for {seconds} s (ProgressDeadlineExceeded): {reason}", pods)
    return held_up(reason, template_of(deployment), pods)


def replica_set_readiness(replica_set: Object, look: Look) -> Verdict:
    if not is_observed(replica_set):
        return UNOBSERVED
    desired = dig(replica_set, "spec", "replicas", default=1)
    available = count(replica_set, "availableReplicas")
    if count(replica_set, "replicas") == desired <= available:
        return Ready()
    pods = owned_by(replica_set, selected_pods(replica_set, look))
    return held_up(_progress(replica_set, available, desired, old=0), template_of(replica_set), pods)


def _progress(workload: Object, ready: int, desired: int, old: int) -> str:
    text = f"{min(ready, desired)} of {desired} {'new ' if old else ''}pods ready"
    if old:
        text += f", {old} old still running"
    elif (surplus := count(workload, "replicas") - desired) > 0:
        text += f", {surplus} more to stop"
    return explained(text, condition_with(workload, "ReplicaFailure"))


def _revision(replica_set: Object) -> int:
    revision = dig(replica_set, "metadata", "annotations", _REVISION, default="")
    return int(revision) if revision.isdecimal() else 0


def _blames(overdue: Object, replica_set: Object) -> bool:
    message = overdue.get("message", "")
    return not message.startswith("ReplicaSet ") or f'"{replica_set["metadata"]["name"]}"' in message
