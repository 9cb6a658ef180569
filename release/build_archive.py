"""Build the sdist, the wheel, and the small archive that installs the wheel, into dist/ or a given folder."""

import subprocess
import sys
import tarfile
from pathlib import Path

from pulumi_resource_kube import __version__

RELEASE = Path(__file__).resolve().parent
ROOT = RELEASE.parent


def build(output: Path) -> Path:
    subprocess.run([sys.executable, "-I", "-m", "build", "--quiet", "--outdir", output, ROOT], check=True)
    wheel = output / f"pulumi_resource_kube-{__version__}-py3-none-any.whl"
    archive = output / f"pulumi-resource-kube-v{__version__}.tar.gz"
    # No PulumiPlugin.yaml: with one, the install would need Pulumi's Python host.
    members = [RELEASE / "pulumi-resource-kube", RELEASE / "first_launch.py", wheel, ROOT / "LICENSE"]
    with tarfile.open(archive, "w:gz") as tar:
        for member in members:
            tar.add(member, member.name, filter=_portable)
    return archive


def _portable(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    member.mode = 0o755 if member.name == "pulumi-resource-kube" else 0o644
    return member


if __name__ == "__main__":
    print(f"Built {build(Path(sys.argv[1]) if sys.argv[1:] else ROOT / 'dist')}")
