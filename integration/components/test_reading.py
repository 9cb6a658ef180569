"""A manifest means what it means to kubectl, whichever component it comes through."""

import json
import re
import subprocess

import pytest

from integration.components.samples import CHART, DIRECTORY, GROUP, as_yaml, construct, write_chart, write_files
from integration.harness import manifests
from integration.harness.launching import isolated_environment
from integration.harness.plugin import PluginError
from integration.harness.tools import tool
from pulumi_resource_kube.manifests.objects import read_manifests

AWKWARD = """\
apiVersion: example.com/v1
kind: Widget
metadata: {name: café}
spec:
  numbers: [0400, 0o17, 0x1F, 0b11, -0b11, 08, 1_000, 1e3, 1E-2, .5, +.5, 5., +1, -0, 1.10, 0x, 1e, 1.2.3, 12:30, -, +]
  words: [y, N, yes, nO, On, OFF, True, ~, Null, nil, =, <<, "no", 'on', !!str 1, !!float 1, !!binary aGk=, !own 5]
  times: [2024-03-09, 2001-12-14T21:59:43Z, 2001-12-14 21:59:43.10 -5]
  keys: {80: a, 0x10: b, 1.5: c, true: d, "<<": e}
  base: &base {a: 1, b: 1}
  more: &more {b: 2, c: 2}
  merged: {a: 0, <<: [*base, *more], c: 3}
  repeated: {a: 1, a: 2}
  escapes: "\\u00e9\\x41\\t\\U0001F600"
  folded: >-
    one
    two

    three
  last: |
    no line end after this"""
SAVED_AS = {
    "as is": str.encode,
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "JSON": lambda text: "\n".join(json.dumps(body, indent="\t") for body in ours(text)).encode(),
}


def ours(content):
    return [manifest.body for manifest in read_manifests(content, "sample")]


def kubectls(*files):
    """An empty JSON patch changes nothing, and needs no cluster."""
    command = [tool("kubectl"), "patch", "--local", "--type=json", "--patch=[]", "--output=json"]
    command += [f"--filename={file}" for file in files]
    printed = subprocess.run(command, capture_output=True, check=True, text=True, env=isolated_environment()).stdout
    return [json.loads(text) for text in re.split(r"(?<=\n\})\n", printed) if text]


@pytest.mark.parametrize("form", SAVED_AS)
def test_we_read_what_kubectl_reads(form, tmp_path):
    (file := tmp_path / "sample.yaml").write_bytes(SAVED_AS[form](AWKWARD))
    assert ours(file.read_bytes()) == kubectls(file) == ours(AWKWARD)


def test_we_read_the_corpus_as_kubectl_does(corpus):
    files = [
        file
        for file in sorted(corpus.rglob("*.yaml"))
        if not file.relative_to(corpus).parts[0].endswith("-chart") and file.name != "kustomization.yaml"
    ]
    read = [body for file in files for body in ours(file.read_bytes())]
    assert read
    assert read == kubectls(*files)


@pytest.fixture(params=["text", "kustomize", "chart"])
def deploy(request, provider, tmp_path):
    def through_component(text):
        if request.param == "text":
            member, inputs = GROUP, {"yaml": text}
        elif request.param == "kustomize":
            write_files(tmp_path, {"base/all.yaml": text, "base/kustomization.yaml": "resources: [all.yaml]"})
            overlay = write_files(tmp_path / "overlay", {"kustomization.yaml": "resources: [../base]"})
            member, inputs = DIRECTORY, {"directory": overlay}
        else:
            member, inputs = CHART, {"chart": write_chart(tmp_path, text)}
        children = construct(provider, member, "app", inputs | {"skipAwait": True})
        return {child.outputs["metadata"]["name"]: child for child in children}

    return through_component


PITFALLS = """\
# only a comment
---
---
apiVersion: v1
kind: ConfigMap
metadata: {name: first, labels: {built: 2024-03-09}}
data:
  from: 2021-05-06
  midnight: "2020-01-01T00:00:00Z"
  a: "no"
  "off": "yes"
  on: x
  text: |
    above
    ---
    below
--- # trailing note
{apiVersion: v1, kind: ConfigMap, metadata: {name: second}, data: null}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}, automountServiceAccountToken: no}
---
"""
VOLUMES = """[{name: a, secret: {secretName: s, defaultMode: 0400}}, {name: b, configMap: {name: c, defaultMode: 0644}},
  {name: c, configMap: {name: c, defaultMode: 420}}]"""


def test_yaml_pitfalls(deploy, cluster):
    web = manifests.merged(manifests.web(), {"spec": {"template": {"spec": {"volumes": "VOLUMES"}}}})
    crd = cluster.delete_later(
        manifests.crd({"type": "object", "properties": {"op": {"type": "string", "enum": "OPS"}}})
    )
    text = as_yaml(PITFALLS, web, crd, manifests.widget(crd, op="OP"))
    children = deploy(text.replace('"VOLUMES"', VOLUMES).replace('"OPS"', '[=, =~, "!="]').replace('"OP"', "="))

    live = {name: cluster.get(child.outputs) for name, child in children.items()}
    assert live.keys() == {"first", "second", "robot", "web", "one", crd["metadata"]["name"]}
    assert live["first"]["metadata"]["labels"] == {"built": "2024-03-09"}
    assert live["first"]["data"] == {
        "from": "2021-05-06",
        "midnight": "2020-01-01T00:00:00Z",
        "a": "no",
        "off": "yes",
        "on": "x",
        "text": "above\n---\nbelow\n",
    }
    assert live["robot"]["automountServiceAccountToken"] is False
    volumes = live["web"]["spec"]["template"]["spec"]["volumes"]
    assert [(each.get("secret") or each["configMap"])["defaultMode"] for each in volumes] == [256, 420, 420]
    assert live["one"]["spec"] == {"op": "="}
    assert '"enum": ["=", "=~", "!="]' in json.dumps(live[crd["metadata"]["name"]])
    for child in children.values():
        child.assert_quiet()


def test_a_bare_no_never_becomes_the_text_false(deploy):
    try:
        outcome = deploy("{apiVersion: v1, kind: ConfigMap, metadata: {name: bare}, data: {country: NO}}")
        assert outcome["bare"].outputs["data"] == {"country": "NO"}
    except PluginError as error:
        assert re.search(r"data.country: must be text.*in quotes", str(error))


def test_an_empty_file_has_no_objects(deploy):
    assert deploy("") == {}
