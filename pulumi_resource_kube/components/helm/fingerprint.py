"""A digest of a chart's output that its random values, such as generated passwords and names, do not change."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from pulumi_resource_kube.model.values import Object

_RANDOM = "(random)"


def fingerprint(first: Sequence[Object], second: Sequence[Object]) -> str:
    """Takes two renderings from the same inputs. The order of objects, and so the files they are in, do not count."""
    stable = [json.dumps(_agreed(one, other), sort_keys=True) for one, other in zip(first, second, strict=False)]
    return hashlib.sha256("\n".join(sorted(stable)).encode()).hexdigest()


def _agreed(one: Any, other: Any) -> Any:
    if one == other:
        return one
    if isinstance(one, dict) and isinstance(other, dict):
        return {key: _agreed(one[key], other[key]) for key in one.keys() & other.keys()}
    if isinstance(one, list) and isinstance(other, list):
        return [_agreed(*pair) for pair in zip(one, other, strict=False)]
    if isinstance(one, str) and isinstance(other, str) and "\n" in one:
        # In a configuration file with one random line, the other lines still count.
        return _agreed(one.splitlines(), other.splitlines())
    return _RANDOM
