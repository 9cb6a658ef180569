"""Each test provokes a message about a provider, its machine or a read, does just what it says, and passes."""

import re
import socket

import pytest

from integration.components.samples import GROUP, as_yaml, construct, write_files
from integration.harness.cluster import unique
from integration.harness.manifests import annotated, config_map, crd, merged, widget
from integration.harness.plugin import Secret
from integration.harness.wire import SIGNATURE
from integration.lifecycle.test_existing_objects import EXISTING, LIST, listed, naming
from integration.lifecycle.test_remedies import MAP, refusal

ARCHIVE = {SIGNATURE: "0def7320c3a5731c473e5ecbe6d01bc7", "path": "files"}


@pytest.fixture
def nowhere():
    """A loopback address at which nobody listens."""
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{deaf.getsockname()[1]}"


def test_an_existing_object(provider, make_provider, cluster, tmp_path):
    good = naming(config_map())
    theirs = provider.resource("theirs", good, token=EXISTING)
    refusal("Check its name and whatever makes it", theirs.up, timeout=0.5)
    cluster.create(config_map())
    refusal("Declare it, with apiVersion, kind and metadata.name", provider.import_, EXISTING, "settings")
    theirs.up()

    has_a = "jsonpath={.data.a}"
    cluster.create(config_map("private"))
    by_advice = {
        "Move it to metadata.annotations": (good | {"waitFor": has_a}, annotated(good, waitFor=has_a)),
        "pass it through unsecret": (naming(config_map(Secret("private"))), naming(config_map("private"))),
    }
    for advice, (bad, mended) in by_advice.items():
        refusal(advice, theirs.up, bad)
        theirs.up(mended)
    refusal("call listObjects", theirs.up, good | {"metadata": {"labels": {"a": "b"}}})
    assert listed(provider, "v1", "ConfigMap", namespace=cluster.namespace)

    refusal("Give it another provider", theirs.using(make_provider({"renderYamlToDirectory": "out"})).up, good)
    theirs.using(provider).up()


def test_a_listing(provider, cluster):
    cluster.create(config_map())
    refusal("Leave it out", listed, provider, "v1", "Namespace", namespace="default")
    assert listed(provider, "v1", "Namespace")
    refusal("Use one of index:listObjects", provider.plugin.invoke, "kube:index:list", {})
    assert provider.plugin.invoke(LIST, {"apiVersion": "v1", "kind": "ConfigMap"})

    for advice, token, query, paging in [
        ("Leave it out", "kube:core/v1:Namespace", {"namespace": "default"}, {}),
        ("Use .*labelSelector", MAP, {"labels": "a"}, {}),
        ("Start the list again", MAP, {}, {"continuation_token": "stale"}),
    ]:
        refusal(advice, provider.plugin.list, token, query, **paging)
        assert provider.plugin.list(token, {"labelSelector": "!a"})


def test_inputs_that_no_object_can_have(provider, cluster):
    resource = provider.resource("settings", config_map(a=ARCHIVE))
    refusal("Pass text", resource.up)
    resource.up(config_map(a="text"))

    refusal("Use one of .*ConfigGroup", construct, provider, "yaml/v2:Group", "app", {"objs": [config_map("a")]})
    construct(provider, GROUP, "app", {"objs": [config_map("a")]})

    one = widget(cluster.install_crd(crd()))
    twice = one | {"otherFields": {"spec": one["spec"]}}
    refusal("Remove one", construct, provider, "apiextensions.k8s.io:CustomResource", "one", twice)
    provider.restart()
    construct(provider, "apiextensions.k8s.io:CustomResource", "one", merged(twice, {"spec": None}))
    assert cluster.get(one)["spec"] == one["spec"]


def test_a_folder_that_cannot_be_written(make_provider, tmp_path):
    (tmp_path / "file").touch()
    resource = make_provider({"renderYamlToDirectory": "file"}).resource("settings", config_map())
    refusal("Check renderYamlToDirectory", resource.up)

    (tmp_path / "out").mkdir()
    (tmp_path / "out/1-manifest").symlink_to(tmp_path)
    message = refusal("Remove it", resource.using(make_provider({"renderYamlToDirectory": "out"})).up)
    (tmp_path / message.partition(" is a link")[0]).unlink()
    resource.up()


def test_a_blank_kubeconfig_beside_a_blank_variable(make_provider, cluster, tmp_path):
    (tmp_path / ".kube").mkdir()
    (tmp_path / ".kube/config").write_text(cluster.kubeconfig_for().read_text())
    blank = {"HOME": tmp_path, "KUBECONFIG": ""}
    refusal("leave the setting out and unset the variable", make_provider, {"kubeconfig": ""}, env=blank)
    make_provider({"kubeconfig": None}, env={"HOME": tmp_path}).create("settings", config_map())


def test_a_provider_edit_that_cannot_be_judged(provider, make_provider, cluster, nowhere):
    down = cluster.kubeconfig_for(server=f"https://{nowhere}")
    message = refusal("Mend that.*old settings with a clusterIdentifier", provider.diff_config, kubeconfig=down)
    mended = cluster.kubeconfig_for(server=cluster.server.replace("127.0.0.1", "localhost"))
    assert not provider.diff_config(kubeconfig=mended).replaces

    consenting = make_provider(env={re.search(r"(\w+)=true", message)[1]: "true"})
    assert not consenting.diff_config(kubeconfig=down).replaces

    assert not provider.diff_config(clusterIdentifier="old").replaces
    assert make_provider({"clusterIdentifier": "old"}).diff_config(kubeconfig=down, clusterIdentifier="new").replaces


def test_a_cluster_that_is_gone(stack, cluster, tmp_path, nowhere):
    def point(**connection):
        (tmp_path / "kubeconfig").write_text(cluster.kubeconfig_for(**connection).read_text())

    point()
    stack.configure(kubeconfig=tmp_path / "kubeconfig")
    stack.up({name: config_map(name) for name in ("first", "second")})

    point(proxy_url=f"http://{nowhere}")
    assert "drop its resources with `pulumi state delete`" in stack.destroy(check=False).output
    stack.pulumi("state", "delete", stack.resources()["first"]["urn"], "--yes")

    point(server=f"https://{nowhere}")
    stack.env[re.search(r"set (\w+)=true", stack.destroy(check=False).output)[1]] = "true"
    stack.destroy()
    assert not stack.resources()


def test_a_kind_that_nothing_says_how_to_wait_for(make_provider, cluster):
    definition = crd()
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["x-kubernetes-preserve-unknown-fields"] = True
    blue = widget(cluster.install_crd(definition)) | {"status": {"phase": "Blue"}}
    unsure = make_provider({"awaitAll": True})
    resource = unsure.create("one", blue)
    assert "for its whole kind in the setting waitRules" in unsure.warnings[-1]

    rule = {"group": definition["spec"]["group"], "kind": "Widget", "waitFor": unsure.warnings[-1].split()[-1]}
    refusal("Join the two", make_provider, {"waitRules": [rule, rule | {"failWhen": "condition=Failed"}]})
    told = make_provider({"waitRules": [rule | {"failWhen": "condition=Failed"}]})
    resource.using(told).up(merged(blue, {"spec": {"size": 2}}))
    assert not told.warnings


def test_a_kind_that_a_typed_package_leaves_out(provider, cluster, tmp_path):
    group = f"3{unique('scale')}.example.com"
    definition = merged(crd(), {"metadata": {"name": f"widgets.{group}"}, "spec": {"group": group}})
    write_files(tmp_path, {"crds.yaml": as_yaml(crd(), definition)})
    provider.plugin.parameterize("-n", "widgets", tmp_path / "crds.yaml")
    member = re.search(r"Use kube:(\S+) for it", provider.warnings[-1])[1]
    one = widget(cluster.install_crd(definition))
    construct(provider, member, "one", one)
    assert cluster.find(one)
