"""Putting a recorded stack, and the objects that it made, on a test cluster."""

import json
import re

from integration.harness.client import ref
from integration.harness.manifests import merged
from integration.harness.provider import PROJECT


def restore(folder, cluster, stack):
    """`folder` holds objects.json and state.json. Returns the live objects."""
    state, restored = (folder / "state.json").read_text(), []
    recorded = json.loads((folder / "objects.json").read_text())
    for obj in recorded["items"] if isinstance(recorded, dict) else recorded:
        body = merged(obj, {"metadata": dict.fromkeys(["uid", "resourceVersion", "managedFields"])})
        if cluster.find(body):
            cluster.patch(body, {"metadata": body["metadata"]})
        elif obj["kind"] == "CustomResourceDefinition":
            cluster.install_crd(body)
        else:
            cluster.create(body)
        live = cluster.patch(
            body, [{"op": "add", "path": "/metadata/managedFields", "value": obj["metadata"]["managedFields"]}]
        )
        state = state.replace(obj["metadata"]["uid"], live["metadata"]["uid"])
        restored.append(live)

    here = cluster.get(ref("v1", "Namespace", "kube-system"))["metadata"]["uid"]
    state = re.sub(r'(?<="cluster": ")[0-9a-f-]{36}', here, state)
    _, _, stack_name, _, project, *_ = json.loads(state)["deployment"]["resources"][0]["urn"].split(":")
    state = state.replace(f":{stack_name}::{project}::", f":{stack.name}::{PROJECT}::")
    exported = json.loads(state.replace(f"::{project}-{stack_name}", f"::{PROJECT}-{stack.name}"))
    exported["deployment"]["secrets_providers"] = stack.export()["deployment"]["secrets_providers"]
    stack.import_state(exported)
    return restored
