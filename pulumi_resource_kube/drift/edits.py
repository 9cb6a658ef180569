"""The declared fields of an object that someone has changed, where no state tells how the last write left it."""

from collections.abc import Container, Sequence
from typing import Any

from pulumi_resource_kube.diffing.compare import edits
from pulumi_resource_kube.diffing.defaults import with_defaults
from pulumi_resource_kube.diffing.merge import keeping_live, three_way, without_filled_blanks
from pulumi_resource_kube.diffing.overrides import Override, overrides
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.model.paths import OwnedTree, Path, overlaps, value_at
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.entries import Entry, entries_of, fields_of, owned_tree, owners_at
from pulumi_resource_kube.ownership.managers import is_by_hand, speaks_for_a_person
from pulumi_resource_kube.schema.builtin import is_builtin
from pulumi_resource_kube.schema.shape import Shape

# A manifest may give one to a kind that has none.
_NAMESPACE = ("metadata", "namespace")


def restored(live: Object, declared: Object, shape: Shape) -> Object:
    """The object with the declared fields set again."""
    wanted = without_filled_blanks(declared, declared, live, shape)
    return dict(three_way(wanted, wanted, live, shape))


def edited_fields(live: Object, declared: Object, shape: Shape, writers: Container[str]) -> list[Path]:
    """A field that the writers still own is what the server or a webhook made of their write. An edit takes it away."""
    wanted = restored(live, declared, shape)
    if not any(edit.path != _NAMESPACE for edit in edits(live, wanted, shape)):
        return []
    before, after = (with_defaults(each, shape, rules_of(live)) for each in (live, wanted))
    owned = owned_tree(fields_of(entries_of(live, only=writers)), after)
    differing = (edit.path for edit in edits(before, after, shape) if edit.path != _NAMESPACE)
    return [path for path in differing if is_stored(path, shape) and not _is_owned(path, owned, shape)]


def edits_by_people(live: Object, declared: Object, shape: Shape, writers: Container[str]) -> dict[Path, list[Entry]]:
    """With their authors, of which a removal has none.

    What a controller sets, such as an autoscaler's count, is its own: to undo it is a fight without an end.
    """
    paths = edited_fields(live, declared, shape, writers)
    if not paths:
        return {}
    entries = entries_of(live)
    people = _people(entries)
    wanted = restored(live, declared, shape)

    def is_by_people(path: Path, owners: Sequence[Entry]) -> bool:
        if owners:
            return any(owner in people for owner in owners)
        # An operator that writes its resource back leaves out the zero values.
        return is_builtin(Kind.of(live)) or not _is_zero(value_at(wanted, path))

    owned = {path: owners_at(path, entries, live) for path in paths}
    return {path: owners for path, owners in owned.items() if is_by_people(path, owners)}


def overrides_by_people(live: Object, declared: Object, shape: Shape, writers: Container[str]) -> list[Override]:
    """To repeat a key takes it from the writers. They keep it only if a webhook has repeated it."""
    found = list(overrides(live, declared, shape))
    entries = entries_of(live) if found else []
    people = _people(entries)

    def is_by_people(owners: Sequence[Entry]) -> bool:
        return any(owner in people for owner in owners) and not any(owner.manager in writers for owner in owners)

    return [override for override in found if is_by_people(owners_at(override.path, entries, live))]


def without_edits(live: Object, declared: Object, shape: Shape, writers: Container[str]) -> Object:
    """The object with people's edits undone. What a controller or a webhook has changed stays."""
    undone = edits_by_people(live, declared, shape, writers)
    if not undone:
        return live
    wanted = restored(live, declared, shape)
    differing = {_owned_as_one(edit.path, shape) for edit in edits(live, wanted, shape)}
    staying = [path for path in differing if not any(overlaps(path, each) for each in undone)]
    return keeping_live(wanted, live, staying, shape)


def _people(entries: Sequence[Entry]) -> list[Entry]:
    controllers = {
        entry.manager for entry in entries if entry.subresource == "status" and not is_by_hand(entry.manager)
    }
    return [entry for entry in entries if speaks_for_a_person(entry) and entry.manager not in controllers]


def _is_zero(value: Any) -> bool:
    return all(map(_is_zero, value.values())) if isinstance(value, dict) else not value


def is_stored(path: Path, shape: Shape) -> bool:
    """The server drops a field that it does not know."""
    for step in path:
        if shape.fields and not shape.open and step not in shape.fields:
            return False
        shape = shape.child(step)
    return True


def _is_owned(path: Path, owned: OwnedTree | None, shape: Shape) -> bool:
    for step in _owned_as_one(path, shape):
        owned = owned.get(step) if owned else None
    return owned is not None


def _owned_as_one(path: Path, shape: Shape) -> Path:
    """The path, or the atomic list or map that it leads into."""
    for depth, step in enumerate(path):
        if shape.atomic or (isinstance(step, int) and shape.list_type == "atomic"):
            return path[:depth]
        shape = shape.child(step)
    return path
