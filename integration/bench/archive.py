"""The self-contained archive's size and launch."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from integration.bench.launch import to_first_check, to_port_line
from integration.bench.measuring import Row, bare_api_server
from integration.bench.workloads import deployment
from integration.harness.launching import PLUGIN
from integration.harness.tools import ROOT
from pulumi_resource_kube import __version__


def rows(plan):
    with tempfile.TemporaryDirectory() as scratch:
        dist = Path(scratch)
        script = ROOT / "release" / "build_self_contained.py"
        subprocess.run([sys.executable, script, dist], check=True, capture_output=True)
        (archive,) = dist.glob(f"{PLUGIN.name}-v{__version__}-*.tar.gz")
        ours = installed(archive)
        yield Row("Self-contained archive: download", archive.stat().st_size / 1e6, "MB")
        yield Row("Self-contained archive: installed", megabytes(ours.parent), "MB")

        with bare_api_server() as plane:
            first_check = partial(to_first_check, plane, deployment("web"))
            for goal, measure in ("the port line", to_port_line), ("the first Check answered", first_check):
                (figure,) = plan.times(7).medians(partial(measure, ours))
                yield Row(f"Self-contained archive: launch to {goal}", figure, "ms")


def installed(archive):
    (folder := archive.with_suffix("")).mkdir()
    subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)
    subprocess.run([folder / PLUGIN.name, "--version"], check=True, capture_output=True)
    return folder / PLUGIN.name


def megabytes(folder):
    return sum(file.lstat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6
