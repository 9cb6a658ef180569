"""A package of typed resources for a user's CRDs, and the parameter that its SDK carries to make it again."""

import base64
import json
import zlib
from typing import Self

from msgspec import Struct
from msgspec.structs import asdict, replace

from pulumi_resource_kube import __version__
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import PACKAGE, Kind
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.package.kube import provider_properties, provider_types
from pulumi_resource_kube.package.members import Members, TypedKind
from pulumi_resource_kube.package.sdk_names import language_section
from pulumi_resource_kube.schema.builtin import shape_from_crd_schema
from pulumi_resource_kube.schema.shape import FREE_FORM

_PARAMETER_FORMAT = 1


class CustomKind(Struct, frozen=True):
    """One served version of a CRD."""

    api_version: str
    name: str
    namespaced: bool
    schema: Object
    deprecation: str = ""

    @property
    def kind(self) -> Kind:
        return Kind.parse(self.api_version, self.name)


class CrdPackage(Struct, frozen=True):
    """An extension of the `kube` provider or, if `standalone`, a package with a provider of its own."""

    name: str
    version: str
    standalone: bool
    kinds: tuple[CustomKind, ...]

    @classmethod
    def from_parameter(cls, name: str, version: str, parameter: bytes) -> Self:
        try:
            saved = json.loads(zlib.decompress(parameter))
            if saved["format"] == _PARAMETER_FORMAT:
                return cls(name, version, saved["standalone"], tuple(CustomKind(**kind) for kind in saved["kinds"]))
        except (zlib.error, ValueError, LookupError, TypeError):
            pass
        raise KubeError(
            f"the package {name} was not made by {PACKAGE} {__version__} or an earlier version. "
            "Upgrade the plugin, or run `pulumi package add` again."
        )

    def parameter(self) -> bytes:
        saved = {"format": _PARAMETER_FORMAT, "standalone": self.standalone, "kinds": list(map(asdict, self.kinds))}
        return zlib.compress(json.dumps(saved, separators=(",", ":"), sort_keys=True).encode(), level=9)

    def schema(self) -> Object:
        members = Members(self.name, map(_typed, self.kinds))
        groups = ", ".join(sorted({custom.kind.group for custom in self.kinds}))
        origin = {
            "baseProvider": {"name": PACKAGE, "version": __version__},
            "parameter": base64.b64encode(self.parameter()).decode(),
        }
        schema = {
            "name": self.name,
            "version": self.version,
            "description": f"Typed Kubernetes resources of {groups}.",
            "language": language_section(self.name, [*members.resources, *members.types]),
            "resources": members.resources,
            "types": members.types,
        }
        if not self.standalone:
            return schema | {"extensionParameterization": origin}
        settings = provider_properties(self.name)
        return schema | {
            "parameterization": origin,
            "config": {"variables": settings},
            "provider": {"description": "A connection to one Kubernetes cluster.", "inputProperties": settings},
            "types": members.types | provider_types(self.name),
        }


def _typed(custom: CustomKind) -> TypedKind:
    shape = shape_from_crd_schema(custom.schema)
    if shape.open:  # a resource cannot take undeclared properties, so offer the usual two
        shape = replace(shape, fields={"spec": FREE_FORM, "status": FREE_FORM, **shape.fields})
    description = shape.description or f"A {custom.kind}."
    return TypedKind(custom.kind, shape, custom.namespaced, description, custom.deprecation)
