"""A refresh names what people have added. Under strictDrift an update removes that, and nothing else."""

import json
import re

import pytest

from integration.components.samples import RELEASE, write_chart
from integration.harness import manifests
from integration.harness.plugin import PluginError, Secret
from integration.harness.polling import eventually
from integration.harness.provider import token_of
from integration.harness.webhook import admission_webhook
from integration.lifecycle.samples import bind, containers, core, env, service, web, with_labels, with_spec

POD = "spec.template.spec"
APP = f"{POD}.containers[0]"
BY_HAND = "kubectl-edit"


def strict(manifest, value="true"):
    return manifests.annotated(manifest, strictDrift=value)


def patch_pod(cluster, manager=BY_HAND, **pod):
    cluster.patch(web(), {"spec": {"template": {"spec": pod}}}, strategy="strategic", manager=manager)


def told(provider):
    return "\n".join(provider.messages("info"))


def named_as_added(provider):
    return set(re.findall(r": (\S+(?: \(\w+\))?) was added by (\S+) \(last write 2", told(provider)))


def test_all_that_was_added_is_named_and_goes_once_that_is_asked_for(either_mode, cluster):
    manifest = web(replicas=2)
    resource = either_mode.create("web", manifest)
    declared = cluster.get(manifest)["spec"]
    app = {"name": "app", "command": ["sh"], "securityContext": {"privileged": True}}
    probe = {"livenessProbe": {"tcpSocket": {"port": 80}}, "imagePullPolicy": "Always"}
    pod = {"hostNetwork": True, "containers": [{"name": "debug", "image": "debug:1"}, app | probe]}
    cluster.kubectl("patch", "deployment/web", "-p", json.dumps({"spec": {"template": {"spec": pod}}}))
    cluster.kubectl("set", "env", "deployment/web", "--containers=app", "PASSWORD=typed-by-hand")
    cluster.kubectl("label", "deployment/web", "hot=fix")
    # An update in between puts it all in state.
    manifest = with_labels(manifest, edition="2")
    resource.up(manifest)

    assert resource.refresh().op == "same"
    moved = f"{POD}.containers[1]"
    by_patch = ["command", "securityContext.privileged", "livenessProbe.tcpSocket.port", "imagePullPolicy"]
    assert named_as_added(either_mode) == {
        *((f"{moved}.{field}", "kubectl-patch") for field in by_patch),
        (f"{POD}.hostNetwork", "kubectl-patch"),
        (f"{POD}.containers[0] (debug)", "kubectl-patch"),
        (f"{moved}.env[0] (PASSWORD)", "kubectl-set"),
        ("metadata.labels.hot", "kubectl-label"),
    }
    assert resource.preview().op == "same"

    step = resource.preview(strict(manifest))
    assert {f"{APP}.command", f"{POD}.containers[1]", "metadata.labels.hot"} <= step.paths.keys()
    assert "restarts 2 pods" in told(either_mode)
    assert f'{POD}.containers[name="debug"], which was added by hand, is removed' in told(either_mode)
    assert containers(step.outputs) == declared["template"]["spec"]["containers"]
    generation = cluster.get(manifest)["metadata"]["generation"]
    resource.up(strict(manifest))
    live = cluster.get(manifest)
    assert live["spec"] == declared
    assert "hot" not in live["metadata"]["labels"]
    assert live["metadata"]["generation"] == generation + 1
    assert "typed-by-hand" not in str(either_mode.messages())
    resource.assert_quiet()
    assert "edition" not in resource.up(strict(web(replicas=2))).outputs["metadata"].get("labels", {})


def test_nothing_goes_that_is_not_surely_a_persons(either_mode, make_provider, cluster):
    def inject(request):
        app = containers(request["object"])[0]
        if app.get("securityContext") != {"privileged": True}:
            return None
        pod = "/spec/template/spec"
        return [
            {"op": "add", "path": f"{pod}/containers/0/securityContext/runAsUser", "value": 7},
            {"op": "add", "path": f"{pod}/containers/-", "value": {"name": "mesh", "image": "mesh:1"}},
        ]

    manifest = strict(with_spec(web(), replicas=None))
    resource = either_mode.create("web", manifest)
    with admission_webhook(cluster, inject, resources=["deployments"]):
        patch_pod(cluster, containers=[{"name": "app", "securityContext": {"privileged": True}}])
    cluster.kubectl("set", "image", "deployment/web", "mesh=mesh:2")
    cluster.kubectl("rollout", "restart", "deployment/web")
    cluster.kubectl("scale", "deployment/web", "--replicas=3")
    kept = {"finalizers": ["example.com/hold"], "annotations": {"helm.sh/resource-policy": "keep"}}
    cluster.patch(manifest, {"metadata": kept}, manager=BY_HAND)
    cluster.patch(manifest, {"metadata": {"labels": {"controller": "1"}}}, manager="some-operator")
    cluster.patch(manifest, {"metadata": {"labels": {"unknown": "1"}}}, manager="outside")
    for name, options in ("default", {}), ("chosen", {"patchFieldManager": "kubectl-patch"}):
        labels = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "labels": {name: "1"}}}
        make_provider(stack=name).create(name, manifests.annotated(labels, skipAwait="true", **options), patch=True)
    cluster.kubectl("label", "deployment/web", "claimed=1", "ignored=1")
    resource.options.ignore_changes = ("metadata.labels.ignored",)

    assert resource.refresh().paths.keys() == {f"{APP}.securityContext.privileged", "metadata.labels.claimed"}
    assert ("metadata.labels.unknown", "outside") in named_as_added(either_mode)
    cluster.patch(manifest, {"metadata": {"labels": {"claimed": "2"}}}, manager="some-operator")
    cluster.kubectl("label", "deployment/web", "unpreviewed=1")
    expected = cluster.get(manifest)
    del containers(expected)[0]["securityContext"]["privileged"]
    resource.up()
    live = cluster.patch(manifest, {})
    cluster.patch(manifest, {"metadata": {"finalizers": None}})
    assert live["spec"] == expected["spec"]
    assert containers(live)[0]["securityContext"] == {"runAsUser": 7}
    assert live["metadata"]["labels"] == expected["metadata"]["labels"]
    assert live["metadata"]["finalizers"] == kept["finalizers"]
    assert kept["annotations"].items() <= live["metadata"]["annotations"].items()


def test_what_a_webhook_wrote_stays_when_a_person_is_credited_with_it(either_mode, cluster, tmp_path):
    def inject(request):
        if request["operation"] != "CREATE":
            return None
        pod = "/spec/template/spec"
        return [
            {"op": "add", "path": f"{pod}/containers/-", "value": {"name": "mesh", "image": "mesh:1"}},
            {"op": "add", "path": f"{pod}/priorityClassName", "value": "high"},
            {"op": "add", "path": f"{pod}/tolerations", "value": [{"key": "spot", "operator": "Exists"}]},
        ]

    def pod(workload):
        return workload["spec"]["template"]["spec"]

    manifest = manifests.annotated(strict(web(replicas=0)), skipAwait="true")
    released = manifests.merged(manifest, {"metadata": {"name": "released"}})
    inputs = {"chart": write_chart(tmp_path / "chart", released), "name": "app", "skipAwait": True}
    with admission_webhook(cluster, inject, resources=["deployments"]):
        resource = either_mode.create("web", manifest)
        release = either_mode.create("app", inputs, token=RELEASE)
    tolerations = [*pod(cluster.get(manifest))["tolerations"], {"key": "gpu", "operator": "Exists"}]
    patch_pod(cluster, tolerations=tolerations)
    expected = pod(cluster.get(manifest))
    for each in manifest, released:
        copy = cluster.get(each)
        del copy["metadata"]["managedFields"], copy["metadata"]["resourceVersion"]
        copy["metadata"]["annotations"].pop("deployment.kubernetes.io/revision", None)
        pod(copy)["hostNetwork"] = True
        cluster.kubectl("apply", "--server-side", "-f-", stdin=copy)

    assert release.refresh().op == "same"
    for _ in range(2):
        assert resource.refresh().paths.keys() == {f"{POD}.hostNetwork"}
    resource.up()
    resource.assert_quiet()
    assert pod(cluster.get(manifest)) == expected


@pytest.mark.parametrize("between", ["nothing", "an update"])
def test_a_webhooks_part_of_what_a_person_edited_stays(either_mode, cluster, tmp_path, between):
    spot, arm, gpu = ({"key": key, "operator": "Exists"} for key in ("spot", "arm", "gpu"))

    def inject(request):
        added = {
            "containers/0/args": ["--mesh"],
            "containers/0/env": env(PROXY="mesh"),
            "containers/-": {"name": "mesh", "image": "mesh:1", "args": ["proxy"]},
            "tolerations": [spot, arm],
            "nodeSelector": {"pool": "a"},
            "containers/0/securityContext": {"capabilities": {"add": ["NET_ADMIN"]}},
        }
        patch = [{"op": "add", "path": f"/spec/template/spec/{path}", "value": value} for path, value in added.items()]
        return patch if request["operation"] == "CREATE" else None

    def edit(workload, tolerations, **app):
        app["securityContext"] = {"capabilities": {"add": ["NET_ADMIN", "SYS_TIME"]}}
        pod = {"tolerations": tolerations, "nodeSelector": {"disk": "ssd"}, "containers": [{"name": "app"} | app]}
        cluster.patch(workload, {"spec": {"template": {"spec": pod}}}, strategy="strategic", manager=BY_HAND)
        mesh = {"containers": [{"name": "mesh", "image": "mesh:1"}]}
        applied = workload | {"metadata": {"name": workload["metadata"]["name"]}, "spec": {"template": {"spec": mesh}}}
        cluster.kubectl("apply", "--server-side", "-f-", stdin=applied)
        index = [each["name"] for each in containers(cluster.get(workload))].index("app")
        second = {"op": "add", "path": f"/spec/template/spec/containers/{index}/env/-", "value": env(PROXY="none")[0]}
        cluster.patch(workload, [second], manager=BY_HAND)

    def without_command(live):
        [app] = (each for each in containers(live) if each["name"] == "app")
        del app["command"]
        return live

    manifest = manifests.annotated(web(replicas=0), skipAwait="true")
    released = strict(manifests.merged(manifest, {"metadata": {"name": "released"}}))
    inputs = {"chart": write_chart(tmp_path / "chart", released), "name": "app", "skipAwait": True}
    with admission_webhook(cluster, inject, resources=["deployments"]):
        resource = either_mode.create("web", manifest)
        release = either_mode.create("app", inputs, token=RELEASE) if between == "nothing" else None
    edit(manifest, [spot], args=["--mesh", "--debug"], command=["sh", "-c"])
    if between != "nothing":
        manifest = with_labels(manifest, edition="2")
        resource.up(manifest)

    resource.refresh()
    expected = without_command(cluster.get(manifest))
    assert resource.up(strict(manifest)).outputs["spec"] == expected["spec"]
    resource.assert_quiet()
    if release:
        edit(released, [spot, arm, gpu], command=["sh", "-c"])
        expected = without_command(cluster.get(released))
        resolver = {"spec": {"template": {"spec": {"dnsConfig": {"searches": ["a.example", "b.example"]}}}}}
        cluster.patch(released, resolver, manager=BY_HAND)
        release.refresh()
        release.up()
        assert cluster.get(released)["spec"] == expected["spec"]


def test_what_came_with_an_addition_goes_with_it(either_mode, cluster):
    """An apply is not credited with defaults, and nobody with an allocation."""
    deployment = either_mode.create("web", strict(web()))
    front = either_mode.create("front", strict(manifests.annotated(service(), skipAwait="true")))
    before = [cluster.get(each.outputs)["spec"] for each in (deployment, front)]
    app = {"name": "app", "readinessProbe": {"httpGet": {"port": 80}}, "ports": [{"containerPort": 80}]}
    pod = {
        "serviceAccountName": "admin",
        "containers": [app],
        "volumes": [{"name": "v", "secret": {"secretName": "s"}}],
    }
    cluster.kubectl("apply", "--server-side", "-f-", stdin=web() | {"spec": {"template": {"spec": pod}}})
    cluster.kubectl("patch", "service/web", "-p", '{"spec": {"type": "NodePort"}}')
    for resource, spec in zip((deployment, front), before, strict=True):
        assert resource.refresh().op == "update"
        assert resource.up().outputs["spec"] == spec
        resource.assert_quiet()


def test_custom_resources_and_secrets_under_the_setting(make_provider, cluster, new_crd):
    provider = make_provider({"strictDrift": True})
    item = {"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}}
    parts = {"type": "array", "items": item, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}
    free = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    crd = cluster.install_crd(new_crd({"type": "object", "properties": {"parts": parts, "free": free, "more": free}}))
    eventually(lambda: f"apis/{crd['spec']['group']}/v1" in cluster.send("GET", "/openapi/v3").text)
    spec = {"parts": [{"name": "a"}], "free": {"deep": {}}}
    widget = provider.create("one", manifests.widget(crd, **spec))
    added = {"parts": [{"name": "b"}, {"name": "a"}], "free": {"deep": {"er": [1]}}, "more": {"x": {"y": 1}}}
    cluster.patch(widget.outputs, {"spec": added}, manager=BY_HAND)
    assert widget.refresh().paths.keys() == {"spec.parts[1]", "spec.free.deep.er", "spec.more.x.y"}
    assert widget.up().outputs["spec"] == spec
    widget.assert_quiet()

    login = provider.create("login", core("Secret", "login", stringData={"a": "1"}))
    exempt = provider.create("settings", strict(manifests.config_map(), "false"))
    for resource in login, exempt:
        cluster.patch(resource.outputs, {"data": {"extra": "dHlwZWQtYnktaGFuZA=="}}, manager=BY_HAND)
    exempt.assert_quiet()
    assert login.refresh().paths == {"data.extra": "delete"}
    login.preview()
    login.up()
    assert cluster.get(login.outputs)["data"].keys() == {"a"}
    assert not re.search("typed-by-hand|dHlwZWQ", str(provider.messages()))


def test_a_secret_key_on_the_way_stays_secret(provider, cluster):
    resource = provider.create("web", strict(web(name=Secret("hush-hush"))))
    patch_pod(cluster, containers=[{"name": "hush-hush", "env": env(A="1")}])
    resource.refresh()
    assert isinstance(resource.outputs["__kube"]["added"], Secret)
    assert "hush-hush" not in str([resource.preview().paths, provider.messages()])


def test_a_removal_that_the_server_refuses_has_ways_out(either_mode, cluster):
    manifest = strict(manifests.config_map())
    resource = either_mode.create("settings", manifest)
    cluster.patch(manifest, {"immutable": True}, manager=BY_HAND)
    resource.refresh()
    for run in resource.preview, resource.up:
        with pytest.raises(PluginError, match="cannot remove what was added by hand: immutable") as refusal:
            run()
    ignored = json.loads(re.search(r"ignoreChanges: (\[.*?\])", str(refusal.value))[1])
    assert resource.preview(ignore_changes=ignored).op == "same"
    resource.preview(manifest | {"immutable": True})
    resource.preview(strict(manifest, "false"))
    resource.up(replace=True, delete_before_replace=True)
    resource.assert_quiet()


def test_the_data_guard_judges_a_removal(provider, cluster):
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    templates = [{"metadata": {"name": "data"}, "spec": claim}]
    manifest = strict(with_spec(web(), volumeClaimTemplates=templates) | {"kind": "StatefulSet"})
    manifest = with_spec(manifest, persistentVolumeClaimRetentionPolicy={"whenScaled": "Delete"})
    resource = provider.create("db", manifest)
    cluster.patch(manifest, {"spec": {"ordinals": {"start": 5}}}, manager=BY_HAND)
    bind(cluster, core("PersistentVolumeClaim", "data-web-5"))
    resource.refresh()
    for run in resource.preview, resource.up:
        with pytest.raises(PluginError, match="risks data loss"):
            run()
    assert cluster.get(manifest)["spec"]["ordinals"] == {"start": 5}


def test_losing_a_key_rolls_the_workloads_that_ask_for_it(provider, cluster):
    settings = provider.create("settings", strict(manifests.annotated(manifests.config_map(), rollWorkloads="true")))
    cluster.create(web(envFrom=[{"configMapRef": {"name": "settings"}}]))
    cluster.patch(settings.outputs, {"data": {"debug": "1"}}, manager=BY_HAND)
    settings.refresh()
    settings.up()
    assert "pulumi.com/rolledFor" in cluster.get(web())["spec"]["template"]["metadata"]["annotations"]


@pytest.mark.parametrize("command", ["create", "apply"])
def test_an_object_that_kubectl_made_has_no_additions_once_imported(make_provider, cluster, command):
    """kubectl is credited with every default."""
    provider = make_provider({"strictDrift": True})
    app = web(ports=[{"containerPort": 80}], readinessProbe={"httpGet": {"port": 80}})
    job = {"suspend": True, "template": manifests.merged(app["spec"]["template"], {"spec": {"restartPolicy": "Never"}})}
    made = [app, app | {"kind": "StatefulSet"}, app | {"apiVersion": "batch/v1", "kind": "Job", "spec": job}]
    for manifest in *made, service(type="NodePort"), core("Secret", "web", stringData={"a": "1"}):
        cluster.kubectl(command, "--filename=-", stdin=manifest)
        provider.import_(token_of(manifest), f"{cluster.namespace}/web").assert_quiet()
    assert not named_as_added(provider)
