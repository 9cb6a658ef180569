"""The immutable fields of every built-in kind that has any, in all its versions.

integration/oracle/test_fields.py holds the table against a real server. A row covers all that is under its field,
except what a more specific row covers.
"""

from dataclasses import dataclass

from pulumi_resource_kube.diffing import immutable_conditions as when
from pulumi_resource_kube.model.paths import Pattern, parse_pattern


@dataclass(frozen=True, slots=True)
class Rule:
    field: Pattern
    refuses: when.Condition


def _rows(fields: str, refuses: when.Condition = when.always, *, under: str = "") -> list[Rule]:
    return [Rule(parse_pattern(f"{under}.{field}" if under else field), refuses) for field in fields.split()]


def _spec(fields: str, refuses: when.Condition = when.always) -> list[Rule]:
    return _rows(fields, refuses, under="spec")


_NODE_AFFINITY = "affinity.nodeAffinity"

_POD = [
    *_rows("spec"),
    *_spec("containers[*].image initContainers[*].image", when.never),
    *_spec("activeDeadlineSeconds", when.pod_deadline),
    *_spec("tolerations", when.pod_tolerations),
    *_spec("schedulingGates", when.unless_removed),
    *_spec("nodeName", when.unless_removed),
    *_spec("nodeSelector", when.pod_placement),
    *_spec(_NODE_AFFINITY, when.unless_gated),
    *_spec(f"{_NODE_AFFINITY}.requiredDuringSchedulingIgnoredDuringExecution", when.pod_node_terms),
]

_JOB = [
    *_spec("selector template completionMode podFailurePolicy backoffLimitPerIndex managedBy successPolicy"),
    *_spec("completions", when.job_completions),
    *_spec("parallelism", when.job_parallelism),
    *_rows("labels annotations", when.once_job_started, under="spec.template.metadata"),
    *_rows(
        f"nodeSelector tolerations schedulingGates {_NODE_AFFINITY}", when.once_job_started, under="spec.template.spec"
    ),
]

_STATEFUL_SET = [
    *_spec("selector serviceName podManagementPolicy volumeClaimTemplates"),
    *_spec("volumeClaimTemplates[*].apiVersion volumeClaimTemplates[*].kind", when.never),
]

_SERVICE = [
    *_spec("clusterIP clusterIPs[0]", when.cluster_ip),
    *_spec("ipFamilies[0]", when.ip_family),
    *_spec("loadBalancerClass", when.load_balancer_class),
    *_spec("healthCheckNodePort", when.health_check_port),
]

_CLAIM = [
    *_rows("spec"),
    *_rows('metadata.annotations["volume.beta.kubernetes.io/storage-class"]'),
    # The server may refuse these too, but nobody resizes or retunes a disk in order to get an empty one.
    *_spec("resources volumeAttributesClassName", when.never),
    *_spec("resources.limits"),
    *_spec("volumeName", when.when_reassigned),
    *_spec("dataSource dataSourceRef", when.unless_removed_whole),
    *_spec("storageClassName", when.unless_added),
]

_VOLUME = [
    *_spec("""
        awsElasticBlockStore azureDisk azureFile cephfs cinder csi fc flexVolume flocker gcePersistentDisk glusterfs
        hostPath iscsi local nfs photonPersistentDisk portworxVolume quobyte rbd scaleIO storageos vsphereVolume
        volumeMode
    """),
    *_spec("csi.controllerExpandSecretRef", when.once_set("spec", "csi", "controllerExpandSecretRef")),
    *_spec("nodeAffinity", when.once_set("spec", "nodeAffinity")),
]

_EVENT = _rows("""
    action deprecatedCount deprecatedFirstTimestamp deprecatedLastTimestamp deprecatedSource eventTime note reason
    regarding related reportingController reportingInstance type
""")

RULES: dict[tuple[str, str], list[Rule]] = {
    ("", "ConfigMap"): _rows("data binaryData immutable", when.when_sealed),
    ("", "Node"): _spec("podCIDR podCIDRs providerID", when.when_reassigned) + _spec("externalID"),
    ("", "PersistentVolume"): _VOLUME,
    ("", "PersistentVolumeClaim"): _CLAIM,
    ("", "Pod"): _POD,
    ("", "ResourceQuota"): _spec("scopes"),
    ("", "Secret"): _rows("data immutable", when.when_sealed) + _rows("type"),
    ("", "Service"): _SERVICE,
    # Not `versions`: a refusal there protects stored objects, which a replacement would delete.
    ("apiextensions.k8s.io", "CustomResourceDefinition"): _spec("group scope names.kind names.plural"),
    ("apps", "ControllerRevision"): _rows("data"),
    ("apps", "DaemonSet"): _spec("selector"),
    ("apps", "Deployment"): _spec("selector"),
    ("apps", "ReplicaSet"): _spec("selector"),
    ("apps", "StatefulSet"): _STATEFUL_SET,
    ("batch", "Job"): _JOB,
    # The server accepts an update to this spec, and ignores it.
    ("certificates.k8s.io", "CertificateSigningRequest"): _spec("request signerName usages expirationSeconds"),
    ("certificates.k8s.io", "ClusterTrustBundle"): _spec("signerName"),
    ("certificates.k8s.io", "PodCertificateRequest"): _rows("spec"),
    ("coordination.k8s.io", "LeaseCandidate"): _spec("leaseName"),
    ("discovery.k8s.io", "EndpointSlice"): _rows("addressType"),
    ("events.k8s.io", "Event"): _EVENT,
    ("networking.k8s.io", "ClusterCIDR"): _rows("spec"),
    ("networking.k8s.io", "IPAddress"): _spec("parentRef"),
    ("networking.k8s.io", "IngressClass"): _spec("controller"),
    ("networking.k8s.io", "ServiceCIDR"): _spec("cidrs") + _spec("cidrs[1]", when.unless_added),
    ("node.k8s.io", "RuntimeClass"): _rows("handler"),
    ("rbac.authorization.k8s.io", "ClusterRoleBinding"): _rows("roleRef"),
    ("rbac.authorization.k8s.io", "RoleBinding"): _rows("roleRef"),
    ("resource.k8s.io", "ResourceClaim"): _rows("spec"),
    ("resource.k8s.io", "ResourceClaimTemplate"): _rows("spec"),
    ("resource.k8s.io", "ResourceClass"): _rows("driverName"),
    ("resource.k8s.io", "ResourceSlice"): _spec("driver nodeName pool.name"),
    ("scheduling.k8s.io", "PriorityClass"): _rows("value preemptionPolicy"),
    ("storage.k8s.io", "CSIDriver"): _spec("attachRequired volumeLifecycleModes"),
    ("storage.k8s.io", "CSINode"): _spec("drivers[*]", when.registered_driver),
    ("storage.k8s.io", "CSIStorageCapacity"): _rows("nodeTopology storageClassName"),
    ("storage.k8s.io", "StorageClass"): _rows("parameters provisioner reclaimPolicy volumeBindingMode"),
    ("storage.k8s.io", "VolumeAttachment"): _rows("spec"),
    ("storage.k8s.io", "VolumeAttributesClass"): _rows("driverName parameters"),
    ("storagemigration.k8s.io", "StorageVersionMigration"): _rows("spec"),
}
