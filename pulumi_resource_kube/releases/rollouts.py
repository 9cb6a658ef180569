"""An install or an upgrade, from the last checks to the outputs, and what follows if it fails."""

import contextlib
import re
from collections.abc import Sequence

from msgspec.structs import replace

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.manifests.programs import SECONDS_TO_STOP
from pulumi_resource_kube.model.errors import Cancelled, KubeError, PartialFailure
from pulumi_resource_kube.model.operation import Diagnosis
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.releases import recovery
from pulumi_resource_kube.releases.client import HelmRevision, ReleaseClient, Rollout
from pulumi_resource_kube.releases.earlier_data import Outset
from pulumi_resource_kube.releases.foreseeing import planned_writes
from pulumi_resource_kube.releases.release import Release
from pulumi_resource_kube.releases.secrets import redacted_failure, redacting_rollout
from pulumi_resource_kube.releases.steps import Steps
from pulumi_resource_kube.releases.waits import ReleaseWaits, explanation
from pulumi_resource_kube.run.state import private_memo, remembering

_NAME_TAKEN = re.compile(r"a name that is still in use|release: already exists")


async def roll_out(resource: Release, steps: Steps, rollout: Rollout, latest: HelmRevision | None) -> Object:
    """The outputs. A release that Helm has recorded stays in state, even after a failure or a cancel."""
    api = resource.api
    release = steps.release
    objects = steps.objects
    async with redacting_rollout(release, rollout):
        plan = await steps.before_rollout(rollout, latest)
    writes = planned_writes(plan, objects)
    for write in writes:
        await resource.context.holds.until_startable(api, write, beside=writes)
    rollout = plan.rollout
    if latest and rollout.runs_hooks:
        await recovery.clear_hooks(release, latest, rollout.action, resource.awaiter)
    for repair in plan.repairs:
        await repair.before_upgrade(api)

    waits = ReleaseWaits(resource.context, release, rollout.inputs)
    is_atomic = rollout.inputs.flag("atomic") and rollout.may_undo
    outset = await Outset.of(objects, plan.new) if is_atomic or rollout.cleans_up else None
    failure = None
    try:
        async with redacting_rollout(release, rollout), waits.observing(plan.hooks, plan.new):
            await release.deploy(rollout)
    except KubeError as error:
        if _NAME_TAKEN.search(str(error)):
            raise
        failure = error

    release = release.unhurried()
    # The guard must look before anything is undone, after a cancel too.
    objects = objects.through(Api(api.cluster, release.helm.operation))
    outputs = resource.outputs_from(rollout.inputs.marked)
    why = explanation([], failure)
    was_unready = any(private_memo(each).get("unready") for each in rollout.stored)
    # Helm may call it deployed even so, and a refresh makes the engine forget a failure.
    is_left_unready = bool(failure) and was_unready
    reasons = []

    async def screened(*lines: str) -> list[str]:
        return (await redacted_failure("\n".join(lines), release, rollout)).splitlines()

    try:
        made = await release.revision()
        if made and _is_outcome(made, latest, failure):
            repairs = [each for each in plan.repairs if not (failure or each.is_in_helms_way)]
            for repair in repairs:
                await repair.after_upgrade(api)
            unready = await waits.unready_objects(made.objects, failure, [each.new for each in repairs])
            if unready:
                why = await screened(*explanation(unready, failure))
            is_left_unready = bool(unready)
            if outset and made.status == "failed" and rollout.cleans_up:
                earlier = [*plan.old, *(each.manifest for each in plan.takeover.at_risk)]
                why += await screened(
                    await recovery.clean_up(objects, objects.absent_from(made.objects, earlier), outset)
                )
            if outset and why and is_atomic:
                failed = made
                why += await screened(await recovery.undo(_for_undoing(release), objects, plan, failed, outset))
                made = await release.revision()
                if made and made.number != failed.number:
                    is_left_unready = was_unready
        if made:
            outputs |= remembering(resource.facts(made, release.namespace), unready=is_left_unready)
            if recovery.is_unfinished(made.status):
                reasons.append(await recovery.unfinished_notice(release, made.status))
        if made and rollout.inputs.flag("forceUpdate"):
            # A PUT has dropped the list of holders.
            await steps.holders.take(plan.takeover.taken)
    except KubeError as error:
        raise PartialFailure(release.id, outputs, [_not_deployed(release, why or str(error).splitlines())]) from None

    if not why:
        return outputs
    headline = _not_deployed(release, why)
    if made:
        raise PartialFailure(release.id, outputs, [headline, *reasons])
    # No Delete will come for a release that is not in state.
    with contextlib.suppress(KubeError):
        await steps.holders.leave(plan.takeover.taken)
    raise KubeError(headline)


def _is_outcome(made: HelmRevision, before: HelmRevision | None, failure: KubeError | None) -> bool:
    """Whether this rollout recorded the revision. It may have failed before that, as when another Helm is at work."""
    is_new = before is None or made.number != before.number
    may_have_finished = failure is None or isinstance(failure, Cancelled)
    return is_new and (made.status == "failed" or (made.status == "deployed" and may_have_finished))


def _for_undoing(release: ReleaseClient) -> ReleaseClient:
    """No cancel stops it, which would leave the release pending. After an earlier one it does not wait long."""
    call = release.api.operation
    seconds = SECONDS_TO_STOP if call.cancelled.is_set() else call.chosen_timeout
    operation = release.helm.operation.with_default_timeout(seconds)
    return replace(release, helm=replace(release.helm, operation=operation))


def _not_deployed(release: ReleaseClient, why: Sequence[str]) -> str:
    """The error, which goes into state. Helm and containers may quote a secret, so their words are only shown."""
    headline = f"the Helm release {release.id} was not deployed"
    release.api.operation.diagnoses.append(Diagnosis(f"the Helm release {release.id}", headline, why))
    return headline
