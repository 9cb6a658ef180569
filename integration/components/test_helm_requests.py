"""What Helm's renderings cost in runs and requests, and that sparing those misses no change."""

import os
from collections import Counter

import pytest

from integration.components.samples import CHART, RELEASE, construct, one_helm, write_chart
from integration.harness.client import ref
from integration.harness.manifests import config_map
from integration.harness.programs import declare_component
from integration.harness.proxy import tunnel_proxy

FINDS = "{{ dig `data` `a` `` (lookup `v1` `ConfigMap` .Release.Namespace `settings`) }}"
DRAWS = config_map("draws", a="{{ randAlpha 9 }}")


def test_a_rendering_asks_for_each_thing_once_and_about_no_object(helm, make_provider, cluster, tmp_path):
    cluster.create(config_map(a="found"))
    # It names none of the words by which a template is known to tell an install from an upgrade.
    release = "{{ range $key, $value := .Release }}{{ if eq (toString $value) `true` }}{{ $key }}{{ end }}{{ end }}"
    chart = write_chart(tmp_path / "chart", config_map("finds", a=FINDS, b=FINDS, release=release), DRAWS)
    (home := tmp_path / "home").mkdir()
    with tunnel_proxy({}) as leads_nowhere:
        proxies = dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy"], leads_nowhere)
        provider = make_provider(env=helm.env | proxies | {"HOME": home, "NO_PROXY": None, "no_proxy": None})
        with cluster.audit.recording(agent="Helm", discovery=True) as helms, cluster.audit.recording() as ours:
            construct(provider, CHART, "app", {"chart": chart})
    assert cluster.get(config_map("finds"))["data"] == {"a": "found", "b": "found", "release": "IsInstall"}
    assert not helms
    # The second time is to see whether deploying has changed it.
    assert [each.name for each in ours if each.verb == "get" and each.resource == "configmaps"] == ["settings"] * 2
    assert "127.0.0.1" not in helm.command_lines
    assert not (home / ".kube").exists()


@pytest.mark.parametrize(
    ("templates", "runs"),
    [
        # A pair without `lookup`, and a pair with it.
        ([config_map("finds", a=FINDS)], 4),
        ([DRAWS], 4),
        # Another pair once it is deployed, since it then finds its own object.
        ([config_map("settings", a=FINDS), DRAWS], 6),
        # Another's object may hide in a random value: a pair without draws for a failure, and one for the next run.
        ([config_map("finds", a=FINDS), DRAWS], 8),
    ],
    ids=["finds", "draws", "finds its own and draws", "finds another's and draws"],
)
def test_how_often_an_install_is_rendered(helm, make_provider, tmp_path, templates, runs):
    construct(make_provider(env=helm.env), CHART, "app", {"chart": write_chart(tmp_path / "chart", *templates)})
    assert helm.command_lines.count("template ") == runs


def test_every_template_sees_an_install(helm, make_provider, cluster, tmp_path):
    """The chart is given as the parent of a folder, as by a program that lives inside it."""
    seen = "{{ .Release.IsInstall }} {{ .Release.IsUpgrade }} {{ .Release.Revision }}"
    files = {
        "program/Pulumi.yaml": "name: inside",
        "values.yaml": {"text": seen},
        f"templates/{'z/' * 20}deep.yaml": config_map("deep", seen=seen),
    }
    through = config_map("tpl", seen="{{ tpl .Values.text . }}"), config_map("library", seen="{{ include `seen` . }}")
    chart = write_chart(tmp_path / "chart", *through, files=files)
    write_chart(tmp_path / "chart/charts/sub", config_map("sub", seen=seen), name="sub")
    helpers = {"templates/_seen.tpl": f'{{{{ define "seen" }}}}{seen}{{{{ end }}}}'}
    write_chart(tmp_path / "chart/charts/library", "", name="library", type="library", files=helpers)
    construct(make_provider(env=helm.env), CHART, "app", {"chart": f"{chart}/program/.."})
    for name in "deep", "tpl", "library", "sub":
        assert cluster.get(config_map(name))["data"] == {"seen": "true false 1"}, name


@one_helm
def test_a_chart_is_rendered_again_only_if_it_could_come_out_differently(helm, make_stack, cluster, tmp_path):
    count = "{{ len (lookup `v1` `Service` .Release.Namespace ``).items }}"
    templates = {
        "draws": DRAWS,
        "finds": config_map("finds", a=FINDS),
        "lists": config_map("lists", a=count),
        "expires": config_map("expires", a=f"{FINDS}{{{{ if now }}}}{{{{ end }}}}"),
        "ages": config_map("ages", a=f"{FINDS}{{{{ if durationRound (toDate `2006` `2001`) }}}}{{{{ end }}}}"),
    }
    charts = {name: write_chart(tmp_path / name, each) for name, each in templates.items()}
    stack = make_stack()
    stack.env["PATH"] = f"{helm.folder}{os.pathsep}{stack.env['PATH']}"

    def program():
        for name, chart in charts.items():
            declare_component(f"kube:{CHART}", name, {"chart": chart})

    def rendered_by(command):
        earlier = helm.command_lines
        run = command(program)
        lines = [each.split() for each in helm.command_lines.removeprefix(earlier).splitlines()]
        return {line[-2] for line in lines if line[0] == "template"}, run.changes

    stack.up(program)
    assert rendered_by(stack.preview) == ({"ages", "expires"}, {})

    cluster.create(config_map(a="new"))
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {"clusterIP": "None"}}
    cluster.create(service)
    assert rendered_by(stack.up) == ({"ages", "expires", "finds", "lists"}, {"update": 4})

    script = helm.folder / "helm"
    script.write_text(script.read_text().replace("exec ", '[ "$1" = version ] && echo v4.99.0 && exit\nexec '))
    assert rendered_by(stack.preview) == (set(charts), {})


@one_helm
def test_a_post_renderer_never_runs_beside_itself(helm, make_provider, tmp_path):
    """Helm's own example of one keeps its input in a file of a fixed name."""
    editor = tmp_path / "edit"
    editor.write_text(f"#!/bin/sh\ncd {tmp_path}\nmkdir busy || touch clashed\nsleep 0.2\ncat\nrmdir busy || true\n")
    editor.chmod(0o755)
    provider = make_provider(env=helm.env)
    construct(provider, CHART, "app", {"chart": write_chart(tmp_path / "a"), "postRenderer": {"command": str(editor)}})
    inputs = {"name": "other", "chart": write_chart(tmp_path / "b"), "postrender": str(editor)}
    provider.create("other", inputs, token=RELEASE).preview(inputs | {"values": {"greeting": "hi"}})
    assert not (tmp_path / "clashed").exists()


def test_a_preview_of_a_release_asks_for_each_thing_once(helm, make_provider, cluster, tmp_path):
    chart = write_chart(tmp_path / "chart", config_map("finds", a=FINDS, b=FINDS, c="{{ .Values.greeting }}"), DRAWS)
    provider = make_provider(env=helm.env)
    release = provider.create("app", {"name": "app", "chart": chart}, token=RELEASE)
    provider.restart()
    with (
        cluster.audit.recording(agent="Helm", discovery=True) as helms,
        cluster.audit.recording(discovery=True) as ours,
    ):
        assert release.preview(release.manifest | {"values": {"greeting": "hi"}}).op == "update"
    assert '"hello" => "hi"' in "\n".join(provider.messages("info"))
    assert not helms
    asked = Counter(each.path for each in ours if each.verb == "get")
    assert any(path.endswith("/configmaps/settings") for path in asked)
    assert set(asked.values()) == {1}


@one_helm
def test_a_release_downloads_its_chart_once(helm, make_provider, repository):
    provider = make_provider(env=helm.env)
    inputs = {"name": "app", "chart": "sample", "repositoryOpts": {"repo": repository.url}}
    release = provider.resource("app", inputs, token=RELEASE)
    for pulls, version in enumerate(["1.0.0", "1.1.0"], start=1):
        repository.publish(version)
        assert release.up().outputs["status"]["version"] == version
        assert helm.command_lines.count("pull ") == pulls


@one_helm
def test_a_backup_of_an_old_record_is_not_the_latest_revision(helm, make_provider, cluster, tmp_path):
    inputs = {"name": "app", "chart": write_chart(tmp_path / "chart")}
    release = make_provider(env=helm.env).create("app", inputs, token=RELEASE)
    record = cluster.get(ref("v1", "Secret", "sh.helm.release.v1.app.v1"))
    labels = record["metadata"]["labels"] | {"status": "superseded"}
    cluster.create(record | {"metadata": {"name": "sh.helm.release.v1.app.v1-backup", "labels": labels}})
    release.up(inputs | {"values": {"greeting": "hi"}})
    assert release.outputs["status"]["revision"] == 2


def test_records_that_only_helm_can_read_give_the_same_status(helm, make_provider, tmp_path):
    """The plugin is told of a database, and the script in front of Helm puts the usual store in its place."""
    inputs = {"name": "app", "chart": write_chart(tmp_path / "chart", appVersion="7")}
    release = make_provider(env=helm.env).create("app", inputs, token=RELEASE)
    status = release.outputs["status"]
    script = helm.folder / "helm"
    script.write_text(script.read_text().replace("exec ", "HELM_DRIVER=secret exec "))
    release.using(make_provider({"helmReleaseSettings": {"driver": "sql"}}, env=helm.env))
    release.up(inputs | {"values": {"greeting": "hi"}})
    assert "status " in helm.command_lines
    assert release.outputs["status"] == status | {"revision": 2}
    assert (status["chart"], status["version"], status["appVersion"]) == ("sample", "1.0.0", "7")
