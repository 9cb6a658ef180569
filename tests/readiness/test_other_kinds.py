import pytest

from pulumi_resource_kube.readiness.rule import Query, label_selector
from tests.readiness.samples import an, conditions, judged, pod

ADDRESS = {"loadBalancer": {"ingress": [{"ip": "192.0.2.2"}]}}
SELECTING = {"selector": {"app": "web"}}
NO_ENDPOINT = "Waiting: none of the pods that it selects is a ready endpoint"
STARTING = pod(waiting="ContainerCreating")


def endpoints(*ready, service="web"):
    piece = an("EndpointSlice", labels={"kubernetes.io/service-name": service})
    return piece | {"endpoints": [{"conditions": {"ready": each}} for each in ready] or None}


@pytest.mark.parametrize(
    ("spec", "status", "others", "expected"),
    [
        (SELECTING, {}, [], "Ready"),
        (SELECTING, {}, [pod(waiting="ErrImagePull", labels={"app": "other"})], "Ready"),
        (SELECTING, {}, [pod(status={"phase": "Succeeded"}), pod(deletionTimestamp="now")], "Ready"),
        (SELECTING, {}, [STARTING, endpoints()], NO_ENDPOINT),
        (SELECTING, {}, [STARTING, endpoints(False), endpoints(True, service="other")], NO_ENDPOINT),
        (SELECTING, {}, [STARTING, endpoints(False, True)], "Ready"),
        (SELECTING, {}, [STARTING, endpoints(None)], "Ready"),
        (SELECTING | {"clusterIP": "None"}, {}, [STARTING], "Ready"),
        (SELECTING | {"type": "ExternalName"}, {}, [STARTING], "Ready"),
        ({}, {}, [STARTING], "Ready"),
        ({"type": "LoadBalancer"}, {"loadBalancer": {}}, [], "Waiting: no load balancer has given it an address"),
        ({"type": "LoadBalancer"}, ADDRESS, [], "Ready"),
        (SELECTING | {"type": "LoadBalancer"}, ADDRESS, [STARTING], NO_ENDPOINT),
    ],
)
def test_service(spec, status, others, expected):
    assert judged(an("Service", spec, status), *others) == expected


@pytest.mark.parametrize(
    ("member", "forbidden", "expected"),
    [(STARTING, "Pod", "Ready"), (STARTING, "EndpointSlice", NO_ENDPOINT), (pod(), "EndpointSlice", "Ready")],
)
def test_a_service_is_judged_by_what_may_be_read(member, forbidden, expected):
    assert judged(an("Service", SELECTING), member, forbidden=[forbidden]) == expected


def routing_to(name, port=None):
    return {"rules": [{"host": "a"}, {"http": {"paths": [{"backend": {"service": {"name": name, "port": port}}}]}}]}


@pytest.mark.parametrize(
    ("spec", "status", "expected"),
    [
        (routing_to("web"), {}, "Waiting: no ingress controller has given it an address"),
        (routing_to("web"), ADDRESS, "Ready"),
        (routing_to("wbe"), ADDRESS, "Ready: it routes to Services that do not exist yet: wbe"),
        (routing_to("redirect", {"name": "use-annotation"}), ADDRESS, "Ready"),
        ({"defaultBackend": {"resource": {"name": "bucket"}}}, ADDRESS, "Ready"),
    ],
)
def test_ingress(spec, status, expected):
    assert judged(an("Ingress", spec, status), an("Service")) == expected


@pytest.mark.parametrize(
    ("phase", "expected"),
    [("Pending", "Waiting"), ("Available", "Ready"), ("Bound", "Ready"), ("Released", "Ready: "), ("Failed", "Failed")],
)
def test_volume(phase, expected):
    assert judged(an("PersistentVolume", {"claimRef": {"uid": "claim"}}, {"phase": phase})).startswith(expected)


def test_a_failed_volume_may_heal_once_its_claim_is_cleared():
    assert judged(an("PersistentVolume", status={"phase": "Failed"})).startswith("Waiting")


LAZY = an("StorageClass") | {"volumeBindingMode": "WaitForFirstConsumer"}
EAGER = an("StorageClass") | {"volumeBindingMode": "Immediate"}
UNBOUND = "Waiting: no volume is bound to it"


@pytest.mark.parametrize(
    ("phase", "spec", "classes", "expected"),
    [
        ("Bound", {}, [], "Ready"),
        ("Lost", {"volumeName": "disk"}, [], "Failed: its volume disk is lost"),
        ("Pending", {}, [LAZY], UNBOUND),
        ("Pending", {"storageClassName": "web"}, [EAGER], UNBOUND),
        ("Pending", {"storageClassName": "web"}, [LAZY], "Ready"),
        ("Pending", {"storageClassName": "web", "volumeName": "disk"}, [LAZY], UNBOUND),
        ("Pending", {"storageClassName": "web"}, [], f"{UNBOUND}, and there is no StorageClass web"),
    ],
)
def test_claim(phase, spec, classes, expected):
    assert judged(an("PersistentVolumeClaim", spec, {"phase": phase}), *classes) == expected


def test_a_claim_is_waited_for_once_it_has_its_first_consumer():
    scheduled = {"volume.kubernetes.io/selected-node": "one"}
    assert judged(an("PersistentVolumeClaim", {"storageClassName": "web"}, annotations=scheduled), LAZY) == UNBOUND


def test_a_claim_whose_class_is_unreadable_says_that_it_was_not_waited_for():
    verdict = judged(an("PersistentVolumeClaim", {"storageClassName": "web"}), forbidden=["StorageClass"])
    assert verdict.startswith("Unsure: it is not bound yet")


@pytest.mark.parametrize(
    ("enforced", "ready"),
    [
        (None, False),
        ({"memory": "1Gi"}, True),
        ({"memory": "1073741824"}, True),
        ({"memory": "1G"}, False),
        ({"memory": "1Gi", "pods": "1"}, False),
    ],
)
def test_quota(enforced, ready):
    assert (judged(an("ResourceQuota", {"hard": {"memory": "1Gi"}}, {"hard": enforced})) == "Ready") == ready


@pytest.mark.parametrize(
    ("type", "data", "ready"),
    [
        ("Opaque", {}, True),
        ("kubernetes.io/service-account-token", {"extra": "eA=="}, False),
        ("kubernetes.io/service-account-token", {"token": "eA=="}, True),
    ],
)
def test_secret(type, data, ready):
    assert (judged(an("Secret") | {"type": type, "data": data}) == "Ready") == ready


def refusing(name):
    return conditions(NamesAccepted={"status": "False", "message": f'"{name}" is already in use'}, Established="True")


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        ({"conditions": None}, "Waiting: it is not established yet"),
        (conditions(NamesAccepted="True", Established="False"), "Waiting: it is not established yet"),
        (conditions(NamesAccepted="True", Established="True"), "Ready"),
        (refusing("Widget"), 'Failed: its names were refused ("Widget" is already in use)'),
        (refusing("wg"), 'Failed: its names were refused ("wg" is already in use)'),
        (refusing("since-changed"), "Waiting: it is not established yet"),
    ],
)
def test_crd(status, expected):
    names = {"kind": "Widget", "plural": "widgets", "shortNames": ["wg"]}
    assert judged(an("CustomResourceDefinition", {"names": names}, status)) == expected


@pytest.mark.parametrize(
    ("available", "expected"),
    [
        ("True", "Ready"),
        ({"status": "False", "reason": "MissingEndpoints"}, "Waiting: it is not available (MissingEndpoints)"),
    ],
)
def test_api_service(available, expected):
    assert judged(an("APIService", status=conditions(Available=available))) == expected


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (None, "Unsure: it has no status"),
        ({"observedGeneration": 2}, "Unsure"),
        ({"observedGeneration": 1} | conditions(Ready="True"), "Waiting"),
        ({"observedGeneration": "1"}, "Waiting"),
        ({"observedGeneration": "7d9f8c"} | conditions(Ready="True"), "Ready"),
        (conditions(Ready="True"), "Ready"),
        (conditions(Ready="Unknown"), "Waiting: condition Ready is Unknown"),
        (conditions(Ready={"observedGeneration": 1}), "Waiting"),
        (conditions(Ready="True", Reconciling="True"), "Waiting: it is being reconciled"),
        (conditions(Stalled={"message": "no such chart"}), "Failed: its controller has given up (no such chart)"),
        (conditions(Stalled={"observedGeneration": 1}), "Waiting"),
        ({"observedGeneration": 1} | conditions(Stalled="True"), "Waiting"),
        ("a status that is only text", "Unsure"),
        ({"conditions": [None, "odd", {"type": "Ready", "status": False}]}, "Waiting"),
    ],
)
def test_conventions_apply_only_on_request(status, expected):
    assert judged(an("Widget", status=status), await_all=True).startswith(expected)
    assert judged(an("Widget", status=status)) == "Ready"


@pytest.mark.parametrize(
    ("operator", "values", "text", "selected"),
    [
        ("In", ["a"], "tier=a", ["a"]),
        ("In", ["a", "b"], "tier in (a,b)", ["a", "b"]),
        ("NotIn", ["a"], "tier!=a", ["b", None]),
        ("NotIn", ["a", "b"], "tier notin (a,b)", [None]),
        ("Exists", None, "tier", ["a", "b"]),
        ("DoesNotExist", None, "!tier", [None]),
    ],
)
def test_a_selector_means_here_what_it_says_to_the_server(operator, values, text, selected):
    selector = label_selector({"matchExpressions": [{"key": "tier", "operator": operator, "values": values}]})
    query = Query(None, None, selector)
    assert str(selector[0]) == text
    assert [tier for tier in ("a", "b", None) if query.selects(pod(labels=tier and {"tier": tier}))] == selected
