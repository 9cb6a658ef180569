"""StatefulSets, which may be told to update only some of their pods, or none."""

from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.readiness.pods import held_up, selected_pods, template_of
from pulumi_resource_kube.readiness.query import Look, owned_by
from pulumi_resource_kube.readiness.status import UNOBSERVED, count, is_observed
from pulumi_resource_kube.readiness.troubles import trouble_of
from pulumi_resource_kube.readiness.verdict import Ready, Verdict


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
        trouble = trouble_of(pod)
        if trouble and trouble.severity and dig(pod, "metadata", "labels", "controller-revision-hash") != revision:
            return str(pod["metadata"]["name"])
    return None
