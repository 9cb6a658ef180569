"""Which item of one list corresponds to which item of another."""

import json
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

from pulumi_resource_kube.model.values import UNKNOWN, has_unknown
from pulumi_resource_kube.schema.shape import Shape


def partners(items: Sequence[Any], others: Any, shape: Shape) -> list[int | None]:
    """For each item, the index of its partner in `others`: by key in a keyed list or a set, else by position."""
    if not isinstance(others, list):
        return [None] * len(items)
    identities, other_identities = _identities(items, shape), _identities(others, shape)
    if identities is None or other_identities is None:
        return [index if index < len(others) else None for index in range(len(items))]
    index_of = {identity: index for index, identity in enumerate(other_identities)}
    return [index_of.get(identity) for identity in identities]


def order_matters(field: str | int, items: Sequence[Any]) -> bool:
    """Keyed lists are unordered, but init containers and webhooks run in order, and a variable sees earlier ones."""
    if field == "env":
        return any(isinstance(item, dict) and "$(" in str(item.get("value", "")) for item in items)
    return field in ("initContainers", "webhooks")


def _identities(items: Sequence[Any], shape: Shape) -> list[Hashable] | None:
    if shape.list_type == "map" and all(isinstance(item, dict) for item in items):
        item_shape = shape.child(0)
        keys = [[item.get(name) or item_shape.child(name).default for name in shape.list_keys] for item in items]
    elif shape.list_type == "set" and UNKNOWN not in items:
        keys = list(items)
    else:
        return None
    if has_unknown(keys):
        return None
    # The server has long let duplicates in (two variables of one name), so repeats pair in order.
    seen: Counter[str] = Counter()
    identities: list[Hashable] = []
    for key in keys:
        text = json.dumps(key, sort_keys=True)
        identities.append((text, seen[text]))
        seen[text] += 1
    return identities
