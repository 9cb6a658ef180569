"""Pulumi's property paths, such as `spec.ports[0].name` and `metadata.labels["app.kubernetes.io/name"]`."""

import enum
import re
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, Final

from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.values import MISSING, Secret, member

Path = tuple[str | int, ...]

_PLAIN_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_STEP = re.compile(r'\.?\["(?P<quoted>(?:\\"|[^"])*+)"\]|\.?\[(?P<index>[0-9]{1,9}|\*)\]|(?:^|\.)(?P<key>[^.\[]+)')

# The keys and indexes that lead to what someone owns in one object. An empty tree is a value owned whole.
OwnedTree = dict[str | int, Any]


class Wildcard(enum.Enum):
    ANY = "*"


ANY: Final = Wildcard.ANY

Pattern = tuple[str | int | Wildcard, ...]


def format_path(path: Path) -> str:
    text = ""
    for step in path:
        if isinstance(step, int):
            text += f"[{step}]"
        elif _PLAIN_KEY.fullmatch(step):
            text += f".{step}" if text else step
        else:
            text += '["' + step.replace('"', '\\"') + '"]'
    return text


def is_expressible(step: str | int) -> bool:
    """The only escape is `\\"`, so a key that ends in a backslash would swallow its closing quote."""
    return isinstance(step, int) or not step.endswith("\\")


def parse_pattern(text: str) -> Pattern:
    steps: list[str | int | Wildcard] = []
    position = 0
    while position < len(text) or not steps:
        step = _STEP.match(text, position)
        if step is None or text.startswith("."):
            raise KubeError(
                f"{text!r} is not a property path (see character {position + 1}). "
                'Write it like spec.ports[0].name, spec.ports[*] or metadata.labels["a.b/c"].'
            )
        if step["quoted"] is not None:
            steps.append(step["quoted"].replace('\\"', '"'))
        elif "*" in (step["index"], step["key"]):
            steps.append(ANY)
        else:
            steps.append(step["key"] or int(step["index"]))
        position = step.end()
    return tuple(steps)


def overlaps(pattern: Pattern, path: Path) -> bool:
    """Whether the path is at, under or above something that the pattern names."""
    return all(wanted is ANY or wanted == step for wanted, step in zip(pattern, path, strict=False))


def covers(pattern: Pattern, path: Path) -> bool:
    """Whether the path is at or under something that the pattern names."""
    return len(pattern) <= len(path) and overlaps(pattern, path)


def children(value: Any) -> Iterator[tuple[str | int, Any]]:
    if isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, list):
        yield from enumerate(value)


def value_at(value: Any, path: Path) -> Any:
    """The value at a path, or None where there is none."""
    found = reduce(member, path, value)
    return None if found is MISSING else found


def leaf_paths(value: Any, path: Path = ()) -> Iterator[Path]:
    """Of all that is neither a map nor a list. `path` is the value's own."""
    if not isinstance(value, dict | list):
        yield path
    for step, child in children(value):
        yield from leaf_paths(child, (*path, step))


def matching_paths(value: Any, pattern: Pattern) -> Iterator[Path]:
    if not pattern:
        yield ()
        return
    for step, child in children(value):
        if pattern[0] in (ANY, step):
            yield from ((step, *rest) for rest in matching_paths(child, pattern[1:]))


def without_paths(marked: Any, paths: Sequence[Path]) -> Any:
    """Each path ends in a field. What stays keeps its secret markers."""
    if not paths:
        return marked
    if isinstance(marked, Secret):
        return Secret(without_paths(marked.value, paths))

    def below(step: str | int) -> list[Path]:
        return [path[1:] for path in paths if path[0] == step]

    if isinstance(marked, list):
        return [without_paths(item, below(index)) for index, item in enumerate(marked)]
    return {key: without_paths(item, below(key)) for key, item in marked.items() if (key,) not in paths}
