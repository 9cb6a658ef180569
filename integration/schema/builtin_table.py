"""The table of built-in kinds, from the OpenAPI and the discovery of real API servers."""

from integration.harness.control_plane import ControlPlane
from integration.schema.go_fields import pointer_fields
from pulumi_resource_kube.schema.shape import OMITS_EMPTY, referenced_name

EVERY_API = ["--runtime-config=api/all=true", "--feature-gates=AllAlpha=true,AllBeta=true"]
STORED = {"create", "get", "patch", "delete"}
STRUCTURE = {"type", "format", "required", "nullable"} | {
    f"x-kubernetes-{name}" for name in ("list-type", "list-map-keys", "map-type", "patch-strategy", "patch-merge-key")
}
# A plain struct, but it holds raw JSON, so `{}` is stored as `{}`.
RAW_JSON = "io.k8s.apimachinery.pkg.runtime.RawExtension"
# Pointers that the server defaults or resets, so that empty and absent come out alike. test_empty_values.py finds them.
EVENED_OUT = {
    "CronJobSpec": {"suspend"},
    "CSIDriverSpec": {"podInfoOnMount", "requiresRepublish", "seLinuxMount", "storageCapacity"},
    "EndpointPort": {"name"},
    "GRPCAction": {"service"},
    "HostPathVolumeSource": {"type"},
    "LimitedPriorityLevelConfiguration": {"lendablePercent"},
    "MatchResources": {"namespaceSelector", "objectSelector"},
    "MutatingWebhook": {"namespaceSelector", "objectSelector"},
    "PodSpec": {"securityContext"},
    "ServiceSpec": {"sessionAffinityConfig"},
    "StatefulSetSpec": {"persistentVolumeClaimRetentionPolicy"},
    "ValidatingWebhook": {"namespaceSelector", "objectSelector"},
}


def server_with_every_api():
    return ControlPlane(controllers=False, flags=EVERY_API)


def read_table(server):
    """What one server can store, without any of its prose."""
    release = server.request("GET", "/version")["gitVersion"].removeprefix("v")
    groups = server.request("GET", "/apis")["groups"]
    schemas, kinds = {}, {}
    for api_version in ["v1", *(version["groupVersion"] for group in groups for version in group["versions"])]:
        document = server.send("GET", f"/openapi/v3/{'apis' if '/' in api_version else 'api'}/{api_version}")
        if document.status_code == 404:  # 1.25 publishes none for apiregistration.k8s.io
            continue
        schemas |= document.json()["components"]["schemas"]
        for name, resource in server.resources(api_version).items():
            if set(resource["verbs"]) >= STORED:
                module = api_version if "/" in api_version else "core/v1"
                kinds[f"{module}:{name}"] = {
                    "namespaced": resource["namespaced"],
                    "release": release.rpartition(".")[0],
                }
    return {"kinds": kinds, "definitions": _definitions(schemas, kinds, release)}


def merge_tables(newest, *older):
    """Older releases add the versions and the fields that have since been removed."""
    kinds, definitions = dict(newest["kinds"]), dict(newest["definitions"])
    for table in older:
        kinds = table["kinds"] | kinds
        for name, old in table["definitions"].items():
            new = definitions.setdefault(name, old)
            if removed := old.get("properties", {}).keys() - new.get("properties", {}).keys():
                definitions[name] = new | {
                    "properties": old["properties"] | new.get("properties", {}),
                    OMITS_EMPTY: sorted({*new.get(OMITS_EMPTY, ()), *removed.intersection(old[OMITS_EMPTY])}),
                }
    return {"kinds": kinds, "definitions": {name: definitions[name] for name in _reachable(kinds, definitions)}}


def _definitions(schemas, kinds, release):
    names = _short_names(schemas)
    pointers = pointer_fields(release, [name for name, schema in schemas.items() if "properties" in schema])
    definitions = {}
    for name, schema in schemas.items():
        definitions[names[name]] = definition = _structure(schema, names)
        if "properties" in schema:
            fields = schema["properties"].items()
            plain = {key for key, field in fields if not pointers[name][key] and referenced_name(field) != RAW_JSON}
            evened_out = EVENED_OUT.get(name.rpartition(".")[2], set()) & schema["properties"].keys()
            definition[OMITS_EMPTY] = sorted(plain | evened_out)
    return {name: definitions[name] for name in _reachable(kinds, definitions)}


def _short_names(schemas):
    """`io.k8s.api.rbac.v1.Subject` is called after its group, as in a token: `rbac.authorization.k8s.io/v1:Subject`."""
    modules = {"io.k8s.apimachinery.pkg.apis.meta.v1": "meta/v1"}
    for name, schema in schemas.items():
        for kind in schema.get("x-kubernetes-group-version-kind", ()):
            modules.setdefault(name.rpartition(".")[0], f"{kind['group'] or 'core'}/{kind['version']}")
    parts = {name: name.rsplit(".", 1) for name in schemas}
    return {name: f"{modules[package]}:{own}" if package in modules else name for name, (package, own) in parts.items()}


def _structure(schema, names):
    kept = {key: value for key, value in schema.items() if key in STRUCTURE}
    if schema.get("default", {}) != {}:
        kept["default"] = schema["default"]
    if name := referenced_name(schema):
        kept["$ref"] = names[name]
    if "properties" in schema:
        kept["properties"] = {key: _structure(field, names) for key, field in schema["properties"].items()}
    for key in schema.keys() & {"items", "additionalProperties"}:
        kept[key] = _structure(schema[key], names)
        kept[key].pop("default", None)  # the Go zero value, which means nothing for an element
    return kept


def _reachable(kinds, definitions):
    found, pending = set(), [{"$ref": kind} for kind in kinds]
    while pending:
        schema = pending.pop()
        if (name := schema.get("$ref")) and name not in found:
            found.add(name)
            pending.append(definitions[name])
        pending += schema.get("properties", {}).values()
        pending += (schema[key] for key in ("items", "additionalProperties") if key in schema)
    return found
