"""Waiting as the user of `pulumi up` meets it."""

import yaml

from integration.harness.manifests import web
from integration.harness.pod_behaviours import HOLD
from integration.harness.polling import eventually
from integration.waiting.samples import CRASHING, NEWER, workload


def test_ctrl_c_leaves_the_object_in_state_and_the_next_update_resumes_the_wait(stack, cluster):
    cluster.node.steer(HOLD)
    run = stack.up({"web": web()}, wait=False)
    eventually(lambda: any(line.ephemeral and "0 of 1 pods ready" in line.message for line in run.diagnostics))
    run.interrupt()
    assert not run.wait(check=False).ok
    stored, uid = stack.resources()["web"], cluster.get(web())["metadata"]["uid"]
    assert stored["outputs"]["metadata"]["uid"] == uid and stored["initErrors"]

    cluster.node.release()
    assert stack.up().ops["web"] == "update"
    stored = stack.resources()["web"]
    assert stored["outputs"]["metadata"]["uid"] == uid and not stored.get("initErrors")


def test_a_failed_first_rollout_is_explained_kept_through_a_refresh_and_repaired(stack):
    failed = stack.up({"web": workload("Deployment", CRASHING, progressDeadlineSeconds=3)}, check=False)
    assert not failed.ok
    assert "ProgressDeadlineExceeded" in failed.output and "| fatal: cannot open" in failed.output
    stack.refresh()
    assert stack.resources()["web"]["initErrors"]
    assert stack.up({"web": web()}).ops["web"] == "update"


def test_the_microservices_demo_comes_up_and_rolls_to_a_new_image(stack, cluster, corpus):
    documents = yaml.safe_load_all((corpus / "microservices-demo" / "kubernetes-manifests.yaml").read_text())
    program = {f"{each['kind']}-{each['metadata']['name']}": each for each in documents if each}
    deployments = [name for name in program if name.startswith("Deployment-")]

    def assert_all_running():
        stored = stack.resources()
        for name in deployments:
            status = stored[name]["outputs"]["status"]
            assert status["replicas"] == status["updatedReplicas"] == status["availableReplicas"] == 1
        assert stored["Service-frontend-external"]["outputs"]["status"]["loadBalancer"]["ingress"]

    stack.up(program)
    assert_all_running()

    for name in deployments:
        program[name]["spec"]["template"]["spec"]["containers"][0]["image"] = NEWER
    assert stack.up(program).changes == {"update": len(deployments)}
    assert_all_running()
    pods = [pod for pod in cluster.list("v1", "Pod") if "deletionTimestamp" not in pod["metadata"]]
    assert [pod["spec"]["containers"][0]["image"] for pod in pods] == [NEWER] * len(deployments)
