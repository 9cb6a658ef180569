"""A small valid object of each built-in kind that a server can store, and an edit that it accepts in place.

The objects are inert, so that they are safe on a real cluster: nothing is scheduled, selected, granted or called.

    for api_version, kind in storable_kinds(cluster):
        example = sample(api_version, kind, namespace)
        cluster.apply(example.manifest)
        cluster.apply(example.edited)
"""

import base64
import secrets
from dataclasses import dataclass

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from ..harness import manifests
from ..harness.client import ref
from ..harness.cluster import RBAC, unique

_STORABLE = {"create", "get", "patch", "delete"}
_RELABEL = {"metadata": {"labels": {"edited": "yes"}}}  # for kinds that allow no other edit


@dataclass(frozen=True)
class Sample:
    """`edit` is a merge patch. The manifest names no namespace."""

    manifest: dict
    edit: dict

    @property
    def edited(self):
        return manifests.merged(self.manifest, self.edit)


def storable_kinds(cluster):
    """Each (apiVersion, kind) that the API server itself stores, whether or not there is a sample of it."""
    custom = {crd["spec"]["group"] for crd in cluster.list("apiextensions.k8s.io/v1", "CustomResourceDefinition")}
    versions = [
        f"{service['spec'].get('group', '')}/{service['spec']['version']}".lstrip("/")
        for service in cluster.list("apiregistration.k8s.io/v1", "APIService")
        if service["metadata"].get("labels", {}).get("kube-aggregator.kubernetes.io/automanaged") == "onstart"
        and service["spec"].get("group") not in custom
    ]
    return [
        (version, kind)
        for version in sorted(versions)
        for kind, resource in sorted(cluster.resources(version).items())
        if set(resource["verbs"]) >= _STORABLE
    ]


def sample(api_version, kind, namespace):
    """A sample under a new name, for use in `namespace`. Raises KeyError for a kind that has none."""
    name = unique("sample")
    key = "events.k8s.io/Event" if api_version.startswith("events.k8s.io/") else kind
    for family in _core, _workloads, _network, _storage, _access, _extensions, _devices:
        if found := family(name, namespace).get(key):
            body, edit = found
            return Sample(manifests.merged(ref(api_version, kind, name), body), edit)
    raise KeyError(f"no sample of {kind} in {api_version}")


def _spec(spec, **edit):
    return {"spec": spec}, {"spec": edit} if edit else _RELABEL


def _pod_spec(name, **more):
    container = {"name": "app", "image": "example.invalid/app:1", "resources": {"requests": {"cpu": "0.1"}}}
    return {"containers": [container], "nodeSelector": {"example.com/nowhere": name}, **more}


def _template(name, **more):
    return {"metadata": {"labels": {"app": name}}, "spec": _pod_spec(name, **more)}


def _core(name, namespace):
    subject = {"kind": "ConfigMap", "name": name, "namespace": namespace}
    event = {"reason": "Sampled", "type": "Normal"}
    report = {"eventTime": "2030-01-01T00:00:00.000000Z", "action": "Sample", "reportingInstance": name}
    return {
        "ConfigMap": ({"data": {"a": "1"}, "binaryData": {"b": "AAEC"}}, {"data": {"a": "2"}}),
        "Secret": ({"stringData": {"a": "one"}, "data": {"b": "dHdv"}}, {"stringData": {"a": "three"}}),
        "Namespace": ({}, _RELABEL),
        "Node": _spec({"unschedulable": True}),
        "Event": (event | {"involvedObject": subject, "message": "one"}, {"message": "two"}),
        "events.k8s.io/Event": (
            event | report | {"regarding": subject, "reportingController": "example.com/a"},
            _RELABEL,
        ),
        "LimitRange": _spec(
            {"limits": [{"type": "PersistentVolumeClaim", "max": {"storage": "0.5Ti"}}]},
            limits=[{"type": "PersistentVolumeClaim", "max": {"storage": "1024Gi"}}],
        ),
        "ResourceQuota": _spec(
            {"hard": {"count/samples.example.com": "1000"}}, hard={"count/samples.example.com": "9"}
        ),
        "Lease": _spec({"holderIdentity": "one", "leaseDurationSeconds": 30}, holderIdentity="two"),
        "PriorityClass": ({"value": -10, "description": "one"}, {"description": "two"}),
        "RuntimeClass": ({"handler": name}, {"overhead": {"podFixed": {"cpu": "0.25"}}}),
    }


def _workloads(name, _):
    controller = {"selector": {"matchLabels": {"app": name}}, "template": _template(name)}
    idle = controller | {"replicas": 0}
    job = {"suspend": True, "template": _template(name, restartPolicy="Never")}
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
    return {
        "Pod": _spec(_pod_spec(name), activeDeadlineSeconds=3600),
        "PodTemplate": ({"template": _template(name)}, {"template": {"spec": {"hostname": "two"}}}),
        "ReplicationController": _spec(idle | {"selector": {"app": name}}, minReadySeconds=5),
        "ReplicaSet": _spec(idle, minReadySeconds=5),
        "Deployment": _spec(idle, template={"spec": {"hostname": "two"}}),
        "StatefulSet": _spec(idle | {"serviceName": name}, template={"spec": {"hostname": "two"}}),
        "DaemonSet": _spec(controller, template={"spec": {"hostname": "two"}}),
        "ControllerRevision": ({"revision": 1, "data": {"a": 1}}, {"revision": 2}),
        "Job": _spec(job, activeDeadlineSeconds=3600),
        "CronJob": _spec(
            {"schedule": "0 0 1 1 *", "suspend": True, "jobTemplate": {"spec": job}}, schedule="0 0 2 1 *"
        ),
        "HorizontalPodAutoscaler": _spec({"scaleTargetRef": target, "maxReplicas": 2}, maxReplicas=3),
        "PodDisruptionBudget": _spec({"selector": controller["selector"], "minAvailable": 1}, minAvailable="50%"),
    }


def _network(name, _):
    def backend(port):
        return {"service": {"name": name, "port": {"number": port}}}

    def subsets(port):
        return {"subsets": [{"addresses": [{"ip": "192.0.2.1"}], "ports": [{"port": port}]}]}

    prefix = f"2001:db8:{0x1000 + secrets.randbelow(0xF000):x}::"  # reserved for documentation
    parent = {"group": "example.com", "resource": "samples", "name": name}
    endpoints = {"addressType": "IPv4", "endpoints": [{"addresses": ["192.0.2.1"]}], "ports": [{"port": 80}]}
    return {
        "Service": _spec({"selector": {"app": name}, "ports": [{"port": 80}]}, ports=[{"port": 80, "targetPort": 81}]),
        "Endpoints": (subsets(80), subsets(81)),
        "EndpointSlice": (endpoints, {"ports": [{"port": 81}]}),
        "Ingress": _spec({"ingressClassName": name, "defaultBackend": backend(80)}, defaultBackend=backend(81)),
        "IngressClass": _spec({"controller": "example.com/none"}, parameters={"kind": "Sample", "name": name}),
        "NetworkPolicy": _spec({"podSelector": {"matchLabels": {"app": name}}}, ingress=[{"ports": [{"port": 80}]}]),
        "IPAddress": ({"metadata": {"name": f"{prefix}1"}, "spec": {"parentRef": parent}}, _RELABEL),
        "ServiceCIDR": _spec({"cidrs": [f"{prefix}/120"]}),
    }


def _storage(name, _):
    driver = f"{name}.example.com"
    disk = {"storageClassName": name, "accessModes": ["ReadWriteOnce"]}
    volume = disk | {"capacity": {"storage": "0.5Gi"}, "csi": {"driver": driver, "volumeHandle": name}}
    return {
        "PersistentVolume": _spec(volume, capacity={"storage": "1Gi"}),
        "PersistentVolumeClaim": _spec(disk | {"resources": {"requests": {"storage": "0.5Gi"}}}),
        "StorageClass": ({"provisioner": driver, "parameters": {"a": "1"}}, {"allowVolumeExpansion": True}),
        "CSIDriver": _spec({"attachRequired": False}, storageCapacity=True),
        "CSINode": _spec({"drivers": [{"name": driver, "nodeID": name}]}),
        "CSIStorageCapacity": ({"storageClassName": name, "capacity": "0.5Gi"}, {"capacity": "1Gi"}),
        "VolumeAttachment": _spec({"attacher": driver, "nodeName": name, "source": {"persistentVolumeName": name}}),
        "VolumeAttributesClass": ({"driverName": driver, "parameters": {"a": "1"}}, _RELABEL),
    }


def _access(name, namespace):
    def rules(*verbs):
        return {"rules": [{"apiGroups": ["example.com"], "resources": ["samples"], "verbs": list(verbs)}]}

    def binding(role_kind):
        subjects = [{"kind": "User", "name": name}, {"kind": "ServiceAccount", "name": name, "namespace": namespace}]
        role = {"apiGroup": RBAC, "kind": role_kind, "name": name}
        return {"roleRef": role, "subjects": subjects[:1]}, {"subjects": subjects}

    signing = {"request": _signing_request(name), "signerName": "example.com/none", "usages": ["client auth"]}
    return {
        "ServiceAccount": ({"automountServiceAccountToken": False}, {"imagePullSecrets": [{"name": name}]}),
        "Role": (rules("get"), rules("get", "list")),
        "ClusterRole": (rules("get"), rules("get", "list")),
        "RoleBinding": binding("Role"),
        "ClusterRoleBinding": binding("ClusterRole"),
        "CertificateSigningRequest": _spec(signing),
        "FlowSchema": _spec({"priorityLevelConfiguration": {"name": name}}, matchingPrecedence=9000),
        "PriorityLevelConfiguration": _spec(
            {"type": "Limited", "limited": {"limitResponse": {"type": "Queue", "queuing": {"queues": 8}}}},
            limited={"limitResponse": {"queuing": {"queues": 16}}},
        ),
    }


def _extensions(name, namespace):
    group = f"{name}.example.com"
    rule = {"apiGroups": [group], "apiVersions": ["v1"], "resources": ["samples"], "operations": ["CREATE"]}
    hook = {"name": group, "rules": [rule], "sideEffects": "None", "admissionReviewVersions": ["v1"]}
    hook |= {"clientConfig": {"service": {"name": name, "namespace": namespace}}, "failurePolicy": "Ignore"}
    webhooks = {"webhooks": [hook]}, {"webhooks": [hook | {"timeoutSeconds": 5}]}
    service = {"group": group, "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 10}
    return {
        "CustomResourceDefinition": (manifests.crd(), {"spec": {"names": {"categories": [name]}}}),
        "APIService": ({"metadata": {"name": f"v1.{group}"}, "spec": service}, {"spec": {"versionPriority": 11}}),
        "MutatingWebhookConfiguration": webhooks,
        "ValidatingWebhookConfiguration": webhooks,
        "ValidatingAdmissionPolicy": _spec(
            {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "true"}]},
            failurePolicy="Ignore",
        ),
        "ValidatingAdmissionPolicyBinding": _spec(
            {"policyName": name, "validationActions": ["Warn"]}, validationActions=["Warn", "Audit"]
        ),
    }


def _devices(name, _):
    claim = {"devices": {"requests": [{"name": "one", "exactly": {"deviceClassName": name}}]}}
    pool = {"name": name, "generation": 1, "resourceSliceCount": 1}
    return {
        "DeviceClass": _spec(
            {"selectors": [{"cel": {"expression": "false"}}]}, selectors=[{"cel": {"expression": "1 > 2"}}]
        ),
        "ResourceClaim": _spec(claim),
        "ResourceClaimTemplate": _spec({"spec": claim}),
        "ResourceSlice": _spec(
            {"driver": f"{name}.example.com", "pool": pool, "allNodes": True}, pool={"generation": 2}
        ),
    }


def _signing_request(name):
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    key = ec.generate_private_key(ec.SECP256R1())
    request = x509.CertificateSigningRequestBuilder(subject).sign(key, hashes.SHA256())
    return base64.b64encode(request.public_bytes(serialization.Encoding.PEM)).decode()
