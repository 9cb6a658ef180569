"""Each page's opening example works as it is written, and prints what the page quotes."""

import json

import pytest
import yaml

from integration.components.repository import Repository
from integration.day_two.samples import claims, pods, sizes, storage_class, uids
from integration.harness import manifests
from integration.harness.client import ref
from integration.harness.egress import serving
from integration.harness.engine import PROJECT
from integration.harness.manual import Example
from integration.harness.pod_behaviours import CRASH
from integration.harness.polling import eventually
from integration.harness.wire import Secret
from integration.lifecycle.samples import bind, is_intact

WEB = manifests.web()


@pytest.fixture
def here(namespace):
    return {"shop/": f"{namespace}/"}


def install_crd(cluster, kind):
    """With a group of its own, which is returned."""
    crd = manifests.crd({"type": "object", "x-kubernetes-preserve-unknown-fields": True})
    crd = json.loads(json.dumps(crd).replace("Widget", kind).replace("widget", kind.lower()))
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["x-kubernetes-preserve-unknown-fields"] = True
    cluster.install_crd(crd)
    return crd["spec"]["group"]


def crash_and_resume(stack, cluster, program):
    """The run that resumes the wait finds the pod crashed, however slow the node is."""
    assert not stack.up(program, check=False).ok
    eventually(lambda: "CrashLoopBackOff" in json.dumps(pods(cluster, "web")))
    return stack.up(check=False).output


def test_previews_and_diffs(stack, here):
    example = Example("previews-and-diffs", here)
    stack.up(example.program)
    output = stack.preview(example.edited, diff=True).output
    example.assert_shown(output)
    assert "cpu" not in output


def test_foresight(stack, here):
    example = Example("foresight", here)
    example.assert_shown(stack.preview(example.program).output)


def test_data_guard(stack, cluster, here, background):
    example = Example("data-guard", here)
    claim = ref("v1", "PersistentVolumeClaim", "data")
    binding = background(lambda: bind(cluster, claim))
    stack.up(example.program)
    binding.result()
    for run in stack.preview(example.edited, check=False), stack.up(check=False):
        assert not run.ok
        example.assert_shown(run.output)
    assert is_intact(cluster, claim)


def test_day_two(stack, cluster, here):
    example = Example("day-two", here | {"standard": storage_class(cluster), "10Gi": "1Gi", "20Gi": "2Gi"})
    stack.up(example.program)
    for claim in claims(cluster, "db"):
        bind(cluster, claim)
    before = uids(pods(cluster, "db"))
    example.assert_shown(stack.up(example.edited, skip_preview=False).output)
    assert (uids(pods(cluster, "db")), set(sizes(cluster, "db").values())) == (before, {"2Gi"})


def test_ownership(stack, cluster, here):
    example = Example("ownership", here)
    stack.up(example.program)
    cluster.patch(WEB, {"spec": {"replicas": 3}}, subresource="scale", manager="kube-controller-manager")
    example.assert_shown(stack.up(example.program.replace("1.4.0", "1.4.1"), check=False).output)
    stack.up(example.edited)
    assert cluster.get(WEB)["spec"]["replicas"] == 3


def test_waiting(stack, cluster, here):
    example = Example("waiting", here | {"2m": "2s", "120 s": "2 s"})
    cluster.node.steer(CRASH.but(log="fatal: cannot open /etc/app/config.yaml: no such file\n", exit_code=7))
    example.assert_shown(crash_and_resume(stack, cluster, example.program))


def test_readiness(stack, cluster, here):
    group = install_crd(cluster, "Database")
    example = Example("readiness", here | {"db.example.com": group})
    running = stack.up(example.program, wait=False)
    database = cluster.wait_for(ref(f"{group}/v1", "Database", "main"))
    cluster.patch(database, {"status": {"members": {"a": {"id": 1}}, "phase": "Blue"}})
    example.assert_shown(running.wait().output)


def test_secrets(stack, cluster):
    example = Example("secrets")
    stack.configure(**{f"{PROJECT}:password": Secret("canary-of-the-manual")})
    cluster.node.steer(CRASH.but(log="cannot log in as app with canary-of-the-manual\n"))
    output = crash_and_resume(
        stack, cluster, example.program + "    options: {customTimeouts: {create: 2s, update: 2s}}"
    )
    example.assert_shown(output)
    assert "canary" not in output + stack.checkpoint()
    assert "debug" in stack.checkpoint()


def test_annotations(stack, cluster):
    cluster.node.steer(CRASH)
    assert not stack.up(Example("annotations").program, check=False).ok
    cluster.node.release()
    assert stack.up().ops["migrate"] == "replace"


def test_configuration_and_clusters_and_troubleshooting(make_stack, cluster, namespace, tmp_path):
    contexts = yaml.safe_load(cluster.kubeconfig_for(namespace="elsewhere").read_text())
    contexts["contexts"][0]["name"] = "production"
    (tmp_path / "config").write_text(yaml.safe_dump(contexts))
    stack = make_stack({"kubeconfig": None, "namespace": None}, env={"KUBECONFIG": tmp_path / "config"})
    stack.load(Example("waiting").program)
    for _, *arguments in Example("configuration", {"shop": namespace}).commands + Example("clusters").commands:
        stack.pulumi(*arguments)

    example = Example("troubleshooting", {"shop": namespace})
    [(_, *arguments)] = example.commands
    example.assert_shown(stack.pulumi(*arguments, yes=True).output)
    assert cluster.find(WEB)


def test_components(stack, cluster):
    files = {"vendor/operator.yaml": manifests.config_map("operator"), "manifests/shop/web.yaml": WEB}
    for path, manifest in files.items():
        (stack.project / path).parent.mkdir(parents=True)
        (stack.project / path).write_text(yaml.safe_dump(manifest))
    stack.up(Example("components").program)
    assert all(map(cluster.find, files.values()))


def test_custom_resources(stack, cluster):
    group = install_crd(cluster, "Certificate")
    stack.up(Example("custom-resources", {"cert-manager.io": group}).program)
    [certificate] = cluster.list(f"{group}/v1", "Certificate")
    assert certificate["spec"]["secretName"] == "site-tls"


def test_helm(stack, cluster, namespace, tmp_path):
    with serving(Repository(tmp_path / "served")) as repository:
        repository.publish("4.15.1")
        local = {"https://kubernetes.github.io/ingress-nginx": repository.url, "chart: ingress-nginx": "chart: sample"}
        stack.up(Example("helm", local | {"namespace: ingress": f"namespace: {namespace}"}).program)
    assert cluster.get(manifests.config_map("ingress"))["data"]["version"] == "4.15.1"
