"""What the run has seen of the program. It is whole only at the run's end, and may not be even then."""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec import Struct

from pulumi_resource_kube.kinds.catalog import rules_for, rules_of
from pulumi_resource_kube.kinds.fleets import Fleet
from pulumi_resource_kube.kinds.pod_needs import (
    Need,
    has_own_account,
    may_make_objects,
    needs_of,
    pod_of,
    promised_names,
    without_values,
)
from pulumi_resource_kube.kinds.pod_relations import bears_on_pods, is_read_whole, sets_amounts
from pulumi_resource_kube.model.refs import Kind, Ref, identity_of
from pulumi_resource_kube.model.values import UNKNOWN, Object


def ref_of(obj: Object) -> Ref:
    """The name and the namespace may be unknown."""
    metadata = obj["metadata"]
    name = metadata.get("name")
    if not isinstance(name, str):
        name = metadata.get("generateName", UNKNOWN)
    return Ref(Kind.of(obj), metadata.get("namespace") or None, name)


class Planned(Struct, frozen=True):
    """One write that the update will make. The objects are plain, and `after` may hold an unknown anywhere."""

    after: Object
    before: Object | None = None
    # `before` is deleted, and `after` is a new object.
    replaces: bool = False
    # What the same chart makes only once this hook has run.
    later: frozenset[Ref] = frozenset()

    @property
    def ref(self) -> Ref:
        return ref_of(self.after)

    @property
    def is_new(self) -> bool:
        return self.before is None or self.replaces

    @property
    def is_change(self) -> bool:
        return self.is_new or self.before != self.after

    @property
    def fleet(self) -> Fleet | None:
        fleet = rules_of(self.after).fleet
        return fleet(self.after) if fleet else None

    @property
    def has_new_template(self) -> bool:
        return self.is_new or (not rules_of(self.after).is_pod and pod_of(self.before or {}) != pod_of(self.after))

    @property
    def starts_pods(self) -> bool:
        fleet = rules_of(self.after).fleet
        if fleet is None or not (size := fleet(self.after).size):
            return False
        return self.has_new_template or size > fleet(self.before or self.after).size

    @property
    def staying_pod(self) -> Object | None:
        """The old template, if a full set of its pods must go on running until the first new one is ready."""
        fleet = self.fleet
        if self.before is None or self.replaces or not self.has_new_template:
            return None
        if fleet is None or not fleet.rolls or fleet.unavailable:
            return None
        old = Planned(self.before).fleet
        return pod_of(self.before) if old and old.size >= fleet.size else None


class Finding(Struct, frozen=True):
    urn: str
    text: str


class Speaker(Struct, frozen=True):
    """The resource under which a finding is told."""

    urn: str
    redact: Callable[[str], str]
    # A sum would give away a secret amount.
    hides_figures: bool = False

    def says(self, text: str) -> Finding:
        return Finding(self.urn, self.redact(text))

    def hides(self, text: str) -> bool:
        return self.redact(text) != text


class Maker(Struct, frozen=True):
    """A Job or a custom resource, which may make what a pod needs."""

    namespace: str | None
    # The update runs it, or changes it.
    is_due: bool = False
    reaches_far: bool = False
    # The names that it speaks of. An operator builds others on them.
    names: frozenset[str] = frozenset()
    # It cannot make these, since it does not start without them.
    lacks: frozenset[tuple[Ref, str | None]] = frozenset()

    def may_make(self, need: Need, *, is_old_need: bool) -> bool:
        if (need.ref, need.key) in self.lacks:
            return False
        is_near = need.ref.namespace is None or self.namespace in (None, UNKNOWN, need.ref.namespace)
        if self.is_due:
            return is_near or self.reaches_far
        return is_near and (is_old_need or any(name in need.ref.name for name in self.names))


class Program:
    def __init__(self) -> None:
        # Some objects cannot be listed, and any of them may be what a pod needs.
        self.is_partly_hidden = False
        self.planned: dict[Ref, Planned] = {}
        self.dropped: dict[Ref, Object] = {}
        # A finding is told under another resource, which cannot redact what it would quote of these.
        self.with_secrets: set[Ref] = set()
        self.declared: set[Ref] = set()
        self._makers: dict[Ref, Maker] = {}
        self._promised: set[str] = set()
        self._awaited: set[Ref] = set()

    def declare(self, obj: Object, *, is_due: bool = False) -> None:
        """The program has the object, whether or not the update writes it."""
        if not isinstance(obj["metadata"], dict):
            self.is_partly_hidden = True
            return
        ref = ref_of(obj)
        rules = rules_for(ref.kind)
        names = promised_names(obj)
        if rules.fleet or rules.fronts_pods:
            self.declared.add(ref)
        if not may_make_objects(ref.kind):
            self._promised |= names
        elif is_due or ref not in self._makers:
            lacks = frozenset((need.ref, need.key) for need in needs_of(obj))
            reaches_far = rules.is_custom or has_own_account(obj)
            self._makers[ref] = Maker(ref.namespace, is_due, reaches_far, frozenset(names), lacks)

    def await_object(self, obj: Object) -> None:
        """Someone else makes it during the update, and with it whatever such an object brings about."""
        ref = ref_of(obj)
        self._awaited.add(ref)
        if may_make_objects(ref.kind):
            self.declare(obj, is_due=True)

    def plan(self, planned: Planned) -> Planned | None:
        """Returns what is kept of it, which is no more than bears on pods."""
        self.declare(planned.after, is_due=planned.is_change)
        kind = Kind.of(planned.after)
        if not bears_on_pods(kind) or not isinstance(planned.after["metadata"], dict):
            return None
        if planned.before and ref_of(planned.before) != planned.ref:
            self.drop(planned.before)
            planned = Planned(planned.after)
        if not is_read_whole(kind) and not needs_of(planned.after):
            name = identity_of(planned.after)
            planned = Planned(name, planned.before and name, replaces=planned.is_change)
        before = planned.before and without_values(planned.before)
        kept = Planned(without_values(planned.after), before, planned.replaces, planned.later)
        if kept.ref in self.planned and rules_for(kind).named_in_pods:
            self._promised.add(kept.ref.name)  # It has two writers, and what they make of it together is not known.
        self.planned[kept.ref] = kept
        return kept

    def drop(self, obj: Object) -> None:
        if is_read_whole(Kind.of(obj)):
            self.dropped[ref_of(obj)] = without_values(obj)

    @property
    def has_secret_limits(self) -> bool:
        return any(sets_amounts(ref.kind) for ref in self.with_secrets)

    def changed(self) -> Iterator[Ref]:
        return (ref for ref, planned in self.planned.items() if planned.is_change)

    def may_supply(self, need: Need, *, is_old_need: bool) -> bool:
        """Whether something other than a known object may meet the need."""
        if need.ref.name in self._promised:
            return True
        places: list[Any] = [need.ref.namespace, UNKNOWN]
        names: list[Any] = [need.ref.name, UNKNOWN]
        unnamed = (Ref(need.ref.kind, place, name) for place in places for name in names)
        if any(ref in self._awaited or (ref != need.ref and ref in self.planned) for ref in unnamed):
            return True
        return any(maker.may_make(need, is_old_need=is_old_need) for maker in self._makers.values())

    def has_operator_at_work(self, namespace: str | None) -> bool:
        return any(rules_for(ref.kind).is_custom and ref.namespace in (None, namespace) for ref in self.changed())
