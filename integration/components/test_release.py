"""Release, under both versions of Helm."""

import json
import ssl

import pytest

from integration.components.repository import Repository
from integration.components.samples import GREETING, RELEASE, assert_no_leak, write_chart
from integration.harness import manifests
from integration.harness.certificates import Authority
from integration.harness.egress import serving
from integration.harness.manifests import config_map
from integration.harness.plugin import UNKNOWN, PluginError, Secret
from integration.harness.wire import in_the_clear


@pytest.fixture
def provider(make_provider, helm):
    return make_provider(env=helm.env)


def listed(helm):
    return [(each["name"], each["revision"], each["status"]) for each in json.loads(helm("list", "--output=json"))]


def test_the_life_of_a_release(provider, helm, cluster, namespace, tmp_path):
    inputs = {"chart": write_chart(tmp_path / "chart"), "values": {"greeting": Secret("canary-eight")}}
    release = provider.resource("My App", inputs, token=RELEASE)
    assert release.preview(inputs | {"values": {"greeting": UNKNOWN}}).outputs["status"] == UNKNOWN
    assert not listed(helm)

    release.up()
    name = release.outputs["name"]
    assert listed(helm) == [(name, "1", "deployed")]
    assert name.startswith("my-app-")
    assert release.outputs["resourceNames"] == {"ConfigMap/v1": [f"{namespace}/{name}"]}
    release.assert_quiet()

    write_chart(tmp_path / "chart", GREETING + "  edited: 'yes'")
    assert release.up().paths == {"checksum": "update"}
    assert cluster.get(config_map(name))["data"]["edited"] == "yes"

    helm("upgrade", name, inputs["chart"], "--set=greeting=canary-nine")
    assert "values.greeting" in release.refresh().paths
    assert_no_leak("canary-", helm.command_lines, str(list(in_the_clear([release.inputs, release.outputs]))))
    assert release.up({"chart": inputs["chart"]}).op == "update"
    assert cluster.get(config_map(name))["data"]["greeting"] == "hello"

    release.destroy()
    assert not listed(helm)
    assert not cluster.find(config_map(name))


def test_failures(provider, helm, cluster, tmp_path):
    chart = write_chart(tmp_path / "chart", GREETING, manifests.web(image="example.invalid/app:{{ .Values.tag }}"))
    good = {"chart": chart, "name": "app", "values": {"tag": "1"}}
    release = provider.resource("app", good, token=RELEASE)
    with pytest.raises(PluginError, match="helm install failed"):
        release.up(good | {"values": {"tag": "missing"}, "timeout": 1})
    assert release.outputs["status"]["status"] == "failed"
    release.up(good)
    assert listed(helm) == [("app", "2", "deployed")]

    write_chart(tmp_path / "chart", GREETING, manifests.web(replicas=-1))
    with pytest.raises(PluginError, match="rolled back"):
        release.up(good | {"atomic": True, "values": {"greeting": "new"}})
    assert cluster.get(config_map("app"))["data"]["greeting"] == "hello"
    assert release.outputs["status"] | {"revision": 4, "status": "deployed"} == release.outputs["status"]


def test_a_cancelled_install_stays_in_state(provider, helm, cluster, background, tmp_path):
    chart = write_chart(tmp_path / "chart", manifests.web(image="example.invalid/app:missing"))
    release = provider.resource("app", {"chart": chart, "name": "app"}, token=RELEASE)
    installing = background(release.up)
    cluster.wait_for(manifests.web())
    provider.plugin.cancel()
    with pytest.raises(PluginError, match="cancelled"):
        installing.result()
    assert release.outputs["status"]["status"] == "failed"


def test_a_repository_with_its_own_authority(provider, tmp_path):
    authority, repository = Authority(tmp_path), Repository(tmp_path / "served")
    pair, tls = authority.server("127.0.0.1"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pair.certificate, pair.key)
    repository.socket = tls.wrap_socket(repository.socket, server_side=True)
    repository.publish("1.0.0")
    options = {"repo": f"https://{repository.host}"}
    release = provider.resource("app", {"chart": "sample", "repositoryOpts": options}, token=RELEASE)
    with serving(repository):
        with pytest.raises(PluginError, match="unknown authority"):
            release.preview()
        options["caFile"] = str(authority.certificate)
        assert release.preview().inputs["version"] == "1.0.0"
        with pytest.raises(PluginError, match="provenance"):
            release.preview(release.manifest | {"verify": True})


def test_a_release_of_someone_else_is_imported_not_taken(provider, helm, cluster, namespace, repository, tmp_path):
    repository.publish("1.0.0")
    helm("install", "app", "sample", f"--repo={repository.url}", "--set=greeting=theirs")
    inputs = {"chart": "sample", "name": "app", "repositoryOpts": {"repo": repository.url}}
    with pytest.raises(PluginError, match=f"import it with the id {namespace}/app") as refusal:
        provider.create("app", inputs, token=RELEASE)
    assert not refusal.value.partial

    release = provider.import_(RELEASE, f"{namespace}/app")
    expected = {"chart": "sample", "name": "app", "namespace": namespace, "version": "1.0.0"}
    assert release.inputs == expected | {"values": {"greeting": "theirs"}}
    release.assert_quiet()

    repository.publish("1.1.0")
    (editor := tmp_path / "edit").write_text("#!/bin/sh\nsed s/hello/edited/\n")
    editor.chmod(0o755)
    assert "version" in release.up(inputs | {"postrender": str(editor), "lint": True, "forceUpdate": True}).paths
    assert cluster.get(config_map("app"))["data"] == {"greeting": "edited", "version": "1.1.0"}

    helm("uninstall", "app")
    assert release.refresh().op == "delete"


def test_a_release_that_someone_reinstalled_is_theirs(provider, helm, tmp_path):
    inputs = {"chart": write_chart(tmp_path / "chart"), "name": "db"}
    release = provider.create("db", inputs, token=RELEASE)
    stored = release.state
    helm("uninstall", "db")
    helm("install", "db", inputs["chart"], "--set=greeting=theirs")
    with pytest.raises(PluginError, match="installed again outside Pulumi"):
        release.up(inputs | {"values": {"greeting": "ours"}})
    release.destroy()
    release.state = stored
    assert release.refresh().op == "delete"
    assert listed(helm) == [("db", "1", "deployed")]


def test_a_repository_by_name_gets_the_credentials(make_provider, helm, repository, tmp_path):
    repository.publish("1.0.0")
    config, cache = tmp_path / "repositories.yaml", tmp_path / "cache"
    helm("repo", "add", "stable", repository.url, f"--repository-config={config}", f"--repository-cache={cache}")
    repository.login = ("me", "canary-ten")
    settings = {"repositoryConfigPath": str(config), "repositoryCache": str(cache)}
    provider = make_provider({"helmReleaseSettings": settings}, env=helm.env)
    login = {"username": "me", "password": "canary-ten"}
    for chart, options in ("sample", login | {"repo": "stable"}), ("stable/sample", login):
        inputs = {"chart": chart, "repositoryOpts": options}
        assert provider.plugin.check(provider.urn_of(RELEASE, "app"), inputs)["version"] == "1.0.0"
    with pytest.raises(PluginError, match="401"):
        provider.resource("app", {"chart": "stable/sample"}, token=RELEASE).preview()
    assert_no_leak("canary-ten", helm.command_lines, config.read_text())


def test_what_helm_takes_is_taken(provider, cluster, tmp_path):
    """A vendored subchart in another version, and a post-renderer whose path is no single word."""
    wanted = [{"name": "sub", "version": "2.0.0", "repository": ""}]
    chart = write_chart(tmp_path / "chart", dependencies=wanted)
    write_chart(tmp_path / "chart/charts/sub", config_map("sub"), name="sub")
    (editor := tmp_path / "my $HOME tools").write_text("#!/bin/sh\nsed s/hello/edited/\n")
    editor.chmod(0o755)
    provider.create("app", {"chart": chart, "name": "app", "postrender": str(editor)}, token=RELEASE)
    assert cluster.get(config_map("app"))["data"]["greeting"] == "edited"
    assert cluster.find(config_map("sub"))
    assert [each for each in provider.warnings if "another version" in each]
