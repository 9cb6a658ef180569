"""Import: the inputs that a person would have written for a live object."""

from typing import Any

from pulumi_resource_kube.diffing.merge import extract
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.schema.shape import Shape


def authored_inputs(live: Object, authored: dict[str | int, Any] | None, shape: Shape) -> Object:
    inputs = extract(live, authored, shape) if authored else {}
    identity = {key: value for key, value in live["metadata"].items() if key in ("name", "namespace")}
    return inputs | {
        "apiVersion": live["apiVersion"],
        "kind": live["kind"],
        "metadata": inputs.get("metadata", {}) | identity,
    }
