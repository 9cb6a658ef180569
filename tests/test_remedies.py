"""Each input gets a message with advice, and passes once that is followed."""

import json
import subprocess
import tempfile

import pytest

from integration.harness import manifests
from integration.harness.launching import PLUGIN as EXECUTABLE
from integration.harness.plugin import Plugin, PluginError
from pulumi_resource_kube.cluster.validation import cluster_faults, user_faults
from pulumi_resource_kube.manifests import sources
from pulumi_resource_kube.manifests.objects import read_manifests
from pulumi_resource_kube.manifests.ordering import DEPENDS_ON, by_identity, prerequisites
from pulumi_resource_kube.model import yaml_reader
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.files import private_folder
from pulumi_resource_kube.model.paths import parse_pattern
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.package.crds import CrdPackage
from tests.components.test_typed_crds import package, saved, widgets
from tests.rpc.test_edge import DEEPEST_NESTING, nested, through_the_wire
from tests.test_mistakes import found, with_container

HEAD = "apiVersion: v1\nkind: ConfigMap\n"


def config_map(name="a", rest="", after=None):
    annotations = f", annotations: {json.dumps({DEPENDS_ON: after})}" if after else ""
    return f"{HEAD}metadata: {{name: {name}, namespace: ns{annotations}}}\n{rest}"


def value(text):
    return config_map(rest=f"data:\n  key: {text}\n")


def with_memory(amount):
    return with_container(resources={"limits": {"memory": amount}})


def place(name):
    return f"/namespaces/ns/ConfigMap/{name}"


A, B = config_map("a"), config_map("b")
A_AFTER_B = config_map("a", after=place("b"))

# By the advice: a manifest that gets it, and the same manifest once it is followed.
MANIFESTS = {
    "Put a line with --- between the two": (A + B, f"{A}---\n{B}"),
    "Put a line with --- between objects": (
        f"- {json.dumps({'apiVersion': 'v1', 'kind': 'ConfigMap', 'metadata': {'name': 'a'}})}",
        A,
    ),
    "Write it like": (A.replace("v1", "a/b/c"), A),
    "Add a line like `kind": (A.replace("kind: ConfigMap\n", ""), A),
    "Correct the key": (A.replace("apiVersion", "apiversion"), A),
    "must be text. Put it in quotes": (config_map("1"), config_map('"1"')),
    "Give it one": (f"{HEAD}metadata: {{}}", A),
    "use ordinary spaces": (value("a").replace("  key: ", "  key:\xa0") + "  b: c", value("a") + "  b: c"),
    "Remove this Markdown fence": (f"```yaml\n{A}```", A),
    "Quote the value if it is text": (value("*word"), value('"*word"')),
    "Quote a value that starts with {{": (value("{{ name }}"), value('"{{ name }}"')),
    "has no number .inf. Put it in quotes": (value(".inf"), value('".inf"')),
    "null. Put it in quotes": (config_map(rest="data: {null: a}"), config_map(rest='data: {"null": a}')),
    "Remove the tag": (value("!!binary /w=="), value("/w==")),
    "Keep one of the two": (f"{A}---\n{A}", A),
    f"Remove one {DEPENDS_ON}": (f"{A_AFTER_B}---\n{config_map('b', after=place('a'))}", f"{A_AFTER_B}---\n{B}"),
    "Correct it, or use the dependsOn": (
        f"{config_map('a', after=place('c'))}---\n{B}",
        f"{A_AFTER_B}---\n{B}",
    ),
    "GROUP/namespaces/NAMESPACE/KIND/NAME": (f"{config_map('a', after='b')}---\n{B}", f"{A_AFTER_B}---\n{B}"),
}


def ordered(text):
    return prerequisites(by_identity(read_manifests(text, "app.yaml")))


@pytest.mark.parametrize(
    ("read", "advice", "bad", "good"),
    [
        *((ordered, advice, *pair) for advice, pair in MANIFESTS.items()),
        (parse_pattern, 'metadata.labels["a.b/c"]', "metadata.labels[a.b/c]", 'metadata.labels["a.b/c"]'),
        (through_the_wire, "Flatten it", nested(DEEPEST_NESTING + 1), {"a.a": 1}),
        (Kind.from_token, "kube:apps/v1:Deployment", "apps/v1:Deployment", "kube:apps/v1:Deployment"),
    ],
)
def test_text(read, advice, bad, good):
    with pytest.raises(KubeError) as refusal:
        read(bad)
    assert advice in str(refusal.value)
    assert read(good)


PLUGIN = {"command": "kubelogin", "apiVersion": "client.authentication.k8s.io/v1beta1"}


@pytest.mark.parametrize(
    ("faults", "advice", "bad", "good"),
    [
        (user_faults, "Name the user to impersonate", {"as-groups": ["a"]}, {"as-groups": ["a"], "as": "b"}),
        (user_faults, "Use its `exec` plugin", {"auth-provider": {"name": "azure"}}, {"exec": PLUGIN}),
        (
            cluster_faults,
            "Remove one",
            {"certificate-authority": "ca.pem", "insecure-skip-tls-verify": True},
            {"certificate-authority": "ca.pem"},
        ),
    ],
)
def test_an_entry_of_a_kubeconfig(faults, advice, bad, good):
    assert advice in next(faults(bad))
    assert not list(faults(good))


def test_a_file_that_cannot_be_read_as_it_is(tmp_path, monkeypatch):
    for module in sources, yaml_reader:
        monkeypatch.setattr(module, "LARGEST_INPUT_BYTES", len(A) + len(B))

    def from_file(content):
        (tmp_path / "app.yaml").write_bytes(content)
        return ordered(sources.read_file(tmp_path / "app.yaml"))

    for read in ordered, from_file:
        with pytest.raises(KubeError, match="Split it"):
            read(f"{A}---\n{B}".encode())
        assert read(A.encode()) and read(B.encode())
    with pytest.raises(KubeError, match="Save the file as UTF-8"):
        from_file(value("é").encode("latin-1"))
    assert from_file(value("é").encode())


@pytest.mark.parametrize(
    ("advice", "bad", "good"),
    [
        ("Did you mean image?", with_container(imagee="a"), with_container(image="a")),
        ("Did you mean 512M or 512Mi?", with_memory("512MB"), with_memory("512Mi")),
        ("Write a number with a unit such as m, k, M, G, Ki, Mi", with_memory("plenty"), with_memory("1Ki")),
        ("belong in spec.template.spec?", {"spec": {"volumes": []}}, {"spec": {"template": {"spec": {"volumes": []}}}}),
    ],
)
def test_a_mistake_in_a_field(advice, bad, good):
    assert advice in found(bad)[0]
    assert not found(good)


def test_the_arguments_of_a_package(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved("a.yaml", widgets())
    saved("changed.yaml", widgets(spec_schema={"type": "string"}))
    saved("old.yaml", widgets() | {"apiVersion": "apiextensions.k8s.io/v1beta1"})
    for advice, bad, good in [
        ("as in cert-manager", "a.yaml -n CertManager", "a.yaml -n cert-manager"),
        ("Write it like 1.2.0", "a.yaml -v 1.2", "a.yaml -v 1.2.0"),
        ("Keep one", "a.yaml changed.yaml", "changed.yaml"),
        ("Use a copy at apiextensions.k8s.io/v1", "old.yaml", "a.yaml"),
    ]:
        with pytest.raises(KubeError, match=advice):
            package(*bad.split())
        assert package(*good.split()).kinds

    with pytest.raises(KubeError, match="run `pulumi package add` again"):
        CrdPackage.from_parameter("a", "1.0.0", b"of a later version")
    assert CrdPackage.from_parameter("a", "1.0.0", package("a.yaml").parameter()).kinds


def test_the_command_line(tmp_path):
    def run(words):
        command = ["sh", "-c", f'"$0" {words}', EXECUTABLE]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=False)

    (tmp_path / "saved.yaml").write_text(A)
    (tmp_path / "pulumi-resource-kubernetes").write_text("theirs")
    for advice, bad, good in [
        ("may be pulumi-kubernetes. Choose another folder", "stand-in .", "stand-in first"),
        ("Not a directory. Choose another folder", "stand-in saved.yaml/bin", "stand-in second"),
        ("send it to the null device", "ready saved.yaml >&-", "ready saved.yaml >/dev/null"),
        ("Name a file, or pipe the objects in", "ready - <&-", "ready saved.yaml <&-"),
        ("Name a file, or - for standard input", "ready . <saved.yaml", "ready - <saved.yaml"),
        ("Give it the output of `kubectl get", "ready - </dev/null", "ready - <saved.yaml"),
    ]:
        assert advice in run(bad).stderr
        assert run(good).returncode == 0


def test_a_temporary_folder_that_cannot_be_made(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(KubeError, match="Set TMPDIR"), private_folder("Helm"):
        pass
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)  # As in a new process.
    with private_folder("Helm") as folder:
        assert folder.is_relative_to(tmp_path)


def test_calls_that_come_too_early(tmp_path):
    urn = "urn:pulumi:dev::shop::kube:core/v1:ConfigMap::settings"
    with Plugin(cwd=tmp_path) as plugin:
        with pytest.raises(PluginError, match="Call Configure first"):
            plugin.check(urn, manifests.config_map())
        plugin.configure("urn:pulumi:dev::shop::pulumi:providers:kube::default", {})
        assert plugin.check(urn, manifests.config_map())

        with pytest.raises(PluginError, match="Call Parameterize first"):
            plugin.schema(subpackage_name="widgets")
        plugin.parameterize("-n", "widgets", saved(tmp_path / "crd.yaml", widgets()))
        assert plugin.schema(subpackage_name="widgets")["resources"]
