"""renderYamlToDirectory."""

import json
import stat

import pytest
import yaml

from integration.components.samples import CHART, GREETING, GROUP, RELEASE, hook, job, write_chart
from integration.harness import manifests
from integration.harness.manifests import config_map
from integration.harness.plugin import PluginError, Secret
from integration.harness.programs import declare, declare_component


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "rendered"


@pytest.fixture
def provider(make_provider, folder):
    return make_provider({"renderYamlToDirectory": str(folder), "kubeconfig": None, "namespace": None})


def files(folder):
    return sorted(str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file())


def test_a_whole_stack_with_a_cluster_at_hand(make_stack, cluster, folder, tmp_path):
    crd = manifests.crd(scope="Cluster")
    group = crd["spec"]["group"]
    chart = write_chart(tmp_path / "chart", GREETING, hook(job("prepare"), "pre-install"), hook(job("check"), "test"))

    def program():
        declare("login", config_map("login") | {"kind": "Secret", "data": None, "stringData": {"a": Secret("y")}})
        declare_component(f"kube:{GROUP}", "widgets", {"objs": [manifests.widget(crd), crd]})
        declare_component(f"kube:{CHART}", "chart", {"chart": chart, "includeHooks": True})
        declare("release", {"chart": chart, "name": "release"}, token=RELEASE)

    config = {"renderYamlToDirectory": str(folder), "kubeconfig": None, "namespace": "team"}
    stack = make_stack(config, env={"KUBECONFIG": cluster.kubeconfig})
    mark = cluster.audit.mark()
    stack.preview(program)
    assert not folder.exists()

    assert any("in clear" in warning for warning in stack.up().warnings)
    assert files(folder) == [
        f"0-crd/apiextensions.k8s.io_v1-customresourcedefinition-default-widgets.{group}.yaml",
        "1-manifest/batch_v1-job-team-prepare.yaml",
        "1-manifest/helm.sh_v3-release-team-release.yaml",
        f"1-manifest/{group}_v1-widget-default-one.yaml",
        "1-manifest/v1-configmap-team-chart.yaml",
        "1-manifest/v1-secret-team-login.yaml",
    ]
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.rglob("*")} == {0o600, 0o700}
    release = yaml.safe_load_all((folder / files(folder)[2]).read_text())
    assert [each["metadata"]["name"] for each in release] == ["release", "prepare"]
    stack.assert_quiet()
    stack.destroy()
    assert not files(folder)
    assert not [each for agent in ("pulumi", "Helm") for each in cluster.audit.since(mark, agent=agent, discovery=True)]


def test_kubectl_applies_what_the_program_declared(provider, cluster, folder):
    data = {"a": "y", "b": "1e3", "c": "0o7", "on": "2024-03-09", "e": "two\nlines\u0085😀"}
    provider.create("settings", config_map(**data))
    cluster.kubectl("apply", "--dry-run=server", "--recursive", f"--filename={folder}", "--namespace=default")
    printed = cluster.kubectl("patch", "--local", "--type=json", "--patch=[]", "-ojson", "-Rf", folder)
    assert json.loads(printed)["data"] == data


def test_a_file_follows_its_resource(provider, folder):
    settings = provider.create("settings", config_map())
    [file] = (folder / "1-manifest").iterdir()
    file.write_text("edited")
    settings.refresh()
    assert settings.up().op == "update"
    settings.assert_quiet()
    settings.up(replace=True)
    assert yaml.safe_load(file.read_text())["data"] == {"a": "1"}

    provider.restart()
    assert settings.up(config_map("renamed")).op == "replace"
    assert files(folder) == ["1-manifest/v1-configmap-default-renamed.yaml"]
    with pytest.raises(PluginError, match="settings is rendered to"):
        provider.create("twin", config_map("renamed"))


def test_nothing_is_written_outside(provider, folder, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    with pytest.raises(PluginError, match="must not be"):
        provider.create("climbing", config_map("../../outside/a"))
    provider.create("odd", config_map("..\\a\n" + "b" * 300))
    (folder / "1-manifest/v1-configmap-default-settings.yaml").symlink_to(outside / "target")
    provider.create("settings", config_map())
    (folder / "0-crd").rmdir()
    (folder / "0-crd").symlink_to(outside)
    with pytest.raises(PluginError, match="leads out of renderYamlToDirectory"):
        provider.create("widgets", manifests.crd())
    assert (len(files(folder)), files(outside)) == (2, [])


def test_another_spelling_of_the_folder_replaces_nothing(provider, folder):
    assert not provider.diff_config(renderYamlToDirectory=f"{folder}/../{folder.name}/").replaces
    assert provider.diff_config(renderYamlToDirectory=f"{folder}-new").replaces
