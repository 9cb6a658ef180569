"""What a person added with kubectl normally stays, but not where it makes the declared object invalid.

`kubectl set env` puts `value` where `valueFrom` was, and editing a port's number makes a second port of the same name.
"""

import re
from collections.abc import Iterable, Sequence

from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.entries import Entry, fields_of
from pulumi_resource_kube.ownership.fieldset import FieldPath, FieldSet, field_path, locate, under
from pulumi_resource_kube.ownership.managers import is_by_hand

_MOST_TRIED_ALONE = 10


def suspects(blamed: Iterable[str], entries: Sequence[Entry], body: Object) -> list[FieldSet]:
    """Additions by hand beside the fields that the server blames: each by itself, then all together."""
    by_hand = fields_of(entry for entry in entries if is_by_hand(entry.manager) and not entry.subresource)
    by_hand -= fields_of(entry for entry in entries if not is_by_hand(entry.manager))
    scopes = {field_path(*re.sub(r"\[[^]]*\]", "", field).split(".")[:-1]) for field in blamed} - {()}
    nearby = [path for path in by_hand if any(_names(path)[: len(scope)] == scope for scope in scopes)]
    roots = sorted({root for path in nearby if (root := _undeclared_root(path, body))})
    additions = [under(root, by_hand) for root in roots]
    return additions[:_MOST_TRIED_ALONE] + ([frozenset().union(*additions)] if len(additions) > 1 else [])


def _names(path: FieldPath) -> FieldPath:
    return tuple(step for step in path if step.startswith("f:"))


def _undeclared_root(path: FieldPath, body: Object) -> FieldPath | None:
    return next((path[:end] for end in range(1, len(path) + 1) if locate(path[:end], body) is None), None)
