"""Patch resources: some fields of an object that is not ours, given back as they were found."""

import time
from dataclasses import replace

from pulumi_resource_kube.apply.contested import apply_over, must_patch
from pulumi_resource_kube.apply.errors import TargetMissing, Unfinished
from pulumi_resource_kube.apply.intent import Intent, Written
from pulumi_resource_kube.apply.staleness import until_not_stale
from pulumi_resource_kube.apply.updating import current
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.model.annotations import without_options
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import identity_of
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
from pulumi_resource_kube.ownership.fieldset import describe
from pulumi_resource_kube.ownership.migration import entries_patch, fold

# A controller may be about to make the target, as it does a new namespace's default ServiceAccount.
_TARGET_WAIT_SECONDS = 5.0
_TARGET_POLL_SECONDS = 0.2


async def write_patch(api: Api, intent: Intent) -> Written:
    before = await (current(api, intent) if intent.stored else _target(api, intent))
    # Each Patch has its own options, and on the object they would conflict.
    intent = replace(intent, desired=without_options(intent.desired), stored=before)
    records = still_held(intent.ownership.displaced, before, intent.ownership.manager)
    leaving = [record for record in records if not is_declared(record, intent.desired)]
    after = await _apply(api, intent, leaving)

    kept = [record for record in still_held(records, after, intent.manager) if record not in leaving]
    kept += displaced_by(intent.manager, before, after, formerly=intent.ownership.manager)
    written = replace(intent, ownership=replace(intent.ownership, displaced=kept)).written(after, "apply")
    if intent.dry_run or not (leaving or must_patch(intent)):
        return written
    try:
        return replace(written, live=await _hand_back(api, intent, leaving))
    except KubeError as error:
        raise Unfinished(error, written) from error


async def withdraw_patch(api: Api, intent: Intent) -> None:
    await write_patch(api, replace(intent, desired=identity_of(intent.desired), force=False, ignored=()))


async def _apply(api: Api, intent: Intent, leaving: list[Object]) -> Object:
    unread = [intent.stored]

    async def attempt() -> Object:
        live = unread.pop() if unread else await current(api, intent)
        managers = (intent.ownership.manager, intent.manager)
        entries = entries_of(live)
        ours = [e for e in entries if e.manager in managers and e.operation == APPLY and not e.subresource]
        restored = [record for record in still_held(leaving, live, *managers) if not is_shared(record, live, *managers)]
        entries = fold(entries, ours, into=intent.manager, api_version=live["apiVersion"])
        return await apply_over(api, intent, with_restored(intent.desired, restored), live, entries)

    return await until_not_stale(api, attempt)


async def _hand_back(api: Api, intent: Intent, leaving: list[Object]) -> Object:
    """Return fields to their first owners, whose next apply would otherwise conflict with a ghost.

    One that another manager also sets keeps its value. With its first owner back, it outlives that manager too.
    """
    shared = [record for record in leaving if is_shared(record, intent.stored, intent.ownership.manager)]
    for record in shared:
        field = describe(tuple(record["path"]))
        api.operation.report.warn(
            f"{intent.ref}: {field} does not get its old value back, since another manager sets it."
        )

    async def attempt() -> Object:
        live = await current(api, intent)
        entries = handed_back(entries_of(live), still_held(leaving, live, intent.manager) + shared, intent.manager)
        if intent.desired == identity_of(intent.desired):
            entries = [entry for entry in entries if (entry.manager, entry.operation) != (intent.manager, APPLY)]
        rewrite = entries_patch(live, entries)
        return await api.json_patch(intent.ref, rewrite, manager=intent.manager) if rewrite else live

    return await until_not_stale(api, attempt)


async def _target(api: Api, intent: Intent) -> Object:
    give_up_at = time.monotonic() + (0 if intent.dry_run else min(_TARGET_WAIT_SECONDS, api.operation.remaining))
    while (live := await api.find(intent.ref)) is None:
        if time.monotonic() >= give_up_at:
            raise TargetMissing(intent.ref)
        await api.operation.pause(_TARGET_POLL_SECONDS)
    return live
