"""What people have put in an object beside the declared fields, and how much of that `strictDrift` may remove.

The server credits a write with what its client sent and with the defaults that came with that. What a mutating webhook
adds afterwards is credited to nobody. So only what is credited to people alone is ever removed.

A person can still come to be credited with another's work: by applying a copy of the live object, or by editing a list
or a map that has one owner for all of it. Only an earlier sight of the object tells that, so such an addition is
removed only if some refresh or update has seen it appear.
"""

import contextlib
import copy
import json
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from pulumi_resource_kube.diffing.compare import is_absent, namesake, partners
from pulumi_resource_kube.diffing.defaults import allocations, bookkeeping, needless_fields, stale_defaults
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.model.annotations import PREFIX
from pulumi_resource_kube.model.paths import Path, children, covers, value_at
from pulumi_resource_kube.model.values import MISSING, Object, dig, maps_in, member
from pulumi_resource_kube.ownership.conflicts import path_digest
from pulumi_resource_kube.ownership.entries import APPLY, Entry, entries_of
from pulumi_resource_kube.ownership.fieldset import (
    FieldPath,
    field_path,
    graft,
    is_key,
    leaves,
    locate,
    value_of,
    with_parents,
)
from pulumi_resource_kube.ownership.ledger import Ledger
from pulumi_resource_kube.ownership.managers import is_a_person, may_be_a_person
from pulumi_resource_kube.schema.shape import Shape

# They tell a tool what to do with the object, such as to keep it.
_INSTRUCTIONS = (PREFIX, "helm.sh/", "meta.helm.sh/")
# With no count, a workload falls to one pod.
_COUNT = ("spec", "replicas")
# Lists that are one value, since their items mean nothing alone.
_COMMAND_LINE = ("command", "args")
_IDENTITY = {"apiVersion", "kind", "metadata", "name", "namespace"}


class Addition(Struct, frozen=True):
    """A value, a key of a map or an item of a list. `path` points into the live object."""

    path: Path
    field: FieldPath
    authors: Sequence[Entry]
    is_removable: bool
    # It is credited only to applies that may have found it there: they name it as a list item, or they repeat other
    # parts of the object too, as the output of `kubectl get` does.
    may_be_copied: bool
    # It has one owner for several entries, which different writers may have put there.
    may_be_mixed: bool

    def spared(self) -> "Addition":
        return replace(self, is_removable=False)

    def was_in(self, earlier: Object, live: Object) -> bool:
        """Whether the write that it is credited to may only have repeated it, or a part of it."""
        before = value_of(self.field, earlier)
        if before is None or self.may_be_copied:
            return before is not None
        now = _parts(value_at(live, self.path))
        is_item = isinstance(self.path[-1], int)
        return not is_item and any(part in now for part in _parts(before))


def has_additions_to_look_for(live: Object, ours: Container[str]) -> bool:
    """Cheap, and false of most objects."""
    headers = (Entry.parse(raw | {"fieldsV1": None}) for raw in maps_in(dig(live, "metadata", "managedFields")))
    return any(may_be_a_person(entry) and entry.manager not in ours for entry in headers)


def additions(live: Object, declared: Object, shape: Shape, ours: Container[str] = ()) -> list[Addition]:
    """`ours` are the managers that write for the program."""
    return list(_Survey(live, declared, ours).additions(shape))


def sparing_earlier(found: Iterable[Addition], live: Object, earlier: Object, known: Container[str]) -> list[Addition]:
    """`known` is what `removable_digests` gave when the object was `earlier`."""
    return [
        each.spared() if path_digest(each.field) not in known and each.was_in(earlier, live) else each for each in found
    ]


def sparing_doubtful(found: Iterable[Addition]) -> list[Addition]:
    """For an object of which there is no earlier sight."""
    return [each.spared() if each.may_be_copied or each.may_be_mixed else each for each in found]


def removable_digests(found: Iterable[Addition]) -> list[str]:
    return sorted(map(path_digest, removable(found)))


def removable(found: Iterable[Addition]) -> tuple[FieldPath, ...]:
    return tuple(addition.field for addition in found if addition.is_removable)


def removal(
    unwanted: Collection[FieldPath], live: Object, declared: Object, shape: Shape, ours: Container[str] = ()
) -> tuple[FieldPath, ...]:
    """The fields to take out: those that are still removable, and what was there only to hold them."""
    survey = _Survey(live, declared, ours)
    found = survey.additions(shape)
    going = {addition.path for addition in found if addition.is_removable and addition.field in unwanted}
    if not going:
        return ()
    for holder in sorted(survey.holders, key=len, reverse=True):
        members = {(*holder, step) for step, _ in children(value_at(live, holder))}
        if members & going and members <= going | survey.defaults:
            going.add(holder)
    outdated = [field_path(*path) for path in stale_defaults(declared, live, live)]
    return (*(survey.fields[path] for path in going), *outdated)


def places_beside(declared: Object, fields: Iterable[FieldPath]) -> dict[FieldPath, Path]:
    """Where each field would be in the program, behind its own items. It omits those that are or may be declared."""
    given = _without_nulls(declared)
    extended = copy.deepcopy(given)
    places = {}
    for field in fields:
        if locate(field, given):
            continue
        # The program may have an unknown on the way, or a value of another type.
        with contextlib.suppress(AttributeError, TypeError):
            graft(extended, field, {} if field[-1].startswith("f:") else json.loads(field[-1][2:]))
            places[field] = locate(field, extended) or ()
    return places


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def _parts(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.items())
    return value if isinstance(value, list) else []


def _has_several_entries(value: Any, shape: Shape) -> bool:
    """In any list or map. The fields of a struct belong together."""
    if not shape.fields and len(_parts(value)) > 1:
        return True
    return any(_has_several_entries(item, shape.child(step)) for step, item in children(value))


def _is_repeated(step: str | int, holder: Any, shape: Shape) -> bool:
    """Whether a later item has the same key. Whoever wrote that one is credited with both."""
    return isinstance(step, int) and namesake(holder[step], holder[step + 1 :], shape) is not None


def _may_be_a_copy(entry: Entry, declared: Object) -> bool:
    """An apply is credited with all that it sent, changed or not. Of a bare declaration there is nothing to repeat."""
    is_bare = declared.keys() <= _IDENTITY and declared["metadata"].keys() <= _IDENTITY
    return is_bare or any(locate(field, declared) for field in leaves(entry.fields) if not is_key(field))


class _Survey:
    def __init__(self, live: Object, declared: Object, ours: Container[str]) -> None:
        self._live = live
        self._declared = declared
        self._rules = rules_of(live)
        self._bookkeeping = list(bookkeeping(live))
        self._spared = list(_spared(live))
        entries = entries_of(live)
        ledger = Ledger.of(entries)
        outsiders = (entry for entry in entries if entry.manager not in ours and not ledger.patch_of(entry))
        self._suspects = list(filter(may_be_a_person, outsiders))
        self._people = [entry for entry in self._suspects if is_a_person(entry)]
        self._applies = [entry for entry in self._people if entry.operation == APPLY]
        self._copies = [entry for entry in self._applies if _may_be_a_copy(entry, declared)]
        # By place in the object: who owns it or anything in it, who owns the place itself, and its field path.
        self._within: dict[Path, list[Entry]] = {}
        self._owners: dict[Path, list[Entry]] = {}
        self.fields: dict[Path, FieldPath] = {}
        for entry in entries:
            self._place(entry)
        # `additions` fills these: the undeclared maps and lists that only people have a part in, and the defaults.
        self.holders: list[Path] = []
        self.defaults: set[Path] = set()

    def additions(self, shape: Shape) -> Iterator[Addition]:
        return self._in(self._live, self._declared, shape, (), is_anothers=False)

    def _place(self, entry: Entry) -> None:
        for field in with_parents(entry.fields):
            path = locate(field, self._live)
            if path is None:
                continue
            self.fields[path] = field
            self._within.setdefault(path, []).append(entry)
            if field in entry.fields:
                self._owners.setdefault(path, []).append(entry)

    def _in(self, live: Any, declared: Any, shape: Shape, path: Path, *, is_anothers: bool) -> Iterator[Addition]:
        """With `is_anothers`, this is inside a list item that neither the program nor a person has made."""
        defaults = needless_fields(live, shape, self._rules) if isinstance(live, dict) else set()
        self.defaults |= {(*path, key) for key in defaults}
        counterparts = partners(live, declared, shape) if isinstance(live, list) else list(live)
        for (step, value), counterpart in zip(children(live), counterparts, strict=True):
            at = (*path, step)
            if not self._authors(at) or any(covers(top, at) for top in self._bookkeeping):
                continue
            wanted = member(declared, counterpart)
            if wanted is MISSING or wanted is None:
                if step not in defaults and not is_absent(value, shape.child(step)):
                    is_doubtful = is_anothers or _is_repeated(step, live, shape)
                    yield from self._undeclared(value, shape.child(step), at, is_anothers=is_doubtful)
            elif self._is_divisible(value, shape.child(step), at):
                yield from self._in(value, wanted, shape.child(step), at, is_anothers=is_anothers)

    def _undeclared(self, value: Any, shape: Shape, path: Path, *, is_anothers: bool) -> Iterator[Addition]:
        is_item = isinstance(path[-1], int)
        owners = self._owners.get(path, [])
        is_their_item = is_item and any(owner in self._suspects for owner in owners)
        is_peoples = not is_anothers and all(owner in self._people for owner in self._within[path])
        if is_their_item or not self._is_divisible(value, shape, path):
            is_spared = any(covers(top, path) for top in self._spared)
            copiers = self._applies if is_item else self._copies
            yield Addition(
                path,
                self.fields[path],
                self._authors(path),
                is_removable=is_peoples and not is_spared,
                may_be_copied=all(owner in copiers for owner in owners or self._within[path]),
                may_be_mixed=not is_item and self._may_be_mixed(value, shape, path),
            )
            return
        if is_peoples and not is_item:
            self.holders.append(path)
        yield from self._in(value, MISSING, shape, path, is_anothers=is_anothers or is_item)

    def _may_be_mixed(self, value: Any, shape: Shape, path: Path) -> bool:
        """A write other than an apply is credited with a struct itself only if it made it, so that had nothing yet."""
        makers = (owner for holder in self.holders if covers(holder, path) for owner in self._owners.get(holder, ()))
        is_in_new_struct = any(maker.operation != APPLY for maker in makers)
        return not is_in_new_struct and path[-1] not in _COMMAND_LINE and _has_several_entries(value, shape)

    def _authors(self, path: Path) -> list[Entry]:
        return [entry for entry in self._within.get(path, ()) if entry in self._suspects]

    def _is_divisible(self, value: Any, shape: Shape, path: Path) -> bool:
        """Whether its parts have owners of their own. A list whose keys we do not know cannot be paired."""
        if isinstance(value, list) and shape.list_type == "atomic":
            return False
        return any((*path, step) in self._within for step, _ in children(value))


def _spared(live: Object) -> Iterator[Path]:
    """What stays whoever set it. Among the allocations are finalizers, and the stamp of `kubectl rollout restart`."""
    yield _COUNT
    yield from allocations(live)
    annotations = dig(live, "metadata", "annotations", default={})
    yield from (("metadata", "annotations", name) for name in annotations if name.startswith(_INSTRUCTIONS))
