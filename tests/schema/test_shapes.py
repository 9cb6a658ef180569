import pytest

from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.schema.builtin import (
    UNKNOWN_KIND,
    builtin_kinds,
    builtin_scope,
    builtin_shape,
    is_builtin,
    shape_from_crd_schema,
    shape_from_openapi,
)
from pulumi_resource_kube.schema.shape import FREE_FORM

WIDGET = Kind("example.com", "v1", "Widget")


def at(shape, path):
    for key in path.split("."):
        shape = shape.child(int(key) if key.isdigit() else key)
    return shape


def builtin(text):
    api_version, name, path = text.split()
    return at(builtin_shape(Kind.parse(api_version, name)), path)


@pytest.mark.parametrize(
    ("field", "omits_empty"),
    [
        ("v1 Pod spec.hostNetwork", True),
        ("v1 Pod spec.containers.0.env.0.value", True),
        ("v1 Pod spec.containers.0.resources", True),
        ("v1 Pod spec.tolerations", True),
        ("v1 Pod metadata.labels", True),
        ("v1 Pod spec.securityContext", True),
        ("v1 Pod spec.volumes.0.configMap.name", True),
        ("v1 Pod spec.automountServiceAccountToken", False),
        ("v1 Pod spec.volumes.0.emptyDir", False),
        ("v1 Pod spec.containers.0.securityContext.runAsUser", False),
        ("v1 Pod spec.containers.0.args.0", False),
        ("v1 Pod metadata.labels.app", False),
        ("v1 Pod spec.noSuchField", False),
        ("v1 PersistentVolumeClaim spec.storageClassName", False),
        ("v1 PersistentVolume spec.storageClassName", True),
        ("v1 ConfigMap data.key", False),
        ("apps/v1 Deployment spec.replicas", False),
        ("apps/v1 ControllerRevision data", False),
        ("policy/v1 PodDisruptionBudget spec.selector", False),
        ("autoscaling/v2beta2 HorizontalPodAutoscaler spec.metrics", True),
        ("apiextensions.k8s.io/v1 CustomResourceDefinition spec.preserveUnknownFields", True),
        ("apiextensions.k8s.io/v1 CustomResourceDefinition spec.versions.0.subresources.status", False),
    ],
)
def test_omits_empty(field, omits_empty):
    assert builtin(field).omits_empty is omits_empty


@pytest.mark.parametrize(
    ("field", "facts"),
    [
        ("v1 Pod spec.containers", {"list_type": "map", "list_keys": ("name",), "required": True}),
        ("v1 Pod spec.containers.0.ports", {"list_keys": ("containerPort", "protocol")}),
        ("v1 Pod spec.containers.0.ports.0.protocol", {"type": "string", "default": "TCP"}),
        ("v1 Pod spec.containers.0.resources.limits.cpu", {"type": "quantity"}),
        ("v1 Pod spec.tolerations", {"list_type": "atomic"}),
        ("v1 Pod spec.nodeSelector", {"type": "map", "atomic": True}),
        ("v1 Pod metadata.finalizers", {"list_type": "set"}),
        ("v1 Pod metadata.creationTimestamp", {"type": "string", "format": "date-time"}),
        ("v1 Service spec.ports.0.targetPort", {"type": "int-or-string"}),
        ("v1 Secret data.key", {"type": "string", "format": "byte"}),
        ("apps/v1 Deployment spec.selector", {"type": "object", "atomic": True}),
        ("v1 Pod spec.resourceClaims.0.source", {"type": "object", "required": False}),  # only before 1.31
    ],
)
def test_builtin_fields(field, facts):
    assert {name: getattr(builtin(field), name) for name in facts} == facts


def test_a_type_may_contain_itself():
    root = builtin("apiextensions.k8s.io/v1 CustomResourceDefinition spec.versions.0.schema.openAPIV3Schema")
    assert at(root, "properties.a.properties.b.not.x-kubernetes-list-type").type == "string"


def test_every_key_of_a_builtin_list_is_a_field_of_its_items():
    pending, seen, keyed = [builtin_shape(kind) for kind in builtin_kinds()], set(), 0
    while pending:
        if (shape := pending.pop()) not in seen:
            seen.add(shape)
            keyed += bool(shape.list_keys)
            assert set(shape.list_keys) <= shape.child(0).fields.keys()
            pending += [*shape.fields.values(), shape.child(0)]
    assert keyed > 50


def test_scope_goes_by_group_and_kind():
    future = Kind("apps", "v9", "Deployment")
    assert (builtin_scope(future), is_builtin(future), builtin_shape(future)) == (True, True, None)
    assert builtin_scope(Kind("", "v1", "Namespace")) is False
    assert (builtin_scope(WIDGET), is_builtin(WIDGET)) == (None, False)


def test_an_unknown_kind_has_only_metadata():
    assert at(UNKNOWN_KIND, "metadata.labels").omits_empty
    assert at(UNKNOWN_KIND, "spec.anything.0") is FREE_FORM


def test_a_custom_kind_is_found_in_its_document():
    spec = {
        "required": ["size"],
        "properties": {
            "size": {"x-kubernetes-int-or-string": True, "anyOf": [{"type": "integer"}, {"type": "string"}]},
            "note": {"type": "string", "nullable": True},
            "tags": {"type": "array", "items": {"type": "string"}, "x-kubernetes-list-type": "set"},
            "extra": {"type": "object", "additionalProperties": True},
            "template": {"type": "object", "x-kubernetes-embedded-resource": True},
        },
    }
    widget = {
        "x-kubernetes-group-version-kind": [{"group": "example.com", "version": "v1", "kind": "Widget"}],
        "properties": {"metadata": {"allOf": [{"$ref": "#/components/schemas/Meta"}]}, "spec": spec},
    }
    document = {"components": {"schemas": {"Meta": {"type": "object"}, "Widget": widget}}}
    shape = shape_from_openapi(document, WIDGET)
    assert (at(shape, "spec.size").type, at(shape, "spec.size").required) == ("int-or-string", True)
    assert (at(shape, "spec.note").nullable, at(shape, "spec.note").omits_empty) == (True, False)
    assert at(shape, "spec.tags").list_type == "set"
    assert at(shape, "spec.extra.a") is FREE_FORM
    assert at(shape, "metadata") is at(shape, "spec.template.metadata") is UNKNOWN_KIND.child("metadata")
    assert shape_from_openapi(document, Kind("example.com", "v2", "Widget")) is None
    assert shape_from_openapi({}, WIDGET) is None


@pytest.mark.parametrize(
    ("markers", "merging"),
    [
        ({}, ("atomic", ())),
        ({"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["a", "b"]}, ("map", ("a", "b"))),
        ({"x-kubernetes-patch-strategy": "merge,retainKeys", "x-kubernetes-patch-merge-key": "a"}, ("map", ("a",))),
        ({"x-kubernetes-patch-strategy": "merge"}, ("set", ())),
        ({"x-kubernetes-patch-strategy": "merge", "x-kubernetes-list-type": "atomic"}, ("atomic", ())),
    ],
)
def test_how_a_list_merges(markers, merging):
    items = shape_from_crd_schema({"properties": {"items": {"type": "array", **markers}}}).child("items")
    assert (items.list_type, items.list_keys) == merging
