"""Services and Ingresses."""

from pulumi_resource_kube.model.refs import POD, Kind
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.readiness.query import Look, Query, having_labels
from pulumi_resource_kube.readiness.status import condition_with, is_terminating
from pulumi_resource_kube.readiness.verdict import Ready, Verdict, Waiting

SERVICE = Kind("", "v1", "Service")
ENDPOINT_SLICE = Kind("discovery.k8s.io", "v1", "EndpointSlice")


def service_readiness(service: Object, look: Look) -> Verdict:
    spec, metadata = service["spec"], service["metadata"]
    if spec.get("type") == "LoadBalancer" and not _has_address(service):
        return Waiting("no load balancer has given it an address")
    if spec.get("type") == "ExternalName" or spec.get("clusterIP") == "None" or not spec.get("selector"):
        return Ready()

    # With no pods there is nothing to wait for: they may be meant to come after the Service.
    selected = look(Query(POD, metadata["namespace"], having_labels(spec["selector"]))) or ()
    pods = [pod for pod in selected if _may_serve(pod)]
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
    services = look(Query(SERVICE, ingress["metadata"]["namespace"])) if wanted else None
    if services is not None and (missing := wanted - {service["metadata"]["name"] for service in services}):
        return Ready(f"it routes to Services that do not exist yet: {', '.join(sorted(missing))}")
    return Ready()


def _has_address(obj: Object) -> bool:
    return bool(dig(obj, "status", "loadBalancer", "ingress"))


def _may_serve(pod: Object) -> bool:
    return not is_terminating(pod) and dig(pod, "status", "phase") not in ("Succeeded", "Failed")


def _backend_services(ingress: Object) -> set[str]:
    rules = dig(ingress, "spec", "rules", default=())
    backends = [path.get("backend") for rule in rules for path in dig(rule, "http", "paths", default=())]
    return {
        name
        for backend in (dig(ingress, "spec", "defaultBackend"), *backends)
        # On AWS this port marks the name as that of an action in an annotation.
        if (name := dig(backend, "service", "name")) and dig(backend, "service", "port", "name") != "use-annotation"
    }
