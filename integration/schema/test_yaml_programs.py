"""What the schema lets a Pulumi YAML program write."""

import json

from integration.harness import manifests
from integration.harness.client import ref


def test_numbers_for_quantities_and_underscores_in_a_crd(stack, cluster, namespace):
    definition = cluster.delete_later(manifests.crd())
    group = definition["spec"]["group"]
    stack.up(f"""
        resources:
          quota:
            type: kube:core/v1:ResourceQuota
            properties:
              metadata: {{name: quota}}
              spec: {{hard: {{cpu: 0.5, limits.cpu: 1, memory: 1073741824}}}}
          widgets:
            type: kube:apiextensions.k8s.io/v1:CustomResourceDefinition
            properties:
              metadata: {{name: widgets.{group}}}
              spec:
                group: {group}
                scope: Namespaced
                names: {{kind: Widget, plural: widgets}}
                versions:
                  - name: v1
                    served: true
                    storage: true
                    schema:
                      openAPIV3Schema:
                        type: object
                        properties:
                          port: {{x_kubernetes_int_or_string: true}}
    """)

    hard = cluster.get(ref("v1", "ResourceQuota", "quota"))["spec"]["hard"]
    assert hard == {"cpu": "500m", "limits.cpu": "1", "memory": "1073741824"}
    fields = cluster.get(definition)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]
    assert fields["port"] == {"x-kubernetes-int-or-string": True}
    stack.assert_quiet()


def test_a_run_loads_no_descriptions_and_an_sdk_made_afterwards_has_them(stack):
    def image(schema):
        return json.loads(schema)["types"]["kube:core/v1:Container"]["properties"]["image"]

    stack.preview("resources: {settings: {type: 'kube:core/v1:ConfigMap'}}")

    (loaded,) = (stack.folder / "home" / "schemas").iterdir()
    assert "description" not in image(loaded.read_text())
    assert "description" in image(stack.pulumi("package", "get-schema", "kube").stdout)
