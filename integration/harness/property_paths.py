"""The engine's property paths, such as `spec.ports[0].name` and `metadata.labels["a.b/c"]`."""

import copy
import re

from .wire import Secret

_STEP = re.compile(r'(?:^|(?<=.)\.)([^.\[\]"]+)|\[(\d+)\]|\["((?:\\"|[^"])*)"\]|\[(\*)\]')
_ABSENT = object()


def parse(path):
    steps, position = [], 0
    while position < len(path):
        if not (match := _STEP.match(path, position)):
            raise ValueError(f"malformed property path: {path}")
        name, index, quoted, star = match.groups()
        steps.append(int(index) if index else name or star or quoted.replace('\\"', '"'))
        position = match.end()
    return steps


def covers(pattern, path):
    """Whether `path` is at or under `pattern`."""
    wanted, actual = parse(pattern), parse(path)
    return len(wanted) <= len(actual) and all(a in ("*", b) for a, b in zip(wanted, actual, strict=False))


def with_ignored_changes(news, olds, paths):
    """New inputs as the engine passes them on: each ignored path holds its old input value, or none."""
    news = copy.deepcopy(news)
    for path in paths:
        _reset(news, olds, parse(path))
    return news


def _reset(new, old, steps):
    new, old = (value.value if isinstance(value, Secret) else value for value in (new, old))
    step, *rest = steps
    for key in {*_keys(new), *_keys(old)} if step == "*" else [step]:
        before = old[key] if key in _keys(old) else _ABSENT
        if rest and key in _keys(new):
            _reset(new[key], before, rest)
        elif not rest and before is not _ABSENT and (isinstance(new, dict) or key in _keys(new)):
            new[key] = copy.deepcopy(before)
        elif not rest and isinstance(new, dict):
            new.pop(key, None)


def _keys(value):
    if isinstance(value, list):
        return range(len(value))
    return list(value) if isinstance(value, dict) else ()
