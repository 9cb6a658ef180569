"""`helm template`, with or without a cluster."""

import asyncio
import base64
import contextlib
import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import field

from pulumi_resource_kube.helm.program import Helm, flag
from pulumi_resource_kube.manifests.objects import Manifest, read_manifests
from pulumi_resource_kube.manifests.programs import ProgramFailed
from pulumi_resource_kube.model.values import MISSING, Object, Opaque, member
from pulumi_resource_kube.model.yaml_reader import Warn
from pulumi_resource_kube.model.yaml_writer import to_yaml
from pulumi_resource_kube.schema.shape import FREE_FORM, Shape

# Given a cluster, Helm refuses output with a kind that is not served yet. So a post-renderer packs the output into one
# harmless ConfigMap, which is all that Helm then checks.
_PARCEL = "pulumi-kube-rendered-chart"
_PACK = (
    "import base64, json, sys; "
    f"print(json.dumps(dict(apiVersion='v1', kind='ConfigMap', metadata=dict(name='{_PARCEL}'), "
    "data=dict(output=base64.b64encode(sys.stdin.buffer.read()).decode()))))"
)
_LIVE = ("--dry-run=server", "--disable-openapi-validation")
_SOURCE_COMMENT = re.compile(r"^---\n# Source: (.*)\n", re.MULTILINE)
_SOURCE_ANNOTATION = "postrenderer.helm.sh/postrender-filename"
# Helm reads these from a whole document, so those of a List hold for its items.
_OF_A_DOCUMENT = ("helm.sh/hook", "helm.sh/resource-policy")
_CRDS_FOLDER = re.compile(r"the output of ([^/]+/(charts/[^/]+/)*)?crds/")
# Each chart starts several at once, and a program may have many charts.
_RENDERINGS = asyncio.Semaphore(2 * max(2, os.cpu_count() or 0))


class Template(Opaque, frozen=True):
    chart: Path
    name: str
    namespace: str
    skip_crds: bool
    warn: Warn
    capabilities: Sequence[str] = ()
    is_upgrade: bool = False
    # Helm before 3.16 has no such flag, and fails.
    skips_schema: bool = False
    # By its text. A chart is rendered several times, and most of its output is the same each time.
    _parsed: dict[tuple[str, str], list[Manifest]] = field(default_factory=dict)

    async def offline(self, helm: Helm, values: Object) -> list[Manifest]:
        """`lookup` finds nothing."""
        return list(self._read(await self._run(helm, values, *self.capabilities)))

    async def live(self, helm: Helm, values: Object) -> list[Manifest]:
        """With the capabilities of the cluster that `helm` is reading, and `lookup`.

        Unless this is an upgrade, Helm asks about each object, and refuses one that exists.
        """
        if helm.major < 4:
            return await self._packed(helm, values, "--validate")
        with contextlib.suppress(ProgramFailed):
            return list(self._read(await self._run(helm, values, *_LIVE)))
        # On the way to a post-renderer, Helm 4 cuts the last line end off a block of text that ends its document.
        packed = await self._packed(helm, values)
        intact = {}
        with contextlib.suppress(ProgramFailed):
            intact = {manifest.ref: manifest.body for manifest in await self.offline(helm, values)}
        return [Manifest(_with_line_ends(each.body, intact.get(each.ref)), each.origin) for each in packed]

    async def _packed(self, helm: Helm, values: Object, *flags: str) -> list[Manifest]:
        packing = helm.with_post_renderer(sys.executable, "-IS", "-c", _PACK)
        manifests: list[Manifest] = []
        for manifest in self._read(await self._run(packing, values, *_LIVE, *flags)):
            if manifest.ref.name == _PARCEL:
                manifests += self._read(base64.b64decode(manifest.body["data"]["output"]).decode(errors="replace"))
            else:
                manifests.append(manifest)
        return manifests

    async def _run(self, helm: Helm, values: Object, *flags: str) -> str:
        common = flag("namespace", self.namespace), flag("include-crds", not self.skip_crds), "--values=-"
        flags += flag("is-upgrade", self.is_upgrade), flag("skip-schema-validation", self.skips_schema)
        async with _RENDERINGS:
            return await helm.run("template", *common, *flags, on=[self.name, str(self.chart)], stdin=to_yaml([values]))

    def _read(self, output: str) -> Iterator[Manifest]:
        pieces = [self.chart.name, *_SOURCE_COMMENT.split(output)]
        for source, text in zip(pieces[::2], pieces[1::2], strict=True):
            if (source, text) not in self._parsed:
                manifests = read_manifests(text, f"the output of {source}", self.warn, inherited=_OF_A_DOCUMENT)
                self._parsed[source, text] = list(map(_with_own_origin, manifests))
            yield from self._parsed[source, text]


def ignore_warning(warning: str) -> None:
    """For a rendering that is not deployed, or whose YAML is Helm's to read."""


def is_in_crds_folder(manifest: Manifest) -> bool:
    """Of the chart or of a subchart. A folder of that name among the templates is nothing special."""
    return _CRDS_FOLDER.match(manifest.origin) is not None


def _with_own_origin(manifest: Manifest) -> Manifest:
    source = manifest.annotation(_SOURCE_ANNOTATION)
    if not source:
        return manifest
    others = {
        key: value for key, value in manifest.body["metadata"]["annotations"].items() if key != _SOURCE_ANNOTATION
    }
    return Manifest(manifest.with_metadata(annotations=others or None).body, f"the output of {source}")


def _with_line_ends(cut: Any, intact: Any) -> Any:
    if isinstance(cut, dict) and isinstance(intact, dict):
        return {key: _with_line_ends(item, intact.get(key)) for key, item in cut.items()}
    if isinstance(cut, list) and isinstance(intact, list) and len(cut) == len(intact):
        return [_with_line_ends(*pair) for pair in zip(cut, intact, strict=True)]
    if isinstance(cut, str) and isinstance(intact, str) and intact.endswith("\n") and not cut.endswith("\n"):
        return cut + "\n"
    return cut


def with_blank_entries(manifest: Manifest, stored: Object | None = None) -> Manifest:
    """`key: {{ "" }}` reads as null, which an apply would drop. Under Helm the entry exists, and holds empty text.

    Given the `stored` object, only the entries that it has are filled.
    """
    if manifest.rules.defines:
        return manifest
    return Manifest(_filled(manifest.body, manifest.shape, stored), manifest.origin)


def _filled(value: Any, shape: Shape, stored: Any) -> Any:
    if shape is FREE_FORM or not isinstance(value, dict | list):
        return value

    def entry(step: str | int, item: Any) -> Any:
        before = None if stored is None else member(stored, step)
        if item is None and shape.element and shape.element.type == "string" and before is not MISSING:
            return ""
        # A workload that was deployed without the entry would have to be replaced to gain it in its selector.
        return item if step == "selector" else _filled(item, shape.child(step), before)

    if isinstance(value, list):
        return [entry(index, item) for index, item in enumerate(value)]
    return {key: entry(key, item) for key, item in value.items()}
