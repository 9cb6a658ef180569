"""From the shapes of kinds to the resources and types of a Pulumi package schema."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from pulumi_resource_kube.model.refs import PATCH_SUFFIX, SECRET, Kind
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.schema.package import kinds_alias_tokens
from pulumi_resource_kube.schema.shape import Shape

ANY = {"$ref": "pulumi.json#/Any"}
STRING = {"type": "string"}

_SCHEMA_PROPS = "apiextensions.k8s.io/v1:JSONSchemaProps"
# OpenAPI publishes these unions as free-form. Each is a JSONSchemaProps or else this.
_SCHEMA_PROPS_OR: dict[str | None, Object] = {
    f"{_SCHEMA_PROPS}OrArray": {"type": "array", "items": ANY},
    f"{_SCHEMA_PROPS}OrBool": {"type": "boolean"},
    f"{_SCHEMA_PROPS}OrStringArray": {"type": "array", "items": STRING},
}
_LIST_FILTERS = {
    "name": "Only the object with this name.",
    "labelSelector": "Only objects whose labels match, as in `app=web,tier!=cache`.",
    "fieldSelector": "Only objects whose fields match, as in `status.phase=Running`.",
}


@dataclass(frozen=True, slots=True)
class TypedKind:
    kind: Kind
    shape: Shape
    namespaced: bool
    description: str


@dataclass(frozen=True, slots=True)
class _Place:
    """Where a shape is used, which is what an unnamed type is called after."""

    module: str
    name: str
    patch: bool

    def within(self, key: str) -> "_Place":
        # Status is never an input, so a Patch has no use for a twin of it.
        return _Place(self.module, self.name + _pascal_case(key), self.patch and key != "status")


class Members:
    """The resources of one package, and the types that they refer to."""

    def __init__(self, package: str, kinds: Iterable[TypedKind]) -> None:
        self._package = package
        self.resources: dict[str, Object] = {}
        self.types: dict[str, Object] = {}
        kinds = list(kinds)
        for typed in kinds:
            versions = [other.kind.version for other in kinds if other.kind.group_kind == typed.kind.group_kind]
            for patch in (False, True):
                token = typed.kind.token(package) + PATCH_SUFFIX * patch
                aliases = kinds_alias_tokens(typed.kind, patch, versions=versions, package=package)
                self.resources[token] = self._resource(typed, patch) | {"aliases": [{"type": a} for a in aliases]}

    def _resource(self, typed: TypedKind, patch: bool) -> Object:
        kind, fields = typed.kind, typed.shape.fields
        outputs = self._properties(fields, _Place(f"{kind.group or 'core'}/{kind.version}", kind.name, patch))
        if kind == SECRET:
            outputs |= {key: outputs[key] | {"secret": True} for key in ("data", "stringData")}
        # A constant among the outputs would overwrite a YAML program's inputs, and crash its `get`.
        constants = {"apiVersion": STRING | {"const": kind.api_version}, "kind": STRING | {"const": kind.name}}
        inputs = {key: value for key, value in outputs.items() if key != "status"} | constants
        resource = {
            "description": _patch_description(kind) if patch else typed.description,
            "inputProperties": inputs,
            "properties": outputs,
            "required": [] if patch else sorted(inputs),
            "requiredInputs": [] if patch else [key for key in _required(fields) if key in inputs],
            "listInputs": None if patch else _list_inputs(typed.namespaced),
        }
        return {key: value for key, value in resource.items() if value}

    def _properties(self, fields: Mapping[str, Shape], place: _Place) -> dict[str, Object]:
        properties = {}
        for key, shape in sorted(fields.items()):
            spec = self._type(shape, place.within(key))
            if shape.description:
                spec = spec | {"description": shape.description}
            if renamed := _csharp_name(key, place):
                spec = spec | {"language": {"csharp": {"name": renamed}}}
            properties[_property_name(key, place)] = spec
        return properties

    def _type(self, shape: Shape, place: _Place) -> Object:
        if shape.name in _SCHEMA_PROPS_OR:
            props = f"#/types/{self._package}:{_SCHEMA_PROPS}{PATCH_SUFFIX * place.patch}"
            return {"oneOf": [{"$ref": props}, _SCHEMA_PROPS_OR[shape.name]]}
        match shape.type:
            case "object" if not shape.open:
                return {"$ref": f"#/types/{self._object_type(shape, place)}"}
            case "map" if shape.element:
                return {"type": "object", "additionalProperties": self._type(shape.element, place)}
            case "list":
                return {"type": "array", "items": self._type(shape.child(0), place)}
            case "int-or-string":
                return {"oneOf": [{"type": "integer"}, STRING]}
            case "quantity":  # as in pulumi-kubernetes; a YAML program may write a number for a string
                return STRING
            case "string" | "integer" | "number" | "boolean":
                return {"type": shape.type}
        return ANY

    def _object_type(self, shape: Shape, place: _Place) -> str:
        if shape.name:
            module, _, name = shape.name.partition(":")
            place = _Place(module, name, place.patch)
        token = f"{self._package}:{place.module}:{place.name}{PATCH_SUFFIX * place.patch}"
        if token not in self.types:
            spec = self.types[token] = {"type": "object"}  # before it is filled, since a type may contain itself
            properties = self._properties(shape.fields, place)
            spec |= {"properties": properties, "language": {"nodejs": {"requiredOutputs": list(properties)}}}
            if not place.patch and (required := _required(shape.fields)):
                spec["required"] = required
        return token


def _required(fields: Mapping[str, Shape]) -> list[str]:
    return sorted(key for key, shape in fields.items() if shape.required)


def _property_name(key: str, place: _Place) -> str:
    """Programs written for pulumi-kubernetes spell the `x-kubernetes-*` keys of a CRD with underscores."""
    return key.replace("-", "_") if place.name == "JSONSchemaProps" else key


def _csharp_name(key: str, place: _Place) -> str | None:
    """C# allows neither a `$` in a member's name, nor a member named like its class."""
    name = _pascal_case(key)
    if name == place.name:
        return f"{name}Value"
    return None if re.fullmatch(r"[\w-]+", key) else name


def _pascal_case(key: str) -> str:
    return "".join(word[0].upper() + word[1:] for word in re.findall(r"[A-Za-z0-9]+", key))


def _patch_description(kind: Kind) -> str:
    return f"Sets some fields of an existing {kind}. Deleting it gives those fields up and leaves the object."


def _list_inputs(namespaced: bool) -> Object:
    filters = _LIST_FILTERS | ({"namespace": "Only this namespace, instead of all."} if namespaced else {})
    return {"type": "object", "properties": {key: STRING | {"description": text} for key, text in filters.items()}}
