"""What can be told from a chart's files without rendering them."""

import hashlib
import io
import json
import re
import shutil
import tarfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Self

from msgspec import Struct

from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.values import Object

# They never reach the output, and some hold the time at which they were written.
_IDLE_FILES = re.compile(r".*\.md|.*\.lock|NOTES\.txt")
_ACTION = re.compile(rb"\{\{.*?(?:\}\}|\Z)", re.DOTALL)
_WORD = re.compile(rb"[\w-]+")
# Helm renders the deepest template first, and all templates share one `.Release`.
_FIRST_TEMPLATE = "templates/" + "z/" * 16 + "revision"


class ChartFiles(Struct, frozen=True, dict=True):
    """Of a chart and its subcharts."""

    path: Path
    contents: dict[PurePosixPath, bytes]

    @classmethod
    def read(cls, chart: Path) -> Self:
        try:
            files = _in_folder(chart) if chart.is_dir() else _in_archive(chart.read_bytes(), PurePosixPath())
            return cls(chart, {path: content for path, content in files if not _IDLE_FILES.fullmatch(path.name)})
        except (tarfile.TarError, OSError, EOFError) as error:
            raise KubeError(f"cannot read the chart {chart.name}: {error}.") from None

    @property
    def crd_files(self) -> dict[PurePosixPath, bytes]:
        return {path: content for path, content in self.contents.items() if _is_crd_file(path)}

    def mention(self, values: Object, *words: str) -> bool:
        """Whether a template may use one of these. A value can be a template too."""
        actions = self._actions + b" ".join(_ACTION.findall(json.dumps(values).encode()))
        return any(word.encode() in actions for word in words)

    def digest(self, values: Object) -> str:
        """Of the files, and of the values whose top-level key they hold. No template can name any other."""
        words = {word for text in self._templates() for word in _WORD.findall(text)}
        named = {key: value for key, value in values.items() if set(_WORD.findall(key.encode())) <= words}
        parts = sorted(hashlib.sha256(content).hexdigest() for content in self.contents.values())
        return hashlib.sha256(json.dumps([parts, named], sort_keys=True).encode()).hexdigest()

    def at_revision(self, revision: int, folder: Path) -> Path:
        """A copy of the chart whose templates see this `.Release.Revision`, for which `helm template` has no flag."""
        setter = f'{{{{ $_ := set .Release "Revision" {revision} }}}}'.encode()
        if (copy := folder / f"revision-{revision}" / self.path.name).exists():
            return copy
        copy.parent.mkdir()
        if self.path.is_dir():
            shutil.copytree(self.path, copy, ignore=shutil.ignore_patterns(".git"), ignore_dangling_symlinks=True)
            for made in copy, copy / "templates":
                made.mkdir(exist_ok=True)
                made.chmod(0o700)  # The original may be read-only.
            (copy / _FIRST_TEMPLATE).parent.mkdir(parents=True)
            (copy / _FIRST_TEMPLATE).write_bytes(setter)
            return copy
        with tarfile.open(self.path) as original, tarfile.open(copy, "w:gz") as archive:
            members = [member for member in original if member.isfile()]
            for member in members:
                archive.addfile(member, original.extractfile(member))
            added = tarfile.TarInfo(f"{members[0].name.partition('/')[0]}/{_FIRST_TEMPLATE}")
            added.size = len(setter)
            archive.addfile(added, io.BytesIO(setter))
        return copy

    @cached_property
    def _actions(self) -> bytes:
        return b" ".join(action for text in self._templates() for action in _ACTION.findall(text))

    def _templates(self) -> Iterator[bytes]:
        return (content for path, content in self.contents.items() if not _is_crd_file(path))


def _is_crd_file(path: PurePosixPath) -> bool:
    return "crds" in path.parts and "templates" not in path.parts and path.suffix in (".yaml", ".yml", ".json")


def _in_folder(chart: Path) -> Iterator[tuple[PurePosixPath, bytes]]:
    """Only Helm's own folders, since a chart may lie in a project's root among anything else."""
    own = [chart / name for name in ("Chart.yaml", "requirements.yaml", "values.yaml")]
    below = (file for name in ("templates", "crds", "files") for file in (chart / name).rglob("*"))
    for file in *own, *below:
        if file.is_file():
            yield PurePosixPath(file.relative_to(chart).as_posix()), file.read_bytes()
    for part in sorted(chart.glob("charts/*")):
        place = PurePosixPath("charts", part.name)
        if part.is_dir():
            yield from ((place / path, content) for path, content in _in_folder(part))
        elif part.suffix == ".tgz":
            yield from _in_archive(part.read_bytes(), place)


def _in_archive(archive: bytes, place: PurePosixPath) -> Iterator[tuple[PurePosixPath, bytes]]:
    with tarfile.open(fileobj=io.BytesIO(archive)) as members:
        for member in members:
            if file := members.extractfile(member) if member.isfile() else None:
                path = place / member.name.partition("/")[2]
                if path.suffix == ".tgz" and path.parent.name == "charts":
                    yield from _in_archive(file.read(), path)
                else:
                    yield path, file.read()
