"""The plugins that are measured: the working tree, and the release that it must beat."""

import functools
import subprocess
import sys

from integration.harness.launching import PLUGIN
from integration.harness.tools import CACHE, ROOT

RELEASE = "03f51a5"
CURRENT = [PLUGIN]


@functools.cache
def released():
    """The command of that commit, which runs on the same interpreter and libraries."""
    folder = CACHE / f"release-{RELEASE}"
    if not (folder / "__main__.py").exists():
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
        if archive.returncode:
            raise SystemExit(f"The baseline is commit {RELEASE}, which this clone lacks. Run `git fetch --unshallow`.")
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", folder / "pulumi_resource_kube"], check=True)
    return [sys.executable, folder]


def stand_in(folder):
    subprocess.run([*CURRENT, "stand-in", folder], check=True, capture_output=True)
    return [folder / "pulumi-resource-kubernetes"]
