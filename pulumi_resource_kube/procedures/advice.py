"""What to tell a user whose workload gets no procedure."""

from functools import partial

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.kinds.steps import Remove, Situation
from pulumi_resource_kube.model.paths import format_path
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.procedures.successor import refused_fields
from pulumi_resource_kube.readiness.status import count
from pulumi_resource_kube.schema.shape import Shape
from pulumi_resource_kube.waiting.related import RelatedObjects


def outage_notice(live: Object) -> str | None:
    """For a workload that is deleted before its successor is created."""
    if not (pods := _pod_count(live)):
        return None
    return f"replacing {Ref.of(live)} stops its {pods} {'pod' if pods == 1 else 'pods'} before any new one starts."


def advice_for_helm(api: Api, live: Object, wanted: Object, shape: Shape) -> str | None:
    """How to get an upgrade past an edit to a workload that the server refuses."""
    procedure = rules_of(live).procedure
    refused = refused_fields(live, wanted, shape) if rules_of(live).rollout_delay else []
    if not refused:
        return None
    fields = ", ".join(dict.fromkeys(format_path(path[:2]) for path in refused))
    finding = f"Kubernetes cannot change {fields} of {Ref.of(live)} in place, and Helm has no way round that."
    if not (procedure and all(procedure.covers(path, live, wanted) for path in refused)):
        return f"{finding} Undo the edit, or {_deletion(api, live)}, which stops its pods ({_pod_count(live)})."
    by_hand = procedure.by_hand(live, wanted, _orphaning(api, live))
    steps = (f"  {number}. {step}" for number, step in enumerate(by_hand, 1))
    return "\n".join(
        [
            f"{finding} A Chart resource makes this edit with no outage. To do so with a Release, first have the chart "
            "declare the present spec.replicas, and then:",
            *steps,
        ]
    )


async def warn_of_what_holds_helm_up(api: Api, live: Object, wanted: Object) -> None:
    """For an edit that the server accepts, and that the workload's controller will not get to."""
    procedure = rules_of(live).procedure
    if procedure and procedure.is_held_up(live, False):
        plan = await RelatedObjects(api).consult(partial(procedure.plan, Situation(live=live, wanted=wanted)))
        for step in plan.steps:
            if isinstance(step, Remove):
                api.operation.report.warn(f"once Helm has updated {Ref.of(live)}, {step.summary}. Helm does not.")


async def warn_of_what_helm_inherits(api: Api, new: Object) -> None:
    """For an object that Helm is to create, over what an earlier one has left."""
    procedure = rules_of(new).procedure
    if procedure:
        plan = await RelatedObjects(api).consult(partial(procedure.inheritance, new, None))
        for step in plan.steps:
            api.operation.report.warn(f"before Helm creates {Ref.of(new)}, {step.summary}. Helm does not.")


def _deletion(api: Api, live: Object) -> str:
    """A plain delete would take along the claims that the workload owns."""
    if rules_of(live).holds_data(live):
        return f"run `{_orphaning(api, live)}`, so that its claims stay, then delete its pods and update again"
    return "delete it and update again"


def _orphaning(api: Api, workload: Object) -> str:
    ref = Ref.of(workload)
    place = ref.kind.name.lower(), ref.name, "-n", str(ref.namespace)
    return api.cluster.command("kubectl", "delete", *place, "--cascade=orphan")


def _pod_count(live: Object) -> int:
    if not rules_of(live).pod_template:
        return 0
    return count(live, "replicas") or count(live, "currentNumberScheduled")
