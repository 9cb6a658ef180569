"""From `kubernetes:` types to `kube:` ones, a part at a time, and from the older components to the newer."""

import pulumi
import pulumi_kubernetes as k8s
import pytest
from pulumi import Alias, ResourceOptions

from integration.components.samples import (
    CHART,
    DIRECTORY,
    FILE,
    GREETING,
    GROUP,
    as_yaml,
    hook,
    write_chart,
    write_files,
)
from integration.harness import manifests
from integration.harness.plugin import PluginError
from integration.harness.programs import declare, declare_component, declare_provider
from integration.lifecycle.samples import uid

WAS_A_CONFIG_MAP = Alias(type_="kubernetes:core/v1:ConfigMap")


def old_style(name, **options):
    k8s.core.v1.ConfigMap(name, ResourceOptions(**options), metadata={"name": name}, data={"a": "1"})


def new_style(name, **options):
    """With the alias that a generated SDK adds."""
    declare(name, manifests.config_map(name), aliases=[WAS_A_CONFIG_MAP], **options)


def uids(cluster):
    return {each["metadata"]["name"]: uid(each) for each in cluster.list("v1", "ConfigMap")}


def test_no_resource_falls_to_the_ambient_cluster(make_trial, cluster, second_cluster, namespace):
    stack = make_trial({"kubeconfig": None}, env={"KUBECONFIG": second_cluster.kubeconfig})
    stack.configure(namespace=namespace)
    place = {"kubeconfig": str(cluster.kubeconfig), "namespace": namespace}

    def app(**providers):
        return pulumi.ComponentResource("shop:index:App", "app", opts=ResourceOptions(providers=providers))

    def before():
        parent = app(kubernetes=k8s.Provider("old", **place))
        old_style("own", parent=parent)
        old_style("library", parent=parent)

    def map_has_the_old_key():
        parent = app(kubernetes=k8s.Provider("old", **place))
        new_style("own", parent=parent)
        old_style("library", parent=parent)

    def component_inherits_that_map():
        parent = app(kubernetes=k8s.Provider("old", **place))
        declare_component(f"kube:{GROUP}", "new", {"objs": [manifests.config_map("new")]}, parent=parent)

    def library_has_no_provider():
        parent = app(kube=declare_provider("new", place))
        new_style("own", parent=parent)
        old_style("library", parent=parent)

    def both():
        parent = app(kubernetes=k8s.Provider("old", **place), kube=declare_provider("new", place))
        new_style("own", parent=parent)
        old_style("library", parent=parent)

    stack.up(before)
    deployed = uids(cluster)
    for mistake, cause in [
        (map_has_the_old_key, "would now fall to the default kube provider"),
        (component_inherits_that_map, "was given a provider for kubernetes and none for kube"),
        (library_has_no_provider, "would now fall to the default kubernetes provider"),
    ]:
        run = stack.preview(mistake, check=False)
        assert not run.ok
        assert cause in run.output

    assert stack.up(both).ops == {"app": "same", "old": "same", "new": "create", "own": "same", "library": "same"}
    stack.assert_quiet()
    assert uids(cluster) == deployed
    stack.destroy()
    assert uids(cluster).keys().isdisjoint({"own", "library"})


def test_a_setting_with_no_twin_stops_even_a_new_resource(make_trial, cluster):
    stack = make_trial({"context": "test"})
    stack.configure(kubeconfig=cluster.kubeconfig)
    run = stack.preview({"new": manifests.config_map()}, check=False)
    assert not run.ok
    assert "the stack sets kubernetes:context, but not kube:context" in run.output
    stack.configure(context="test")
    stack.up()


@pytest.mark.parametrize(
    ("files", "config", "lost"),
    [
        ({"Pulumi.test.yaml": "\ufeffconfig:\r\n  'kubernetes:context': prod\r\n"}, {}, "context"),
        ({"Pulumi.test.yaml": "config: {kubernetes:kubeconfig: {secure: abc}}"}, {"kubeconfig": None}, "kubeconfig"),
        ({"Pulumi.test.yaml": "config: {kubernetes:renderYamlToDirectory: out}"}, {}, "renderYamlToDirectory"),
        ({"Pulumi.yaml": "config: {kubernetes:cluster: prod}"}, {}, "cluster"),
        ({"Pulumi.yaml": "stackConfigDir: s", "s/Pulumi.test.yaml": "config: {kubernetes:context: a}"}, {}, "context"),
        ({"Pulumi.test.yaml": "config: {kubernetes:context: prod}"}, {"context": "test"}, None),
        ({"Pulumi.test.yaml": "config: {kubernetes:cluster: prod}"}, {"context": "test"}, None),
        ({"Pulumi.test.yaml": "# kubernetes:context: prod\nconfig: {kubernetes:namespace: a}"}, {}, None),
        ({"Pulumi.other.yaml": "config: {kubernetes:context: prod}"}, {}, None),
    ],
)
def test_where_a_setting_with_no_twin_is_found(make_provider, tmp_path, files, config, lost):
    write_files(tmp_path, {"Pulumi.yaml": "name: project", "src/main.py": ""} | files)
    if lost:
        with pytest.raises(PluginError, match=f"Set kube:{lost} too"):
            make_provider(config, cwd=tmp_path / "src")
    else:
        assert make_provider(config, cwd=tmp_path / "src").create("settings", manifests.config_map()).id


@pytest.mark.parametrize("package", ["kube", "kubernetes"])
def test_the_older_components_become_the_newer_ones(make_trial, cluster, namespace, tmp_path, package):
    stack = make_trial()
    stack.configure(kubeconfig=cluster.kubeconfig, namespace=namespace)
    placed = manifests.merged(manifests.config_map("placed"), {"metadata": {"namespace": namespace}})
    files = {
        "file.yaml": as_yaml(manifests.config_map("filed"), placed),
        "group/a.yaml": manifests.config_map("grouped"),
        "site/kustomization.yaml": "configMapGenerator: [{name: site, literals: [a=1]}]",
    }
    folder, text = write_files(tmp_path, files), as_yaml(manifests.config_map("inline"))
    chart = write_chart(tmp_path / "chart", GREETING, hook(manifests.config_map("hook"), "pre-install,pre-upgrade"))
    globs = [f"{folder}/group/*.yaml"]

    def older():
        k8s.yaml.ConfigFile("file", f"{folder}/file.yaml", resource_prefix="eu")
        k8s.yaml.ConfigGroup("group", globs, [text])
        k8s.kustomize.Directory("site", f"{folder}/site")
        k8s.helm.v3.Chart("chart", k8s.helm.v3.LocalChartOpts(chart, namespace=namespace))

    def newer():
        for member, name, inputs, was in [
            (FILE, "eu-file", {"file": f"{folder}/file.yaml", "resourcePrefix": "eu"}, "yaml:ConfigFile"),
            (GROUP, "group", {"files": globs, "yaml": text}, "yaml:ConfigGroup"),
            (DIRECTORY, "site", {"directory": f"{folder}/site"}, "kustomize:Directory"),
            (CHART, "chart", {"chart": chart, "namespace": namespace}, "helm.sh/v3:Chart"),
        ]:
            declare_component(f"{package}:{member}", name, inputs, aliases=[Alias(type_=f"kubernetes:{was}")])

    stack.up(older)
    deployed = uids(cluster)
    del deployed["hook"]  # The older Chart took it for an ordinary object.
    with cluster.audit.recording() as requests:
        steps = stack.up(newer).steps
    assert [request.verb for request in requests if request.name == "hook" and request.verb != "get"] == ["delete"]
    objects = [step for step in steps if step.type.endswith(":ConfigMap") and step.name != f"{namespace}/hook"]
    assert [step.type for step in objects] == [f"{package}:core/v1:ConfigMap"] * 6
    assert {step.op for step in objects} <= {"same", "update"}
    assert uids(cluster).items() >= deployed.items()
    assert not stack.preview().changes
