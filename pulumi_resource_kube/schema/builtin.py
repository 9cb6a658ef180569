"""The kinds that Kubernetes itself serves, from the table that `make schema` writes."""

import functools
import json
from pathlib import Path

from pulumi_resource_kube.model.refs import PACKAGE, Kind
from pulumi_resource_kube.schema.reader import ShapeReader
from pulumi_resource_kube.schema.shape import Shape

_TABLE = json.loads(Path(__file__).with_name("builtin.json").read_bytes())
_KINDS = {Kind.from_token(f"{PACKAGE}:{name}"): facts for name, facts in _TABLE["kinds"].items()}
_NAMESPACED: dict[tuple[str, str], bool] = {kind.group_kind: facts["namespaced"] for kind, facts in _KINDS.items()}
_READER = ShapeReader(_TABLE["definitions"])


def builtin_kinds() -> list[Kind]:
    """Every version of every kind that can be stored and read back."""
    return list(_KINDS)


@functools.cache
def builtin_shape(kind: Kind) -> Shape | None:
    return _READER.resource({"$ref": kind.token().partition(":")[2]}) if kind in _KINDS else None


def builtin_scope(kind: Kind) -> bool | None:
    """Whether the kind is namespaced, at any version. None if it is not built in."""
    return _NAMESPACED.get(kind.group_kind)


def builtin_release(kind: Kind) -> str:
    """The newest Kubernetes release, of those the table was made from, that can serve this version of the kind."""
    return str(_KINDS[kind]["release"])


def is_builtin(kind: Kind) -> bool:
    return kind.group_kind in _NAMESPACED


def _unknown_kind() -> Shape:
    fields = _READER.resource({"$ref": "core/v1:ConfigMap"}).fields
    return Shape("object", fields={key: fields[key] for key in ("apiVersion", "kind", "metadata")}, open=True)


# What is known of every object, whatever its kind.
UNKNOWN_KIND = _unknown_kind()
