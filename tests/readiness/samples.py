"""Objects cut down to what the rules read."""

import re

from pulumi_resource_kube.model.annotations import Options
from pulumi_resource_kube.waiting.policy import wait_policy

IMAGE = "example.invalid/app:1"
API_VERSIONS = {
    **dict.fromkeys(("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"), "apps/v1"),
    "APIService": "apiregistration.k8s.io/v1",
    "CustomResourceDefinition": "apiextensions.k8s.io/v1",
    "Ingress": "networking.k8s.io/v1",
    "Job": "batch/v1",
    "Widget": "example.com/v1",
}


def an(kind, spec=None, status=None, *, name="web", owner=None, **metadata):
    """An object at generation 2."""
    metadata = {"name": name, "namespace": "shop", "uid": f"{kind}/{name}", "generation": 2} | metadata
    if owner:
        metadata["ownerReferences"] = [{"uid": owner}]
    obj = {"apiVersion": API_VERSIONS.get(kind, "v1"), "kind": kind, "metadata": metadata, "spec": spec or {}}
    return obj if status is None else obj | {"status": status}


def workload(kind, status, **spec):
    """Three replicas, whose controller has seen this generation."""
    selector = {"app": "web"} if kind == "ReplicationController" else {"matchLabels": {"app": "web"}}
    template = {"spec": {"containers": [{"name": "app", "image": IMAGE}]}}
    spec = {"replicas": 3, "selector": selector, "template": template} | spec
    return an(kind, spec, {"observedGeneration": 2} | status)


def conditions(**statuses):
    """Each keyword is a type, with a status or a dict of the condition's fields."""
    fields = {name: held if isinstance(held, dict) else {"status": held} for name, held in statuses.items()}
    return {"conditions": [{"type": name, "status": "True"} | held for name, held in fields.items()]}


def pod(name="web-1", *, waiting=None, message="", image=IMAGE, status=None, labels=None, **metadata):
    """Ready, unless its container is `waiting` for a reason or it is given a `status`."""
    if waiting:
        container = {"name": "app", "image": image, "state": {"waiting": {"reason": waiting, "message": message}}}
        status = {"phase": "Pending", "containerStatuses": [container]}
    status = status or {"phase": "Running"} | conditions(Ready="True")
    spec = {"containers": [{"name": "app", "image": image}]}
    return an("Pod", spec, status, name=name, labels={"app": "web"} | (labels or {}), **metadata)


def looking_at(*objects, forbidden=()):
    def look(query):
        if query.kind.name in forbidden:
            return None
        return [obj for obj in objects if obj["kind"] == query.kind.name and query.selects(obj)]

    return look


def judged(obj, *others, forbidden=(), await_all=False, rule=None, declared=None, **options):
    """The verdict as text, such as "Waiting: 1 of 3 pods ready"."""
    policy = wait_policy(Options(**options), await_all=await_all, rule=rule, declared=declared)
    verdict = policy.judge(obj, looking_at(*others, forbidden=forbidden))
    detail = getattr(verdict, "reason", None) or verdict.caveat
    return type(verdict).__name__ + (f": {detail}" if detail else "")


def written(text):
    """Conditions from their short form, TYPE[=STATUS][:REASON], such as "Ready Synced=False:Busy"."""
    parts = (re.fullmatch(r"([^=:]+)(?:=(\w+))?(?::(\w+))?", each).groups() for each in text.split())
    listed = [{"type": name, "status": status or "True", "reason": reason} for name, status, reason in parts]
    return {"conditions": listed}
