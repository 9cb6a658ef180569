"""A walk over the fields of a kind, which finds for each a few valid objects that differ only there."""

import copy
import functools
import itertools
import json
from dataclasses import dataclass

from integration.harness.client import ApiError
from integration.oracle.guesses import guesses
from pulumi_resource_kube.model.paths import children, format_path, value_at
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import MISSING, member
from pulumi_resource_kube.schema.builtin import shape_from_openapi

_MOST_GUESSES = 24
# Identity, and what Check removes or folds before Diff sees it.
_NOT_EDITS = {("apiVersion",), ("kind",), ("status",), ("stringData",)}
_CONTAINERS = {("metadata",), ("spec",)}
_EDITABLE_METADATA = ("labels", "annotations")


@dataclass(frozen=True)
class Variant:
    manifest: dict
    stored: dict


@dataclass(frozen=True)
class Field:
    path: tuple
    variants: list

    @property
    def is_exercised(self):
        """Whether the variants give the server different things to store here."""
        return len({json.dumps(value_at(variant.stored, self.path), sort_keys=True) for variant in self.variants}) > 1

    def __str__(self):
        return format_path(self.path)


class Walk:
    """`wanted(path)` says whether to visit a field, and so whether to go on to those under it."""

    def __init__(self, cluster, wanted):
        self._cluster, self._wanted, self._stored = cluster, wanted, {}

    def fields(self, manifest):
        self._cluster.create(manifest, dryRun="All", fieldValidation="Strict")
        return self._struct(manifest, (), served_shape(self._cluster, Kind.of(manifest)), ())

    def _struct(self, manifest, path, shape, enclosing):
        for key, field in shape.fields.items():
            here = (*path, key)
            if here in _NOT_EDITS or key == "status" or not self._wanted(here):
                continue
            if "managedFields" in shape.fields and key not in _EDITABLE_METADATA:
                continue
            variants = self._variants(manifest, here, field, shape)
            if here not in _CONTAINERS:
                yield Field(here, variants)
            inner, below = (field.child(0), (*here, 0)) if field.type == "list" else (field, here)
            holder = next((v.manifest for v in variants if value_at(v.manifest, below) is not None), None)
            if holder and inner.fields and inner.fields not in enclosing:
                yield from self._struct(holder, below, inner, (*enclosing, inner.fields))

    def _variants(self, manifest, path, shape, parent_shape):
        """The object as it is, without the field, with what the server puts there, and with other values."""
        current = member(value_at(manifest, path[:-1]), path[-1])
        if path in _CONTAINERS and current is not MISSING:
            return self._valid([manifest])
        plain = self._valid([manifest, with_value(manifest, path, MISSING)])
        served = value_at(plain[-1].stored, path)
        restated = self._valid([] if served is None else [with_value(manifest, path, served)])
        values = [value for value in itertools.islice(guesses(path[-1], shape), _MOST_GUESSES) if value != current]
        if isinstance(current, list):
            values = [value for guess in values for value in (current + guess, guess)]
        wanted = 3 if shape.choices or path[-1] == "clusterIP" else 1 if shape.fields else 2
        values = [value for value in values if value != served]
        others = self._valid((with_value(manifest, path, value) for value in values), wanted)
        if not others and current is MISSING and shape.fields:
            others = self._valid(self._in_place_of_a_sibling(manifest, path, values, parent_shape), 1)
        # A field whose feature is switched off is dropped, which says nothing of a server that has it.
        others = [v for v in others if not _lacks(value_at(v.stored, path), value_at(v.manifest, path))]
        return list({json.dumps(v.manifest, sort_keys=True): v for v in plain + restated + others}.values())

    def _in_place_of_a_sibling(self, manifest, path, values, parent_shape):
        """For a union, such as the source of a volume."""
        for sibling in value_at(manifest, path[:-1]):
            if parent_shape.child(sibling).fields and not parent_shape.child(sibling).required and len(path) > 1:
                without = with_value(manifest, (*path[:-1], sibling), MISSING)
                yield from (with_value(without, path, value) for value in values)

    def _valid(self, manifests, most=None):
        variants = (Variant(manifest, self._dry_run(manifest)) for manifest in manifests)
        return list(itertools.islice((variant for variant in variants if variant.stored), most))

    def _dry_run(self, manifest):
        key = json.dumps(manifest, sort_keys=True)
        if key not in self._stored:
            self._stored[key] = created_in_a_dry_run(self._cluster, manifest)
        return self._stored[key]


def _lacks(stored, written):
    if stored is None:
        return bool(written)
    return any(_lacks(value_at(stored, (step,)), child) for step, child in children(written))


def served_shape(cluster, kind):
    """From the server's own document, which unlike the provider's table has the choices of each field."""
    return shape_from_openapi(_openapi(cluster, kind.api_version), kind)


@functools.cache
def _openapi(cluster, api_version):
    return cluster.request("GET", f"/openapi/v3/{'apis' if '/' in api_version else 'api'}/{api_version}")


def created_in_a_dry_run(cluster, manifest):
    """None if the server refuses the object."""
    try:
        return cluster.create(manifest, dryRun="All", fieldValidation="Strict")
    except ApiError:
        return None


def with_value(manifest, path, value):
    edited = copy.deepcopy(manifest)
    parent = value_at(edited, path[:-1])
    if value is not MISSING:
        parent[path[-1]] = copy.deepcopy(value)
    elif isinstance(parent, list) or path[-1] in parent:
        del parent[path[-1]]
    return edited
