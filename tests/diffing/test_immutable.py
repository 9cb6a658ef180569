"""What a server cannot judge: unknown values, deliberate exceptions and totality. integration/oracle has the rest."""

import copy
from random import Random

import pytest

from pulumi_resource_kube.diffing.compare import edits
from pulumi_resource_kube.diffing.immutable import forces_replacement
from pulumi_resource_kube.kinds.catalog import ALL_RULES
from pulumi_resource_kube.model.paths import ANY, children, parse_pattern, value_at
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import UNKNOWN
from pulumi_resource_kube.schema.builtin import UNKNOWN_KIND, builtin_kinds, builtin_shape
from pulumi_resource_kube.schema.shape import FREE_FORM

REMOVE = object()


def declared(api_version, kind, **body):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}, **body}


def edited(obj, changes):
    result = copy.deepcopy(obj)
    for text, value in changes.items():
        *above, last = parse_pattern(text) if isinstance(text, str) else text
        parent = result
        for step in above:
            parent = parent[step] if isinstance(step, int) else parent.setdefault(step, {})
        if value is REMOVE:
            del parent[last]
        else:
            parent[last] = value
    return result


def replaces(old, new, live):
    kind = Kind.of(live)
    found = list(edits(old, new, builtin_shape(kind) or UNKNOWN_KIND, live))
    assert found, "the case changes nothing"
    return any(forces_replacement(kind, edit, live, new) for edit in found)


POD_SPEC = {"containers": [{"name": "app", "image": "app:1"}]}
TEMPLATE = {"metadata": {"labels": {"app": "a"}}, "spec": POD_SPEC}
CLAIM_SPEC = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "2Gi"}}}
TOLERATION = {"key": "a", "operator": "Exists", "effect": "NoExecute"}

# Each is what a program declares, and what the cluster adds to it.
DEPLOYMENT = declared("apps/v1", "Deployment", spec={"selector": {"matchLabels": {"app": "a"}}}), {}
STATEFUL_SET = (
    declared("apps/v1", "StatefulSet", spec={"volumeClaimTemplates": [{"spec": CLAIM_SPEC}], "template": TEMPLATE}),
    {"spec.podManagementPolicy": "OrderedReady", "spec.volumeClaimTemplates[0].status.phase": "Pending"},
)
SERVICE = (
    declared("v1", "Service", spec={"ports": [{"port": 80}]}),
    {"spec.clusterIP": "10.0.0.1", "spec.clusterIPs": ["10.0.0.1"], "spec.ipFamilies": ["IPv4"]},
)
HEADLESS = declared("v1", "Service", spec={"clusterIP": "None", "selector": {"app": "a"}}), {}
CLAIM = declared("v1", "PersistentVolumeClaim", spec=CLAIM_SPEC), {"spec.volumeName": "disk"}
PINNED_CLAIM = declared("v1", "PersistentVolumeClaim", spec=CLAIM_SPEC | {"volumeName": "disk"}), {}
SEALED = declared("v1", "ConfigMap", data={"a": "1"}, immutable=True), {}
OPEN = declared("v1", "ConfigMap", data={"a": "1"}), {}
JOB = declared("batch/v1", "Job", spec={"template": TEMPLATE}), {"spec.completions": 1, "spec.parallelism": 1}
INDEXED = declared("batch/v1", "Job", spec={"completionMode": "Indexed", "completions": 2, "parallelism": 2}), {}
POD = declared("v1", "Pod", spec=POD_SPEC | {"tolerations": [TOLERATION], "activeDeadlineSeconds": 60}), {}
CRD_SPEC = {"scope": "Namespaced", "versions": [{"name": "v1"}, {"name": "v2"}]}
CRD = declared("apiextensions.k8s.io/v1", "CustomResourceDefinition", spec=CRD_SPEC), {}
CUSTOM = declared("example.com/v1", "Deployment", spec={"selector": {"a": "1"}}), {}


@pytest.mark.parametrize(
    ("subject", "changes", "expected"),
    [
        (DEPLOYMENT, {"spec.selector.matchLabels.app": UNKNOWN}, True),
        (DEPLOYMENT, {"spec.selector": UNKNOWN}, True),
        (DEPLOYMENT, {"spec": UNKNOWN}, False),
        (DEPLOYMENT, {"spec.replicas": UNKNOWN}, False),
        (DEPLOYMENT, {"spec": REMOVE}, True),
        (STATEFUL_SET, {"spec.podManagementPolicy": "OrderedReady"}, False),
        (STATEFUL_SET, {"spec.podManagementPolicy": UNKNOWN}, True),
        (STATEFUL_SET, {"spec.volumeClaimTemplates[0].spec.volumeMode": "Filesystem"}, False),
        (STATEFUL_SET, {"spec.volumeClaimTemplates[0].spec.resources.requests.storage": "3Gi"}, True),
        (SERVICE, {"spec.clusterIP": "10.0.0.1", "spec.clusterIPs": ["10.0.0.1"]}, False),
        (SERVICE, {"spec.clusterIP": "None"}, True),
        (SERVICE, {"spec.clusterIP": UNKNOWN}, True),
        (SERVICE, {"spec.clusterIPs": ["10.0.0.1", "fd00::1"], "spec.ipFamilies": ["IPv4", "IPv6"]}, False),
        (SERVICE, {"spec.ipFamilies": ["IPv6", "IPv4"]}, True),
        (HEADLESS, {"spec.clusterIP": REMOVE}, True),
        (HEADLESS, {"spec.clusterIP": ""}, True),
        (HEADLESS, {"spec.clusterIP": REMOVE, "spec.type": "ExternalName"}, False),
        (CLAIM, {"spec.resources.requests.storage": "1Gi"}, False),
        (CLAIM, {"spec.resources": UNKNOWN}, False),
        (CLAIM, {"spec.volumeName": "disk"}, False),
        (CLAIM, {"spec.volumeName": "other"}, True),
        (PINNED_CLAIM, {"spec.volumeName": REMOVE}, False),
        (SEALED, {"data.a": UNKNOWN}, True),
        (SEALED, {"immutable": REMOVE}, True),
        (OPEN, {"data.a": "2", "immutable": True}, False),
        (JOB, {"spec.template.spec.containers[0].imagePullPolicy": "IfNotPresent"}, False),
        (JOB, {"spec.template.spec.containers[0].image": UNKNOWN}, True),
        (JOB, {"spec.template": UNKNOWN}, True),
        (JOB, {"spec.completions": 1}, False),
        (INDEXED, {"spec.completions": 3, "spec.parallelism": 3}, False),
        (INDEXED, {"spec.completions": 3}, True),
        (POD, {"spec.containers[0].image": UNKNOWN}, False),
        (POD, {"spec.containers[0].args": UNKNOWN}, True),
        (POD, {"spec.activeDeadlineSeconds": UNKNOWN}, True),
        (POD, {"spec.tolerations": [{"operator": "Exists"}, TOLERATION | {"tolerationSeconds": 5}]}, False),
        (POD, {"spec.tolerations[0].key": "b"}, True),
        (CRD, {"spec.versions[0]": REMOVE}, False),
        (CRD, {"spec.scope": "Cluster"}, True),
        (CUSTOM, {"spec.selector.a": "2"}, False),
    ],
)
def test_verdict(subject, changes, expected):
    old, added = subject
    assert replaces(old, edited(old, changes), edited(old, added)) is expected


def test_going_back_to_the_live_value_after_drift_was_recorded_replaces_nothing():
    live, _ = DEPLOYMENT
    assert not replaces(edited(live, {"spec.selector.matchLabels.app": "b"}), live, live)


@pytest.mark.parametrize("group_kind", ALL_RULES, ids="/".join)
def test_every_row_names_a_field_of_its_kind(group_kind):
    shapes = [builtin_shape(kind) for kind in builtin_kinds() if kind.group_kind == group_kind]

    assert shapes or not ALL_RULES[group_kind].immutable

    def has(shape, field):
        for step in field:
            shape = shape.child(0 if step is ANY else step)
        return shape is not FREE_FORM

    assert [
        rule.field for rule in ALL_RULES[group_kind].immutable if not any(has(shape, rule.field) for shape in shapes)
    ] == []


def paths(value, path=()):
    for step, child in children(value):
        yield (*path, step)
        yield from paths(child, (*path, step))


@pytest.mark.parametrize("subject", [STATEFUL_SET, SERVICE, HEADLESS, CLAIM, SEALED, JOB, INDEXED, POD, CRD])
def test_there_is_a_verdict_whatever_is_unknown_or_missing_on_either_side(subject):
    old, added = subject
    kind, random = Kind.of(old), Random(1)
    whole = edited(old, added)

    def damaged(value):
        path = random.choice([path for path in paths(whole) if value_at(whole, path) is not None])
        return edited(whole, {path: value})

    for _ in range(300):
        before, after = damaged(REMOVE), damaged(random.choice([UNKNOWN, REMOVE]))
        live = random.choice([whole, damaged(REMOVE), {"metadata": {}}])
        for edit in edits(before, after, builtin_shape(kind), live):
            assert forces_replacement(kind, edit, live, after) in (True, False)
