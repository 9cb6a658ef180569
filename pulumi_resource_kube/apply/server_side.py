"""Updating by server-side apply, and telling the user where that did more or less than the diff showed."""

import contextlib
from collections.abc import Sequence
from functools import reduce

from msgspec.structs import replace

from pulumi_resource_kube.apply.conflicts import apply_over, expected_over
from pulumi_resource_kube.apply.write import REPLICAS, Modify, Written, drops_replicas, guarded, hands_over_replicas
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Invalid
from pulumi_resource_kube.diffing.compare import edits, same
from pulumi_resource_kube.diffing.defaults import allocations, bookkeeping, stale_defaults, with_defaults
from pulumi_resource_kube.diffing.merge import three_way, without_filled_blanks
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.model.annotations import LAST_APPLIED
from pulumi_resource_kube.model.operation import Reporter
from pulumi_resource_kube.model.paths import Path, covers, format_path
from pulumi_resource_kube.model.refs import identity_of
from pulumi_resource_kube.model.values import MISSING, Object, dig
from pulumi_resource_kube.ownership.conflicts import obstructions_near
from pulumi_resource_kube.ownership.entries import Entry, authors_at, entries_of, fields_of
from pulumi_resource_kube.ownership.fieldset import field_path, leaves, locate, under, value_of, with_parents
from pulumi_resource_kube.ownership.managers import BEFORE_FIRST_APPLY
from pulumi_resource_kube.ownership.migration import applier, claiming, disown, grant, migrated_entries, transfer
from pulumi_resource_kube.schema.shape import Shape

_MOST_LISTED = 10


def can_apply_unread(write: Modify) -> bool:
    """Whether state says all we need, so that the update is one request if nobody has touched the object."""
    return (
        write.ownership.last_write == "apply"
        and write.ownership.manager == write.manager
        and write.desired["apiVersion"] == write.previous["apiVersion"] == write.stored["apiVersion"]
        and not write.ignored
        and not drops_replicas(write)
        and not write.ownership.removed
        and not _scales_up_from_zero(write)
        and not write.needs_merge_patch
        and not stale_defaults(write.desired, write.previous, write.stored)
    )


def _scales_up_from_zero(write: Modify) -> bool:
    """After a refresh, only the object's managers show whether the 0 was the program's or a person's."""
    return dig(write.stored, *REPLICAS) == 0 and bool(dig(write.desired, *REPLICAS))


async def apply_unread(api: Api, write: Modify) -> Written:
    body = guarded(without_filled_blanks(write.desired, write.previous, write.stored, write.shape), write.stored)
    return write.written(await api.apply(body, manager=write.manager, dry_run=write.dry_run), "apply")


async def apply(api: Api, write: Modify, live: Object) -> Written:
    if not write.ownership.migrated and not entries_of(live):
        # The server tracks an object from its first apply, and credits what it finds then to `before-first-apply`.
        live = await api.apply(guarded(identity_of(live), live), manager=write.manager, dry_run=write.dry_run)
    entries = await _planned_entries(api, write, live)
    body = without_filled_blanks(write.desired, write.previous, live, write.shape)
    try:
        result = await apply_over(api, write, body, live, entries)
        took_fields = not write.ownership.migrated
    except Invalid as error:
        result = await _apply_over_obstructions(api, write, body, live, entries, error)
        took_fields = True
    if took_fields:
        _report_undeclared_removals(api.operation.report, write, live, result)
    return write.written(result, "update" if write.needs_merge_patch else "apply")


async def expected(api: Api, write: Modify, live: Object) -> Object:
    """The object after the apply, but for new defaults."""
    body = without_filled_blanks(write.desired, write.previous, live, write.shape)
    return expected_over(write, body, live, await _planned_entries(api, write, live))


async def _planned_entries(api: Api, write: Modify, live: Object) -> list[Entry]:
    """An apply removes what its manager owned and no longer declares, so ownership decides what goes and stays."""
    entries = migrated_entries(live, write.ownership, write.manager)
    if not write.ownership.migrated:
        entries = _sparing_allocations(entries, live, write.manager)
        entries = _sparing_empty_maps(write, live, entries, await api.shape(write.ref.kind))
    if write.ownership.is_taking_over:
        entries = _claiming_declared(write, live, entries, await api.shape(write.ref.kind))
    if await hands_over_replicas(api, write, live):
        entries = disown(entries, frozenset({field_path(*REPLICAS)}), manager=write.manager)
    for stale in stale_defaults(write.desired, write.previous, live):
        fields = under(field_path(*stale), fields_of(entries)) | {field_path(*stale)}
        entries = transfer(entries, fields, to=applier(write.manager, live["apiVersion"]))
    return entries


def _claiming_declared(write: Modify, live: Object, entries: Sequence[Entry], shape: Shape) -> list[Entry]:
    """What an import or an adoption has written into the program is the program's, whoever set it.

    Another's value that the program would overwrite, and has never had, is still a conflict.
    """
    filled = with_defaults(write.previous, shape, rules_of(live))
    fields = fields_of(entry for entry in entries if entry.manager != write.manager)
    ends = leaves(fields)
    declared, implied = set(), set()
    for field in fields:
        place = locate(field, filled) or locate(field, live)
        if place is None or any(covers(pattern, place) for pattern in write.ignored):
            continue
        at = reduce(Shape.child, place, shape)
        is_whole = field in ends and (at.atomic or not isinstance(value_of(field, live), dict))
        agrees = same(value_of(field, filled), value_of(field, live), at)
        if locate(field, write.previous) is None:
            if agrees:
                implied.add(field)
        elif agrees or not is_whole or locate(field, write.desired) is None:
            declared.add(field)
    return claiming(entries, frozenset(declared), frozenset(implied), to=applier(write.manager, live["apiVersion"]))


async def _apply_over_obstructions(
    api: Api, write: Modify, body: Object, live: Object, entries: list[Entry], error: Invalid
) -> Object:
    ours = applier(write.manager, live["apiVersion"])
    blamed = sorted({cause.field for cause in error.causes})
    for obstruction in obstructions_near(blamed, entries, body, write.previous, write.manager):
        cleared = transfer(entries, obstruction.fields, to=ours)
        with contextlib.suppress(Invalid):
            if write.force or obstruction.is_ours_to_remove:
                return await apply_over(api, write, body, live, cleared)
            await apply_over(api, replace(write, dry_run=True, force=True), body, live, cleared)
            raise obstruction.refusal(write.ref, blamed) from error
    raise error


def _sparing_allocations(entries: Sequence[Entry], live: Object, manager: str) -> list[Entry]:
    """`before-first-apply` holds a Job's selector or a claim's volume too. Our apply must not drop those."""
    for earlier in entries_of(live, only={BEFORE_FIRST_APPLY}):
        # Of the bookkeeping, the annotations are ours to remove or come back by themselves.
        assigned = [*allocations(live), *(path for path in bookkeeping(live) if "annotations" not in path)]
        located = ((field, locate(field, live)) for field in earlier.fields)
        spared = frozenset(field for field, path in located if path and any(covers(top, path) for top in assigned))
        entries = grant(disown(entries, spared, manager=manager), spared, to=replace(earlier, fields=frozenset()))
    return list(entries)


def _sparing_empty_maps(write: Modify, live: Object, entries: Sequence[Entry], shape: Shape) -> list[Entry]:
    """An earlier writer has the defaults inside a declared `{}`. An apply that dropped them would drop the map too."""
    filled = with_defaults(write.desired, shape, rules_of(live))
    ours = fields_of(entry for entry in entries if entry.manager == write.manager)
    empty = [field for field in with_parents(ours) - leaves(ours) if value_of(field, write.desired) == {}]
    inside = (field for top in empty for field in under(top, ours) - {top})
    defaults = frozenset(field for field in inside if value_of(field, filled) == value_of(field, live))
    return disown(entries, defaults, manager=write.manager)


def report_leftovers(report: Reporter, write: Modify, result: Object) -> None:
    """An apply cannot remove a field that another manager owns too."""
    raw_entries = result["metadata"].get("managedFields", ())
    managers = {entry["manager"] for entry in raw_entries if "subresource" not in entry} - {write.manager}
    if not managers:
        return
    others = entries_of(result, only=managers)
    for path in _removed(result, three_way(write.previous, write.desired, result, write.shape), write):
        if authors := ", ".join(authors_at(path, others, result)):
            report.warn(f"{format_path(path)} is no longer declared, but stays because {authors} owns it.")


def _report_undeclared_removals(report: Reporter, write: Modify, live: Object, result: Object) -> None:
    """Fields that came to us from an earlier writer, and went because the program never declared them."""
    expected = three_way(write.previous, write.desired, live, write.shape)
    paths = [
        format_path(path)
        for path in _removed(expected, result, write)
        if path[0] != "status" and "managedFields" not in path and not _is_last_applied(path, live)
    ]
    if paths:
        listed = ", ".join(paths[:_MOST_LISTED]) + (", ..." if len(paths) > _MOST_LISTED else "")
        report.warn_once(f"{write.ref}: this update removes what the program does not declare: {listed}.")


def _removed(before: Object, after: Object, write: Modify) -> list[Path]:
    paths = (edit.path for edit in edits(before, after, write.shape) if edit.new is MISSING)
    return [path for path in paths if not any(covers(pattern, path) for pattern in write.ignored)]


def _is_last_applied(path: Path, live: Object) -> bool:
    if path == ("metadata", "annotations"):
        return list(live["metadata"].get("annotations", ())) == [LAST_APPLIED]
    return path[-1] == LAST_APPLIED
