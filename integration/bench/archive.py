"""The self-contained archive's size and launch, beside those of the small archive, which uses the system's Python."""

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

BASELINE = "The small archive, after its first launch"


def rows(plan):
    with tempfile.TemporaryDirectory() as scratch:
        dist = Path(scratch)
        for script in "build_archive.py", "build_self_contained.py":
            subprocess.run([sys.executable, ROOT / "release" / script, dist], check=True, capture_output=True)
        (archive,) = dist.glob(f"{PLUGIN.name}-v{__version__}-*.tar.gz")
        ours, small = installed(archive), installed(dist / f"{PLUGIN.name}-v{__version__}.tar.gz")
        yield Row("Self-contained archive: download", archive.stat().st_size / 1e6, "MB")
        yield Row("Self-contained archive: installed", megabytes(ours.parent), "MB", BASELINE, megabytes(small.parent))

        with bare_api_server() as plane:
            first_check = partial(to_first_check, plane, deployment("web"))
            for goal, measure in ("the port line", to_port_line), ("the first Check answered", first_check):
                figure, baseline = plan.times(7).medians(partial(measure, ours), partial(measure, small))
                yield Row(f"Self-contained archive: launch to {goal}", figure, "ms", BASELINE, baseline, 1)


def installed(archive):
    (folder := archive.with_suffix("")).mkdir()
    subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)
    subprocess.run([folder / PLUGIN.name, "--version"], check=True, capture_output=True)
    return folder / PLUGIN.name


def megabytes(folder):
    return sum(file.lstat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6
