"""The short spellings of format 2 say all that the long ones of format 1 do."""

import itertools

import pytest

from pulumi_resource_kube.cluster.identity import ClusterIdentity
from pulumi_resource_kube.model.refs import Urn
from pulumi_resource_kube.ownership.managers import Ownership
from pulumi_resource_kube.run.state import State, remembered_cluster, stored_ownership, with_cluster

URN = Urn.parse("urn:pulumi:test::project::kube:core/v1:ConfigMap::one")
LIVE = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "one", "uid": "1"}}
CLUSTER = ClusterIdentity("the context my - laptop at https://127.0.0.1:6443", "uid", "flow", "endpoint")
FORMAT_1 = {
    "format": 1,
    "holder": "us",
    "fieldManager": "us",
    "lastWrite": "apply",
    "migrated": True,
    "cluster": {"name": CLUSTER.name, "uid": "uid", "flowSchema": "flow", "endpoint": "endpoint"},
}


@pytest.mark.parametrize(
    ("manager", "last_write", "migrated"),
    list(itertools.product(["us", "chosen"], [None, "apply", "update"], [True, False])),
)
def test_ownership_comes_back_as_it_was_stored(manager, last_write, migrated):
    ownership = Ownership(holder="us", manager=manager, last_write=last_write, migrated=migrated)
    assert stored_ownership(State(LIVE, ownership).outputs({}), URN, patch=False) == ownership


@pytest.mark.parametrize("parts", list(itertools.product(["uid", None], ["flow", None], ["endpoint", None])))
def test_a_cluster_comes_back_as_it_was_stored(parts):
    cluster = ClusterIdentity(CLUSTER.name, *parts)
    assert remembered_cluster(with_cluster(LIVE, cluster)) == cluster


def test_format_1_is_written_again_as_three_values():
    old = LIVE | {"__kube": FORMAT_1}
    outputs = State(LIVE, stored_ownership(old, URN, patch=False)).outputs({})
    assert with_cluster(outputs, remembered_cluster(old))["__kube"] == {
        "format": 2,
        "applier": "us",
        "cluster": f"uid flow endpoint {CLUSTER.name}",
    }


def test_a_short_spelling_raises_the_format_of_the_memo_that_it_joins():
    assert with_cluster(LIVE | {"__kube": FORMAT_1}, CLUSTER)["__kube"]["format"] == 2
