"""A Release's inputs, with the meaning that they have in pulumi-kubernetes and the one that they have here."""

import json

import pytest

from integration.components.samples import GREETING, RELEASE, assert_no_leak, hook, one_helm, write_chart
from integration.harness.manifests import config_map
from integration.harness.plugin import PluginError, Secret, State
from integration.harness.programs import declare

EVENTS = ("pre-install", "pre-upgrade", "pre-delete")
STAND_IN_RELEASE = "kubernetes:helm.sh/v3:Release"


@pytest.mark.parametrize(
    ("package", "switch", "expected"),
    [
        ("kubernetes", "disableWebhooks", {"pre-upgrade", "pre-delete"}),
        ("kubernetes", "disableCRDHooks", {"pre-install", "pre-delete"}),
        ("kube", "disableCRDHooks", set()),
    ],
)
def test_the_hook_switches(make_stand_in, make_provider, cluster, tmp_path, package, switch, expected):
    provider = make_provider() if package == "kube" else make_stand_in()
    chart = write_chart(tmp_path / "chart", GREETING, *(hook(config_map(event), event) for event in EVENTS))
    inputs = {"chart": chart, switch: True}
    release = provider.create("app", inputs, token=f"{package}:helm.sh/v3:Release")
    assert release.up(inputs | {"atomic": False, "timeout": 300}).op == "same"
    assert release.preview(inputs | {"timeout": 60}).op == ("same" if package == "kube" else "update")
    release.up(inputs | {"values": {"greeting": "new"}})
    release.destroy()
    assert {event for event in EVENTS if cluster.find(config_map(event))} == expected


def revision(release):
    return release.outputs["status"]["revision"]


@pytest.mark.parametrize("package", ["kube", "kubernetes"])
def test_an_ignored_version_holds_a_local_chart_back(make_stand_in, make_provider, cluster, tmp_path, package):
    provider = make_provider() if package == "kube" else make_stand_in()
    inputs = {"chart": write_chart(tmp_path / "chart"), "name": "app"}
    release = provider.create("app", inputs, token=f"{package}:helm.sh/v3:Release", ignore_changes=("version",))
    write_chart(tmp_path / "chart", version="1.1.0", files={"values.yaml": "greeting: newer"})
    assert (release.up().op, release.refresh().op, release.up().op) == ("same", "same", "same")
    assert (release.outputs["version"], revision(release)) == ("1.0.0", 1)
    assert release.up(ignore_changes=()).op == "update"
    assert cluster.get(config_map("app"))["data"] == {"greeting": "newer", "version": "1.1.0"}


@one_helm
@pytest.mark.parametrize("package", ["kube", "kubernetes"])
def test_an_import_is_no_change_wherever_the_chart_is(make_stand_in, make_provider, helm, namespace, tmp_path, package):
    provider = make_provider() if package == "kube" else make_stand_in()
    folder = write_chart(tmp_path / "charts/first")
    helm("install", "app", folder, "--set=greeting=hi")
    helm("package", folder, f"--destination={tmp_path}")
    release = provider.import_(f"{package}:helm.sh/v3:Release", f"{namespace}/app")
    inputs = {"name": "app", "chart": folder, "values": {"greeting": "hi"}, "createNamespace": True, "timeout": 60}
    assert release.preview(inputs | {"chart": "sample-1.0.0.tgz"}).op == "same"
    for edit in (
        {"values": {"greeting": "other"}},
        {"chart": write_chart(tmp_path / "newer", version="1.1.0")},
        {"chart": write_chart(tmp_path / "other", name="other")},
    ):
        assert release.preview(inputs | edit).op == "update"
    assert (release.up(inputs).op, release.refresh().op, release.up().op) == ("same", "same", "same")
    write_chart(tmp_path / "charts/first", GREETING, config_map("added"))
    assert (release.up().op, revision(release)) == ("update", 2)


DRAWING = """\
{{- $old := lookup "v1" "Secret" .Release.Namespace .Release.Name }}
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}, annotations: {revision: "{{ .Release.Revision }}"}}
data: {kept: {{ dig "data" "kept" (randAlphaNum 12 | b64enc) $old }}}
stringData:
  settings: |
    password: {{ randAlphaNum 12 }}
    mode: fast
"""


@pytest.mark.parametrize(("helm", "upgrades"), [("helm", 0), ("helm3", 3)], indirect=["helm"])
def test_an_import_deploys_what_was_edited_in_a_local_chart(
    make_provider, helm, cluster, namespace, tmp_path, upgrades
):
    def write(drawing=DRAWING, farewell="bye", greeting="hello"):
        probe = hook(config_map("probe-{{ randAlpha 5 | lower }}"), "test")
        part = {"charts/part/Chart.yaml": {"apiVersion": "v2", "name": "part", "version": "1.0.0"}}
        part |= {"charts/part/templates/all.yaml": GREETING, "charts/part/values.yaml": {"greeting": greeting}}
        return write_chart(tmp_path / "chart", drawing, hook(config_map(a=farewell), "pre-delete"), probe, files=part)

    inputs = {"name": "app", "chart": write()}
    for verb in ["install"] + ["upgrade"] * upgrades:
        helm(verb, "app", inputs["chart"])
    release = make_provider().import_(RELEASE, f"{namespace}/app")
    assert release.preview(inputs).op == "same"
    for edit in {"farewell": "adieu"}, {"drawing": DRAWING.replace("    mode: fast\n", "")}:
        write(**edit)
        assert release.preview(inputs).op == "update", edit
    assert release.preview(inputs, ignore_changes=("checksum",)).op == "same"
    write(greeting="edited")
    assert (list(release.up(inputs, ignore_changes=()).paths), release.up().op) == (["checksum"], "same")
    assert cluster.get(config_map("app"))["data"]["greeting"] == "edited"


def test_empty_values_keep_the_last_ones(make_stand_in, cluster, tmp_path):
    def greeting():
        return cluster.get(config_map("app"))["data"]["greeting"]

    provider = make_stand_in()
    bare = {"chart": write_chart(tmp_path / "chart"), "name": "app"}
    release = provider.create("app", bare | {"values": {"greeting": Secret("canary")}}, token=STAND_IN_RELEASE)
    assert release.up(bare | {"description": "second"}).op == "update"
    assert (greeting(), release.outputs["values"]) == ("canary", {"greeting": Secret("canary")})
    assert any("set resetValues" in warning for warning in provider.warnings)

    # pulumi-kubernetes stores the empty values, so that only Helm knows the last ones.
    release.state = State(release.id, release.outputs | {"values": {}}, release.inputs | {"values": {}})
    write_chart(tmp_path / "chart", GREETING, config_map("copy", text="{{ .Values.greeting }}"))
    release.preview()
    assert (release.up().op, greeting()) == ("update", "canary")
    assert_no_leak("canary", *provider.messages())

    release.up(bare | {"resetValues": True})
    assert greeting() == "hello"


@pytest.mark.parametrize(
    ("package", "config", "store"),
    [
        ("kubernetes", {}, "Secret"),
        ("kubernetes", {"helmReleaseSettings": {"driver": "configmap"}}, "ConfigMap"),
        ("kube", {}, "ConfigMap"),
    ],
)
def test_helms_own_driver_variable(make_stand_in, make_provider, cluster, tmp_path, package, config, store):
    provider = (make_provider if package == "kube" else make_stand_in)(config, env={"HELM_DRIVER": "configmap"})
    provider.create("app", {"chart": write_chart(tmp_path / "chart")}, token=f"{package}:helm.sh/v3:Release")
    assert cluster.list("v1", store, labelSelector="owner=helm")


def test_take_ownership_adopts_for_one_release(make_stand_in, cluster, tmp_path):
    uid = cluster.create(config_map("app"))["metadata"]["uid"]
    inputs = {"chart": write_chart(tmp_path / "chart"), "name": "app"}
    release = make_stand_in().resource("app", inputs, token=STAND_IN_RELEASE)
    with pytest.raises(PluginError, match="not part of the Helm release"):
        release.up(inputs | {"takeOwnership": False})
    release.up(inputs | {"takeOwnership": True})
    live = cluster.get(config_map("app"))
    assert (live["metadata"]["uid"], live["data"]["greeting"]) == (uid, "hello")
    assert live["metadata"]["annotations"]["meta.helm.sh/release-name"] == "app"


@one_helm
def test_the_engine_imports_a_release_and_ignores_its_version(make_trial, helm, namespace, tmp_path):
    chart = write_chart(tmp_path / "chart")
    for name in "tool", "option":
        helm("install", name, chart, "--set=greeting=hi")

    def program():
        for name, options in ("tool", {}), ("option", {"import_": f"{namespace}/option"}):
            inputs = {"name": name, "chart": chart, "values": {"greeting": "hi"}, "timeout": 0}
            declare(name, inputs, token=STAND_IN_RELEASE, ignore_changes=["version"], **options)

    stack = make_trial()
    stack.import_(STAND_IN_RELEASE, "tool", f"{namespace}/tool")
    stack.up(program)
    write_chart(tmp_path / "chart", version="1.1.0")
    assert stack.up().changes == {}
    assert [each["revision"] for each in json.loads(helm("list", "--output=json"))] == ["1", "1"]
