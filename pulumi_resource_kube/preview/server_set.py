"""Outputs that only the real write will settle. A dry run's values for them are made up, and must not be used.

In Go and YAML one unknown hides its whole property, so an unknown `resourceVersion` would make everything that uses an
existing object's name seem to change. An update leaves its counters out instead.
"""

from typing import Any

from pulumi_resource_kube.model.refs import CLAIM, POD, SECRET, Kind
from pulumi_resource_kube.model.values import UNKNOWN, Object, dig
from pulumi_resource_kube.schema.shape import Shape

_SERVICE = Kind("", "v1", "Service")
_COUNTERS = ("resourceVersion", "generation")
_AT_CREATION = ("uid", "creationTimestamp", *_COUNTERS)
_ASSIGNED_IN_SPEC = {CLAIM: "volumeName", POD: "nodeName"}
_TOKEN_SECRET = "kubernetes.io/service-account-token"


def with_creation_unknown(predicted: Object, desired: Object, shape: Shape) -> Object:
    result = dict(predicted)
    if isinstance(metadata := predicted.get("metadata"), dict):
        unknown = [*_AT_CREATION, *([] if dig(desired, "metadata", "name") else ["name"])]
        made_up = [metadata[key] for key in ("uid", "name") if key in unknown and isinstance(metadata.get(key), str)]
        result = _hiding(made_up, predicted) if made_up else result
        result["metadata"] = result["metadata"] | dict.fromkeys(unknown, UNKNOWN)
    if shape.open or "status" in shape.fields:
        result["status"] = UNKNOWN
    kind = Kind.of(desired)
    if kind in _ASSIGNED_IN_SPEC and isinstance(result.get("spec"), dict):
        result["spec"] = {_ASSIGNED_IN_SPEC[kind]: UNKNOWN} | result["spec"]
    if kind == SECRET and desired.get("type") == _TOKEN_SECRET:
        result["data"] = UNKNOWN
    return _with_allocations_unknown(result, desired, {})


def with_update_unknown(predicted: Object, desired: Object, stored: Object) -> Object:
    """The status stays as it is: what depends on a load balancer's address should not seem to change with a label."""
    result = dict(predicted)
    if isinstance(metadata := predicted["metadata"], dict):
        result["metadata"] = {key: value for key, value in metadata.items() if key not in _COUNTERS}
    is_balanced = Kind.of(desired) == _SERVICE and dig(predicted, "spec", "type") in ("LoadBalancer", UNKNOWN)
    if is_balanced and not dig(predicted, "status", "loadBalancer", "ingress"):
        result["status"] = UNKNOWN
    return _with_allocations_unknown(result, desired, stored)


def _with_allocations_unknown(predicted: Object, desired: Object, stored: Object) -> Object:
    """A Service's addresses and node ports, where they are neither asked for nor held already."""
    spec = predicted.get("spec")
    if Kind.of(desired) != _SERVICE or not isinstance(spec, dict) or spec.get("type") == "ExternalName":
        return predicted
    spec = dict(spec)
    if not any(dig(source, "spec", field) for source in (desired, stored) for field in ("clusterIP", "clusterIPs")):
        spec |= {"clusterIP": UNKNOWN, "clusterIPs": UNKNOWN}
    settled = [port.get("nodePort") for source in (desired, stored) for port in _ports(source.get("spec"))]
    if spec.get("type") in ("NodePort", "LoadBalancer") and _ports(spec) == spec.get("ports"):
        spec["ports"] = [
            port if port.get("nodePort") and port["nodePort"] in settled else port | {"nodePort": UNKNOWN}
            for port in spec["ports"]
        ]
    if "healthCheckNodePort" in spec and not any(dig(s, "spec", "healthCheckNodePort") for s in (desired, stored)):
        spec["healthCheckNodePort"] = UNKNOWN
    return predicted | {"spec": spec}


def _ports(spec: Any) -> list[Object]:
    ports = dig(spec, "ports")
    return [port for port in ports if isinstance(port, dict)] if isinstance(ports, list) else []


def _hiding(made_up: list[str], value: Any) -> Any:
    """A Job, for one, copies its UID and name into its selector and labels."""
    if isinstance(value, dict):
        return {key: _hiding(made_up, item) for key, item in value.items()}
    if isinstance(value, list):
        return [_hiding(made_up, item) for item in value]
    return UNKNOWN if value in made_up else value
