"""`skipUpdateUnreachable`, which for pulumi-kubernetes covers a kubeconfig that is missing or broken too."""

import json
import socket

import pulumi
import pytest

from integration.components.samples import hook, job, write_chart
from integration.components.test_growth import operated
from integration.harness import manifests
from integration.harness.manifests import annotated, config_map, merged
from integration.harness.plugin import PluginError
from integration.harness.programs import declare, declare_component
from integration.lifecycle.test_loss import LOCAL_FAULTS, edited

FAULTS = {name: fault for name, fault in LOCAL_FAULTS.items() if name != "proxy down"} | {
    "stale token": lambda document: json.dumps(document | {"users": [{"name": "test", "user": {"token": "stale"}}]}),
    "no credential plugin": lambda document: edited(
        document | {"users": [{"name": "test", "user": {}}]},
        "user",
        exec={"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "absent-plugin"},
    ),
}


def test_a_broken_kubeconfig_skips_and_never_drops(make_stand_in, cluster):
    settings = make_stand_in().create("settings", config_map())
    stored = settings.state
    for name, fault in FAULTS.items():
        file = cluster.kubeconfig_for()
        text = fault(json.loads(file.read_text()))
        file.unlink() if text is None else file.write_text(text)
        with make_stand_in({"skipUpdateUnreachable": True, "deleteUnreachable": True}, kubeconfig=file) as provider:
            settings.using(provider)
            assert (settings.refresh().op, settings.up(config_map(a="2")).op) == ("same", "same"), name
            assert any("skipUpdateUnreachable" in warning for warning in provider.warnings), name
            with pytest.raises(PluginError):
                settings.destroy()
        assert settings.state == stored, name


def test_one_of_two_providers_is_skipped_with_its_components(make_trial, cluster, tmp_path):
    stack = make_trial()
    chart = write_chart(tmp_path / "chart")
    sound = str(cluster.kubeconfig_for())

    def program(value, second_kubeconfig):
        def provider(name, kubeconfig):
            settings = {"kubeconfig": kubeconfig, "skipUpdateUnreachable": "true"}
            return pulumi.ProviderResource("kubernetes", name, settings)

        def run():
            second = provider("second", second_kubeconfig)
            for name, chosen in ("near", provider("first", sound)), ("far", second):
                declare(name, config_map(name, greeting=value), token="kubernetes:core/v1:ConfigMap", provider=chosen)
            values = {"chart": chart, "values": {"greeting": value}}
            declare_component("kubernetes:helm.sh/v4:Chart", "chart", values, provider=second)
            objs = [config_map(f"only-{value}"), config_map("grouped", greeting=value)]
            declare_component("kubernetes:yaml/v2:ConfigGroup", "group", {"objs": objs}, provider=second)
            release = values | {"name": "release"}
            declare("release", release, token="kubernetes:helm.sh/v3:Release", provider=second)

        return run

    def greetings():
        names = "near", "far", "chart", "grouped", "release"
        return [cluster.get(config_map(name))["data"]["greeting"] for name in names]

    def skipped_state():
        others = ("near", "second")
        stored = stack.resources(show_secrets=True).items()
        return {name: (each.get("inputs"), each.get("outputs")) for name, each in stored if name not in others}

    stack.up(program("old", sound))
    before = skipped_state()
    stack.up(program("new", str(tmp_path / "absent")), skip_preview=False)
    stack.refresh()
    (broken := tmp_path / "broken").write_text("clusters: [")
    stack.up(program("new", str(broken)), refresh=True)
    assert skipped_state() == before
    assert greetings() == ["new", "old", "old", "old", "old"]
    assert not stack.destroy(continue_on_error=True, check=False).ok
    assert skipped_state().keys() >= before.keys() - {"first"}
    stack.up(program("new", sound))
    assert greetings() == ["new"] * 5
    assert cluster.find(config_map("only-old")) is None


def test_a_skipped_component_keeps_the_order_of_its_children(make_trial, cluster, tmp_path):
    """A destroy goes by that order, for the delete hooks too."""
    crd = cluster.delete_later(manifests.crd())
    _, *objects = operated(crd, 20)
    farewell = hook(config_map("farewell"), "pre-delete")
    chart = write_chart(tmp_path / "chart", *objects, farewell, files={"crds/widgets.yaml": crd})
    kubeconfig = cluster.kubeconfig_for()
    stack = make_trial({"kubeconfig": kubeconfig, "skipUpdateUnreachable": True})

    def program():
        declare_component("kubernetes:helm.sh/v4:Chart", "all", {"chart": chart, "includeHooks": True})

    def order():
        return {name: set(each.get("dependencies", ())) for name, each in stack.resources().items()}

    stack.up(program)
    deployed = order()
    assert deployed["all:(operators 1)"]
    assert deployed["all:post-hooks"]
    kubeconfig.unlink()
    assert "skipUpdateUnreachable" in stack.up().output
    assert order() == deployed


def test_a_job_that_replaces_itself_is_previewed_without_its_cluster(make_stand_in, cluster):
    suspended = merged(job("step"), {"spec": {"suspend": True}})
    step = make_stand_in().create("step", annotated(suspended, replaceUnready="true", skipAwait="true"))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        down = cluster.kubeconfig_for(server=f"https://127.0.0.1:{deaf.getsockname()[1]}")
        assert step.using(make_stand_in(kubeconfig=down)).preview().op == "replace"
