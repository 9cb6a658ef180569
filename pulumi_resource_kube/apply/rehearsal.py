"""What an apply would do once the entries are rewritten, found without writing either.

The server refuses `managedFields` in an apply, but takes it in a dry-run patch. Its reply shows the new object, and
which fields changed hands.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

from pulumi_resource_kube.apply.intent import Intent, guarded
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.diffing.merge import merge_patch, three_way
from pulumi_resource_kube.model.paths import value_at
from pulumi_resource_kube.model.refs import with_metadata
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.conflicts import FieldConflict, conflicts_between
from pulumi_resource_kube.ownership.entries import Entry, entries_of, fields_of
from pulumi_resource_kube.ownership.fieldset import locate, with_parents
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
    target = three_way({}, body, _pruned(live, body, entries, intent.manager), intent.shape)
    return with_metadata(guarded(merge_patch(live, target), live), managedFields=serialized(entries))


def _pruned(live: Object, body: Object, entries: Sequence[Entry], manager: str) -> Object:
    """An apply removes what its manager had and no longer declares, unless that leads to a field of another's."""
    ours = with_parents(fields_of(entry for entry in entries if entry.manager == manager))
    theirs = with_parents(fields_of(entry for entry in entries if entry.manager != manager))
    dropped = (locate(field, live) for field in ours - theirs if locate(field, body) is None)
    pruned = copy.deepcopy(live)
    # Children before parents and later items before earlier ones, so that each path still holds.
    for path in sorted({path for path in dropped if path}, reverse=True):
        del value_at(pruned, path[:-1])[path[-1]]
    return pruned
