"""Real charts as Releases, on a control plane of their own."""

import pytest

from integration.components.samples import RELEASE
from integration.harness.control_plane import ControlPlane

# The values to install with, and those that the upgrade adds.
CHARTS = {
    "podinfo": ({}, {"replicaCount": 2}),
    "ingress-nginx": ({}, {"controller": {"replicaCount": 2}}),
    "harbor": ({"persistence": {"enabled": False}}, {"logLevel": "debug"}),
    "load-balancer-controller": ({"clusterName": "test"}, {"replicaCount": 1}),
    "gatekeeper": ({}, {"replicas": 1}),
}


@pytest.fixture
def cluster(corpus):
    with ControlPlane() as plane:
        yield plane


@pytest.mark.parametrize("name", CHARTS)
def test_a_real_chart(corpus, provider, cluster, name):
    values, edit = CHARTS[name]
    inputs = {"chart": f"{corpus}/{name}-chart", "name": name, "values": values, "timeout": 120}
    release = provider.resource(name, inputs, token=RELEASE)
    release.preview()
    release.up()
    assert (release.refresh().op, release.preview().op) == ("same", "same")
    assert not [each for each in provider.warnings if "drift" in each or "put" in each.split()]

    upgraded = inputs | {"values": values | edit}
    assert release.preview(upgraded).outputs["status"] == release.up(upgraded).outputs["status"]
    assert [each for each in provider.messages("info") if "helm upgrade" in each and "update " in each]
    provider.restart()
    release.destroy()
    assert not cluster.list("apps/v1", "Deployment")
