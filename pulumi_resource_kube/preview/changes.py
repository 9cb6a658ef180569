"""What a write does to an object, in the terms of someone who must approve it. Pure.

Objects come with their secret markers. No secret gets into a change, and neither does a digest, which may be of one.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from pulumi_resource_kube.diffing.compare import edits, is_absent, partners, same
from pulumi_resource_kube.diffing.defaults import bookkeeping, with_defaults
from pulumi_resource_kube.kinds.catalog import rules_for
from pulumi_resource_kube.kinds.restarts import restarted_by_replacement, restarted_by_update
from pulumi_resource_kube.model.paths import Path, covers, format_path, overlaps
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.spelling import shared_length
from pulumi_resource_kube.model.values import (
    MISSING,
    Object,
    Secret,
    dig,
    has_secret,
    has_unknown,
    identical,
    member,
    opened,
    reveal,
)
from pulumi_resource_kube.ownership.fieldset import FieldPath, describe
from pulumi_resource_kube.schema.builtin import UNKNOWN_KIND, builtin_shape
from pulumi_resource_kube.schema.shape import Shape
from pulumi_resource_kube.secrets.redaction import Redactor

Verb = Literal["create", "adopt", "update", "replace", "delete", "keep", "run the hook", "change the hook"]

_LONGEST_VALUE = 160
_CONTEXT = 30
_NAMES_A_DIGEST = re.compile(r"checksum|hash|digest|sha\d", re.IGNORECASE)
_DIGEST = re.compile(r"[0-9a-f]{32}")
_VERSION_LABELS = ("app.kubernetes.io/version", "helm.sh/chart", "chart", "version")


class ValueChange(Struct, frozen=True):
    path: Path
    # The path with each list item named by its key, such as `env[DB_HOST].value`.
    label: str
    # The rest of the line.
    outcome: str
    # It rests on a value that is not known until the update.
    is_uncertain: bool = False
    # The value is in no inputs, so the engine cannot show it.
    is_drift: bool = False
    # A list gets another order. That restarts pods even where it means the same.
    is_reordering: bool = False

    @property
    def is_version_label(self) -> bool:
        return self.path[-3:-1] == ("metadata", "labels") and self.path[-1] in _VERSION_LABELS

    def __str__(self) -> str:
        return f"{self.label}{self.outcome}"


class ObjectChange(Struct, frozen=True):
    verb: Verb
    ref: Ref
    values: Sequence[ValueChange] = ()
    # Such as "restarts 3 pods".
    effect: str = ""


def hook_changes(
    old: Sequence[Object], new: Sequence[Object], running: Sequence[Ref], secrets: Redactor
) -> Iterator[ObjectChange]:
    """The hooks that will run, and those that change and run another time."""
    before = {_ref_of(each): each for each in old}
    after = {_ref_of(each): each for each in new}
    for ref, hook in after.items():
        # Many charts put the revision or the version in a hook's name.
        gone = [each for other, each in before.items() if other.kind == ref.kind and other not in after]
        come = [other for other in after if other.kind == ref.kind and other not in before]
        earlier = before.get(ref) or (gone[0] if len(gone) == len(come) == 1 else None)
        values = value_changes(earlier, hook, ref.kind, secrets) if earlier else []
        if ref in running or values:
            yield ObjectChange("run the hook" if ref in running else "change the hook", ref, values)


def _ref_of(hook: Object) -> Ref:
    metadata = reveal(hook["metadata"])
    return Ref(Kind.of(hook), metadata.get("namespace") or None, metadata.get("name") or metadata["generateName"])


def value_changes(
    old: Object, new: Object, kind: Kind, secrets: Redactor, *, shape: Shape | None = None, live: Object | None = None
) -> list[ValueChange]:
    """A value is hidden if it has a marker, or one of the `secrets` in it. One that `live` has already is no change."""
    comparison = _Comparison(secrets)
    place = _Place((), "", shape or builtin_shape(kind) or UNKNOWN_KIND)
    return list(comparison.of(_content(old, kind), _content(new, kind), reveal(live) if live else MISSING, place))


def adoption(before: Object, after: Object, kind: Kind, shape: Shape, secrets: Redactor) -> ObjectChange:
    """From the whole object as it was found, and as it will be."""
    live = reveal(before)
    comparison = _Comparison(secrets, is_old_foreign=True)
    changed = comparison.of(_content(before, kind), _content(after, kind), MISSING, _Place((), "", shape))
    unchosen = list(bookkeeping(live))
    values = [value for value in changed if not any(covers(path, value.path) for path in unchosen)]
    return ObjectChange("adopt", Ref.of(live), values, effect_on_pods("update", kind, before, after, values))


def late_reorderings(
    before: Object, after: Object, kind: Kind, secrets: Redactor, told: Sequence[ValueChange]
) -> list[ValueChange]:
    """A pod template's order that an earlier run stored as no change, and that goes out with this write."""
    template = rules_for(kind).pod_template
    if template is None:
        return []
    changed = (each for each in value_changes(before, after, kind, secrets) if covers(template, each.path))
    return [each for each in changed if each.is_reordering and each not in told]


def removals_by_strict_drift(places: Mapping[FieldPath, Path], secrets: Redactor) -> list[ValueChange]:
    """With no values: nothing tells whether what a person has typed is a secret."""
    outcome = ", which was added by hand, is removed"
    return [
        ValueChange(path, secrets.redact(describe(field)), outcome, is_drift=True) for field, path in places.items()
    ]


def effect_on_pods(verb: Verb, kind: Kind, before: Object, after: Object, values: Sequence[ValueChange]) -> str:
    """From the whole object as it is, and as it will be. Empty if no pod restarts."""
    if rules_for(kind).pod_template is None:
        return ""
    old = reveal(before) | {"apiVersion": kind.api_version, "kind": kind.name}
    new = reveal(after)
    if verb == "replace":
        certain = possible = restarted_by_replacement(old, new)
    else:
        # To declare a default, or no longer to, changes the program and not the object.
        shape = builtin_shape(kind) or UNKNOWN_KIND
        stored = [each if has_unknown(new) else with_defaults(each, shape, rules_for(kind)) for each in (old, new)]
        differing = [edit.path for edit in edits(stored[0], stored[1], shape)]
        differing += [each.path for each in values if each.is_reordering]
        certain = restarted_by_update(old, new, _within(differing, [each for each in values if not each.is_uncertain]))
        possible = restarted_by_update(old, new, _within(differing, values))
    if not possible:
        return ""
    count = certain or possible
    pods = "1 pod" if count == 1 else f"{count} pods"
    if any(has_secret(dig(opened(each.get("spec")), "replicas")) for each in (before, after)):
        pods = "its pods"
    return f"restarts {pods}" if certain else f"may restart {pods}"


def with_draws(changes: Sequence[ObjectChange], drawn: Sequence[tuple[Object, Object]]) -> list[ObjectChange]:
    """Where two renderings of an object differ, the update will have yet another value. So none is shown."""
    paths: dict[tuple[str, str], list[Path]] = {}
    for one, other in drawn:
        ref = _ref_of(one)
        stored_as = rules_for(ref.kind).encoded_into
        found = [edit.path for edit in edits(one, other, UNKNOWN_KIND)]
        found += [(stored_as[str(first)], *rest) for first, *rest in found if first in stored_as]
        paths.setdefault((ref.kind.name, ref.name), []).extend(found)

    def redrawn(value: ValueChange, ref: Ref) -> ValueChange:
        within = [path for path in paths.get((ref.kind.name, ref.name), ()) if overlaps(path, value.path)]
        if not within:
            return value
        is_whole = any(len(path) <= len(value.path) for path in within)
        return replace(value, outcome=" gets a new random value" if is_whole else " changes, with a new random value")

    return [replace(each, values=[redrawn(value, each.ref) for value in each.values]) for each in changes]


def _within(paths: Sequence[Path], values: Sequence[ValueChange]) -> list[Path]:
    return [path for path in paths if any(overlaps(_fields(path), _fields(each.path)) for each in values)]


def _fields(path: Path) -> Path:
    """Without indexes, since the program and the live object may order a list differently."""
    return tuple(step for step in path if isinstance(step, str))


def _content(obj: Object, kind: Kind) -> Object:
    """The keys of a Secret's data are public."""
    secret_fields = rules_for(kind).secret_fields
    return {
        key: opened(Secret(value)) if key in secret_fields else value
        for key, value in obj.items()
        if key != "status" and not key.startswith("__")
    }


class _Place(Struct, frozen=True):
    path: Path
    label: str
    shape: Shape

    def field(self, key: str) -> "_Place":
        step = format_path((key,))
        dot = "." if self.label and not step.startswith("[") else ""
        return _Place((*self.path, key), f"{self.label}{dot}{step}", self.shape.child(key))

    def item(self, index: int, name: str | None) -> "_Place":
        return _Place((*self.path, index), f"{self.label}[{name or index}]", self.shape.child(index))

    def change(self, outcome: str) -> ValueChange:
        return ValueChange(self.path, self.label, outcome)


class _Comparison(Struct, frozen=True):
    secrets: Redactor
    # No program has said which of the old values are secret. So one is shown only beside a public successor.
    is_old_foreign: bool = False

    def of(self, old: Any, new: Any, live: Any, at: _Place) -> Iterator[ValueChange]:
        if identical(old, new):
            return
        if isinstance(old, list) and isinstance(new, list):
            yield from self._of_lists(old, new, live, at)
        elif _are_maps(old, new, at.shape):
            for key in sorted({*_as_map(old), *_as_map(new)}):
                yield from self.of(member(old, key), member(new, key), member(live, key), at.field(key))
        elif new is not MISSING and live is not MISSING and same(live, reveal(new), at.shape):
            return
        elif has_unknown(new) and old is not MISSING:
            yield ValueChange(at.path, at.label, " is not known until the update", is_uncertain=True)
        elif not same(reveal(old), reveal(new), at.shape):
            yield at.change(self._outcome(old, new, at))

    def _of_lists(self, old: list[Any], new: list[Any], live: Any, at: _Place) -> Iterator[ValueChange]:
        before, after = reveal(old), reveal(new)
        if self.is_old_foreign and at.shape.list_type != "map" and has_secret(new):
            old = [*map(Secret, before)]  # Any of them may be the secret's predecessor.
        old_indexes = _old_indexes(before, after, at.shape)
        live_indexes = partners(after, live, at.shape) if at.shape.list_type == "map" else [None] * len(new)
        for index, item in enumerate(new):
            place = at.item(index, self._name(item, at.shape))
            yield from self.of(member(old, old_indexes[index]), item, member(live, live_indexes[index]), place)
        for index, item in enumerate(old):
            if index not in old_indexes:
                place = at.item(index, self._name(item, at.shape))
                # Its index is another item's now.
                yield replace(place, path=at.path).change(self._outcome(item, MISSING, place))
        kept = [index for index in old_indexes if index is not None]
        # A write brings the new order, even one that alone would cause no update.
        if kept != sorted(kept):
            yield ValueChange(at.path, at.label, " is reordered", is_reordering=True)

    def _name(self, item: Any, shape: Shape) -> str | None:
        keys = [member(item, key) for key in shape.list_keys or ("name",)]
        given = [key for key in keys if key is not MISSING]
        name = "/".join(map(str, given))
        is_public = all(isinstance(key, str | int) for key in given) and not self.secrets.exposes(name)
        return name if is_public else None

    def _outcome(self, old: Any, new: Any, at: _Place) -> str:
        was, now = self._text(old, at), self._text(new, at)
        if self.is_old_foreign and (isinstance(old, dict | list) or is_absent(reveal(new), at.shape)):
            was = None
        if is_absent(reveal(old), at.shape):
            return f" is added: {now}" if now and len(now) <= _LONGEST_VALUE else " is added"
        if is_absent(reveal(new), at.shape):
            return f" is removed: {was}" if was and len(was) <= _LONGEST_VALUE else " is removed"
        if now is None:
            return " changes (value hidden)"
        if was is None:
            return f" becomes {now} (old value hidden)" if len(now) <= _LONGEST_VALUE else " changes (value hidden)"
        if isinstance(old, str) and isinstance(new, str) and "\n" in old + new:
            return _changed_lines(old, new)
        return f": {_pair(was, now)}"

    def _text(self, value: Any, at: _Place) -> str | None:
        """None for what must not be shown."""
        if value is MISSING or has_secret(value) or has_unknown(value):
            return None
        text = _json(value)
        return None if _may_be_digest(text, at) or has_secret(self.secrets.mark(value)) else text


def _may_be_digest(text: str, at: _Place) -> bool:
    """Charts put a Secret's checksum on their pods. An image's digest, or a commit in its tag, is no secret's."""
    if at.path[-1] == "image":
        return False
    line = at.label + text
    is_in_metadata = "annotations" in line or "labels" in line
    return bool(_DIGEST.search(text) or (is_in_metadata and _NAMES_A_DIGEST.search(line)))


def _are_maps(old: Any, new: Any, shape: Shape) -> bool:
    """A map that comes or goes is told key by key, as it would be if it had had another key."""
    if isinstance(old, dict) and isinstance(new, dict):
        return True
    given = new if old is MISSING else old
    return shape.type == "map" and MISSING in (old, new) and isinstance(given, dict) and bool(given)


def _as_map(value: Any) -> Object:
    return value if isinstance(value, dict) else {}


def _old_indexes(old: list[Any], new: list[Any], shape: Shape) -> list[int | None]:
    """Each new item's earlier self. A list with no keys pairs by position only where nothing has moved."""
    if shape.list_type != "atomic":
        return partners(new, old, shape)
    names = [member(item, "name") for item in (*old, *new)]
    if all(isinstance(name, str) for name in names):
        return partners(new, old, replace(shape, list_type="map", list_keys=("name",)))
    indexes: list[int | None] = [index if member(old, index) == item else None for index, item in enumerate(new)]
    for index, item in enumerate(new):
        if indexes[index] is None:
            indexes[index] = next((at for at, each in enumerate(old) if each == item and at not in indexes), None)
    has_moved = any(earlier not in (None, index) for index, earlier in enumerate(indexes))
    return list(range(len(new))) if len(old) == len(new) and not has_moved else indexes


def _changed_lines(old: str, new: str) -> str:
    before = old.splitlines()
    after = new.splitlines()
    if len(before) == len(after):
        differing = [pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]]
        if len(differing) == 1:
            was, now = differing[0]
            return f", in one line: {_pair(_json(was), _json(now))}"
    added = set(after) - set(before)
    removed = set(before) - set(after)
    return f" changes (lines: +{len(added)} -{len(removed)})"


def _pair(old: str, new: str) -> str:
    """Long values are shown from just before their first difference."""
    if max(len(old), len(new)) > _LONGEST_VALUE:
        start = max(0, shared_length(old, new) - _CONTEXT)
        old, new = _excerpt(old, start), _excerpt(new, start)
    return f"{old} => {new}"


def _excerpt(text: str, start: int) -> str:
    end = start + 3 * _CONTEXT
    return f"{'...' if start else ''}{text[start:end]}{'...' if end < len(text) else ''}"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
