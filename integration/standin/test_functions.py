"""The functions behind the older components, and the globs of the newer ones."""

import json

import pytest

from integration.components.samples import FILE, GROUP, as_yaml, construct, hook, job, write_chart, write_files
from integration.harness import manifests
from integration.harness.plugin import PluginError

ROLE = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "role"}}
FACTS = manifests.config_map(
    "facts",
    namespace="{{ .Release.Namespace }}",
    version="{{ .Capabilities.KubeVersion.Version }}",
    extra="{{ .Capabilities.APIVersions.Has `example.com/v9` }}",
    served="{{ .Capabilities.APIVersions.Has `apps/v1/Deployment` }}",
    found="{{ len (lookup `v1` `Namespace` `` `default`) }}",
)


def template(provider, **options):
    result = provider.plugin.invoke(
        "kubernetes:helm:template", {"jsonOpts": json.dumps({"release_name": "app"} | options)}
    )
    return {obj["metadata"]["name"]: obj for obj in result["result"]}


def test_decode_leaves_objects_as_they_are_written(make_stand_in):
    provider = make_stand_in()
    nameless = {"apiVersion": "v1", "kind": "ConfigMap"}
    listed = {"apiVersion": "v1", "kind": "List", "items": [manifests.config_map("item")]}
    written = [manifests.config_map(), ROLE, nameless, listed]
    text = as_yaml(*written, "# nothing", "not: an object")
    assert provider.plugin.invoke("kubernetes:yaml:decode", {"text": text}) == {"result": written}
    assert ["lacks an apiVersion or a kind" in warning for warning in provider.warnings] == [True]

    written[0]["metadata"]["namespace"] = "team"
    assert (
        provider.plugin.invoke("kubernetes:yaml:decode", {"text": text, "defaultNamespace": "team"})["result"]
        == written
    )


def test_template_takes_the_options_of_the_older_chart(make_stand_in, cluster, tmp_path):
    provider, crd = make_stand_in(), manifests.crd(scope="Cluster")
    templates = FACTS, ROLE, manifests.widget(crd), hook(job("seed"), "pre-install"), hook(job("check"), "test")
    chart = write_chart(tmp_path / "chart", *templates, files={"crds/widgets.yaml": crd})

    plain = template(provider, path=chart)
    assert plain.keys() == {"facts", "role", "one", "seed", crd["metadata"]["name"]}
    assert not any("namespace" in obj["metadata"] for obj in plain.values())
    version = cluster.request("GET", "/version")["gitVersion"]
    expected = {"namespace": "default", "version": version, "extra": "false", "served": "true", "found": "0"}
    assert plain["facts"]["data"] == expected

    placed = template(provider, path=chart, namespace="team", include_test_hook_resources=True)
    assert {name for name, obj in placed.items() if obj["metadata"].get("namespace") == "team"} == {
        "facts",
        "seed",
        "check",
    }

    chosen = template(
        provider, path=chart, kube_version="v1.30.1", api_versions=["example.com/v9"], skip_crd_rendering=True
    )
    assert chosen.keys() == {"facts", "role", "one", "seed"}
    assert chosen["facts"]["data"] == expected | {"version": "v1.30.1", "extra": "true", "served": "false"}


@pytest.mark.parametrize(
    ("token", "inputs", "message"),
    [
        ("yaml:decode", {"text": "a: [1"}, "the manifest, line"),
        ("helm:template", {"jsonOpts": "[]"}, "jsonOpts: must be a JSON object"),
        ("helm:template", {"jsonOpts": '{"path": "absent"}'}, "there is no chart at"),
        ("helm:template", {"jsonOpts": '{"chart": "a", "repo": "https://example.invalid"}'}, "as fetchOpts.repo"),
        ("kustomize:directory", {"directory": "absent"}, "there is no folder absent"),
        ("yaml:encode", {}, "there is no function yaml:encode"),
    ],
)
def test_bad_input_is_explained(make_stand_in, token, inputs, message):
    with pytest.raises(PluginError, match=message):
        make_stand_in().plugin.invoke(f"kubernetes:{token}", inputs)


def test_globs_match_what_they_match_in_go(make_stand_in, tmp_path):
    paths = {"top": "top", "hidden": "a/.hidden", "one": "a/one", "deep": "a/b/deep", "star": "c/*", "x": "c/x"}
    write_files(tmp_path, {f"files/{path}.yaml": manifests.config_map(name) for name, path in paths.items()})
    provider = make_stand_in({"renderYamlToDirectory": "rendered"})

    def names(member, **inputs):
        provider.restart()
        return {child.inputs["metadata"]["name"] for child in construct(provider, member, "app", inputs)}

    assert names(GROUP, files=["files/**/[^x*].yaml", "files/**/*[ne].yaml", "files/*.yml"]) == {"hidden", "one"}
    assert sum("no file matches files/*.yml" in warning for warning in provider.warnings) == 1
    assert names(FILE, file=r"files/c/\*.yaml") == {"star"}
