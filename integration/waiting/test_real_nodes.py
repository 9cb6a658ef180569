"""Waiting, when pods and Jobs behave as they do under a real kubelet and real admission webhooks."""

import pytest

from integration.harness.client import ref
from integration.harness.manifests import merged, web
from integration.harness.pod_behaviours import CRASH, EVICTED, HOLD, MISSING_IMAGE, READY
from integration.harness.polling import eventually
from integration.harness.webhook import admission_webhook
from integration.waiting.samples import GOOD, PATIENT, failure_of, shown, workload


def with_pod_spec(manifest, **fields):
    return merged(manifest, {"spec": {"template": {"spec": fields}}})


def test_a_job_that_restarts_in_place_is_explained_after_its_pod_is_deleted(provider, cluster, background):
    job = with_pod_spec(workload("Job", backoffLimit=3), restartPolicy="OnFailure")
    cluster.node.steer(CRASH.but(restarts=1))
    creating = background(provider.create, "web", job, timeout=PATIENT)
    shown(provider, "CrashLoopBackOff")
    eventually(cluster.node.has_served_logs, "the provider to read a log")
    cluster.node.steer(CRASH.but(restarts=3))
    message = failure_of(creating.result)
    assert "BackoffLimitExceeded" in message and "container app: CrashLoopBackOff, exit code 1" in message
    assert "| fatal: cannot open" in message
    eventually(lambda: not cluster.list("v1", "Pod"), "the Job's controller to delete the pod")


def test_a_job_past_its_deadline_shows_what_its_pod_was_doing(provider, cluster, background):
    job = workload("Job", activeDeadlineSeconds=PATIENT)
    cluster.node.steer(READY.but(log="waiting for a lock\n"))
    creating = background(provider.create, "web", job, timeout=PATIENT)
    eventually(cluster.node.has_served_logs, "the provider to read a log")
    cluster.patch(job, {"spec": {"activeDeadlineSeconds": 1}})
    message = failure_of(creating.result)
    assert "DeadlineExceeded" in message and "container app: running" in message and "| waiting for a lock" in message
    eventually(lambda: not cluster.list("v1", "Pod"), "the Job's controller to delete the pod")


def test_a_sidecar_that_is_killed_at_the_end_is_not_blamed(provider, cluster):
    if cluster.version < (1, 29):
        pytest.skip("sidecars came with Kubernetes 1.29")
    cluster.node.steer(CRASH.but(exit_code=7))
    job = with_pod_spec(workload("Job"), initContainers=[{"name": "proxy", "image": GOOD, "restartPolicy": "Always"}])
    message = failure_of(provider.create, "web", job, timeout=PATIENT)
    assert "container app: Error, exit code 7" in message and "proxy" not in message


def test_an_unmet_readiness_gate_is_named(provider, cluster, background):
    gate = "example.com/registered"
    creating = background(provider.create, "web", with_pod_spec(web(), readinessGates=[{"conditionType": gate}]))
    shown(provider, f"readiness gate {gate} is not met")
    [pod] = cluster.list("v1", "Pod")
    met = {"op": "add", "path": "/status/conditions/-", "value": {"type": gate, "status": "True"}}
    cluster.patch(pod, [met], subresource="status")
    assert creating.result().outputs["status"]["readyReplicas"] == 1


def test_evicted_pods_are_not_blamed_for_the_trouble_of_a_live_one(provider, cluster):
    cluster.node.steer(HOLD)
    resource = provider.resource("web", web(replicas=2))
    failure_of(resource.up, timeout=0.1)
    first = eventually(
        lambda: len(pods := cluster.list("v1", "Pod")) == 2 and {pod["metadata"]["name"] for pod in pods}
    )
    cluster.node.steer(lambda pod: EVICTED if pod["metadata"]["name"] in first else MISSING_IMAGE)
    eventually(lambda: sum("conditions" in pod["status"] for pod in cluster.list("v1", "Pod")) == 4)
    _, cause, *rest = failure_of(resource.up, timeout=0.1).splitlines()
    assert "ImagePullBackOff" in cause
    assert [line.split(":")[0].strip() for line in rest if "Evicted" in line] == ["already replaced, and not counted"]


def test_a_job_that_a_webhook_suspends_is_waited_for(provider, cluster, background):
    def queue(request):
        return [{"op": "add", "path": "/spec/suspend", "value": True}]

    with admission_webhook(cluster, queue, resources=["jobs"], operations=["CREATE"]):
        creating = background(provider.create, "web", workload("Job"), timeout=PATIENT)
        shown(provider, "it is suspended, though not by this program")
    label = ref("batch/v1", "Job", "web") | {"metadata": {"name": "web", "labels": {"team": "shop"}}}
    provider.create("label", label, patch=True, timeout=PATIENT)
    assert not creating.done()
    cluster.patch(workload("Job"), {"spec": {"suspend": False}})
    assert creating.result().outputs["status"]["succeeded"] == 1
