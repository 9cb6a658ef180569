"""Random edits to a manifest. Each returns None where it does not apply."""

import itertools
from dataclasses import dataclass

from kubernetes.utils.quantity import parse_quantity

from integration.oracle.fields import with_value
from integration.oracle.guesses import guesses
from pulumi_resource_kube.diffing.compare import order_matters
from pulumi_resource_kube.model.paths import children, format_path, value_at
from pulumi_resource_kube.model.values import MISSING

_EMPTY = {"string": "", "integer": 0, "boolean": False, "list": [], "map": {}, "object": {}}
_LEFT_ALONE = {("apiVersion",), ("kind",), ("status",), ("metadata", "name"), ("metadata", "namespace")}


@dataclass(frozen=True)
class Site:
    path: tuple
    value: object
    shape: object


@dataclass(frozen=True)
class Mutant:
    manifest: dict
    how: str
    path: tuple
    value: object

    def __str__(self):
        return f"{self.how} {format_path(self.path)} = {str(self.value)[:200]}"


def sites(value, shape, path=()):
    for step, child in children(value):
        if (*path, step) not in _LEFT_ALONE:
            yield Site((*path, step), child, shape.child(step))
            yield from sites(child, shape.child(step), (*path, step))


def mutate(manifest, places, live, random):
    """`places` are the manifest's sites."""
    while True:
        mutation = random.choice(MUTATIONS)
        for site in random.sample(places, min(len(places), 20)):
            if made := mutation(site, live, random):
                path, value = made
                return Mutant(with_value(manifest, path, value), mutation.__name__, path, value)


def change(site, live, random):
    match site.value:
        case bool():
            return site.path, not site.value
        case int():
            return site.path, site.value + random.choice((1, 2))
        case str() if site.shape.choices or site.shape.type == "quantity" or site.shape.format:
            return site.path, _guess(site.path[-1], site.shape, random)
        case str():
            return site.path, site.value + "x"
    return None


def remove(site, live, random):
    return (site.path, MISSING) if site.path != ("metadata",) else None


def add(site, live, random):
    if site.shape.type == "map" and isinstance(site.value, dict):
        return (*site.path, "added"), _guess("", site.shape.child("added"), random)
    if key := _absent_field(site, random):
        return (*site.path, key), _guess(key, site.shape.child(key), random)
    return None


def append(site, live, random):
    if isinstance(site.value, list):
        return site.path, [*site.value, _guess(site.path[-1], site.shape.child(0), random)]
    return None


def restate(site, live, random):
    """Declare a field at the value that the server gave it."""
    stored = value_at(live, site.path)
    if isinstance(site.value, dict) and isinstance(stored, dict) and site.path != ("metadata",):
        for key in random.sample(sorted(stored), len(stored)):
            if key not in site.value:
                return (*site.path, key), stored[key]
    return None


def add_empty(site, live, random):
    if (key := _absent_field(site, random)) and site.shape.child(key).type in _EMPTY:
        return (*site.path, key), random.choice([_EMPTY[site.shape.child(key).type]] * 3 + [None])
    return None


def respell_quantity(site, live, random):
    if site.shape.type != "quantity":
        return None
    amount = parse_quantity(site.value)
    return site.path, random.choice([f"{amount:f}", f"{amount * 1000:f}m", f"{amount / 1000:f}k"])


def reorder_keyed(site, live, random):
    if _is_sequence(site) and site.shape.list_type != "atomic" and not order_matters(site.path[-1], site.value):
        return site.path, site.value[::-1]
    return None


def reorder_ordered(site, live, random):
    return (site.path, site.value[::-1]) if _is_sequence(site) and not reorder_keyed(site, live, random) else None


def _is_sequence(site):
    return isinstance(site.value, list) and len(site.value) > 1


def _absent_field(site, random):
    if not isinstance(site.value, dict):
        return None
    known = ("labels", "annotations") if "managedFields" in site.shape.fields else site.shape.fields
    absent = [key for key in known if key not in site.value and key != "status"]
    return random.choice(absent) if absent else None


def _guess(field, shape, random):
    return random.choice(list(itertools.islice(guesses(field, shape), 4)) or [{}])


MUTATIONS = [change, change, change, remove, remove, add, add, append, restate, add_empty]
MUTATIONS += [respell_quantity, reorder_keyed, reorder_ordered]
