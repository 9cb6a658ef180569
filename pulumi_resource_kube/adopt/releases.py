"""The Helm releases of a namespace, and the Release that imports one with no upgrade."""

import base64
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct

from pulumi_resource_kube.cluster.download import displayed
from pulumi_resource_kube.helm.archives import Files
from pulumi_resource_kube.helm.chart_files import ChartFiles
from pulumi_resource_kube.helm.program import Helm
from pulumi_resource_kube.helm.sources import ChartIdentity, ChartSource, fetch_chart, identify_chart
from pulumi_resource_kube.kinds.configuration import HELM_STORES
from pulumi_resource_kube.manifests.sources import is_url, local_path
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.inputs import Inputs
from pulumi_resource_kube.model.paths import without_paths
from pulumi_resource_kube.model.refs import Kind, labels_of
from pulumi_resource_kube.model.values import Object, has_secret
from pulumi_resource_kube.releases.client import HelmRevision
from pulumi_resource_kube.releases.importing import manifests_of, with_secrets_marked
from pulumi_resource_kube.releases.records import described_in
from pulumi_resource_kube.run.helm_records import OWNER_LABEL

_RECORD_NAME = re.compile(r"sh\.helm\.release\.v1\.(?P<release>.+)\.v(?P<revision>[0-9]+)")
# A key that means only itself, in a property path and in a YAML program.
_PLAIN_KEY = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_./ -]*")

ValuePath = tuple[str, ...]


class Release(Struct, frozen=True):
    name: str
    first_deployed: str
    # `chart`, `version`, and `repositoryOpts` if it is needed.
    source: Object
    public_values: Object
    # The values that are in no file. The import reads them from the cluster.
    secret_paths: Sequence[ValuePath]
    # As HELM_DRIVER would name it. Empty for Helm's default.
    driver: str


def is_record(obj: Object) -> bool:
    return labels_of(obj).get("owner") == "helm" and bool(_RECORD_NAME.fullmatch(obj["metadata"]["name"]))


def latest_records(objects: Iterable[Object]) -> dict[str, Object]:
    """By the release's name, for those that are installed."""
    names = [(_RECORD_NAME.fullmatch(obj["metadata"]["name"]), obj) for obj in objects if is_record(obj)]
    revisions = [(name["release"], int(name["revision"]), obj) for name, obj in names if name]
    latest = {release: obj for release, _, obj in sorted(revisions, key=lambda each: each[:2])}
    return {name: obj for name, obj in latest.items() if labels_of(obj).get("status") != "uninstalled"}


def was_made_by_a_stack(record: Object) -> bool:
    return OWNER_LABEL in labels_of(record)


async def adopted_release(
    name: str, record: Object, source: str, secrets: Sequence[Object] | None, helm: Helm, project: Path | None
) -> Release:
    """`source` is as the user gave it. It must have the very chart that runs, or the adoption would be an upgrade."""
    if was_made_by_a_stack(record):
        raise KubeError(f"the Helm release {name} belongs to a Pulumi stack already. Leave out its --chart.")
    described = described_in(record)
    revision = HelmRevision(described)
    if revision.status != "deployed":
        raise KubeError(
            f"the Helm release {name} is {revision.status}, so Pulumi would upgrade it. Bring it to deployed with "
            "`helm rollback` or `helm upgrade`, or leave out its --chart."
        )
    metadata = described["chart"]["metadata"]
    running = ChartIdentity(metadata["name"], metadata["version"])
    inputs = source_inputs(source, running.name) | {"version": running.version}
    chart_source = ChartSource.of(Inputs(inputs))
    chart = await fetch_chart(chart_source, helm)
    given = await identify_chart(chart, helm)
    if given != running:
        raise KubeError(
            f"the Helm release {name} runs the chart {running.name} {running.version}, but {source} has "
            f"{given.name} {given.version}. Give --chart the one that runs, and upgrade after adopting."
        )
    if edited := edited_templates(described["chart"], (await ChartFiles.read(chart, helm)).contents):
        raise KubeError(
            f"{source} has the name and version of the chart that the Helm release {name} runs, but differs in "
            f"{edited[0]}. Give --chart the one that runs, or run `helm upgrade` with this one first."
        )
    if chart_source.is_local:
        inputs["chart"] = _relative(local_path(source), project)
    marked = with_secrets_marked(revision.values, manifests_of(revision), secrets)
    paths = list(secret_paths(marked))
    if () in paths:
        raise KubeError(
            f"the Helm release {name} has a secret value under a key that a YAML program cannot name. Leave out its "
            "--chart, and import it with `pulumi import`."
        )
    store = Kind.of(record)
    driver = next(driver for driver, kind in HELM_STORES.items() if kind == store)
    return Release(name, revision.first_deployed, inputs, without_paths(marked, paths), paths, driver)


def edited_templates(recorded: Object, files: Files) -> list[str]:
    """Helm records a chart's own templates, and not those of its subcharts. A checkout may change line ends."""
    templates = recorded.get("templates") or ()
    running = {each["name"]: base64.b64decode(each["data"] or "").splitlines() for each in templates}
    given = {path: content.splitlines() for path, content in files.items() if path.startswith("templates/")}
    return sorted(path for path in running | given if running.get(path) != given.get(path))


def source_inputs(source: str, chart: str) -> Object:
    """A URL is a repository's unless it is an archive's."""
    if displayed(source) != source:
        raise KubeError(
            f"the URL {displayed(source)} has a login or a query, which may be secret and would be written to the "
            "project. Save it with `helm repo add NAME URL`, and give the chart as NAME/CHART."
        )
    if is_url(source) and not urlsplit(source).path.endswith((".tgz", ".tar.gz")):
        return {"chart": chart, "repositoryOpts": {"repo": source}}
    return {"chart": source}


def secret_paths(marked: Any, path: ValuePath = ()) -> Iterator[ValuePath]:
    """A list is left out whole, since an item's place in it may change."""
    if not has_secret(marked):
        return
    if not isinstance(marked, dict) or any(has_secret(marked[key]) and not _PLAIN_KEY.fullmatch(key) for key in marked):
        yield path
        return
    for key, item in marked.items():
        yield from secret_paths(item, (*path, key))


def _relative(chart: Path, project: Path | None) -> str:
    """With a dot first, or a folder one level down could be taken for REPOSITORY/CHART."""
    if project is None:
        return chart.resolve().as_posix()
    try:
        relative = Path(os.path.relpath(chart.resolve(), project.resolve())).as_posix()
    except ValueError:  # It is on another drive.
        return chart.resolve().as_posix()
    return relative if relative.startswith("../") else f"./{relative}"
