"""Whose fields an import takes, and what counts as evidence. integration/oracle proves the defaults themselves."""

import json

import pytest

from pulumi_resource_kube.diffing.importing import authored_inputs
from pulumi_resource_kube.model.annotations import LAST_APPLIED
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.ownership.managers import applied_fields, authored_fields
from pulumi_resource_kube.schema.builtin import builtin_shape, shape_from_crd_schema


def imported(live, shape=None):
    shape = shape or builtin_shape(Kind.of(live))
    return authored_inputs(live, authored_fields(live), shape, applied=applied_fields(live))


def entry(manager, *fields, operation="Update", api_version="v1", subresource=""):
    tree = {}
    for field in fields:
        node = tree
        for step in field.split():
            node = node.setdefault(step if step.startswith("k:") else f"f:{step}", {})
    record = {"manager": manager, "operation": operation, "apiVersion": api_version, "subresource": subresource}
    return record | {"fieldsV1": tree}


PORT = 'spec ports k:{"port":80,"protocol":"TCP"}'
CREATED = (f"{PORT} port", f"{PORT} protocol", f"{PORT} targetPort", "spec type", "spec sessionAffinity")
WRITTEN = {"ports": [{"port": 80, "protocol": "TCP"}], "type": "NodePort"}


def service(*entries, **annotations):
    spec = {"type": "NodePort", "sessionAffinity": "None", "clusterIP": "10.0.0.1", "clusterIPs": ["10.0.0.1"]}
    spec["ports"] = [{"port": 80, "protocol": "TCP", "targetPort": 80, "nodePort": 30001}]
    metadata = {"name": "a", "namespace": "b", "uid": "c", "annotations": annotations, "managedFields": list(entries)}
    return {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec, "status": {"loadBalancer": {}}}


@pytest.mark.parametrize(
    "entries",
    [
        [entry("kubectl-create", *CREATED)],
        [],
        [entry("kube-controller-manager", *CREATED)],
        [entry("some-operator", *CREATED), entry("kubectl-edit", "spec type")],
        [entry("before-first-apply", *CREATED, "spec clusterIP")],
        [entry("helm", "spec kind", api_version="v1beta1")],
    ],
    ids=["a person", "no record", "the control plane", "an operator", "no early record", "another version"],
)
def test_defaults_and_allocations_stay_out_whoever_made_the_object(entries):
    assert imported(service(*entries)) == {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": "a", "namespace": "b"},
        "spec": WRITTEN,
    }


def test_an_allocated_field_stays_if_a_person_chose_it():
    assert imported(service(entry("helm", *CREATED, "spec clusterIP")))["spec"] == WRITTEN | {"clusterIP": "10.0.0.1"}


def test_a_default_stays_if_it_was_applied():
    live = service(entry("kustomize-controller", f"{PORT} port", "spec sessionAffinity", operation="Apply"))
    assert imported(live)["spec"] == {"ports": WRITTEN["ports"], "sessionAffinity": "None"}


@pytest.mark.parametrize("entries", [[], [entry("kubectl-client-side-apply", *CREATED, f"{PORT} nodePort")]])
def test_the_last_applied_annotation_shows_what_was_spelled_out(entries):
    last = {"spec": {"ports": [{"port": 81}, {"port": 80, "targetPort": 80, "nodePort": 30001}]}}
    live = service(*entries, **{LAST_APPLIED: json.dumps(last)})
    inputs = imported(live)
    assert inputs["spec"] == {"type": "NodePort", "ports": live["spec"]["ports"]}
    assert "annotations" not in inputs["metadata"]


@pytest.mark.parametrize("text", ["", "{", "null", "[1]", '{"spec": {"ports": [1]}}', '{"spec": 3}', "[" * 100_000])
def test_a_damaged_annotation_is_no_evidence(text):
    assert imported(service(**{LAST_APPLIED: text}))["spec"] == WRITTEN


@pytest.mark.parametrize(
    ("manager", "operation", "is_kept"),
    [
        ("kubectl-annotate", "Update", True),
        ("k9s", "Update", True),
        ("aws-load-balancer-controller", "Update", False),
        ("cert-manager-cainjector", "Apply", False),
        ("kube-controller-manager", "Update", False),
    ],
)
def test_additions_by_people_stay_and_those_by_controllers_do_not(manager, operation, is_kept):
    added = entry(manager, "metadata annotations note", operation=operation)
    assert ("annotations" in imported(service(entry("helm", *CREATED), added, note="a"))["metadata"]) is is_kept


def test_bookkeeping_stays_out_even_where_a_person_is_credited_with_it():
    keys = ["pulumi.com/heldBy", "pulumi.com/autonamed", "deployment.kubernetes.io/revision"]
    credited = entry("kubectl", *CREATED, *(f"metadata annotations {key}" for key in keys), operation="Apply")
    assert "annotations" not in imported(service(credited, **dict.fromkeys(keys, "1")))["metadata"]


def test_a_custom_kind_loses_its_defaults_but_not_its_keys_or_required_fields():
    def struct(required=(), **properties):
        return {"type": "object", "properties": properties, "required": list(required)}

    def text(default):
        return {"type": "string", "default": default}

    routes = {"type": "array", "items": struct(host=text("*"), via=text("tcp"))}
    routes |= {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["host"]}
    tuning = struct(mode=text("fast"), on={"type": "boolean", "default": False}) | {"default": {}}
    schema = struct(["tier"], tier=text("low"), size=text("small"), note=text("a"), routes=routes, tuning=tuning)
    spec = {"tier": "low", "size": "small", "note": "", "routes": [{"host": "*", "via": "tcp"}]}
    live = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}}
    live["spec"] = spec | {"tuning": {"mode": "fast", "on": False}}
    inputs = imported(live, shape_from_crd_schema(struct(spec=schema)))
    assert inputs["spec"] == {"tier": "low", "note": "", "routes": [{"host": "*"}]}
