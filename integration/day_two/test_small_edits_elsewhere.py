"""The smaller edits, to the objects of a group and under the stand-in."""

import pytest

from integration.components.samples import GROUP, job
from integration.harness import manifests
from integration.harness.pod_behaviours import SUCCEED
from integration.harness.programs import declare, declare_component
from integration.harness.provider import token_of
from integration.lifecycle.samples import is_intact, uid, web
from integration.lifecycle.test_small_edits import live_ports, pod, ports
from integration.standin.conftest import make_stand_in, make_trial, stand_in  # noqa: F401

UPSERT = {"upsertExistingObjects": True}


def through_stand_in(name, manifest):
    return declare(name, manifest, token=token_of(manifest, package="kubernetes"))


@pytest.mark.parametrize("package", ["kube", "kubernetes"])
def test_a_group_runs_a_finished_pod_again_and_renumbers_an_adopted_port(make_stack, make_trial, cluster, package):  # noqa: F811
    stack = make_stack(UPSERT) if package == "kube" else make_trial(UPSERT)

    def program(*objects):
        return lambda: declare_component(f"{package}:{GROUP}", "app", {"objs": list(objects)})

    cluster.node.steer(SUCCEED)
    service = cluster.create(ports(http=80))
    stack.up(program(pod(), ports(http=80)))
    finished = cluster.wait_for(pod(), lambda live: live["status"]["phase"] == "Succeeded")
    stack.up(program(pod("example.invalid/app:2"), ports(http=8080)))
    assert uid(cluster.get(pod())) != uid(finished)
    assert (live_ports(cluster), uid(cluster.get(service))) == ({"http": 8080}, uid(service))


def test_the_stand_in_renumbers_the_port_of_an_imported_service(make_stand_in, cluster):  # noqa: F811
    made = cluster.create(ports(http=80))
    resource = make_stand_in().import_("kubernetes:core/v1:Service", f"{cluster.namespace}/web")
    resource.up(ports(http=8080))
    assert (live_ports(cluster), resource.uid) == ({"http": 8080}, uid(made))


def test_under_the_stand_in_a_generated_config_map_stays_for_the_workload_of_a_group(make_trial, cluster):  # noqa: F811
    def app(value):
        settings = through_stand_in("settings", manifests.config_map(None, a=value))
        workload = web(envFrom=[{"configMapRef": {"name": settings.metadata["name"]}}])
        declare_component(f"kubernetes:{GROUP}", "app", {"objs": [workload]})

    stack = make_trial()
    stack.up(lambda: app("1"))
    old = stack.resources()["settings"]
    refused = stack.up(lambda: app("2"), target=old["urn"], check=False)
    assert "still named by Deployment" in "".join(refused.errors)
    assert is_intact(cluster, old["outputs"])
    stack.up()
    assert cluster.find(old["outputs"]) is None


def test_under_the_stand_in_what_a_failed_replacement_left_in_state_is_no_leftover(make_trial, cluster):  # noqa: F811
    def step(image):
        return lambda: through_stand_in("step", job("step", image) | {"metadata": {}})

    stack = make_trial()
    stack.up(step("example.invalid/run:1"))
    assert not stack.up(step("example.invalid/run:crashing"), check=False).ok
    assert "leftover" not in stack.up(step("example.invalid/run:1"), skip_preview=False).output
    assert len(cluster.list("batch/v1", "Job")) == 1
