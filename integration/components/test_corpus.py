"""Real manifests and charts, each through its component or as a Release, on a control plane of their own."""

import pytest

from integration.components.samples import CHART, DIRECTORY, FILE, GROUP, REAL_CHARTS, RELEASE
from integration.harness import programs
from integration.harness.client import ref
from integration.harness.control_plane import ControlPlane
from integration.harness.manifests import merged


@pytest.fixture
def cluster(corpus):
    with ControlPlane() as plane:
        yield plane


@pytest.fixture
def stack(make_stack):
    # Otherwise the engine writes the whole state, megabytes of CRDs, twice for each object.
    return make_stack(env={"PULUMI_SKIP_CHECKPOINTS": "true"})


def declare(member, name, after=None, **inputs):
    return programs.declare_component(f"kube:{member}", name, inputs, depends_on=after and [after])


def assert_quiet_and_destroy(stack, cluster):
    objects = [each["outputs"] for each in stack.resources().values() if "kind" in each.get("outputs", {})]
    assert objects
    for run in stack.refresh(), stack.preview():
        assert not run.changes, run.output
        assert "was added" not in run.output
    stack.assert_quiet()
    stack.destroy()
    assert not stack.resources()
    assert not [each["metadata"]["name"] for each in objects if cluster.find(each)]


def test_manifests(corpus, cluster, stack):
    def program(gateway_api):
        declare(GROUP, "guestbook", files=[f"{corpus}/guestbook/*.yaml"])
        declare(DIRECTORY, "podinfo", directory=f"{corpus}/podinfo-kustomize")
        declare(FILE, "ingress-nginx", file=f"{corpus}/ingress-nginx/deploy.yaml")
        declare(GROUP, "gateway-api", files=[f"{corpus}/gateway-api-{gateway_api}/*.yaml"])

    stack.up(lambda: program("1.4.1"))
    stack.assert_quiet(rounds=2)
    assert stack.up(lambda: program("1.6.1")).changes == {"create": 6, "update": 6}
    assert_quiet_and_destroy(stack, cluster)


def test_charts(corpus, cluster, stack):
    def program():
        declare(CHART, "ingress", chart=f"{corpus}/ingress-nginx-chart")
        declare(CHART, "podinfo", chart=f"{corpus}/podinfo-chart")
        declare(FILE, "shop", file=f"{corpus}/microservices-demo/kubernetes-manifests.yaml")
        declare(GROUP, "cert-manager", files=[f"{corpus}/cert-manager-crds/*.yaml"])

    with cluster.audit.recording() as requests:
        stack.up(program)
    made = [each for each in requests if each.writes and each.verb != "delete" and each.name.startswith("ingress-")]
    order = [each.name.rpartition("-")[2] if each.resource == "jobs" else each.resource for each in made]
    rights = {"serviceaccounts", "roles", "rolebindings", "clusterroles", "clusterrolebindings"}
    assert (set(order[:5]), order[5], set(order[-6:-1]), order[-1]) == (rights, "create", rights, "patch")
    assert order.index("deployments") < order.index("validatingwebhookconfigurations")
    assert not cluster.list("batch/v1", "Job")
    assert not cluster.find(ref("rbac.authorization.k8s.io/v1", "ClusterRole", made[0].name))
    assert_quiet_and_destroy(stack, cluster)


def test_every_chart_as_a_release(corpus, cluster, stack):
    def program(*, upgraded):
        for name, (values, edit) in REAL_CHARTS.items():
            # Nothing here binds a claim.
            values = merged(values | {"persistence": {"enabled": False}}, edit if upgraded else {})
            inputs = {"chart": f"{corpus}/{name}-chart", "name": name, "values": values}
            programs.declare(name, inputs, token=RELEASE)

    stack.up(lambda: program(upgraded=False), skip_preview=False)
    for name in REAL_CHARTS:
        assert [each for each in cluster.list("apps/v1", "Deployment") if name in each["metadata"]["name"]]
    for run in stack.refresh(), stack.preview():
        assert (run.changes, run.warnings) == ({}, [])
        assert "was added" not in run.output

    preview, update = stack.preview(lambda: program(upgraded=True)), stack.up()
    assert update.changes == {"update": len(REAL_CHARTS)}
    for name in REAL_CHARTS:
        assert preview.step(name).outputs["status"] == update.step(name).outputs["status"]
        [listing] = [each.message for each in preview.diagnostics if f"/{name} will" in each.message]
        assert "update " in listing
    stack.destroy()
    assert not cluster.list("apps/v1", "Deployment")


def test_monitoring(corpus, cluster, stack):
    metrics = f"{corpus}/kube-prometheus/prometheusAdapter-apiService.yaml"
    # Both projects define the operator's ClusterRole and its binding.
    files = [
        str(file) for file in (corpus / "kube-prometheus").rglob("*.yaml") if "Operator-clusterRole" not in file.name
    ]

    def program():
        operator = declare(FILE, "operator", file=f"{corpus}/prometheus-operator/bundle.yaml")
        monitoring = declare(GROUP, "monitoring", after=operator, files=[file for file in files if file != metrics])
        # No container runs here, so the API that it registers never becomes available.
        declare(FILE, "metrics", after=monitoring, file=metrics, skipAwait=True)

    stack.up(program)
    assert_quiet_and_destroy(stack, cluster)
