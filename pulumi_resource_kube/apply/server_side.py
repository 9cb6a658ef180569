"""Updating by server-side apply."""

import contextlib

from pulumi_resource_kube.apply.autoscaling import REPLICAS, drops_replicas, should_keep_replicas
from pulumi_resource_kube.apply.contested import apply_over, must_patch
from pulumi_resource_kube.apply.intent import Intent, Written, guarded
from pulumi_resource_kube.apply.notices import report_undeclared_removals
from pulumi_resource_kube.apply.unattributed import sparing_allocations
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Invalid
from pulumi_resource_kube.diffing.blanks import without_filled_blanks
from pulumi_resource_kube.diffing.stale_defaults import stale_defaults
from pulumi_resource_kube.model.refs import identity_of
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.conflicts import hand_edits_near
from pulumi_resource_kube.ownership.entries import Entry, entries_of, fields_of
from pulumi_resource_kube.ownership.fieldset import field_path, under
from pulumi_resource_kube.ownership.migration import applier, disown, migrated_entries, transfer


def can_write_blind(intent: Intent) -> bool:
    """Whether state says all we need, so that the update is one request if nobody has touched the object."""
    return (
        intent.ownership.last_write == "apply"
        and intent.ownership.manager == intent.manager
        and intent.desired["apiVersion"] == intent.previous["apiVersion"] == intent.stored["apiVersion"]
        and not intent.ignored
        and not drops_replicas(intent)
        and not must_patch(intent)
        and not stale_defaults(intent.desired, intent.previous, intent.stored)
    )


async def write_blind(api: Api, intent: Intent) -> Written:
    body = guarded(without_filled_blanks(intent.desired, intent.previous, intent.stored, intent.shape), intent.stored)
    return intent.written(await api.apply(body, manager=intent.manager, dry_run=intent.dry_run), "apply")


async def write(api: Api, intent: Intent, live: Object) -> Written:
    if not intent.ownership.migrated and not entries_of(live):
        # The server tracks an object from its first apply, and credits what it finds then to `before-first-apply`.
        live = await api.apply(guarded(identity_of(live), live), manager=intent.manager, dry_run=intent.dry_run)
    entries = await _planned_entries(api, intent, live)
    body = without_filled_blanks(intent.desired, intent.previous, live, intent.shape)
    try:
        result = await apply_over(api, intent, body, live, entries)
        took_fields = not intent.ownership.migrated
    except Invalid as error:
        result = await _apply_over_hand_edits(api, intent, body, live, entries, error)
        took_fields = True
    if took_fields:
        report_undeclared_removals(api.operation.report, intent, live, result)
    return intent.written(result, "update" if must_patch(intent) else "apply")


async def _planned_entries(api: Api, intent: Intent, live: Object) -> list[Entry]:
    """An apply removes what its manager owned and no longer declares, so ownership decides what goes and stays."""
    entries = migrated_entries(live, intent.ownership, intent.manager)
    if not intent.ownership.migrated:
        entries = sparing_allocations(entries, live, intent.manager)
    if drops_replicas(intent) and await should_keep_replicas(api, intent, live):
        entries = disown(entries, frozenset({field_path(*REPLICAS)}), manager=intent.manager)
    for stale in stale_defaults(intent.desired, intent.previous, live):
        fields = under(field_path(*stale), fields_of(entries)) | {field_path(*stale)}
        entries = transfer(entries, fields, to=applier(intent.manager, live["apiVersion"]))
    return entries


async def _apply_over_hand_edits(
    api: Api, intent: Intent, body: Object, live: Object, entries: list[Entry], error: Invalid
) -> Object:
    ours = applier(intent.manager, live["apiVersion"])
    for fields in hand_edits_near((cause.field for cause in error.causes), entries, body):
        with contextlib.suppress(Invalid):
            return await apply_over(api, intent, body, live, transfer(entries, fields, to=ours))
    raise error
