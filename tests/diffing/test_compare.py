import pytest

from pulumi_resource_kube.diffing.compare import edits
from pulumi_resource_kube.diffing.merge import merge_patch, three_way
from pulumi_resource_kube.kinds.pods import POD
from pulumi_resource_kube.model.paths import format_path
from pulumi_resource_kube.model.values import UNKNOWN, Secret
from pulumi_resource_kube.model.verbs import Action, Change
from pulumi_resource_kube.schema.builtin import builtin_shape
from pulumi_resource_kube.secrets.marking import displayable

POD_SPEC = builtin_shape(POD).child("spec")
CONTAINER = POD_SPEC.child("containers").child(0)
A, B, X = ({"name": name, "value": "1"} for name in "ABX")


def differences(old, new, shape):
    return {format_path(edit.path): edit.action.name for edit in edits(old, new, shape)}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({"env": [A, B]}, {"env": [B, A]}, {}),
        ({"env": [A, B]}, {"env": [X, A, B]}, {"env[0]": "ADD"}),
        ({"env": [A, B]}, {"env": [B | {"value": "2"}]}, {"env[0].value": "UPDATE", "env[0]": "DELETE"}),
        ({"env": [A, B | {"value": "$(A)"}]}, {"env": [B | {"value": "$(A)"}, A]}, {"env": "UPDATE"}),
        ({"env": [A, A | {"value": "2"}]}, {"env": [A, A | {"value": "3"}]}, {"env[1].value": "UPDATE"}),
        ({"env": [A]}, {"env": [A | {"name": UNKNOWN}]}, {"env[0].name": "UPDATE"}),
        ({"args": ["a", "b"]}, {"args": ["b", "a"]}, {"args[0]": "UPDATE", "args[1]": "UPDATE"}),
        ({"args": [], "tty": False, "resources": {"limits": {}}}, {}, {}),
        ({"securityContext": {"runAsUser": 0}}, {"securityContext": {}}, {"securityContext.runAsUser": "DELETE"}),
        ({"ports": [{"containerPort": 53}]}, {"ports": [{"containerPort": 53, "protocol": "TCP"}]}, {}),
        ({"resources": {"limits": {"cpu": 0.5}}}, {"resources": {"limits": {"cpu": "500m"}}}, {}),
        (
            {"resources": {"limits": {"cpu": "1M"}}},
            {"resources": {"limits": {"cpu": "1Mi"}}},
            {"resources.limits.cpu": "UPDATE"},
        ),
        (
            {"resources": {"limits": {"cpu": "?"}}},
            {"resources": {"limits": {"cpu": "1"}}},
            {"resources.limits.cpu": "UPDATE"},
        ),
        (
            {"livenessProbe": {"tcpSocket": {"port": 80}}},
            {"livenessProbe": {"tcpSocket": {"port": "80"}}},
            {"livenessProbe.tcpSocket.port": "UPDATE"},
        ),
        ({"newer": 1}, {"newer": True}, {"newer": "UPDATE"}),
        ({}, {"misspelt": ""}, {"misspelt": "ADD"}),
        ({"image": UNKNOWN}, {"image": UNKNOWN}, {"image": "UPDATE"}),
    ],
)
def test_a_container_compares_by_meaning(old, new, expected):
    assert differences(old, new, CONTAINER) == expected


def test_init_containers_keep_their_order():
    first, second = {"name": "first"}, {"name": "second"}
    old, new = ({"containers": order, "initContainers": order} for order in ([first, second], [second, first]))
    assert differences(old, new, POD_SPEC) == {"initContainers": "UPDATE"}


@pytest.mark.parametrize(
    ("old", "new", "live", "expected"),
    [
        ({"env": [A, B]}, {"env": [B]}, {"env": [A, X, B]}, {"env": [X, B]}),
        ({"env": [A]}, {"env": [A, B]}, {"env": [A, X]}, {"env": [A, X, B]}),
        ({"env": [A]}, {}, {"env": [A, X]}, {"env": [X]}),
        ({"env": [A]}, {}, {"env": [A]}, {}),
        ({"args": ["a"]}, {"args": ["a"]}, {"args": ["a", "b"]}, {"args": ["a"]}),
        ({"livenessProbe": {"exec": {}}}, {}, {"livenessProbe": {"exec": {}, "periodSeconds": 10}}, {}),
        ({}, {"image": "b"}, {"image": "a", "tty": True}, {"image": "b", "tty": True}),
    ],
)
def test_a_three_way_merge_keeps_what_others_added(old, new, live, expected):
    assert three_way(old, new, live, CONTAINER) == expected


def test_a_merge_patch_holds_only_differences():
    live, target = {"a": {"b": 1, "c": 1}, "d": 1, "e": [1]}, {"a": {"b": 1}, "d": True, "e": [1]}
    assert merge_patch(live, target) == {"a": {"c": None}, "d": True}


@pytest.mark.parametrize(
    ("paths", "inputs", "shown"),
    [
        ([("a", 0, "b"), ("a", 0)], {}, [("a", 0)]),
        ([("a", "hidden", "x"), ("a", "other")], {"a": Secret({})}, [("a",)]),
        ([("data", "key")], {"kind": "Secret", "data": Secret({})}, [("data", "key")]),
        ([("a", "ends\\")], {}, [("a",)]),
    ],
)
def test_paths_stop_where_the_engine_could_not_show_them(paths, inputs, shown):
    changes = displayable([Change(path, Action.ADD, replaces=path == paths[0]) for path in paths], inputs)
    assert [(change.path, change.replaces) for change in changes] == [(path, True) for path in shown]
