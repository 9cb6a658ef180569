"""Applying to an object whose managedFields must first be rewritten, or whose fields other managers may own."""

import contextlib
from collections.abc import Sequence
from functools import reduce

from msgspec.structs import replace

from pulumi_resource_kube.apply.write import Modify, guarded
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Conflict
from pulumi_resource_kube.diffing.compare import same
from pulumi_resource_kube.diffing.defaults import with_defaults
from pulumi_resource_kube.diffing.merge import keeping_owned, merge_patch, three_way
from pulumi_resource_kube.diffing.overrides import overrides, without_overrides
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.model.paths import value_at
from pulumi_resource_kube.model.refs import with_metadata
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.conflicts import (
    FieldConflict,
    OwnershipConflict,
    UnsetField,
    conflicts_between,
    listed,
    taken_from_nobody,
)
from pulumi_resource_kube.ownership.entries import Entry, entries_of, fields_of, owned_tree
from pulumi_resource_kube.ownership.fieldset import FieldPath, leaves, locate, value_of, with_parents, without_fields
from pulumi_resource_kube.ownership.managers import is_by_hand
from pulumi_resource_kube.ownership.migration import entries_patch, serialized
from pulumi_resource_kube.schema.shape import Shape


async def apply_over(
    api: Api, write: Modify, body: Object, live: Object, entries: Sequence[Entry], *, exact: bool = False
) -> Object:
    """Give the object these entries, then apply. Nothing is written unless the whole is expected to succeed.

    A busy object's version never holds still, so it is a condition only when the write depends on `live` being `exact`.
    """
    body = _without_ignored(write, body, live, entries)
    rewrite = entries_patch(live, entries)
    by_patch = write.needs_merge_patch
    if not rewrite and not by_patch:
        is_guarded = exact or write.ignored
        sent = guarded(body, live) if is_guarded else with_metadata(body, uid=live["metadata"]["uid"])
        with contextlib.suppress(Conflict):
            result = await api.apply(sent, manager=write.manager, force=write.force, dry_run=write.dry_run)
            _report_taken_back(api, write, _set_again(write, entries, live, result))
            return result

    # The trial merges lists here, by their keys, and a custom kind's shape may not be loaded yet.
    write = replace(write, shape=await api.shape(write.ref.kind))
    # The server refuses `managedFields` in an apply, but takes it in a dry-run patch. Its reply shows what the apply
    # would make of the object once the entries are rewritten, and which fields would change hands.
    patch = _equivalent_patch(write, body, live, entries)
    trial = await api.merge_patch(write.ref, patch, manager=write.manager, dry_run=True)
    taken = conflicts_between(entries, entries_of(trial), write.manager)
    conflicts = [conflict for conflict in taken if conflict.owner.manager not in write.predecessors]
    _require_takeable(write, conflicts)
    unset = _set_again(write, entries, live, trial)
    if write.dry_run:
        result = trial
    elif by_patch:
        result = await api.merge_patch(write.ref, patch, manager=write.manager)
    else:
        if rewrite:
            live = await api.json_patch(write.ref, rewrite, manager=write.manager)
        # The guard limits the force to the conflicts that were just judged.
        result = await api.apply(guarded(body, live), manager=write.manager, force=True)
    _report_taken_back(api, write, [*conflicts, *unset])
    return result


def expected_over(write: Modify, body: Object, live: Object, entries: Sequence[Entry]) -> Object:
    """What `apply_over` would make of the object, and the same conflicts, for an edit that no dry run survives."""
    body = _without_ignored(write, body, live, entries)
    result = _applied(write, body, live, entries)
    before, after = (with_defaults(each, write.shape, rules_of(live)) for each in (live, result))
    conflicts = [
        FieldConflict(field, entry)
        for entry in entries
        if entry.manager != write.manager and entry.subresource != "status"
        for field in sorted(leaves(entry.fields))
        if _is_overwritten(field, before, after, write.shape)
    ]
    _require_takeable(write, conflicts)
    return result


def _is_overwritten(field: FieldPath, before: Object, after: Object, root: Shape) -> bool:
    place = locate(field, before)
    if place is None:
        return False
    value = value_at(before, place)
    shape = reduce(Shape.child, place, root)
    # To own a struct is not to own what others put in it.
    is_whole = shape.atomic or not isinstance(value, dict)
    return is_whole and not same(value, value_of(field, after), shape)


def _without_ignored(write: Modify, body: Object, live: Object, entries: Sequence[Entry]) -> Object:
    if not write.ignored:
        return body
    ours = owned_tree(fields_of(entry for entry in entries if entry.manager == write.manager), live)
    return keeping_owned(body, live, write.ignored, write.shape, ours)


def _set_again(write: Modify, entries: Sequence[Entry], live: Object, result: Object) -> list[UnsetField]:
    if write.ownership.last_write != "apply":
        return []  # Only an apply makes us the owner of all that is declared.
    taken = taken_from_nobody(entries, live, result, write.manager)
    return [UnsetField(path) for path in taken if write.declared_before(path)]


def _report_taken_back(api: Api, write: Modify, fields: Sequence[FieldConflict | UnsetField]) -> None:
    if fields and not write.force:
        verb = "will be" if write.dry_run else "were"
        api.operation.report.warn(f"{write.ref}: fields changed by hand {verb} taken back:\n{listed(fields)}")


def _require_takeable(write: Modify, conflicts: Sequence[FieldConflict]) -> None:
    if refused := [conflict for conflict in conflicts if not _may_take(write, conflict)]:
        raise OwnershipConflict(write.ref, refused, write.desired, write.ownership.holder, write.is_new)


def _may_take(write: Modify, conflict: FieldConflict) -> bool:
    return write.force or (is_by_hand(conflict.owner.manager) and write.may_take_back(conflict.path))


def _equivalent_patch(write: Modify, body: Object, live: Object, entries: Sequence[Entry]) -> Object:
    """The merge patch that sets the entries and does what applying the body then would."""
    target = _applied(write, body, live, entries)
    return with_metadata(guarded(merge_patch(live, target), live), managedFields=serialized(entries))


def _applied(write: Modify, body: Object, live: Object, entries: Sequence[Entry]) -> Object:
    pruned = without_fields(_pruned(live, body, entries, write.manager), write.unwanted)
    kept = without_overrides(pruned, overrides(pruned, body, write.shape))
    return dict(three_way({}, body, kept, write.shape))


def _pruned(live: Object, body: Object, entries: Sequence[Entry], manager: str) -> Object:
    """An apply removes what its manager had and no longer declares, unless that leads to a field of another's."""
    ours = with_parents(fields_of(entry for entry in entries if entry.manager == manager))
    theirs = with_parents(fields_of(entry for entry in entries if entry.manager != manager))
    dropped = [field for field in ours - theirs if locate(field, body) is None]
    # A list may repeat a key, and then every item of that key goes.
    while any(locate(field, live) for field in dropped):
        live = without_fields(live, dropped)
    return live
