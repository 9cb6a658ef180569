"""Who else holds a release's objects: taking those that exist over, and leaving those that others have taken.

Helm knows nothing of holders. It adopts whatever has its marks, and deletes whatever its record names.
"""

import asyncio
from collections.abc import Iterable, Sequence
from functools import partial

from msgspec import Struct

from pulumi_resource_kube.apply.write import guarded, until_not_stale, write_holders
from pulumi_resource_kube.helm.hooks import is_kept
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.operation import Reporter
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.handover import handover_patch, marked_release
from pulumi_resource_kube.ownership.managers import (
    BOOKKEEPER,
    default_manager,
    describe_manager,
    listed_holders,
    release_holder,
    release_of,
    rivals,
    same_stack,
)
from pulumi_resource_kube.releases.client import Rollout
from pulumi_resource_kube.resources.resource import Context
from pulumi_resource_kube.run.shared_crds import add_holder

_MOST_NAMED = 5


class Existing(Struct, frozen=True):
    """An object of the chart that the cluster has."""

    manifest: Manifest
    live: Object
    # The other resources and releases that hold it, oldest first.
    holders: Sequence[str] = ()


class Takeover(Struct, frozen=True):
    """What a rollout finds in the cluster, of the objects that the release does not have yet."""

    # Helm would not make these, yet it would delete them to undo a failure.
    at_risk: Sequence[Existing] = ()
    # Those that come from others, in this run or in one that failed.
    taken: Sequence[Existing] = ()
    refused: Sequence[Existing] = ()
    # The application runs already, so this is no first install of it.
    is_running: bool = False

    def announce(self, rollout: Rollout, report: Reporter) -> None:
        if self.taken:
            report.info(f"The release takes over {named(self.taken)}.")
        if self.at_risk and rollout.inputs.flag("atomic"):
            report.warn(
                f"if this {rollout.action} fails it is not undone, in spite of atomic, because Helm would delete what "
                f"was there before: {named(self.at_risk)}."
            )


def plan_takeover(existing: Sequence[Existing], total: int, id: str, replaced: str | None, *, upsert: bool) -> Takeover:
    """`total` counts the chart's objects. `replaced` is the id of the release that this one replaces."""
    holder = release_holder(id)
    # Two releases in one namespace have their own selectors, so only a move to another one takes objects along.
    moves = replaced is not None and replaced.partition("/")[0] != id.partition("/")[0]
    taken, refused = [], []
    for each in existing:
        if listed_holders(each.live)[-1:] == [holder]:
            taken.append(each)
        elif marked_release(each.live) == id and not each.holders:
            continue
        elif upsert or (moves and [release_of(other) for other in each.holders] == [replaced]):
            taken.append(each)
        else:
            refused.append(each)
    has_workload = any(each.manifest.rules.pod_template for each in taken)
    at_risk = [each for each in existing if not (is_kept(each.manifest) and is_kept(Manifest(each.live)))]
    return Takeover(at_risk, taken, refused, is_running=has_workload or 0 < total == len(taken))


def _refusal(refused: Sequence[Existing], id: str, *, is_replacing: bool) -> str:
    lines = [f"these objects exist, and are not part of the Helm release {id}:"]
    for each in refused:
        owner = f", which belongs to {describe_manager(each.holders[-1])}" if each.holders else ""
        lines.append(f"  {Ref.of(each.live)}{owner}")
    if is_replacing:
        lines.append("To uninstall the release that this one replaces first, set the deleteBeforeReplace option.")
    lines.append("To take them over, as when a Chart becomes a Release, set kube:upsertExistingObjects for one run.")
    return "\n".join(lines)


def named(objects: Sequence[Existing]) -> str:
    names = ", ".join(str(Ref.of(each.live)) for each in objects[:_MOST_NAMED])
    return names if len(objects) <= _MOST_NAMED else f"{names} and {len(objects) - _MOST_NAMED} more"


class Holders:
    def __init__(self, context: Context, id: str, replaced: str | None) -> None:
        self._context = context
        self._api = context.api
        self._run = context.run
        self._id = id
        self._namespace = id.partition("/")[0]
        self._replaced = replaced
        self._holder = release_holder(id)

    def may_adopt(self, rollout: Rollout) -> bool:
        return self._context.settings.upsert or rollout.inputs.flag("takeOwnership")

    async def takeover(self, added: Iterable[Manifest], total: int, rollout: Rollout) -> Takeover:
        existing = await self._existing(added)
        return plan_takeover(existing, total, self._id, self._replaced, upsert=self.may_adopt(rollout))

    def check(self, takeover: Takeover, *, may_clash: bool = False) -> None:
        """With `may_clash`, a release that is in the way now may be gone by the update."""
        for each in *takeover.taken, *takeover.refused:
            self._run.want(self._context.record, Ref.of(each.live))
        if not takeover.refused:
            return
        is_of_releases = all(marked_release(each.live) for each in takeover.refused)
        message = _refusal(takeover.refused, self._id, is_replacing=may_clash or self._replaced is not None)
        if not (may_clash and is_of_releases):
            raise KubeError(message)
        self._api.operation.report.warn(f"{message}\nUnless this run deletes them first, the update will stop here.")

    async def take(self, taken: Sequence[Existing]) -> None:
        """The earlier holders stay listed until they leave, so the objects go back to them if this release does."""

        async def listing(live: Object) -> list[str]:
            holders = rivals(live, self._holder)
            earlier = marked_release(live)
            if earlier and (earlier == self._replaced or await self._run.stack.has_release(live, self._api.operation)):
                holders.insert(0, release_holder(earlier))
            return [*(each for each in dict.fromkeys(holders) if each != self._holder), self._holder]

        async def take_one(ref: Ref) -> None:
            live = await self._api.find(ref)
            if live and (holders := await listing(live)) != listed_holders(live):
                await write_holders(self._api, live, holders)

        await asyncio.gather(*(until_not_stale(self._api, partial(take_one, Ref.of(each.live))) for each in taken))

    async def share(self, crds: Iterable[Manifest]) -> None:
        """Helm uses a CRD of a `crds` folder as it finds it. The resource that made it must not delete it now."""
        await asyncio.gather(*(add_holder(self._api, each.ref, self._holder) for each in crds))

    async def held_by_others(self, objects: Iterable[Manifest]) -> list[Existing]:
        return [each for each in await self._existing(objects) if each.holders]

    async def check_uninstall(self, objects: Iterable[Manifest]) -> None:
        """Under `--continue-on-error` the engine deletes a resource even though its successor has failed."""
        nobody_else = None, self._context.record
        wanted = [each for each in objects if self._run.wanting(each.placed(self._namespace).ref) not in nobody_else]
        waiting = [each for each in await self._existing(wanted) if not each.holders]
        if waiting:
            raise KubeError(
                f"the Helm release {self._id} was not uninstalled, because new resources have yet to take over "
                f"{named(waiting)}. Mend what stopped those, and update again."
            )

    async def leave(self, held: Sequence[Existing]) -> list[Existing]:
        """Returns those that were left. Of two holders that leave at once, the second finds itself alone."""

        async def leave_one(manifest: Manifest) -> list[Existing]:
            found = await self.held_by_others([manifest])
            for each in found:
                if rivals(each.live, self._holder):
                    patch = handover_patch(each.live, self._holder, each.holders, each.holders[-1])
                    await self._api.merge_patch(Ref.of(each.live), guarded(patch, each.live), manager=BOOKKEEPER)
            return found

        left = await asyncio.gather(*(until_not_stale(self._api, partial(leave_one, each.manifest)) for each in held))
        return [each for found in left for each in found]

    async def _existing(self, manifests: Iterable[Manifest]) -> list[Existing]:
        with_names = [each for each in manifests if each.body["metadata"].get("name")]
        found = await asyncio.gather(
            *(self._api.find_at_any_version(each.placed(self._namespace).ref) for each in with_names)
        )
        pairs = zip(with_names, found, strict=True)
        return [Existing(manifest, live, await self._others(live)) for manifest, live in pairs if live]

    async def _others(self, live: Object) -> list[str]:
        holders = [each for each in rivals(live, self._holder) if await self._still_holds(each, live)]
        # An imported object's resource has written nothing on it.
        importers = (each.ownership for each in self._run.standing_for(live["metadata"]["uid"]))
        holders += [each.holder for each in importers if each and each.holder not in holders]
        marked = marked_release(live)
        if holders or marked in (None, self._id) or self._holder in listed_holders(live):
            return holders
        return [release_holder(str(marked))]

    async def _still_holds(self, holder: str, live: Object) -> bool:
        """A resource that was retained, as a Chart's kept objects are, has left state without a word to its object."""
        sibling = default_manager(self._context.record.urn, "", patch=False)
        if not same_stack(holder, sibling) or listed_holders(live)[-1:] == [holder]:
            return True
        return await self._run.stack.may_have_object(live["metadata"]["uid"], self._api.operation)
