"""A new selector: with no outage where Kubernetes leaves a way, and with a warning where it does not."""

import pytest

from integration.day_two.samples import BROKEN, GOOD, assert_finished, copies, deploy, pods, uids, web
from integration.harness import manifests
from integration.harness.plugin import PluginError
from integration.harness.pod_behaviours import HOLD
from integration.harness.polling import eventually
from integration.lifecycle.samples import with_spec


def test_the_old_pods_serve_until_the_new_ones_are_ready(provider, cluster, background):
    resource = deploy(provider, cluster, web())
    old = uids(pods(cluster, "web"))
    edited = manifests.annotated(web(tier="a"), deletionPropagationPolicy="orphan", skipAwait="true")
    assert resource.preview(edited).op == "update"
    assert "while its pods go on serving" in "\n".join(provider.messages("info"))

    cluster.node.steer(HOLD)
    update = background(resource.up, edited)
    eventually(lambda: len(pods(cluster, "web")) == 4)
    assert old < uids(pods(cluster, "web"))
    cluster.node.release()
    update.result()
    assert [pod["metadata"]["labels"]["tier"] for pod in pods(cluster, "web")] == ["a", "a"]
    assert_finished(cluster, resource)
    resource.assert_quiet()


def test_the_server_is_asked_once_whether_it_takes_the_selector(provider, cluster):
    resource = deploy(provider, cluster, web())
    with cluster.audit.recording() as requests:
        resource.up(web(tier="a"))
    assert [request.code for request in requests].count(422) == 1


def test_a_replica_set_that_still_matches_is_adopted_and_goes_on_serving(provider, cluster):
    resource = deploy(provider, cluster, web(tier="a"))
    running = uids(pods(cluster, "web"))
    resource.up(manifests.merged(web(tier="a"), {"spec": {"selector": {"matchLabels": {"tier": None}}}}))
    assert uids(pods(cluster, "web")) == running
    assert_finished(cluster, resource)


@pytest.mark.parametrize("then", ["mend", "undo", "destroy"])
def test_the_old_pods_outlive_new_ones_that_fail(provider, cluster, then):
    resource = deploy(provider, cluster, web())
    old = uids(pods(cluster, "web"))
    with pytest.raises(PluginError, match="InvalidImageName"):
        resource.up(web(tier="a", image=BROKEN))
    assert old < uids(pods(cluster, "web"))

    if then == "destroy":
        resource.destroy()
        assert pods(cluster, "web") == cluster.list("apps/v1", "ReplicaSet") == copies(cluster) == []
        return
    resource.up(web(tier="a") if then == "mend" else web())
    eventually(lambda: [pod["spec"]["containers"][0]["image"] for pod in pods(cluster, "web")] == [GOOD, GOOD])
    assert (uids(pods(cluster, "web")) == old) == (then == "undo")
    assert_finished(cluster, resource)


def test_a_paused_deployment_keeps_its_selector(provider, cluster):
    resource = deploy(provider, cluster, web())
    cluster.kubectl("rollout", "pause", "deployment/web")
    with pytest.raises(PluginError, match="it is paused"):
        resource.preview(web(tier="a"))
    cluster.kubectl("rollout", "resume", "deployment/web")
    assert resource.preview(web(tier="a")).op == "update"


def test_the_preview_counts_the_pods_that_must_stop(provider, cluster):
    shapes = {
        "set": (lambda each: each | {"kind": "StatefulSet"}, "2 pods"),
        "agent": (lambda each: with_spec(each, replicas=None) | {"kind": "DaemonSet"}, "1 pod"),
        "alone": (lambda each: with_spec(each, strategy={"type": "Recreate"}), "2 pods"),
    }
    for name, (shaped, count) in shapes.items():
        step = deploy(provider, cluster, shaped(web(name))).preview(shaped(web(name, tier="a")))
        assert (step.op, step.diff.delete_first) == ("replace", True)
        assert f"/{name} stops its {count} before any new one starts" in provider.warnings[-1]


def test_under_recreate_a_generated_name_does_not_let_two_generations_meet(provider):
    def alone(**labels):
        return manifests.merged(web(**labels), {"metadata": {"name": None}, "spec": {"strategy": {"type": "Recreate"}}})

    step = provider.create("web", alone()).preview(alone(tier="a"))
    assert (step.op, step.diff.delete_first) == ("replace", True)


@pytest.mark.parametrize("name", ["web", None], ids=["delete first", "create first"])
def test_orphan_propagation_counts_in_the_edit_that_adds_it(provider, cluster, name):
    def replica_set(**labels):
        return manifests.merged(web(**labels), {"kind": "ReplicaSet", "metadata": {"name": name}})

    resource = provider.create("web", replica_set())
    old = uids(pods(cluster, "web"))
    assert resource.up(manifests.annotated(replica_set(tier="a"), deletionPropagationPolicy="orphan")).op == "replace"
    assert old < uids(pods(cluster, "web"))
