"""A Release's preview is true, and its refresh sees its objects."""

import socket

import pytest

from integration.components.samples import GREETING, RELEASE, as_yaml, hook, job, one_helm, write_chart
from integration.harness import manifests
from integration.harness.client import ref
from integration.harness.manifests import config_map, merged
from integration.harness.plugin import UNKNOWN, PluginError
from integration.harness.programs import declare

REQUIRING = as_yaml(config_map()) + '\n# {{ required "set a host" .Values.host }}'


@pytest.fixture
def provider(make_provider, helm):
    return make_provider(env=helm.env)


def unchecked(provider):
    return " ".join(each for each in provider.warnings if "did not check" in each)


def test_it_lists_what_the_upgrade_does(provider, cluster, namespace, tmp_path):
    same = merged(config_map("same"), {"kind": "Secret", "data": None, "stringData": {"a": "1"}, "unheardOf": 1})
    before = write_chart(tmp_path / "before", GREETING, same, config_map("old"))
    hooks = hook(job("migrate"), "pre-upgrade"), hook(job("setup"), "pre-install")
    after = write_chart(tmp_path / "after", GREETING, same, config_map("new"), *hooks, version="2.0.0")
    release = provider.create("app", {"chart": before, "name": "app", "disableWebhooks": True}, token=RELEASE)
    with cluster.audit.recording() as requests:
        previewed = release.preview({"chart": after, "name": "app"})
    assert requests
    assert not [each for each in requests if each.writes]
    [listing] = [each for each in provider.messages("info") if "helm upgrade" in each]
    assert sorted(line.strip() for line in listing.splitlines()[1:]) == [
        f"create ConfigMap {namespace}/new",
        f"delete ConfigMap {namespace}/old",
        f"run the hook Job {namespace}/migrate",
        f'update ConfigMap {namespace}/app: data.version: "1.0.0" => "2.0.0"',
    ]
    assert previewed.outputs["status"] == release.up({"chart": after, "name": "app"}).outputs["status"]

    status = release.preview(release.manifest | {"values": {"greeting": UNKNOWN}}).outputs["status"]
    assert (status["name"], status["namespace"], status["revision"]) == ("app", namespace, UNKNOWN)
    assert "not known" in unchecked(provider)


def test_a_new_order_of_variables_counts_as_a_restart(provider, cluster, tmp_path):
    def chart(*names):
        web = manifests.web()
        web["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": name, "value": "1"} for name in names]
        return {"chart": write_chart(tmp_path / names[0], web), "name": "app", "skipAwait": True}

    release = provider.create("app", chart("A", "B"), token=RELEASE)
    release.preview(chart("B", "A"))
    assert "restarts 1 pod" in " ".join(provider.messages("info"))
    release.up(chart("B", "A"))
    assert cluster.get(manifests.web())["metadata"]["generation"] == 2


def test_it_fails_on_what_the_update_would(provider, cluster, tmp_path):
    cluster.create(config_map("theirs"))
    definition = manifests.crd()
    own_kind, crds = manifests.widget(definition), {"crds/widget.yaml": definition}
    cases = {
        "set a host": ([REQUIRING], {}),
        "greeting": ([GREETING], {"values.schema.json": {"properties": {"greeting": {"type": "integer"}}}}),
        "spec.replicas": ([manifests.web(replicas=-1)], {}),
        "spec.backoffLimit": ([hook(merged(job("a"), {"spec": {"backoffLimit": -1}}), "post-install")], {}),
        "set kube:upsertExistingObjects": ([config_map("theirs")], {}),
        "no matches for kind": ([ref("policy/v1beta1", "PodSecurityPolicy", "old")], {}),
        "not part of the Helm release": ([own_kind, config_map("theirs")], crds),
    }
    for index, (expected, (templates, files)) in enumerate(cases.items()):
        chart = write_chart(tmp_path / str(index), *templates, files=files)
        with pytest.raises(PluginError, match=expected):
            provider.resource("app", {"chart": chart}, token=RELEASE).preview()


@one_helm
def test_it_passes_where_it_knows_less(provider, make_provider, helm, cluster, tmp_path):
    definition = manifests.crd()
    cluster.delete_later(definition)
    served = f'.Capabilities.APIVersions.Has "{definition["spec"]["group"]}/v1"'
    demanding = f'{{{{ if not ({served}) }}}}{{{{ fail "no widgets" }}}}{{{{ end }}}}\n{GREETING}'

    def release(name, *templates, files=None, using=provider, **inputs):
        chart = write_chart(tmp_path / name, *templates, files=files)
        return using.resource(name, {"chart": chart, **inputs}, token=RELEASE)

    with pytest.raises(PluginError, match="no widgets"):
        release("demanding", demanding).preview()
    provider.resource("crd", definition).preview()
    release("demanding", demanding).preview()
    assert [each for each in provider.warnings if "no widgets" in each]

    with pytest.raises(PluginError, match="set a host"):
        release(
            "looking", '{{ $_ := lookup "v1" "Namespace" "" "a" }}', files={"templates/b.yaml": REQUIRING}
        ).preview()

    release("elsewhere", namespace="not-yet", createNamespace=True).preview()
    assert "namespace does not exist yet" in unchecked(provider)
    with_crds = release("with-crds", manifests.widget(definition), files={"crds/widget.yaml": definition})
    with_crds.preview()
    assert "CustomResourceDefinition" in unchecked(provider)
    with_crds.up()

    reader = make_provider(kubeconfig=cluster.account([]), env=helm.env)
    release("unread", using=reader).preview()
    assert "not allowed" in unchecked(reader)

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        down = cluster.kubeconfig_for(server=f"https://127.0.0.1:{deaf.getsockname()[1]}")
        offline = make_provider(kubeconfig=down, env=helm.env)
        release("offline", demanding, using=offline).preview()
        assert "no cluster answers" in unchecked(offline)
        with pytest.raises(PluginError, match="set a host"):
            release("requiring", REQUIRING, using=offline).preview()


def test_edits_by_hand_are_drift_and_an_upgrade_takes_them_back(provider, cluster, tmp_path):
    variables = [{"name": "MODE", "value": "stock"}, {"name": "MODE", "value": "mine"}]
    ports = [{"name": name, "containerPort": 80} for name in ("http", "metrics")]
    web = manifests.web(image="example.invalid/app:{{ .Values.tag }}")
    web["spec"]["template"]["spec"]["containers"][0] |= {"env": variables, "ports": ports}
    secret = merged(config_map("login"), {"kind": "Secret", "data": None, "stringData": {"a": "1"}, "unheardOf": 1})
    chart = write_chart(tmp_path / "chart", GREETING, web, secret)
    inputs = {"chart": chart, "name": "app", "values": {"tag": "1"}, "skipAwait": True}
    release = provider.resource("app", inputs, token=RELEASE)
    release.preview()
    release.up()
    cluster.patch(web, {"spec": {"replicas": 2}}, subresource="scale", manager="kube-controller-manager")
    cluster.patch(config_map("app"), {"data": {"theirs": "1"}})
    release.assert_quiet()

    cluster.kubectl("scale", "deployment/web", "--replicas=3")
    cluster.kubectl("set", "image", "deployment/web", "app=example.invalid/app:by-hand")
    cluster.patch(config_map("app"), {"data": {"greeting": None}})
    cluster.delete(secret)
    assert release.refresh().paths == {"manifest": "update"}
    reported = " ".join(provider.warnings)
    assert all(part in reported for part in ("spec.replicas", "[0].image", "data.greeting", "login was deleted"))
    assert release.preview(ignore_changes=["manifest"]).op == "same"

    release.preview(inputs | {"values": {"tag": "2"}})
    release.up(inputs | {"values": {"tag": "2"}})
    spec = cluster.get(web)["spec"]
    [container] = spec["template"]["spec"]["containers"]
    assert (spec["replicas"], container["image"], container["env"]) == (1, "example.invalid/app:2", variables)
    assert release.refresh().op == "same"


def test_a_refresh_outlives_a_kind(provider, cluster, tmp_path):
    definition = cluster.install_crd(manifests.crd())
    widget = manifests.widget(definition, size=1)
    release = provider.create("app", {"chart": write_chart(tmp_path / "chart", widget)}, token=RELEASE)
    assert release.refresh().op == "same"
    cluster.delete(definition, wait=True)
    assert release.refresh().paths == {"manifest": "update"}


def test_the_engine_mends_drift_and_replaces_no_dependent(stack, cluster, tmp_path):
    chart = write_chart(tmp_path / "chart")

    def program(greeting):
        inputs = {"chart": chart, "name": "app", "values": {"greeting": greeting}}
        status = declare("app", inputs, token=RELEASE).status
        declare("beside", config_map() | {"metadata": {"name": "beside", "namespace": status["namespace"]}})

    stack.up(lambda: program("one"))
    assert stack.preview(lambda: program("two")).changes == {"update": 1}
    cluster.delete(config_map("app"))
    assert stack.up(lambda: program("one"), refresh=True).step("app").op == "update"
    assert cluster.find(config_map("app"))


def test_a_post_renderer_serves_a_folder_chart_with_no_cluster(make_provider, cluster, helm, tmp_path):
    editor = tmp_path / "edit"
    editor.write_text("#!/bin/sh\nsed s/hello/edited/\n")
    editor.chmod(0o755)
    inputs = {"chart": write_chart(tmp_path / "chart"), "name": "app", "postrender": str(editor)}

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        down = cluster.kubeconfig_for(server=f"https://127.0.0.1:{deaf.getsockname()[1]}")
        make_provider(kubeconfig=down, env=helm.env).resource("app", inputs, token=RELEASE).preview()
    assert "template " in helm.command_lines

    rendering = make_provider({"renderYamlToDirectory": str(tmp_path / "out"), "kubeconfig": None}, env=helm.env)
    rendering.create("app", inputs, token=RELEASE)
    [file] = (tmp_path / "out").rglob("*.yaml")
    assert "greeting: edited" in file.read_text()
