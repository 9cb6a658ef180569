"""Stacks that pulumi-kubernetes deployed, carried on by the stand-in with their programs unedited."""

import json
import os
import runpy
import shutil
from pathlib import Path

import pulumi_kubernetes as k8s
import pytest
import yaml
from pulumi import ProviderResource, ResourceOptions

from integration.harness import manifests
from integration.harness.client import ref
from integration.lifecycle.recorded import restore
from integration.lifecycle.samples import containers, managers, uid
from integration.standin.way_back import assert_readable, objects_in

SERVICE = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}"


@pytest.fixture
def recordings():
    if not (folder := os.environ.get("KUBE_TEST_SWITCHING")):
        pytest.skip("KUBE_TEST_SWITCHING names no folder of stacks recorded from pulumi-kubernetes")
    return Path(folder)


@pytest.fixture
def trial_on(recordings, plane, make_trial):
    def make(**config):
        kubeconfig = plane.kubeconfig_for(namespace="default")
        kubeconfig.write_text(kubeconfig.read_text().replace('"test"', '"local"'))
        return make_trial({"kubeconfig": None, "namespace": None} | config, env={"KUBECONFIG": kubeconfig})

    return make


def objects_program(*, has_patch, edited=False):
    """The program of the two stacks of objects."""

    def program():
        # The recorded provider has no version, which the SDK's class would add.
        config, core = {"context": "local"}, k8s.core.v1
        explicit = k8s.Provider("explicit", **config) if edited else ProviderResource("kubernetes", "explicit", config)
        core.Namespace("team", metadata={"name": "team"})
        core.ConfigMap("generated", data={"a": "1"})
        core.ConfigMap("settings", ResourceOptions(provider=explicit), metadata={"name": "settings"}, data={"a": "1"})
        core.Secret("login", metadata={"name": "login"}, string_data={"password": "not-a-real-one"})

        spec = manifests.web(image=f"example.invalid/app:{1 + edited}")["spec"]
        spec["template"]["spec"]["containers"][0]["resources"] = {"requests": {"cpu": "0.5", "memory": "1024Mi"}}
        labels = {"keep": "1"} if edited else {"keep": "1", "drop": "1"}
        k8s.apps.v1.Deployment("web", metadata={"name": "web", "labels": labels}, spec=spec)

        spec = manifests.crd()["spec"] | {"group": "example.com"}
        spec["versions"][0]["schema"]["openAPIV3Schema"]["x_kubernetes_preserve_unknown_fields"] = True
        crd = k8s.apiextensions.v1.CustomResourceDefinition(
            "widgets", metadata={"name": "widgets.example.com"}, spec=spec
        )
        k8s.apiextensions.CustomResource(
            "one", "example.com/v1", "Widget", {"size": 1 + edited}, {"name": "one"}, ResourceOptions(depends_on=[crd])
        )
        k8s.yaml.v2.ConfigGroup("group", yaml=SERVICE)
        if has_patch:
            core.NamespacePatch(
                "note", metadata={"name": "default", "labels": {"other" if edited else "note": "patched"}}
            )
        if edited:
            core.Secret("added", string_data={"a": "b"})

    return program


@pytest.mark.parametrize("mode", ["server-side", "client-side"])
def test_a_stack_of_objects_goes_on_and_can_go_back(recordings, plane, trial_on, mode):
    server_side = mode == "server-side"
    stack = trial_on(enableServerSideApply=server_side)
    objects = restore(recordings / mode, plane, stack)
    recorded = objects_in(stack)

    first = stack.preview(objects_program(has_patch=server_side))
    assert not first.changes, first.output
    assert (first.warnings, sum("is standing in" in each.message for each in first.diagnostics)) == ([], 1)

    run = stack.up(objects_program(has_patch=server_side, edited=True))
    assert run.changes == {"update": 3 + server_side, "create": 1}
    assert "standing in" not in run.output
    assert_readable(stack, plane, recorded)
    assert [uid(plane.get(obj)) for obj in objects] == [uid(obj) for obj in objects]
    deployment = plane.get(manifests.web())
    assert containers(deployment)[0]["image"] == "example.invalid/app:2"
    assert "drop" not in deployment["metadata"]["labels"]
    assert len([name for name in managers(deployment) if name.startswith("pulumi")]) == 1

    stack.assert_quiet()
    assert_readable(stack, plane, recorded)
    stack.destroy()
    assert [obj["metadata"]["name"] for obj in objects if plane.find(obj)] in ([], ["default"])
    assert plane.get(ref("v1", "Namespace", "default"))["metadata"]["labels"].keys() == {"kubernetes.io/metadata.name"}


def test_a_stack_of_components_and_releases_goes_on_and_can_go_back(recordings, plane, trial_on, monkeypatch):
    stack, folder = trial_on(), recordings / "components"
    objects = restore(folder, plane, stack)
    recorded, releases = objects_in(stack), stored_releases(stack)
    files = shutil.copytree(folder / "files", stack.project / "files", copy_function=shutil.copyfile)
    monkeypatch.chdir(stack.project)  # The older components read their files in the program's own process.

    first = stack.preview(runpy.run_path(folder / "program.py")["program"])
    assert not first.changes, first.output
    assert first.warnings == []

    for name in "old-file.yaml", "new-file.yaml":
        manifest = yaml.safe_load((files / name).read_text())
        (files / name).write_text(json.dumps(manifests.merged(manifest, {"metadata": {"labels": {"edited": "yes"}}})))
    for name, old, new in [
        ("chart/templates/settings.yaml", "labels:", "annotations: {edited: 'yes'}\n  labels:"),
        ("site/kustomization.yaml", "configMapGenerator", "commonAnnotations: {edited: 'yes'}\nconfigMapGenerator"),
    ]:
        (files / name).write_text((files / name).read_text().replace(old, new))
    source = (folder / "program.py").read_text()
    (stack.project / "edited.py").write_text(source.replace('chart="./files/chart"', 'chart="files/chart"'))
    assert stack.up(runpy.run_path("edited.py")["program"]).changes == {"update": 7}
    config_maps = [obj for obj in objects if obj["kind"] == "ConfigMap"]
    assert [uid(plane.get(obj)) for obj in config_maps] == [uid(obj) for obj in config_maps]
    assert all("edited" in json.dumps(plane.get(obj)["metadata"]) for obj in config_maps)

    for then in (lambda: None), stack.assert_quiet:
        then()
        assert_readable(stack, plane, recorded)
        for name, release in stored_releases(stack).items():
            kept = json.loads(release["outputs"]["__inputs"]["plaintext"])
            assert (kept["chart"], kept["name"]) == ("files/chart", releases[name]["inputs"]["name"])
            assert kept.items() >= (releases[name]["inputs"] | {"chart": "files/chart"}).items()
    stack.destroy()
    assert not [obj for obj in objects if plane.find(obj)]


def stored_releases(stack):
    return {name: each for name, each in stack.resources(show_secrets=True).items() if each["type"].endswith("Release")}
