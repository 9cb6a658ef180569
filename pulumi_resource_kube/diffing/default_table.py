"""What the API server puts in the fields that a built-in type leaves out. Its schema names only a few of these.

Two that a manifest would be misleading without are not listed, so that an import keeps them: an autoscaler's target
of 80% CPU, and a NetworkPolicy's `policyTypes`. integration/oracle/test_fields.py holds the rest against a real server.
"""

from collections.abc import Callable

from pulumi_resource_kube.model.paths import value_at
from pulumi_resource_kube.model.values import Object, dig

# A default of `{}` is a struct that the server adds and then fills in with the defaults of its type.
Defaults = Object | Callable[[Object], Object]

_RBAC = "rbac.authorization.k8s.io"
_LARGEST_INT32 = 2**31 - 1


def _pull_policy(image: object) -> str:
    name, _, digest = str(image or "").rpartition("/")[2].partition("@")
    tag = name.partition(":")[2]
    return "Always" if tag == "latest" or (name and not tag and not digest) else "IfNotPresent"


def _container(container: Object) -> Object:
    return {
        "imagePullPolicy": _pull_policy(container.get("image")),
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
    }


def _pod_spec(spec: Object) -> Object:
    account = spec.get("serviceAccountName") or spec.get("serviceAccount")
    return {
        "dnsPolicy": "ClusterFirst",
        "restartPolicy": "Always",
        "schedulerName": "default-scheduler",
        "securityContext": {},
        "terminationGracePeriodSeconds": 30,
    } | ({"serviceAccount": account, "serviceAccountName": account} if account else {})


def _rolling(strategy: Object) -> Object:
    is_rolling = strategy.get("type") in (None, "", "RollingUpdate")
    return {"type": "RollingUpdate"} | ({"rollingUpdate": {}} if is_rolling else {})


def _stateful_rolling(strategy: Object) -> Object:
    return {"type": "RollingUpdate"} | ({} if strategy.get("type") else {"rollingUpdate": {}})


def _service(spec: Object) -> Object:
    defaults: Object = {"type": "ClusterIP", "sessionAffinity": "None"}
    if spec.get("sessionAffinity") == "ClientIP":
        defaults["sessionAffinityConfig"] = {"clientIP": {"timeoutSeconds": 10800}}
    if spec.get("type") == "ExternalName":
        return defaults
    is_bare = spec.get("clusterIP") == "None" and not spec.get("selector")
    defaults |= {"internalTrafficPolicy": "Cluster", "ipFamilyPolicy": "RequireDualStack" if is_bare else "SingleStack"}
    if spec.get("type") in ("NodePort", "LoadBalancer") or spec.get("externalIPs"):
        defaults["externalTrafficPolicy"] = "Cluster"
    if spec.get("type") == "LoadBalancer":
        defaults["allocateLoadBalancerNodePorts"] = True
    return defaults


def _job(spec: Object) -> Object:
    return {
        "backoffLimit": 6 if spec.get("backoffLimitPerIndex") is None else _LARGEST_INT32,
        "completionMode": "NonIndexed",
        "manualSelector": False,
        "parallelism": 1,
        "podReplacementPolicy": "TerminatingOrFailed" if spec.get("podFailurePolicy") is None else "Failed",
        "suspend": False,
    } | ({"completions": 1} if spec.get("parallelism") is None else {})


def _replication_controller(spec: Object) -> Object:
    return {"selector": labels} if (labels := dig(spec, "template", "metadata", "labels")) else {}


def _node(spec: Object) -> Object:
    if spec.get("podCIDR"):
        return {"podCIDRs": [spec["podCIDR"]]}
    return {"podCIDR": first} if (first := value_at(spec, ("podCIDRs", 0))) else {}


def _scaling(select: str, seconds: int | None, *policies: tuple[str, int]) -> Object:
    steps = [{"type": unit, "value": value, "periodSeconds": 15} for unit, value in policies]
    window = {} if seconds is None else {"stabilizationWindowSeconds": seconds}
    return {"selectPolicy": select, "policies": steps} | window


def _container_limits(item: Object) -> Object:
    def merged(*keys: str) -> Object:
        return {name: amount for key in keys if isinstance(item.get(key), dict) for name, amount in item[key].items()}

    defaults = {"default": merged("max"), "defaultRequest": merged("min", "max", "default")}
    return {key: value for key, value in defaults.items() if value and item.get("type") == "Container"}


def _crd_names(names: Object) -> Object:
    kind = names.get("kind")
    return {"singular": kind.lower(), "listKind": f"{kind}List"} if isinstance(kind, str) else {}


def _device_request(request: Object) -> Object:
    is_counted = request.get("allocationMode") in (None, "", "ExactCount")
    return {"allocationMode": "ExactCount"} | ({"count": 1} if is_counted else {})


_MATCHING = {"matchPolicy": "Equivalent", "namespaceSelector": {}, "objectSelector": {}}
_WEBHOOK = _MATCHING | {"failurePolicy": "Fail", "timeoutSeconds": 10}
_FILE_MODE = {"defaultMode": 0o644}

# By the name of the type, in any group and version.
DEFAULTS: dict[str, Defaults] = {
    # Pods
    "PodSpec": _pod_spec,
    "Container": _container,
    "EphemeralContainer": _container,
    "Probe": {"failureThreshold": 3, "periodSeconds": 10, "successThreshold": 1, "timeoutSeconds": 1},
    "HTTPGetAction": {"path": "/", "scheme": "HTTP"},
    "GRPCAction": {"service": ""},
    "ObjectFieldSelector": {"apiVersion": "v1"},
    "ResourceFieldSelector": {"divisor": "0"},
    "FileKeySelector": {"optional": False},
    "Volume": lambda volume: {"emptyDir": {}} if volume.keys() <= {"name"} else {},
    "ConfigMapVolumeSource": _FILE_MODE,
    "DownwardAPIVolumeSource": _FILE_MODE,
    "ProjectedVolumeSource": _FILE_MODE,
    "SecretVolumeSource": _FILE_MODE,
    "AzureDiskVolumeSource": {"readOnly": False},
    "HostPathVolumeSource": {"type": ""},
    "ImageVolumeSource": lambda source: {"pullPolicy": _pull_policy(source.get("reference"))},
    "ServiceAccountTokenProjection": {"expirationSeconds": 3600},
    # Workloads
    "DeploymentSpec": {"progressDeadlineSeconds": 600, "replicas": 1, "revisionHistoryLimit": 10, "strategy": {}},
    "DeploymentStrategy": _rolling,
    "RollingUpdateDeployment": {"maxSurge": "25%", "maxUnavailable": "25%"},
    "DaemonSetSpec": {"revisionHistoryLimit": 10, "updateStrategy": {}},
    "DaemonSetUpdateStrategy": _rolling,
    "RollingUpdateDaemonSet": {"maxSurge": 0, "maxUnavailable": 1},
    "StatefulSetSpec": {
        "persistentVolumeClaimRetentionPolicy": {},
        "podManagementPolicy": "OrderedReady",
        "replicas": 1,
        "revisionHistoryLimit": 10,
        "updateStrategy": {},
    },
    "StatefulSetUpdateStrategy": _stateful_rolling,
    "RollingUpdateStatefulSetStrategy": {"partition": 0},
    "StatefulSetPersistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
    "ReplicaSetSpec": {"replicas": 1},
    "ReplicationControllerSpec": _replication_controller,
    "CronJobSpec": {
        "concurrencyPolicy": "Allow",
        "failedJobsHistoryLimit": 1,
        "successfulJobsHistoryLimit": 3,
        "suspend": False,
    },
    "HorizontalPodAutoscalerSpec": {"minReplicas": 1},
    "HorizontalPodAutoscalerBehavior": {
        "scaleUp": _scaling("Max", 0, ("Pods", 4), ("Percent", 100)),
        "scaleDown": _scaling("Max", None, ("Percent", 100)),
    },
    "HPAScalingRules": {"selectPolicy": "Max"},
    # Networking
    "ServiceSpec": _service,
    "ServicePort": lambda port: {"targetPort": port.get("port")},
    "EndpointPort": {"name": "", "protocol": "TCP"},
    "NodeSpec": _node,
    "NetworkPolicyPort": {"protocol": "TCP"},
    "IngressClassParametersReference": {"scope": "Cluster"},
    # Storage. The first is for a StatefulSet's claim templates.
    "PersistentVolumeClaim": {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "status": {}},
    "PersistentVolumeClaimStatus": {"phase": "Pending"},
    "PersistentVolumeClaimSpec": {"volumeMode": "Filesystem"},
    "PersistentVolumeSpec": {"persistentVolumeReclaimPolicy": "Retain", "volumeMode": "Filesystem"},
    "StorageClass": {"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"},
    "CSIDriverSpec": {
        "attachRequired": True,
        "fsGroupPolicy": "ReadWriteOnceWithFSType",
        "podInfoOnMount": False,
        "requiresRepublish": False,
        "seLinuxMount": False,
        "storageCapacity": False,
        "volumeLifecycleModes": ["Persistent"],
    },
    # Policy and access
    "Secret": {"type": "Opaque"},
    "LimitRangeItem": _container_limits,
    "PriorityClass": {"preemptionPolicy": "PreemptLowerPriority"},
    "RoleRef": {"apiGroup": _RBAC},
    "Subject": lambda subject: {"apiGroup": _RBAC} if subject.get("kind") in ("User", "Group") else {},
    "FlowSchemaSpec": {"matchingPrecedence": 1000},
    "LimitedPriorityLevelConfiguration": {"lendablePercent": 0, "nominalConcurrencyShares": 30},
    "ExemptPriorityLevelConfiguration": {"lendablePercent": 0, "nominalConcurrencyShares": 0},
    "QueuingConfiguration": {"handSize": 8, "queueLengthLimit": 50, "queues": 64},
    # Extensions
    "CustomResourceDefinitionSpec": {"conversion": {"strategy": "None"}},
    "CustomResourceDefinitionNames": _crd_names,
    "ServiceReference": {"port": 443},
    "MutatingWebhook": _WEBHOOK | {"reinvocationPolicy": "Never"},
    "ValidatingWebhook": _WEBHOOK,
    "RuleWithOperations": {"scope": "*"},
    "NamedRuleWithOperations": {"scope": "*"},
    "MatchResources": _MATCHING,
    "MutatingAdmissionPolicySpec": {"failurePolicy": "Fail"},
    "ValidatingAdmissionPolicySpec": {"failurePolicy": "Fail"},
    # Devices
    "ExactDeviceRequest": _device_request,
    "DeviceSubRequest": _device_request,
}


def _running_pod_spec(spec: Object) -> Object:
    account = {"serviceAccount": "default", "serviceAccountName": "default"}
    return account | _pod_spec(spec) | {"enableServiceLinks": True}


# By kind and type. A template of a Pod or a Job gets fewer defaults than the thing itself.
KIND_DEFAULTS: dict[tuple[str, str], Defaults] = {
    ("Pod", "PodSpec"): _running_pod_spec,
    ("Pod", "ResourceRequirements"): lambda needs: {"requests": needs["limits"]} if needs.get("limits") else {},
    ("Job", "JobSpec"): _job,
    ("Job", "PodFailurePolicyOnPodConditionsPattern"): {"status": "True"},
    ("CronJob", "PodFailurePolicyOnPodConditionsPattern"): {"status": "True"},
}
