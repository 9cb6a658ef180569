"""The parts of a generated SDK that the example leaves out, through the real engine."""

import json
from pathlib import Path

from integration.harness import manifests
from integration.harness.client import ref
from integration.harness.provider import PROJECT
from integration.languages.builds import built_example
from integration.languages.sdks import run


def test_a_program_in_the_style_of_pulumi_kubernetes(stack, cluster, namespace):
    group = cluster.delete_later(manifests.crd())["spec"]["group"]
    stack.configure(**{f"{PROJECT}:group": group})

    with built_example("python") as (*driver, _example):
        run(*driver, Path(__file__).with_name("python_features.py"), stack.project, stack.name, env=stack.environment)

    outputs = stack.outputs()
    assert outputs["definition"]["x_kubernetes_preserve_unknown_fields"] is True
    stored = cluster.get(ref(f"{group}/v1", "Widget", outputs["widget"]["name"]))
    assert stored["spec"] == outputs["widget"]["spec"] == {"snake_case": 1}
    assert (outputs["password"], outputs["child"], outputs["phase"]) == ("Y2FuYXJ5", {"a": "b"}, "Active")
    assert cluster.get(ref("v1", "ServiceAccount", "default"))["automountServiceAccountToken"] is False
    assert outputs["service"]["type"] == "NodePort"
    assert "IP address" in outputs["service"]["help"]
    state = json.dumps(stack.export())
    assert "canary" not in state and "Y2FuYXJ5" not in state
