"""The arguments of `pulumi package add kube`, and the CRDs that they name in files or in a cluster."""

import argparse
import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NoReturn

from pulumi_resource_kube.cluster.cluster import Cluster
from pulumi_resource_kube.components.crd_kinds import custom_kinds
from pulumi_resource_kube.components.manifests import Manifest, read_manifests
from pulumi_resource_kube.components.sources import displayed, expand, is_url, local_path, read_file, read_location
from pulumi_resource_kube.components.yaml_reader import read_documents
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.refs import CRD, PACKAGE, PREDECESSOR_PACKAGE
from pulumi_resource_kube.model.settings import parse_settings
from pulumi_resource_kube.model.values import dig
from pulumi_resource_kube.schema.crd_package import CrdPackage

_USAGE = "[-n NAME] [-v VERSION] [--standalone] [--group GROUP]... (FILE... | --from-cluster [--context CONTEXT])"
_NAME = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")
_VERSION = re.compile(r"(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){2}(-[0-9A-Za-z]+([.-][0-9A-Za-z]+)*)?")
_RESERVED_NAMES = (PACKAGE, PREDECESSOR_PACKAGE, "pulumi")
_DEFAULT_NAME = "crds"
_CRDS_PER_PAGE = 20


async def package_from_arguments(
    arguments: Sequence[str], environment: Mapping[str, str], operation: Operation
) -> CrdPackage:
    options = _parse(arguments)
    if not options.standalone and _in_yaml_project():
        operation.report.warn("Pulumi YAML 1.36 cannot load an extension. Add the package again with --standalone.")
    if options.from_cluster:
        source, crds = await _crds_in_cluster(options.context, environment, operation)
    else:
        source, crds = ", ".join(map(displayed, options.files)), await _crds_in_files(options.files, operation)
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
    return [manifest for manifest in manifests if manifest.kind.group_kind == CRD.group_kind]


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
        source = f"the cluster at {await cluster.server()}"
        crds: list[Manifest] = []
        token = None
        while True:
            page = await cluster.api(operation).list(CRD, limit=_CRDS_PER_PAGE, continue_token=token)
            crds += (Manifest(crd, source) for crd in page["items"])
            if not (token := dig(page, "metadata", "continue")):
                return source, crds
    finally:
        await cluster.close()


def _in_groups(crds: list[Manifest], wanted: Sequence[str], source: str) -> list[Manifest]:
    groups = [str(dig(crd.body, "spec", "group")) for crd in crds]
    if missing := [group for group in wanted if group not in groups]:
        raise KubeError(f"{source} has no CRD of the group {missing[0]}. It has {', '.join(sorted(set(groups)))}.")
    return [crd for crd, group in zip(crds, groups, strict=True) if not wanted or group in wanted]
