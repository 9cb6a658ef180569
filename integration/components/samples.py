"""Tokens, and small charts and manifests on disk."""

import base64
import json

import pytest

from integration.conformance import monitor
from integration.harness.manifests import merged
from integration.harness.programs import declare_component

FILE, GROUP = "yaml/v2:ConfigFile", "yaml/v2:ConfigGroup"
DIRECTORY, CHART = "kustomize/v2:Directory", "helm.sh/v4:Chart"
RELEASE = "kube:helm.sh/v3:Release"

# For a test in which the version of Helm plays no part.
one_helm = pytest.mark.parametrize("helm", ["helm"], indirect=True)

GREETING = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  greeting: {{ .Values.greeting | quote }}
  version: {{ .Chart.Version | quote }}
"""

# The values that each chart of the corpus is installed with, and those that its upgrade adds. No container runs here,
# so a webhook that must answer would refuse the other charts' objects.
REAL_CHARTS = {
    "podinfo": ({}, {"replicaCount": 2}),
    "ingress-nginx": (
        {"controller": {"admissionWebhooks": {"failurePolicy": "Ignore"}}},
        {"controller": {"replicaCount": 2}},
    ),
    "harbor": ({"expose": {"type": "clusterIP", "tls": {"auto": {"commonName": "harbor"}}}}, {"logLevel": "debug"}),
    "load-balancer-controller": (
        {"clusterName": "test", "enableServiceMutatorWebhook": False, "ingressClassParams": {"create": False}},
        {"replicaCount": 1},
    ),
    "gatekeeper": ({}, {"replicas": 1}),
}


def as_yaml(*manifests):
    return "\n---\n".join(each if isinstance(each, str) else json.dumps(each, indent=1) for each in manifests)


def construct(provider, member, name, inputs):
    """Without the engine: the children are created as they are registered."""
    return monitor.construct(provider, member, name, inputs, timeout=300)


def program(member, name="app", **inputs):
    return lambda: declare_component(f"kube:{member}", name, inputs)


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(as_yaml(content))
    return str(folder)


def write_chart(folder, *templates, version="1.0.0", files=None, **description):
    """By default it has one ConfigMap, named after the release."""
    description = {"apiVersion": "v2", "name": "sample", "version": version, **description}
    usual = {"Chart.yaml": description, "values.yaml": "greeting: hello"}
    return write_files(folder, usual | {"templates/all.yaml": as_yaml(*templates or [GREETING])} | (files or {}))


def job(name, image="example.invalid/run:1"):
    pod = {"restartPolicy": "Never", "containers": [{"name": "run", "image": image}]}
    spec = {"backoffLimit": 0, "template": {"spec": pod}}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


def hook(manifest, events, weight=0, policy=None):
    annotations = {"helm.sh/hook": events, "helm.sh/hook-weight": str(weight), "helm.sh/hook-delete-policy": policy}
    return merged(manifest, {"metadata": {"annotations": annotations}})


def assert_no_leak(canary, *texts):
    for text in texts:
        assert canary not in text
        assert base64.b64encode(canary.encode()).decode() not in text
