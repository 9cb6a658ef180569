"""Whole numbers that Kubernetes holds exactly and Pulumi, which carries every number as a double, may not. Pure."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

from pulumi_resource_kube.model.paths import Path, children, value_at
from pulumi_resource_kube.model.values import Secret, map_leaves

_FIRST_AMBIGUOUS = 2**53  # It is also what the next number rounds to.


def large_numbers(value: Any, path: Path = ()) -> Iterator[tuple[Path, int | float]]:
    """The numbers that may be rounded on the way to the engine, or may have been on the way back."""
    if isinstance(value, int | float) and abs(value) >= _FIRST_AMBIGUOUS:
        yield path, value
    for step, item in children(value):
        if not isinstance(item, str):
            yield from large_numbers(item, (*path, step))


def with_large_numbers_as_text(value: Any) -> Any:
    """For what is only read: the digits of each whole number that a program might otherwise get rounded."""

    def exact(leaf: Any) -> Any:
        if isinstance(leaf, Secret):
            return Secret(map_leaves(leaf.value, exact))
        return str(leaf) if isinstance(leaf, int) and abs(leaf) >= _FIRST_AMBIGUOUS else leaf

    return map_leaves(value, exact)


def survives_pulumi(number: int | float) -> bool:
    try:
        return float(number) == number
    except OverflowError:
        return False


def is_rounding(value: Any, of: Any) -> bool:
    """Whether the value is what Pulumi makes of a number that it cannot hold."""
    return isinstance(of, int) and _FIRST_AMBIGUOUS < abs(of) <= 2**63 and value == float(of)


def roundoff(value: Any) -> list[Any]:
    """What Pulumi will take from each number in a value, as `[path, difference]`, which state can hold."""
    inexact = [(path, number) for path, number in large_numbers(value) if not survives_pulumi(number)]
    return [[list(path), number - int(float(number))] for path, number in inexact]


def with_roundoff(value: Any, differences: Sequence[Any]) -> Any:
    """The value from which `roundoff` took the differences."""
    holder = [copy.deepcopy(value)]
    for path, difference in differences:
        steps: Path = (0, *path)
        parent = value_at(holder, steps[:-1])
        parent[steps[-1]] = int(float(value_at(holder, steps))) + difference
    return holder[0]
