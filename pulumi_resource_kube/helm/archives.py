"""A chart's archive, in memory. Helm packs a folder itself, so it alone says which files belong to a chart."""

import gzip
import io
import re
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from pulumi_resource_kube.helm.program import Helm, flag
from pulumi_resource_kube.model.errors import KubeError

# Helm's own limit for an archive.
LARGEST_CHART_BYTES = 100 * 2**20
DEEPEST_ARCHIVE = 32
BYTE_ORDER_MARK = b"\xef\xbb\xbf"

# By their paths from the chart's top folder.
Files = dict[str, bytes]

_HOME = re.compile(r"(?:charts/[^/]+/)*")
_PACKED_SUBCHART = re.compile(r"charts/[^/]+\.tgz")


async def archive_of(chart: Path, helm: Helm) -> Path:
    if not chart.is_dir():
        return chart
    destination = helm.new_folder()
    await helm.run("package", flag("destination", destination), on=[str(chart)])
    return next(destination.iterdir())


def split_path(path: str) -> tuple[str, str]:
    """The folder of the chart or subchart that a file belongs to, and its name there."""
    name = _HOME.sub("", path, count=1)
    return path.removesuffix(name), name


def unpack(archive: Path, *, is_from_folder: bool = False) -> Files:
    """With each packed subchart as a folder, and like Helm with no byte order marks."""
    try:
        with archive.open("rb") as file:
            members = _flattened(file, Budget(), depth=0)
            return dict(_kept_apart(members) if is_from_folder else members)
    except (tarfile.TarError, zlib.error, OSError, EOFError) as error:
        raise KubeError(f"cannot read the chart {archive.name}: {error}.") from None


def pack(files: Files, archive: Path) -> None:
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(archive, mode="w:gz", compresslevel=1) as members:
        for path, content in files.items():
            member = tarfile.TarInfo(f"chart/{path}")
            member.size = len(content)
            members.addfile(member, io.BytesIO(content))


class Budget:
    """How much an archive, with those inside it, may still unpack to."""

    def __init__(self) -> None:
        self.left = LARGEST_CHART_BYTES

    def require(self, size: int) -> None:
        if size > self.left:
            raise tarfile.ReadError(
                f"it unpacks to more than {LARGEST_CHART_BYTES // 2**20} MiB, which is the limit. "
                "List in .helmignore what the chart does not need"
            )


class _Metered(gzip.GzipFile):
    """Headers count too, which may be of any size and number."""

    budget: Budget

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        self.budget.require(len(data))
        self.budget.left -= len(data)
        return data


def members_of(archive: IO[bytes], budget: Budget) -> Iterator[tuple[str, bytes]]:
    """The files as they are stored, under their whole names."""
    stream = _Metered(fileobj=archive, mode="rb")
    stream.budget = budget
    with stream, tarfile.open(fileobj=stream, mode="r|") as members:
        for member in members:
            budget.require(member.size)
            if member.issparse():
                budget.left -= member.size
            file = members.extractfile(member) if member.isfile() else None
            if file:
                yield member.name, file.read()


def _flattened(archive: IO[bytes], budget: Budget, depth: int) -> Iterator[tuple[str, bytes]]:
    if depth > DEEPEST_ARCHIVE:
        raise tarfile.ReadError(f"its archives are nested more than {DEEPEST_ARCHIVE} deep, which is the limit")
    for name, content in members_of(archive, budget):
        # The top folder's name means nothing to Helm.
        path = name.replace("\\", "/").partition("/")[2].removeprefix("./")
        if _PACKED_SUBCHART.fullmatch(split_path(path)[1]):
            inside = _flattened(io.BytesIO(content), budget, depth + 1)
            yield from ((f"{path}.d/{each}", text) for each, text in inside)
        else:
            yield path, content.removeprefix(BYTE_ORDER_MARK)


def _kept_apart(members: Iterable[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
    """`helm package` writes two versions of a subchart to one folder. Each starts with its Chart.yaml."""
    places = {"": ""}
    taken = set()
    for path, content in members:
        home, name = split_path(path)
        if home and name == "Chart.yaml":
            parent, last = split_path(home.removesuffix("/"))
            place = places.get(parent, parent) + last
            while place in taken:
                place += "~"
            taken.add(place)
            places[home] = f"{place}/"
        yield places.get(home, home) + name, content
