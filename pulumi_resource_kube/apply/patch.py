"""Setting some fields of an object that is not ours, and giving them back as they were found."""

import time
from typing import Self

from msgspec.structs import replace

from pulumi_resource_kube.apply.conflicts import apply_over
from pulumi_resource_kube.apply.write import Modify, Unfinished, Written, current, until_not_stale
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.model.annotations import without_options
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Ref, identity_of
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.displacement import (
    displaced_by,
    handed_back,
    is_declared,
    is_shared,
    still_held,
    with_restored,
)
from pulumi_resource_kube.ownership.entries import APPLY, entries_of
from pulumi_resource_kube.ownership.fieldset import FieldPath, describe, locate
from pulumi_resource_kube.ownership.migration import entries_patch, fold

# A controller may be about to make the target, as it does a new namespace's default ServiceAccount.
_TARGET_WAIT_SECONDS = 5.0
_TARGET_POLL_SECONDS = 0.2


class TargetMissing(KubeError):
    def __init__(self, ref: Ref) -> None:
        super().__init__(
            f"{ref} does not exist, and a Patch never creates its target. "
            "Check the name and namespace, or make the Patch depend on whatever creates the object."
        )


class Patch(Modify, frozen=True, kw_only=True):
    """A new Patch has nothing `stored`."""

    async def send(self, api: Api) -> Written:
        return await _patch(api, self)

    def withdrawn(self) -> Self:
        """The Patch that sets nothing, and so gives up every field."""
        return replace(self, desired=identity_of(self.desired), force=False, ignored=())

    def may_take_back(self, path: FieldPath) -> bool:
        return locate(path, self.previous) is not None

    def empties_a_collection(self) -> bool:
        return bool(self.stored) and self.desired == identity_of(self.desired)


async def _patch(api: Api, write: Patch) -> Written:
    before = await (current(api, write) if write.stored else _target(api, write))
    # Each Patch has its own options, and on the object they would conflict.
    write = replace(write, desired=without_options(write.desired), stored=before)
    records = still_held(write.ownership.displaced, before, write.ownership.manager)
    leaving = [record for record in records if not is_declared(record, write.desired)]
    after = await _apply(api, write, leaving)

    kept = [record for record in still_held(records, after, write.manager) if record not in leaving]
    kept += displaced_by(write.manager, before, after, formerly=write.ownership.manager)
    written = replace(write, ownership=replace(write.ownership, displaced=kept)).written(after, "apply")
    if write.dry_run or not (leaving or write.needs_merge_patch):
        return written
    try:
        return replace(written, live=await _hand_back(api, write, leaving))
    except KubeError as error:
        raise Unfinished(error, written) from error


async def _apply(api: Api, write: Patch, leaving: list[Object]) -> Object:
    unread = [write.stored]

    async def attempt() -> Object:
        live = unread.pop() if unread else await current(api, write)
        managers = (write.ownership.manager, write.manager)
        entries = entries_of(live)
        ours = [e for e in entries if e.manager in managers and e.operation == APPLY and not e.subresource]
        restored = [record for record in still_held(leaving, live, *managers) if not is_shared(record, live, *managers)]
        entries = fold(entries, ours, into=write.manager, api_version=live["apiVersion"])
        return await apply_over(api, write, with_restored(write.desired, restored), live, entries)

    return await until_not_stale(api, attempt)


async def _hand_back(api: Api, write: Patch, leaving: list[Object]) -> Object:
    """Return fields to their first owners, whose next apply would otherwise conflict with a ghost.

    One that another manager also sets keeps its value. With its first owner back, it outlives that manager too.
    """
    shared = [record for record in leaving if is_shared(record, write.stored, write.ownership.manager)]
    for record in shared:
        field = describe(tuple(record["path"]))
        api.operation.report.warn(
            f"{write.ref}: {field} does not get its old value back, since another manager sets it."
        )

    async def attempt() -> Object:
        live = await current(api, write)
        entries = handed_back(entries_of(live), still_held(leaving, live, write.manager) + shared, write.manager)
        if write.desired == identity_of(write.desired):
            entries = [entry for entry in entries if (entry.manager, entry.operation) != (write.manager, APPLY)]
        rewrite = entries_patch(live, entries)
        return await api.json_patch(write.ref, rewrite, manager=write.manager) if rewrite else live

    return await until_not_stale(api, attempt)


async def _target(api: Api, write: Patch) -> Object:
    give_up_at = time.monotonic() + (0 if write.dry_run else min(_TARGET_WAIT_SECONDS, api.operation.remaining))
    while (live := await api.find(write.ref)) is None:
        if time.monotonic() >= give_up_at:
            raise TargetMissing(write.ref)
        await api.operation.pause(_TARGET_POLL_SECONDS)
    return live
