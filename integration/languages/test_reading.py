"""In each language, a program waits for the Secret that an operator makes, and uses it."""

import base64
import json
import re
from pathlib import Path

import pytest

from integration.harness.client import ref
from integration.harness.polling import eventually
from integration.harness.tools import ROOT
from integration.languages.builds import built_example
from integration.languages.sdks import run

PROGRAMS = Path(__file__).with_name("reading")
PASSWORD = "drawn-by-the-operator"


def operators_secret(name, **data):
    secret = ref("v1", "Secret", name) | {"stringData": data}
    secret["metadata"]["labels"] = {"owner": "operator"}
    return secret


def operate(cluster, mark):
    """Once the program waits, make the Secret, and only then fill it."""

    def is_awaited():
        requests = cluster.audit.since(mark)
        return any((each.namespace, each.name, each.code) == (cluster.namespace, "db-login", 404) for each in requests)

    eventually(is_awaited, timeout=200)
    made = cluster.create(operators_secret("db-login"))
    cluster.patch(made, {"stringData": {"password": PASSWORD}})


def assert_used(stack, cluster):
    url = cluster.get(ref("v1", "Secret", "app"))["data"]["url"]
    assert base64.b64decode(url).decode() == f"postgres://shop:{PASSWORD}@db"
    state = json.dumps(stack.export())
    assert [each for each in (PASSWORD, base64.b64encode(PASSWORD.encode()).decode(), url) if each in state] == []


@pytest.mark.parametrize(("language", "suffix"), [("python", "py"), ("typescript", "ts"), ("go", "go")])
def test_through_an_sdk(stack, cluster, background, language, suffix):
    cluster.create(operators_secret("backup", password=PASSWORD))

    with built_example(language, PROGRAMS / f"program.{suffix}") as deploy:
        operator = background(operate, cluster, cluster.audit.mark())
        run(*deploy, stack.project, stack.name, env=stack.environment)
    operator.result()

    assert_used(stack, cluster)
    listed = {each["metadata"]["name"]: each for each in stack.outputs()["listed"]}
    assert (listed["backup"]["type"], "data" in listed["backup"]) == ("Opaque", False)


def test_the_yaml_of_the_manual(stack, cluster, namespace, background):
    stack.load("".join(re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / "reading.md").read_text(), re.DOTALL)))
    assert "The update will wait for Secret" in stack.preview().output

    operator = background(operate, cluster, cluster.audit.mark())
    stack.up()
    operator.result()
    assert_used(stack, cluster)
    assert stack.outputs()["firstNamespace"] == "default"

    cluster.patch(ref("v1", "Secret", "db-login"), {"stringData": {"password": "rotated"}})
    stack.up(refresh=True)
    assert base64.b64decode(cluster.get(ref("v1", "Secret", "app"))["data"]["url"]) == b"postgres://shop:rotated@db"

    # Made anew and not yet filled: the update waits before the Secret that depends on it is touched.
    cluster.delete(ref("v1", "Secret", "db-login"), wait=True)
    empty = cluster.create(operators_secret("db-login"))
    assert "matches nothing yet" in stack.refresh().output
    assert stack.preview().step("login").op == "update"
    cluster.patch(empty, {"stringData": {"password": PASSWORD}})
    stack.up()
    assert_used(stack, cluster)

    stack.destroy()
    assert [each["metadata"]["name"] for each in cluster.list("v1", "Secret")] == ["db-login"]
