"""What becomes of an adoption or an import: its secret values, and its preview under a narrower account."""

import json
import os

import pulumi
import pytest
import yaml

from integration.adopt import samples
from integration.adopt.samples import CHART_PASSWORD, PASSWORD, advice, assert_no_secrets, follow, snapshot
from integration.components.samples import GREETING, RELEASE, one_helm, write_chart
from integration.harness.manifests import config_map, crd, widget
from integration.harness.pod_behaviours import HOLD
from integration.harness.programs import declare
from integration.harness.provider import token_of

# It renders without the value too, so that losing it would go unnoticed.
DRAWS_BY_DEFAULT = """\
apiVersion: v1
kind: Secret
metadata: {name: app}
stringData:
  password: {{ (.Values.auth).password | default (randAlphaNum 20) }}
"""
READER = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]


@pytest.mark.parametrize("helm", ["helm3"], indirect=True)
def test_a_withheld_value_is_kept_or_asked_for(adopt, bare_stack, cluster, helm, tmp_path):
    stack = bare_stack
    chart = write_chart(tmp_path / "chart", DRAWS_BY_DEFAULT, GREETING)
    helm("install", "app", chart, f"--set=greeting=hi,auth.password={CHART_PASSWORD}")
    adopt("--out", stack.folder / "adopted", f"--chart=app={chart}")
    stack.env["PATH"] = f"{helm.folder}{os.pathsep}{stack.env['PATH']}"
    runs = [stack.up(stack.folder / "adopted", diff=True)]
    program = stack.project / "Pulumi.yaml"
    document = yaml.safe_load(program.read_text())
    release = document["resources"]["release-app"]

    def up(**flags):
        program.write_text(yaml.safe_dump(document))
        runs.append(stack.up(diff=True, **flags))
        return runs[-1]

    def values():
        return json.loads(helm("get", "values", "app", "--output=json"))

    write_chart(tmp_path / "chart", DRAWS_BY_DEFAULT, GREETING, version="2.0.0")
    (stack.project / "values/app.yaml").write_text("greeting: welcome")
    release["properties"]["version"] = "2.0.0"
    del release["options"]["import"]
    assert up(refresh=True).changes == {"update": 1}
    wanted = {"greeting": "welcome", "auth": {"password": CHART_PASSWORD}}
    assert values() == wanted

    before = snapshot(cluster)
    ignored = release["options"].pop("ignoreChanges")
    assert "has no value for values.auth.password" in up(check=False).output
    release["options"]["ignoreChanges"] = ignored
    assert "has no value for values.auth.password" in up(check=False, replace=["**release-app"]).output
    assert snapshot(cluster) == before

    stack.destroy()
    assert "has no value for values.auth.password" in up(check=False).output
    follow(f"echo {CHART_PASSWORD} | pulumi config set --secret password", stack)
    release["properties"]["values"]["auth"]["password"] = "${password}"
    up()
    assert values() == wanted
    assert_no_secrets(stack.checkpoint(), *(run.output for run in runs))


def test_a_custom_kind_is_led_to_adopt_and_a_reader_previews_that(adopt, stack, cluster, tmp_path):
    custom = cluster.create(widget(cluster.install_crd(crd())))
    cluster.create(config_map())
    refused = stack.import_(token_of(custom), "one", f"{cluster.namespace}/one", generate_code=True, check=False)
    assert "`pulumi-resource-kube adopt --namespace NAME --out DIR`" in refused.output

    adopt("--out=project", f"--kubeconfig={cluster.account(READER)}", "--context=test")
    stack.configure(kubeconfig=None)
    preview = stack.preview(tmp_path / "project")
    children = preview.changes["create"] - 2
    assert f"adopt {children} objects with no change" in preview.output


def test_what_another_stack_gives_up_comes_in_as_a_secret(adopt, stack, bare_stack, cluster, tmp_path):
    stack.up(lambda: declare("settings", config_map(a=pulumi.Output.secret(CHART_PASSWORD))))
    cluster.create(config_map("other"))
    before = snapshot(cluster)
    said = adopt("--out=project").stdout
    assert "Bring one in before you remove it" in said
    with (tmp_path / "file").open("w") as file:
        assert "may be secret" in adopt("--manifest=ConfigMap/settings", status=1, stdout=file).stderr

    bare_stack.load(tmp_path / "project")
    follow(advice(said, "ConfigMap/settings", "To bring it in"), bare_stack)
    program = bare_stack.project / "Pulumi.yaml"
    program.write_text(f"{program.read_text()}  {advice(said, 'ConfigMap/settings', 'and add to resources')}\n")
    run = bare_stack.up(diff=True)
    stack.destroy()
    assert snapshot(cluster) == before
    assert_no_secrets(said, run.output, bare_stack.checkpoint())


def test_the_import_option_shows_no_credential_and_takes_a_custom_kind(stack, cluster, namespace):
    definition = cluster.install_crd(crd())
    cluster.create(widget(definition))
    cluster.create(samples.with_variable("web", f"postgres://shop:{PASSWORD}@db"))

    def program():
        declared = samples.with_variable("web", pulumi.Output.secret(f"postgres://shop:{PASSWORD}@db"))
        declare("web", declared, import_=f"{namespace}/web")
        declare("one", widget(definition), import_=f"{namespace}/one")

    run = stack.up(program, diff=True)
    assert run.ops["one"] == "import"
    assert "example.invalid/app:1" in run.output
    assert_no_secrets(run.output, run.event_log, stack.checkpoint())
    stack.assert_quiet()


@one_helm
def test_an_unready_object_and_a_large_number_come_in_as_advised(
    adopt, bare_stack, make_provider, cluster, helm, tmp_path
):
    huge = widget(cluster.install_crd(crd()), size=2**53 + 1)
    cluster.node.steer(HOLD)
    before = [cluster.create(each)["metadata"]["uid"] for each in (huge, samples.with_variable("web", "plain"))]
    said = adopt("--out=project").stdout
    assert "Put it in a Helm release" in said
    assert "pulumi.com/skipAwait. Remove it once they are" in said
    bare_stack.up(tmp_path / "project")

    cluster.node.release()
    file = bare_stack.project / "manifests" / "deployment" / "web.yaml"
    web = yaml.safe_load(file.read_text())
    del web["metadata"]["annotations"]["pulumi.com/skipAwait"]
    file.write_text(yaml.safe_dump(web))
    bare_stack.up()
    inputs = {"chart": write_chart(tmp_path / "chart", huge), "name": "app", "takeOwnership": True}
    make_provider(env=helm.env).create("app", inputs, token=RELEASE)
    assert [cluster.get(each)["metadata"]["uid"] for each in (huge, web)] == before
    assert cluster.get(huge)["spec"]["size"] == 2**53 + 1
