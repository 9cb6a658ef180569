"""The few lines in which a Chart, a Release and a group sum up their change."""

import hashlib
import json

import pulumi
import pytest

from integration.components.samples import CHART, GREETING, GROUP, RELEASE, one_helm, write_chart, write_files
from integration.components.test_release_conversion import as_chart, as_release
from integration.harness import manifests
from integration.harness.client import ref
from integration.harness.plugin import PluginError, Secret
from integration.harness.programs import declare, declare_component

TEMPLATES = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  labels: {helm.sh/chart: "sample-{{ .Chart.Version }}"}
spec:
  replicas: 2
  selector: {matchLabels: {app: {{ .Release.Name }} }}
  template:
    metadata:
      labels: {app: {{ .Release.Name }} }
    spec:
      containers:
      - name: app
        image: "example.invalid/app:{{ .Chart.Version }}"
        resources: {limits: {memory: {{ .Values.memory | default "1Gi" }} }}
        env:
        - {name: LOUD, value: {{ .Values.password | upper | quote }} }
        - {name: ONCE, value: ONCE_VALUE }
        - {name: LEVEL, value: {{ .Values.level | quote }} }
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
  labels: {helm.sh/chart: "sample-{{ .Chart.Version }}"}
stringData: {token: {{ randAlphaNum 20 | quote }} }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-migrate
  annotations: {helm.sh/hook: pre-upgrade}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: step, image: "example.invalid/step:{{ .Chart.Version }}"}]
"""
CONTAINER = "spec.template.spec.containers[app]"


@pytest.fixture
def charts(tmp_path):
    """Only the first makes the variable ONCE of the password."""
    derived = "{{ .Values.password | sha1sum | trunc 9 | quote }}"
    return (
        write_chart(tmp_path / "1", TEMPLATES.replace("ONCE_VALUE", derived), version="1.0.0"),
        write_chart(tmp_path / "2", TEMPLATES.replace("ONCE_VALUE", "constant"), version="1.0.1"),
    )


def summaries(run):
    return {text.split(" will")[0]: text for each in run.diagnostics if " will:" in (text := each.message)}


def test_each_sums_up_its_change(stack, charts, namespace):
    def program(chart, password, level, *objs):
        def run():
            values = {"password": pulumi.Output.secret(password), "level": level}
            declare_component(f"kube:{CHART}", "chart", {"chart": chart, "values": values})
            declare("release", {"chart": chart, "name": "release", "values": values}, token=RELEASE)
            declare_component(f"kube:{GROUP}", "group", {"objs": list(objs)})

        return run

    stack.up(program(charts[0], "canary-one", "info", manifests.config_map(a="1"), manifests.config_map("old")))
    assert not summaries(stack.preview())

    run = stack.preview(
        program(charts[1], "canary-two", "debug", manifests.config_map(a="2"), manifests.config_map("new"))
    )
    said = summaries(run)
    assert said["ConfigGroup group"].strip().splitlines()[1:] == [
        f"  create ConfigMap {namespace}/new",
        f'  update ConfigMap {namespace}/settings: data.a: "1" => "2"',
        f"  delete ConfigMap {namespace}/old",
    ]
    for name, subject in ("chart", "Chart chart"), ("release", f"helm upgrade of {namespace}/release"):
        assert sorted(line.strip() for line in said[subject].strip().splitlines()[1:]) == [
            "change 2 version labels in 2 objects",
            f"run the hook Job {namespace}/{name}-migrate: spec.template.spec.containers[step].image: "
            '"example.invalid/step:1.0.0" => "example.invalid/step:1.0.1"',
            f'{CONTAINER}.env[LEVEL].value: "info" => "debug"',
            f"{CONTAINER}.env[LOUD].value changes (value hidden)",
            f'{CONTAINER}.env[ONCE].value becomes "constant" (old value hidden)',
            f'{CONTAINER}.image: "example.invalid/app:1.0.0" => "example.invalid/app:1.0.1"',
            f"update Deployment {namespace}/{name}, which restarts 2 pods:",
            f"update Secret {namespace}/{name}: data.token gets a new random value",
        ]
    assert "This will" not in run.output
    assert "canary" not in run.output.lower()
    assert hashlib.sha1(b"canary-one").hexdigest()[:9] not in run.output


@one_helm
@pytest.mark.parametrize("declared", [as_chart, as_release])
def test_an_object_that_is_dropped_is_said_to_stay_only_if_it_does(
    make_stack, helm, cluster, namespace, tmp_path, declared
):
    stack = make_stack(env=helm.env)
    policy = "helm.sh/resource-policy"
    keep = {"metadata": {"annotations": {policy: "keep"}}}
    objects = {name: manifests.config_map(name) for name in ("plain", "by-hand", "by-chart", "unsaid")}
    objects |= {name: manifests.merged(objects[name], keep) for name in ("by-chart", "unsaid")}
    stack.up(declared(write_chart(tmp_path / "whole", GREETING, *objects.values())))
    cluster.patch(objects["by-hand"], keep)
    cluster.patch(objects["unsaid"], {"metadata": {"annotations": {policy: None}}})

    said = stack.preview(declared(write_chart(tmp_path / "less"))).output
    stack.up()
    verbs = {name: "keep" if cluster.find(each) else "delete" for name, each in objects.items()}
    assert (verbs["plain"], verbs["by-hand"], verbs["by-chart"]) == ("delete", "keep", "keep")
    assert all(f"{verb} ConfigMap {namespace}/{name}" in said for name, verb in verbs.items()), said


@one_helm
def test_a_release_hides_what_others_wrote_and_explains_mistakes(make_provider, helm, cluster, charts, tmp_path):
    provider = make_provider(env=helm.env)

    def inputs(**values):
        return {
            "chart": charts[1],
            "name": "app",
            "skipAwait": True,
            "values": {"password": "a", "level": "a"} | values,
        }

    release = provider.create("app", inputs(), token=RELEASE)
    cluster.kubectl("set", "env", "deployment/app", "LEVEL=canary")
    release.preview(inputs(level="b"))
    assert 'env[LEVEL].value becomes "b" (old value hidden)' in str(provider.messages("info"))

    with pytest.raises(PluginError, match=r'limits\.memory: "512MB" is not a quantity\. Did you mean 512M or 512Mi'):
        release.preview(inputs(memory="512MB"))
    with pytest.raises(PluginError, match=r"limits\.memory: is not a quantity") as caught:
        release.preview(inputs(memory=Secret("731MB")))
    assert "731M" not in caught.value.message

    widget = manifests.widget(cluster.install_crd(manifests.crd()))
    provider.create("one", widget)  # It waits until discovery has the kind.
    misspelt = widget | {"kind": "Widgt"}
    with pytest.raises(PluginError, match="Did you mean `kind: Widget`"):
        release.preview(inputs() | {"chart": write_chart(tmp_path / "3", misspelt)})


FINDS = '{{ (lookup "v1" "Secret" .Release.Namespace "login").data.password | default "" | b64dec }}'


@one_helm
@pytest.mark.parametrize(
    ("value", "files"),
    [
        (None, {"charts/sub/templates/all.yaml": json.dumps(manifests.config_map(url="URL")).replace("URL", FINDS)}),
        (
            '{{ include "found" . }}',
            {"charts/sub/templates/_all.tpl": '{{ define "found" }}' + FINDS + "{{ end }}"},
        ),
        ('{{ tpl (.Files.Get "url") . }}', {"url": FINDS}),
        ("{{ tpl .Values.url . }}", {"values.yaml": f"url: '{FINDS}'"}),
    ],
    ids=["subchart", "library", "file", "value"],
)
def test_a_release_hides_what_any_part_of_its_old_chart_found(make_provider, helm, cluster, tmp_path, value, files):
    cluster.create(ref("v1", "Secret", "login") | {"stringData": {"password": "canary"}})
    template = json.dumps(manifests.config_map(url="URL")).replace("URL", value) if value else "# nothing"
    old = write_chart(tmp_path / "old", template, files=files)
    if (tmp_path / "old/charts").exists():
        write_files(
            tmp_path / "old/charts/sub", {"Chart.yaml": {"apiVersion": "v2", "name": "sub", "version": "1.0.0"}}
        )
    new = write_chart(tmp_path / "new", manifests.config_map(url="plain"), version="2.0.0")
    provider = make_provider(env=helm.env)
    release = provider.create("app", {"chart": old, "name": "app"}, token=RELEASE)
    assert cluster.get(manifests.config_map())["data"]["url"] == "canary"

    release.preview({"chart": new, "name": "app"})

    assert 'data.url becomes "plain" (old value hidden)' in str(provider.messages("info"))
    assert "canary" not in str(provider.messages("info"))
