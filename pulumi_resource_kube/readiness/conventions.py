"""Any kind, by the status conventions that most controllers follow."""

from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.readiness.query import Look
from pulumi_resource_kube.readiness.status import UNOBSERVED, condition, condition_with, explained, lags
from pulumi_resource_kube.readiness.verdict import Failed, Ready, Verdict, Waiting


def conventional_readiness(obj: Object, look: Look) -> Verdict:
    if lags(obj, obj.get("status")):
        return UNOBSERVED
    if reconciling := condition_with(obj, "Reconciling"):
        return Waiting(explained("it is being reconciled", reconciling))
    if stalled := condition_with(obj, "Stalled"):
        return Failed(explained("its controller has given up", stalled))
    if any(lags(obj, condition(obj, name)) for name in ("Ready", "Reconciling", "Stalled")):
        return UNOBSERVED
    if (ready := condition(obj, "Ready")) and not condition_with(obj, "Ready"):
        return Waiting(explained(f"condition Ready is {ready.get('status')}", ready))
    return Ready()
