"""What an apply would do once the entries are rewritten, found without writing either.

The server refuses `managedFields` in an apply, but takes it in a dry-run patch. Its reply shows the new object, and
which fields changed hands.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from pulumi_resource_kube.apply.intent import Intent, guarded, with_metadata
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.diffing.merge import extract, merge_patch, three_way
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.conflicts import FieldConflict, conflicts_between
from pulumi_resource_kube.ownership.entries import Entry, entries_of, fields_of, owned_tree
from pulumi_resource_kube.ownership.migration import serialized


@dataclass(frozen=True, slots=True)
class Rehearsal:
    result: Object
    conflicts: Sequence[FieldConflict]


async def rehearse(api: Api, intent: Intent, body: Object, live: Object, entries: Sequence[Entry]) -> Rehearsal:
    patch = equivalent_patch(intent, body, live, entries)
    result = await api.merge_patch(intent.ref, patch, manager=intent.manager, dry_run=True)
    return Rehearsal(result, conflicts_between(entries, entries_of(result), intent.manager))


def equivalent_patch(intent: Intent, body: Object, live: Object, entries: Sequence[Entry]) -> Object:
    """The merge patch that sets the entries and does what applying the body then would."""
    ours = fields_of(entry for entry in entries if entry.manager == intent.manager)
    theirs = fields_of(entry for entry in entries if entry.manager != intent.manager)
    # Others keep alive whatever leads to a field of theirs.
    needed = theirs | {path[:end] for path in theirs for end in range(len(path))}
    only_ours = extract(live, owned_tree(ours - needed, live), intent.shape)
    patch = merge_patch(live, three_way(only_ours, body, live, intent.shape))
    return with_metadata(guarded(patch, live), managedFields=serialized(entries))
