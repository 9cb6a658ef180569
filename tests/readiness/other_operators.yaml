# Statuses of operators outside the corpus, written and labelled by a model from its memory of their APIs.
# A row is [ready?, status] or [ready?, status, spec]. Every object is at generation 2.
# A condition is written as "Type Status Reason message".
acid.zalan.do/postgresql:
- [true, {PostgresClusterStatus: Running}]
- [false, {PostgresClusterStatus: Creating}]
- [false, {PostgresClusterStatus: SyncFailed}]
pxc.percona.com/PerconaXtraDBCluster:
- [true, {state: ready, ready: 6, size: 6, observedGeneration: 2, pxc: {ready: 3, size: 3, status: ready}, conditions: [initializing True, ready True]}]
- [false, {state: initializing, ready: 4, size: 6, pxc: {ready: 1, size: 3, status: initializing}, conditions: [initializing True, ready True, initializing True]}]
- [true, {state: ready, ready: 3, size: 3, conditions: [initializing True, error True ErrorReconcile no secret, initializing True, ready True]}]
mongodbcommunity.mongodb.com/MongoDBCommunity:
- [true, {phase: Running, currentMongoDBMembers: 3, currentStatefulSetReplicas: 3}, {members: 3}]
- [false, {phase: Pending, message: ReplicaSet is not yet ready, currentMongoDBMembers: 0, currentStatefulSetReplicas: 0}]
ceph.rook.io/CephCluster:
- [true, {phase: Ready, state: Created, ceph: {health: HEALTH_OK}, conditions: [Ready True ClusterCreated]}]
- [false, {phase: Progressing, state: Creating, conditions: [Progressing True ClusterProgressing]}]
- [false, {phase: Ready, state: Created, ceph: {health: HEALTH_ERR}, conditions: [Ready True ClusterCreated]}]
velero.io/Backup:
- [true, {phase: Completed, version: 1, warnings: 2, progress: {itemsBackedUp: 40, totalItems: 40}}]
- [false, {phase: PartiallyFailed, errors: 3}]
- [false, {phase: WaitingForPluginOperations}]
velero.io/BackupStorageLocation:
- [true, {phase: Available}]
- [false, {phase: Unavailable, message: no such bucket}]
velero.io/Schedule:
- [true, {phase: Enabled}]
- [false, {phase: FailedValidation, validationErrors: [invalid schedule]}]
longhorn.io/Volume:
- [true, {state: attached, robustness: healthy, conditions: [Scheduled True, Restore False, TooManySnapshots False, WaitForBackingImage False]}]
- [false, {state: detached, robustness: faulted, conditions: [Scheduled False ReplicaSchedulingFailure, Restore False]}]
kubevirt.io/VirtualMachine:
- [true, {created: true, ready: true, printableStatus: Running, conditions: [Ready True, LiveMigratable False DisksNotLiveMigratable cannot migrate VMI, AgentConnected True]}]
- [false, {created: true, printableStatus: ErrorUnschedulable, conditions: [Ready False GuestNotRunning, PodScheduled False Unschedulable]}]
cdi.kubevirt.io/DataVolume:
- [true, {phase: Succeeded, progress: 100.0%, conditions: [Bound True Bound, Ready True, Running False Completed]}]
- [false, {phase: ImportInProgress, conditions: [Bound True Bound, Ready False, Running True]}]
cluster.x-k8s.io/MachineDeployment:
- [true, {phase: Running, replicas: 3, readyReplicas: 3, upToDateReplicas: 3, conditions: [Available True Available, RollingOut False NotRollingOut, ScalingUp False NotScalingUp, ScalingDown False NotScalingDown, Remediating False NotRemediating, Paused False NotPaused, Deleting False NotDeleting]}, {replicas: 3}]
- [false, {phase: ScalingUp, replicas: 5, readyReplicas: 3, unavailableReplicas: 2, conditions: [Ready True, Available True]}, {replicas: 5}]
operators.coreos.com/Subscription:
- [true, {state: AtLatestKnown, installedCSV: a.v1, conditions: [CatalogSourcesUnhealthy False AllCatalogSourcesHealthy]}]
- [false, {state: UpgradePending, conditions: [CatalogSourcesUnhealthy False AllCatalogSourcesHealthy, InstallPlanPending True RequiresApproval]}]
- [false, {conditions: [CatalogSourcesUnhealthy False AllCatalogSourcesHealthy, ResolutionFailed True ConstraintsNotSatisfiable]}]
operators.coreos.com/ClusterServiceVersion:
- [true, {phase: Succeeded, reason: InstallSucceeded, conditions: [{phase: Pending, reason: RequirementsUnknown}, {phase: Succeeded, reason: InstallSucceeded}]}]
- [false, {phase: InstallReady, reason: AllRequirementsMet}]
operators.coreos.com/CatalogSource:
- [true, {connectionState: {lastObservedState: READY}}]
- [false, {connectionState: {lastObservedState: TRANSIENT_FAILURE}}]
machineconfiguration.openshift.io/MachineConfigPool:
- [true, {machineCount: 3, readyMachineCount: 3, updatedMachineCount: 3, degradedMachineCount: 0, conditions: [RenderDegraded False, NodeDegraded False, Degraded False, Updated True, Updating False]}]
- [false, {machineCount: 3, readyMachineCount: 1, updatedMachineCount: 1, conditions: [Degraded False, Updated False, Updating True]}]
config.openshift.io/ClusterOperator:
- [true, {conditions: [Available True AsExpected, Progressing False AsExpected, Degraded False AsExpected, Upgradeable False AdminAckRequired]}]
- [false, {conditions: [Available True AsExpected, Progressing True Deploying, Degraded False AsExpected]}]
s3.services.k8s.aws/Bucket:
- [true, {conditions: [ACK.ResourceSynced True]}]
- [false, {conditions: [ACK.Terminal True, ACK.ResourceSynced False]}]
- [false, {conditions: [ACK.Recoverable True, ACK.ResourceSynced Unknown]}]
rds.services.k8s.aws/DBInstance:
- [true, {dbInstanceStatus: available, dbParameterGroups: [{parameterApplyStatus: in-sync}], pendingModifiedValues: {}, conditions: [ACK.ResourceSynced True]}]
sql.cnrm.cloud.google.com/SQLInstance:
- [true, {observedGeneration: 2, conditions: [Ready True UpToDate]}]
- [false, {observedGeneration: 1, conditions: [Ready True UpToDate]}]
tekton.dev/PipelineRun:
- [true, {conditions: ["Succeeded True Completed Tasks Completed: 2 (Failed: 0, Cancelled 0)"]}]
- [false, {conditions: [Succeeded Unknown Running]}]
flink.apache.org/FlinkDeployment:
- [true, {lifecycleState: STABLE, jobManagerDeploymentStatus: READY, jobStatus: {state: RUNNING}, reconciliationStatus: {state: DEPLOYED}}]
- [false, {lifecycleState: DEPLOYED, jobManagerDeploymentStatus: DEPLOYED_NOT_READY, jobStatus: {state: RECONCILING}, reconciliationStatus: {state: DEPLOYED}}]
ray.io/RayJob:
- [true, {jobStatus: SUCCEEDED, jobDeploymentStatus: Complete, succeeded: 1, failed: 0, rayClusterStatus: {state: ready}}]
- [false, {jobDeploymentStatus: Initializing, rayClusterStatus: {}}]
kubeflow.org/PyTorchJob:
- [true, {conditions: [Created True PyTorchJobCreated, Running False PyTorchJobRunning, Succeeded True PyTorchJobSucceeded]}]
- [false, {conditions: [Created True PyTorchJobCreated, Running False PyTorchJobRunning, Failed True PyTorchJobFailed]}]
minio.min.io/Tenant:
- [true, {currentState: Initialized, healthStatus: green, availableReplicas: 4}]
- [false, {currentState: Waiting for MinIO TLS Certificate, availableReplicas: 0}]
k8s.keycloak.org/Keycloak:
- [true, {instances: 2, conditions: [Ready True, HasErrors False, RollingUpdate False]}]
- [false, {instances: 2, conditions: [Ready True, HasErrors False, RollingUpdate True]}]
k8s.keycloak.org/KeycloakRealmImport:
- [true, {conditions: [Done True, Started False, HasErrors False]}]
- [false, {conditions: [Done False, Started True, HasErrors False]}]
operator.victoriametrics.com/VMCluster:
- [true, {updateStatus: operational, observedGeneration: 2}]
- [false, {updateStatus: expanding, observedGeneration: 2}]
opentelemetry.io/OpenTelemetryCollector:
- [true, {scale: {replicas: 2, statusReplicas: 2/2}, version: 0.98.0}]
- [false, {scale: {replicas: 2, statusReplicas: 0/2}, version: 0.98.0}]
cassandra.datastax.com/CassandraDatacenter:
- [true, {cassandraOperatorProgress: Ready, conditions: [Healthy True, Stopped False, ReplacingNodes False, Updating False, RollingRestart False, Resuming False, ScalingDown False, Valid True, Initialized True, Ready True]}]
- [false, {cassandraOperatorProgress: Updating, conditions: [Healthy True, ScalingUp True, Ready True]}]
scylla.scylladb.com/ScyllaCluster:
- [true, {members: 3, readyMembers: 3, conditions: [StatefulSetControllerProgressing False AsExpected, Available True AsExpected, Progressing False AsExpected, Degraded False AsExpected]}]
crdb.cockroachlabs.com/CrdbCluster:
- [true, {clusterStatus: Finished, conditions: [Initialized True, CrdbVersionChecked True, CertificateGenerated True]}]
- [false, {clusterStatus: Starting, conditions: [Initialized False, CrdbVersionChecked True]}]
postgres-operator.crunchydata.com/PostgresCluster:
- [true, {instances: [{name: a, replicas: 2, readyReplicas: 2, updatedReplicas: 2}], conditions: [PGBackRestRepoHostReady True RepoHostReady, PGBackRestReplicaCreate True RepoBackupComplete]}]
- [false, {instances: [{name: a, replicas: 2, updatedReplicas: 2}], conditions: [PGBackRestRepoHostReady True RepoHostReady]}]
karpenter.sh/NodeClaim:
- [true, {conditions: [Launched True Launched, Registered True Registered, Initialized True Initialized, Consolidatable True Consolidatable, Ready True Ready]}]
- [false, {conditions: [Launched False InsufficientCapacityError, Ready False UnhealthyDependents]}]
kueue.x-k8s.io/ClusterQueue:
- [true, {pendingWorkloads: 4, admittedWorkloads: 1, conditions: [Active True Ready]}]
- [false, {pendingWorkloads: 0, conditions: [Active False FlavorNotFound]}]
templates.gatekeeper.sh/ConstraintTemplate:
- [true, {created: true, byPod: [{id: a, observedGeneration: 2}]}]
- [false, {created: false, byPod: [{id: a, observedGeneration: 2, errors: [{code: ingest_error, message: bad rego}]}]}]
k8s.nginx.org/VirtualServer:
- [true, {state: Valid, reason: AddedOrUpdated}]
- [false, {state: Invalid, reason: Rejected}]
configuration.konghq.com/KongConsumer:
- [true, {conditions: [Programmed True Programmed]}]
install.istio.io/IstioOperator:
- [true, {status: HEALTHY, componentStatus: {Pilot: {status: HEALTHY}}}]
- [false, {status: RECONCILING, componentStatus: {Pilot: {status: RECONCILING}}}]
secrets.hashicorp.com/VaultAuth:
- [true, {valid: true, error: ""}]
- [false, {valid: false, error: connection not found}]
metal3.io/BareMetalHost:
- [true, {operationalStatus: OK, errorCount: 0, errorMessage: "", poweredOn: true, provisioning: {state: provisioned}}]
- [false, {operationalStatus: OK, errorCount: 0, errorMessage: "", poweredOn: true, provisioning: {state: inspecting}}]
apps.kruise.io/CloneSet:
- [true, {replicas: 3, readyReplicas: 3, updatedReplicas: 3, updatedReadyReplicas: 3}, {replicas: 3}]
- [false, {replicas: 3, readyReplicas: 3, updatedReplicas: 1, updatedReadyReplicas: 1}, {replicas: 3}]
agones.dev/Fleet:
- [true, {replicas: 5, readyReplicas: 2, allocatedReplicas: 3, reservedReplicas: 0}, {replicas: 5}]
opensearch.opster.io/OpenSearchCluster:
- [true, {phase: RUNNING, health: green, initialized: true, availableNodes: 3}]
- [false, {phase: RUNNING, health: red, initialized: true, availableNodes: 1}]
solr.apache.org/SolrCloud:
- [true, {replicas: 3, readyReplicas: 3, upToDateNodes: 3, backupRestoreReady: false}, {replicas: 3}]
- [false, {replicas: 3, readyReplicas: 0, upToDateNodes: 3, backupRestoreReady: false}, {replicas: 3}]
pingcap.com/TidbCluster:
- [true, {pd: {phase: Normal, synced: true}, tikv: {phase: Normal, synced: true}, conditions: [Ready True Ready]}]
operator.tigera.io/TigeraStatus:
- [false, {conditions: [Available False, Progressing True ResourceNotReady, Degraded False]}]
