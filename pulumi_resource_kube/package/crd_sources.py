"""The arguments of `pulumi package add kube`, and the kinds that CRDs in files or in a cluster define.

A CRD from a file has not been past an API server, so it is checked here.
"""

import argparse
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NoReturn

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.cluster import Cluster
from pulumi_resource_kube.cluster.download import displayed
from pulumi_resource_kube.kinds.catalog import definition_in
from pulumi_resource_kube.kinds.extensions import CRD
from pulumi_resource_kube.manifests.objects import Manifest, read_manifests
from pulumi_resource_kube.manifests.sources import expand, is_url, local_path, read_file, read_location
from pulumi_resource_kube.model.errors import InputError, KubeError
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.refs import PACKAGE, PREDECESSOR_PACKAGE, Kind
from pulumi_resource_kube.model.settings import parse_settings
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.model.yaml_reader import Warn, read_documents
from pulumi_resource_kube.package.crds import CrdPackage, CustomKind

_USAGE = "[-n NAME] [-v VERSION] [--standalone] [--group GROUP]... (FILE... | --from-cluster [--context CONTEXT])"
_NAME = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")
_VERSION = re.compile(r"(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){2}(-[0-9A-Za-z]+([.-][0-9A-Za-z]+)*)?")
_RESERVED_NAMES = (PACKAGE, PREDECESSOR_PACKAGE, "pulumi")
_DEFAULT_NAME = "crds"
_CRDS_PER_PAGE = 20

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


async def package_from_arguments(
    arguments: Sequence[str], environment: Mapping[str, str], operation: Operation
) -> CrdPackage:
    options = _parse(arguments)
    if not options.standalone and _in_yaml_project():
        operation.report.warn("Pulumi YAML 1.36 cannot load an extension. Add the package again with --standalone.")
    if options.from_cluster:
        source, crds = await _crds_in_cluster(options.context, environment, operation)
    else:
        source = ", ".join(map(displayed, options.files))
        crds = await _crds_in_files(options.files, operation)
    if not crds:
        raise KubeError(f"there is no CustomResourceDefinition in {source}.")
    kinds = custom_kinds(_in_groups(crds, options.groups, source), operation.report.warn)
    if not kinds:
        raise KubeError(f"no CustomResourceDefinition in {source} has a served version that can be typed.")
    return CrdPackage(options.name, options.version, options.standalone, kinds)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise KubeError(f"{message}. The arguments are: {_USAGE}")


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("files", nargs="*")
    parser.add_argument("-c", dest="flagged_files", action="append", default=[])  # as pulumi-kubernetes takes them
    parser.add_argument("-n", "--name")
    parser.add_argument("-v", "--version", default="1.0.0", type=lambda text: text.removeprefix("v"))
    parser.add_argument("--standalone", action="store_true")
    parser.add_argument("--from-cluster", action="store_true")
    parser.add_argument("--context")
    parser.add_argument("--group", dest="groups", action="append", default=[])
    options = parser.parse_intermixed_args(arguments)
    options.files = options.flagged_files + options.files
    if bool(options.files) == options.from_cluster:
        parser.error("give either files of CRDs or --from-cluster")
    if options.context and not options.from_cluster:
        parser.error("--context goes with --from-cluster")
    if options.name is None:
        options.name = _name_after(options.files[0]) if options.files else _DEFAULT_NAME
    if not _is_usable_name(options.name):
        parser.error(
            f"{options.name!r} cannot name the package. Use lower-case letters, digits and hyphens, as in "
            f"cert-manager, and none of {', '.join(_RESERVED_NAMES)}"
        )
    if not _VERSION.fullmatch(options.version):
        parser.error(f"{options.version!r} is not a version. Write it like 1.2.0")
    return options


def _in_yaml_project() -> bool:
    project = Path("Pulumi.yaml")
    documents = read_documents(read_file(project), project.name) if project.is_file() else []
    return any("yaml" in (dig(d.value, "runtime"), dig(d.value, "runtime", "name")) for d in documents)


def _name_after(location: str) -> str:
    name = "-".join(re.findall(r"[a-z0-9]+", PurePosixPath(displayed(location)).stem.lower()))
    return name if _is_usable_name(name) else _DEFAULT_NAME


def _is_usable_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and name not in _RESERVED_NAMES


async def _crds_in_files(locations: Sequence[str], operation: Operation) -> list[Manifest]:
    """Other objects are passed over, so an operator's whole install manifest will do."""
    manifests: list[Manifest] = []
    for file in dict.fromkeys(file for location in locations for file in _files_at(location)):
        manifests += read_manifests(await read_location(file), displayed(file), operation.report.warn)
    return [manifest for manifest in manifests if definition_in(manifest.body)]


def _files_at(location: str) -> list[str]:
    if is_url(location) or not local_path(location).is_dir():
        return expand(location)
    files = (file for file in local_path(location).iterdir() if file.suffix in (".yaml", ".yml", ".json"))
    return sorted(str(file) for file in files if file.stem != "kustomization")


async def _crds_in_cluster(
    context: str | None, environment: Mapping[str, str], operation: Operation
) -> tuple[str, list[Manifest]]:
    cluster = Cluster(parse_settings({"context": context}, environment))
    try:
        source = f"the cluster at {cluster.target.server}"
        pages = Api(cluster, operation).pages(CRD, size=_CRDS_PER_PAGE)
        return source, [Manifest(crd, source) async for page in pages for crd in page["items"]]
    finally:
        await cluster.close()


def _in_groups(crds: list[Manifest], wanted: Sequence[str], source: str) -> list[Manifest]:
    groups = [str(dig(crd.body, "spec", "group")) for crd in crds]
    if missing := [group for group in wanted if group not in groups]:
        raise KubeError(f"{source} has no CRD of the group {missing[0]}. It has {', '.join(sorted(set(groups)))}.")
    return [crd for crd, group in zip(crds, groups, strict=True) if not wanted or group in wanted]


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
    if crd.kind.api_version != CRD.api_version:
        raise KubeError(
            f"{crd.origin}: {crd.ref} is at {crd.kind.api_version}, which no supported Kubernetes serves. "
            f"Use a copy at {CRD.api_version}."
        )
    try:
        return list(_versions(_expect(crd.body.get("spec"), dict, "spec")))
    except InputError as error:
        raise crd.error(str(error)) from None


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
