"""The README's three ways in, typed into a shell as they are written."""

import re
import shlex
import subprocess

import pytest

from integration.components.samples import write_chart
from integration.day_two.samples import pods, uids
from integration.harness import manifests
from integration.harness.launching import PLUGIN
from integration.harness.manual import ROOT, Example

INSTALL, NEW_STACK, STAND_IN, ADOPT, *_ = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)


@pytest.fixture
def user(make_stack, cluster, tmp_path):
    """One whose plugin is on PATH, as pipx leaves it."""
    env = {"HOME": tmp_path, "KUBECONFIG": cluster.kubeconfig_for(), "PULUMI_SKIP_CONFIRMATIONS": "true"}
    stack = make_stack({"kubeconfig": None, "namespace": None}, plugin=None, env=env)
    stack.env["PATH"] = f"{PLUGIN.parent}:{stack.env['PATH']}"
    typed(stack, INSTALL.removeprefix("pipx install .\n"))
    return stack


def typed(user, lines, folder=ROOT):
    done = subprocess.run(["sh", "-ec", lines], cwd=folder, env=user.environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_each_way_has_three_lines():
    assert [len(way.splitlines()) for way in (NEW_STACK, STAND_IN, ADOPT)] == [3, 3, 3]


def test_a_new_stack(user, tmp_path):
    assert "kube:apps/v1:Deployment server created" in typed(user, NEW_STACK)
    [adding] = Example("languages").commands
    assert "generated an SDK for the kube package" in typed(user, shlex.join(adding), tmp_path / "hello")


def test_a_stack_of_pulumi_kubernetes(user, cluster):
    assert STAND_IN in (ROOT / "docs" / "switching.md").read_text()
    user.load("resources: {settings: {type: kubernetes:core/v1:ConfigMap, properties: {metadata: {name: settings}}}}")
    typed(user, STAND_IN.replace("pulumi preview", "pulumi up"), user.project)
    assert cluster.find(manifests.config_map())
    assert "2 unchanged" in typed(user, STAND_IN, user.project)


def test_a_running_namespace(user, cluster, namespace, tmp_path):
    cluster.wait_for(
        cluster.create(manifests.web(), manager="kubectl-create"), lambda live: "readyReplicas" in live["status"]
    )
    before = uids(pods(cluster, "web"))
    typed(user, ADOPT.replace("--namespace shop", f"--namespace {namespace}"))
    assert f"{namespace}/web" in typed(user, "pulumi stack --show-urns", tmp_path / "shop")
    assert uids(pods(cluster, "web")) == before


def test_the_page_on_adopting(user, cluster, namespace, tmp_path):
    write_chart(tmp_path / "charts" / "podinfo")
    typed(user, "helm install podinfo ./charts/podinfo", tmp_path)
    commands = Example("adopting", {"--namespace shop": f"--namespace {namespace}"}).commands
    assert "release-podinfo imported" in typed(user, "\n".join(map(shlex.join, commands)), tmp_path)
