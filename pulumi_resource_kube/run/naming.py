"""Names for the objects and releases that the program leaves unnamed."""

import hashlib
import os
import re

from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.model.annotations import AUTONAMED, options_of
from pulumi_resource_kube.model.errors import InputError
from pulumi_resource_kube.model.values import Object, Secret, dig
from pulumi_resource_kube.model.verbs import Autonaming

_SUFFIX_LENGTH = 8


class PublicNames:
    """The names and namespaces in the ids that this run has seen, which state holds in clear.

    An SDK makes all of `metadata` secret if any of it is, and a program may well take a name from there.
    """

    def __init__(self) -> None:
        self._names: set[str] = set()

    def add(self, id: str) -> None:
        self._names.update(id.split("/"))

    def revealed_in(self, inputs: Object) -> Object:
        """The inputs of an object, a Release or a component, with no marker on a name that is public."""
        metadata = inputs.get("metadata")
        if isinstance(metadata, dict):
            revealed = self.revealed_in(metadata)
            return inputs if revealed is metadata else inputs | {"metadata": revealed}
        secret = {key: name.value for key in ("name", "namespace") if isinstance(name := inputs.get(key), Secret)}
        public = {key: name for key, name in secret.items() if isinstance(name, str) and name in self._names}
        return inputs | public if public else inputs


def generated_name(resource_name: str, autonaming: Autonaming, noun: str, longest: int, path: str) -> str:
    """A DNS label that starts with a letter, which is the strictest rule of any kind. `path` is the name's property."""
    if autonaming.disabled:
        raise InputError(path, f"automatic naming is turned off for this stack. Give the {noun} a name.")
    if autonaming.enforced:
        return autonaming.proposed
    label = re.sub(r"[^a-z0-9]+", "-", (autonaming.proposed or resource_name).lower()).strip("-")
    if not label[:1].isalpha():
        label = f"{noun.lower()}-{label}".rstrip("-")
    if autonaming.proposed and len(label) <= longest:
        return label
    # A proposal has its random part at the end, which cutting would lose.
    return _with_suffix(label, autonaming.proposed.encode() or autonaming.seed or os.urandom(32), longest)


def name_object(obj: Object, old: Object, resource_name: str, autonaming: Autonaming) -> None:
    """Give `obj` a name, in place, unless it has one or asks the server for one. A name that we gave it stays."""
    metadata = obj["metadata"]
    rules = rules_of(obj)
    inherited = dig(old, "metadata", "name") if options_of(old).autonamed else None
    if metadata.get("name") or (metadata.get("generateName") and not inherited):
        # A saved manifest brings the annotation along. Only `ignoreChanges` brings it with our own name.
        if options_of(obj).autonamed and metadata.get("name") != inherited:
            del metadata["annotations"][AUTONAMED]
        return
    if required := rules.required_name(obj):
        metadata["name"] = required
        return
    metadata["name"] = inherited or generated_name(
        resource_name, autonaming, obj["kind"], rules.longest_name, "metadata.name"
    )
    annotations = metadata.setdefault("annotations", {})
    if isinstance(annotations, dict):
        annotations[AUTONAMED] = "true"


def has_generated_name(obj: Object) -> bool:
    metadata = obj.get("metadata")
    return options_of(obj).autonamed or (isinstance(metadata, dict) and not metadata.get("name"))


def _with_suffix(label: str, entropy: bytes, longest: int) -> str:
    stem = label[: longest - _SUFFIX_LENGTH - 1].rstrip("-")
    return f"{stem}-{hashlib.sha256(entropy).hexdigest()[:_SUFFIX_LENGTH]}"
