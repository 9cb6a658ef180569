"""Applying to an object whose entries must first be rewritten, or whose fields others may own."""

import contextlib
from collections.abc import Sequence

from pulumi_resource_kube.apply.intent import Intent, Method, guarded
from pulumi_resource_kube.apply.rehearsal import equivalent_patch, rehearse
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Conflict
from pulumi_resource_kube.diffing.compare import edits
from pulumi_resource_kube.diffing.ignoring import keeping_owned
from pulumi_resource_kube.model.paths import value_at
from pulumi_resource_kube.model.refs import identity_of, with_metadata
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.conflicts import FieldConflict, OwnershipConflict, listed
from pulumi_resource_kube.ownership.entries import Entry, fields_of, owned_tree
from pulumi_resource_kube.ownership.fieldset import locate
from pulumi_resource_kube.ownership.managers import is_by_hand
from pulumi_resource_kube.ownership.migration import entries_patch
from pulumi_resource_kube.schema.builtin import is_builtin


async def apply_over(api: Api, intent: Intent, body: Object, live: Object, entries: Sequence[Entry]) -> Object:
    """Give the object these entries, then apply. Nothing is written unless the whole is expected to succeed."""
    if intent.ignored:
        ours = owned_tree(fields_of(entry for entry in entries if entry.manager == intent.manager), live)
        body = keeping_owned(body, live, intent.ignored, intent.shape, ours)
    rewrite, by_patch = entries_patch(live, entries), must_patch(intent)
    if not rewrite and not by_patch:
        with contextlib.suppress(Conflict):
            guarded_body = _loosely_guarded(body, intent, live)
            return await api.apply(guarded_body, manager=intent.manager, force=intent.force, dry_run=intent.dry_run)

    rehearsal = await rehearse(api, intent, body, live, entries)
    if refused := [conflict for conflict in rehearsal.conflicts if not _may_take(intent, conflict)]:
        raise OwnershipConflict(intent.ref, refused)
    if intent.dry_run:
        result = rehearsal.result
    elif by_patch:
        patch = equivalent_patch(intent, body, live, entries)
        result = await api.merge_patch(intent.ref, patch, manager=intent.manager)
    else:
        if rewrite:
            live = await api.json_patch(intent.ref, rewrite, manager=intent.manager)
        # The guard limits the force to the conflicts that were just judged.
        result = await api.apply(guarded(body, live), manager=intent.manager, force=True)
    if rehearsal.conflicts and not intent.force:
        verb = "will be" if intent.dry_run else "were"
        taken = listed(rehearsal.conflicts)
        api.operation.report.warn(f"{intent.ref}: fields changed by hand {verb} taken back:\n{taken}")
    return result


def must_patch(intent: Intent) -> bool:
    """An apply that empties a map makes it null and one that empties a list drops it. A custom kind can tell."""
    if is_builtin(intent.ref.kind):
        return False
    if intent.method is Method.PATCH_RESOURCE:
        return bool(intent.stored) and intent.desired == identity_of(intent.desired)
    changes = (edit for edit in edits(intent.previous, intent.desired, intent.shape) if edit.path[0] != "metadata")
    return any(value_at(intent.desired, edit.path[:-1]) in ({}, []) for edit in changes)


def _loosely_guarded(body: Object, intent: Intent, live: Object) -> Object:
    """A busy object's version never holds still, so it is a condition only when the body depends on it."""
    depends_on_live = intent.ignored or intent.ownership.displaced
    return guarded(body, live) if depends_on_live else with_metadata(body, uid=live["metadata"]["uid"])


def _may_take(intent: Intent, conflict: FieldConflict) -> bool:
    """A resource answers for its whole object. A Patch can take back only what it had."""
    was_ours = intent.method is not Method.PATCH_RESOURCE or locate(conflict.path, intent.previous) is not None
    return intent.force or (was_ours and is_by_hand(conflict.owner.manager))
