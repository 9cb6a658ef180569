"""Whatever cuts into a wait, the object stays tracked."""

from integration.harness.control_plane import ControlPlane
from integration.harness.manifests import web
from integration.harness.pod_behaviours import HOLD
from integration.harness.polling import eventually
from integration.harness.proxy import fault_proxy, stalled
from integration.waiting.samples import PATIENT, allowing, failure_of, shown, statuses


def test_cancel_ends_every_wait_with_partial_state(provider, cluster, background):
    cluster.node.steer(HOLD)
    names = ["one", "two"]
    waits = [background(provider.create, name, web(name), timeout=PATIENT) for name in names]
    for name in names:
        shown(provider, f"{name}-")
    provider.plugin.cancel()
    for wait in waits:
        assert "the wait was cancelled: 0 of 1 pods ready" in failure_of(wait.result)


def test_an_object_that_is_deleted_during_its_wait_fails_at_once(provider, cluster, background):
    cluster.node.steer(HOLD)
    creating = background(provider.create, "web", web(), timeout=PATIENT)
    shown(provider, "pending")
    cluster.delete(web())
    assert "it was deleted" in failure_of(creating.result)


def test_waits_in_one_namespace_share_their_watches(provider, cluster, background):
    cluster.node.steer(HOLD)
    with cluster.audit.recording() as requests:
        waits = [background(provider.create, f"web{index}", web(f"web{index}")) for index in range(10)]
        eventually(lambda: len({line for line in statuses(provider) if "pending" in line}) == len(waits))
        cluster.node.release()
        for wait in waits:
            wait.result()
    watched = sorted(request.resource for request in requests if request.verb == "watch")
    assert watched == ["deployments", "events", "pods", "replicasets"]


def test_a_watch_that_is_held_back_on_the_way_does_not_cause_a_false_timeout(make_provider, cluster):
    with fault_proxy(cluster) as proxy:
        proxy.choose = lambda seen: stalled if seen.watches else None
        resource = make_provider(kubeconfig=proxy.kubeconfig).create("web", web(replicas=0), timeout=3)
    assert resource.outputs["status"]["observedGeneration"] == 1 and proxy.faults


def test_a_wait_survives_a_restart_of_the_api_server(make_provider, background):
    with ControlPlane() as plane, plane.fresh_namespace() as namespace:
        plane.node.steer(HOLD)
        account = plane.account([allowing("get create patch list watch", "deployments", "replicasets", "pods")])
        provider = make_provider({"namespace": namespace}, kubeconfig=account)
        creating = background(provider.create, "web", web(), timeout=PATIENT)
        shown(provider, "pending")
        with plane.outage():
            shown(provider, "Retrying")
        plane.node.release()
        assert creating.result().outputs["status"]["availableReplicas"] == 1
