"""Edits as the engine can show them."""

from collections.abc import Iterable

from pulumi_resource_kube.model.paths import Path, is_expressible, value_at
from pulumi_resource_kube.model.values import Object, Secret
from pulumi_resource_kube.model.verbs import Action, Change


def displayable(changes: Iterable[Change], *marked: Object) -> list[Change]:
    """No path goes inside a secret or another path, and none appears twice."""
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
    # The keys of a Secret's data are names, not secrets.
    keys_are_public = path[0] == "data" and any(obj.get("kind") == "Secret" for obj in marked)
    for end in range(1, len(path)):
        hidden = not keys_are_public and any(isinstance(value_at(obj, path[:end]), Secret) for obj in marked)
        if hidden or not is_expressible(path[end]):
            return path[:end]
    return path
