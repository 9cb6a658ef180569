"""Services, Ingresses and the rest of a cluster's network."""

from collections.abc import Iterator

from pulumi_resource_kube.kinds.configuration import LEADER
from pulumi_resource_kube.kinds.pods import POD
from pulumi_resource_kube.kinds.rules import (
    FieldEdit,
    KindRules,
    StartOrder,
    immutable,
    immutable_spec,
    spec_fields,
    unless_added,
    when_reassigned,
)
from pulumi_resource_kube.model.paths import Path, children, value_at
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import UNKNOWN, Object, dig, maps_in
from pulumi_resource_kube.readiness.pods import is_alive
from pulumi_resource_kube.readiness.rule import Look, Query, Ready, Verdict, Waiting, having_labels
from pulumi_resource_kube.readiness.status import condition_with

SERVICE = Kind("", "v1", "Service")
ENDPOINT_SLICE = Kind("discovery.k8s.io", "v1", "EndpointSlice")

_GROUP = "networking.k8s.io"
_ENDPOINT_DEFAULTS = {"EndpointPort": {"name": "", "protocol": "TCP"}}


def service_readiness(service: Object, look: Look) -> Verdict:
    spec, metadata = service["spec"], service["metadata"]
    if spec.get("type") == "LoadBalancer" and not _has_address(service):
        return Waiting("no load balancer has given it an address")
    if spec.get("type") == "ExternalName" or spec.get("clusterIP") == "None" or not spec.get("selector"):
        return Ready()

    # With no pods there is nothing to wait for: they may be meant to come after the Service.
    selected = look(Query(POD, metadata["namespace"], having_labels(spec["selector"]))) or ()
    pods = [pod for pod in selected if is_alive(pod)]
    if not pods:
        return Ready()
    of_service = having_labels({"kubernetes.io/service-name": metadata["name"]})
    slices = look(Query(ENDPOINT_SLICE, metadata["namespace"], of_service))
    if slices is None:
        serving = spec.get("publishNotReadyAddresses") or any(condition_with(pod, "Ready") for pod in pods)
    else:
        endpoints = (endpoint for piece in slices for endpoint in piece.get("endpoints") or ())
        serving = any(dig(endpoint, "conditions", "ready", default=True) for endpoint in endpoints)
    return Ready() if serving else Waiting("none of the pods that it selects is a ready endpoint", pods)


def ingress_readiness(ingress: Object, look: Look) -> Verdict:
    if not _has_address(ingress):
        return Waiting("no ingress controller has given it an address")
    wanted = _backend_services(ingress)
    services = look(Query(SERVICE, ingress["metadata"]["namespace"], names=frozenset(wanted))) if wanted else None
    if services is not None and (missing := wanted - {service["metadata"]["name"] for service in services}):
        return Ready(f"it routes to Services that do not exist yet: {', '.join(sorted(missing))}")
    return Ready()


def _has_address(obj: Object) -> bool:
    return bool(dig(obj, "status", "loadBalancer", "ingress"))


def _backend_services(ingress: Object) -> set[str]:
    rules = dig(ingress, "spec", "rules", default=())
    backends = [path.get("backend") for rule in rules for path in dig(rule, "http", "paths", default=())]
    return {
        name
        for backend in (dig(ingress, "spec", "defaultBackend"), *backends)
        # On AWS this port marks the name as that of an action in an annotation.
        if (name := dig(backend, "service", "name")) and dig(backend, "service", "port", "name") != "use-annotation"
    }


def _cluster_ip(change: FieldEdit, live: Object, desired: Object) -> bool:
    """The server would keep a Service headless when `None` is removed, which is not what the program asks for."""
    if "ExternalName" in (dig(live, "spec", "type"), dig(desired, "spec", "type")):
        return False
    asked = [dig(desired, "spec", "clusterIP"), value_at(desired, ("spec", "clusterIPs", 0))]
    return when_reassigned(change, live, desired) or (change.old == "None" and "None" not in asked)


def _ip_family(change: FieldEdit, live: Object, desired: Object) -> bool:
    is_bare = dig(live, "spec", "clusterIP") == "None" and not dig(desired, "spec", "selector")
    return not is_bare and _cluster_ip(change, live, desired)


def _load_balancer_class(change: FieldEdit, live: Object, desired: Object) -> bool:
    return all(dig(service, "spec", "type") == "LoadBalancer" for service in (live, desired))


def _health_check_port(change: FieldEdit, live: Object, desired: Object) -> bool:
    is_needed = _load_balancer_class(change, live, desired) and dig(desired, "spec", "externalTrafficPolicy") == "Local"
    return is_needed and when_reassigned(change, live, desired)


_SERVICE_IMMUTABLE = [
    *immutable_spec("clusterIP clusterIPs[0]", _cluster_ip),
    *immutable_spec("ipFamilies[0]", _ip_family),
    *immutable_spec("loadBalancerClass", _load_balancer_class),
    *immutable_spec("healthCheckNodePort", _health_check_port),
]


def _service_defaults(spec: Object) -> Object:
    defaults: Object = {"type": "ClusterIP", "sessionAffinity": "None"}
    if spec.get("sessionAffinity") == "ClientIP":
        defaults["sessionAffinityConfig"] = {"clientIP": {"timeoutSeconds": 10800}}
    if spec.get("type") == "ExternalName":
        return defaults
    is_bare = spec.get("clusterIP") == "None" and not spec.get("selector")
    defaults |= {"internalTrafficPolicy": "Cluster", "ipFamilyPolicy": "RequireDualStack" if is_bare else "SingleStack"}
    if spec.get("type") in ("NodePort", "LoadBalancer") or spec.get("externalIPs"):
        defaults["externalTrafficPolicy"] = "Cluster"
    if spec.get("type") == "LoadBalancer":
        defaults["allocateLoadBalancerNodePorts"] = True
    return defaults


def _service_allocations(spec: Object) -> Iterator[Path]:
    yield from spec_fields("clusterIPs", "ipFamilies", "healthCheckNodePort")
    if spec.get("clusterIP") != "None":
        yield from spec_fields("clusterIP")
    yield from (("spec", "ports", index, "nodePort") for index, _ in children(spec.get("ports")))


def _unsettled(predicted: Object, desired: Object, stored: Object) -> Object:
    is_balanced = dig(predicted, "spec", "type") in ("LoadBalancer", UNKNOWN)
    if is_balanced and not _has_address(predicted):
        predicted = predicted | {"status": UNKNOWN}
    return _with_allocations_unknown(predicted, desired, stored)


def _with_allocations_unknown(predicted: Object, desired: Object, stored: Object) -> Object:
    """A Service's addresses and node ports, where they are neither asked for nor held already."""
    spec = predicted.get("spec")
    if not isinstance(spec, dict) or spec.get("type") == "ExternalName":
        return predicted
    spec = dict(spec)
    if not any(dig(source, "spec", field) for source in (desired, stored) for field in ("clusterIP", "clusterIPs")):
        spec |= {"clusterIP": UNKNOWN, "clusterIPs": UNKNOWN}
    settled = [port.get("nodePort") for source in (desired, stored) for port in maps_in(dig(source, "spec", "ports"))]
    if spec.get("type") in ("NodePort", "LoadBalancer") and maps_in(spec.get("ports")) == spec.get("ports"):
        spec["ports"] = [
            port if port.get("nodePort") and port["nodePort"] in settled else port | {"nodePort": UNKNOWN}
            for port in spec["ports"]
        ]
    if "healthCheckNodePort" in spec and not any(dig(s, "spec", "healthCheckNodePort") for s in (desired, stored)):
        spec["healthCheckNodePort"] = UNKNOWN
    return predicted | {"spec": spec}


RULES = [
    KindRules(
        "",
        "Service",
        immutable=_SERVICE_IMMUTABLE,
        defaults={"ServiceSpec": _service_defaults, "ServicePort": lambda port: {"targetPort": port.get("port")}},
        allocations=lambda service: _service_allocations(service["spec"]),
        unsettled=_unsettled,
        readiness=service_readiness,
        fronts_pods=True,
    ),
    KindRules(
        "",
        "Endpoints",
        defaults=_ENDPOINT_DEFAULTS,
        is_made_by_cluster=lambda endpoints: LEADER in dig(endpoints, "metadata", "annotations", default={}),
    ),
    KindRules(
        "discovery.k8s.io",
        "EndpointSlice",
        retired_versions=("v1beta1",),
        immutable=immutable("addressType"),
        defaults=_ENDPOINT_DEFAULTS,
    ),
    KindRules(
        _GROUP,
        "Ingress",
        retired_versions=("v1beta1",),
        readiness=ingress_readiness,
        start_order=StartOrder.NEEDS_WORKLOADS,
    ),
    KindRules(
        _GROUP,
        "IngressClass",
        retired_versions=("v1beta1",),
        immutable=immutable_spec("controller"),
        defaults={"IngressClassParametersReference": {"scope": "Cluster"}},
    ),
    KindRules(
        _GROUP,
        "NetworkPolicy",
        # Not `policyTypes`, which an import keeps because the manifest would be misleading without it.
        defaults={"NetworkPolicyPort": {"protocol": "TCP"}},
        may_be_filled=lambda policy, path: False,  # An empty list is a decision to allow nothing.
    ),
    KindRules(_GROUP, "ClusterCIDR", immutable=immutable("spec")),
    KindRules(_GROUP, "IPAddress", immutable=immutable_spec("parentRef")),
    KindRules(_GROUP, "ServiceCIDR", immutable=immutable_spec("cidrs") + immutable_spec("cidrs[1]", unless_added)),
]
