"""Things that run in a namespace before Pulumi comes, and ways to see that they were left in peace."""

import base64
import json
import re
import subprocess

import yaml

from integration.components.samples import assert_no_leak
from integration.harness.client import ref
from integration.harness.launching import PLUGIN
from integration.harness.manifests import merged, web
from integration.harness.polling import eventually

PASSWORD = "canary-7f3a9c1e"
CHART_PASSWORD = "canary-of-the-chart"
HASHED = "canary-that-is-hashed"
CANARIES = PASSWORD, CHART_PASSWORD, HASHED


def secret(name="db", **data):
    encoded = {key: base64.b64encode(value.encode()).decode() for key, value in data.items()}
    return ref("v1", "Secret", name) | {"data": encoded}


def with_variable(name, value):
    deployment = web(name)
    deployment["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "SETTING", "value": value}]
    return deployment


def stateful_set(storage_class):
    claim = {"metadata": {"name": "data"}, "spec": claim_spec(storage_class)}
    return merged(web("db"), {"kind": "StatefulSet", "spec": {"serviceName": "db", "volumeClaimTemplates": [claim]}})


def claim_spec(storage_class):
    request = {"requests": {"storage": "1Gi"}}
    return {"accessModes": ["ReadWriteOnce"], "storageClassName": storage_class, "resources": request}


def autoscaler(name):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
    return ref("autoscaling/v1", "HorizontalPodAutoscaler", name) | {
        "spec": {"scaleTargetRef": target, "maxReplicas": 5}
    }


def settle(cluster):
    def is_settled(workload):
        status = workload["status"]
        counts = {status.get(count) for count in ("replicas", "readyReplicas", "updatedReplicas")}
        is_current = status.get("observedGeneration") == workload["metadata"]["generation"]
        return is_current and counts == {workload["spec"]["replicas"]}

    for kind in "Deployment", "StatefulSet":
        eventually(lambda kind=kind: all(map(is_settled, cluster.list("apps/v1", kind))))
    eventually(lambda: not any("deletionTimestamp" in pod["metadata"] for pod in cluster.list("v1", "Pod")))


def snapshot(cluster):
    """All that an adoption must not change, by UID."""
    kinds = "pods,deployments,statefulsets,jobs,services,persistentvolumeclaims,secrets,configmaps,roles"
    objects = json.loads(cluster.kubectl("get", kinds, "--output=json"))["items"]
    content = ("kind", "spec", "data", "rules")
    return {each["metadata"]["uid"]: {key: each.get(key) for key in content} for each in objects}


def files_of(folder):
    return {file.relative_to(folder).as_posix(): file.read_text() for file in folder.rglob("*") if file.is_file()}


def adopted(folder):
    """The manifests of a project, by KIND/NAME."""
    manifests = [yaml.safe_load(file.read_text()) for file in folder.glob("manifests/*/*.yaml")]
    return {f"{each['kind']}/{each['metadata']['name']}": each for each in manifests}


def assert_no_secrets(*texts):
    for canary in CANARIES:
        assert_no_leak(canary, *texts)


def advice(output, about, lead):
    """The rest of the line that starts with `lead`, under the object that was left out."""
    return re.search(rf"^  {re.escape(about)}\b.*?^    {lead}: ([^\n]*)", output, re.MULTILINE | re.DOTALL)[1]


def follow(command, stack):
    """As the user would, in a shell in the project's folder."""
    script = f'set -o pipefail; pulumi-resource-kube() {{ "{PLUGIN}" "$@"; }}; {command}'
    done = subprocess.run(["bash", "-c", script], cwd=stack.project, env=stack.environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    return (done.stdout + done.stderr).decode()
