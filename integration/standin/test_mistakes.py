"""What pulumi-kubernetes passes over, the stand-in passes over with a warning, and `kube` refuses."""

import pytest

from integration.components.samples import CHART, GROUP, as_yaml, construct, write_chart
from integration.harness import manifests
from integration.harness.manifests import annotated, config_map, merged
from integration.harness.plugin import PluginError, Secret, State
from integration.harness.polling import eventually
from integration.lifecycle.samples import containers

both_modes = pytest.mark.parametrize("server_side", [True, False])


def warned(provider, *words):
    return any(all(word in warning for word in words) for warning in provider.warnings)


def web_with_unknown_fields(image="example.invalid/app:1"):
    web = annotated(manifests.web(image=image), skipAwait="true")
    containers(web)[0] |= {"imagePullSecrets": [], "env": [{"name": "KEY", "value": Secret("canary"), "note": "x"}]}
    return merged(web, {"metadata": {"owner": "me"}, "spec": {"serviceName": "web"}})


@both_modes
def test_an_unknown_field_of_a_built_in_kind_is_left_out(make_stand_in, make_provider, cluster, server_side):
    config = {"enableServerSideApply": server_side}
    with pytest.raises(PluginError, match="unknown field"):
        make_provider(config).create("web", web_with_unknown_fields())

    provider = make_stand_in(config)
    web = provider.resource("web", web_with_unknown_fields())
    assert (web.preview().op, web.up().op) == ("create", "create")
    for path in "metadata.owner", "spec.serviceName", "containers[0].imagePullSecrets", "env[0].note":
        assert warned(provider, path, "left out")
    assert containers(web.inputs)[0]["env"] == [{"name": "KEY", "value": Secret("canary")}]
    assert "serviceName" not in web.outputs["__inputs"]["spec"]
    web.assert_quiet()
    assert web.up(web_with_unknown_fields("example.invalid/app:2")).op == "update"
    assert containers(cluster.get(manifests.web()))[0]["image"] == "example.invalid/app:2"


def test_a_field_is_unknown_by_the_cluster_and_not_by_our_schema(make_stand_in, cluster):
    """Our schema has `hostnameOverride`, which came with Kubernetes 1.34."""
    web = annotated(manifests.web(), skipAwait="true")
    web["spec"]["template"]["spec"]["hostnameOverride"] = "web"
    provider = make_stand_in()
    provider.create("web", web)
    assert warned(provider, "hostnameOverride", "left out") == (cluster.version < (1, 34))


@both_modes
def test_an_unknown_field_of_a_custom_kind_waits_for_its_schema(make_stand_in, make_provider, cluster, server_side):
    config = {"enableServerSideApply": server_side}
    crd = manifests.crd()
    cluster.install_crd(crd)
    with pytest.raises(PluginError, match="unknown field"):
        make_provider(config).create("one", manifests.widget(crd, size=1, colour="red"))

    provider = make_stand_in(config)
    widget = provider.resource("one", manifests.widget(crd, size=1, colour="red", shape="round"))
    assert (widget.preview().op, widget.up().op) == ("create", "create")
    assert warned(provider, "spec.colour", "unknown field")
    widget.assert_quiet()
    assert widget.up(manifests.widget(crd, size=2, colour="red")).op == "update"
    assert widget.up(manifests.widget(crd, "two", size=2, colour="red")).op == "replace"
    assert cluster.get(widget.outputs)["spec"] == {"size": 2}

    versions = crd["spec"]["versions"]
    versions[0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["colour"] = {"type": "string"}
    cluster.patch(crd, {"spec": {"versions": versions}})
    stored = widget.state

    def is_written():
        provider.restart()
        widget.state = State(stored.id, stored.outputs, stored.inputs)
        widget.refresh()
        widget.up()
        return cluster.get(widget.outputs)["spec"] == {"size": 2, "colour": "red"}

    eventually(is_written)


@pytest.mark.parametrize("config", [{}, {"renderYamlToDirectory": "rendered"}], ids=["cluster", "rendered"])
def test_a_bad_annotation_is_ignored(make_stand_in, make_provider, config):
    bad = {"timeoutSeconds": "10m", "skipAwait": "yes", "deletionPropagationPolicy": "later", "skipawait": "true"}
    strict = make_provider(config)
    for name, value in bad.items():
        with pytest.raises(PluginError, match=name):
            strict.create("settings", annotated(config_map(), **{name: value}))

    provider = make_stand_in(config)
    settings = provider.create("settings", annotated(config_map(), **bad))
    assert all(warned(provider, f"pulumi.com/{name}", "ignored") for name in bad)
    settings.assert_quiet()
    settings.destroy()


def test_a_bad_flag_is_off(make_stand_in, make_provider, cluster):
    launch = {"config": {"upsertExistingObjects": "yes"}, "env": {"PULUMI_K8S_ALLOW_DATA_LOSS": "1"}}
    with pytest.raises(PluginError, match="must be true or false"):
        make_provider(**launch)
    provider = make_stand_in(**launch)
    cluster.create(config_map())
    with pytest.raises(PluginError, match="already exists"):
        provider.create("settings", config_map())
    assert warned(provider, "upsertExistingObjects", "counts as false")
    assert warned(provider, "PULUMI_K8S_ALLOW_DATA_LOSS", "counts as false")


def test_the_last_of_two_manifests_of_an_object_wins(make_stand_in, provider, cluster, namespace):
    last = merged(config_map(a="last"), {"metadata": {"namespace": namespace}})
    inputs = {"yaml": as_yaml(config_map(a="first", b="first"), config_map("other")), "objs": [last]}
    with pytest.raises(PluginError, match="already defined"):
        construct(provider, GROUP, "app", inputs)
    stand_in = make_stand_in()
    assert len(construct(stand_in, GROUP, "app", inputs)) == 2
    assert cluster.get(config_map())["data"] == {"a": "last"}
    assert warned(stand_in, "line 1", "objs[0]", "The last wins")


def test_a_secret_in_the_last_of_two_manifests_of_a_chart_stays_secret(make_stand_in, cluster, tmp_path):
    twins = config_map(a="first"), config_map(a="{{ .Values.greeting | upper }}")
    inputs = {"chart": write_chart(tmp_path / "chart", *twins), "values": {"greeting": Secret("canary")}}
    [child] = construct(make_stand_in(), CHART, "app", inputs)
    assert cluster.get(config_map())["data"] == {"a": "CANARY"}
    assert child.outputs["data"] in ({"a": Secret("CANARY")}, Secret({"a": "CANARY"}))


def test_a_list_is_expanded_in_a_group_and_is_no_resource(make_stand_in, cluster):
    """pulumi-kubernetes has the type, and refuses it in Check too."""
    provider = make_stand_in()
    listed = {"apiVersion": "v1", "kind": "ConfigMapList", "items": [config_map("one"), config_map("two")]}
    with pytest.raises(PluginError, match="pass it to a ConfigGroup"):
        provider.create("both", listed)
    construct(provider, GROUP, "both", {"objs": [listed]})
    assert all(map(cluster.find, listed["items"]))


def test_an_unknown_field_that_pulumi_kubernetes_has_stored_is_no_change(make_stand_in):
    mistaken = {"immutible": True, "status": {"phase": "Saved"}}
    provider = make_stand_in()
    settings = provider.create("settings", config_map() | mistaken)
    settings.state = State(settings.id, settings.outputs, settings.inputs | mistaken)
    provider.restart()
    assert settings.preview().op == "same"
