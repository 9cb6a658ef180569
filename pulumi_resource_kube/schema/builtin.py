"""The shapes of kinds: the built-in ones from the table that `make schema` writes, and custom ones from OpenAPI."""

import functools
from pathlib import Path

import msgspec

from pulumi_resource_kube.model.refs import PACKAGE, Kind
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.schema.shape import Shape, ShapeReader


class _Table(msgspec.Struct):
    kinds: dict[str, Object]
    definitions: dict[str, msgspec.Raw]  # A run needs few of them.

    def definition(self, name: str) -> Object | None:
        return msgspec.json.decode(self.definitions[name]) if name in self.definitions else None


_TABLE = msgspec.json.decode(Path(__file__).with_name("builtin.json").read_bytes(), type=_Table)
_KINDS = {Kind.from_token(f"{PACKAGE}:{name}"): facts for name, facts in _TABLE.kinds.items()}
_NAMESPACED: dict[tuple[str, str], bool] = {kind.group_kind: facts["namespaced"] for kind, facts in _KINDS.items()}
_READER = ShapeReader(_TABLE.definition)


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


def is_builtin_type(name: str) -> bool:
    """For a name such as `core/v1:PodSpec`."""
    return name in _TABLE.definitions


def _unknown_kind() -> Shape:
    fields = _READER.resource({"$ref": "core/v1:ConfigMap"}).fields
    return Shape("object", fields={key: fields[key] for key in ("apiVersion", "kind", "metadata")}, open=True)


# What is known of every object, whatever its kind.
UNKNOWN_KIND = _unknown_kind()


def shape_from_openapi(document: Object, kind: Kind) -> Shape | None:
    """The kind as its group-version's document describes it, with the built-in shape for its metadata."""
    definitions = dig(document, "components", "schemas", default={})
    wanted = {"group": kind.group, "version": kind.version, "kind": kind.name}
    for schema in definitions.values():
        if wanted in schema.get("x-kubernetes-group-version-kind", ()):
            return ShapeReader(definitions.get, UNKNOWN_KIND.fields).resource(schema)
    return None


def shape_from_crd_schema(schema: Object) -> Shape:
    """The kind that one version's `openAPIV3Schema` describes."""
    return ShapeReader(lambda _: None, UNKNOWN_KIND.fields).resource(schema)
