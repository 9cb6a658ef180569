"""Hiding what may be a secret that this request was never told of. The object's field managers show where that can be.

Another resource's secrets are in its own state, and those of a run that was killed are in nobody's.
"""

import copy
import re
from collections.abc import Container

from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.model.annotations import options_of
from pulumi_resource_kube.model.paths import Path, leaf_paths, value_at
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import Object, Secret, dig, has_secret, maps_in
from pulumi_resource_kube.ownership.entries import entries_of, fields_of
from pulumi_resource_kube.ownership.fieldset import FieldPath, leaves, locate, value_of
from pulumi_resource_kube.ownership.managers import is_by_hand, may_write_secrets
from pulumi_resource_kube.schema.builtin import UNKNOWN_KIND, builtin_shape
from pulumi_resource_kube.schema.shape import Shape
from pulumi_resource_kube.secrets.credentials import with_credentials_marked
from pulumi_resource_kube.secrets.redaction import Redactor

# Fields of Kubernetes' own types that name something, or hold one of a few words.
_NAMING_FIELD = re.compile(
    r"(name|namespace|kind|type|key|uid|version|group|resource|verb|protocol|port|policy|mode|operator|effect|scope"
    r"|scheme|affinity|phase|medium|finalizer|[a-z]path|maxSurge|maxUnavailable|minAvailable)s?$",
    re.IGNORECASE,
)
_NAMING_FIELDS_OF_ANY_KIND = ("name", "namespace", "kind", "apiVersion")
_SELECTORS = ("selector", "matchLabels", "matchExpressions", "nodeSelector")
_CONVENTIONAL_LABEL = re.compile(r"app|chart|heritage|release|(.*\.)?(kubernetes\.io|helm\.sh|pulumi\.com)/.*")
_CONVENTIONAL_ANNOTATION = re.compile(r"((meta\.)?helm\.sh|pulumi\.com|deployment\.kubernetes\.io)/.*")
# A count is no secret, but a PIN is.
_SMALLEST_SECRET_NUMBER = 1000


def foreign_fields(live: Object, ours: Container[str]) -> list[FieldPath]:
    """What other Pulumi resources wrote. If a controller made the object, all that it may have copied from theirs."""
    metadata = live["metadata"]
    is_copy = any(owner.get("controller") for owner in maps_in(dig(metadata, "ownerReferences")))
    chosen = options_of(live).field_manager
    others = (each for each in _managers(live) if each not in ours)
    writers = {each for each in others if is_copy or each == chosen or may_write_secrets(each)}
    return _fields(live, writers) if writers else []


def credentials_set_by_hand(live: Object) -> list[FieldPath]:
    """Such as a password that someone has put in with `kubectl set env`."""
    people = set(filter(is_by_hand, _managers(live)))
    if not people:
        return []
    marked = with_credentials_marked(live)
    places = {field: locate(field, live) for field in _fields(live, people)}
    return [field for field, place in places.items() if place and has_secret(value_at(marked, place))]


def unrecorded_fields(live: Object, stored: Object, ours: Container[str]) -> list[FieldPath]:
    """What this resource wrote after its state was last stored."""
    return differing_fields(_fields(live, ours), live, stored)


def differing_fields(fields: list[FieldPath], live: Object, other: Object) -> list[FieldPath]:
    return [field for field in fields if value_of(field, live) != value_of(field, other)]


def with_hidden(live: Object, fields: list[FieldPath], declared: Object) -> Object:
    """The object with a marker on each value in those fields, but for names and what the program itself declares."""
    located = (locate(field, live) for field in differing_fields(fields, live, declared))
    published = rules_of(live).published_fields
    places = (place for place in located if place and place[0] not in published)
    shape = builtin_shape(Kind.of(live)) or UNKNOWN_KIND
    scalars = (path for place in places for path in leaf_paths(value_at(live, place), place))
    paths = [path for path in scalars if _may_be_secret(live, path, shape)]
    if not paths:
        return live
    marked = copy.deepcopy(live)
    for path in paths:
        value_at(marked, path[:-1])[path[-1]] = Secret(value_at(live, path))
    if "status" in live:
        marked["status"] = Redactor(marked).mark(marked["status"])
    return marked


def _managers(live: Object) -> set[str]:
    return {entry.get("manager", "") for entry in maps_in(dig(live, "metadata", "managedFields"))}


def _fields(live: Object, managers: Container[str]) -> list[FieldPath]:
    return sorted(leaves(fields_of(entry for entry in entries_of(live, only=managers) if not entry.subresource)))


def _selected_labels(obj: Object) -> Object:
    """Those that its own selector shows anyway."""
    selector = dig(obj, "spec", "selector")
    labels = dig(selector, "matchLabels") or selector
    return labels if isinstance(labels, dict) else {}


def _may_be_secret(obj: Object, path: Path, shape: Shape) -> bool:
    value = value_at(obj, path)
    # Only in a custom kind can a program write the status.
    if (path[0] == "status" and shape is not UNKNOWN_KIND) or isinstance(value, bool) or not value:
        return False
    # The last key on the path, the key before it, and the map or struct that has the last one.
    name, parent, holder = "", "", shape
    for step in path:
        if isinstance(step, str):
            name, parent, holder = step, name, shape
        shape = shape.child(step)
    if parent in _SELECTORS:
        return False
    if parent == "labels":
        return not _CONVENTIONAL_LABEL.fullmatch(name) and _selected_labels(obj).get(name) != value
    if parent == "annotations":
        return not _CONVENTIONAL_ANNOTATION.fullmatch(name)
    if name in holder.fields:
        return isinstance(value, str) and shape.type == "string" and not _NAMING_FIELD.search(name)
    if holder.type == "map":
        return shape.type != "quantity"
    return name not in _NAMING_FIELDS_OF_ANY_KIND and (isinstance(value, str) or abs(value) >= _SMALLEST_SECRET_NUMBER)
