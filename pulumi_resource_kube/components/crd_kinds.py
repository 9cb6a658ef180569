"""The kinds that CRDs define. A CRD from a file has not been past an API server, so it is checked here."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from pulumi_resource_kube.components.manifests import Manifest
from pulumi_resource_kube.components.yaml_reader import Warn
from pulumi_resource_kube.model.errors import InputError, KubeError
from pulumi_resource_kube.model.refs import CRD, PACKAGE, Kind
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.schema.crd_package import CustomKind

_TYPEABLE = re.compile(r"[a-z][a-z0-9.-]*/[a-z][a-z0-9-]*:[A-Za-z][A-Za-z0-9]*")
_WORDS = {str: "text", dict: "a map", list: "a list", bool: "true or false"}
# The keywords of a schema that a package is made from. The others, such as validation rules, are left behind.
_KEYWORDS: dict[str, type] = {
    "type": str,
    "description": str,
    "default": object,
    "enum": list,
    "required": list,
    "properties": dict,
    "items": dict,
    "additionalProperties": object,
    "x-kubernetes-embedded-resource": bool,
    "x-kubernetes-int-or-string": bool,
    "x-kubernetes-preserve-unknown-fields": bool,
}


def custom_kinds(crds: Iterable[Manifest], warn: Warn) -> tuple[CustomKind, ...]:
    """Every served version, in a stable order."""
    found: dict[Kind, tuple[CustomKind, str]] = {}
    for crd in crds:
        for custom in _served_kinds(crd):
            if not _TYPEABLE.fullmatch(f"{custom.api_version}:{custom.name}"):
                warn(
                    f"{custom.kind} is left out, because a Pulumi type cannot have that name. "
                    f"Use {PACKAGE}:apiextensions.k8s.io:CustomResource for it."
                )
                continue
            first, origin = found.setdefault(custom.kind, (custom, crd.origin))
            if first != custom:
                raise KubeError(f"{custom.kind} is defined in two ways, at {origin} and at {crd.origin}. Keep one.")
    return tuple(found[kind][0] for kind in sorted(found, key=Kind.token))


def _served_kinds(crd: Manifest) -> list[CustomKind]:
    if crd.kind != CRD:
        raise KubeError(
            f"{crd.origin}: {crd.ref} is at {crd.kind.api_version}, which no supported Kubernetes serves. "
            f"Use a copy at {CRD.api_version}."
        )
    try:
        return list(_versions(_expect(crd.body.get("spec"), dict, "spec")))
    except InputError as error:
        raise KubeError(f"{crd.origin}: {crd.ref}: {error}") from None


def _versions(spec: Object) -> Iterator[CustomKind]:
    group = _expect(spec.get("group"), str, "spec.group")
    name = _expect(dig(spec, "names", "kind"), str, "spec.names.kind")
    for index, version in enumerate(_expect(spec.get("versions"), list, "spec.versions")):
        path = f"spec.versions[{index}]"
        api_version = f"{group}/{_expect(dig(version, 'name'), str, f'{path}.name')}"
        if _expect(version.get("served"), bool, f"{path}.served"):
            schema = _structure(dig(version, "schema", "openAPIV3Schema"), f"{path}.schema.openAPIV3Schema")
            warning = version.get("deprecationWarning") or f"{api_version} {name} is deprecated."
            deprecation = str(warning) if version.get("deprecated") else ""
            yield CustomKind(api_version, name, spec.get("scope") != "Cluster", schema, deprecation)


def _structure(schema: Any, path: str) -> Object:
    given = {key: value for key, value in _expect(schema, dict, path).items() if key in _KEYWORDS and value is not None}
    kept = {key: _expect(value, _KEYWORDS[key], f"{path}.{key}") for key, value in given.items()}
    if fields := kept.get("properties"):
        kept["properties"] = {key: _structure(field, f"{path}.properties.{key}") for key, field in fields.items()}
    for key in ("items", "additionalProperties"):
        if not isinstance(kept.get(key, False), bool):
            kept[key] = _structure(kept[key], f"{path}.{key}")
    return kept


def _expect(value: Any, expected: type, path: str) -> Any:
    if not isinstance(value, expected):
        raise InputError(path, f"{'is missing. It ' if value is None else ''}must be {_WORDS[expected]}.")
    return value
