"""What a chart is, whether it came as a folder or an archive: its name, its version, and a digest of its files."""

import hashlib
import io
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pulumi_resource_kube.components.helm.program import Helm, flag
from pulumi_resource_kube.components.yaml_reader import read_documents
from pulumi_resource_kube.model.errors import KubeError


@dataclass(frozen=True, slots=True)
class ChartFacts:
    version: str
    checksum: str


async def inspect_chart(chart: Path, helm: Helm) -> ChartFacts:
    """Helm loads it first, which validates it, bounds its size, and leaves out what .helmignore lists."""
    [description] = read_documents(await helm.run("show chart", on=[str(chart)]), f"{chart.name}/Chart.yaml")
    if chart.is_dir():
        await helm.run("package", flag("destination", helm.folder / "packaged"), on=[str(chart)])
        chart = next((helm.folder / "packaged").iterdir())
    try:
        files = sorted(_file_digests(chart.read_bytes()))
    except (tarfile.TarError, OSError, EOFError) as error:
        raise KubeError(f"cannot read the chart archive {chart.name}: {error}.") from None
    return ChartFacts(str(description.value["version"]), hashlib.sha256(repr(files).encode()).hexdigest())


def _file_digests(archive: bytes) -> Iterator[tuple[str, str]]:
    """Times, which an archive and a lock file hold, are no part of a chart."""
    with tarfile.open(fileobj=io.BytesIO(archive)) as members:
        for member in members:
            if (file := members.extractfile(member) if member.isfile() else None) is None:
                continue
            path = Path(member.name)
            if path.suffix == ".tgz" and path.parent.name == "charts":
                yield from _file_digests(file.read())
            elif path.name not in ("Chart.lock", "requirements.lock"):
                yield member.name, hashlib.sha256(file.read()).hexdigest()
