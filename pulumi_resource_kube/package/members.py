"""From the shapes of kinds to the resources and types of a Pulumi package schema."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from msgspec import Struct

from pulumi_resource_kube.kinds.catalog import kinds_alias_tokens, rules_for
from pulumi_resource_kube.model.refs import PATCH_SUFFIX, Kind, patch_suffix
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.package.sdk_names import choices_of, named_choices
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
LIST_FILTERS = {
    "name": "Only the object with this name.",
    "labelSelector": "Only objects whose labels match, as in `app=web,tier!=cache`.",
    "fieldSelector": "Only objects whose fields match, as in `status.phase=Running`.",
}

# What the SDK generators append to a type's name to name its relatives.
_DERIVED = (
    *("Args", "ArgsDict", "State"),
    *(container + role for container in ("", "Ptr", "Array", "Map") for role in ("", "Input", "Output")),
)
_PROPERTY = re.compile(r"[$@_]?[A-Za-z][A-Za-z0-9_-]*")


class TypedKind(Struct, frozen=True):
    kind: Kind
    shape: Shape
    namespaced: bool
    description: str
    deprecation: str = ""


class _Place(Struct, frozen=True):
    """Where a shape is used, which is what an unnamed type is called after."""

    module: str
    name: str
    patch: bool = False

    def within(self, key: str) -> "_Place":
        return _Place(self.module, self.name + pascal_case(key), self.patch)


class Members:
    """The resources of one package, and the types that they refer to."""

    def __init__(self, package: str, kinds: Iterable[TypedKind]) -> None:
        self._package = package
        self._names = TypeNames()
        self._named: dict[Shape, str] = {}
        self._choices: set[tuple[str, str, str, tuple[str, ...]]] = set()  # module, type, field, values
        self.resources: dict[str, Object] = {}
        self.types: dict[str, Object] = {}
        kinds = sorted(kinds, key=lambda typed: typed.kind.token())
        served = defaultdict[tuple[str, str], list[str]](list)
        for typed in kinds:
            self._names.reserve(_module(typed.kind), typed.kind.name)
            served[typed.kind.group_kind].append(typed.kind.version)
        # A kind that is itself called SomethingPatch comes last, and so wins over the Patch of Something.
        for patch in (True, False):
            for typed in kinds:
                aliases = kinds_alias_tokens(typed.kind, patch, versions=served[typed.kind.group_kind], package=package)
                resource = self._resource(typed, patch) | {"aliases": [{"type": alias} for alias in aliases]}
                self.resources[typed.kind.token(package) + patch_suffix(patch)] = resource
        # Last, so that an enum never takes the name of an object type.
        for module, owner, key, choices in sorted(self._choices):
            self._add_enum(_Place(module, owner), key, choices)

    def _resource(self, typed: TypedKind, patch: bool) -> Object:
        kind, fields = typed.kind, typed.shape.fields
        # Status is never an input, so a Patch has no use for a type of its own for it.
        status = {key: shape for key, shape in fields.items() if key == "status"}
        rest = {key: shape for key, shape in fields.items() if key != "status" and can_be_properties([key])}
        properties = self._properties(rest, _Place(_module(kind), kind.name, patch))
        properties |= self._properties(status, _Place(_module(kind), kind.name))
        properties |= {key: properties[key] | {"secret": True} for key in rules_for(kind).secret_fields}
        # A constant among the outputs would overwrite a YAML program's inputs, and crash its `get`.
        constants = {"apiVersion": STRING | {"const": kind.api_version}, "kind": STRING | {"const": kind.name}}
        inputs = {key: value for key, value in properties.items() if key in rest} | constants
        outputs = {key: value for key, value in properties.items() if key not in ("id", "urn")}
        resource = {
            "description": _patch_description(kind) if patch else typed.description,
            "deprecationMessage": typed.deprecation,
            "inputProperties": inputs,
            "properties": outputs,
            "required": [] if patch else sorted(inputs.keys() & outputs.keys()),
            "requiredInputs": [] if patch else [key for key in _required(fields) if key in inputs],
            "listInputs": None if patch else _list_inputs(typed.namespaced),
        }
        return {key: value for key, value in resource.items() if value}

    def _properties(self, fields: Mapping[str, Shape], place: _Place) -> dict[str, Object]:
        properties = {}
        for key, shape in sorted(fields.items()):
            spec = self._type(shape, place.within(key))
            if shape.description:
                spec = spec | {"description": _documentation(shape)}
            if renamed := csharp_name(key, place.name):
                spec = spec | {"language": {"csharp": {"name": renamed}}}
            if choices := choices_of(f"{place.module}:{place.name}", key, shape):
                self._choices.add((place.module, place.name, key, choices))
            properties[_property_name(key, place)] = spec
        return properties

    def _type(self, shape: Shape, place: _Place) -> Object:
        if shape.name in _SCHEMA_PROPS_OR:
            props = f"#/types/{self._package}:{_SCHEMA_PROPS}{patch_suffix(place.patch)}"
            return {"oneOf": [{"$ref": props}, _SCHEMA_PROPS_OR[shape.name]]}
        match shape.type:
            case "object" if not shape.open and can_be_properties(shape.fields):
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
        if not (shape.name or shape in self._named):
            self._named[shape] = f"{place.module}:{self._names.claim(place.module, place.name)}"
        module, _, name = (shape.name or self._named[shape]).partition(":")
        token = f"{self._package}:{module}:{name}{patch_suffix(place.patch)}"
        if token not in self.types:
            spec = self.types[token] = {"type": "object"}  # before it is filled, since a type may contain itself
            properties = self._properties(shape.fields, _Place(module, name, place.patch))
            spec |= {"properties": properties, "language": {"nodejs": {"requiredOutputs": list(properties)}}}
            if shape.description:
                spec["description"] = shape.description
            if not place.patch and (required := _required(shape.fields)):
                spec["required"] = required
        return token

    def _add_enum(self, owner: _Place, key: str, choices: tuple[str, ...]) -> None:
        members = named_choices(choices, reserved=_DERIVED)
        name = self._names.claim(owner.module, owner.within(key).name, constants=members)
        self.types[f"{self._package}:{owner.module}:{name}"] = STRING | {
            "description": f"The values of `{key}` in `{owner.name}`.",
            "enum": [{"name": member, "value": value} for member, value in members.items()],
        }


def _module(kind: Kind) -> str:
    return f"{kind.group or 'core'}/{kind.version}"


def _required(fields: Mapping[str, Shape]) -> list[str]:
    """The server fills defaults in before it validates. A built-in type's empty default is only Go's zero value."""
    return sorted(
        key for key, shape in fields.items() if shape.required and (shape.default is None or _is_zero_value(shape))
    )


def _is_zero_value(shape: Shape) -> bool:
    return shape.omits_empty and not shape.default


def _documentation(shape: Shape) -> str:
    notes = [shape.description.strip()]
    if shape.choices:
        notes.append(f"One of {', '.join(f'`{json.dumps(choice)}`' for choice in shape.choices)}.")
    if shape.default is not None:
        notes.append(f"The server's default is `{json.dumps(shape.default)}`.")
    return "\n\n".join(notes)


def _property_name(key: str, place: _Place) -> str:
    """Programs written for pulumi-kubernetes spell the `x-kubernetes-*` keys of a CRD with underscores."""
    return key.replace("-", "_") if f"{place.module}:{place.name}" == _SCHEMA_PROPS else key


def _patch_description(kind: Kind) -> str:
    return f"Sets some fields of an existing {kind}. Deleting it gives those fields up and leaves the object."


def _list_inputs(namespaced: bool) -> Object:
    filters = LIST_FILTERS | ({"namespace": "Only this namespace, instead of all."} if namespaced else {})
    return {"type": "object", "properties": {key: STRING | {"description": text} for key, text in filters.items()}}


class TypeNames:
    """A CRD's nested types are called after their path, so `spec.patch` would be the Patch type of `spec`."""

    def __init__(self) -> None:
        self._taken: set[tuple[str, str]] = set()

    def reserve(self, module: str, name: str) -> None:
        self._taken |= _family(module, name)

    def claim(self, module: str, wanted: str, *, constants: Collection[str] = ()) -> str:
        """Go has an enum's constants beside the types, with the enum's name before theirs."""
        name = wanted
        while not self._taken.isdisjoint(family := _family(module, name, constants)):
            name += "Value"
        self._taken |= family
        return name


def _family(module: str, name: str, constants: Collection[str] = ()) -> set[tuple[str, str]]:
    derived = (form + suffix for form in ("", PATCH_SUFFIX) for suffix in _DERIVED)
    return {(module, (name + suffix).lower()) for suffix in (*derived, *constants)}


def can_be_properties(keys: Collection[str]) -> bool:
    """False if a language cannot spell one of the keys, or would spell two of them alike."""
    spellings = {pascal_case(key).lower() for key in keys if _PROPERTY.fullmatch(key) and key != "pulumi"}
    return len(spellings) == len(keys)


def csharp_name(key: str, owner: str) -> str | None:
    """C# allows neither punctuation in a member's name, nor a member named like its class."""
    name = pascal_case(key)
    if name == owner:
        return f"{name}Value"
    return None if re.fullmatch(r"[\w-]+", key) else name


def pascal_case(key: str) -> str:
    return "".join(word[0].upper() + word[1:] for word in re.findall(r"[A-Za-z0-9]+", key))
