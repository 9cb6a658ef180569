"""The same application in each language, deployed by the real engine."""

import pytest

from integration.harness.client import ref
from integration.languages.builds import EXAMPLES, built_example
from integration.languages.sdks import run

GREETING = "Grüß dich 👋"
IMAGE = "example.invalid/web:1"


@pytest.fixture
def stack(stack, namespace):
    stack.load(EXAMPLES / "yaml")
    stack.configure(**{"hello:greeting": GREETING, "hello:image": IMAGE})
    return stack


@pytest.mark.parametrize("language", ["python", "typescript", "go"])
def test_an_example_compiles_and_deploys_what_the_yaml_one_declares(stack, cluster, language):
    with built_example(language) as deploy:
        run(*deploy, stack.project, stack.name, env=stack.environment)

    assert_serving(stack, cluster)
    assert ops(stack.preview()) == dict.fromkeys(["hello", "page", "server", "web"], "same")


def test_the_yaml_example_rolls_its_pods_for_a_new_greeting(stack, cluster):
    stack.configure(**{"hello:greeting": "first"})
    stack.up()
    stack.configure(**{"hello:greeting": GREETING})

    assert ops(stack.up()) == {"hello": "same", "page": "replace", "server": "update", "web": "same"}
    assert_serving(stack, cluster)


def ops(run):
    """Without the default provider, which an SDK names after its version and a YAML program does not."""
    return {name: op for name, op in run.ops.items() if not name.startswith("default")}


def assert_serving(stack, cluster):
    outputs = stack.outputs()
    namespace = outputs["namespace"]
    cluster.delete_later(ref("v1", "Namespace", namespace))
    server = cluster.get(ref("apps/v1", "Deployment", "server", namespace))
    pod = server["spec"]["template"]["spec"]
    page = cluster.get(ref("v1", "ConfigMap", pod["volumes"][0]["configMap"]["name"], namespace))
    assert (server["status"]["availableReplicas"], pod["containers"][0]["image"]) == (2, IMAGE)
    assert page["data"] == {"index.html": GREETING}
    assert cluster.get(ref("v1", "Service", "web", namespace))["spec"]["clusterIP"] == outputs["clusterIP"]
