"""The declared fields of an object that someone has changed, where no state tells how the last write left it."""

from collections.abc import Container

from pulumi_resource_kube.diffing.compare import edits
from pulumi_resource_kube.diffing.defaults import with_defaults
from pulumi_resource_kube.diffing.merge import three_way, without_filled_blanks
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.model.paths import OwnedTree, Path, covers
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.entries import entries_of, fields_of, owned_tree
from pulumi_resource_kube.ownership.fieldset import FieldPath, leaves, locate, with_parents
from pulumi_resource_kube.ownership.managers import is_a_person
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
    return [path for path in differing if _is_stored(path, shape) and not _is_owned(path, owned, shape)]


def overwritten_by_people(live: Object, declared: Object, shape: Shape) -> tuple[FieldPath, ...]:
    """The declared values that people alone own, and have changed. An atomic list is one value."""
    entries = entries_of(live)
    others = with_parents(fields_of(entry for entry in entries if not is_a_person(entry)))
    theirs = leaves(fields_of(filter(is_a_person, entries))) - others
    edited = edited_fields(live, declared, shape, ()) if theirs else []
    wanted = restored(live, declared, shape)
    places = {field: locate(field, wanted) for field in sorted(theirs) if locate(field, declared)}
    return tuple(field for field, place in places.items() if place and any(covers(place, path) for path in edited))


def _is_stored(path: Path, shape: Shape) -> bool:
    """The server drops a field that it does not know."""
    for step in path:
        if shape.fields and not shape.open and step not in shape.fields:
            return False
        shape = shape.child(step)
    return True


def _is_owned(path: Path, owned: OwnedTree | None, shape: Shape) -> bool:
    for step in path:
        if owned is None or shape.atomic or (isinstance(step, int) and shape.list_type == "atomic"):
            break
        owned = owned.get(step)
        shape = shape.child(step)
    return owned is not None
