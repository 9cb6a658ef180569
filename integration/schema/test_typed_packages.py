"""Packages of typed CRDs, from `pulumi package add` to objects in the cluster."""

import json
import sys
import textwrap
from pathlib import Path

import pytest
import yaml

from integration.harness import manifests
from integration.harness.client import ref
from integration.harness.plugin import Plugin, PluginError
from integration.languages.builds import DRIVERS, python_sdk
from integration.languages.sdks import run

AWKWARD = Path(__file__).with_name("awkward_crd.yaml")
GADGETS = "odd-things.example.com/v1"


def schema_for(*arguments, **launch):
    with Plugin(**launch) as plugin:
        package = plugin.parameterize(*arguments)
        return plugin.schema(subpackage_name=package.name, subpackage_version=package.version)


def assert_accepted(stack, schema):
    (file := stack.folder / "typed.json").write_text(json.dumps(schema))
    assert stack.pulumi("schema", "check", file).output == ""


def test_a_python_extension_follows_the_kube_provider_and_takes_over_an_untyped_object(
    stack, cluster, namespace, tmp_path
):
    cluster.install_crd(yaml.safe_load(AWKWARD.read_text()))
    stack.up({"one": ref(GADGETS, "Gadget", "one") | {"spec": {"size": 1}}})
    before = cluster.get(ref(GADGETS, "Gadget", "one"))
    imported = cluster.create(ref(GADGETS, "Gadget", "two") | {"spec": {"size": 3}})
    stack.import_(f"kube:{GADGETS}:Gadget", "two", f"{namespace}/two")
    schema = schema_for("-n", "odd", AWKWARD)
    assert_accepted(stack, schema)
    program = """
        import pulumi
        from pulumi_odd.oddthings.v1 import Gadget, GadgetSpecAction

        spec = {"size": 2, "port": "http", "class_": "a", "max_age": "1h", "dns_name": {"host": "h"}}
        spec |= {"action": GadgetSpecAction.NOT_EQUAL, "usages": ["s/mime"]}
        one = Gadget("one", metadata={"name": "one"}, spec=spec | {"dotted": {"tls.crt": "c"}})
        Gadget("two", metadata={"name": "two"}, spec={"size": 3})
        pulumi.export("mode", one.spec.mode)
    """
    (file := tmp_path / "program.py").write_text(textwrap.dedent(program))

    deploy = [sys.executable, DRIVERS / "deploy.py", python_sdk(schema, tmp_path), file, stack.project, stack.name]
    run(*deploy, env=stack.environment)

    after = cluster.get(before)
    assert after["metadata"]["uid"] == before["metadata"]["uid"]
    assert after["spec"] == {
        "size": 2,
        "mode": "slow",
        "action": "!=",
        "usages": ["s/mime"],
        "port": "http",
        "class": "a",
        "max-age": "1h",
        "dnsName": {"host": "h"},
        "dotted": {"tls.crt": "c"},
    }
    assert stack.outputs() == {"mode": "slow"}
    assert cluster.get(imported) == imported
    stack.destroy()
    assert cluster.find(before) is None


def test_a_standalone_package_of_cert_manager_creates_a_certificate_from_yaml(stack, cluster, namespace, corpus):
    folder = corpus / "cert-manager-crds"
    cluster.install_crd(yaml.safe_load((folder / "cert-manager.io_certificates.yaml").read_text()))
    arguments = ["--standalone", "-n", "certs", folder]
    assert_accepted(stack, schema_for(*arguments))
    stack.configure(**{"certs:kubeconfig": cluster.kubeconfig, "certs:namespace": namespace})
    stack.load("""
        resources:
          site:
            type: certs:cert-manager.io/v1:Certificate
            properties:
              metadata: {name: site}
              spec: {secretName: site-tls, dnsNames: [example.com], issuerRef: {name: issuer}}
    """)
    stack.pulumi("package", "add", "kube", "--", *arguments)

    created = stack.up()

    assert f"uses the cluster at {cluster.server}" in created.output
    certificate = cluster.get(ref("cert-manager.io/v1", "Certificate", "site"))
    assert certificate["spec"]["dnsNames"] == ["example.com"]
    stack.assert_quiet()
    stack.destroy()
    assert cluster.find(certificate) is None


def test_a_standalone_package_takes_over_a_generic_resource(stack, cluster, namespace):
    definition = cluster.install_crd(manifests.crd())
    widget = manifests.widget(definition)
    (file := stack.folder / "crd.json").write_text(json.dumps(definition))

    def program(token):
        return yaml.safe_dump({"resources": {"one": {"type": token, "properties": widget}}})

    stack.up(program("kube:apiextensions.k8s.io:CustomResource"))
    before = cluster.get(widget)
    stack.configure(**{"mine:kubeconfig": cluster.kubeconfig, "mine:namespace": namespace})
    stack.load(program(f"mine:{widget['apiVersion']}:Widget"))
    stack.pulumi("package", "add", "kube", "--", "--standalone", "-n", "mine", file)

    assert stack.up().ops["one"] == "same"
    assert cluster.get(widget) == before


@pytest.mark.parametrize("folder", ["gateway-api-1.6.1", "prometheus-operator"])
def test_other_real_crds_give_a_valid_schema(stack, corpus, folder):
    assert_accepted(stack, schema_for(corpus / folder))


def test_package_add_takes_an_extension_of_the_current_cluster(make_stack, cluster, namespace):
    definition = cluster.install_crd(manifests.crd({"type": "object", "description": "Told by the cluster."}))
    group = definition["spec"]["group"]
    stack = make_stack(env={"KUBECONFIG": cluster.kubeconfig})

    added = stack.pulumi("package", "get-schema", "kube", extension=f"--from-cluster --group {group}")

    resources = json.loads(added.stdout)["resources"]
    assert resources.keys() == {f"crds:{group}/v1:Widget", f"crds:{group}/v1:WidgetPatch"}
    assert resources[f"crds:{group}/v1:Widget"]["properties"]["spec"]["description"] == "Told by the cluster."


def test_the_base_schema_is_still_served_beside_extensions():
    with Plugin() as plugin:
        for name in ("a", "b"):
            plugin.parameterize("-n", name, AWKWARD)
        assert [plugin.schema(subpackage_name=name)["name"] for name in ("a", "b", "")] == ["a", "b", "kube"]


def test_without_a_cluster_the_refusal_says_so():
    with pytest.raises(PluginError, match="kubeconfig"):
        schema_for("--from-cluster")
