"""Names for objects that the program leaves unnamed."""

import hashlib
import os
import re

from pulumi_resource_kube.model.annotations import AUTONAMED, options_of
from pulumi_resource_kube.model.errors import InputError
from pulumi_resource_kube.model.refs import CRD, Kind
from pulumi_resource_kube.model.values import UNKNOWN, Object, dig
from pulumi_resource_kube.model.verbs import Autonaming

_SUFFIX_LENGTH = 8
_LONGEST_LABEL = 63
# Their controllers append up to 11 characters to make the names of Jobs and revisions.
_LONGEST = {"CronJob": 52, "StatefulSet": 52}
_API_SERVICE = ("apiregistration.k8s.io", "APIService")


def name_object(obj: Object, old: Object, resource_name: str, autonaming: Autonaming) -> None:
    """Give `obj` a name, in place, unless it has one or asks the server for one."""
    metadata, kind = obj["metadata"], Kind.of(obj)
    inherited = dig(old, "metadata", "name") if options_of(old).autonamed else None
    if metadata.get("name") or metadata.get("generateName"):
        # A saved manifest brings the annotation along. Only `ignoreChanges` brings it with our own name.
        if options_of(obj).autonamed and metadata.get("name") != inherited:
            del metadata["annotations"][AUTONAMED]
        return
    if required := _required_name(kind, obj):
        metadata["name"] = required
        return
    metadata["name"] = inherited or _generated(kind, resource_name, autonaming)
    if isinstance(annotations := metadata.setdefault("annotations", {}), dict):
        annotations[AUTONAMED] = "true"


def has_generated_name(obj: Object) -> bool:
    metadata = obj.get("metadata")
    return options_of(obj).autonamed or (isinstance(metadata, dict) and not metadata.get("name"))


def _required_name(kind: Kind, obj: Object) -> object:
    if kind.group_kind == CRD.group_kind:
        parts = [dig(obj, "spec", "names", "plural"), dig(obj, "spec", "group")]
    elif kind.group_kind == _API_SERVICE:
        parts = [dig(obj, "spec", "version"), dig(obj, "spec", "group")]
    else:
        return None
    if UNKNOWN in (obj.get("spec"), dig(obj, "spec", "names"), *parts):
        return UNKNOWN
    return ".".join(parts) if all(parts) else None


def _generated(kind: Kind, resource_name: str, autonaming: Autonaming) -> str:
    if autonaming.disabled:
        raise InputError("metadata.name", "automatic naming is turned off for this stack. Give the object a name.")
    if autonaming.enforced:
        return autonaming.proposed
    longest = _LONGEST.get(kind.name, _LONGEST_LABEL)
    if autonaming.proposed:
        label = _as_label(autonaming.proposed, kind)
        if len(label) <= longest:
            return label
        # A proposal keeps its random part at the end, which cutting would lose.
        return _with_suffix(label, autonaming.proposed.encode(), longest)
    return _with_suffix(_as_label(resource_name, kind), autonaming.seed or os.urandom(32), longest)


def _with_suffix(label: str, entropy: bytes, longest: int) -> str:
    stem = label[: longest - _SUFFIX_LENGTH - 1].rstrip("-")
    return f"{stem}-{hashlib.sha256(entropy).hexdigest()[:_SUFFIX_LENGTH]}"


def _as_label(text: str, kind: Kind) -> str:
    """The strictest rule of any kind: a DNS label that starts with a letter."""
    label = re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")
    return label if label[:1].isalpha() else f"{kind.name.lower()}-{label}".rstrip("-")
