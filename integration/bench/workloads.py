"""The objects that the benchmarks deploy. None of them makes the plugin wait."""

import itertools

from integration.harness.client import ref
from integration.harness.manifests import annotated, config_map, merged, web


def mixed(count):
    makers = itertools.cycle([settings, deployment, _service, _secret, _role])
    return [next(makers)(f"object-{index}") for index in range(count)]


def settings(name):
    return config_map(name, **{f"key-{index}": f"value-{index}" for index in range(5)})


def deployment(name):
    # A bare API server has no garbage collector to finish a deletion in the foreground.
    manifest = annotated(web(name), skipAwait="true", deletionPropagationPolicy="background")
    manifest["spec"]["template"]["spec"]["containers"][0] |= {
        "env": [{"name": f"SETTING_{index}", "value": str(index)} for index in range(5)],
        "ports": [{"name": "http", "containerPort": 8080}],
        "resources": {"requests": {"cpu": "100m", "memory": "64Mi"}, "limits": {"memory": "128Mi"}},
        "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}},
    }
    return manifest


def _service(name):
    spec = {"selector": {"app": name}, "ports": [{"name": "http", "port": 80, "targetPort": "http"}]}
    return annotated(merged(ref("v1", "Service", name), {"spec": spec}), skipAwait="true")


def _secret(name):
    return ref("v1", "Secret", name) | {"data": {"password": "YSBsb25nIHBhc3N3b3Jk"}}


def _role(name):
    rules = [{"apiGroups": [""], "resources": ["pods", "services"], "verbs": ["get", "list", "watch"]}]
    return ref("rbac.authorization.k8s.io/v1", "Role", name) | {"rules": rules}
