"""When objects keep the random values that they have, the hooks that quote those values must get them too."""

import base64
import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial, reduce
from typing import Any

from pulumi_resource_kube.helm.draws import Sample, where_drawn
from pulumi_resource_kube.helm.hooks import EVENTS_RUN, events_of
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.paths import Path, children
from pulumi_resource_kube.model.values import Object, member


def with_draws_of(objects: Sequence[Manifest], hooks: Sequence[Manifest], sample: Sample) -> list[Manifest] | None:
    """None if a hook has a random value that is no object's, or one that it has worked on, as a checksum is."""
    kept = {each.ref: each.body for each in objects}
    for_first: dict[str, str] = {}
    for_second: dict[str, str] = {}
    for one, other in sample.drawn:
        if not events_of(one):
            for first, second, own in _drawn_texts(one.body, other.body, kept.get(one.ref)):
                for_first[first] = for_second[second] = own

    settled = list(hooks)
    for one, other in sample.drawn:
        if not events_of(one) & EVENTS_RUN:
            continue
        body = _with_replacements(for_first, one.body, other.body)
        # Only if the objects' values explain all the difference do the two renderings now agree.
        if one.ref != other.ref or body != _with_replacements(for_second, other.body, one.body):
            return None
        for place, hook in enumerate(hooks):
            if hook.ref == one.ref and events_of(hook) == events_of(one):
                redrawn = where_drawn(hook.body, one.body, other.body, partial(_value_at, body))
                settled[place] = Manifest(redrawn, hook.origin)
    return settled


def _with_replacements(replacements: Mapping[str, str], body: Object, other: Object) -> Any:
    """Only where the renderings differ, since a drawn text may be as short as a revision's number."""
    return where_drawn(body, body, other, lambda path: _replaced(replacements, _value_at(body, path)))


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
    text = re.sub("|".join(map(re.escape, longest_first)), lambda drawn: replacements[drawn[0]], leaf)
    if text == leaf and leaf:
        with contextlib.suppress(ValueError):
            return base64.b64encode(_replaced(replacements, _decoded(leaf)).encode()).decode()
    return text


def _decoded(text: str) -> str:
    return base64.b64decode(text, validate=True).decode()
