"""The shapes of custom kinds, from a cluster's OpenAPI v3 or from a CRD."""

from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.schema.builtin import UNKNOWN_KIND
from pulumi_resource_kube.schema.reader import ShapeReader
from pulumi_resource_kube.schema.shape import Shape


def shape_from_openapi(document: Object, kind: Kind) -> Shape | None:
    """The kind as its group-version's document describes it, with the built-in shape for its metadata."""
    definitions = dig(document, "components", "schemas", default={})
    wanted = {"group": kind.group, "version": kind.version, "kind": kind.name}
    for schema in definitions.values():
        if wanted in schema.get("x-kubernetes-group-version-kind", ()):
            return ShapeReader(definitions, UNKNOWN_KIND.fields).resource(schema)
    return None


def shape_from_crd_schema(schema: Object) -> Shape:
    """The kind that one version's `openAPIV3Schema` describes."""
    return ShapeReader({}, UNKNOWN_KIND.fields).resource(schema)
