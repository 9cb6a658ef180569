import pytest

from pulumi_resource_kube.kinds.rules import StartOrder
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.manifests.ordering import (
    APPLY_TIME_MUTATION,
    DEPENDS_ON,
    Operators,
    ahead_of,
    by_identity,
    prerequisites,
)
from pulumi_resource_kube.model.errors import KubeError

RBAC = "rbac.authorization.k8s.io/v1"


def manifest(api_version, kind, id, annotations=None, **fields):
    namespace, _, name = id.rpartition("/")
    metadata = {"name": name, "namespace": namespace, "annotations": annotations}
    return Manifest({"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}, f"{name}.yaml")


def settings(id, depends_on=""):
    return manifest("v1", "ConfigMap", id, {DEPENDS_ON: depends_on})


def deployment(id, app, **options):
    return manifest("apps/v1", "Deployment", id, spec={"template": {"metadata": {"labels": {"app": app}}}}, **options)


def edges(*manifests):
    graph = prerequisites(by_identity(manifests))
    return {(identity.name, needed.name) for identity, needs in graph.items() for needed in needs}


BACKEND = {"namespace": "a", "name": "front"}
SERVICE = manifest("v1", "Service", "a/front", spec={"selector": {"app": "judge"}})
WEBHOOK = manifest(
    "admissionregistration.k8s.io/v1",
    "ValidatingWebhookConfiguration",
    "hook",
    webhooks=[{"clientConfig": {"service": BACKEND}}, {"clientConfig": {"url": "https://example.invalid"}}],
)
WIDGETS = {"group": "example.com", "names": {"kind": "Widget"}}


@pytest.mark.parametrize(
    ("manifests", "expected"),
    [
        ([settings("a/one"), settings("a/two"), deployment("a/web", "web"), SERVICE], set()),
        ([settings("a/one"), settings("b/two"), manifest("v1", "Namespace", "a")], {("one", "a")}),
        (
            [
                manifest("example.com/v1", "Widget", "a/one"),
                manifest("example.org/v1", "Widget", "a/other"),
                manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets", spec=WIDGETS),
            ],
            {("one", "widgets")},
        ),
        (
            [WEBHOOK, SERVICE, deployment("a/judge", "judge"), deployment("a/web", "web"), deployment("b/x", "judge")],
            {("hook", "front"), ("hook", "judge")},
        ),
        (
            [manifest("apiregistration.k8s.io/v1", "APIService", "api", spec={"service": BACKEND}), SERVICE],
            {("api", "front")},
        ),
        (
            [
                manifest(RBAC, "RoleBinding", "a/binding", roleRef={"kind": "ClusterRole", "name": "role"}),
                manifest(RBAC, "ClusterRole", "role"),
                manifest("v1", "Pod", "a/pod", spec={"serviceAccountName": "robot"}),
                manifest("v1", "ServiceAccount", "a/robot"),
            ],
            {("binding", "role"), ("pod", "robot")},
        ),
        (
            [
                settings("a/one", "/namespaces/b/ConfigMap/two, /Node/n,"),
                settings("b/two"),
                manifest("v1", "Node", "n"),
            ],
            {("one", "two"), ("one", "n")},
        ),
        (
            [
                manifest(
                    "v1", "Node", "n", {APPLY_TIME_MUTATION: "- sourceRef: {kind: Service, name: front, namespace: a}"}
                ),
                SERVICE,
            ],
            {("n", "front")},
        ),
        ([manifest("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "x", webhooks="typo")], set()),
    ],
)
def test_prerequisites(manifests, expected):
    assert edges(*manifests) == expected


JOB = manifest("batch/v1", "Job", "a/certificates")
AFTER_JOB = {DEPENDS_ON: "batch/namespaces/a/Job/certificates"}


@pytest.mark.parametrize(
    ("order", "manifests", "expected"),
    [
        (StartOrder.PLAIN, [SERVICE, deployment("a/judge", "judge")], set()),
        (StartOrder.WORKLOAD, [SERVICE, settings("a/x"), deployment("a/judge", "judge"), JOB], {"front", "x"}),
        (
            StartOrder.WORKLOAD,
            [settings("a/x"), settings("a/y", "/namespaces/a/ConfigMap/x"), deployment("a/judge", "judge")],
            {"x", "y"},
        ),
        # The webhook follows the Deployment's wait, which may be for what the Job makes.
        (StartOrder.NEEDS_WORKLOADS, [WEBHOOK, SERVICE, deployment("a/judge", "judge"), JOB], {"front", "judge"}),
        (StartOrder.WORKLOAD, [JOB, settings("a/x", AFTER_JOB[DEPENDS_ON]), deployment("a/judge", "judge")], set()),
        (
            StartOrder.WORKLOAD,
            [JOB, settings("a/x", AFTER_JOB[DEPENDS_ON]), deployment("a/judge", "judge", annotations=AFTER_JOB)],
            {"x"},
        ),
    ],
)
def test_what_starts_ahead(order, manifests, expected):
    assert {each.name for each in ahead_of(order, prerequisites(by_identity(manifests)), Operators())} == expected


def test_a_declared_order_beats_an_inferred_one():
    after_webhook = {DEPENDS_ON: "admissionregistration.k8s.io/ValidatingWebhookConfiguration/hook"}
    judge = deployment("a/judge", "judge", annotations=after_webhook)
    assert edges(WEBHOOK, SERVICE, judge) == {("judge", "hook"), ("hook", "front")}


@pytest.mark.parametrize(
    ("manifests", "message"),
    [
        ([settings("a/one"), settings("a/one")], "already defined in one.yaml"),
        ([manifest("a.io/v1", "Thing", "x"), manifest("a.io/v2", "Thing", "x")], "already defined"),
        ([settings("a/one", "/namespaces/a/ConfigMap/absent")], "ConfigMap a/absent .* not among these"),
        ([settings("a/one", "ConfigMap/two")], "Write GROUP/KIND/NAME"),
        (
            [settings("a/one", "/namespaces/a/ConfigMap/two"), settings("a/two", "/namespaces/a/ConfigMap/one")],
            "cycle: ConfigMap a/one -> ConfigMap a/two -> ConfigMap a/one",
        ),
    ],
)
def test_refusals(manifests, message):
    with pytest.raises(KubeError, match=message):
        edges(*manifests)
