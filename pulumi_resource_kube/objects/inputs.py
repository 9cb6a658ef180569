"""From what a program wrote for an object to the inputs that are stored and sent. Pure."""

import base64
from typing import Any

from pulumi_resource_kube.kinds.catalog import rules_for
from pulumi_resource_kube.model.annotations import LAST_APPLIED, MANAGED_BY_LABEL, refuse_reserved_annotations
from pulumi_resource_kube.model.errors import InputError
from pulumi_resource_kube.model.paths import format_path
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import UNKNOWN, Object, Secret, dig, has_secret, reveal
from pulumi_resource_kube.model.verbs import CheckRequest
from pulumi_resource_kube.run.naming import name_object
from pulumi_resource_kube.run.state import plain_object
from pulumi_resource_kube.schema.builtin import UNKNOWN_KIND, builtin_shape, is_builtin
from pulumi_resource_kube.schema.conforming import conformed
from pulumi_resource_kube.schema.mistakes import Sort, mistakes
from pulumi_resource_kube.secrets.marking import conceal

READ_ONLY_METADATA = (
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
)


def checked_inputs(
    request: CheckRequest, kind: Kind, *, namespace: str | None, keeps_status: bool, managed_by: str | None = None
) -> Object:
    """`namespace` is for an object that names none, and None for a cluster-scoped kind."""
    shape = builtin_shape(kind) or UNKNOWN_KIND
    rules = rules_for(kind)
    declared = _declared(request.inputs, kind)
    # Generators write `status: {}` whether or not the kind has the field.
    if not keeps_status or declared.get("status") == {}:
        declared.pop("status", None)
    obj: Object = conformed(declared, shape)
    refuse_reserved_annotations(obj)
    for text_field, encoded_field in rules.encoded_into.items():
        _fold(obj, text_field, encoded_field)
    if isinstance(obj.setdefault("metadata", {}), dict):
        _identify(obj, {"metadata": reveal(request.old_inputs.get("metadata"))}, request)
        _place(obj["metadata"], namespace)
        if managed_by:
            _label_as_managed(obj["metadata"], managed_by)
    return conceal(obj, request.inputs, shape) if rules.secret_fields or has_secret(request.inputs) else obj


def refuse_bad_quantities(inputs: Object, kind: Kind) -> None:
    """The server would name neither the field nor the value."""
    for mistake in mistakes(plain_object(inputs, kind), builtin_shape(kind) or UNKNOWN_KIND, inputs):
        if mistake.sort is Sort.BAD_QUANTITY:
            raise InputError(format_path(mistake.path), mistake.reason)


def kept_label(old_inputs: Object, managed_by: str) -> str | None:
    """An object that was given the label keeps it, in either apply mode."""
    return managed_by if dig(reveal(old_inputs.get("metadata")), "labels", MANAGED_BY_LABEL) == managed_by else None


def require_target_name(inputs: Object) -> None:
    metadata = reveal(inputs.get("metadata")) or {}
    if isinstance(metadata, dict) and not metadata.get("name"):
        raise InputError("metadata.name", "a Patch needs the name of the object that it changes.")


def refuse_unusable_name(key: str, value: object) -> None:
    """One that no URL can hold."""
    if isinstance(value, str) and (value in (".", "..") or "/" in value or "%" in value):
        raise InputError(f"metadata.{key}", 'must not be "." or "..", or contain "/" or "%". Choose another.')


def _fold(obj: Object, text_field: str, encoded_field: str) -> None:
    """The server folds a Secret's `stringData` into its `data` too, but then never removes a key that leaves it."""
    text = obj.pop(text_field, None)
    encoded = obj.get(encoded_field, {})
    if UNKNOWN in (text, encoded):
        obj[encoded_field] = UNKNOWN
    elif text:
        obj[encoded_field] = encoded | {key: _base64(value) for key, value in text.items()}


def _declared(inputs: Object, kind: Kind) -> Object:
    if _is_list(kind, inputs):
        raise InputError("", f"a {kind.name} is not one object. Declare its items, or pass it to a ConfigGroup.")
    obj = {key: value for key, value in plain_object(inputs, kind).items() if value is not None}
    for key, expected in (("apiVersion", kind.api_version), ("kind", kind.name)):
        if obj.get(key) not in (None, UNKNOWN, expected):
            raise InputError(key, f"must be {expected} for this resource type. Remove it, or use another type.")
        obj[key] = expected
    metadata = obj.get("metadata")
    if isinstance(metadata, dict):
        obj["metadata"] = {key: value for key, value in metadata.items() if key not in READ_ONLY_METADATA}
        # A manifest saved from `kubectl get` carries it, and in it a Secret's data in clear.
        annotations = metadata.get("annotations")
        if isinstance(annotations, dict):
            annotations.pop(LAST_APPLIED, None)
    return obj


def _is_list(kind: Kind, inputs: Object) -> bool:
    """A custom kind's own name may end in "List". Of Kubernetes' kinds, the table lacks the retired and the newest."""
    is_of_kubernetes = "." not in kind.group or kind.group.endswith(".k8s.io")
    item = Kind(kind.group, kind.version, kind.name.removesuffix("List"))
    return item != kind and (is_builtin(item) or (is_of_kubernetes and "items" in inputs))


def _base64(value: Any) -> Any:
    return value if value is UNKNOWN else base64.b64encode(value.encode()).decode()


def _identify(obj: Object, old: Object, request: CheckRequest) -> None:
    metadata = obj["metadata"]
    name_object(obj, old, request.urn.name, request.autonaming)
    for key in ("name", "generateName", "namespace"):
        value = metadata.get(key)
        if not isinstance(value, str) or not value:
            continue
        if isinstance(dig(request.inputs, "metadata", key), Secret) and value != dig(old, "metadata", key):
            raise InputError(
                f"metadata.{key}",
                "cannot be a secret, because it becomes the resource's id, which Pulumi stores in clear. "
                "If the value is not sensitive, pass it through unsecret().",
            )
        refuse_unusable_name(key, value)


def _place(metadata: Object, namespace: str | None) -> None:
    if namespace is None:
        metadata.pop("namespace", None)
    elif not metadata.get("namespace"):
        metadata["namespace"] = namespace


def _label_as_managed(metadata: Object, managed_by: str) -> None:
    """pulumi-kubernetes labels what it creates client-side, and selectors and dashboards rely on that."""
    labels = metadata.setdefault("labels", {})
    if isinstance(labels, dict):
        labels.setdefault(MANAGED_BY_LABEL, managed_by)
