"""Each way to install the provider, tried outside the checkout and followed by a real `pulumi up`."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from integration.harness import manifests
from integration.harness.tools import ROOT
from pulumi_resource_kube import __version__

EXECUTABLE = "pulumi-resource-kube"
CONFORMANCE = "pulumi-kube-conformance"
PROGRAM = """
resources:
  settings:
    type: kube:core/v1:ConfigMap
    properties: {metadata: {name: settings}, data: {a: installed}}
"""


def run(*command, env=None, check=True):
    done = subprocess.run(command, env=os.environ | (env or {}), capture_output=True, text=True, timeout=900, cwd="/")
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository with the files of the work tree."""
    copy = tmp_path_factory.mktemp("source") / EXECUTABLE
    ignored = (ROOT / ".gitignore").read_text().replace("/", "").split()
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".git", *ignored))
    git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "--message=Snapshot"]:
        run(*git, *command)
    return copy


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    """As `make dist` builds it."""
    output = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-I", "-m", "build", "--quiet", "--outdir", output, source)
    return output / f"pulumi_resource_kube-{__version__}-py3-none-any.whl"


@pytest.fixture(scope="module")
def index(wheel, tmp_path_factory):
    """Settings under which installers take the dependencies from one download."""
    folder = str(tmp_path_factory.mktemp("index"))
    run(sys.executable, "-m", "pip", "download", "--dest", folder, f"{wheel}[conformance]", "hatchling", "pip")
    return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": folder, "PIP_COMPILE": "0"}


@pytest.fixture
def stack(make_stack, index):
    """A stack that has no plugin yet."""
    return make_stack(plugin=None, env=index)


def pip_install(venv, requirement, index):
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(sys.executable, "-m", "pip", "--python", venv, "install", requirement, env=index)
    return venv / "bin"


def put_on_path(stack, folder):
    assert run(folder / EXECUTABLE, "--version").stdout.strip() == __version__
    stack.env["PATH"] = f"{folder}{os.pathsep}{stack.env['PATH']}"


def deploy(stack, cluster, program=PROGRAM):
    update = stack.up(program)
    assert cluster.get(manifests.config_map())["data"] == {"a": "installed"}
    return update


def test_nothing_deploys_before_the_plugin_is_installed(stack):
    assert "pulumi-resource-kube" in stack.up(PROGRAM, check=False).output
    assert not stack.resources()


def test_wheel_by_pip_and_then_its_conformance_extra(stack, cluster, wheel, index, tmp_path):
    put_on_path(stack, scripts := pip_install(tmp_path / "venv", wheel, index))
    deploy(stack, cluster)

    refused = run(scripts / CONFORMANCE, check=False)
    assert (refused.returncode, len(refused.stderr.splitlines())) == (1, 1)
    assert "'.[conformance]'" in refused.stderr

    pip_install(tmp_path / "venv", f"{wheel}[conformance]", index)
    report = run(scripts / CONFORMANCE, "--only=drift", "--only=batch/v1/Job").stdout
    assert report.startswith(str(scripts / EXECUTABLE))
    assert report.endswith("2 passed, 0 failed\n")


def test_wheel_by_pipx(stack, cluster, wheel, index, tmp_path):
    folders = {"PIPX_HOME": "pipx", "PIPX_BIN_DIR": "bin", "PIPX_MAN_DIR": "man", "HOME": "home"}
    places = {name: str(tmp_path / folder) for name, folder in folders.items()}
    run(sys.executable, "-m", "pipx", "install", "--backend=pip", wheel, env=index | places)
    put_on_path(stack, tmp_path / "bin")
    deploy(stack, cluster)


def test_wheel_by_uv_tool_then_registered_with_pulumi(stack, cluster, wheel, index, tmp_path):
    places = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    offline = ["--no-index", "--find-links", index["PIP_FIND_LINKS"], "--python", sys.executable]
    run(sys.executable, "-m", "uv", "tool", "install", *offline, wheel, env=places)
    stack.pulumi("plugin", "install", "resource", "kube", __version__, file=tmp_path / "bin" / EXECUTABLE)
    assert not deploy(stack, cluster).warnings


def test_git_url_by_pip(stack, cluster, source, index, tmp_path):
    put_on_path(stack, pip_install(tmp_path / "venv", f"git+{source.as_uri()}", index))
    deploy(stack, cluster)


def test_source_folder_as_the_python_host_runs_it(stack, cluster, source, index, tmp_path):
    python = pip_install(tmp_path / "venv", source, index) / "python"
    (host := tmp_path / "host").write_text(f'#!/bin/sh\nexec {shlex.join([str(python), str(source)])} "$@"\n')
    host.chmod(0o755)
    stack.install_plugin(host)
    deploy(stack, cluster)


@pytest.mark.skipif(not shutil.which("pulumi-language-python"), reason="Pulumi's Python host is not on PATH")
def test_source_folder_through_the_real_python_host(stack, cluster, source, tmp_path):
    folder = shutil.copytree(source, tmp_path / EXECUTABLE)
    stack.env["PULUMI_PYTHON_CMD"] = Path(sys.executable)
    stack.pulumi("install", cwd=folder)
    deploy(stack, cluster, f"plugins: {{providers: [{{name: kube, path: '{folder}'}}]}}\n{PROGRAM}")


def test_the_first_stack_of_the_guide(make_stack, cluster, namespace, tmp_path):
    guide = (ROOT / "docs" / "getting-started.md").read_text()
    for page in guide, (ROOT / "docs" / "installing.md").read_text():
        assert set(re.findall(r"kube(?: |-v)(\d+\.\d+\.\d+)", page)) == {__version__}
    (tmp_path / "Pulumi.yaml").write_text(re.search(r"```yaml\n(.*?)```", guide, re.DOTALL)[1])
    settings = {"kubeconfig": None, "namespace": None, "context": "test"}
    stack = make_stack(settings, env={"KUBECONFIG": cluster.kubeconfig_for()})
    stack.up(tmp_path)
    assert cluster.get(manifests.web(stack.outputs()["name"]))["status"]["readyReplicas"] == 1
