"""What a run that ended early leaves of a release, and how the next run goes on from there."""

import asyncio
import contextlib
from collections.abc import Collection, Mapping, Sequence
from typing import Literal

from msgspec.structs import replace

from pulumi_resource_kube.cluster.errors import NotFound
from pulumi_resource_kube.helm.hooks import HOOK, is_kept
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import RELEASE, Ref
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.ownership.handover import marked_release
from pulumi_resource_kube.ownership.managers import listed_holders
from pulumi_resource_kube.releases.client import HelmAction, HelmRevision, Hook, ReleaseClient
from pulumi_resource_kube.releases.earlier_data import Outset, lost_in_going_back
from pulumi_resource_kube.releases.objects import ReleaseObjects
from pulumi_resource_kube.releases.steps import RolloutPlan
from pulumi_resource_kube.run.stack import Stack
from pulumi_resource_kube.waiting.awaiter import Awaiter

_ONCE_DEPLOYED = frozenset({"deployed", "superseded"})


def is_unfinished(status: str) -> bool:
    """Helm is at work on the release, or was killed. It keeps no lock or heartbeat that would tell which."""
    return status.startswith("pending") or status == "uninstalling"


async def unfinished_notice(release: ReleaseClient, status: str) -> str:
    history = await release.history()
    earlier = [number for number, its_status in history.items() if not is_unfinished(its_status)]
    finding = (
        f"the Helm release {release.id} is {status}. Unless another Helm is at work on it, that is the leftover of an "
        "interrupted run"
    )
    if earlier and status not in ("pending-install", "uninstalling"):
        target = max(earlier, key=lambda number: (history[number] == "deployed", number))
        return f"{finding}: free it with {release.command('rollback', target)}, and update again."
    doomed = await _deleted_by_uninstall(release)
    # The next install goes on with a takeover. A first one would draw new passwords over the data that it finds.
    is_takeover = status == "pending-install" and any(map(listed_holders, doomed))
    if is_takeover and (deletion := release.records.deletion(max(history))):
        return f"{finding}: free it with `{deletion}`, which keeps its objects, and update again.{_stake(doomed)}"
    return f"{finding}: free it with {release.command('uninstall')}, and update again.{_stake(doomed)}"


async def _deleted_by_uninstall(release: ReleaseClient) -> list[Object]:
    """By the user's own, which keeps no item of a list."""
    latest = await release.revision()
    doomed = [each for each in (latest.objects if latest else ()) if each.is_list_item or not is_kept(each)]
    refs = [each.placed(release.namespace).ref for each in doomed]
    return list(filter(None, await asyncio.gather(*map(release.api.find_at_any_version, refs))))


def _stake(doomed: Sequence[Object]) -> str:
    """A sentence, or nothing. No guard stands in the way of a command that the user runs."""
    names = [str(Ref.of(live)) for live in doomed if rules_of(live).holds_data(live) or listed_holders(live)]
    if not names:
        return ""
    return f" An uninstall deletes what may hold data, or was there before the release: {', '.join(names)}."


async def name_taken_notice(release: ReleaseClient, status: str) -> str:
    if is_unfinished(status):
        return await unfinished_notice(release, status)
    take_over = f"import it with the id {release.id}"
    if release.name not in await release.owned_releases():
        return (
            f"the Helm release {release.id} exists already. If this resource was renamed, give it an alias. "
            f"To take the release over, {take_over}."
        )
    return (
        f"the Helm release {release.id} exists already, and this same resource made it.\n"
        f"If it is the leftover of an interrupted run, {release.command('uninstall')} removes it, with its objects. "
        f"To keep those, {take_over}.{_stake(await _deleted_by_uninstall(release))}\n"
        "If this resource is being replaced, set its deleteBeforeReplace option."
    )


async def report_leftovers(release: ReleaseClient, replaced_id: str | None, stack: Stack) -> list[ReleaseClient]:
    """The releases that this resource has made under other names, which no clash of names would show.

    One that is still in state is no leftover: the run deletes it, as under `--replace`.
    """
    others = {name: status for name, status in (await release.owned_releases()).items() if name != release.name}
    for name, status in others.items():
        other = replace(release, name=name)
        if other.id == replaced_id:
            continue
        if status == "pending-install":
            raise KubeError(await unfinished_notice(other, status))
        if await stack.is_known_to_have(Ref(RELEASE, other.namespace, name), release.helm.operation):
            continue
        unless = "It is" if replaced_id else "Unless you retained it, it is"
        release.helm.operation.report.warn(
            f"the Helm release {other.id} was made by this resource too. {unless} the leftover of an interrupted run: "
            f"{other.command('uninstall')} removes it, with its objects.{_stake(await _deleted_by_uninstall(other))}"
        )
    return [replace(release, name=name) for name in others]


def next_action(
    latest: HelmRevision | None, statuses: Collection[str], *, runs_install_hooks: bool, atomic: bool
) -> Literal["install", "upgrade"]:
    """For a release that is in state. `statuses` are those of all its revisions, and matter only if it has failed."""
    if latest is None or latest.status == "uninstalled":
        return "install"
    if latest.status != "failed" or not _ONCE_DEPLOYED.isdisjoint(statuses):
        return "upgrade"
    # An upgrade would never run the hooks that the failed install did not.
    owes_hooks = runs_install_hooks and any(hook.phase != "Succeeded" for hook in latest.hooks_at("install"))
    # An atomic install that failed again would uninstall what the first one left, claims included.
    return "install" if owes_hooks and not atomic else "upgrade"


def rollback_target(base: HelmRevision, history: Mapping[int, str]) -> int | None:
    """`base` is as it was before the upgrade. Helm has since called it superseded, even if it had failed."""
    if base.status in _ONCE_DEPLOYED:
        return base.number
    earlier = [number for number, status in history.items() if status in _ONCE_DEPLOYED and number < base.number]
    return max(earlier, default=None)


async def undo(
    release: ReleaseClient, objects: ReleaseObjects, plan: RolloutPlan, failed: HelmRevision, outset: Outset
) -> str:
    """What `atomic` asks for, and a line that tells of it.

    Helm's own flag would remove the pods before they could be read, and would keep a release whose pods do not stay up.
    """
    rollout = plan.rollout

    async def losses(restored: Sequence[Manifest], hooks: Sequence[Hook]) -> list[str]:
        # Helm deletes the object of a hook that it runs, whatever its resource policy.
        deleted = [hook.manifest.with_metadata(annotations=None) for hook in hooks if rollout.runs_hooks]
        return await lost_in_going_back(objects, [*failed.objects, *deleted], restored, outset)

    release.helm.operation.report.status(f"undoing the {rollout.action}, because atomic is set")
    try:
        if rollout.action == "install":
            if lost := await losses([], failed.hooks_at("delete")):
                return _not_undone(lost)
            await release.uninstall(failed, rollout.inputs, runs_hooks=rollout.runs_hooks)
            return "It was uninstalled, because atomic is set."
        target = rollback_target(plan.base, await release.history()) if plan.base else None
        if target is None:
            return "It was not rolled back, because no earlier revision was ever deployed."
        restored = await release.revision(target)
        if restored and (lost := await losses(restored.objects, restored.hooks_at("rollback"))):
            return _not_undone(lost)
        await release.roll_back(target, rollout)
    except KubeError as error:
        return f"Undoing it, as atomic asks, did not finish: {error}"
    return f"It was rolled back to revision {target}, because atomic is set."


async def clean_up(objects: ReleaseObjects, added: Sequence[Manifest], outset: Outset) -> str:
    """What `cleanupOnFail` asks for, and a line that tells of it. Helm's own flag would ask no guard first."""
    doomed = objects.placed(each for each in added if not is_kept(each))
    try:
        if lost := await lost_in_going_back(objects, doomed, [], outset):
            return _not_undone(lost, "cleanupOnFail")
        for manifest in doomed:
            live = await objects.api.find(manifest.ref)
            # The upgrade may have failed before it came to this object.
            if live and marked_release(live) == objects.id:
                with contextlib.suppress(NotFound):
                    await objects.api.delete(Ref.of(live), uid=live["metadata"]["uid"])
    except KubeError as error:
        return f"Deleting its new objects, as cleanupOnFail asks, did not finish: {error}"
    return "Any new objects were deleted, because cleanupOnFail is set."


def _not_undone(losses: Sequence[str], option: str = "atomic") -> str:
    return "\n".join([f"It was not undone, in spite of {option}, as that risks data which was there before:", *losses])


async def clear_hooks(release: ReleaseClient, latest: HelmRevision, action: HelmAction, awaiter: Awaiter) -> None:
    """Delete what the hooks of an unfinished revision left, where their policy would have Helm trip over it."""
    api = release.api
    # After the rollback that frees a pending release, the unfinished revision is the one before the latest.
    previous = await release.revision(latest.number - 1) if latest.number > 1 and latest.hooks else None
    unfinished = [each for each in (latest, previous) if each and each.status not in _ONCE_DEPLOYED]
    for hook in (hook for revision in unfinished for hook in revision.hooks_at(action)):
        manifest = hook.manifest.placed(release.namespace)
        if not hook.phase or hook.is_deleted_first or manifest.rules.stored_data:
            continue
        live = await api.find(manifest.ref)
        if live and dig(live, "metadata", "annotations", HOOK) == manifest.annotation(HOOK):
            api.operation.report.info(f"Deleting {manifest.ref}, a hook that an earlier run left, to run it again.")
            with contextlib.suppress(NotFound):
                uid = live["metadata"]["uid"]
                remaining = await api.delete(manifest.ref, uid=uid, propagation=manifest.rules.propagation)
                if remaining:
                    await awaiter.until_gone(api, remaining)
