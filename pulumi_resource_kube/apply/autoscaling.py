"""Handing `replicas` over to an autoscaler. Simply removing the field would scale the workload to 1."""

from pulumi_resource_kube.apply.intent import Intent
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Forbidden
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import Object, dig

REPLICAS = ("spec", "replicas")

_AUTOSCALER = Kind("autoscaling", "v1", "HorizontalPodAutoscaler")


def drops_replicas(intent: Intent) -> bool:
    return dig(intent.previous, *REPLICAS) is not None and dig(intent.desired, *REPLICAS) is None


async def should_keep_replicas(api: Api, intent: Intent, live: Object) -> bool:
    ref = intent.ref
    try:
        autoscalers = (await api.list(_AUTOSCALER, ref.namespace))["items"]
    except Forbidden:
        api.operation.report.warn("spec.replicas keeps its value: this account may not look for an autoscaler.")
        return True
    targets = [dig(autoscaler, "spec", "scaleTargetRef", default={}) for autoscaler in autoscalers]
    if any((target.get("kind"), target.get("name")) == (ref.kind.name, ref.name) for target in targets):
        return True
    if intent.dry_run and (count := dig(live, *REPLICAS, default=1)) != 1:
        api.operation.report.warn(
            f"no autoscaler targets {ref} yet, so removing spec.replicas can take it from {count} to its default. "
            "To keep the count, create the autoscaler in an earlier update."
        )
    return False
