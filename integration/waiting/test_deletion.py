"""Waiting for an object to go."""

import pytest

from integration.harness.client import ref
from integration.harness.cluster import unique
from integration.harness.manifests import annotated, config_map, merged, web
from integration.harness.plugin import PluginError
from integration.harness.polling import eventually
from integration.waiting.samples import PATIENT, allowing, service, shown, workload

HOLDING = {"metadata": {"finalizers": ["example.com/hold"]}}
LETTING_GO = {"metadata": {"finalizers": None}}


@pytest.mark.parametrize("verbs", ["get create patch delete", "get create patch delete list watch"])
def test_a_finalizer_is_named_left_in_place_and_waited_for(make_provider, cluster, background, verbs):
    provider = make_provider(kubeconfig=cluster.account([allowing(verbs, "configmaps")]))
    settings = provider.create("settings", merged(config_map(), HOLDING))
    with pytest.raises(PluginError, match=r"still there 1 s after it was deleted: finalizer example\.com/hold"):
        settings.destroy(timeout=1)
    assert cluster.get(config_map())["metadata"]["finalizers"] == ["example.com/hold"]

    provider.logs.clear()
    destroying = background(settings.destroy, timeout=PATIENT)
    shown(provider, "finalizer example.com/hold")
    cluster.patch(config_map(), LETTING_GO)
    destroying.result()
    assert cluster.find(config_map()) is None


def test_a_stuck_namespace_says_what_is_left_in_it(provider, cluster, background):
    name = unique("stuck")
    space = provider.create("space", ref("v1", "Namespace", name))
    held = cluster.create(merged(merged(config_map(), HOLDING), {"metadata": {"namespace": name}}))
    destroying = background(space.destroy, timeout=PATIENT)
    assert "example.com/hold" in shown(provider, "configmaps. has 1 resource instances")
    provider.plugin.cancel()
    with pytest.raises(PluginError, match="cancelled"):
        destroying.result()

    provider.restart()
    with pytest.raises(PluginError, match=r"configmaps\. has 1 resource instances.*example\.com/hold"):
        space.destroy(timeout=0.5)
    cluster.patch(held, LETTING_GO)


@pytest.mark.parametrize("manifest", [service(), workload("Pod"), workload("Pod", restartPolicy="Never")], ids=range(3))
def test_a_delete_that_answers_with_the_object_still_ends(provider, cluster, manifest):
    provider.create("web", manifest).destroy(timeout=PATIENT)
    assert cluster.find(manifest) is None


def test_skip_await_does_not_wait_for_a_delete(provider, cluster):
    provider.create("web", annotated(merged(web(), HOLDING), skipAwait="true")).destroy(timeout=PATIENT)
    assert cluster.get(web())["metadata"]["deletionTimestamp"]
    cluster.patch(web(), LETTING_GO)


@pytest.mark.parametrize("policy", ["foreground", "background", "orphan"])
def test_the_propagation_policy_decides_what_a_delete_waits_for(provider, cluster, background, policy):
    resource = provider.create("web", annotated(web(), deletionPropagationPolicy=policy))
    [pod] = cluster.list("v1", "Pod")
    cluster.patch(pod, HOLDING)
    destroying = background(resource.destroy, timeout=PATIENT)
    if policy == "foreground":
        shown(provider, "the objects that it owns are still going")
        assert cluster.find(web())
    else:
        destroying.result()
    if policy == "orphan":
        assert "ownerReferences" not in cluster.list("apps/v1", "ReplicaSet")[0]["metadata"]
    else:
        eventually(lambda: "deletionTimestamp" in cluster.get(pod)["metadata"])
    cluster.patch(pod, LETTING_GO)
    destroying.result()
    assert cluster.find(web()) is None
