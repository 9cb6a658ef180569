"""Each case gets a finding, does just what it says, and then has no finding and a rollout that comes up."""

import pytest

from integration.foresight.samples import asking, previewed, variable, workload
from integration.foresight.test_admission import PRIVILEGED, SMALL, allowing, enforcing, limiting, nothing
from integration.harness.manifests import config_map, merged
from integration.harness.webhook import Denied, admission_webhook


def with_settings(cluster):
    cluster.create(config_map())


def limits(**values):
    return workload(resources={"limits": values})


NEEDY = workload(env=variable())
# By the advice: what the namespace has, the workload that gets it, and the program once it is followed.
CASES = {
    "Change the pod's securityContext": (enforcing("baseline"), workload(**PRIVILEGED), [workload()]),
    "Change the containers' resources": (limiting(max={"memory": "1Gi"}), limits(memory="2Gi"), [limits(memory="1Gi")]),
    "Correct the pod template": (
        limiting(default={"cpu": "200m"}),
        workload(resources=asking(cpu="1")),
        [workload(resources=SMALL)],
    ),
    "ask for less": (allowing({"pods": "1"}), workload(replicas=2), [workload()]),
    "Change what the pod asks for": (nothing, workload(pod={"nodeSelector": {"pool": "gpu"}}), [workload()]),
    "Declare it": (nothing, NEEDY, [config_map(), NEEDY]),
    "correct the name": (with_settings, workload(env=variable("setings")), [NEEDY]),
    "Add the key, or correct its name": (with_settings, workload(env=variable(key="b")), [NEEDY]),
}


@pytest.mark.parametrize("advice", CASES)
def test_a_new_workload(provider, cluster, advice):
    prepare, doomed, mended = CASES[advice]
    prepare(cluster)
    [finding] = previewed(provider, doomed)
    assert advice in finding
    assert previewed(provider, *mended) == []
    for index, manifest in enumerate(mended):
        provider.create(f"r{index}", manifest)


def test_a_pod_that_a_webhook_refuses(provider, cluster):
    def by_image(request):
        if request["object"]["spec"]["containers"][0]["image"].endswith(":2"):
            raise Denied("that image is not signed")

    web = provider.create("web", workload())
    with admission_webhook(cluster, by_image, resources=["pods"], operations=["CREATE"]):
        [finding] = previewed(provider, (web, workload(image="example.invalid/app:2")))
        assert "Change the pod template" in finding
        web.up(workload(image="example.invalid/app:3"))


def test_a_surge_that_the_quota_cannot_hold(provider, cluster):
    allowing({"pods": "2"})(cluster)
    probed = {"replicas": 2, "readinessProbe": {"tcpSocket": {"port": 80}}}
    web = provider.create("web", workload(**probed))
    edit = workload(**probed, image="example.invalid/app:2")
    [finding] = previewed(provider, (web, edit))
    assert "let an old pod stop first with maxUnavailable" in finding
    web.up(merged(edit, {"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}}))
