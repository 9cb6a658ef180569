"""Patch resources: some fields of an object that is not ours, given back as they were found."""

import time
from dataclasses import replace

from pulumi_resource_kube.apply.errors import TargetMissing, Unfinished
from pulumi_resource_kube.apply.intent import Intent, Written, identity_of
from pulumi_resource_kube.apply.server_side import apply_over
from pulumi_resource_kube.apply.staleness import until_not_stale
from pulumi_resource_kube.apply.updating import current
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.displacement import (
    displaced_by,
    due_back,
    handed_back,
    still_held,
    with_restored,
)
from pulumi_resource_kube.ownership.entries import APPLY, entries_of
from pulumi_resource_kube.ownership.migration import entries_patch, fold

# A controller may be about to make the target, as it does a new namespace's default ServiceAccount.
_TARGET_WAIT_SECONDS = 5.0
_TARGET_POLL_SECONDS = 0.2


async def write_patch(api: Api, intent: Intent) -> Written:
    is_new = not intent.stored
    before = await (_target(api, intent) if is_new else current(api, intent))
    intent = replace(intent, stored=before)
    records = still_held(intent.tenure.displaced, before, intent.tenure.manager)
    restored = due_back(records, intent.desired, before, intent.tenure.manager)
    unread: Object | None = before

    async def attempt() -> Object:
        nonlocal unread, restored
        live, unread = unread or await current(api, intent), None
        entries = entries_of(live)
        ours = [e for e in entries if (e.manager, e.operation, e.subresource) == (intent.tenure.manager, APPLY, "")]
        entries = fold(entries, ours, into=intent.manager, api_version=live["apiVersion"])
        restored = still_held(restored, live, intent.tenure.manager) or still_held(restored, live, intent.manager)
        body = with_restored(intent.desired, restored)
        return await apply_over(api, intent, body, live, entries, takes_back=not is_new)

    after = await until_not_stale(api, attempt)
    known = {tuple(record["path"]) for record in records}
    records = [record for record in still_held(records, after, intent.manager) if record not in restored]
    records += _newly_displaced(intent, before, after, known)
    written = replace(intent, tenure=replace(intent.tenure, displaced=records)).written(after, "apply")
    if restored and not intent.dry_run:
        try:
            return replace(written, live=await _hand_back(api, intent, restored))
        except KubeError as error:
            raise Unfinished(error, written) from error
    return written


async def withdraw_patch(api: Api, intent: Intent) -> None:
    await write_patch(api, replace(intent, desired=identity_of(intent.desired), force=False, ignored=()))


def _newly_displaced(intent: Intent, before: Object, after: Object, known: set[tuple[str, ...]]) -> list[Object]:
    records = displaced_by(intent.manager, before, after, formerly=intent.tenure.manager)
    return [record for record in records if tuple(record["path"]) not in known]


async def _hand_back(api: Api, intent: Intent, restored: list[Object]) -> Object:
    """Return restored fields to their first owners, whose next apply would otherwise conflict with a ghost."""

    async def attempt() -> Object:
        live = await current(api, intent)
        entries = handed_back(entries_of(live), still_held(restored, live, intent.manager), intent.manager)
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
