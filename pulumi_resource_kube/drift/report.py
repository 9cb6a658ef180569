"""What a refresh says of drift. It gives paths and names, and never a value."""

from collections.abc import Iterable, Iterator, Sequence

from pulumi_resource_kube.diffing.projection import Projection
from pulumi_resource_kube.drift.additions import Addition
from pulumi_resource_kube.model.paths import Path, format_path, overlaps, value_at
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.ownership.entries import Entry, entries_of, owners_at
from pulumi_resource_kube.ownership.fieldset import FieldPath, describe

_LEFT_ALONE = "it is theirs, and is left alone"


def drift_report(live: Object, projection: Projection, added: Sequence[Addition], *, is_strict: bool) -> str:
    """Empty if there is nothing to say."""
    return "\n".join(f"{Ref.of(live)}: {line}" for line in _lines(live, projection, added, is_strict))


def by_whom(authors: Iterable[Entry]) -> str:
    """The server keeps one time for all of a manager's fields: that of its last change."""
    listed = sorted({f"{entry.author} (last write {entry.time})" if entry.time else entry.author for entry in authors})
    return f" by {', '.join(listed)}" if listed else ""


def refused_removal(ref: Ref, fields: Iterable[FieldPath], blamed: Iterable[str]) -> str:
    added = ", ".join(map(describe, fields))
    return f"{ref}: strictDrift cannot remove what was added by hand: {added}. {_refusal_of(blamed)}"


def refused_undoing(ref: Ref, blamed: Iterable[str]) -> str:
    return f"{ref}: what was changed by hand cannot be put back. {_refusal_of(blamed)}"


def _refusal_of(blamed: Iterable[str]) -> str:
    """It leaves out the server's words, which may quote what a person wrote."""
    named = ", ".join(sorted(set(blamed) - {"", "<nil>"})) or "the object"
    return f"The server does not let {named} change like that."


def _lines(live: Object, projection: Projection, added: Sequence[Addition], is_strict: bool) -> Iterator[str]:
    by_machines = [path for path in projection.added_by_others if not any(overlaps(path, each.path) for each in added)]
    entries = entries_of(live) if projection.changed or by_machines else []
    for path in projection.changed:
        yield f"{_named(path, live)} was changed{by_whom(owners_at(path, entries, live))}"
    for path in projection.removed:
        yield f"{format_path(path)} was removed"
    for addition in added:
        verdict = "under strictDrift that is drift" if is_strict and addition.is_removable else _LEFT_ALONE
        yield f"{_named(addition.path, live)} was added{by_whom(addition.authors)}; {verdict}"
    for path in by_machines:
        yield f"{_named(path, live)} was added{by_whom(owners_at(path, entries, live))}; {_LEFT_ALONE}"


def _named(path: Path, live: Object) -> str:
    name = dig(value_at(live, path), "name") if isinstance(path[-1], int) else None
    return format_path(path) + (f" ({name})" if name else "")
