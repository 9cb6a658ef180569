"""What a new object takes over by name, as a set does its claims, is first made to fit it.

The steps are taken in Create, which every sort of replacement comes to, and so does the run after one that was killed.
By then the old object is gone and its pods have stopped. So a refusal stops the preview and the Delete, and not Create.
"""

import contextlib
from collections.abc import Sequence
from functools import partial

from pulumi_resource_kube.apply.create import Create
from pulumi_resource_kube.cluster.errors import NO_WAY_TO_CLUSTER, Conflict, Forbidden, Invalid, NotFound
from pulumi_resource_kube.kinds.steps import Plan, Step
from pulumi_resource_kube.model.refs import Ref, known_ref
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.objects import day_two
from pulumi_resource_kube.objects.live import LiveResource
from pulumi_resource_kube.procedures import requests
from pulumi_resource_kube.procedures.planning import planned
from pulumi_resource_kube.readiness.status import is_terminating


async def preview(resource: LiveResource, create: Create) -> None:
    new = create.desired
    if not _may_inherit(resource, new):
        return
    with contextlib.suppress(*NO_WAY_TO_CLUSTER, Forbidden):
        predecessor = await resource.api.find(create.ref)
        if predecessor and create.adopts(predecessor) and not resource.record.deletes_first:
            return  # It is adopted, and nothing is created.
        plan = await _plan(resource, new, predecessor)
        if plan.steps and resource.settings.dry_run and await day_two.may_write(resource, create.ref):
            await requests.rehearse(resource.api, new, plan.steps, is_preview=True)
            await _send(resource, list(filter(requests.is_optional, plan.steps)), dry_run=True)
        day_two.announce(resource, f"The creation of {create.ref}", plan)


async def require_possible(resource: LiveResource, old: Object, new: Object) -> None:
    """Before the old object is deleted to make way."""
    if _may_inherit(resource, new) and Ref.of(new) == Ref.of(old):
        plan = await _plan(resource, new, old)
        await requests.rehearse(resource.api, new, plan.steps, is_preview=False)


async def take_steps(resource: LiveResource, create: Create) -> None:
    if not _may_inherit(resource, create.desired):
        return
    plan = await _plan(resource, create.desired, None)
    if not (plan.steps or plan.caveats):
        return
    holder = await resource.api.find(create.ref)
    if holder is None or is_terminating(holder):
        day_two.announce(resource, f"The creation of {create.ref}", plan)
        await _send(resource, plan.steps, dry_run=False)


def _may_inherit(resource: LiveResource, new: Object) -> bool:
    ref = known_ref(new)
    if ref is None or resource.run.is_replacing_namespace(ref.namespace):
        return False
    return resource.rules.procedure is not None and resource.rules.holds_data(new)


async def _plan(resource: LiveResource, new: Object, predecessor: Object | None) -> Plan:
    assert resource.rules.procedure
    planner = partial(resource.rules.procedure.inheritance, new, predecessor)
    return await planned(resource.api, planner, partial(day_two.is_managed, resource))


async def _send(resource: LiveResource, steps: Sequence[Step], *, dry_run: bool) -> None:
    for step in steps:
        assert isinstance(step, requests.Request), "nothing is waited for before a create"
        try:
            with contextlib.suppress(Conflict, NotFound):
                await requests.send(resource.api, step, dry_run=dry_run)
        except (Forbidden, Invalid) as error:
            resource.report.warn(f"the step to {step.summary} is refused, and is left out: {error}")
