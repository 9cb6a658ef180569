"""Objects that several lifecycle tests share. Workloads skip their wait, which has tests of its own."""

import copy

from integration.harness import manifests
from integration.harness.cluster import unique


def web(replicas=1, **container):
    manifest = manifests.annotated(manifests.web(replicas=replicas), skipAwait="true")
    containers(manifest)[0].update(container)
    return manifest


def containers(workload):
    return workload["spec"]["template"]["spec"]["containers"]


def env(**variables):
    return [{"name": name, "value": value} for name, value in variables.items()]


def with_spec(manifest, **fields):
    return manifests.merged(manifest, {"spec": fields})


def with_labels(manifest, **labels):
    return manifests.merged(manifest, {"metadata": {"labels": labels}})


def core(kind, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name} if name else {}, **copy.deepcopy(fields)}


def service(**spec):
    return core("Service", "web", spec={"ports": [{"port": 80}]} | spec)


def team(cluster):
    return cluster.delete_later(core("Namespace", unique("team")))


def role(*rules):
    return {
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "Role",
        "metadata": {"name": "reader"},
        "rules": list(rules),
    }


def rule(resource, *verbs):
    return {"apiGroups": [""], "resources": [resource], "verbs": list(verbs)}


def managers(live):
    return {entry["manager"] for entry in live["metadata"].get("managedFields", []) if "subresource" not in entry}


def uid(live):
    return live["metadata"]["uid"]


def claim(size="1Gi", storage_class="slow", name="data"):
    spec = {
        "storageClassName": storage_class,
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": size}},
    }
    return core("PersistentVolumeClaim", name, spec=spec)
