"""ConfigMaps and Secrets."""

import base64
import enum
from collections.abc import Iterator

from msgspec import Struct

from pulumi_resource_kube.kinds.pods import ACCOUNT, containers_of
from pulumi_resource_kube.kinds.rules import FieldEdit, KindRules, immutable
from pulumi_resource_kube.model.paths import Path, Pattern, matching_paths, parse_pattern, value_at
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import UNKNOWN, Object, dig
from pulumi_resource_kube.readiness.rule import Look, Ready, Verdict, Waiting

CONFIG_MAP = Kind("", "v1", "ConfigMap")
SECRET = Kind("", "v1", "Secret")
# What Helm keeps its records in, by each name that HELM_DRIVER may have.
HELM_STORES = {"": SECRET, "secret": SECRET, "secrets": SECRET, "configmap": CONFIG_MAP, "configmaps": CONFIG_MAP}
TOKEN_TYPE = "kubernetes.io/service-account-token"
_TOKEN_ACCOUNT = "kubernetes.io/service-account.name"
# The cluster's own, and public. Every pod with a token mounts it.
CLUSTER_AUTHORITIES = ("kube-root-ca.crt", "openshift-service-ca.crt")
LEADER = "control-plane.alpha.kubernetes.io/leader"


class Delivery(enum.Enum):
    VARIABLE = enum.auto()  # read at each start of the container
    VOLUME = enum.auto()  # follows a change, after a while
    SUBPATH = enum.auto()  # never follows one


class DataUse(Struct, frozen=True):
    """One place where a pod names a ConfigMap or a Secret."""

    ref: Ref
    delivery: Delivery
    containers: tuple[str, ...]
    required_key: str | None = None


def secret_readiness(secret: Object, look: Look) -> Verdict:
    if secret.get("type") != TOKEN_TYPE or dig(secret, "data", "token"):
        return Ready()
    account = dig(secret, "metadata", "annotations", _TOKEN_ACCOUNT)
    return Waiting(f"no token has been issued for ServiceAccount {account}, which must exist first")


def _token_account(secret: Object) -> Iterator[Ref]:
    """The cluster deletes a token whose account does not exist."""
    if secret.get("type") == TOKEN_TYPE:
        name = str(dig(secret, "metadata", "annotations", _TOKEN_ACCOUNT))
        yield Ref(ACCOUNT, dig(secret, "metadata", "namespace"), name)


def _is_published_by_cluster(config_map: Object) -> bool:
    """A root certificate, or the lock of an election."""
    metadata = config_map["metadata"]
    return metadata["name"] in CLUSTER_AUTHORITIES or LEADER in dig(metadata, "annotations", default={})


def _when_sealed(change: FieldEdit, live: Object, desired: Object) -> bool:
    return live.get("immutable") is True


def _with_token_unknown(predicted: Object, desired: Object, stored: Object) -> Object:
    return predicted | {"data": UNKNOWN} if not stored and desired.get("type") == TOKEN_TYPE else predicted


def _references(source: str, volume_key: str) -> list[Pattern]:
    volumes = [f"volumes[*].{source}.{volume_key}", f"volumes[*].projected.sources[*].{source}.name"]
    variables = (f"env[*].valueFrom.{source}KeyRef.name", f"envFrom[*].{source}Ref.name")
    containers = [f"{group}[*].{path}" for group in ("containers", "initContainers") for path in variables]
    return [parse_pattern(path) for path in volumes + containers]


_NAMED_IN_PODS = {CONFIG_MAP: _references("configMap", "name"), SECRET: _references("secret", "secretName")}


def data_uses(pod_spec: Object, namespace: str | None) -> Iterator[DataUse]:
    for kind, patterns in _NAMED_IN_PODS.items():
        for path in (path for pattern in patterns for path in matching_paths(pod_spec, pattern)):
            ref = Ref(kind, namespace, value_at(pod_spec, path))
            if kind != CONFIG_MAP or ref.name not in CLUSTER_AUTHORITIES:
                yield _use(ref, pod_spec, path)


def _use(ref: Ref, pod_spec: Object, path: Path) -> DataUse:
    holder_name = value_at(pod_spec, (*path[:2], "name"))
    if path[0] != "volumes":
        selector = value_at(pod_spec, path[:-1])
        return DataUse(
            ref, Delivery.VARIABLE, (holder_name,), None if selector.get("optional") else selector.get("key")
        )
    mounts = [
        (container["name"], mount)
        for container in containers_of(pod_spec)
        for mount in container.get("volumeMounts", ())
        if mount["name"] == holder_name
    ]
    is_fixed = any(mount.get("subPath") or mount.get("subPathExpr") for _, mount in mounts)
    return DataUse(ref, Delivery.SUBPATH if is_fixed else Delivery.VOLUME, tuple(name for name, _ in mounts))


def data_of(live: Object) -> dict[str, str]:
    """The values of a ConfigMap or a Secret, as a container reads them."""
    is_secret = live["kind"] == SECRET.name
    encoded = live.get("data" if is_secret else "binaryData") or {}
    decoded = {key: base64.b64decode(value or "").decode(errors="replace") for key, value in encoded.items()}
    return decoded if is_secret else decoded | dict(live.get("data", {}))


RULES = [
    KindRules(
        "",
        "ConfigMap",
        immutable=immutable("data binaryData immutable", _when_sealed),
        is_made_by_cluster=_is_published_by_cluster,
        pod_data=("data", "binaryData"),
        named_in_pods=_NAMED_IN_PODS[CONFIG_MAP],
        is_mutable=lambda settings: settings.config_map_mutable,
    ),
    KindRules(
        "",
        "Secret",
        encoded_into={"stringData": "data"},
        secret_fields=("data", "stringData"),
        immutable=immutable("data immutable", _when_sealed) + immutable("type"),
        defaults={"Secret": {"type": "Opaque"}},
        allocations=lambda secret: [("data",)] if secret.get("type") == TOKEN_TYPE else [],
        pod_data=("data",),
        named_in_pods=_NAMED_IN_PODS[SECRET],
        named_for_pulls=[parse_pattern("imagePullSecrets[*].name")],
        is_mutable=lambda settings: settings.secret_mutable,
        unsettled=_with_token_unknown,
        readiness=secret_readiness,
        prerequisites=_token_account,
    ),
]
