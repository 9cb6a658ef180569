"""`helm template`, with or without a cluster, and a digest of its output."""

import base64
import contextlib
import hashlib
import json
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pulumi_resource_kube.helm.program import Helm, flag
from pulumi_resource_kube.manifests.objects import Manifest, read_manifests
from pulumi_resource_kube.manifests.programs import ProgramFailed
from pulumi_resource_kube.manifests.yaml_reader import Warn
from pulumi_resource_kube.manifests.yaml_writer import to_yaml
from pulumi_resource_kube.model.values import Object

# Given a cluster, Helm refuses output with a kind that is not served yet or an object that exists. So a post-renderer
# packs the output into one harmless ConfigMap, which is all that Helm then checks.
_PARCEL = "pulumi-kube-rendered-chart"
_PACK = (
    "import base64, json, sys; "
    f"print(json.dumps(dict(apiVersion='v1', kind='ConfigMap', metadata=dict(name='{_PARCEL}'), "
    "data=dict(output=base64.b64encode(sys.stdin.buffer.read()).decode()))))"
)
_LIVE = ("--dry-run=server", "--disable-openapi-validation")
_SOURCE_COMMENT = re.compile(r"^---\n# Source: (.*)\n", re.MULTILINE)
_SOURCE_ANNOTATION = "postrenderer.helm.sh/postrender-filename"
_CRDS_FOLDER = re.compile(r"the output of ([^/]+/(charts/[^/]+/)*)?crds/")

_RANDOM = "(random)"


@dataclass(frozen=True, slots=True)
class Template:
    chart: Path
    name: str
    namespace: str
    skip_crds: bool
    warn: Warn
    capabilities: Sequence[str] = ()

    async def offline(self, helm: Helm, values: Object) -> list[Manifest]:
        """`lookup` finds nothing."""
        return list(self._read(await self._run(helm, values, *self.capabilities)))

    async def live(self, helm: Helm, values: Object) -> list[Manifest]:
        """With the capabilities of the cluster that `helm` is connected to, and `lookup`. It only reads."""
        if helm.major < 4:
            return await self._packed(helm, values, "--validate")
        with contextlib.suppress(ProgramFailed):
            return list(self._read(await self._run(helm, values, *_LIVE, "--take-ownership")))
        # On the way to a post-renderer, Helm 4 cuts the last line end off a block of text that ends its document.
        packed, intact = await self._packed(helm, values, "--take-ownership"), {}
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
        return await helm.run("template", *common, *flags, on=[self.name, str(self.chart)], stdin=to_yaml([values]))

    def _read(self, output: str) -> Iterator[Manifest]:
        pieces = [self.chart.name, *_SOURCE_COMMENT.split(output)]
        for source, text in zip(pieces[::2], pieces[1::2], strict=True):
            yield from map(_with_own_origin, read_manifests(text, f"the output of {source}", self.warn))


def is_in_crds_folder(manifest: Manifest) -> bool:
    """Of the chart or of a subchart. A folder of that name among the templates is nothing special."""
    return _CRDS_FOLDER.match(manifest.origin) is not None


def _with_own_origin(manifest: Manifest) -> Manifest:
    if not (source := manifest.annotation(_SOURCE_ANNOTATION)):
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


def fingerprint(first: Sequence[Object], second: Sequence[Object]) -> str:
    """A digest of two renderings from the same inputs. Random values and the order of objects do not change it."""
    stable = [json.dumps(_agreed(one, other), sort_keys=True) for one, other in zip(first, second, strict=False)]
    return hashlib.sha256("\n".join(sorted(stable)).encode()).hexdigest()


def _agreed(one: Any, other: Any) -> Any:
    if one == other:
        return one
    if isinstance(one, dict) and isinstance(other, dict):
        return {key: _agreed(one[key], other[key]) for key in one.keys() & other.keys()}
    if isinstance(one, list) and isinstance(other, list):
        return [_agreed(*pair) for pair in zip(one, other, strict=False)]
    if isinstance(one, str) and isinstance(other, str) and "\n" in one:
        # In a configuration file with one random line, the other lines still count.
        return _agreed(one.splitlines(), other.splitlines())
    return _RANDOM
