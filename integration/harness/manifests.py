"""Small sample objects. Each call returns a new dict, which the test may edit."""

import copy

from .cluster import unique


def config_map(name="settings", **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": _named(name), "data": data or {"a": "1"}}


def web(name="web", *, image="example.invalid/app:1", replicas=1):
    app = name or "web"
    template = {"metadata": {"labels": {"app": app}}, "spec": {"containers": [{"name": "app", "image": image}]}}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": app}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": _named(name), "spec": spec}


def crd(spec_schema=None, *, versions=("v1",), scope="Namespaced"):
    """A Widget CRD in a group of its own. The first version is the stored one."""
    group = f"{unique('test')}.example.com"
    spec_schema = spec_schema or {"type": "object", "properties": {"size": {"type": "integer"}}}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec_schema}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"widgets.{group}"},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [
                {"name": name, "served": True, "storage": name == versions[0], "schema": copy.deepcopy(schema)}
                for name in versions
            ],
        },
    }


def widget(definition, name="one", *, version="v1", **spec):
    """An object of the CRD that `crd()` returned."""
    api_version = f"{definition['spec']['group']}/{version}"
    return {"apiVersion": api_version, "kind": "Widget", "metadata": _named(name), "spec": spec or {"size": 1}}


def merged(manifest, change):
    """A copy with `change` merged in as by a merge patch: dicts merge, None removes, and the rest replaces."""
    if not isinstance(change, dict):
        return copy.deepcopy(change)
    result = copy.deepcopy(manifest) if isinstance(manifest, dict) else {}
    for key, value in change.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = merged(result.get(key), value)
    return result


def annotated(manifest, **annotations):
    """A copy with `pulumi.com/` annotations, as in `annotated(web(), skipAwait="true")`."""
    prefixed = {f"pulumi.com/{key}": value for key, value in annotations.items()}
    return merged(manifest, {"metadata": {"annotations": prefixed}})


def _named(name):
    return {"name": name} if name else {}
