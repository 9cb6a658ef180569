"""The steps that are one request each: taking one, and finding out beforehand whether all would be accepted."""

import contextlib
from collections.abc import Sequence

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import ClusterError, Conflict, Forbidden, NotFound
from pulumi_resource_kube.kinds.steps import Amend, CannotProceed, Make, Remove, Step
from pulumi_resource_kube.model.refs import Ref, with_metadata
from pulumi_resource_kube.model.tasks import side_by_side
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.managers import BOOKKEEPER
from pulumi_resource_kube.preview.dry_run import obstacle

Request = Amend | Make | Remove


async def send(api: Api, step: Request, *, dry_run: bool = False) -> None:
    """A Conflict or a NotFound means that the cluster has moved on since the plan."""
    match step:
        case Amend(target=target):
            change = step.trial if dry_run and step.trial is not None else step.patch
            uid = target["metadata"].get("uid")
            patch = with_metadata(change, uid=uid) if uid else change
            await api.merge_patch(
                Ref.of(target), patch, manager=BOOKKEEPER, dry_run=dry_run, subresource=step.subresource
            )
        case Make():
            await api.create(step.body, manager=step.manager, dry_run=dry_run)
        case Remove(target=target):
            await api.delete(
                Ref.of(target),
                uid=target["metadata"].get("uid"),
                resource_version=target["metadata"]["resourceVersion"] if step.is_exact and not dry_run else None,
                propagation=step.propagation,
                dry_run=dry_run,
            )


async def rehearse(api: Api, subject: Object, steps: Sequence[Step], *, is_preview: bool) -> None:
    """A dry run of each request, which meets authorization and admission as the real one will."""
    required = [step for step in steps if isinstance(step, Request) and not is_optional(step)]
    refusals = await side_by_side(_refusal(api, step) for step in required)
    for step, error in zip(required, refusals, strict=True):
        if error and not is_freed_by_deletion(step, subject, error):
            report_failed_rehearsal(api, subject, step.summary, error, is_preview=is_preview)


async def _refusal(api: Api, step: Request) -> ClusterError | None:
    try:
        # The name is looked up last, after everything else has passed.
        with contextlib.suppress(Conflict, NotFound):
            await send(api, step, dry_run=True)
    except ClusterError as error:
        return error
    return None


def report_failed_rehearsal(api: Api, subject: Object, summary: str, error: ClusterError, *, is_preview: bool) -> None:
    """Raises `CannotProceed`, unless this is a preview and the server could not judge the step."""
    cause = obstacle(error)
    is_forbidden = isinstance(error, Forbidden)
    if is_preview and cause and not is_forbidden:
        api.operation.report.warn(f"the server did not check the step to {summary}: {cause}.")
        return
    advice = "Give this account that right" if cause and is_forbidden else "Mend that"
    raise CannotProceed(subject, f"the step to {summary} is refused: {error}\n{advice}, or undo the edit.") from error


def is_optional(step: Step) -> bool:
    return isinstance(step, Amend | Remove) and step.is_optional


def makes_successor(step: Request, subject: Object) -> bool:
    return isinstance(step, Make) and Ref.of(step.body) == Ref.of(subject)


def is_freed_by_deletion(step: Request, subject: Object, error: ClusterError) -> bool:
    """Whether the object's successor lacks only the quota that the object itself has."""
    return makes_successor(step, subject) and isinstance(error, Forbidden) and "exceeded quota" in error.message
