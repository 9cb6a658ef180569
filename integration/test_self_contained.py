"""The self-contained archive, built as `make dist` builds it, and the workflow that releases it."""

import ast
import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tarfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml
from filelock import FileLock

from integration.components.samples import CHART, DIRECTORY, construct
from integration.harness import manifests
from integration.harness.egress import serving
from integration.harness.engine import OFFLINE
from integration.harness.launching import PLUGIN, isolated_environment
from integration.harness.plugin import Plugin
from integration.harness.tools import ROOT, catalogue, search_path, tool
from pulumi_resource_kube import __version__

RELEASE, WORKFLOW = ROOT / "release", ROOT / ".github" / "workflows" / "release.yml"
TRIAL = RELEASE / "trial"
ARCHIVES = f"{PLUGIN.name}-v{__version__}-*-*.tar.gz"
# The archive must hold the Helm 3 that the other tests use.
BUNDLED_HELM = f"v{catalogue()['helm3'].source.version}"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert not done.returncode, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def archive(tmp_path_factory, worker_id):
    """Built and unpacked once, however many workers ask."""
    base = tmp_path_factory.getbasetemp()
    dist = (base if worker_id == "master" else base.parent) / "self-contained"
    with FileLock(dist.with_suffix(".lock")):
        if not (dist / "unpacked").exists():
            run(sys.executable, RELEASE / "build_self_contained.py", dist)
            (dist / "unpacked").mkdir()
            run("tar", "-xf", *dist.glob(ARCHIVES), "-C", dist / "unpacked")
    return next(dist.glob(ARCHIVES))


@pytest.fixture(scope="session")
def executable(archive):
    return archive.with_name("unpacked") / PLUGIN.name


def write_script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def test_it_installs_from_a_server_and_deploys_with_only_pulumi_on_path(archive, make_stack, cluster, tmp_path):
    for name in "pulumi", "pulumi-language-yaml":
        (tmp_path / name).symlink_to(tool(name))
    stack = make_stack(plugin=None, env={"PATH": tmp_path})
    files = partial(SimpleHTTPRequestHandler, directory=archive.parent)
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), files)) as server:
        stack.pulumi(
            *("plugin", "install", "resource", "kube", __version__),
            server=f"http://127.0.0.1:{server.server_port}",
            checksum=hashlib.sha256(archive.read_bytes()).hexdigest(),
        )

    def installed():
        home = stack.folder / "home" / "plugins" / f"resource-kube-v{__version__}"
        return {path: path.stat().st_mtime_ns for path in [home, *home.rglob("*")]}

    before = installed()
    assert not stack.up(TRIAL).warnings
    for name in "by-helm", "by-kustomize":
        assert cluster.get(manifests.config_map(name))["data"]["helm"].startswith(BUNDLED_HELM)
    assert installed() == before


@pytest.mark.parametrize("package", ["kube", "kubernetes"])
def test_programs_on_path_win_unless_it_stands_in(package, executable, make_provider, tmp_path):
    (tmp_path / "helm").symlink_to(tool("helm"))
    used = tmp_path / "used"
    write_script(tmp_path / "kustomize", f'>{shlex.quote(str(used))}\nexec {shlex.quote(str(tool("kustomize")))} "$@"')
    if package == "kubernetes":
        run(executable, "stand-in", tmp_path / "it's here")
        executable = tmp_path / "it's here" / "pulumi-resource-kubernetes"
    provider = make_provider(command=[executable], package=package, env={"PATH": tmp_path})

    children = [
        *construct(provider, CHART, "chart", {"chart": str(TRIAL / "chart")}),
        *construct(provider, DIRECTORY, "overlay", {"directory": str(TRIAL / "overlay")}),
    ]
    expected = ("v4", True) if package == "kube" else ("v3", False)
    assert [(child.outputs["data"]["helm"][:2], used.exists()) for child in children] == [expected] * 2


@pytest.mark.parametrize("libraries", [None, "/opt/mine/lib"])
def test_other_programs_get_the_users_environment(libraries, executable, make_provider, cluster, tmp_path):
    record = '/usr/bin/env -0 >"$0.environment"'
    credential = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential"}
    answer = json.dumps(credential | {"status": {"token": cluster.account_token([])}})
    login = write_script(tmp_path / "login", f"{record}\necho '{answer}'")
    write_script(tmp_path / "kustomize", record)
    kubeconfig = cluster.kubeconfig_for({"exec": {"apiVersion": credential["apiVersion"], "command": str(login)}})

    def environments(command):
        env = {"PATH": tmp_path, "LD_LIBRARY_PATH": libraries, "SSL_CERT_FILE": None}
        provider = make_provider(command=[command], kubeconfig=kubeconfig, env=env)
        provider.resource("settings", manifests.config_map()).preview()
        provider.plugin.invoke("kube:kustomize:directory", {"directory": str(TRIAL / "overlay")})
        files = [tmp_path / f"{name}.environment" for name in ("login", "kustomize")]
        seen = [set(file.read_text().split("\0")) for file in files]
        for file in files:
            file.unlink()
        return seen

    assert environments(executable) == environments(PLUGIN)


def test_every_import_is_bundled_however_late(executable):
    def imports(node):
        match node:
            case ast.Import() | ast.ImportFrom():
                yield ast.unparse(node)
            case ast.If(test=test) if "TYPE_CHECKING" in ast.unparse(test) or "sys.platform" in ast.unparse(test):
                pass
            case _:
                for child in ast.iter_child_nodes(node):
                    yield from imports(child)

    files = (ROOT / "pulumi_resource_kube").rglob("*.py")
    statements = {statement for file in files for statement in imports(ast.parse(file.read_bytes()))}
    assert "import aiohttp" in statements
    run(executable, "-I", "-c", "import sys\nfor line in sys.stdin: exec(line)", input="\n".join(statements))


def test_the_schema_has_kubernetes_descriptions(executable):
    with Plugin([executable]) as plugin:
        replicas = plugin.schema()["types"]["kube:apps/v1:DeploymentSpec"]["properties"]["replicas"]
    assert "Number of desired pods" in replicas["description"]


def test_it_trusts_the_systems_roots_unless_told_otherwise(executable, cluster):
    count = "import ssl; print(len(ssl.create_default_context().get_ca_certs()))"
    assert int(run(executable, "-I", "-c", count, env={})) > 1
    assert int(run(executable, "-I", "-c", count, env={"SSL_CERT_FILE": cluster.authority.certificate})) == 1


def test_it_holds_licences_and_only_plain_files(archive):
    with tarfile.open(archive) as tar:
        assert all(member.isfile() or member.isdir() for member in tar)
        licensed = {Path(name).parts[1].rpartition("-")[0] for name in tar.getnames() if name.startswith("licenses/")}
    assert licensed >= {"python", "openssl", "grpcio", "kubernetes", "kubernetes-helm", "kustomize", "pyinstaller"}


def test_the_workflow_is_well_formed():
    run(tool("actionlint"), WORKFLOW, env=os.environ | {"PATH": search_path("shellcheck")})


def test_the_workflows_trial_passes(archive, tmp_path):
    steps = yaml.safe_load(WORKFLOW.read_text())["jobs"]["build"]["steps"]
    (step,) = (step for step in steps if step.get("name") == "Try the archive")
    shutil.copytree(TRIAL, tmp_path / "release" / "trial")
    (tmp_path / "dist").symlink_to(archive.parent)
    folders = [tool("pulumi").parent, tool("pulumi-language-yaml").parent, os.defpath]
    variables = step["env"] | {
        "VERSION": __version__,
        "TARGET": archive.name.removesuffix(".tar.gz").partition(f"{__version__}-")[2],
        "PULUMI_HOME": tmp_path / "home",
        "PATH": os.pathsep.join(map(str, folders)),
    }
    run("bash", "-e", "-c", step["run"], cwd=tmp_path, env=isolated_environment(OFFLINE | variables))
