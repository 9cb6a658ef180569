"""Workloads that keep pods running, and the objects that scale and protect them."""

from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from pulumi_resource_kube.kinds import fleets
from pulumi_resource_kube.kinds.deployment_procedure import NEW_SELECTOR, REPLICA_SET, runs_one_generation
from pulumi_resource_kube.kinds.pods import (
    TEMPLATE,
    TEMPLATE_DEFAULTS,
    inherited_labels,
    own_pods,
    selected_pods,
    template_of,
)
from pulumi_resource_kube.kinds.rules import KindRules, StartOrder, immutable, immutable_spec, never
from pulumi_resource_kube.kinds.stateful_claims import STATEFUL_CLAIMS, has_made_claim
from pulumi_resource_kube.kinds.stateful_procedure import AROUND_ITS_PODS
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.readiness.pods import held_up, trouble_of
from pulumi_resource_kube.readiness.rule import Failed, Look, Query, Ready, Verdict, Waiting, label_selector, owned_by
from pulumi_resource_kube.readiness.status import (
    UNOBSERVED,
    condition_with,
    count,
    explained,
    is_observed,
    is_terminating,
)

_REVISION = "deployment.kubernetes.io/revision"
_LONGEST_TERMINATION = 60
_KUBELET_SECONDS = 5

_STATEFUL_SET_IMMUTABLE = [
    *immutable_spec("selector serviceName podManagementPolicy volumeClaimTemplates"),
    *immutable_spec("volumeClaimTemplates[*].apiVersion volumeClaimTemplates[*].kind", never),
]

_workload = partial(
    KindRules, propagation="Foreground", pod_template=TEMPLATE, start_order=StartOrder.WORKLOAD, kept_pods=own_pods
)


def deployment_readiness(deployment: Object, look: Look) -> Verdict:
    if not is_observed(deployment):
        return UNOBSERVED
    desired = dig(deployment, "spec", "replicas", default=1)
    total, updated, available = (count(deployment, key) for key in ("replicas", "updatedReplicas", "availableReplicas"))
    # `available` includes old pods, so it means nothing until they are all gone.
    if total == updated == desired <= available:
        return _once_terminated(deployment, look)
    if dig(deployment, "spec", "paused"):
        return Ready("it is paused, so its rollout was not waited for")

    stalled = condition_with(deployment, "Progressing", "False")
    overdue = stalled if stalled and stalled.get("reason") == "ProgressDeadlineExceeded" else None
    query = Query(REPLICA_SET, deployment["metadata"]["namespace"], label_selector(deployment["spec"]["selector"]))
    replica_sets = look(replace(query, optional=not overdue))
    current = max(owned_by(deployment, replica_sets), key=_revision, default=None)
    pods = owned_by(current, selected_pods(deployment, look)) if current else []
    if dig(deployment, "spec", "strategy", "type") == "Recreate":
        pods += [pod for pod in _terminating_pods(deployment, look) if pod not in pods]

    old = total - updated
    # Without the ReplicaSet, assume that every old pod is among the available ones.
    ready = count(current, "availableReplicas") if current else max(0, available - old)
    reason = _progress(deployment, ready, desired, old)
    # After a rollback or a scale-down, the condition of the abandoned rollout lingers for a moment.
    if overdue and ready < desired and (not current or _blames(overdue, current)):
        seconds = dig(deployment, "spec", "progressDeadlineSeconds")
        return Failed(f"its rollout made no progress for {seconds} s (ProgressDeadlineExceeded): {reason}", pods)
    return held_up(reason, template_of(deployment), pods)


def _once_terminated(deployment: Object, look: Look) -> Verdict:
    """Terminating pods are in no other count. One may take hours, or be stuck on a lost node, so it fails nothing."""
    if not (terminating := count(deployment, "terminatingReplicas")):
        return Ready()
    grace = template_of(deployment).get("terminationGracePeriodSeconds", 30)
    reason = f"its pods are ready, with {terminating} old still terminating"
    patience = min(grace, _LONGEST_TERMINATION) + _KUBELET_SECONDS
    return Waiting(reason, _terminating_pods(deployment, look), patience, then=Ready(reason))


def _terminating_pods(deployment: Object, look: Look) -> list[Object]:
    return [pod for pod in selected_pods(deployment, look) or () if is_terminating(pod) and _is_of(deployment, pod)]


def _deployment_pods(deployment: Object, look: Look) -> Sequence[Object] | None:
    if dig(deployment, "spec", "paused"):
        return []
    selected = selected_pods(deployment, look)
    return selected and [pod for pod in selected if _is_of(deployment, pod)]


def _lapsed_deadline(deployment: Object) -> int | None:
    is_done = dig(condition_with(deployment, "Progressing"), "reason") == "NewReplicaSetAvailable"
    seconds: int | None = dig(deployment, "spec", "progressDeadlineSeconds")
    return seconds if is_done else None


def _is_of(deployment: Object, pod: Object) -> bool:
    """By the name of its ReplicaSet, which saves reading that."""
    replica_set = f"{deployment['metadata']['name']}-{dig(pod, 'metadata', 'labels', 'pod-template-hash')}"
    return any(owner.get("name") == replica_set for owner in pod["metadata"].get("ownerReferences", ()))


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
    if terminating := count(workload, "terminatingReplicas"):
        text += f", {terminating} terminating"
    return explained(text, condition_with(workload, "ReplicaFailure"))


def _revision(replica_set: Object) -> int:
    revision = dig(replica_set, "metadata", "annotations", _REVISION, default="")
    return int(revision) if revision.isdecimal() else 0


def _blames(overdue: Object, replica_set: Object) -> bool:
    message = overdue.get("message", "")
    return not message.startswith("ReplicaSet ") or f'"{replica_set["metadata"]["name"]}"' in message


def daemon_set_readiness(daemon_set: Object, look: Look) -> Verdict:
    if not is_observed(daemon_set):
        return UNOBSERVED
    desired = count(daemon_set, "desiredNumberScheduled")
    updated, available = count(daemon_set, "updatedNumberScheduled"), count(daemon_set, "numberAvailable")
    on_delete = dig(daemon_set, "spec", "updateStrategy", "type") == "OnDelete"

    if available >= desired and updated >= desired:
        return Ready()
    if available >= desired and on_delete:
        return Ready(f"{desired - updated} of {desired} pods keep the old template until deleted (OnDelete)")

    reason = f"{available} of {desired} pods ready"
    if not on_delete and updated < count(daemon_set, "currentNumberScheduled"):
        reason += f", {updated} of {desired} updated"
    return held_up(reason, template_of(daemon_set), owned_by(daemon_set, selected_pods(daemon_set, look)))


def stateful_set_readiness(stateful_set: Object, look: Look) -> Verdict:
    if not is_observed(stateful_set):
        return UNOBSERVED
    spec = stateful_set["spec"]
    desired = spec.get("replicas", 1)
    total, updated = count(stateful_set, "replicas"), count(stateful_set, "updatedReplicas")
    ready = count(stateful_set, "availableReplicas" if spec.get("minReadySeconds") else "readyReplicas")
    on_delete = dig(spec, "updateStrategy", "type") == "OnDelete"
    to_update = (
        0 if on_delete else max(0, desired - dig(spec, "updateStrategy", "rollingUpdate", "partition", default=0))
    )

    if total == desired <= ready and updated >= to_update:
        outdated = desired - updated if on_delete else 0
        return Ready(
            f"{outdated} of {desired} pods keep the old template until deleted (OnDelete)" if outdated else None
        )

    reason = f"{min(ready, desired)} of {desired} pods ready"
    if updated < to_update and updated < total:
        reason += f", {updated} of {to_update} updated"
    if total > desired:
        reason += f", {total - desired} more to stop"
    pods = owned_by(stateful_set, selected_pods(stateful_set, look))
    if spec.get("podManagementPolicy") != "Parallel" and (stuck := _stuck_on_old_revision(stateful_set, pods)):
        reason += f"; a StatefulSet does not replace a broken pod, so delete {stuck} if it stays that way"
    return held_up(reason, template_of(stateful_set), pods)


def _stuck_on_old_revision(stateful_set: Object, pods: list[Object]) -> str | None:
    revision = dig(stateful_set, "status", "updateRevision")
    for pod in pods:
        is_outdated = dig(pod, "metadata", "labels", "controller-revision-hash") != revision
        if is_outdated and trouble_of(pod) and not is_terminating(pod):
            return str(pod["metadata"]["name"])
    return None


def _outdated_rolling_update(strategy: str, desired: Object) -> Iterator[tuple[str, ...]]:
    if dig(desired, "spec", strategy, "type") not in (None, "", "RollingUpdate"):
        yield "spec", strategy, "rollingUpdate"


def _rolling_defaults(strategy: Object) -> Object:
    is_rolling = strategy.get("type") in (None, "", "RollingUpdate")
    return {"type": "RollingUpdate"} | ({"rollingUpdate": {}} if is_rolling else {})


def _stateful_rolling_defaults(strategy: Object) -> Object:
    return {"type": "RollingUpdate"} | ({} if strategy.get("type") else {"rollingUpdate": {}})


def _replication_controller_defaults(spec: Object) -> Object:
    labels = dig(spec, "template", "metadata", "labels")
    return {"selector": labels} if labels else {}


def _scaling(select: str, seconds: int | None, *policies: tuple[str, int]) -> Object:
    steps = [{"type": unit, "value": value, "periodSeconds": 15} for unit, value in policies]
    window = {} if seconds is None else {"stabilizationWindowSeconds": seconds}
    return {"selectPolicy": select, "policies": steps} | window


def _while_paused(deployment: Object) -> str | None:
    return "once it is resumed" if dig(deployment, "spec", "paused") else None


def _on_delete(workload: Object) -> str | None:
    return "as its pods are deleted" if dig(workload, "spec", "updateStrategy", "type") == "OnDelete" else None


def _scale_target(autoscaler: Object) -> Ref:
    target = autoscaler["spec"]["scaleTargetRef"]
    kind = Kind.parse(target.get("apiVersion", ""), target["kind"])
    return Ref(kind, autoscaler["metadata"]["namespace"], target["name"])


RULES = [
    _workload(
        "apps",
        "Deployment",
        fleet=fleets.of_deployment,
        immutable=immutable_spec("selector"),
        defaults={
            **TEMPLATE_DEFAULTS,
            "DeploymentSpec": {
                "progressDeadlineSeconds": 600,
                "replicas": 1,
                "revisionHistoryLimit": 10,
                "strategy": {},
            },
            "DeploymentStrategy": _rolling_defaults,
            "RollingUpdateDeployment": {"maxSurge": "25%", "maxUnavailable": "25%"},
        },
        outdated_defaults=partial(_outdated_rolling_update, "strategy"),
        readiness=deployment_readiness,
        kept_pods=_deployment_pods,
        lapsed_deadline=_lapsed_deadline,
        rollout_delay=_while_paused,
        procedure=NEW_SELECTOR,
        runs_alone=runs_one_generation,
    ),
    _workload(
        "apps",
        "DaemonSet",
        fleet=fleets.of_daemon_set,
        immutable=immutable_spec("selector"),
        defaults={
            **TEMPLATE_DEFAULTS,
            "DaemonSetSpec": {"revisionHistoryLimit": 10, "updateStrategy": {}},
            "DaemonSetUpdateStrategy": _rolling_defaults,
            "RollingUpdateDaemonSet": {"maxSurge": 0, "maxUnavailable": 1},
        },
        outdated_defaults=partial(_outdated_rolling_update, "updateStrategy"),
        readiness=daemon_set_readiness,
        rollout_delay=_on_delete,
    ),
    _workload(
        "apps",
        "StatefulSet",
        fleet=fleets.of_stateful_set,
        longest_name=52,  # Its controller appends up to 11 characters to name a revision.
        immutable=_STATEFUL_SET_IMMUTABLE,
        defaults={
            **TEMPLATE_DEFAULTS,
            "StatefulSetSpec": {
                "persistentVolumeClaimRetentionPolicy": {},
                "podManagementPolicy": "OrderedReady",
                "replicas": 1,
                "revisionHistoryLimit": 10,
                "updateStrategy": {},
            },
            "StatefulSetUpdateStrategy": _stateful_rolling_defaults,
            "RollingUpdateStatefulSetStrategy": {"partition": 0},
            "StatefulSetPersistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
        },
        outdated_defaults=partial(_outdated_rolling_update, "updateStrategy"),
        readiness=stateful_set_readiness,
        rollout_delay=_on_delete,
        has_made=has_made_claim,
        stored_data=STATEFUL_CLAIMS,
        procedure=AROUND_ITS_PODS,
    ),
    _workload(
        "apps",
        "ReplicaSet",
        fleet=fleets.of_replica_set,
        immutable=immutable_spec("selector"),
        defaults={**TEMPLATE_DEFAULTS, "ReplicaSetSpec": {"replicas": 1}},
        readiness=replica_set_readiness,
    ),
    _workload(
        "",
        "ReplicationController",
        fleet=fleets.of_replica_set,
        defaults={**TEMPLATE_DEFAULTS, "ReplicationControllerSpec": _replication_controller_defaults},
        bookkeeping=inherited_labels,
        readiness=replica_set_readiness,
    ),
    KindRules("apps", "ControllerRevision", immutable=immutable("data")),
    KindRules(
        "autoscaling",
        "HorizontalPodAutoscaler",
        retired_versions=("v2beta1",),
        scales=_scale_target,
        # Not its target of 80% CPU, which an import keeps because the manifest would be misleading without it.
        defaults={
            "HorizontalPodAutoscalerSpec": {"minReplicas": 1},
            "HorizontalPodAutoscalerBehavior": {
                "scaleUp": _scaling("Max", 0, ("Pods", 4), ("Percent", 100)),
                "scaleDown": _scaling("Max", None, ("Percent", 100)),
            },
            "HPAScalingRules": {"selectPolicy": "Max"},
        },
    ),
    KindRules("policy", "PodDisruptionBudget", retired_versions=("v1beta1",)),
]
