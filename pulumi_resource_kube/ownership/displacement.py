"""What a Patch overwrites, and what it puts back: the decisions of one write, from one reading of the object.

A record is plain data, since it is kept in state: a field's `path`, its `value` and its `owners`.
"""

import copy
from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from pulumi_resource_kube.model.numbers import roundoff, with_roundoff
from pulumi_resource_kube.model.paths import value_at
from pulumi_resource_kube.model.refs import identity_of
from pulumi_resource_kube.model.values import MISSING, Object
from pulumi_resource_kube.ownership.entries import APPLY, Entry, entries_of, fields_of
from pulumi_resource_kube.ownership.fieldset import FieldPath, FieldSet, graft, leaves, locate
from pulumi_resource_kube.ownership.ledger import Ledger, Member, Pile, opened
from pulumi_resource_kube.ownership.managers import Ownership, is_patch_manager, same_resource
from pulumi_resource_kube.ownership.migration import applier, disown, fold, grant
from pulumi_resource_kube.ownership.sealing import public_key

Records = dict[FieldPath, Object]


class Patcher(Struct, frozen=True, kw_only=True):
    """One Patch, about to write."""

    ownership: Ownership
    manager: str
    # The user chose the manager's name, so only the ledger can tell others that it is a Patch's.
    is_named: bool
    # The stored one, or else a new one.
    key: str
    desired: Object
    previous: Object
    # The Patch that this one replaces, or that has replaced it, where the run knows.
    counterpart: Ownership | None = None

    @property
    def patch(self) -> str:
        return self.manager if is_patch_manager(self.manager) else self.ownership.holder

    @property
    def is_withdrawing(self) -> bool:
        return self.desired == identity_of(self.desired)

    @property
    def member(self) -> Member:
        return Member(self.patch, self.manager, public_key(self.key))

    def declares(self, path: FieldPath) -> bool:
        return locate(path, self.desired) is not None


class PatchPlan(Struct, frozen=True, kw_only=True):
    """Give the object `entries`, apply `body` as `manager`, and then give it the entries of `settled`."""

    live: Object
    manager: str
    entries: Sequence[Entry]
    body: Object
    # The fields that the Patch holds as it begins, and the entries that are not its own.
    held: FieldSet
    foreign: Sequence[Entry]
    # The managers of the Patches that it replaces, whose fields it may take without force.
    predecessors: frozenset[str]
    # What it displaced earlier, of the fields that it still answers for.
    records: Records
    # Of the fields that it gives up: those that get another value, and those that another manager keeps as they are.
    restored: Records
    shared: Records


def plan_patch(patcher: Patcher, live: Object) -> PatchPlan:
    version = live["apiVersion"]
    entries = entries_of(live)
    ledger = _with_counterpart(Ledger.of(entries), patcher.counterpart, entries).tidied(entries)

    manager = patcher.manager
    namesake = _namesake(patcher, ledger, manager)
    if namesake and patcher.is_withdrawing:
        manager = patcher.patch
    elif namesake:
        # An apply under that name would remove the other's fields, with nothing put back.
        entries = fold(entries, _applied_by({manager}, entries), into=namesake, api_version=version)
    former = {patcher.patch, patcher.ownership.manager}
    former = {name for name in former if not _namesake(patcher, ledger, name) or is_patch_manager(name)}
    held = fields_of(entry for entry in entries if entry.manager in former)
    foreign = [entry for entry in entries if entry.manager not in former]
    entries = fold(entries, _applied_by(former, entries), into=manager, api_version=version)

    ours = fields_of(entry for entry in entries if entry.manager == manager)
    others = [entry for entry in entries if entry.manager != manager]
    piled = {pile.path for pile in ledger.piles if patcher.patch in pile.patches}
    stored = by_path(patcher.ownership.displaced)
    records = {path: record for path, record in stored.items() if path in ours or path in piled}
    if namesake and patcher.is_withdrawing and not patcher.ownership.key:
        ledger = _bequeathed(patcher, ledger, namesake, others)
        records |= {path: record for path, record in stored.items() if locate(path, live) is None}

    leaving = {path: record for path, record in records.items() if not patcher.declares(path)}
    for pile in ledger.piles:
        if pile.path in piled and not patcher.declares(pile.path):
            original = _original(patcher, pile, leaving.pop(pile.path, None))
            if pile.path in ours - fields_of(others):
                leaving |= by_path(_beneath(patcher, ledger, pile, original, live))
            ledger = ledger.with_pile(_passed_on(patcher, ledger, pile, original))
    shared = {path: record for path, record in leaving.items() if path in fields_of(others)}
    restored = {path: record for path, record in leaving.items() if path not in shared}

    ledger = _joined(patcher, ledger, others, live)
    is_piled = any(patcher.patch in pile.patches for pile in ledger.piles)
    # On an object with no entries, the ledger's would keep the server from crediting the fields that are there.
    is_listed = (patcher.is_named and entries) or namesake or is_piled
    if is_listed and not patcher.is_withdrawing:
        ledger = ledger.with_member(patcher.member)
    return PatchPlan(
        live=live,
        manager=manager,
        entries=ledger.written_into(entries, version),
        body=_with_restored(patcher.desired, restored),
        held=held,
        foreign=foreign,
        predecessors=frozenset(entry.manager for entry in others if _is_predecessor(patcher, ledger, entry)),
        records=records,
        restored=restored,
        shared=shared,
    )


def displaced(patcher: Patcher, plan: PatchPlan, after: Object) -> Records:
    """The values that the Patch must answer for once the plan is applied. Other Patches' values are in the ledger."""
    ledger = Ledger.of(plan.entries)
    ours = fields_of(entries_of(after, only={plan.manager}))
    records = {path: record for path, record in plan.records.items() if patcher.declares(path)}
    for path in sorted(leaves(ours) - plan.restored.keys()):
        old_place = locate(path, plan.live)
        if old_place is None:
            continue
        owners = [entry for entry in plan.foreign if path in entry.fields]
        outsiders = [entry for entry in owners if ledger.patch_of(entry) in (None, patcher.patch)]
        if (owners or path in plan.held) and not outsiders:
            continue
        value = value_at(plan.live, old_place)
        new_place = locate(path, after)
        is_changed = new_place is None or value != value_at(after, new_place)
        if is_changed or not (owners or isinstance(value, dict)):
            records[path] = _record(path, value, outsiders)
    return records


def resumed(patcher: Patcher, plan: PatchPlan, live: Object) -> Patcher:
    """For planning again. The last plan may have been written, and then only its reading has the old values."""
    records = plan.records | displaced(patcher, plan, live)
    key = patcher.key if _needs_key(patcher, plan) else patcher.ownership.key
    # Its fields move to a new manager before the apply, and must not then be taken for someone else's.
    has_moved = plan.held and not entries_of(live, only={patcher.ownership.manager})
    manager = plan.manager if has_moved else patcher.ownership.manager
    ownership = replace(patcher.ownership, displaced=list(records.values()), key=key, manager=manager)
    return replace(patcher, ownership=ownership)


def is_overtaken(applied: Object, live: Object) -> bool:
    """Whether another Patch has come or gone since the apply, so that the plan may hand a field to the wrong one."""

    def patches_of(obj: Object) -> tuple[Ledger, dict[str, FieldSet]]:
        entries = entries_of(obj)
        ledger = Ledger.of(entries)
        return ledger, {each.manager: each.fields for each in entries if ledger.patch_of(each)}

    return patches_of(applied) != patches_of(live)


def settled(patcher: Patcher, plan: PatchPlan, live: Object) -> list[Entry]:
    """The entries once the apply is done. A field goes back to its owner, whose next apply would otherwise conflict.

    One that another manager also sets keeps its value. With its first owner back, it outlives that manager too.
    """
    entries = entries_of(live)
    ours = fields_of(entry for entry in entries if entry.manager == plan.manager)
    # Whoever has changed a field since the apply is its owner now.
    returned = {path: record for path, record in plan.restored.items() if path in ours} | plan.shared
    for path, record in returned.items():
        entries = disown(entries, frozenset({path}), manager=plan.manager)
        for owner in record["owners"]:
            entries = grant(entries, frozenset({path}), to=Entry.parse(owner))
    if patcher.is_withdrawing:
        entries = [entry for entry in entries if entry not in _applied_by({plan.manager}, entries)]

    ledger = Ledger.of(entries)
    for pile in ledger.piles:
        if not patcher.declares(pile.path):
            ledger = ledger.with_pile(pile.without(patcher.patch))
    if patcher.is_named and not patcher.is_withdrawing:
        ledger = ledger.with_member(patcher.member)
    return ledger.tidied(entries).written_into(entries, live["apiVersion"])


def _needs_key(patcher: Patcher, plan: PatchPlan) -> bool:
    """Whether others may seal something for the Patch, so that its state must keep the key."""
    return patcher.is_named or bool(Ledger.of(plan.entries).member(patcher.patch).public_key)


def by_path(records: Iterable[Object]) -> Records:
    return {tuple(record["path"]): record for record in records}


def _record(path: FieldPath, value: object, owners: Iterable[Entry]) -> Object:
    signatures = [{name: part for name, part in owner.serialize().items() if "fields" not in name} for owner in owners]
    record = {"path": list(path), "value": value, "owners": signatures}
    lost = roundoff(value)
    return record | {"roundoff": lost} if lost else record


def _with_restored(desired: Object, records: Records) -> Object:
    body = copy.deepcopy(desired)
    for path, record in records.items():
        graft(body, path, with_roundoff(record["value"], record.get("roundoff", ())))
    return body


def _applied_by(managers: Collection[str], entries: Sequence[Entry]) -> list[Entry]:
    return [each for each in entries if each.manager in managers and each.operation == APPLY and not each.subresource]


def _namesake(patcher: Patcher, ledger: Ledger, manager: str) -> str | None:
    """Another Patch that writes as this manager."""
    patch = ledger.patch_named(manager)
    return None if patch == patcher.patch else patch


def _with_counterpart(ledger: Ledger, counterpart: Ownership | None, entries: Sequence[Entry]) -> Ledger:
    """Neither 0.1.0 nor pulumi-kubernetes lists a Patch's manager in the ledger."""
    if counterpart and not ledger.patch_named(counterpart.manager) and _applied_by({counterpart.manager}, entries):
        return ledger.with_member(Member(counterpart.holder, counterpart.manager))
    return ledger


def _is_predecessor(patcher: Patcher, ledger: Ledger, entry: Entry) -> bool:
    patch = ledger.patch_of(entry)
    if patch is None:
        return False
    if patcher.counterpart and patch == patcher.counterpart.holder:
        return True
    return same_resource(patch, patcher.patch) or ledger.member(patch).manager == patcher.manager


def _joined(patcher: Patcher, ledger: Ledger, others: Sequence[Entry], live: Object) -> Ledger:
    """With the Patch on top of the pile of each field that it declares and that other Patches hold."""
    theirs = fields_of(entry for entry in others if ledger.patch_of(entry))
    for path in sorted(filter(patcher.declares, leaves(theirs))):
        holders = ledger.holders(path, others)
        place = locate(path, live)
        if None in holders or place is None:
            continue
        value = Ledger((patcher.member,)).sealed_for([patcher.patch], value_at(live, place))
        pile = ledger.pile(path)
        for holder in sorted(filter(None, holders)):
            pile = pile.burying(holder, value)
        ledger = ledger.with_pile(pile.topped_by(patcher.patch))
    return ledger


def _original(patcher: Patcher, pile: Pile, stored: Object | None) -> Object | None:
    """The record of what was there before any Patch, if this one has it. It has no `value` if nothing was."""
    passed_on = opened(pile.original, patcher.patch, patcher.key)
    return stored if passed_on is MISSING else passed_on


def _beneath(patcher: Patcher, ledger: Ledger, pile: Pile, original: Object | None, live: Object) -> list[Object]:
    """What takes the Patch's place, if anything: the value of the last Patch that remains, or else the original."""
    remaining = pile.without(patcher.patch).layers
    if not remaining:
        return [original] if original and "value" in original else []
    value = opened(remaining[-1].buried, patcher.patch, patcher.key)
    if value is MISSING:
        # The field must still pass to that Patch, for the original to come back. Its refresh shows the difference.
        value = value_at(live, locate(pile.path, live) or ())
    return [_record(pile.path, value, [applier(ledger.manager_of(remaining[-1].patch), live["apiVersion"])])]


def _passed_on(patcher: Patcher, ledger: Ledger, pile: Pile, original: Object | None) -> Pile:
    """With all that the Patch knows of the pile sealed for those that remain."""
    remaining = pile.without(patcher.patch)
    for layer in remaining.layers:
        value = opened(layer.buried, patcher.patch, patcher.key)
        if value is not MISSING:
            pile = pile.burying(layer.patch, layer.buried | ledger.sealed_for(remaining.patches, value))
    if original:
        pile = replace(pile, original=pile.original | ledger.sealed_for(remaining.patches, original))
    return pile


def _bequeathed(patcher: Patcher, ledger: Ledger, successor: str, others: Sequence[Entry]) -> Ledger:
    """For a Patch that 0.1.0 wrote, and so is in no pile: its successor took its manager without knowing of it."""
    stored = by_path(patcher.ownership.displaced)
    for path in sorted(leaves(fields_of(entry for entry in others if ledger.patch_of(entry) == successor))):
        pile = ledger.pile(path).topped_by(successor)
        if locate(path, patcher.previous) is not None and patcher.patch not in pile.patches:
            original = ledger.sealed_for(pile.patches, stored.get(path, {"path": list(path)}))
            ledger = ledger.with_pile(replace(pile, original=original))
    return ledger
