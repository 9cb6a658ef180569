"""One object of each kind that is waited for, and ways to observe a wait."""

import pytest

from integration.harness.client import ref
from integration.harness.cluster import unique
from integration.harness.manifests import merged, web
from integration.harness.plugin import PluginError
from integration.harness.polling import eventually

GOOD, NEWER = "example.invalid/app:1", "example.invalid/app:2"
MISSING, CRASHING, UNREADY = (f"example.invalid/app:{tag}" for tag in ("missing", "crashing", "unready"))
INVALID = "example.invalid/Not An Image"

# Far longer than any test may take: a wait that is given this must end because it knows the outcome.
PATIENT = 300


def workload(kind, image=GOOD, **spec):
    template = web(image=image)["spec"]["template"]
    match kind:
        case "Pod":
            manifest = ref("v1", kind, "web") | {"spec": template["spec"]}
        case "Job":
            once = merged(template, {"spec": {"restartPolicy": "Never"}})
            manifest = ref("batch/v1", kind, "web") | {"spec": {"backoffLimit": 0, "template": once}}
        case "ReplicationController":
            manifest = ref("v1", kind, "web") | {"spec": {"selector": {"app": "web"}, "template": template}}
        case "DaemonSet":
            manifest = merged(web(image=image), {"kind": kind, "spec": {"replicas": None}})
        case _:
            manifest = web(image=image) | {"kind": kind}
    return merged(manifest, {"spec": spec})


def service(name="web", **spec):
    return ref("v1", "Service", name) | {"spec": {"ports": [{"port": 80}]} | spec}


def ingress():
    backend = {"service": {"name": "web", "port": {"number": 80}}}
    return ref("networking.k8s.io/v1", "Ingress", "web") | {"spec": {"defaultBackend": backend}}


def claim(class_name):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return ref("v1", "PersistentVolumeClaim", "data") | {"spec": spec | {"storageClassName": class_name}}


def volume(class_name):
    share = {"server": "example.invalid", "path": "/data"}
    spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "nfs": share}
    return ref("v1", "PersistentVolume", unique("volume")) | {"spec": spec | {"storageClassName": class_name}}


def token_secret(account):
    metadata = {"name": "token", "annotations": {"kubernetes.io/service-account.name": account}}
    return ref("v1", "Secret") | {"metadata": metadata, "type": "kubernetes.io/service-account-token"}


def allowing(verbs, *resources):
    return {"apiGroups": ["", "apps", "batch"], "resources": list(resources), "verbs": verbs.split()}


def failure_of(action, *arguments, **options):
    """The message of a wait that fails, which must have left the object in state."""
    with pytest.raises(PluginError) as failure:
        action(*arguments, **options)
    assert failure.value.partial, str(failure.value)
    assert failure.value.partial.outputs["metadata"]["uid"]
    return str(failure.value)


def statuses(provider):
    return [log.message for log in provider.logs if log.ephemeral]


def shown(provider, text):
    """Wait for a status line with the text in it."""
    return eventually(lambda: next((line for line in statuses(provider) if text in line), None), f"status {text!r}")
