"""What a preview predicts without the server, and which errors mean that the server could not judge."""

import pytest

from integration.harness.manifests import config_map, merged, web
from pulumi_resource_kube.apply.create import Create
from pulumi_resource_kube.apply.update import Update
from pulumi_resource_kube.apply.write import Method
from pulumi_resource_kube.cluster.errors import KindNotServed, Unreachable, error_from_status
from pulumi_resource_kube.model.paths import parse_pattern, value_at
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import UNKNOWN
from pulumi_resource_kube.ownership.managers import Ownership
from pulumi_resource_kube.preview import inputs_only
from pulumi_resource_kube.preview.dry_run import obstacle
from pulumi_resource_kube.schema.builtin import builtin_shape


def core(kind, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": "one"}, **fields}


def predicted(sort, desired, **fields):
    usual = {"ownership": Ownership(holder="us", manager="us"), "manager": "us", "method": Method.SERVER_SIDE}
    return inputs_only.predict(sort(desired=desired, shape=builtin_shape(Kind.of(desired)), **usual, **fields))


NODE_PORT = core("Service", spec={"type": "NodePort", "ports": [{"port": 80}, {"port": 81, "nodePort": 30081}]})


@pytest.mark.parametrize(
    ("desired", "path", "value"),
    [
        (config_map(), "metadata.uid", UNKNOWN),
        (config_map(), "metadata.name", "settings"),
        (config_map(), "status", None),
        (config_map() | {"metadata": {"generateName": "a-"}}, "metadata.name", UNKNOWN),
        (web(), "status", UNKNOWN),
        (web(), "spec.strategy", UNKNOWN),
        (web(), "spec.replicas", 1),
        (NODE_PORT, "spec.clusterIP", UNKNOWN),
        (NODE_PORT, "spec.ports[0].nodePort", UNKNOWN),
        (NODE_PORT, "spec.ports[1].nodePort", 30081),
        (core("Secret", type="kubernetes.io/service-account-token"), "data", UNKNOWN),
        (core("Secret", data={"a": "MQ=="}), "data.a", "MQ=="),
    ],
)
def test_a_new_object(desired, path, value):
    assert value_at(predicted(Create, desired), parse_pattern(path)) == value


def test_an_update_keeps_what_others_added_and_what_is_ignored():
    stored = merged(web(replicas=5), {"metadata": {"uid": "1", "generation": 3, "labels": {"theirs": "yes"}}})
    desired = web(image="example.invalid/app:2")
    result = predicted(Update, desired, previous=web(), stored=stored, ignored=[("spec", "replicas")])
    assert result["metadata"] == {"name": "web", "uid": "1", "labels": {"theirs": "yes"}}
    assert result["spec"] == desired["spec"] | {"replicas": 5}


@pytest.mark.parametrize(("ingress", "is_unknown"), [([], True), ([{"ip": "192.0.2.1"}], False)])
def test_a_load_balancers_status_is_unknown_only_until_it_has_an_address(ingress, is_unknown):
    desired = core("Service", spec={"type": "LoadBalancer"})
    stored = desired | {"status": {"loadBalancer": {"ingress": ingress}}}
    assert (predicted(Update, desired, previous=desired, stored=stored)["status"] is UNKNOWN) == is_unknown


def reply(code, message):
    return error_from_status({"code": code, "message": message})


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (Unreachable("no answer"), "no cluster answers"),
        (KindNotServed(Kind("example.com", "v1", "Widget")), "CustomResourceDefinition must come first"),
        (KindNotServed(Kind("batch", "v1beta1", "CronJob")), None),
        (KindNotServed(Kind("app", "v1", "Deployment")), None),
        (reply(403, 'User "a" cannot patch resource "pods"'), "not allowed"),
        (reply(403, "error looking up service account a/b"), "does not exist yet"),
        (reply(403, "admission webhook denied the request"), None),
        (reply(500, 'failed calling webhook "a"'), "webhook does not answer"),
        (reply(400, 'admission webhook "a" does not support dry run'), "does not support dry runs"),
        (reply(422, "spec.replicas: Invalid value"), None),
    ],
)
def test_an_obstacle_is_not_a_verdict(error, cause):
    assert cause in obstacle(error) if cause else obstacle(error) is None
