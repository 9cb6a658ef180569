"""Importing an object of a custom kind, and where the generic CustomResource shows that it is a component."""

import json

import pulumi
import yaml

from integration.harness import manifests
from integration.harness.programs import declare_component

GENERIC = "kube:apiextensions.k8s.io:CustomResource"


def test_an_import_by_the_real_type_is_taken_over_by_a_generic_and_by_a_typed_resource(stack, cluster, namespace):
    definition = cluster.install_crd(manifests.crd())
    widgets = {name: manifests.widget(definition, name) for name in ("generic", "typed")}
    before = {name: cluster.create(widget) for name, widget in widgets.items()}
    kind = f"{widgets['typed']['apiVersion']}:Widget"
    for name in widgets:
        stack.pulumi("import", "--yes", "--generate-code=false", f"kube:{kind}", name, f"{namespace}/{name}")

    def program():
        tokens = {"generic": GENERIC, "typed": f"mine:{kind}"}
        return {name: {"type": tokens[name], "properties": widget} for name, widget in widgets.items()}

    (file := stack.folder / "crd.json").write_text(json.dumps(definition))
    stack.configure(**{"mine:kubeconfig": cluster.kubeconfig, "mine:namespace": namespace})
    stack.load(yaml.safe_dump({"resources": program()}))
    stack.pulumi("package", "add", "kube", "--", "--standalone", "-n", "mine", file)

    ops = stack.up().ops
    assert (ops["generic"], ops["typed"]) == ("same", "same")
    assert {name: cluster.get(widget) for name, widget in widgets.items()} == before
    stack.destroy()
    assert [cluster.find(widget) for widget in widgets.values()] == [None, None]


def test_the_options_of_the_generic_resource(stack, cluster, namespace):
    definition = cluster.install_crd(manifests.crd())
    seen = {"stack": [], "own": []}

    def program(size):
        def declare(name, object_name, **options):
            widget = manifests.widget(definition, object_name, size=size)
            declare_component(GENERIC, name, widget, outputs=(), replace_on_changes=["spec"], **options)

        pulumi.runtime.register_resource_transform(lambda args: seen["stack"].append((args.name, args.type_)))
        declare("asked", None, delete_before_replace=True, transforms=[lambda args: seen["own"].append(args.type_)])
        declare("declined", "chosen", delete_before_replace=False)

    stack.up(lambda: program(1))
    real = f"kube:{definition['spec']['group']}/v1:Widget"
    assert [token for name, token in seen["stack"] if name == "asked"] == [GENERIC, real]
    assert seen["own"] == [GENERIC]

    steps = stack.preview(lambda: program(2)).steps
    for name in ("asked", "declined"):
        assert next(step.op for step in steps if step.name == name) == "delete-replaced"
