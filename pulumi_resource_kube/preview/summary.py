"""Changes as a few lines for a reviewer. Pure."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from pulumi_resource_kube.model.paths import format_path
from pulumi_resource_kube.preview.changes import ObjectChange, ValueChange

_MOST_VALUES = 8
# From this many on, objects with the same change share a line.
_MANY = 4


def summary(subject: str, changes: Sequence[ObjectChange]) -> str:
    """Of the objects of a Chart, a Release or a group."""
    adopted = [each for each in changes if each.verb == "adopt"]
    labelled = [[value for value in each.values if value.is_version_label] for each in changes]
    repeats = Counter(str(value) for each in changes for value in each.values if _may_share_a_line(value, each))
    shared = [text for text, count in repeats.items() if count >= _MANY]
    rest = []
    for change in changes:
        own = [value for value in change.values if not _is_told_once(value, change, shared)]
        is_told_elsewhere = change.verb in ("update", "change the hook") and change.values and not own
        is_counted = change.verb == "adopt" and not own
        if change.effect or not (is_told_elsewhere or is_counted):
            rest.append(replace(change, values=own))
    plain_hooks = [each for each in rest if each.verb == "run the hook" and not each.values]
    if len(plain_hooks) < _MANY:
        plain_hooks = []

    created = [each for each in rest if each.verb == "create"]
    if not adopted or len(created) <= _MOST_VALUES:
        created = []

    lines = [line for each in rest if each not in plain_hooks and each not in created for line in _lines(each)]
    if created:
        lines.append(f"create {len(created)} objects")
    named = {each.ref for each in rest}
    unnamed = [each for each in adopted if each.ref not in named]
    if count := sum(not each.values for each in unnamed):
        lines.append(f"adopt {_counted(count, 'object')} with no change")
    if count := sum(bool(each.values) for each in unnamed):
        lines.append(f"adopt {_counted(count, 'object')} with no change but those below")
    if plain_hooks:
        kinds = Counter(each.ref.kind.name for each in plain_hooks)
        lines.append(f"run {len(plain_hooks)} hooks: {', '.join(f'{count} {kind}' for kind, count in kinds.items())}")
    lines += [f"in {repeats[text]} objects: {text}" for text in shared]
    if count := sum(map(len, labelled)):
        lines.append(f"change {_counted(count, 'version label')} in {_counted(sum(map(bool, labelled)), 'object')}")
    return "\n  ".join([f"{subject} will:", *lines]) if lines else f"{subject} will change none of its objects."


def remark(change: ObjectChange) -> str | None:
    """What the engine's own diff of one object does not tell: the names of list items, and the effect on pods."""
    if change.verb == "adopt":
        return "This will " + "\n".join(_lines(change)) + ("" if change.values else ", with no change.")
    named = [value for value in change.values if value.is_drift or value.label != format_path(value.path)]
    if not (named or change.effect):
        return None
    return "This will " + "\n".join(_lines(replace(change, values=named)))


def _may_share_a_line(value: ValueChange, change: ObjectChange) -> bool:
    """The engine shows no diff of an adoption, so an object is named for any change but one to its metadata."""
    return not value.is_version_label and (change.verb != "adopt" or value.path[0] == "metadata")


def _is_told_once(value: ValueChange, change: ObjectChange, shared: Sequence[str]) -> bool:
    return value.is_version_label or (_may_share_a_line(value, change) and str(value) in shared)


def _lines(change: ObjectChange) -> Iterator[str]:
    heading = f"{change.verb} {change.ref}" + (f", which {change.effect}" if change.effect else "")
    values = change.values
    most = len(values) if change.verb == "adopt" else _MOST_VALUES
    if len(values) == 1 and not change.effect:
        yield f"{heading}: {values[0]}"
        return
    yield f"{heading}:" if values else heading
    yield from (f"  {value}" for value in values[:most])
    if len(values) > most:
        yield f"  and {len(values) - most} more"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
