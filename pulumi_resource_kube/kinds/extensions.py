"""The kinds that extend the API server: CRDs, APIServices, webhooks and admission policies."""

import re
from collections.abc import Iterable
from functools import partial
from typing import Any

from pulumi_resource_kube.kinds.crd_procedure import RETIRING_VERSIONS, drops_stored_version
from pulumi_resource_kube.kinds.custom_objects import CUSTOM_OBJECTS
from pulumi_resource_kube.kinds.networking import SERVICE
from pulumi_resource_kube.kinds.rules import Defaults, Definition, KindRules, immutable, immutable_spec
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import UNKNOWN, Object, dig, maps_in
from pulumi_resource_kube.readiness.rule import Failed, Look, Ready, Verdict, Waiting
from pulumi_resource_kube.readiness.status import condition, condition_with, explained

CRD = Kind("apiextensions.k8s.io", "v1", "CustomResourceDefinition")
_ADMISSION = "admissionregistration.k8s.io"

# The SDKs spell a CRD's `x-kubernetes-*` keys with underscores, because a hyphen cannot be in a name.
_EXTENSION_KEYS = (
    "embedded-resource",
    "int-or-string",
    "list-map-keys",
    "list-type",
    "map-type",
    "preserve-unknown-fields",
    "validations",
)
_TO_SDK = {f"x-kubernetes-{key}": f"x_kubernetes_{key.replace('-', '_')}" for key in _EXTENSION_KEYS}
_TO_SERVER = {underscored: hyphenated for hyphenated, underscored in _TO_SDK.items()}

_MATCHING = {"matchPolicy": "Equivalent", "namespaceSelector": {}, "objectSelector": {}}
_WEBHOOK = _MATCHING | {"failurePolicy": "Fail", "timeoutSeconds": 10}

_SERVICE_DEFAULTS: dict[str, Defaults] = {"ServiceReference": {"port": 443}}
_ADMISSION_DEFAULTS: dict[str, Defaults] = _SERVICE_DEFAULTS | {
    "MutatingWebhook": _WEBHOOK | {"reinvocationPolicy": "Never"},
    "ValidatingWebhook": _WEBHOOK,
    "RuleWithOperations": {"scope": "*"},
    "NamedRuleWithOperations": {"scope": "*"},
    "MatchResources": _MATCHING,
    "MutatingAdmissionPolicySpec": {"failurePolicy": "Fail"},
    "ValidatingAdmissionPolicySpec": {"failurePolicy": "Fail"},
}
_admission = partial(KindRules, _ADMISSION, defaults=_ADMISSION_DEFAULTS)


def crd_readiness(crd: Object, look: Look) -> Verdict:
    refusal = condition_with(crd, "NamesAccepted", "False")
    if refusal and _is_about_present_names(crd, refusal):
        return Failed(explained("its names were refused", refusal))
    if not refusal and condition_with(crd, "Established"):
        return Ready()
    return Waiting("it is not established yet")


def api_service_readiness(api_service: Object, look: Look) -> Verdict:
    if condition_with(api_service, "Available"):
        return Ready()
    return Waiting(explained("it is not available", condition(api_service, "Available")))


def _is_about_present_names(crd: Object, refusal: Object) -> bool:
    """A CRD's status records no generation, but a refusal quotes the names that it is about."""
    names = dig(crd, "spec", "names", default={})
    present = {*names.get("shortNames", ()), *(name for name in names.values() if isinstance(name, str))}
    quoted = re.findall(r'"([^"]+)"', refusal.get("message", ""))
    return not quoted or not present.isdisjoint(quoted)


def _definition(crd: Object) -> Definition:
    spec = crd.get("spec")
    group_kind = str(dig(spec, "group")), str(dig(spec, "names", "kind"))
    versions = {str(version.get("name")): version for version in maps_in(dig(spec, "versions"))}
    status_versions = [name for name, version in versions.items() if dig(version, "subresources", "status") is not None]
    return Definition(group_kind, dig(spec, "scope") != "Cluster", list(versions), status_versions)


def _name_from_spec(first_part: tuple[str, ...], obj: Object) -> Any:
    parts = [dig(obj, "spec", *first_part), dig(obj, "spec", "group")]
    if UNKNOWN in (obj.get("spec"), dig(obj, "spec", first_part[0]), *parts):
        return UNKNOWN
    return ".".join(parts) if all(parts) else None


def _services(references: Iterable[Any]) -> list[Ref]:
    return [Ref(SERVICE, str(each.get("namespace")), str(each.get("name"))) for each in maps_in(list(references))]


def _webhook_services(configuration: Object) -> list[Ref]:
    return _services(dig(webhook, "clientConfig", "service") for webhook in maps_in(configuration.get("webhooks")))


def _renamed(value: Any, names: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {names.get(key, key): _renamed(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [_renamed(item, names) for item in value]
    return value


def _crd_names_defaults(names: Object) -> Object:
    kind = names.get("kind")
    return {"singular": kind.lower(), "listKind": f"{kind}List"} if isinstance(kind, str) else {}


RULES = [
    KindRules(
        "apiextensions.k8s.io",
        "CustomResourceDefinition",
        required_name=partial(_name_from_spec, ("names", "plural")),
        retired_versions=("v1beta1",),
        published_fields=("spec",),
        for_server=partial(_renamed, names=_TO_SERVER),
        for_sdk=partial(_renamed, names=_TO_SDK),
        # Not `versions`: a refusal there protects stored objects, which a replacement would delete.
        immutable=immutable_spec("group scope names.kind names.plural"),
        defaults={
            **_SERVICE_DEFAULTS,
            "CustomResourceDefinitionSpec": {"conversion": {"strategy": "None"}},
            "CustomResourceDefinitionNames": _crd_names_defaults,
        },
        may_update_by_put=True,
        forbids_update=drops_stored_version,
        procedure=RETIRING_VERSIONS,
        readiness=crd_readiness,
        hook_wait="ready",
        stored_data=CUSTOM_OBJECTS,
        is_groundwork=True,
        defines=_definition,
    ),
    KindRules(
        "apiregistration.k8s.io",
        "APIService",
        required_name=partial(_name_from_spec, ("version",)),
        retired_versions=("v1beta1",),
        defaults=_SERVICE_DEFAULTS,
        readiness=api_service_readiness,
        backends=lambda api_service: _services([dig(api_service, "spec", "service")]),
    ),
    _admission("MutatingWebhookConfiguration", retired_versions=("v1beta1",), backends=_webhook_services),
    _admission("ValidatingWebhookConfiguration", retired_versions=("v1beta1",), backends=_webhook_services),
    _admission("MutatingAdmissionPolicy"),
    _admission("MutatingAdmissionPolicyBinding"),
    _admission("ValidatingAdmissionPolicy"),
    _admission("ValidatingAdmissionPolicyBinding"),
    KindRules("storagemigration.k8s.io", "StorageVersionMigration", immutable=immutable("spec")),
]
