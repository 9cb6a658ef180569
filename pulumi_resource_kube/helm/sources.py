"""Getting a chart onto the disk, and merging its values.

Credentials go to Helm in its private folder, never on its command line.
"""

import base64
import json
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from msgspec import Struct

from pulumi_resource_kube.cluster.download import displayed
from pulumi_resource_kube.helm.dependencies import complete_dependencies
from pulumi_resource_kube.helm.program import Helm, flag
from pulumi_resource_kube.helm.repositories import saved_repositories, saved_repository_of, with_repositories
from pulumi_resource_kube.manifests.programs import ProgramFailed
from pulumi_resource_kube.manifests.sources import is_url, local_path, read_asset
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.inputs import Inputs
from pulumi_resource_kube.model.values import Asset, Object, Opaque, Secret, opened, reveal
from pulumi_resource_kube.model.yaml_reader import Warn, as_text, read_documents

SOURCE_INPUTS = ("chart", "version", "devel", "repositoryOpts", "dependencyUpdate", "verify", "keyring")

_TLS_FLAGS = {"caFile": "ca-file", "certFile": "cert-file", "keyFile": "key-file"}
_REPOSITORY = "source"

VALUE_INPUTS = ("values", "valueYamlFiles")


class ChartSource(Opaque, frozen=True, kw_only=True):
    chart: str
    repository: str
    username: str
    password: str
    tls_files: dict[str, Asset]
    version: str
    devel: bool
    plain_http: bool
    dependency_update: bool
    verify: bool
    keyring: Asset | None

    @classmethod
    def of(cls, inputs: Inputs) -> Self:
        options = inputs.group("repositoryOpts", ("repo", "username", "password", *_TLS_FLAGS))
        chart = inputs.required("chart", "a chart's folder, archive, URL or name")
        repository = options.text("repo")
        is_in_registry = repository.startswith("oci://")
        # By the name that `helm repo add` gave it.
        is_saved = bool(repository) and "://" not in repository
        if "://" not in chart and (is_in_registry or (is_saved and "/" not in chart)):
            chart = f"{repository.rstrip('/')}/{chart}"
        if "://" in chart or is_saved:
            repository = ""
        return cls(
            chart=chart,
            repository=repository,
            username=options.text("username"),
            password=options.text("password"),
            tls_files={name: file for name in _TLS_FLAGS if (file := _file(options, name))},
            version=inputs.text("version"),
            devel=inputs.flag("devel"),
            plain_http=inputs.flag("plainHttp"),
            dependency_update=inputs.flag("dependencyUpdate"),
            verify=inputs.flag("verify"),
            keyring=_file(inputs, "keyring"),
        )

    @property
    def is_local(self) -> bool:
        if self.repository or ("://" in self.chart and not self.chart.startswith("file://")):
            return False
        # Only REPOSITORY/NAME can be anything else.
        return self.chart.startswith((".", "/", "~")) or self.chart.count("/") != 1 or local_path(self.chart).exists()


class Download(Opaque, frozen=True):
    """A published chart, kept from one call to the next."""

    # With the version that was found.
    source: ChartSource
    name: str
    archive: bytes


async def fetch_chart(source: ChartSource, helm: Helm, earlier: Download | None = None) -> Path:
    """The chart's folder or archive, with its dependencies in it."""
    if earlier and earlier.source == source:
        return helm.file(f"{helm.new_folder().name}/{earlier.name}", earlier.archive)
    keyring = flag("keyring", source.keyring and helm.file("keyring", await read_asset(source.keyring)))
    if not source.is_local:
        return await _pull(source, helm, keyring)
    path = local_path(source.chart).absolute()
    if not (path.is_file() or (path / "Chart.yaml").is_file()):
        raise KubeError(
            f"there is no chart at {path}: expected an archive, or a folder with a Chart.yaml. "
            "For a chart in a repository, set repositoryOpts.repo."
        )
    if source.verify:
        await helm.run("verify", keyring, on=[str(path)])
    if path.is_dir():
        await complete_dependencies(path, helm, may_update=source.dependency_update, plain_http=source.plain_http)
    return path


def _file(inputs: Inputs, name: str) -> Asset | None:
    """A Chart takes an asset where a Release takes a path."""
    if isinstance(reveal(inputs.marked.get(name)), str):
        return Asset(path=inputs.text(name)) if inputs.text(name) else None
    return inputs.get(name, Asset)


async def _pull(source: ChartSource, helm: Helm, keyring: str) -> Path:
    tls = {name: str(helm.file(name, await read_asset(asset))) for name, asset in source.tls_files.items()}
    reference = source.chart
    version = source.version
    if source.repository:
        helm = with_repositories(helm, [_entry(source, source.repository, tls, {})])
        reference = f"{_REPOSITORY}/{source.chart}"
        await _fetch_index(helm, source.repository)
    elif is_url(source.chart):
        # As the only entry of an index, the URL gets the credentials and stays off the command line too.
        saved = await saved_repository_of(source.chart, helm)
        helm = with_repositories(helm, [_entry(source, source.chart, tls, saved)])
        reference = f"{_REPOSITORY}/chart"
        version = ""
        entry = {"apiVersion": "v2", "name": "chart", "version": "1.0.0", "urls": [source.chart]}
        helm.file(f"cache/{_REPOSITORY}-index.yaml", json.dumps({"apiVersion": "v1", "entries": {"chart": [entry]}}))
    elif source.chart.startswith("oci://") and (source.username or source.password):
        login = {"auth": base64.b64encode(f"{source.username}:{source.password}".encode()).decode()}
        logins = json.dumps({"auths": {_registry_key(source.chart): login}})
        helm = helm.with_environment(HELM_REGISTRY_CONFIG=helm.file("registries.json", logins))
    elif source.username or source.password:
        helm = await _with_login(helm, source)
    destination = helm.new_folder()
    flags = [flag("version", version), flag("devel", source.devel), flag("plain-http", source.plain_http)]
    flags += [flag("verify", source.verify), keyring, *(flag(_TLS_FLAGS[name], path) for name, path in tls.items())]
    try:
        await helm.run("pull", flag("destination", destination), *flags, on=[reference])
    except ProgramFailed as error:
        place = f" from {displayed(source.repository)}" if source.repository else ""
        raise KubeError(f"cannot fetch the chart {displayed(source.chart)}{place}: {error}") from None
    return next(file for file in destination.iterdir() if file.suffix != ".prov")


def _registry_key(reference: str) -> str:
    host = urlsplit(reference).netloc
    return "https://index.docker.io/v1/" if host in ("docker.io", "registry-1.docker.io") else host


def _entry(source: ChartSource, url: str, tls: dict[str, str], saved: Object) -> Object:
    """What the program gives wins over what was saved."""
    login = {"username": source.username, "password": source.password} if source.username or source.password else {}
    return saved | login | tls | {"name": _REPOSITORY, "url": url}


async def _with_login(helm: Helm, source: ChartSource) -> Helm:
    """For a repository from `helm repo add`. As with Helm's own flags, a login that was saved there wins."""
    name = source.chart.partition("/")[0]
    login = {"username": source.username, "password": source.password}
    entries = [
        entry if entry.get("username") and entry.get("password") else entry | login
        for entry in await saved_repositories(helm)
        if entry.get("name") == name
    ]
    return with_repositories(helm, entries, has_own_cache=False)


async def _fetch_index(helm: Helm, repository: str) -> None:
    """Helm gives the cause of a failure among its ordinary output, and Helm 3 then exits with success."""
    try:
        output = await helm.run("repo update")
    except ProgramFailed as error:
        output = error.output or str(error)
    if not (helm.folder / "cache" / f"{_REPOSITORY}-index.yaml").exists():
        cause = " ".join(line.strip() for line in output.splitlines() if line.startswith("\t")) or output
        raise KubeError(f"cannot read the chart repository {displayed(repository)}: {cause}. Check repositoryOpts.")


class ChartIdentity(Struct, frozen=True):
    name: str
    version: str


async def identify_chart(chart: Path, helm: Helm) -> ChartIdentity:
    """As Helm reads it, which also validates the chart."""
    [description] = read_documents(await helm.run("show chart", on=[str(chart)]), f"{chart.name}/Chart.yaml")
    return ChartIdentity(str(description.value["name"]), str(description.value["version"]))


async def merged_values(inputs: Inputs, warn: Warn) -> Object:
    """A null is kept, since it tells Helm to drop the chart's default."""
    values: Object = {}
    marked_files = opened(inputs.marked.get("valueYamlFiles"))
    for index, asset in enumerate(inputs.items("valueYamlFiles", Asset)):
        source = displayed(asset.path or asset.uri or f"valueYamlFiles[{index}]")
        for document in read_documents(await read_asset(asset), source, warn, boolean_keys=True):
            if not isinstance(document.value, dict):
                raise KubeError(f"{source}, line {document.line}: values must be a map, as in `replicaCount: 2`.")
            is_secret = isinstance(marked_files[index], Secret)
            values = _merged(values, await _leaves(Secret(document.value) if is_secret else document.value))
    return _merged(values, await _leaves(inputs.marked["values"])) if inputs.get("values", dict) else values


def _merged(under: Object, over: Object) -> Object:
    both = (key for key in over if isinstance(over[key], dict) and isinstance(under.get(key), dict))
    return under | over | {key: _merged(under[key], over[key]) for key in both}


async def _leaves(value: Any) -> Any:
    """Each asset becomes its text."""
    value = opened(value)
    if isinstance(value, dict):
        return {key: await _leaves(item) for key, item in value.items()}
    if isinstance(value, list):
        return [await _leaves(item) for item in value]
    if isinstance(value, Secret):
        return Secret(await _leaves(value.value))
    return as_text(await read_asset(value), value.path or "an asset") if isinstance(value, Asset) else value
