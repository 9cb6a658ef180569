"""`Shape.omits_empty` against the real server: each field is sent empty, and the result compared with its absence."""

import copy
from dataclasses import dataclass

from integration.conformance.samples import sample, storable_kinds
from integration.harness.client import ApiError
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.schema.builtin import builtin_shape

EMPTY = {"string": "", "integer": 0, "number": 0, "int-or-string": 0, "quantity": "0", "boolean": False}
EMPTY |= {"list": [], "map": {}, "object": {}}
SET_BY_THE_SERVER = ("uid", "creationTimestamp", "managedFields", "resourceVersion")

PROBE = {"httpGet": {"port": 80}}
TERM = {"topologyKey": "zone", "labelSelector": {"matchExpressions": [{"key": "a", "operator": "Exists"}]}}
CONTAINER = {
    "name": "app",
    "image": "example.invalid/app:1",
    "env": [
        {"name": "A"},
        {"name": "B", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}},
        {"name": "C", "valueFrom": {"configMapKeyRef": {"name": "c", "key": "k"}}},
        {"name": "D", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}},
        {"name": "E", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
    ],
    "envFrom": [{"secretRef": {"name": "s"}}, {"configMapRef": {"name": "c"}}],
    "ports": [{"containerPort": 80}],
    "resources": {},
    "livenessProbe": PROBE,
    "readinessProbe": {"grpc": {"port": 80}},
    "lifecycle": {"preStop": {"exec": {"command": ["true"]}}},
    "securityContext": {"capabilities": {}, "seLinuxOptions": {}, "windowsOptions": {}},
    "volumeMounts": [{"name": "emptydir", "mountPath": "/a"}],
}
VOLUMES = {
    "emptyDir": {},
    "secret": {"secretName": "s", "items": [{"key": "k", "path": "p"}]},
    "configMap": {"name": "c"},
    "hostPath": {"path": "/a"},
    "nfs": {"server": "a", "path": "/a"},
    "csi": {"driver": "example.com"},
    "persistentVolumeClaim": {"claimName": "a"},
    "downwardAPI": {},
    "projected": {"sources": [{"serviceAccountToken": {"path": "t"}}, {"secret": {"name": "s"}}]},
}
POD_SPEC = {
    "containers": [CONTAINER],
    "volumes": [{"name": key.lower(), key: source} for key, source in VOLUMES.items()],
    "securityContext": {},
    "dnsConfig": {"options": [{"name": "ndots"}]},
    "tolerations": [{"operator": "Exists"}],
    "affinity": {"nodeAffinity": {}, "podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [TERM]}},
    "topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}],
}
RICH_POD_TEMPLATE = {
    "apiVersion": "v1",
    "kind": "PodTemplate",
    "metadata": {"name": "a"},
    "template": {"spec": POD_SPEC},
}


@dataclass(frozen=True)
class Verdict:
    field: str
    omits_empty: bool
    same_as_absent: bool
    defaulted_to_empty: bool


def test_a_field_omits_empty_just_when_the_server_cannot_tell_empty_from_absent(cluster, namespace):
    found = list(verdicts(cluster))
    assert [verdict.field for verdict in found if verdict.omits_empty and not verdict.same_as_absent] == []
    # A field that comes out the same but is not defaulted is one that this server drops, whatever its value.
    evened_out = [verdict for verdict in found if verdict.same_as_absent and verdict.defaulted_to_empty]
    assert [verdict.field for verdict in evened_out if not verdict.omits_empty] == []
    assert sum(verdict.omits_empty for verdict in found) > 150
    assert sum(not verdict.same_as_absent for verdict in found) > 60


def verdicts(cluster):
    """One for each field of each type in the samples, where the server accepts both its absence and its empty value."""
    samples = [sample(*kind, cluster.namespace).manifest for kind in storable_kinds(cluster)]
    seen = set()
    for manifest in [RICH_POD_TEMPLATE, *samples]:
        without = stored(cluster, manifest)
        if without != stored(cluster, manifest):  # the server adds something random
            continue
        for path, owner in absent_fields(manifest, builtin_shape(Kind.of(manifest))):
            field, shape = f"{owner.name}.{path[-1]}", owner.fields[path[-1]]
            if field not in seen and (result := stored(cluster, with_value(manifest, path, EMPTY[shape.type]))):
                seen.add(field)
                yield Verdict(field, shape.omits_empty, result == without, has_path(without, path))


def absent_fields(value, shape, path=()):
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from absent_fields(item, shape.child(index), (*path, index))
    elif isinstance(value, dict):
        for key, field in shape.fields.items():
            if key not in value and key != "status" and field.type in EMPTY:
                yield (*path, key), shape
        for key, item in value.items():
            yield from absent_fields(item, shape.child(key), (*path, key))


def with_value(manifest, path, value):
    parent = edited = copy.deepcopy(manifest)
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    return edited


def has_path(value, path):
    for key in path[:-1]:
        value = value[key] if isinstance(value, list) else value.get(key, {})
    return path[-1] in value


def stored(cluster, manifest):
    """A dry run passes through the storage codec too. None if the server refuses the object."""
    try:
        live = cluster.create(manifest, dryRun="All", fieldValidation="Strict")
    except ApiError:
        return None
    metadata = {key: value for key, value in live["metadata"].items() if key not in SET_BY_THE_SERVER}
    return live | {"metadata": metadata, "status": None}
