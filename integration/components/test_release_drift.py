"""The nightly check of docs/drift.md, for every sort of resource, and what people add to a Release's objects."""

import re
import shlex
from pathlib import Path

import pytest
import yaml

from integration.components.samples import CHART, GREETING, GROUP, RELEASE, assert_no_leak, hook, write_chart
from integration.harness import manifests
from integration.harness.client import ref
from integration.harness.manifests import config_map, merged
from integration.harness.plugin import PluginError, Secret
from integration.harness.polling import eventually
from integration.harness.programs import declare, declare_component
from integration.harness.webhook import admission_webhook
from integration.lifecycle.samples import bind, containers, core, env, role, rule, service, web, with_spec
from integration.standin.conftest import make_stand_in, stand_in  # noqa: F401

PAGE = (Path(__file__).parents[2] / "docs" / "drift.md").read_text()
CHECK = shlex.split(re.search(r"```sh\npulumi (.*)", PAGE)[1])
READING = yaml.safe_load(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])["rules"]
TYPED = "typed-by-hand"


@pytest.fixture
def reader(cluster, namespace):
    return cluster.account([], cluster_rules=READING)


@pytest.fixture
def viewer(cluster, namespace):
    view = ref("rbac.authorization.k8s.io/v1", "ClusterRole", "view")
    return cluster.account(cluster.wait_for(view, lambda live: live.get("rules"))["rules"])


def test_the_nightly_check(make_stack, cluster, reader, viewer, tmp_path):
    stack = make_stack({"kubeconfig": None, "strictDrift": True})
    login = core("Secret", "login", stringData={"password": "{{ randAlphaNum 16 }}"})
    chart = write_chart(tmp_path / "chart", GREETING, login, hook(config_map("setup"), "pre-install"))
    released = write_chart(tmp_path / "released", manifests.web("released"))
    cluster.create(config_map("theirs"))

    def program():
        declare("plain", web())
        declare("patch", config_map("theirs", ours="1"), patch=True)
        declare_component(f"kube:{GROUP}", "group", {"objs": [config_map("grouped")]})
        declare_component(f"kube:{CHART}", "chart", {"chart": chart})
        declare("release", {"chart": released, "name": "app", "skipAwait": True}, token=RELEASE)

    def check(account):
        stack.env["KUBECONFIG"] = account
        return stack.pulumi(*CHECK, inline_program=program, event_log=True, color="never", check=False)

    stack.env["KUBECONFIG"] = cluster.kubeconfig
    stack.up(program)
    cluster.patch(web(), {"metadata": {"labels": {"unknown": "1"}}})
    for account in cluster.kubeconfig, reader:
        run = check(account)
        assert run.ok, run.output
    blind = check(viewer)
    assert not blind.ok
    assert 'cannot list resource "secrets"' in blind.output

    cluster.kubectl("set", "env", "deployment/web", f"PASSWORD={TYPED}")
    cluster.kubectl("set", "image", "deployment/released", "app=example.invalid/app:by-hand")
    cluster.patch(config_map("theirs"), {"data": {"ours": "2"}}, manager="kubectl-edit")
    cluster.kubectl("label", "configmap/grouped", "configmap/chart", "hot=fix")
    runs = [check(account) for account in (cluster.kubeconfig, reader)]
    for run in runs:
        assert not run.ok
        assert "no changes were expected" in run.output
        assert len([op for op in run.ops.values() if op == "update"]) == 5, run.output
        assert "restarts 1 pod" in run.output
        assert "metadata.labels.hot, which was added by hand, is removed" in run.output
        assert f"update Deployment {cluster.namespace}/released, which restarts 1 pod" in run.output
        assert TYPED not in str(run.diagnostics)
    assert runs[0].ops == runs[1].ops

    stack.env["KUBECONFIG"] = cluster.kubeconfig
    stack.up(program, refresh=True)
    assert "env" not in containers(cluster.get(web()))[0]
    assert not cluster.list("v1", "ConfigMap", labelSelector="hot")
    assert check(reader).ok


def test_a_reader_tells_edits_from_what_the_server_made(make_stand_in, cluster, reader, tmp_path):  # noqa: F811
    def mutate(request):
        if request["operation"] != "CREATE":
            return None
        app = "/spec/template/spec/containers/0"
        return [
            {"op": "replace", "path": f"{app}/image", "value": "mirror.invalid/app:1"},
            {"op": "remove", "path": f"{app}/env/0"},
            {"op": "add", "path": f"{app}/args/-", "value": "--injected"},
        ]

    app = web(env=env(A="1"), args=["run"], resources={"limits": {"cpu": 0.5}}, unheardOf=1)
    front = service(selector={"app": "web"}, clusterIP="")
    access = role(rule("pods", "get"))
    chart = write_chart(tmp_path / "chart", GREETING, app, front, access)
    inputs = {"chart": chart, "name": "app", "skipAwait": True, "disableOpenapiValidation": True}
    administrator = make_stand_in()
    with admission_webhook(cluster, mutate, resources=["deployments"]):
        release = administrator.create("app", inputs, token="kubernetes:helm.sh/v3:Release")
    accounts = administrator, make_stand_in(kubeconfig=reader)
    for account in accounts:
        assert release.using(account).refresh().op == "same"

    # Another tool has deployed it, with Helm built in.
    entries = cluster.get(app)["metadata"]["managedFields"]
    renamed = [each | {"manager": each["manager"].replace("helm", "terraform-provider-helm")} for each in entries]
    cluster.patch(app, {"metadata": {"managedFields": renamed}})
    for account in accounts:
        assert release.using(account).refresh().op == "same"
        assert not [each for each in account.messages() if "was added" in each]

    cluster.patch(config_map("app"), {"data": {"greeting": None, "version": None, "other": "1"}})
    cluster.patch(front, {"spec": {"selector": {"track": "canary"}}})
    cluster.patch(access, [{"op": "add", "path": "/rules/0/resourceNames", "value": ["one"]}])
    cluster.kubectl("scale", "deployment/web", "--replicas=0")
    for account in accounts:
        assert release.using(account).refresh().op == "update"
    told, told_to_reader = (sorted(each for each in account.warnings if "differs" in each) for account in accounts)
    assert told == told_to_reader
    for path in "data.greeting", "spec.selector.track", "by outside", "rules[0].resourceNames", "spec.replicas":
        assert path in " ".join(told)

    partly_blind = cluster.account([rule("secrets", "get", "list"), rule("configmaps", "get")])
    with pytest.raises(PluginError, match="forbidden"):
        release.using(make_stand_in(kubeconfig=partly_blind)).refresh()


def test_what_people_add_to_a_releases_objects(make_provider, cluster, helm, tmp_path):
    crd = cluster.install_crd(manifests.crd({"type": "object", "x-kubernetes-preserve-unknown-fields": True}))
    eventually(lambda: f"apis/{crd['spec']['group']}/v1" in cluster.send("GET", "/openapi/v3").text)
    widget = manifests.widget(crd, size=1, steps=[1], mode="ours")
    exempt = manifests.annotated(config_map("exempt"), strictDrift="false")
    from_field = {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}
    app = with_spec(web(env=env(TOKEN="{{ .Values.token }}")), replicas=None)
    worker = merged(web(env=[from_field]), {"metadata": {"name": "worker"}, "spec": {"replicas": 0}})
    chart = write_chart(tmp_path / "chart", app, worker, widget, exempt)
    inputs = {"chart": chart, "name": "app", "values": {"token": Secret("hush-hush")}, "skipAwait": True}
    lenient, strict = (make_provider({"strictDrift": each}, env=helm.env) for each in (False, True))
    release = lenient.create("app", inputs, token=RELEASE)
    cluster.kubectl("rollout", "restart", "deployment/web")
    cluster.kubectl("scale", "deployment/web", "--replicas=2")
    cluster.patch(app, {"spec": {"template": {"metadata": {"labels": {"mesh": "on"}}}}}, manager="mesh-operator")
    cluster.patch(widget, {"spec": {"mode": "theirs"}}, manager="widget-operator")
    declared = [cluster.get(each)["spec"] for each in (app, worker, widget)]
    cluster.kubectl("set", "env", "deployment/web", f"PASSWORD={TYPED}")
    cluster.kubectl("label", "configmap/exempt", "hot=fix")
    cluster.patch(widget, {"spec": {"deep": {"er": 1}}}, manager="kubectl-edit")

    assert release.refresh().op == "same"
    for addition in "env[1] (PASSWORD) was added by kubectl-set (last write 2", "labels.hot was", "spec.deep.er was":
        assert addition in " ".join(lenient.messages("info"))
    assert release.using(strict).preview(ignore_changes=["manifest"]).op == "same"
    assert release.preview().paths == {"manifest": "update"}
    [listing] = [each for each in strict.messages("info") if "helm upgrade" in each]
    assert "restarts 2 pods" in listing
    assert listing.count("is removed") == 2, listing

    # Helm alone cannot put this back, since a variable may not have both.
    cluster.kubectl("set", "env", "deployment/worker", "NODE=fixed")
    cluster.patch(widget, {"spec": {"steps": [1, 2]}}, manager="kubectl-edit")
    release.refresh()
    release.preview()
    release.up()
    assert [cluster.get(each)["spec"] for each in (app, worker, widget)] == declared
    assert cluster.get(exempt)["metadata"]["labels"]["hot"] == "fix"
    release.assert_quiet()
    for secret in TYPED, "hush-hush":
        assert_no_leak(secret, *lenient.messages(), *strict.messages())


def test_a_repeated_list_key_is_drift_and_is_put_back(make_provider, cluster, reader, tmp_path):
    pod = "/spec/template/spec"
    variables = f"{pod}/containers/0/env"
    from_field = {"name": "LEVEL", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}
    alias = {"ip": "192.0.2.1", "hostnames": ["db"]}
    declared = web(env=env(LEVEL="{{ .Values.level }}", PROXY="none", TOKEN="{{ .Values.token }}"))
    chart = write_chart(tmp_path / "chart", with_spec(declared, template={"spec": {"hostAliases": [alias]}}))

    def inputs(level):
        values = {"level": level, "token": Secret("hush-hush")}
        return {"chart": chart, "name": "app", "values": values, "skipAwait": True}

    def adding(path, value):
        return {"op": "add", "path": path, "value": value}

    def inject(request):
        return [adding(f"{variables}/2", *env(PROXY="mesh"))] if request["operation"] == "CREATE" else None

    def pod_spec():
        return cluster.get(declared)["spec"]["template"]["spec"]

    administrator = make_provider()
    accounts = make_provider(kubeconfig=reader), administrator
    with admission_webhook(cluster, inject, resources=["deployments"]):
        release = administrator.create("app", inputs("info"), token=RELEASE)
    cluster.kubectl("label", "deployment/web", "hot=fix")
    release.assert_quiet()
    installed = pod_spec()

    repeats = [
        adding(f"{variables}/1", *env(TOKEN=TYPED)),
        adding(f"{pod}/hostAliases/-", alias | {"hostnames": ["x"]}),
    ]
    cluster.patch(declared, [*repeats, adding(f"{variables}/-", *env(LEVEL=TYPED))], manager="kubectl-edit")
    for account in accounts:
        assert release.using(account).refresh().paths == {"manifest": "update"}
        release.preview()
        for text in "env[0]", "hostAliases[0]", "changed by kubectl-edit", "restarts 1 pod", "env[5] is removed":
            assert text in " ".join(account.messages())
    release.up()
    assert pod_spec() == installed
    release.assert_quiet()

    # Helm's own patch goes to the first item of the key.
    for place, item in ("-", *env(LEVEL=TYPED)), ("0", from_field):
        cluster.patch(declared, [adding(f"{variables}/{place}", item)], manager="kubectl-edit")
        release.refresh()
        release.preview(inputs(f"after{place}"))
        release.up(inputs(f"after{place}"))
        assert pod_spec()["containers"][0]["env"] == env(LEVEL=f"after{place}") + installed["containers"][0]["env"][1:]
    release.assert_quiet()
    for secret in TYPED, "hush-hush":
        assert_no_leak(secret, *(text for account in accounts for text in account.messages()))


def test_an_edit_to_a_custom_resource_is_drift_and_is_put_back(make_provider, cluster, reader, tmp_path):
    name = {"name": {"type": "string"}, "size": {"type": "integer"}}
    part = {"type": "object", "required": ["name"], "properties": name}
    parts = {"type": "array", "items": part, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}
    disk = {"type": "integer", "x-kubernetes-validations": [{"rule": "self >= oldSelf"}]}
    spec = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    crd = manifests.crd(spec | {"properties": {"parts": parts, "disk": disk}})
    [version] = crd["spec"]["versions"]
    version["subresources"] = {"status": {}}
    version["schema"]["openAPIV3Schema"]["properties"]["status"] = spec
    cluster.install_crd(crd)
    eventually(lambda: f"apis/{crd['spec']['group']}/v1" in cluster.send("GET", "/openapi/v3").text)
    declared = {"size": 1, "gone": "a", "steps": [1, 2], "parts": [{"name": "a", "size": 1}, {"name": "b"}], "disk": 1}
    operated = {"period": "1h", "paused": False, "zones": ["a", "b"]}
    widget = manifests.widget(crd, **declared, **operated)

    def inputs(folder, **changes):
        chart = write_chart(tmp_path / folder, merged(widget, {"spec": changes}))
        return {"chart": chart, "name": "app", "skipAwait": True}

    administrator = make_provider()
    release = administrator.create("app", inputs("first"), token=RELEASE)
    cluster.patch(widget, {"status": {"seen": True}}, subresource="status", manager="rook")
    cluster.patch(widget, {"spec": {"period": "1h0m0s", "paused": None, "zones": ["b", "c", "d"]}}, manager="rook")
    release.assert_quiet()

    edit = {"size": 2, "gone": None, "steps": [2], "parts": [{"name": "c"}, {"name": "a", "size": 2}], "extra": 1}
    cluster.patch(widget, {"spec": edit}, manager="kubectl-edit")
    for account in make_provider(kubeconfig=reader), administrator:
        assert release.using(account).refresh().paths == {"manifest": "update"}
        release.preview()
        assert "spec.size becomes 1" in " ".join(account.messages("info"))
    release.up()
    left = {"period": "1h0m0s", "zones": ["b", "c", "d"], "extra": 1, "parts": [{"name": "c"}, *declared["parts"]]}
    assert cluster.get(widget)["spec"] == declared | left
    release.assert_quiet()

    cluster.patch(widget, {"spec": {"disk": 5, "size": 2}}, manager="k9s")
    release.refresh()
    with pytest.raises(PluginError, match=r"cannot be put back. The server does not let spec\.disk change"):
        release.up()
    assert release.preview(ignore_changes=["manifest"]).op == "same"
    release.up(inputs("grown", disk=5))
    assert cluster.get(widget)["spec"] == declared | left | {"disk": 5}
    release.assert_quiet()


def test_a_release_stops_before_a_removal_that_cannot_or_must_not_be(make_provider, cluster, tmp_path):
    provider = make_provider({"strictDrift": True})
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    store = with_spec(
        web() | {"kind": "StatefulSet"},
        volumeClaimTemplates=[{"metadata": {"name": "data"}, "spec": claim}],
        persistentVolumeClaimRetentionPolicy={"whenScaled": "Delete"},
    )

    def with_settings(name, settings):
        return {"chart": write_chart(tmp_path / name, settings, store), "name": "app", "skipAwait": True}

    release = provider.create("app", with_settings("first", config_map()), token=RELEASE)
    cluster.patch(config_map(), {"immutable": True}, manager="kubectl-edit")
    release.refresh()
    with pytest.raises(PluginError, match="cannot remove what was added by hand: immutable"):
        release.up()
    release.preview(with_settings("declared", config_map() | {"immutable": True}))
    release.preview(with_settings("exempt", manifests.annotated(config_map(), strictDrift="false")))
    cluster.delete(config_map())
    release.refresh()
    release.up()

    cluster.patch(store, {"spec": {"ordinals": {"start": 5}}}, manager="kubectl-edit")
    bind(cluster, core("PersistentVolumeClaim", "data-web-5"))
    release.refresh()
    with pytest.raises(PluginError, match="risks data loss"):
        release.up()
    assert release.outputs["status"]["revision"] == 2
