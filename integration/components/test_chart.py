"""Chart: where it comes from, what it sees, and what stays secret."""

import hashlib
import json
import sys

import pytest

from integration.components.samples import CHART, GREETING, assert_no_leak, construct, hook, program, write_chart
from integration.harness import manifests
from integration.harness.manifests import config_map, merged
from integration.harness.plugin import PluginError, Secret
from integration.harness.wire import in_the_clear


def test_repositories_registries_and_urls(helm, make_provider, repository):
    for version in "1.0.0", "1.1.0":
        repository.publish(version)
    repository.login = ("reader", "canary password")
    login = {"username": "reader", "password": Secret("canary password")}
    in_repository = {"chart": "sample", "repositoryOpts": login | {"repo": repository.url}}
    sources = {
        "latest": (in_repository, "1.1.0"),
        "chosen": (in_repository | {"version": "~1.0"}, "1.0.0"),
        "url": ({"chart": f"{repository.url}/sample-1.0.0.tgz", "repositoryOpts": login}, "1.0.0"),
        "archive": ({"chart": str(repository.folder / "sample-1.1.0.tgz")}, "1.1.0"),
        "oci": (
            {"chart": f"oci://{repository.host}/charts/sample", "version": "1.0.0", "plainHttp": True}
            | {"repositoryOpts": login},
            "1.0.0",
        ),
    }
    provider = make_provider(env=helm.env)
    for name, (inputs, version) in sources.items():
        [child] = construct(provider, CHART, name, inputs)
        assert child.outputs["data"] == {"greeting": "hello", "version": version}
    assert_no_leak("canary password", helm.command_lines)

    with pytest.raises(PluginError, match=r"cannot read the chart repository .*401"):
        construct(provider, CHART, "refused", {"chart": "sample", "repositoryOpts": {"repo": repository.url}})
    with pytest.raises(PluginError, match=r"cannot fetch the chart sample from .*9\.0\.0"):
        construct(provider, CHART, "absent", in_repository | {"version": "9.0.0"})


SEEING = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: seen}
data:
  version: {{ .Capabilities.KubeVersion.Minor | quote }}
  served: {{ .Capabilities.APIVersions.Has "apps/v1/Deployment" | quote }}
  removed: {{ .Capabilities.APIVersions.Has "extensions/v1beta1" | quote }}
  found: {{ (lookup "v1" "ConfigMap" .Release.Namespace "settings").data.a | quote }}
  greeting: {{ .Values.greeting | default "dropped" }}
  text: {{ .Values.text | toJson }}
  edited: "no"
"""


def test_capabilities_lookup_values_dependencies_and_a_post_renderer(helm, make_provider, cluster, tmp_path):
    cluster.create(config_map(a="from the cluster"))
    crd = cluster.delete_later(manifests.crd())
    write_chart(tmp_path / "part", GREETING, name="part")
    needs = [{"name": "part", "version": "1.0.0", "repository": "file://../part"}]
    chart = write_chart(
        tmp_path / "chart", SEEING, manifests.widget(crd), files={"crds/a.yaml": crd}, dependencies=needs
    )
    edit = ["-c", "import sys; print(sys.stdin.read().replace(\"edited: 'no'\", 'edited: once'))"]
    inputs = {"chart": chart, "values": {"greeting": None, "text": "y"}}
    inputs["postRenderer"] = {"command": sys.executable, "args": edit}
    provider = make_provider(env=helm.env | {"HELM_KUBECONTEXT": "another"})
    with pytest.raises(PluginError, match="Set dependencyUpdate"):
        construct(provider, CHART, "app", inputs)

    children = construct(provider, CHART, "app", inputs | {"dependencyUpdate": True})
    assert sorted(child.outputs["metadata"]["name"] for child in children) == [
        "app",
        "one",
        "seen",
        crd["metadata"]["name"],
    ]
    assert not any("annotations" in child.inputs["metadata"] for child in children)
    assert cluster.get(config_map("seen"))["data"] == {
        "version": str(cluster.version[1]),
        "served": "true",
        "removed": "false",
        "found": "from the cluster",
        "greeting": "dropped",
        "text": "y",
        "edited": "once",
    }


def test_a_template_error_names_the_file_and_hides_the_secret(provider, tmp_path):
    chart = write_chart(tmp_path, "{{ fail .Values.password }}")
    with pytest.raises(PluginError, match=r"templates/all.yaml:1.*\[secret\]"):
        construct(provider, CHART, "app", {"chart": chart, "values": {"password": Secret("canary")}})


def test_a_secret_value_stays_secret(make_stack, cluster, namespace, tmp_path):
    password = ".Values.password"
    chart = write_chart(
        tmp_path,
        config_map("clear", url=f"db://u:{{{{ {password} }}}}@db", mode="readable"),
        config_map("derived", a=f"{{{{ b64enc {password} }}}}", b=f"{{{{ sha256sum {password} }}}}"),
        config_map("login") | {"kind": "Secret", "data": {"password": f"{{{{ b64enc {password} }}}}"}},
    )
    stack = make_stack()
    for canary in "canary-six", "canary-seven":
        run = stack.up(program(CHART, chart=chart, values={"password": Secret(canary)}), skip_preview=False, diff=True)
        state = json.dumps(stack.export())
        for hidden in "canary-six", canary, hashlib.sha256(canary.encode()).hexdigest():
            assert_no_leak(hidden, run.output, state)
        assert cluster.get(config_map("clear"))["data"]["url"] == f"db://u:{canary}@db"
    stored = stack.resources()[f"app:{namespace}/clear"]["outputs"]
    assert (stored["metadata"]["name"], stored["data"]["mode"]) == ("clear", "readable")


def test_a_crd_that_moves_and_then_leaves(stack, cluster, tmp_path):
    crd = cluster.delete_later(manifests.crd())
    kept = merged(config_map("kept"), {"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}})
    stack.up(program(CHART, chart=write_chart(tmp_path, crd, kept)))
    widget = cluster.create(manifests.widget(crd))

    write_chart(tmp_path, kept, files={"crds/widgets.yaml": crd})
    assert not stack.up().changes

    (tmp_path / "crds/widgets.yaml").unlink()
    refused = stack.up(check=False)
    assert not refused.ok
    assert "1 " in refused.errors[0]
    assert "PULUMI_K8S_ALLOW_DATA_LOSS" in refused.output
    assert cluster.find(widget)

    cluster.delete(widget)
    stack.destroy()
    assert (bool(cluster.find(crd)), bool(cluster.find(kept))) == (False, True)


def test_what_derives_from_a_secret_is_hidden_even_when_the_name_does_too(provider, tmp_path):
    named = config_map("c-{{ .Values.password | sha256sum | trunc 6 }}", loud="{{ .Values.password | upper }}")
    counted = config_map("counted", doubled="n{{ mul .Values.pin 2 }}")
    values = {"password": Secret("canary-ten"), "pin": Secret(1234567)}
    children = construct(provider, CHART, "app", {"chart": write_chart(tmp_path, named, counted), "values": values})
    shown = str([in_the_clear(child.outputs) for child in children])
    assert "counted" in shown
    assert "CANARY-TEN" not in shown
    assert "2469134" not in shown


def test_what_derives_from_a_secret_of_any_form_is_hidden(provider, tmp_path):
    values = {"float": 3.14159, "cyrillic": "пароль", "signs": "!@#$%", "large": 2.0**60, "switch": True}
    data = {name: f"{{{{ toString .Values.{name} | sha256sum }}}}" for name in values}
    chart = write_chart(tmp_path, config_map(plain="readable", **data))
    [child] = construct(provider, CHART, "app", {"chart": chart, "values": Secret(values)})
    assert {key for key, item in child.outputs["data"].items() if isinstance(item, Secret)} == values.keys()


@pytest.mark.parametrize("post_renderer", [None, {"command": "cat"}])
def test_a_file_in_a_crds_folder_is_no_hook(helm, make_provider, cluster, tmp_path, post_renderer):
    own, of_part = (cluster.delete_later(hook(manifests.crd(), events)) for events in ("crd-install", "pre-install"))
    write_chart(tmp_path / "app/charts/part", config_map("part"), name="part", files={"crds/deep/b.yaml": of_part})
    files = {"crds/a.yaml": own, "templates/crds/c.yaml": hook(config_map("test"), "test")}
    inputs = {"chart": write_chart(tmp_path / "app", files=files), "postRenderer": post_renderer}
    children = construct(make_provider(env=helm.env), CHART, "app", inputs)
    names = {child.outputs["metadata"]["name"] for child in children}
    assert names == {"app", "part", own["metadata"]["name"], of_part["metadata"]["name"]}


@pytest.mark.parametrize(
    "repeated",
    [
        {"env": [{"name": "MODE", "value": "stock"}, {"name": "MODE", "value": "mine"}]},
        {"ports": [{"name": "http", "containerPort": 80}, {"name": "metrics", "containerPort": 80}]},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_a_list_may_repeat_a_key(provider, cluster, tmp_path, repeated):
    def having(image, **fields):
        web = manifests.annotated(manifests.web(image=image), skipAwait="true")
        web["spec"]["template"]["spec"]["containers"][0] |= fields
        return web

    [(name, items)] = repeated.items()
    [child] = construct(provider, CHART, "app", {"chart": write_chart(tmp_path, having("a:1", **repeated))})
    for image, expected in ("a:1", items), ("a:2", items), ("a:3", items[1:]), ("a:4", items[1:]), ("a:5", items):
        child.up(having(image, **{name: expected}))
        [container] = cluster.get(child.outputs)["spec"]["template"]["spec"]["containers"]
        assert container["image"] == image
        assert [merged(item, {"protocol": None}) for item in container[name]] == expected
        child.assert_quiet()


def test_a_chart_takes_over_from_helm(helm, make_provider, cluster, tmp_path):
    web = manifests.web()
    web["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "MODE", "value": "stock"}]
    helm("install", "app", chart := write_chart(tmp_path / "chart", web))
    installed = cluster.get(web)["metadata"]["uid"]
    provider = make_provider({"upsertExistingObjects": True}, env=helm.env)
    [child] = construct(provider, CHART, "app", {"chart": chart})
    child.up(manifests.web(image="example.invalid/app:2"))
    live = cluster.get(web)
    [container] = live["spec"]["template"]["spec"]["containers"]
    assert (live["metadata"]["uid"], container["image"], container.get("env")) == (
        installed,
        "example.invalid/app:2",
        None,
    )
