"""Values that a chart draws at random. Two renderings from the same inputs show where they are."""

import asyncio
import base64
import contextlib
import hashlib
import json
import re
import string
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import takewhile
from typing import Any

from msgspec import Struct

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.helm.hooks import EVENTS_RUN, events_of
from pulumi_resource_kube.helm.templating import with_blank_entries
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.paths import Path, children
from pulumi_resource_kube.model.values import MISSING, Object, Secret, dig, member

_RANDOM = "(random)"
# Two random words may begin or end alike by chance, and two keys or dates often do.
_WORD_CHARACTERS = string.ascii_letters + string.digits + "+/=_-"
_SHORTEST_CONSTANT = 4
# Which lines of two generated certificates agree is itself a matter of chance, so each counts as one line.
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)
_BLANK_END = re.compile(r"\n+\Z")


class NotStored(Exception):
    """The stored object has nothing where the chart draws a value."""


class Sample(Struct, frozen=True):
    """Two renderings from the same inputs. Where they differ, the chart draws at random or reads the clock."""

    first: list[Manifest]
    second: list[Manifest]

    @classmethod
    def beside(cls, first: list[Manifest], redrawn: dict[int, Object]) -> "Sample":
        """One rendering, with the `redrawn` objects of an earlier sample in place of a second."""
        ordered = enumerate(_in_order(first))
        return cls(first, [Manifest(redrawn.get(place, each.body), each.origin) for place, each in ordered])

    @property
    def redrawn(self) -> dict[int, Object]:
        """What the second rendering gave differently, by its place."""
        return {place: other.body for place, (one, other) in enumerate(self.pairs) if one.body != other.body}

    @property
    def pairs(self) -> list[tuple[Manifest, Manifest]]:
        return list(zip(_in_order(self.first), _in_order(self.second), strict=False))

    @property
    def drawn(self) -> list[tuple[Manifest, Manifest]]:
        return [(one, other) for one, other in self.pairs if one.body != other.body]

    @property
    def is_random(self) -> bool:
        return _bodies(self.first) != _bodies(self.second)

    @property
    def fingerprint(self) -> str:
        return fingerprint(_bodies(self.first), _bodies(self.second))

    def could_give(self, manifests: Sequence[Manifest]) -> bool:
        """Whether a third rendering could be these. Hooks that never run, as tests are, do not count."""
        return _fits(*(_bodies(_deployable(each)) for each in (manifests, self.first, self.second)))


def fingerprint(first: Sequence[Object], second: Sequence[Object]) -> str:
    """A digest of two renderings from the same inputs. Random values and the order of objects do not change it."""
    stable = [json.dumps(_agreed(one, other), sort_keys=True) for one, other in zip(first, second, strict=False)]
    return hashlib.sha256("\n".join(sorted(stable)).encode()).hexdigest()


async def with_live_draws(
    api: Api, objects: Sequence[Manifest], sample: Sample, namespace: str
) -> list[Manifest] | None:
    """With the blank entries that the live objects have too, since a change to one could restart pods."""
    found = await asyncio.gather(*(api.find_at_any_version(each.placed(namespace).ref) for each in objects))
    kept = with_earlier_draws(objects, sample, found)
    return kept and list(map(with_blank_entries, kept, found))


def with_earlier_draws(
    objects: Sequence[Manifest], sample: Sample, stored: Sequence[Object | None]
) -> list[Manifest] | None:
    """The objects with the random values that their `stored` forms have.

    All of them or None, since a certificate belongs with its key, and a checksum with what it covers.
    """
    pairs = {one.ref: (one.body, other.body) for one, other in sample.pairs if not events_of(one)}
    restored = []
    for manifest, before in zip(objects, stored, strict=True):
        one, other = pairs.get(manifest.ref, (manifest.body, manifest.body))
        try:
            body = with_stored_draws(manifest.body, one, other, before or {})
        except NotStored:
            return None
        if before and not has_same_data(body, one, other, before):
            return None
        restored.append(Manifest(body, manifest.origin))
    return restored


def with_stored_draws(body: Object, one: Object, other: Object, stored: Object) -> Object:
    """The body, with the stored object's values wherever its renderings `one` and `other` differ."""
    stored = _with_text_fields(stored, body)

    def stored_at(path: Path) -> Any:
        value: Any = reduce(member, path, stored)
        if value is MISSING:
            raise NotStored
        return value

    return dict(where_drawn(body, one, other, stored_at))


def where_drawn(value: Any, one: Any, other: Any, substitute: Callable[[Path], Any], path: Path = ()) -> Any:
    """The value, with a substitute for each scalar in which its renderings `one` and `other` differ."""
    if one == other:
        return value
    if isinstance(value, Secret):
        return Secret(where_drawn(value.value, one, other, substitute, path))
    if not isinstance(value, dict | list):
        return substitute(path)
    copy: Any = value.copy()
    for step, item in children(value):
        copy[step] = where_drawn(item, member(one, step), member(other, step), substitute, (*path, step))
    return copy


def has_same_data(body: Object, one: Object, other: Object, stored: Object) -> bool:
    """Whether pods would read from the body what they read from the stored object, random values apart."""
    rules = rules_of(body)
    stored = _with_text_fields(stored, body)
    for name in *rules.pod_data, *rules.encoded_into:
        for key, text in dig(body, name, default={}).items():
            first, second, before = (dig(each, name, key, default="") for each in (one, other, stored))
            if first == second and (text or "") != before:
                return False
            if first != second and not _has_same_constants(first, second, before):
                return False
    return True


def _fits(value: Any, one: Any, other: Any) -> bool:
    """Whether the value has all that its renderings `one` and `other` share, and no more parts than they have."""
    if all(isinstance(each, str) for each in (value, one, other)):
        # Helm 3 and 4 leave different numbers of blank lines in a block of text that ends its document.
        return _text_fits(*(_BLANK_END.sub("\n", each) for each in (value, one, other)))
    if not isinstance(one, dict | list):
        return bool(value == one or one != other)
    if any(type(each) is not type(one) or len(each) != len(one) for each in (value, other)):
        return False
    shared = (step for step, _ in children(one) if member(other, step) is not MISSING)
    return all(_fits(*(member(each, step) for each in (value, one, other))) for step in shared)


def _text_fits(text: str, one: str, other: str) -> bool:
    if one == other:
        return text == one
    length, first, second = map(len, _lines_in_clear([text, one, other]))
    return (length == first or first != second) and _has_same_constants(one, other, text)


def _has_same_constants(*texts: str) -> bool:
    """Whether the third text has all that the first two share: whole lines, and what surrounds a random word."""
    one, other, stored = _lines_in_clear(texts)
    if not set(one) & set(other) <= set(stored):
        return False
    backwards = ([line[::-1] for line in lines] for lines in (one, other, stored))
    return _has_same_starts(one, other, stored) and _has_same_starts(*backwards)


def _has_same_starts(one: Sequence[str], other: Sequence[str], stored: Sequence[str]) -> bool:
    for line, counterpart in zip(one, other, strict=False):
        shared = takewhile(lambda pair: pair[0] == pair[1], zip(line, counterpart, strict=False))
        start = line[: len(list(shared))].rstrip(_WORD_CHARACTERS)
        if len(start) >= _SHORTEST_CONSTANT and not any(each.startswith(start) for each in stored):
            return False
    return True


def _with_text_fields(stored: Object, body: Object) -> Object:
    """The server keeps a Secret's `stringData` only as `data`."""
    return stored | {
        text: {
            key: base64.b64decode(item).decode(errors="replace")
            for key, item in dig(stored, encoded, default={}).items()
        }
        for text, encoded in rules_of(body).encoded_into.items()
    }


def _agreed(one: Any, other: Any) -> Any:
    if one == other:
        return one
    if isinstance(one, dict) and isinstance(other, dict):
        return {key: _agreed(one[key], other[key]) for key in one.keys() & other.keys()}
    if isinstance(one, list) and isinstance(other, list):
        return [_agreed(*pair) for pair in zip(one, other, strict=False)]
    if isinstance(one, str) and isinstance(other, str) and "\n" in one:
        # In a configuration file with one random line, the other lines still count.
        return _agreed(_lines(one), _lines(other))
    return _RANDOM


def _lines_in_clear(texts: Sequence[str]) -> list[list[str]]:
    with contextlib.suppress(ValueError):
        texts = [base64.b64decode(each, validate=True).decode() for each in texts]
    return list(map(_lines, texts))


def _lines(text: str) -> list[str]:
    return _CERTIFICATE.sub(lambda certificate: "".join(certificate[0].split()), text).splitlines()


def _deployable(manifests: Sequence[Manifest]) -> list[Manifest]:
    return [each for each in manifests if not events_of(each) or events_of(each) & EVENTS_RUN]


def _in_order(manifests: Sequence[Manifest]) -> list[Manifest]:
    """Helm's order depends on how it was asked. Within a kind it is that of the templates."""
    return sorted(manifests, key=lambda each: (bool(events_of(each)), each.kind.name))


def _bodies(manifests: Sequence[Manifest]) -> list[Object]:
    return [manifest.body for manifest in _in_order(manifests)]
