"""What the plugin loads before it answers its first Check. Every command of every stack waits for that."""

import re
import sys

import pytest

from integration.harness import manifests
from integration.harness.provider import Provider

OURS = "pulumi_resource_kube"
KUBECONFIG = """
current-context: shop
contexts: [{name: shop, context: {cluster: shop, namespace: shop}}]
clusters: [{name: shop, cluster: {server: "https://127.0.0.1:1"}}]
"""


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    # Any folder that another plugin has left in TMPDIR would be cleared away, which takes a library.
    environment = {"PYTHONVERBOSE": "1", "TMPDIR": tmp_path_factory.mktemp("empty")}
    with Provider({"kubeconfig": KUBECONFIG}, env=environment) as provider:
        inputs = provider.plugin.check(provider.urn_of("kube:apps/v1:Deployment", "web"), manifests.web())
        assert inputs["metadata"]["namespace"] == "shop"
        return set(re.findall(r"^import '([\w.]+)' #", provider.plugin.stderr.partition("import 'site' #")[2], re.M))


def test_a_first_check_loads_four_libraries(loaded):
    others = {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names - {OURS}
    # Not counting what those need, or the private modules of Python's own build.
    libraries = {name for name in others if name != "typing_extensions" and not name.startswith("_")}
    assert libraries == {"google", "grpc", "msgspec", "yaml"}


def test_a_first_check_loads_no_subject_but_objects(loaded):
    """Any other is imported where `provider` routes a call to it."""
    packages = {name.split(".")[1] for name in loaded if name.startswith(f"{OURS}.")}
    assert packages == {
        *("cli", "rpc", "provider", "objects", "resources", "foresight", "run", "procedures", "preview", "apply"),
        *("waiting", "drift", "cluster", "secrets", "diffing", "ownership", "kinds", "readiness", "schema", "model"),
    }


def test_a_first_check_loads_nothing_that_makes_requests(loaded):
    assert not loaded & {f"{OURS}.cluster.{name}" for name in ("client", "credentials", "transport", "tls")}
