"""When objects keep the random values that they have, the hooks that quote those values must get them too."""

import base64
import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial, reduce
from typing import Any

from msgspec import Struct

from pulumi_resource_kube.helm.draws import Sample, where_drawn
from pulumi_resource_kube.helm.hooks import EVENTS_RUN, events_of
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.paths import Path, children
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.values import MISSING, Object, member


class _DrawingHook(Struct, frozen=True):
    """Its two renderings, and each of them with the objects' values in place of those that were drawn."""

    one: Manifest
    other: Manifest
    one_settled: Object
    other_settled: Object


def with_draws_of(objects: Sequence[Manifest], hooks: Sequence[Manifest], sample: Sample) -> list[Manifest]:
    """A random value that is no object's stays as it is, and so does one that the hook has worked on."""
    drawing = {_key(each.one): each for each in _drawing_hooks(objects, sample)}

    def redrawn(hook: Manifest) -> Manifest:
        found = drawing.get(_key(hook))
        if found is None:
            return hook
        body = where_drawn(hook.body, found.one.body, found.other.body, partial(_agreed_at, found, hook.body))
        return Manifest(body, hook.origin)

    return list(map(redrawn, hooks))


def hooks_only_quote(objects: Sequence[Manifest], sample: Sample) -> bool:
    """Whether the objects' values explain all that is random in the hooks. They do not explain a checksum."""
    return all(each.one_settled == each.other_settled for each in _drawing_hooks(objects, sample))


def _drawing_hooks(objects: Sequence[Manifest], sample: Sample) -> Iterator[_DrawingHook]:
    kept = {each.ref: each.body for each in objects}
    for_first: dict[str, str] = {}
    for_second: dict[str, str] = {}
    for one, other in sample.drawn:
        if not events_of(one):
            for first, second, own in _drawn_texts(one.body, other.body, kept.get(one.ref)):
                for_first[first] = for_second[second] = own
    for one, other in sample.drawn:
        if events_of(one) & EVENTS_RUN:
            yield _DrawingHook(one, other, _settled(one, other, for_first), _settled(other, one, for_second))


def _settled(hook: Manifest, counterpart: Manifest, replacements: Mapping[str, str]) -> Any:
    """Only where it draws, since a text as short as a revision's number is found in constants too."""
    return where_drawn(
        hook.body, hook.body, counterpart.body, lambda path: _replaced(replacements, _value_at(hook.body, path))
    )


def _key(hook: Manifest) -> tuple[Ref, frozenset[str]]:
    return hook.ref, frozenset(events_of(hook))


def _agreed_at(hook: _DrawingHook, otherwise: Object, path: Path) -> Any:
    value = _value_at(hook.one_settled, path)
    is_explained = value is not MISSING and value == _value_at(hook.other_settled, path)
    return value if is_explained else _value_at(otherwise, path)


def _value_at(body: Any, path: Path) -> Any:
    return reduce(member, path, body)


def _drawn_texts(one: Any, other: Any, own: Any) -> Iterator[Sequence[str]]:
    """Each random text in its three versions, and what those are in clear if they are base64."""
    if one == other:
        return
    texts = one, other, own
    if all(isinstance(each, str) for each in texts):
        yield texts
        with contextlib.suppress(ValueError):
            yield [_decoded(each) for each in texts]
    elif isinstance(one, dict | list):
        for step, item in children(one):
            yield from _drawn_texts(item, member(other, step), member(own, step))


def _replaced(replacements: Mapping[str, str], leaf: Any) -> Any:
    longest_first = sorted(filter(None, replacements), key=len, reverse=True)
    if not (isinstance(leaf, str) and longest_first):
        return leaf
    # In one pass, or a short text would be replaced inside what was put in for a longer one.
    substitute = partial(re.compile("|".join(map(re.escape, longest_first))).sub, lambda drawn: replacements[drawn[0]])
    # Base64 comes first, since a short text is found in it by chance.
    with contextlib.suppress(ValueError):
        clear = _decoded(leaf)
        if leaf not in replacements and substitute(clear) != clear:
            return base64.b64encode(substitute(clear).encode()).decode()
    return substitute(leaf)


def _decoded(text: str) -> str:
    return base64.b64decode(text, validate=True).decode()
