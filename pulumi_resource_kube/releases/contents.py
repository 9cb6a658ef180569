"""A release's manifests and its live objects, in a form in which the two compare. Pure."""

import base64
import contextlib

from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.entries import entries_of
from pulumi_resource_kube.ownership.fieldset import field_path
from pulumi_resource_kube.ownership.handover import NAME_MARK
from pulumi_resource_kube.ownership.managers import HELM_MANAGERS, PREDECESSOR_CLIENT_SIDE, is_by_hand
from pulumi_resource_kube.schema.conforming import without_unset

# What we write or rehearse in Helm's place goes under its name.
MANAGER = "helm"
_RELEASE_NAME = field_path("metadata", "annotations", NAME_MARK)
_SERVER_METADATA = ("managedFields", "generation", "resourceVersion", "creationTimestamp")


def subject_of(manifest: Manifest) -> str:
    """What state calls the object, at every API version."""
    return f"{manifest.kind.group}/{manifest.ref}"


def writers_of(live: Object) -> set[str]:
    """Those that may have deployed it. A tool with Helm built in has its own name, but sets Helm's annotation."""
    known = {*HELM_MANAGERS, *PREDECESSOR_CLIENT_SIDE}
    marking = {entry.manager for entry in entries_of(live) if _RELEASE_NAME in entry.fields}
    # Whoever applies a copy of the object owns the annotation too.
    return known if marking & known else known | {name for name in marking if not is_by_hand(name)}


def declared_by(manifest: Manifest) -> Object:
    """The manifest as the server would store it, but for defaults."""
    body = content_of(without_unset(manifest.body, manifest.shape))
    for text_field, encoded_field in manifest.rules.encoded_into.items():
        with contextlib.suppress(AttributeError, TypeError):  # The server names what is not a map of text.
            encoded = {key: base64.b64encode(text.encode()).decode() for key, text in body.get(text_field, {}).items()}
            body[encoded_field] = body.get(encoded_field, {}) | encoded
            body.pop(text_field, None)
    return body


def content_of(obj: Object) -> Object:
    metadata = {key: value for key, value in obj["metadata"].items() if key not in _SERVER_METADATA}
    return {key: value for key, value in obj.items() if key != "status"} | {"metadata": metadata}
