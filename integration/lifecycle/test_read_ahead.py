"""A refresh lists where that saves requests, and learns just what single reads would tell it."""

import base64
import os
from collections import Counter

import pytest

from integration.harness import manifests
from integration.harness.client import ref
from integration.harness.pod_behaviours import HOLD
from integration.harness.polling import eventually
from pulumi_resource_kube.cluster.read_ahead import FIRST_PAGE_SIZE, READS_PER_PAGE


def secret(name, size=3, **fields):
    return ref("v1", "Secret", name) | {"data": {"key": base64.b64encode(os.urandom(size)).decode()}} | fields


def deployed(provider, make, count=12):
    """As a later run finds them."""
    resources = [provider.create(f"ours-{n:03}", make(f"ours-{n:03}")) for n in range(count)]
    provider.restart()
    return resources


def refresh(cluster, resources):
    """The operations, and how many requests of each verb they took."""
    with cluster.audit.recording() as requests:
        ops = [each.refresh().op for each in resources]
    return ops, Counter(request.verb for request in requests if request.resource != "namespaces")


def test_a_list_shows_drift_and_only_a_read_shows_an_absence(provider, cluster):
    resources = deployed(provider, manifests.config_map)
    *_, same, edited, deleted, namesake = resources
    stored = same.outputs
    cluster.patch(edited.outputs, {"data": {"a": "2"}})
    for each in deleted, namesake:
        cluster.delete(each.outputs)
    cluster.create(namesake.manifest)
    ops, verbs = refresh(cluster, resources)
    assert ops == ["same"] * 9 + ["update", "delete", "delete"]
    assert verbs == {"get": READS_PER_PAGE + 1, "list": 1}
    assert same.outputs == stored

    cluster.patch(same.outputs, {"data": {"a": "2"}})
    assert refresh(cluster, [same]) == (["update"], {"get": 1})


def test_a_few_objects_cost_a_request_each(provider, cluster):
    assert refresh(cluster, deployed(provider, manifests.config_map, READS_PER_PAGE))[1] == {"get": READS_PER_PAGE}


@pytest.mark.parametrize("step", ["up", "destroy"])
def test_no_list_is_believed_after_a_step_of_the_run(provider, cluster, step):
    *early, written, bystander = deployed(provider, manifests.config_map)
    assert refresh(cluster, early)[1]["list"] == 1
    written.manifest = manifests.config_map(written.manifest["metadata"]["name"], a="2")
    getattr(written, step)()
    cluster.patch(bystander.outputs, {"data": {"a": "3"}})  # as a controller might, in answer
    assert refresh(cluster, [bystander]) == (["update"], {"get": 1})


def test_pages_go_on_only_while_they_are_of_use(provider, cluster):
    resources = deployed(provider, manifests.config_map, FIRST_PAGE_SIZE + 20)
    assert refresh(cluster, resources[-20:])[1] == {"get": 20, "list": 1}
    provider.restart()
    assert refresh(cluster, resources)[1] == {"get": 2 * READS_PER_PAGE, "list": 2}


def test_helms_records_are_not_listed_and_a_heavy_page_is_dropped(provider, cluster):
    resources = deployed(provider, secret)
    for n in range(3):
        cluster.create(secret(f"record-{n}", 900_000, type="helm.sh/release.v1"))
    assert refresh(cluster, resources) == (["same"] * 12, {"get": READS_PER_PAGE, "list": 1})
    provider.restart()
    for n in range(3):
        cluster.create(secret(f"heavy-{n}", 900_000))
    assert refresh(cluster, resources) == (["same"] * 12, {"get": 12, "list": 1})


def test_an_account_that_may_not_list_asks_once(make_provider, cluster):
    rules = [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "create", "patch"]}]
    provider = make_provider(kubeconfig=cluster.account(rules))
    assert refresh(cluster, deployed(provider, manifests.config_map)) == (["same"] * 12, {"get": 12, "list": 1})
    assert not provider.warnings


def test_the_list_of_a_custom_kind_is_checked_against_one_read(provider, cluster):
    crd = cluster.install_crd(manifests.crd(scope="Cluster"))
    resources = deployed(provider, lambda name: manifests.widget(crd, name))
    assert refresh(cluster, resources) == (["same"] * 12, {"get": READS_PER_PAGE + 1, "list": 1})


def test_services_share_the_lists_that_tell_whether_they_serve(provider, cluster):
    def service(name):
        return ref("v1", "Service", name) | {"spec": {"selector": {"app": name}, "ports": [{"port": 80}]}}

    resources = deployed(provider, service)
    cluster.node.steer(HOLD)
    cluster.create(manifests.web("ours-011"))
    eventually(lambda: cluster.list("v1", "Pod"))
    # One each of the Services, of their pods, and of the last one's endpoints.
    assert refresh(cluster, resources)[1] == {"get": READS_PER_PAGE, "list": READS_PER_PAGE + 3}
    [warning] = provider.warnings
    assert "ours-011 is not ready" in warning
