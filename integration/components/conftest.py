import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from integration.components.repository import Repository
from integration.harness.egress import serving
from integration.harness.launching import isolated_environment
from integration.harness.tools import tool


@pytest.fixture
def repository(tmp_path):
    with serving(Repository(tmp_path / "served")) as server:
        yield server


@dataclass
class Helm:
    """One version of Helm, behind a script that records the provider's command lines."""

    program: Path
    folder: Path
    kubeconfig: Path

    @property
    def env(self):
        return {"PATH": f"{self.folder}{os.pathsep}{os.environ['PATH']}"}

    @property
    def command_lines(self):
        return (self.folder / "log").read_text()

    def __call__(self, *arguments):
        environment = isolated_environment({"KUBECONFIG": self.kubeconfig})
        return subprocess.run([self.program, *arguments], env=environment, check=True, capture_output=True).stdout


@pytest.fixture(params=["helm", "helm3"])
def helm(request, cluster, namespace, tmp_path):
    (folder := tmp_path / "bin").mkdir()
    log, program = shlex.quote(str(folder / "log")), shlex.quote(str(tool(request.param)))
    (folder / "helm").write_text(f'#!/bin/sh\necho "$@" >> {log}\nexec {program} "$@"\n')
    (folder / "helm").chmod(0o755)
    return Helm(tool(request.param), folder, cluster.kubeconfig_for())
