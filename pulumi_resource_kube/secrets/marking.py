"""Putting secret markers back. A marker follows its value, wherever the server or another writer has moved it."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from pulumi_resource_kube.diffing.compare import namesake, partners
from pulumi_resource_kube.kinds.catalog import rules_for
from pulumi_resource_kube.model.paths import Path, is_expressible, value_at
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import (
    MISSING,
    Object,
    Secret,
    clear_scalars,
    has_secret,
    member,
    reveal,
    secret_scalars,
)
from pulumi_resource_kube.model.verbs import Action, Change
from pulumi_resource_kube.schema.shape import Shape
from pulumi_resource_kube.secrets.redaction import Redactor

# The id, which is never secret, gives these away already.
_IDENTITY = ("name", "namespace", "uid")


def conceal(plain: Object, like: Object, shape: Shape, *also: Object) -> Object:
    """Mark each field that `like` marks, and each other value that exposes a secret of `like` or of `also`.

    What `like` declares in clear stays readable, even if it happens to equal a secret.
    """
    always = (key for key in _secret_fields(plain) if key in plain and not isinstance(like.get(key), Secret))
    like = like | {key: Secret(reveal(plain[key])) for key in always}
    if not has_secret([like, *also]):
        return plain
    public = {"apiVersion": plain.get("apiVersion"), "kind": plain.get("kind")}
    metadata = plain.get("metadata")
    like_metadata = like.get("metadata", {})
    if isinstance(metadata, dict) and isinstance(like_metadata, dict):
        public["metadata"] = {key: metadata[key] for key in _IDENTITY if key in metadata} | like_metadata
    redactor = Redactor(like, *also)
    like = like | public
    # The object as a whole cannot be secret, even if a secret happens to spell one of its fields.
    return {key: _marked(item, member(like, key), shape.child(key), redactor) for key, item in plain.items()}


def _secret_fields(obj: Object) -> tuple[str, ...]:
    return rules_for(Kind.parse(str(obj.get("apiVersion", "")), str(obj.get("kind")))).secret_fields


def _marked(value: Any, like: Any, shape: Shape, redactor: Redactor) -> Any:
    if isinstance(like, Secret):
        return Secret(reveal(value))
    if isinstance(value, Secret):
        return value
    if isinstance(value, dict) and isinstance(like, dict):
        if isinstance(redactor.mark(dict.fromkeys(value.keys() - like.keys())), Secret):
            return Secret(value)
        return {key: _marked(item, member(like, key), shape.child(key), redactor) for key, item in value.items()}
    if isinstance(value, list) and isinstance(like, list):
        plain = reveal(like)
        # A second item of one key is as secret as the one that it overrides.
        paired = (
            (item, namesake(reveal(item), plain, shape) if index is None else index)
            for item, index in zip(value, partners(value, plain, shape), strict=True)
        )
        return [_marked(item, member(like, index), shape.child(0), redactor) for item, index in paired]
    if like is not MISSING and has_secret(like):
        return Secret(value)
    return value if value == like else redactor.mark(value)


def with_secret_at(value: Any, path: Path) -> Any:
    """A copy with a marker there, unless there is one on the way."""
    if isinstance(value, Secret):
        return value
    if not path:
        return Secret(reveal(value))
    copy = value.copy()
    copy[path[0]] = with_secret_at(value[path[0]], path[1:])
    return copy


def newly_secret(old: Object, new: Object) -> list[Change]:
    """The properties in which the program has made a value secret that state holds in clear."""
    if old is new:
        return []
    return [
        Change((key,), Action.UPDATE)
        for key, value in new.items()
        if set(secret_scalars(value)).difference(secret_scalars(old.get(key)))
        and Counter(clear_scalars(old.get(key, {}))) - Counter(clear_scalars(value))
    ]


def displayable(changes: Iterable[Change], *marked: Object) -> list[Change]:
    """Changes as the engine can show them: no path goes inside a secret or another path, or appears twice."""
    by_path: dict[Path, Change] = {}
    shortened = [(_visible_part(change.path, marked), change) for change in changes]
    for path, change in sorted(shortened, key=lambda entry: len(entry[0])):
        # An item removed from a list can share its index with one that was added or changed.
        outer = next((by_path[path[:end]] for end in range(1, len(path) + 1) if path[:end] in by_path), None)
        if outer is not None:
            by_path[outer.path] = Change(outer.path, Action.UPDATE, outer.replaces or change.replaces)
        else:
            by_path[path] = Change(path, change.action if path == change.path else Action.UPDATE, change.replaces)
    return list(by_path.values())


def _visible_part(path: Path, marked: tuple[Object, ...]) -> Path:
    keys_are_public = any(path[0] in _secret_fields(obj) for obj in marked)
    for end in range(1, len(path)):
        hidden = not keys_are_public and any(isinstance(value_at(obj, path[:end]), Secret) for obj in marked)
        if hidden or not is_expressible(path[end]):
            return path[:end]
    return path
