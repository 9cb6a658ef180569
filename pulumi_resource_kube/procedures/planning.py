"""A kind's plan, with its queries answered, and without the steps that would undo what a program declares."""

from collections.abc import Awaitable, Callable

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.kinds.steps import Amend, CannotProceed, Plan, Step
from pulumi_resource_kube.model.paths import leaf_paths
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.entries import entries_of, owners_at
from pulumi_resource_kube.ownership.managers import may_write_secrets
from pulumi_resource_kube.readiness.rule import Look
from pulumi_resource_kube.waiting.related import RelatedObjects

# Whether a resource of the stack stands for the live object. One that has imported it has left no mark on it.
IsManaged = Callable[[Object], Awaitable[bool]]


async def planned(api: Api, planner: Callable[[Look], Plan], is_managed: IsManaged) -> Plan:
    def attempt(look: Look) -> Plan | CannotProceed:
        """A query has no answer until it has been asked, so only the last attempt's refusal counts."""
        try:
            return planner(look)
        except CannotProceed as refusal:
            return refusal

    plan = await RelatedObjects(api).consult(attempt)
    if isinstance(plan, CannotProceed):
        raise plan
    steps = []
    caveats = list(plan.caveats)
    for step in plan.steps:
        if await _undoes_a_declaration(step, is_managed):
            caveats.append(
                f"the step to {step.summary} is left out, because a Pulumi resource or Helm declares that value. "
                "Change it there"
            )
        else:
            steps.append(step)
    return Plan(steps, caveats)


async def _undoes_a_declaration(step: Step, is_managed: IsManaged) -> bool:
    if not (isinstance(step, Amend) and step.is_irreversible):
        return False
    entries = entries_of(step.target)
    owners = (entry for path in leaf_paths(step.patch) for entry in owners_at(path, entries, step.target))
    return any(may_write_secrets(entry.manager) for entry in owners) or await is_managed(step.target)
