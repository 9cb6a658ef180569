"""The objects whose fields are walked: a sample of every kind, and one for each state that changes the rules."""

from dataclasses import dataclass

from integration.conformance.samples import sample, storable_kinds
from integration.harness.manifests import merged


@dataclass(frozen=True)
class Subject:
    """`status` is written after each create. With `only`, the walk keeps to the fields under that path."""

    manifest: dict
    status: dict | None = None
    only: tuple = ()


def _spec(**spec):
    return {"spec": spec}


_REQUIREMENT = {"key": "zone", "operator": "In", "values": ["a"]}
_NODES = {"nodeSelectorTerms": [{"matchExpressions": [_REQUIREMENT]}]}
_AFFINITY = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": _NODES}}
_GATES = [{"name": "example.com/first"}, {"name": "example.com/second"}]
_SECRET = {"name": "a", "namespace": "a"}
_CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
_FAILURES = {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]}]}
_WIDE_SELECTOR = _spec(
    selector={"matchLabels": {"tier": "a"}, "matchExpressions": [{"key": "app", "operator": "Exists"}]},
    template={"metadata": {"labels": {"tier": "a", "a": "alpha"}}},
)
_BOUND = {"phase": "Bound", "capacity": {"storage": "0.5Gi"}}
_STARTED = {"startTime": "2020-01-01T00:00:00Z"}

# By kind and state: a merge patch to the sample, the part of it to walk, and a status.
_STATES = {
    ("ConfigMap", "immutable"): ({"immutable": True}, ""),
    ("Secret", "immutable"): ({"immutable": True}, ""),
    ("Service", "headless"): (_spec(clusterIP="None"), "spec"),
    ("Service", "bare headless"): (_spec(clusterIP="None", selector=None), "spec"),
    ("Service", "external name"): (_spec(type="ExternalName", externalName="example.invalid"), "spec"),
    ("Service", "either type"): (_spec(externalName="example.invalid"), "spec.type"),
    ("Service", "load balancer"): (_spec(type="LoadBalancer", externalTrafficPolicy="Local"), "spec"),
    ("Service", "sticky"): (_spec(sessionAffinity="ClientIP"), "spec.sessionAffinityConfig"),
    ("Job", "running"): (_spec(suspend=False), "spec"),
    ("Job", "suspended after a start"): ({}, "spec.template", _STARTED),
    ("Job", "indexed"): (_spec(completionMode="Indexed", completions=2, parallelism=2), "spec"),
    ("Job", "with a failure policy"): (_spec(podFailurePolicy=_FAILURES), "spec.podFailurePolicy"),
    ("ResourceSlice", "of one node"): (_spec(allNodes=None, nodeName="a"), "spec.nodeName"),
    ("Job", "own selector"): (merged(_WIDE_SELECTOR, _spec(manualSelector=True)), "spec.selector"),
    ("Pod", "gated"): (_spec(schedulingGates=_GATES), "spec"),
    ("Pod", "gated and placed"): (_spec(schedulingGates=_GATES, affinity=_AFFINITY), "spec.affinity.nodeAffinity"),
    ("Pod", "with an init container"): (_spec(initContainers=[{"name": "i", "image": "i:1"}]), "spec.initContainers"),
    ("Deployment", "wide selector"): (_WIDE_SELECTOR, "spec.selector"),
    ("DaemonSet", "wide selector"): (_WIDE_SELECTOR, "spec.selector"),
    ("ReplicaSet", "wide selector"): (_WIDE_SELECTOR, "spec.selector"),
    ("StatefulSet", "wide selector"): (_WIDE_SELECTOR, "spec.selector"),
    ("StatefulSet", "with claims"): (
        _spec(volumeClaimTemplates=[{"metadata": {"name": "data"}, "spec": _CLAIM}]),
        "spec.volumeClaimTemplates",
    ),
    ("PersistentVolumeClaim", "bound"): (_spec(volumeName="disk"), "spec", _BOUND),
    ("PersistentVolume", "expandable"): (_spec(csi={"controllerExpandSecretRef": _SECRET}), "spec.csi"),
    ("PersistentVolume", "placed"): (_spec(nodeAffinity={"required": _NODES}), "spec"),
    ("ResourceQuota", "of pods"): (_spec(hard={"count/samples.example.com": None, "pods": "1000"}), "spec"),
    ("LimitRange", "of containers"): (_spec(limits=[{"type": "Container", "max": {"cpu": "9"}}]), "spec"),
    ("EndpointSlice", "empty"): ({"endpoints": []}, "addressType"),
}


def subjects(cluster):
    """By a name such as "batch/v1 Job, indexed"."""
    found = {}
    for api_version, kind in sorted({*storable_kinds(cluster), ("apiregistration.k8s.io/v1", "APIService")}):
        manifest = merged(sample(api_version, kind, cluster.namespace).manifest, {"stringData": None})
        found[f"{api_version} {kind}"] = Subject(manifest)
        for (of_kind, state), (change, only, *status) in _STATES.items():
            if of_kind == kind:
                walked = tuple(only.split(".")) if only else ()
                found[f"{api_version} {kind}, {state}"] = Subject(merged(manifest, change), *status, only=walked)
    return found
