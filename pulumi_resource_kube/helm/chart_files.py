"""What can be told from a chart's files without rendering them."""

import asyncio
import fnmatch
import hashlib
import json
import re
import tarfile
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from pulumi_resource_kube.helm.actions import ACTION, Edit, actions_in, in_values, with_earlier_clock
from pulumi_resource_kube.helm.archives import Files, archive_of, pack, split_path, unpack
from pulumi_resource_kube.helm.digests import (
    WORD,
    Digest,
    first_chart_digest,
    first_release_digest,
    first_version_files,
    same_digest,
    with_line_ends,
)
from pulumi_resource_kube.helm.program import Helm
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.spelling import did_you_mean
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.model.yaml_writer import to_yaml

# These go by a file's name in its own chart or subchart.
_OWN_FILE = re.compile(r"(Chart|requirements|values)\.yaml|values\.schema\.json|templates/.*|crds/.*\.(ya?ml|json)")
_CRD_FILE = re.compile(r"crds/.*\.(ya?ml|json)")
_NOTES = "templates/NOTES.txt"
# What they decide shows in the other files, and a lock holds the time at which it was written.
_BOOKKEEPING = ("Chart.lock", "requirements.lock", ".helmignore")
# Only a template that names one of these is taken to read it.
_UNLIKELY_DATA = re.compile(r"\.git/.*|\.gitignore|\.gitattributes|(README|CHANGELOG|LICENSE)[^/]*")

_FILES_USE = re.compile(rb'\bFiles\b(?:\.(?:Get|GetBytes|Lines|Glob)\s+"([^"\\]+)")?')
_WILDCARD = re.compile(r"/?\*\*/?|\{.*\}|\[.*\]")
_TOP_LEVEL_KEY = re.compile(r"^([\w-]+):", re.MULTILINE)
_ALL_VALUES = re.compile(rb"(:=|range|keys|to(Pretty|Raw)?(Yaml|Json|Toml)) +\$?\.Values *[-|})]|\.Values *\| *to[A-Z]")
REFUSAL = re.compile(r"execution error at \(.*?\): (.+)")
_NEVER_THE_CLUSTERS = ("values don't meet the specifications", "parse error at")


class _Sources(Struct, frozen=True, dict=True):
    """The files that can reach the output."""

    own: Files
    # What templates read through `.Files`. With `tpl`, these are templates too.
    data: Files

    @cached_property
    def templates(self) -> list[bytes]:
        return [*(content for path, content in self.own.items() if not _is_crd_file(path)), *self.data.values()]

    @cached_property
    def actions(self) -> bytes:
        return actions_in(self.templates)

    @cached_property
    def words(self) -> set[bytes]:
        return {word for text in self.templates for word in WORD.findall(text)}

    @cached_property
    def reads_clock(self) -> bool:
        return b"now" in self.actions and any(with_earlier_clock(text) != text for text in self.templates)

    def names(self, key: str) -> bool:
        return self.words.issuperset(WORD.findall(key.encode()))


class ChartFiles(Struct, frozen=True, dict=True):
    """Those that Helm loads, of a chart and its subcharts."""

    # The folder or archive that Helm is given.
    path: Path
    archive: Path
    contents: Files
    # In a copy with other line ends, the digest of the deployed chart that it imitates.
    imitates: str = ""

    @classmethod
    async def read(cls, chart: Path, helm: Helm) -> Self:
        archive = await archive_of(chart, helm)
        return cls(chart, archive, await asyncio.to_thread(unpack, archive, is_from_folder=chart.is_dir()))

    @property
    def crd_files(self) -> dict[PurePosixPath, bytes]:
        return {PurePosixPath(path): content for path, content in self.contents.items() if _is_crd_file(path)}

    def mention(self, values: Object, *words: str) -> bool:
        """Whether a template may use one of these. A value can be a template too."""
        actions = self._sources(values).actions + _actions_in_values(values)
        return any(word.encode() in actions for word in words)

    def unseen_by_first_version(self, values: Object, words: Iterable[str]) -> frozenset[str]:
        """Those of the words that are mentioned only in files which version 1 of the digest did not read."""
        seen = actions_in(content for _, content in first_version_files(self.path)) + _actions_in_values(values)
        return frozenset(word for word in words if self.mention(values, word) and word.encode() not in seen)

    def may_blame_cluster(self, failure: str, values: Object, *, is_offline: bool) -> bool:
        """Whether a rendering that failed might pass with a cluster, or once that has other objects and kinds."""
        if "requires kubeVersion" in failure:
            return is_offline
        words = ["lookup", "APIVersions", "Capabilities"] if is_offline else ["lookup", "APIVersions"]
        if not self.mention(values, *words) or any(cause in failure for cause in _NEVER_THE_CLUSTERS):
            return False
        refusal = REFUSAL.search(failure)
        if not refusal:
            return True
        # A `required` value is missing in any cluster, unless its file looks at the cluster too.
        parts = b"required", refusal[1].encode(), b".Values"
        for actions in map(ACTION.findall, self._sources(values).templates):
            if any(all(part in action for part in parts) for action in actions):
                return any(word.encode() in action for word in words for action in actions)
        return True

    def read_the_clock(self, values: Object) -> bool:
        return self._sources(values).reads_clock or in_values(with_earlier_clock, values) != values

    def unused_value_warnings(self, values: Object) -> Iterator[str]:
        """Helm passes over a mistyped key in silence, and deploys the chart's default."""
        sources = self._sources(values)
        defaults = self.contents.get("values.yaml", b"").decode(errors="replace")
        reached = self.indirect_values(values)
        for key in values:
            if key != "global" and not sources.names(key) and key not in reached:
                advice = did_you_mean(key, _TOP_LEVEL_KEY.findall(defaults), otherwise="Check its spelling.")
                yield f"The chart never names the value {key}, so it has no effect. {advice}"

    def indirect_values(self, values: Object) -> Object:
        """Those that no file names, but that a template among the values does, or that are read all together."""
        sources = self._sources(values)
        actions = _actions_in_values(values)
        reads_all = _ALL_VALUES.search(sources.actions + actions)
        unnamed = (key for key in values if not sources.names(key))
        return {key: values[key] for key in unnamed if reads_all or key.encode() in actions}

    def checksum(self, stored: str = "") -> str:
        """Of all the files. `same_digest` can compare it with the `stored` one, whichever version that has."""
        data = self._with_any_data.data
        files = {path: content for path, content in self.contents.items() if _name(path) not in _BOOKKEEPING}
        digest = Digest.of(files | data, data, {})
        if stored and not Digest.parse(stored):
            digest = replace(digest, first_version=first_release_digest(self.archive))
        return str(digest)

    def digest(self, values: Object) -> Digest:
        """Of the files that can reach the output, and of the values whose top-level key they name."""
        sources = self._sources(values)
        named = {key: value for key, value in values.items() if sources.names(key)}
        return Digest.of(sources.own | sources.data, sources.data, named)

    def has_digest(self, values: Object, stored: str) -> bool:
        if Digest.parse(stored):
            return stored == self.imitates or same_digest(stored, str(self.digest(values)))
        try:
            return stored == first_chart_digest(self.path, values)
        except (tarfile.TarError, OSError, EOFError) as error:
            raise KubeError(f"cannot read the chart {self.path.name}: {error}.") from None

    def as_deployed(self, values: Object, stored: str, folder: Path) -> Self:
        """Another checkout of the deployed chart gets that one's line ends, since templates hash their own text."""
        deployed = Digest.parse(stored)
        current = self.digest(values)
        if not deployed or deployed.text != current.text or deployed.templates == current.templates:
            return self
        sources = self._sources(values)
        files = dict(self.contents)
        # Apart, since a script may keep its line ends in every checkout.
        for own in self._in_other_checkouts(sources.own):
            if Digest.of(own | sources.data, sources.data, {}).templates == deployed.templates:
                files |= own | sources.data
        for data in self._in_other_checkouts(sources.data):
            if Digest.of(sources.own | data, data, {}).data == deployed.data:
                files |= data
        copy = Path(tempfile.mkdtemp(dir=folder), self.archive.name)
        pack(files, copy)
        return replace(self, path=copy, archive=copy, contents=files, imitates=stored)

    def edited(self, folder: Path, *, prelude: str, edits: Sequence[Edit]) -> Path:
        """A copy that runs the `prelude` before its own templates, and has the `edits` in those."""
        way = " ".join([prelude, *(edit.__name__ for edit in edits)])
        copy = folder / f"edited-{hashlib.sha256(way.encode()).hexdigest()[:12]}" / self.archive.name
        if copy.exists():
            return copy
        files = dict(self.contents)
        for edit in edits:
            files |= {path: edit(content) for path, content in files.items() if not _is_crd_file(path)}
        if prelude:
            # Helm renders the deepest template first, and all templates share one `.Release`.
            depth = max(path.count("/") for path in files)
            files[f"templates/{'z/' * depth}revision"] = prelude.encode()
        pack(files, copy)
        return copy

    def prerendered(self, folder: Path, objects: Iterable[Object]) -> Path:
        """A copy whose templates give just these objects."""
        files = {path: content for path, content in self.contents.items() if not _name(path).startswith("templates/")}
        for place, body in enumerate(objects):
            files[f"templates/{place:05}.yaml"] = to_yaml([body]).replace("{{", '{{ "{{" }}').encode()
        copy = Path(tempfile.mkdtemp(dir=folder), self.archive.name)
        pack(files, copy)
        return copy

    def _in_other_checkouts(self, files: Files) -> Iterator[Files]:
        """A packed subchart changes with the checkout only if it was built there."""
        loose = [path for path in files if (self.path / path).is_file()]
        for line_ends in "lf", "crlf":
            for paths in loose, files:
                yield files | {path: with_line_ends(files[path], line_ends) for path in paths}

    def _sources(self, values: Object) -> _Sources:
        return self._with_any_data if _FILES_USE.search(_actions_in_values(values)) else self._with_named_data

    @cached_property
    def _with_named_data(self) -> _Sources:
        return _sources_among(self.contents, {})

    @cached_property
    def _with_any_data(self) -> _Sources:
        return _sources_among(self.contents, _read_by(b"", self.contents))


def _sources_among(files: Files, data: Files) -> _Sources:
    own = {path: content for path, content in files.items() if _OWN_FILE.fullmatch(_name(path))}
    sources = _Sources({path: content for path, content in own.items() if _name(path) != _NOTES}, data)
    # A file that is read may read others in turn.
    while True:
        data = dict(sources.data)
        for pattern in set(_FILES_USE.findall(sources.actions)):
            data |= _read_by(pattern, files)
        if len(data) == len(sources.data):
            return sources
        sources = _Sources(sources.own, data)


def _read_by(pattern: bytes, files: Files) -> Files:
    """The pattern is empty where a template computes the name. In doubt, a file counts."""
    glob = _WILDCARD.sub("*", pattern.decode(errors="replace"))

    def is_read(name: str) -> bool:
        if _OWN_FILE.fullmatch(name) and not _CRD_FILE.fullmatch(name):
            return False  # Helm keeps these out of `.Files`.
        if pattern:
            return fnmatch.fnmatchcase(name, glob)
        return name not in _BOOKKEEPING and not _CRD_FILE.fullmatch(name) and not _UNLIKELY_DATA.fullmatch(name)

    return {path: content for path, content in files.items() if is_read(_name(path))}


def _actions_in_values(values: Object) -> bytes:
    return actions_in([json.dumps(values).encode()])


def _name(path: str) -> str:
    return split_path(path)[1]


def _is_crd_file(path: str) -> bool:
    return _CRD_FILE.fullmatch(_name(path)) is not None
