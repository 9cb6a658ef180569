"""DaemonSets, whose size is the number of nodes that they fit."""

from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.readiness.pods import held_up, selected_pods, template_of
from pulumi_resource_kube.readiness.query import Look, owned_by
from pulumi_resource_kube.readiness.status import UNOBSERVED, count, is_observed
from pulumi_resource_kube.readiness.verdict import Ready, Verdict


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
