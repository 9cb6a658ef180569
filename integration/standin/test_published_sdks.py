"""Programs on pulumi-kubernetes' own SDKs, as published, with the stand-in for a plugin."""

import base64
import fcntl
import functools
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pulumi_kubernetes
import pytest

from integration.components.samples import GREETING, hook, write_chart, write_files
from integration.harness import manifests
from integration.harness.client import ref
from integration.harness.launching import PLUGIN, isolated_environment
from integration.harness.plugin import PluginError
from integration.harness.tools import CACHE, tool
from integration.languages.builds import NODE_PACKAGES
from integration.languages.sdks import run
from integration.standin.programs.shop import shop
from integration.standin.way_back import assert_readable

PROGRAMS = Path(__file__).with_name("programs")
GREETED = {
    *("mutable", "patched", "listed", "chart", "release", "quiet"),
    *("old-file", "old-group", "old-site", "old-chart"),
}
FROM_FILES = {"file", "group", "site"}


@pytest.fixture
def shop_settings(cluster, namespace, repository, tmp_path):
    """What the program reads, and the objects that it gets, imports and patches."""
    crd = cluster.install_crd(manifests.crd({"type": "object", "x-kubernetes-preserve-unknown-fields": True}))
    for name, spec in ("imported", {"greeting": "hello"}), ("got", {}), ("theirs", {}):
        cluster.create(manifests.widget(crd, name, **spec), manager="kubectl-client-side-apply")
    for name in "typed", "patched":
        cluster.create(manifests.config_map(name))

    files = {f"{name}.yaml": manifests.config_map(name) for name in ("file", "old-file")}
    for name in "group", "old-group", "site", "old-site":
        files[f"{name}/a.yaml"] = manifests.config_map(name)
    files |= {f"{name}/kustomization.yaml": "resources: [a.yaml]" for name in ("site", "old-site")}
    folder = write_files(tmp_path, files)
    write_chart(tmp_path / "chart", GREETING, hook(manifests.config_map("hook"), "pre-install,pre-upgrade"))

    repository.publish("1.0.0")
    where = [f"--repository-config={folder}/repositories.yaml", f"--repository-cache={folder}/cache"]
    run(tool("helm"), "repo", "add", "shop", repository.url, *where, env=isolated_environment())
    repository.login = username, password = "shop", "not-a-real-one"
    place = {"folder": folder, "kubeconfig": str(cluster.kubeconfig), "namespace": namespace}
    return place | {
        "group": crd["spec"]["group"],
        "repository": repository.url,
        "username": username,
        "password": password,
    }


def in_python(stack, command, settings):
    done = getattr(stack, command)(functools.partial(shop, **settings))
    assert command == "up" or not done.changes, done.output
    return done.output


def in_typescript(stack, command, settings):
    return run("node", compiled_shop(), stack.project, stack.name, command, json.dumps(settings), env=stack.environment)


@functools.cache
def compiled_shop():
    packages = [*NODE_PACKAGES, "@pulumi/kubernetes@4.32.0"]
    (folder := CACHE / "published-sdk").mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        (folder / "package.json").write_text("{}")
        run(
            "npm",
            "install",
            "--no-save",
            "--no-package-lock",
            "--ignore-scripts",
            "--prefer-offline",
            *packages,
            cwd=folder,
        )
        shutil.copy(PROGRAMS / "shop.ts", folder)
        options = "--strict", "--skipLibCheck", "--target", "es2022", "--module", "nodenext"
        run(folder / "node_modules" / ".bin" / "tsc", *options, "shop.ts", cwd=folder)
    return folder / "shop.js"


@pytest.mark.parametrize(("execute", "found_by"), [(in_python, "Pulumi.yaml"), (in_typescript, "PATH")])
def test_a_program_deploys_stays_quiet_updates_and_is_destroyed(
    make_trial, cluster, namespace, shop_settings, tmp_path, execute, found_by
):
    stack = make_trial()
    if found_by == "PATH":
        subprocess.run([PLUGIN, "stand-in", tmp_path / "bin"], check=True, capture_output=True)
        stack.env["PATH"] = f"{tmp_path / 'bin'}{os.pathsep}{stack.env['PATH']}"
        stack.load("")

    def widgets():
        listed = cluster.list(f"{shop_settings['group']}/v1", "Widget")
        return {each["metadata"]["name"]: each["spec"].get("greeting") for each in listed}

    def config_maps():
        listed = (each for each in cluster.list("v1", "ConfigMap") if each["metadata"]["name"] != "kube-root-ca.crt")
        return {each["metadata"]["name"]: each for each in listed}

    def assert_deployed(greeting):
        found = config_maps()
        page = cluster.get(manifests.web())["spec"]["template"]["spec"]["volumes"][0]["configMap"]["name"]
        assert {name for name, each in found.items() if each["data"].get("greeting") == greeting} == {*GREETED, page}
        assert found.keys() >= {*FROM_FILES, "sh.helm.release.v1.release.v1"}
        assert "hook" not in found
        assert base64.b64decode(cluster.get(ref("v1", "Secret", "login"))["data"]["greeting"]).decode() == greeting
        assert widgets() == {"made": greeting, "imported": greeting, "theirs": greeting, "got": None}
        assert cluster.get(ref("v1", "ServiceAccount", "spelt"))
        assert_readable(stack, cluster)
        return found["mutable"]["metadata"]["uid"]

    output = execute(stack, "up", shop_settings | {"greeting": "hello"})
    assert "expected to have version" not in output
    assert shop_settings["password"] not in output
    mutable = assert_deployed("hello")
    assert stack.outputs() == {"got": f"{namespace}/got", "typed": {"a": "1"}, "children": 1, "child": namespace}

    refreshed = stack.refresh()
    assert not refreshed.changes, refreshed.output
    execute(stack, "preview", shop_settings | {"greeting": "hello"})

    execute(stack, "up", shop_settings | {"greeting": "goodbye"})
    assert assert_deployed("goodbye") == mutable

    stack.destroy()
    assert {name: each["data"] for name, each in config_maps().items()} == {"typed": {"a": "1"}, "patched": {"a": "1"}}
    assert widgets() == {"theirs": None, "got": None}


def published_tokens():
    """Those of the objects and patches, from the table by which the SDK finds a resource's class."""
    source = Path(pulumi_kubernetes.__file__).read_text()
    tokens = set(re.findall(r'"(kubernetes:[^":]+:\w+)":', source))
    return sorted(token for token in tokens if not re.match(r"kubernetes:(helm\.sh|yaml|kustomize)/", token))


def test_every_published_type_is_served(make_stand_in, tmp_path):
    """Most versions are gone from any one cluster, so the objects are rendered. Lists are refused there too."""
    provider, tokens = make_stand_in({"renderYamlToDirectory": "rendered"}), published_tokens()
    assert len(tokens) > 400
    for token in tokens:
        _, version, name = token.split(":")
        kind = name.removesuffix("Patch")
        manifest = {"apiVersion": version.removeprefix("core/"), "kind": kind, "metadata": {"name": "one"}}
        if kind.endswith("List"):
            with pytest.raises(PluginError, match="is not one object"):
                provider.create("one", manifest | {"items": []}, token=token)
        else:
            assert provider.create("one", manifest, token=token).outputs["__inputs"]["kind"] == kind
    assert len(list(tmp_path.glob("rendered/*/*.yaml"))) == sum(not token.endswith("List") for token in tokens)


def test_an_object_leaves_a_retired_version_in_place(make_stand_in, cluster):
    provider = make_stand_in()
    web = provider.create("web", manifests.web())
    for stored in web.state.inputs, web.state.outputs:
        stored["apiVersion"] = "apps/v1beta2"
    retired = provider.resource("web", dict(web.inputs), state=web.state)
    assert retired.preview().op == "same"
    retired.refresh()
    assert retired.uid == web.uid
    current = provider.resource("web", manifests.web(image="example.invalid/app:2"), state=retired.state)
    assert (current.up().op, current.uid) == ("update", web.uid)
