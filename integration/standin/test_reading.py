"""The stand-in serves ExistingObject and listObjects under its own package's name."""

from integration.harness.manifests import config_map

PROGRAM = """
resources:
  theirs:
    type: kubernetes:index:ExistingObject
    properties: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
variables:
  found:
    fn::invoke:
      function: kubernetes:index:listObjects
      arguments: {apiVersion: v1, kind: ConfigMap, namespace: "${theirs.object.metadata.namespace}"}
outputs:
  read: ${theirs.object.data.a}
  listed: ${found.items}
"""


def test_a_program_reads_the_cluster(make_trial, cluster):
    stack = make_trial()
    assert stack.preview(stack.plugins_line + PROGRAM).step("theirs").op == "create"
    cluster.create(config_map())
    stack.up()
    outputs = stack.outputs()
    assert outputs["read"] == "1"
    assert "settings" in [each["metadata"]["name"] for each in outputs["listed"]]
