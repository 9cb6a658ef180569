"""Updating by server-side apply."""

from collections.abc import Sequence

from pulumi_resource_kube.apply.autoscaling import REPLICAS, drops_replicas, should_keep_replicas
from pulumi_resource_kube.apply.intent import Intent, Method, Written, guarded, identity_of, with_metadata
from pulumi_resource_kube.apply.rehearsal import equivalent_patch, rehearse
from pulumi_resource_kube.apply.unattributed import sparing_allocations
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Conflict
from pulumi_resource_kube.diffing.blanks import without_filled_blanks
from pulumi_resource_kube.diffing.compare import edits
from pulumi_resource_kube.diffing.ignoring import keeping_owned
from pulumi_resource_kube.diffing.stale_defaults import stale_default
from pulumi_resource_kube.model.paths import value_at
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.ownership.conflicts import FieldConflict, OwnershipConflict, listed
from pulumi_resource_kube.ownership.entries import Entry, entries_of, fields_of, owned_tree
from pulumi_resource_kube.ownership.fieldset import field_path, under
from pulumi_resource_kube.ownership.managers import is_by_hand
from pulumi_resource_kube.ownership.migration import applier, disown, entries_patch, migrated_entries, transfer
from pulumi_resource_kube.schema.builtin import is_builtin


def can_write_blind(intent: Intent) -> bool:
    """Whether state says all we need, so that the update is one request if nobody has touched the object."""
    return (
        intent.tenure.last_write == "apply"
        and intent.tenure.manager == intent.manager
        and intent.desired["apiVersion"] == intent.previous["apiVersion"] == intent.stored["apiVersion"]
        and not intent.ignored
        and not drops_replicas(intent)
        and not _empties_a_map(intent)
        and stale_default(intent.desired, intent.stored) is None
    )


async def write_blind(api: Api, intent: Intent) -> Written:
    body = guarded(without_filled_blanks(intent.desired, intent.previous, intent.stored, intent.shape), intent.stored)
    return intent.written(await api.apply(body, manager=intent.manager, dry_run=intent.dry_run), "apply")


async def write(api: Api, intent: Intent, live: Object) -> Written:
    if not intent.tenure.migrated and not entries_of(live):
        # The server tracks an object from its first apply, and credits what it finds then to `before-first-apply`.
        live = await api.apply(guarded(identity_of(live), live), manager=intent.manager, dry_run=intent.dry_run)
    entries = migrated_entries(live, intent.tenure, intent.manager)
    if not intent.tenure.migrated:
        entries = sparing_allocations(entries, live, intent.manager)
    if drops_replicas(intent) and await should_keep_replicas(api, intent, live):
        entries = disown(entries, frozenset({field_path(*REPLICAS)}), manager=intent.manager)
    if stale := stale_default(intent.desired, live):
        # An apply removes only what its manager owned.
        block = field_path(*stale)
        members = {field_path(*stale, name) for name in dig(live, *stale)}
        fields = under(block, fields_of(entries)) | members | {block}
        entries = transfer(entries, fields, to=applier(intent.manager, live["apiVersion"]))
    body = without_filled_blanks(intent.desired, intent.previous, live, intent.shape)
    result = await apply_over(api, intent, body, live, entries, takes_back=True)
    return intent.written(result, "update" if _empties_a_map(intent) else "apply")


async def apply_over(
    api: Api, intent: Intent, body: Object, live: Object, entries: Sequence[Entry], *, takes_back: bool
) -> Object:
    """Give the object these entries, then apply. Nothing is written unless the whole is expected to succeed."""
    if intent.ignored:
        ours = owned_tree(fields_of(entry for entry in entries if entry.manager == intent.manager), live)
        body = keeping_owned(body, live, intent.ignored, intent.shape, ours)
    rewrite = entries_patch(live, entries)
    needs_patch = _empties_a_map(intent)
    if not rewrite and not needs_patch:
        try:
            return await api.apply(
                _loosely_guarded(body, intent, live), manager=intent.manager, force=intent.force, dry_run=intent.dry_run
            )
        except Conflict:
            pass
    rehearsal = await rehearse(api, intent, body, live, entries)
    _refuse_unless_takeable(intent, rehearsal.conflicts, takes_back)
    if needs_patch and not intent.dry_run:
        live = await api.merge_patch(intent.ref, equivalent_patch(intent, body, live, entries), manager=intent.manager)
    elif not intent.dry_run:
        if rewrite:
            live = await api.json_patch(intent.ref, rewrite, manager=intent.manager)
        # The guard limits the force to the conflicts that were just judged.
        live = await api.apply(guarded(body, live), manager=intent.manager, force=True)
    if rehearsal.conflicts and not intent.force:
        verb = "will be" if intent.dry_run else "were"
        api.operation.report.warn(
            f"{intent.ref}: fields changed by hand {verb} taken back:\n{listed(rehearsal.conflicts)}"
        )
    return rehearsal.result if intent.dry_run else live


def _empties_a_map(intent: Intent) -> bool:
    """An apply that leaves `{}` of a map makes it null, which a custom kind's schema refuses."""
    if is_builtin(intent.ref.kind) or intent.method is Method.PATCH_RESOURCE:
        return False
    changes = edits(intent.previous, intent.desired, intent.shape)
    return any(value_at(intent.desired, edit.path[:-1]) == {} for edit in changes if edit.path[0] != "metadata")


def _loosely_guarded(body: Object, intent: Intent, live: Object) -> Object:
    """A busy object's version never holds still, so it is a condition only when the body depends on it."""
    depends_on_live = intent.ignored or intent.tenure.displaced
    return guarded(body, live) if depends_on_live else with_metadata(body, uid=live["metadata"]["uid"])


def _refuse_unless_takeable(intent: Intent, conflicts: Sequence[FieldConflict], takes_back: bool) -> None:
    refused = [conflict for conflict in conflicts if not (takes_back and is_by_hand(conflict.owner.manager))]
    if refused and not intent.force:
        raise OwnershipConflict(intent.ref, refused)
