"""The empty child through which a component's custom resources depend on their operators. Pure.

Without it, state lists each part of the operators once for each custom resource. It is known by a number.
"""

import re
from collections.abc import Iterable, Set

from pulumi_resource_kube.manifests.ordering import Identity, Operators
from pulumi_resource_kube.model.refs import Urn

_NAME = re.compile(r"(?P<component>.*):\(operators (?P<number>[0-9]+)\)")
# Up to this many dependencies on operators for each child, a barrier would cost more attention than it saves state.
_MOST_DIRECT_DEPENDENCIES = 8


def barrier_name(component: str, number: int) -> str:
    return f"{component}:(operators {number})"


def stored_barrier(component: Urn, stored: Iterable[Urn]) -> int | None:
    """The latest, since a run that fails leaves the one before it too."""
    names = (_NAME.fullmatch(urn.name) for urn in stored if urn.types[:-1] == component.types)
    return max((int(name["number"]) for name in names if name and name["component"] == component.name), default=None)


def next_barrier(
    stored: int | None, before: Set[Identity], after: Set[Identity], operators: Operators, *, is_selective: bool
) -> int | None:
    """For a run that takes the component's children from `before` to `after`. None is for direct dependencies."""
    pairs = len(operators.resources) * len(operators.parts)
    # The engine orders deletes only through what it also deletes, so a barrier must go with any part behind it.
    drops_part = any(not each.rules.is_custom for each in before - after)
    if pairs and stored and not drops_part:
        return stored
    # A new one must not be a run's only change, nor be left out of a run that deploys what depends on it.
    adds_any = not operators.resources | operators.parts <= before
    if is_selective or not (drops_part or adds_any):
        return None
    return (stored or 0) + 1 if pairs > _MOST_DIRECT_DEPENDENCIES * len(after) else None
