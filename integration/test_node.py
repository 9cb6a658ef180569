from integration.harness.client import ref
from integration.harness.manifests import web
from integration.harness.pod_behaviours import CRASH
from integration.harness.polling import eventually


def available(deployment):
    return deployment["status"].get("availableReplicas")


def test_the_real_controllers_roll_a_deployment_out_and_remove_it(cluster, namespace):
    deployment = cluster.wait_for(cluster.create(web(replicas=2)), lambda live: available(live) == 2)
    cluster.delete(deployment, propagationPolicy="Foreground", wait=True)
    assert cluster.list("v1", "Pod") == []


def test_a_steered_pod_crashes_with_logs_until_it_is_released(cluster, namespace):
    cluster.node.steer(CRASH.but(log="one\ntwo\n"))
    deployment = cluster.create(web())
    [pod] = eventually(lambda: [pod for pod in cluster.list("v1", "Pod") if "containerStatuses" in pod["status"]])
    assert pod["status"]["containerStatuses"][0]["state"]["waiting"]["reason"] == "CrashLoopBackOff"
    assert cluster.get(pod, subresource="log", tailLines=1) == "two\n"

    cluster.node.release()
    cluster.wait_for(deployment, available)


def test_a_load_balancer_gets_an_address(cluster, namespace):
    service = cluster.create(ref("v1", "Service", "web") | {"spec": {"type": "LoadBalancer", "ports": [{"port": 80}]}})
    live = cluster.wait_for(service, lambda live: live["status"]["loadBalancer"])
    assert live["status"]["loadBalancer"]["ingress"][0]["ip"].startswith("192.0.2.")
