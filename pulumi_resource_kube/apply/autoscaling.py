"""Handing `replicas` over to an autoscaler. Simply removing the field would scale the workload to 1."""

from pulumi_resource_kube.apply.write import Modify
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Forbidden
from pulumi_resource_kube.kinds.workloads import AUTOSCALER
from pulumi_resource_kube.model.values import Object, dig

REPLICAS = ("spec", "replicas")


def drops_replicas(write: Modify) -> bool:
    return dig(write.previous, *REPLICAS) is not None and dig(write.desired, *REPLICAS) is None


async def should_keep_replicas(api: Api, write: Modify, live: Object) -> bool:
    ref = write.ref
    try:
        autoscalers = (await api.list(AUTOSCALER, ref.namespace))["items"]
    except Forbidden:
        api.operation.report.warn("spec.replicas keeps its value: this account may not look for an autoscaler.")
        return True
    targets = [dig(autoscaler, "spec", "scaleTargetRef", default={}) for autoscaler in autoscalers]
    if any((target.get("kind"), target.get("name")) == (ref.kind.name, ref.name) for target in targets):
        return True
    if write.dry_run and (count := dig(live, *REPLICAS, default=1)) != 1:
        api.operation.report.warn(
            f"no autoscaler targets {ref} yet, so removing spec.replicas can take it from {count} to its default. "
            "To keep the count, create the autoscaler in an earlier update."
        )
    return False
