"""ConfigMaps and Secrets."""

from pulumi_resource_kube.kinds.rules import FieldEdit, KindRules, immutable
from pulumi_resource_kube.model.paths import Pattern, parse_pattern
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import UNKNOWN, Object, dig
from pulumi_resource_kube.readiness.rule import Look, Ready, Verdict, Waiting

CONFIG_MAP = Kind("", "v1", "ConfigMap")
SECRET = Kind("", "v1", "Secret")
_TOKEN_TYPE = "kubernetes.io/service-account-token"


def secret_readiness(secret: Object, look: Look) -> Verdict:
    if secret.get("type") != _TOKEN_TYPE or dig(secret, "data", "token"):
        return Ready()
    account = dig(secret, "metadata", "annotations", "kubernetes.io/service-account.name")
    return Waiting(f"no token has been issued for ServiceAccount {account}, which must exist first")


def _when_sealed(change: FieldEdit, live: Object, desired: Object) -> bool:
    return live.get("immutable") is True


def _with_token_unknown(predicted: Object, desired: Object, stored: Object) -> Object:
    return predicted | {"data": UNKNOWN} if not stored and desired.get("type") == _TOKEN_TYPE else predicted


def _references(source: str, volume_key: str) -> list[Pattern]:
    volumes = [f"volumes[*].{source}.{volume_key}", f"volumes[*].projected.sources[*].{source}.name"]
    variables = (f"env[*].valueFrom.{source}KeyRef.name", f"envFrom[*].{source}Ref.name")
    containers = [f"{group}[*].{path}" for group in ("containers", "initContainers") for path in variables]
    return [parse_pattern(path) for path in volumes + containers]


RULES = [
    KindRules(
        "",
        "ConfigMap",
        immutable=immutable("data binaryData immutable", _when_sealed),
        pod_data=("data", "binaryData"),
        named_in_pods=_references("configMap", "name"),
        is_mutable=lambda settings: settings.config_map_mutable,
    ),
    KindRules(
        "",
        "Secret",
        encoded_into={"stringData": "data"},
        secret_fields=("data", "stringData"),
        immutable=immutable("data immutable", _when_sealed) + immutable("type"),
        defaults={"Secret": {"type": "Opaque"}},
        allocations=lambda secret: [("data",)] if secret.get("type") == _TOKEN_TYPE else [],
        pod_data=("data",),
        named_in_pods=_references("secret", "secretName"),
        is_mutable=lambda settings: settings.secret_mutable,
        unsettled=_with_token_unknown,
        readiness=secret_readiness,
    ),
]
