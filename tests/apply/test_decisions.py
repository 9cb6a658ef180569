"""What a write decides before it sends anything."""

import json

import pytest

from integration.harness.manifests import config_map, merged, web
from pulumi_resource_kube.apply.create import AlreadyExists
from pulumi_resource_kube.apply.patch import Patch
from pulumi_resource_kube.apply.update import Update
from pulumi_resource_kube.apply.write import Method
from pulumi_resource_kube.model.annotations import HELD_BY
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.ownership.fieldset import field_path
from pulumi_resource_kube.ownership.managers import Ownership
from pulumi_resource_kube.schema.builtin import UNKNOWN_KIND, builtin_shape

US = "pulumi-kube/shop/dev/web-0123abcd"
APPLIED = Ownership(holder=US, manager=US, last_write="apply", migrated=True)
PATCHED = Ownership(holder=US, manager=US, last_write="update")
IMPORTED = Ownership(holder=US, manager=US)
WIDGET = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "one"}, "spec": {"tags": {"a": "1"}}}
ROLLING = merged(web(), {"spec": {"strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%"}}}})


def write(sort, previous, edit, **fields):
    usual = {"desired": merged(previous, edit), "previous": previous, "stored": previous, "ownership": APPLIED}
    return sort(**usual | {"manager": US, "shape": builtin_shape(Kind.of(previous)) or UNKNOWN_KIND} | fields)


@pytest.mark.parametrize(
    ("previous", "edit", "fields", "suffices"),
    [
        (web(), {"spec": {"replicas": 2}}, {}, True),
        (web(), {}, {"ownership": IMPORTED}, False),
        (web(), {}, {"ownership": PATCHED}, False),
        (web(), {}, {"manager": "chosen"}, False),
        (web(), {}, {"ignored": [("spec", "replicas")]}, False),
        (web(), {"spec": {"replicas": None}}, {}, False),
        (web(), {"spec": {"strategy": {"type": "Recreate"}}}, {"stored": ROLLING}, False),
        (web(), {}, {"stored": merged(web(), {"metadata": {"annotations": {HELD_BY: json.dumps(["they"])}}})}, False),
        (WIDGET, {"apiVersion": "example.com/v2"}, {}, False),
        (WIDGET, {"spec": {"tags": {"a": None}}}, {}, False),
        (web(), {}, {"ownership": PATCHED, "method": Method.CLIENT_SIDE}, True),
        (web(), {}, {"ownership": IMPORTED, "method": Method.CLIENT_SIDE}, False),
        (WIDGET, {"apiVersion": "example.com/v2"}, {"method": Method.PUT}, False),
    ],
)
def test_when_an_update_needs_no_read(previous, edit, fields, suffices):
    assert write(Update, previous, edit, **{"method": Method.SERVER_SIDE} | fields).state_suffices == suffices


def test_only_a_custom_kind_is_patched_to_keep_an_empty_map():
    def emptying(obj, edit):
        return write(Update, obj, edit, method=Method.SERVER_SIDE).needs_merge_patch

    assert emptying(WIDGET, {"spec": {"tags": {"a": None}}})
    assert not emptying(WIDGET, {"spec": {"tags": {"a": "2"}}})
    assert not emptying(config_map(), {"data": {"a": None}})
    assert [patch.needs_merge_patch for patch in (write(Patch, WIDGET, {}), write(Patch, WIDGET, {}).withdrawn())] == [
        False,
        True,
    ]


def test_a_patch_takes_back_only_what_it_had():
    update = write(Update, config_map(), {"data": {"b": "2"}}, method=Method.SERVER_SIDE)
    patch = write(Patch, config_map(), {"data": {"b": "2"}})
    fields = [field_path("data", key) for key in "ab"]
    assert [list(map(each.may_take_back, fields)) for each in (update, patch)] == [[True, True], [True, False]]


@pytest.mark.parametrize(
    ("kind", "manager", "may_be_replaced", "says"),
    [
        ("ConfigMap", "kubectl-create", False, 'belongs to field manager "kubectl-create"'),
        ("ConfigMap", "pulumi-kube/shop/prod/web-ffffffff", False, 'resource "web" of stack shop/prod'),
        ("ConfigMap", "pulumi-kube/shop/dev/web-ffffffff", True, "leftover of an interrupted run"),
        (
            "PersistentVolumeClaim",
            "pulumi-kube/shop/dev/web-ffffffff",
            True,
            "deleteBeforeReplace option, and allowData",
        ),
    ],
)
def test_a_taken_name_is_explained_by_who_took_it(kind, manager, may_be_replaced, says):
    entry = {"manager": manager, "operation": "Apply", "fieldsV1": {"f:data": {}}}
    error = AlreadyExists(merged(config_map(), {"kind": kind, "metadata": {"managedFields": [entry]}}), US)
    assert (error.may_be_replaced, says in str(error)) == (may_be_replaced, True)
