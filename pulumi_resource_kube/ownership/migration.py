"""Moving fields between managers. Each step maps entries to entries, and the result becomes one guarded patch."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from pulumi_resource_kube.model.annotations import HELD_BY, LAST_APPLIED
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.ownership.entries import APPLY, UPDATE, Entry, entries_of, fields_of
from pulumi_resource_kube.ownership.fieldset import FieldSet, field_path
from pulumi_resource_kube.ownership.ledger import Ledger
from pulumi_resource_kube.ownership.managers import BOOKKEEPER, Ownership, earlier_writers, speaks_for_a_person

_LAST_APPLIED_FIELD = frozenset({field_path("metadata", "annotations", LAST_APPLIED)})
_HELD_BY_FIELD = frozenset({field_path("metadata", "annotations", HELD_BY)})


def migrated_entries(live: Object, ownership: Ownership, manager: str) -> list[Entry]:
    """The object's entries, with all that the resource answers for in one Apply entry at the object's version.

    The next apply then removes what the program no longer declares.
    """
    entries = entries_of(live)
    ours = [entry for entry in entries if _is_ours(entry, ownership, manager)]
    if not ownership.migrated:
        ours += earlier_writers(entries)
    entries = fold(entries, ours, into=manager, api_version=live["apiVersion"])
    if not ownership.migrated and dig(live, "metadata", "annotations", LAST_APPLIED) is not None:
        entries = transfer(entries, _LAST_APPLIED_FIELD, to=applier(manager, live["apiVersion"]))
    if fields_of(ours) >= _HELD_BY_FIELD:
        # On an object that had no entries it is credited to `before-first-apply`, and our apply would remove it.
        entries = transfer(entries, _HELD_BY_FIELD, to=Entry(BOOKKEEPER, UPDATE, live["apiVersion"], frozenset()))
    return entries


def claiming(entries: Sequence[Entry], declared: FieldSet, implied: FieldSet, *, to: Entry) -> list[Entry]:
    """Take what is declared from people and their tools, so that it goes when it leaves the program.

    They also lose the `implied` defaults that came with it, which would otherwise stay as half a container or probe.
    A controller or a Patch goes on writing its fields, and keeps them.
    """
    ledger = Ledger.of(entries)
    others = [entry for entry in entries if entry.manager != to.manager and not entry.subresource]
    people = [entry for entry in others if speaks_for_a_person(entry) and not ledger.patch_of(entry)]
    taken = fields_of(people) & declared
    rest = [
        _without(entry, declared | implied if entry.operation == UPDATE else declared) if entry in people else entry
        for entry in entries
    ]
    return grant([entry for entry in rest if entry.fields], taken, to=to)


def _is_ours(entry: Entry, ownership: Ownership, manager: str) -> bool:
    if entry.subresource or entry.manager not in (manager, ownership.manager, ownership.holder):
        return False
    # Under a name that the user chose, an Update entry may be another tool's.
    return entry.operation == APPLY or entry.manager == ownership.holder or ownership.last_write == "update"


def applier(manager: str, api_version: str) -> Entry:
    return Entry(manager, APPLY, api_version, frozenset())


def fold(entries: Sequence[Entry], sources: Collection[Entry], *, into: str, api_version: str) -> list[Entry]:
    """Unite the sources with a manager's Apply entry. Versions of a kind mostly share paths; a stray one is inert."""
    target = applier(into, api_version)
    united = [entry for entry in entries if entry in sources or entry.identity == target.identity]
    if not united:
        return list(entries)
    target = replace(target, fields=fields_of(united), time=united[0].time)
    return [target if entry is united[0] else entry for entry in entries if entry is united[0] or entry not in united]


def transfer(entries: Sequence[Entry], fields: FieldSet, *, to: Entry) -> list[Entry]:
    """Make one entry the only owner of some fields."""
    others = [entry if entry.identity == to.identity else _without(entry, fields) for entry in entries]
    return grant([entry for entry in others if entry.fields], fields, to=to)


def grant(entries: Sequence[Entry], fields: FieldSet, *, to: Entry) -> list[Entry]:
    """Make one entry an owner of some fields, beside any others."""
    present = any(entry.identity == to.identity for entry in entries)
    return [
        replace(entry, fields=entry.fields | fields) if entry.identity == to.identity else entry
        for entry in (entries if present or not fields else [*entries, to])
    ]


def at_lasting_versions(entries: Sequence[Entry], lasting: Collection[str], successor: str) -> list[Entry]:
    """The server converts an object to the version of each entry, so one at a version that has gone fails any apply."""
    united: dict[object, Entry] = {}
    for entry in entries:
        moved = entry if entry.api_version in lasting else replace(entry, api_version=successor)
        earlier = united.get(moved.identity, moved)
        united[moved.identity] = replace(earlier, fields=earlier.fields | moved.fields)
    return list(united.values())


def disown(entries: Sequence[Entry], fields: FieldSet, *, manager: str) -> list[Entry]:
    """A field that nobody owns keeps its value, where one that an apply leaves out would lose it."""
    remaining = [_without(entry, fields) if entry.manager == manager else entry for entry in entries]
    return [entry for entry in remaining if entry.fields]


def _without(entry: Entry, fields: FieldSet) -> Entry:
    return replace(entry, fields=entry.fields - fields)


def serialized(entries: Sequence[Entry]) -> list[Object]:
    # The server ignores an empty list here; one empty entry is its spelling of "none".
    return [entry.serialize() for entry in entries] or [{}]


def entries_patch(live: Object, entries: Sequence[Entry]) -> list[Object]:
    """The JSON patch that gives the object these entries, or none. It fails with 409 after any other write."""
    if list(entries) == entries_of(live):
        return []
    return [
        {"op": "replace", "path": "/metadata/resourceVersion", "value": live["metadata"]["resourceVersion"]},
        {"op": "add", "path": "/metadata/managedFields", "value": serialized(entries)},
    ]
