"""Each test provokes a message about a Helm release or a chart, does just what it says, and passes."""

import base64
import json
import os
import re
import shlex
import signal
import subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from integration.components.samples import (
    CHART,
    DIRECTORY,
    FILE,
    GREETING,
    GROUP,
    RELEASE,
    as_yaml,
    construct,
    hook,
    job,
    one_helm,
    write_chart,
    write_files,
)
from integration.components.test_release_succession import drawing_chart, running
from integration.harness.client import ref
from integration.harness.egress import serving
from integration.harness.launching import isolated_environment
from integration.harness.manifests import config_map, crd, merged, widget
from integration.harness.plugin import Secret
from integration.harness.pod_behaviours import CRASH, HOLD
from integration.harness.programs import declare, declare_component
from integration.harness.tools import search_path, tool
from integration.lifecycle.samples import bind, claim, is_intact, uid
from integration.lifecycle.test_remedies import refusal
from pulumi_resource_kube.helm.archives import LARGEST_CHART_BYTES

pytestmark = one_helm

KEPT = merged(claim(), {"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}})


@pytest.fixture
def provider(make_provider, helm):
    return make_provider(env=helm.env)


@pytest.fixture
def release_of(tmp_path_factory):
    def inputs(*templates, **others):
        chart = write_chart(tmp_path_factory.mktemp("chart"), GREETING, *templates)
        return {"chart": chart, "name": "app", "skipAwait": True} | others

    return inputs


@pytest.mark.parametrize("edit", ["upgrade", "rename"])
def test_a_claim_that_helm_would_delete(provider, cluster, release_of, edit):
    release = provider.create("app", release_of(claim()), token=RELEASE)
    bind(cluster, claim())
    without = release_of() if edit == "upgrade" else release_of(name="other")
    refusal("first upgrade to a chart that gives those objects the annotation .*: keep", release.up, without)
    for step in release_of(KEPT), without:
        provider.restart()
        release.up(step)
    assert is_intact(cluster, claim())


def test_a_claim_that_is_a_hook(provider, cluster, release_of):
    hooked = hook(KEPT, "pre-install,pre-upgrade")
    release = provider.create("app", release_of(hooked), token=RELEASE)
    data = bind(cluster, claim())
    upgrade = release_of(hooked, values={"greeting": "new"})
    assert "keep" not in refusal("a chart that no longer has those that are hooks", release.up, upgrade)
    release.up(release_of(values={"greeting": "new"}))
    assert cluster.get(data) == data


def test_a_name_that_helm_has_given_to_another_release(provider, helm, release_of):
    inputs = release_of()
    helm("install", "app", inputs["chart"])
    message = refusal("import it with the id", provider.create, "app", inputs, token=RELEASE)
    provider.import_(RELEASE, re.search(r"with the id (\S+)\.", message)[1]).up(inputs)


def test_a_name_that_the_replaced_release_has(provider, release_of):
    release = provider.create("app", release_of(), token=RELEASE)
    provider.restart()
    refusal("set its deleteBeforeReplace option", release.up, replace=True)
    release.up(replace=True, delete_before_replace=True)


@pytest.mark.parametrize("way", ["import", "uninstall"])
def test_a_release_that_was_installed_again(provider, helm, release_of, way):
    inputs = release_of()
    release = provider.create("app", inputs, token=RELEASE)
    id = release.id
    helm("uninstall", "app")
    helm("install", "app", inputs["chart"])
    edited = inputs | {"values": {"greeting": "new"}}
    refusal("Run `pulumi refresh`, then import or uninstall it", release.up, edited)
    release.refresh()
    assert "To manage it, import it" in provider.warnings[-1]
    if way == "import":
        release = provider.import_(RELEASE, id)
    else:
        helm("uninstall", "app")
    release.up(edited)


def test_objects_that_are_not_the_releases(provider, make_provider, helm, cluster, release_of):
    cluster.create(config_map())
    release = provider.resource("app", release_of(config_map()), token=RELEASE)
    refusal("set kube:upsertExistingObjects for one run", release.up)
    release.using(make_provider({"upsertExistingObjects": True}, env=helm.env)).up()

    renamed = release.manifest | {"name": "other"}
    provider.restart()
    refusal("set the deleteBeforeReplace option", release.using(provider).up, renamed)
    release.up(renamed, delete_before_replace=True)


def test_a_hook_whose_name_is_taken(provider, cluster, release_of):
    cluster.create(config_map("seed"))
    inputs = release_of(hook(config_map("seed"), "pre-install"))
    refusal("Rename or delete one of the two", construct, provider, CHART, "app", inputs)
    cluster.delete(config_map("seed"))
    provider.restart()
    construct(provider, CHART, "app", inputs)


def test_a_post_renderer_that_is_a_command_line(provider, release_of, tmp_path):
    (program := tmp_path / "unchanged").write_text("#!/bin/sh\ncat\n")
    program.chmod(0o755)
    release = provider.resource("app", release_of(postrender=f"{program} -"), token=RELEASE)
    refusal("Give postrender an executable's path", release.up)
    release.up(release_of(postrender=str(program)))

    inputs = release_of(name="chart", postRenderer={"command": f"{program} -"})
    refusal("an executable's path, and args the rest", construct, provider, CHART, "chart", inputs)
    construct(provider, CHART, "chart", inputs | {"postRenderer": {"command": str(program), "args": ["-"]}})


def test_a_release_that_was_renamed(stack, helm, release_of):
    inputs = release_of()
    stack.up(lambda: declare("old", inputs, token=RELEASE))
    old = stack.resources()["old"]["urn"]
    assert "give it an alias" in stack.up(lambda: declare("new", inputs, token=RELEASE), check=False).output
    assert not stack.up(lambda: declare("new", inputs, token=RELEASE, aliases=[old])).changes


def test_a_release_that_the_run_replaces_is_no_leftover(stack, helm, release_of):
    inputs = merged(release_of(), {"name": None})
    stack.up(lambda: declare("app", inputs, token=RELEASE))
    preview = stack.preview(replace=stack.resources()["app"]["urn"])
    assert preview.step("app").op == "replace" and "leftover" not in preview.output


def test_a_machine_with_no_helm(provider, make_provider, release_of, tmp_path):
    release = make_provider(env={"PATH": str(tmp_path)}).resource("app", release_of(), token=RELEASE)
    refusal("Install Helm 3 or 4 and put it on PATH", release.up)
    release.using(provider).up()


def test_bad_inputs_of_a_release(provider, release_of, repository):
    repository.publish("1.0.0")
    good, published = release_of(), {"chart": "sample", "repositoryOpts": {"repo": repository.url}}
    by_advice = {
        "Did you mean values": (good | {"value": {}}, good | {"values": {}}),
        "Use .*version": (good | {"xyz": "1.0.0"}, good),
        "Give a chart's folder": (good | {"chart": ""}, good),
        "pass it through unsecret": (good | {"name": Secret("private")}, good | {"name": "private"}),
        "Leave the secret out of it": (good | {"description": Secret("word")}, good | {"description": "plain"}),
        "set repositoryOpts.repo": ({"chart": "sample"}, published),
        "Check repositoryOpts": (published | {"repositoryOpts": {"repo": f"{repository.url}/wrong"}}, published),
    }
    for index, (advice, (bad, mended)) in enumerate(by_advice.items()):
        release = provider.resource(f"app{index}", bad, token=RELEASE)
        refusal(advice, release.preview)
        release.preview(mended)


def test_a_source_that_is_for_another_component(provider, release_of, tmp_path):
    chart = release_of()["chart"]
    files = {
        "k/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [a.yaml]"
    }
    write_files(tmp_path, files | {"k/a.yaml": config_map("a"), "plain/b.yaml": config_map("b")})
    by_advice = {
        "as a kustomize Directory": (tmp_path / "k/kustomization.yaml", DIRECTORY, {"directory": str(tmp_path / "k")}),
        "in a ConfigGroup, as in": (tmp_path / "plain", GROUP, {"files": [str(tmp_path / "plain/*.yaml")]}),
        "as a Chart": (f"{chart}/templates/all.yaml", CHART, {"chart": chart}),
    }
    for index, (advice, (file, member, inputs)) in enumerate(by_advice.items()):
        refusal(advice, construct, provider, FILE, f"file{index}", {"file": str(file)})
        assert construct(provider, member, f"app{index}", inputs)

    listed = {"apiVersion": "v1", "kind": "ConfigMapList", "items": [config_map("c")]}
    refusal("pass it to a ConfigGroup", provider.create, "list", listed)
    assert construct(provider, GROUP, "list", {"objs": [listed]})


def run_command(message):
    """The first that the message gives, in a shell whose own kubeconfig leads to no cluster."""
    line = re.search(r"`((HELM_DRIVER=|helm |kubectl ).*?)`", message)[1]
    environment = isolated_environment({"PATH": search_path("helm", "kubectl"), "KUBECONFIG": os.devnull})
    subprocess.run(["/bin/sh", "-c", line], env=environment, check=True, capture_output=True)


def test_a_command_reaches_the_providers_cluster_and_driver(make_provider, helm, cluster, release_of):
    file = cluster.kubeconfig_for()
    file.write_text(json.dumps(json.loads(file.read_text()) | {"current-context": "another"}))
    config = {"context": "test", "helmReleaseSettings": {"driver": "configmap"}}
    provider, inputs = make_provider(config, kubeconfig=file, env=helm.env), release_of(claim())
    provider.create("app", inputs, token=RELEASE)

    inline = make_provider(config, kubeconfig=file.read_text(), env=helm.env)
    refusal("--kubeconfig KUBECONFIG_OF_THIS_CLUSTER", inline.create, "app", inputs, token=RELEASE)
    provider.restart()
    run_command(
        refusal("removes it, with its objects.*may hold data.*/data", provider.create, "app", inputs, token=RELEASE)
    )
    provider.create("app", inputs, token=RELEASE)


def test_a_takeover_that_was_killed_keeps_what_it_took(make_provider, helm, cluster, background, tmp_path):
    provider = make_provider({"upsertExistingObjects": True}, env=helm.env)
    inputs = {"chart": drawing_chart(tmp_path / "chart", claim()), "name": "app"}
    cluster.node.steer(HOLD)
    construct(provider, CHART, "app", inputs | {"skipAwait": True})
    data, before = bind(cluster, claim()), running(cluster)
    release = provider.resource("app", inputs, token=RELEASE)
    installing = background(release.up)
    cluster.wait_for(ref("v1", "Secret", "sh.helm.release.v1.app.v1"))
    provider.plugin.process.signal_group(signal.SIGKILL)
    assert installing.exception()
    provider.restart()
    cluster.node.release()

    run_command(refusal("keeps its objects.*An uninstall deletes .*/data", release.up))
    release.up()
    assert is_intact(cluster, data) and running(cluster) == before


def test_hooks_that_fail_or_are_not_run(stack, provider, cluster, tmp_path):
    seeding = {"chart": write_chart(tmp_path / "seeding", GREETING, hook(config_map("seed"), "pre-install"))}
    construct(provider, CHART, "first", seeding | {"includeHooks": False})
    assert "Set includeHooks to run them" in provider.warnings[-1]
    construct(provider, CHART, "second", seeding | {"includeHooks": True})
    assert cluster.find(config_map("seed"))

    farewells = hook(job("before"), "pre-delete"), hook(job("after"), "post-delete")
    chart = write_chart(tmp_path / "leaving", GREETING, *farewells)
    stack.up(lambda: declare_component(f"kube:{CHART}", "app", {"chart": chart}))
    cluster.node.steer(CRASH)
    for _ in farewells:
        errors = "".join(stack.destroy(check=False).errors)
        stack.pulumi(*shlex.split(re.search(r"run `pulumi (state delete .*?)`", errors)[1]), "--yes")
    stack.destroy()
    assert not cluster.find(config_map("app"))


def test_a_secret_for_a_post_renderer(make_provider, helm, cluster, release_of, tmp_path):
    (tmp_path / "greet").write_text('#!/bin/sh\nsed "s/hello/$GREETING/"\n')
    (tmp_path / "greet").chmod(0o755)
    provider = make_provider(env=helm.env | {"GREETING": "private"})
    inputs = release_of(postRenderer={"command": str(tmp_path / "greet")})
    with_args = merged(inputs, {"postRenderer": {"args": [Secret("private")]}})
    refusal("read it from a variable or a file", construct, provider, CHART, "app", with_args)
    construct(provider, CHART, "app", inputs)
    assert cluster.get(config_map("app"))["data"]["greeting"] == "private"


def test_a_secret_that_the_template_does_not_quote(provider, tmp_path):
    def inputs(template):
        return {
            "chart": write_chart(tmp_path / "chart", template),
            "name": "app",
            "values": {"greeting": Secret("*word")},
        }

    release = provider.resource("app", inputs(GREETING.replace("greeting | quote", "greeting")), token=RELEASE)
    refusal("that the template quotes it", release.up)
    release.up(inputs(GREETING))


def test_a_value_that_the_chart_never_names(provider, cluster, release_of):
    release = provider.resource("app", release_of(values={"xyz": "hi"}), token=RELEASE)
    release.preview()
    assert "Check its spelling" in provider.warnings[-1]
    release.preview(release_of(values={"greting": "hi"}))
    release.up(release_of(values={re.search(r"Did you mean (\w+)", provider.warnings[-1])[1]: "hi"}))
    assert cluster.get(config_map("app"))["data"]["greeting"] == "hi"


def test_a_dependency_in_another_version(provider, repository, tmp_path):
    def top(version, **options):
        needs = [{"name": "sample", "version": version, "repository": repository.url}]
        return {
            "chart": write_chart(tmp_path / "top", config_map(), name="top", dependencies=needs),
            "name": "app",
        } | options

    for version in "1.0.0", "2.0.0":
        repository.publish(version)
    release = provider.resource("app", top("1.0.0", dependencyUpdate=True), token=RELEASE)
    release.preview()
    release.preview(top("2.0.0"))
    assert "Set dependencyUpdate to fetch the other" in "".join(provider.warnings)
    release.preview(top("2.0.0", dependencyUpdate=True))
    assert [each.name for each in (tmp_path / "top/charts").iterdir()] == ["sample-2.0.0.tgz"]


def test_a_number_that_pulumi_would_round(provider, cluster, tmp_path):
    inexact = 2**53 + 1
    large = widget(cluster.install_crd(crd()), size=inexact)
    chart = write_chart(tmp_path / "chart", large)
    refusal("deploy the object in a Helm Release", construct, provider, CHART, "app", {"chart": chart})
    provider.create("app", {"chart": chart}, token=RELEASE)
    assert cluster.get(large)["spec"]["size"] == inexact

    refusal("Put it in quotes", construct, provider, GROUP, "text", {"yaml": as_yaml(config_map(a=inexact))})
    construct(provider, GROUP, "text", {"yaml": as_yaml(config_map(a=str(inexact)))})


def test_a_takeover_with_another_edit(make_provider, helm, cluster, tmp_path):
    provider = make_provider({"upsertExistingObjects": True}, env=helm.env)
    inputs = {"chart": drawing_chart(tmp_path / "chart"), "name": "app", "skipAwait": True}
    construct(provider, CHART, "app", inputs)
    before = running(cluster)
    release = provider.resource("app", inputs, token=RELEASE)
    release.preview(inputs | {"values": {"greeting": "hi"}})
    assert "change only the type in this update" in "".join(provider.warnings)
    release.up(inputs)
    assert running(cluster) == before


def test_a_release_whose_successor_failed(provider, make_provider, helm, cluster, release_of):
    release = provider.create("app", release_of(config_map()), token=RELEASE)
    adopting = make_provider({"upsertExistingObjects": True}, env=helm.env)
    successor = adopting.resource("settings", merged(config_map(), {"metadata": {"labels": {"a": "not valid"}}}))
    refusal("Invalid value", successor.up)
    refusal("Mend what stopped those, and update again", release.using(adopting).destroy)
    successor.up(config_map())
    release.destroy()
    assert uid(cluster.get(config_map())) == successor.uid


@pytest.mark.parametrize("installed", ["kustomize", "kubectl"])
def test_a_machine_with_no_kustomize(make_provider, helm, tmp_path, installed):
    files = {"kustomization.yaml": "resources: [a.yaml]", "a.yaml": config_map()}
    inputs = {"directory": write_files(tmp_path / "app", files)}
    provider = make_provider(env={"PATH": str(tmp_path)})
    refusal("Install it, or kubectl", construct, provider, DIRECTORY, "app", inputs)
    (tmp_path / installed).symlink_to(tool(installed))
    assert construct(provider, DIRECTORY, "app", inputs)


def test_a_repository_by_its_url_in_a_function(provider, repository):
    def template(**options):
        options |= {"chart": "sample", "release_name": "app"}
        return provider.plugin.invoke("kube:helm:template", {"jsonOpts": json.dumps(options)})

    repository.publish("1.0.0")
    refusal("Give a URL as fetchOpts.repo", template, repo=repository.url)
    assert template(fetch_opts={"repo": repository.url})["result"]


class GitServer(BaseHTTPRequestHandler):
    """Git's own backend, behind a password."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers["Authorization"] != f"Basic {base64.b64encode(b'me:private').decode()}":
            self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
            return
        path, _, query = self.path.partition("?")
        request = {"REQUEST_METHOD": self.command, "PATH_INFO": path, "QUERY_STRING": query}
        request |= {"CONTENT_TYPE": self.headers["Content-Type"], "GIT_PROJECT_ROOT": self.server.root}
        environment = isolated_environment(request | {"GIT_HTTP_EXPORT_ALL": "1"})
        reply = subprocess.run(["git", "http-backend"], input=body, env=environment, capture_output=True, check=True)
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply.stdout)

    do_POST = do_GET


def test_a_git_url_with_a_password(make_provider, helm, tmp_path):
    files = {"app.git/kustomization.yaml": "resources: [a.yaml]", "app.git/a.yaml": config_map()}
    write_files(tmp_path, files | {".gitconfig": "[user]\nname = test\nemail = test@example.invalid"})
    home = helm.env | {"HOME": tmp_path}

    def git(*arguments):
        subprocess.run(["git", *arguments], cwd=tmp_path / "app.git", env=isolated_environment(home), check=True)

    for arguments in "init --quiet", "add .", "commit --quiet --message=first":
        git(*arguments.split())
    provider = make_provider(env=home)
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), GitServer)) as server:
        server.root, url = tmp_path, f"http://127.0.0.1:{server.server_port}/app.git"
        with_password = {"directory": Secret(url.replace("//", "//me:private@"))}
        refusal("through a credential helper", construct, provider, DIRECTORY, "app", with_password)
        git("config", "--global", "credential.helper", "!printf 'username=me\\npassword=private\\n'; :")
        assert construct(provider, DIRECTORY, "app", {"directory": url})


def test_a_chart_with_files_that_it_does_not_need(provider, release_of):
    inputs = release_of()
    for number in range(LARGEST_CHART_BYTES // 2**22 + 1):
        with Path(inputs["chart"], f"{number}.bin").open("wb") as file:
            file.truncate(2**22)
    release = provider.resource("app", inputs, token=RELEASE)
    refusal("List in .helmignore", release.preview)
    Path(inputs["chart"], ".helmignore").write_text("*.bin")
    release.preview()
