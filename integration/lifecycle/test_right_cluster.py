"""A run that reaches another cluster than its stack's stops before it touches anything there."""

import contextlib
import subprocess

import pulumi
import pytest

from integration.components.samples import CHART, GREETING, RELEASE, hook, write_chart
from integration.harness.client import ref
from integration.harness.control_plane import ControlPlane
from integration.harness.launching import PLUGIN
from integration.harness.manifests import config_map
from integration.harness.plugin import CheckFailed, PluginError, Secret
from integration.harness.processes import free_ports
from integration.harness.programs import declare, declare_component, declare_provider
from integration.lifecycle.samples import rule

NEW_CLUSTER = "PULUMI_K8S_ALLOW_NEW_CLUSTER"
MAPS = [rule("configmaps", "get", "create", "patch", "delete")]


@pytest.fixture
def elsewhere(second_cluster, namespace):
    """A second cluster, with a namespace of the same name."""
    second_cluster.create(ref("v1", "Namespace", namespace))
    second_cluster.namespace = namespace
    yield second_cluster
    second_cluster.namespace = "default"


@pytest.fixture
def current(cluster, tmp_path):
    """A kubeconfig whose one context `switch` points at another cluster, under the same name."""
    (file := tmp_path / "kubeconfig").write_text(cluster.kubeconfig_for().read_text())
    return file


def switch(current, kubeconfig):
    current.write_text(kubeconfig.read_text())


@contextlib.contextmanager
def untouched(plane):
    with plane.audit.recording(agent="") as requests:
        yield
    assert [each for each in requests if each.writes] == []


def forget_cluster(stack):
    """State as earlier releases wrote it."""
    state = stack.export(show_secrets=True)
    for resource in state["deployment"]["resources"]:
        resource.get("outputs", {}).get("__kube", {}).pop("cluster", None)
    stack.import_state(state)


def declared(sort, folder, greeting="hello"):
    inputs = {"chart": write_chart(folder, GREETING, hook(config_map("seed"), "pre-install,pre-upgrade,pre-delete"))}
    inputs |= {"name": "app", "values": {"greeting": greeting}}
    return {
        "object": lambda: declare("app", config_map("app", greeting=greeting)),
        "Patch": lambda: declare("app", config_map("theirs", greeting=greeting), patch=True),
        "Chart": lambda: declare_component(f"kube:{CHART}", "app", inputs),
        "Release": lambda: declare("app", inputs, token=RELEASE),
    }[sort]


@pytest.mark.parametrize("is_remembered", [True, False], ids=["remembered", "by UIDs"])
@pytest.mark.parametrize("sort", ["object", "Patch", "Chart", "Release"])
def test_every_command_stops(make_stack, cluster, elsewhere, current, tmp_path, sort, is_remembered):
    for plane in cluster, elsewhere:
        plane.create(config_map("theirs"))
    stack = make_stack({"kubeconfig": current})
    stack.up(declared(sort, tmp_path / "chart"))
    if not is_remembered:
        forget_cluster(stack)
    before = stack.resources()

    switch(current, elsewhere.kubeconfig)
    stack.load(declared(sort, tmp_path / "chart", "goodbye"))
    with untouched(elsewhere):
        for command in stack.preview, stack.up, stack.refresh, stack.destroy:
            run = command(check=False)
            assert not run.ok and NEW_CLUSTER in run.output and elsewhere.server in run.output, run.output
            assert (cluster.server in run.output) == is_remembered
    assert stack.resources().keys() == before.keys()

    switch(current, cluster.kubeconfig)
    stack.load(declared(sort, tmp_path / "chart"))
    stack.assert_quiet()
    assert all("cluster" in each["outputs"]["__kube"] for each in stack.resources().values() if each["custom"])


@pytest.mark.parametrize("is_remembered", [True, False], ids=["remembered", "by UIDs"])
def test_a_new_resource_that_comes_first_is_not_written(make_stack, elsewhere, current, is_remembered):
    stack = make_stack({"kubeconfig": current})
    stack.up({"old": config_map("old")})
    if not is_remembered:
        forget_cluster(stack)
    switch(current, elsewhere.kubeconfig)
    stack.load(lambda: declare("old", config_map("old"), depends_on=[declare("new", config_map("new"))]))
    with untouched(elsewhere):
        for command in stack.preview, stack.up:
            assert NEW_CLUSTER in "".join(command(check=False).errors)


def test_a_new_resource_does_not_fall_from_another_packages_provider_to_the_current_cluster(
    make_stack, cluster, elsewhere, namespace, tmp_path
):
    stack = make_stack({"kubeconfig": None}, env={"KUBECONFIG": elsewhere.kubeconfig})
    subprocess.run([PLUGIN, "stand-in", tmp_path], check=True, capture_output=True)
    stack.install_plugin(tmp_path / "pulumi-resource-kubernetes", "kubernetes", "4.32.0")

    def old():
        config = {"kubeconfig": str(cluster.kubeconfig), "namespace": namespace}
        provider = pulumi.ProviderResource("kubernetes", "explicit", config)
        declare("old", config_map("old"), token="kubernetes:core/v1:ConfigMap", provider=provider)

    stack.up(old)
    stack.load(lambda: old() or declare("new", config_map("new")))
    with untouched(elsewhere):
        assert "has no provider of its own package" in "".join(stack.up(check=False).errors)
    stack.configure(context="test")
    stack.up()
    assert elsewhere.find(config_map("new"))


def test_an_object_that_was_deleted_from_old_state_is_only_gone(stack, cluster):
    stack.up({name: config_map(name) for name in ("first", "second")})
    forget_cluster(stack)
    cluster.delete(config_map("first"))
    assert stack.refresh(parallel=1).changes == {"delete": 1}


@pytest.mark.parametrize("way_on", ["up --refresh", "refresh", "clusterIdentifier"])
def test_a_stack_goes_on_in_a_rebuilt_cluster(make_stack, elsewhere, current, way_on):
    stack = make_stack({"kubeconfig": current})
    stack.up({"settings": config_map()})
    switch(current, elsewhere.kubeconfig)
    if way_on == "clusterIdentifier":
        stack.configure(clusterIdentifier="throwaway")
    else:
        stack.env[NEW_CLUSTER] = "true"
    stack.refresh() if way_on == "refresh" else stack.up(refresh=True)
    stack.env.pop(NEW_CLUSTER, None)
    stack.up()
    assert elsewhere.find(config_map())
    stack.assert_quiet()


def test_it_costs_one_request_and_minds_no_new_name(make_provider, cluster, current):
    provider = make_provider(kubeconfig=current)
    resources = [provider.create(name, config_map(name)) for name in ("first", "second")]
    renamed = cluster.kubeconfig_for(server=cluster.server.replace("127.0.0.1", "localhost")).read_text()
    current.write_text(renamed.replace('"test"', '"renamed"'))
    provider.restart()
    with cluster.audit.recording() as requests:
        assert [each.preview().op for each in resources] == ["same"] * 2
    assert requests == []
    with cluster.audit.recording() as requests:
        assert [each.refresh().op for each in resources] == ["same"] * 2
    assert [request.name for request in requests] == ["kube-system", "first", "second"]


@pytest.mark.parametrize("deployer", ["restricted", "administrator"])
def test_an_account_that_may_not_read_kube_system(make_provider, cluster, elsewhere, deployer):
    resource = make_provider(kubeconfig=cluster.account(MAPS) if deployer == "restricted" else None).create(
        "settings", config_map()
    )
    resource.using(make_provider(kubeconfig=elsewhere.account(MAPS)))
    for phase in resource.refresh, resource.destroy:
        with pytest.raises(PluginError, match=f"(?s){cluster.server}.*{elsewhere.server}.*{NEW_CLUSTER}"):
            phase()

    cluster.delete(config_map())
    resource.using(make_provider(kubeconfig=cluster.account(MAPS)))
    with cluster.audit.recording() as requests:
        assert resource.refresh().op == "delete"
    assert len(requests) == 2


def test_state_decides_a_provider_edit_when_the_old_cluster_cannot_be_asked(stack, cluster, namespace):
    def explicit(kubeconfig):
        config = {"kubeconfig": Secret(kubeconfig.read_text()), "namespace": "default"}
        return lambda: declare("settings", config_map(namespace), provider=declare_provider("explicit", config))

    with ControlPlane(controllers=False) as old:
        stack.up(explicit(old.kubeconfig))
    assert stack.preview(explicit(cluster.kubeconfig)).ops["settings"] == "replace"
    forget_cluster(stack)
    assert "cannot tell whether the provider now points at another cluster" in stack.preview(check=False).output


def test_a_provider_edit_stops_when_the_new_cluster_cannot_be_asked(provider, cluster):
    down = cluster.kubeconfig_for(server=f"https://127.0.0.1:{free_ports(1)[0]}")
    with pytest.raises(PluginError, match="cannot tell whether"):
        provider.diff_config(kubeconfig=down)
    assert not provider.diff_config(kubeconfig=down, skipUpdateUnreachable=True).replaces


@pytest.mark.parametrize("config", [{"kubeconfig": ""}, {"kubeconfig": Secret(" \n")}, {"context": ""}], ids=str)
def test_a_blank_setting_never_means_the_current_cluster(make_provider, cluster, config):
    with pytest.raises(CheckFailed, match=f"{next(iter(config))}: is blank"):
        make_provider({"kubeconfig": None} | config, env={"KUBECONFIG": cluster.kubeconfig})


@pytest.mark.parametrize(
    ("surroundings", "is_readable"),
    [("unset PULUMI_CONFIG_PASSPHRASE", True), ("export PULUMI_BACKEND_URL=file:///no/such/folder", False)],
    ids=["a typed passphrase", "no state"],
)
def test_a_new_resource_is_written_only_if_state_can_be_read(make_stack, cluster, tmp_path, surroundings, is_readable):
    plugin = tmp_path / "plugin"
    plugin.write_text(f'#!/bin/sh\n[ -f {tmp_path}/later ] && {surroundings}\nexec {PLUGIN} "$@"')
    plugin.chmod(0o755)
    stack, old = make_stack(plugin=plugin), {"old": config_map("old", password=Secret("hunter22"))}
    stack.up(old)
    (tmp_path / "later").touch()
    run = stack.up(old | {"new": config_map("new")}, skip_preview=True, target="**::new", check=False)
    assert run.ok == bool(cluster.find(config_map("new"))) == is_readable
    if not is_readable:
        assert "Run again once `pulumi stack export` works" in run.output
        (tmp_path / "later").unlink()
        stack.up(skip_preview=True, target="**::new")


def test_a_blank_kubeconfig_is_refused_though_the_variable_is_blank_too(make_stack):
    stack = make_stack()
    stack.env["KUBECONFIG"] = ""
    assert "is blank" in stack.preview(lambda: declare_provider("blank", {"kubeconfig": ""}), check=False).output
