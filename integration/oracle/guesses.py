"""Values to try in a field. Many are invalid, and the server sorts them out."""

import itertools

_TIMES = ["2031-01-01T00:00:00Z", "2032-01-01T00:00:00Z"]
_MICRO_TIMES = [time.replace("Z", ".000000Z") for time in _TIMES]
_BY_TYPE = {
    "string": ["alpha", "beta"],
    "integer": [2, 3, 1, 0],
    "number": [2, 3],
    "int-or-string": [2, 3, 1],
    "quantity": ["2", "3", "1"],
    "boolean": [True, False],
    "any": [{"a": 1}, {"a": 2}],
}
_BY_FIELD = {
    "name": ["alpha", "beta", "example.com/alpha", "alpha.example.com", "beta.example.com", "linux", "windows"],
    "path mountPath devicePath": ["/alpha", "/beta", "alpha", "beta"],
    "ip addresses nameservers externalIPs loadBalancerIP hostIP": ["192.0.2.7", "192.0.2.8"],
    "cidr podCIDR podCIDRs loadBalancerSourceRanges": ["192.0.2.0/25", "192.0.2.0/24"],
    "except": ["192.0.2.0/28", "192.0.2.0/27"],
    "clusterIP clusterIPs": ["10.96.0.77", "10.96.0.78", "None"],
    "nodePort healthCheckNodePort": [30007, 30008],
    "operator": ["Exists", "DoesNotExist", "In", "NotIn", "Equal"],
    "fieldPath": ["metadata.name", "metadata.namespace"],
    "resource": ["limits.cpu", "limits.memory"],
    "expression messageExpression valueExpression": ["true", "false", "'a'", "'b'"],
    "driver driverName attacher provisioner": ["alpha.example.com", "beta.example.com"],
    "controller managedBy signerName finalizers conditionType matchAttribute": ["example.com/a", "example.com/b"],
    "expirationSeconds maxExpirationSeconds progressDeadlineSeconds": [4000, 5000],
    "schedule": ["1 0 1 1 *", "2 0 1 1 *"],
    "timeZone": ["Etc/UTC", "Europe/Paris"],
    "apiVersion apiVersions admissionReviewVersions": ["v1", "v1beta1"],
    "kind": ["PersistentVolumeClaim", "alpha", "beta", "User", "Group", "Role", "ClusterRole"],
    "usages": ["server auth", "signing"],
    "scopes": ["Terminating", "NotTerminating"],
    "volumeLifecycleModes": ["Ephemeral", "Persistent"],
    "fsGroupPolicy": ["File", "None"],
    "trafficDistribution": ["PreferClose", "PreferSameNode"],
    "restartPolicy": ["Always", "Never", "OnFailure", "NotRequired", "RestartContainer"],
    "resourceName": ["cpu", "memory"],
    "iqn": ["iqn.2001-04.com.example:a", "iqn.2001-04.com.example:b"],
    "cidrs": ["192.0.2.0/25", "192.0.2.0/24"],
    "scope": ["Cluster", "Namespaced", "Namespace"],
    "serviceAccount serviceAccountName": ["default", "other"],
    "priorityClassName": ["system-node-critical", "system-cluster-critical"],
    "verbs": ["get", "list"],
    "type": ["alpha", "beta", "Normal", "Warning", "Container", "Pod", "Resource", "Pods", "Percent"],
}
_HINTS = {field: values for fields, values in _BY_FIELD.items() for field in fields.split()}
_MOST_FIELDS_TRIED = 10


def guesses(field, shape, depth=0):
    """Lazily, the likeliest first. A struct has its required fields, and then one optional field at a time."""
    if shape.type == "list":
        return ([item] for item in guesses(field, shape.child(0), depth))
    if shape.type == "map":
        key = "storage" if field in ("capacity", "max", "min") else "cpu" if shape.child("").type == "quantity" else "a"
        return ({key: value} for value in guesses("", shape.child(""), depth))
    if shape.type == "object":
        return _structs(shape, depth) if shape.fields else iter(_BY_TYPE["any"])
    return iter(_scalars(field, shape))


def _scalars(field, shape):
    if shape.format == "date-time":
        return _MICRO_TIMES if "Micro" in (shape.name or "") or field.endswith("Time") else _TIMES
    if shape.format == "byte":
        return ["YQ==", "Yg=="]
    generic = _BY_TYPE[shape.type]
    hinted = [value for value in _HINTS.get(field, ()) if type(value) is type(generic[0])]
    return [choice for choice in shape.choices if choice] or hinted or generic


def _structs(shape, depth):
    if depth > 4:
        return
    required = {key: _some(key, field, depth) for key, field in shape.fields.items() if field.required}
    if not all(required.values()):
        return
    least = {key: values[0] for key, values in required.items()}
    yield least
    for key, values in required.items():
        yield from (least | {key: value} for value in values[1:])
    optional = [key for key in shape.fields if key not in required and key != "status"]
    for key in optional[:_MOST_FIELDS_TRIED]:
        yield from (least | {key: value} for value in _some(key, shape.fields[key], depth)[:2])


def _some(field, shape, depth):
    return list(itertools.islice(guesses(field, shape, depth + 1), 5))
