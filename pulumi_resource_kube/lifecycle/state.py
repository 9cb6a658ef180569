"""A resource's outputs: the live object, and under one private key what the provider must remember.

Every later release must open what is written here. Add keys freely; to change one, raise the format and migrate.
"""

import hashlib
from dataclasses import dataclass
from typing import Self

from pulumi_resource_kube.lifecycle.inputs import plain_object
from pulumi_resource_kube.lifecycle.target import Target
from pulumi_resource_kube.model.annotations import LAST_APPLIED
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import CRD, Kind, Urn
from pulumi_resource_kube.model.values import Object, Secret, dig, reveal
from pulumi_resource_kube.model.verbs import PRIVATE_KEY, STATE_FORMAT
from pulumi_resource_kube.ownership.holders import Ownership
from pulumi_resource_kube.ownership.managers import default_manager
from pulumi_resource_kube.schema.shape import Shape
from pulumi_resource_kube.schema.spelling import for_sdk
from pulumi_resource_kube.secrets.marking import conceal
from pulumi_resource_kube.secrets.redaction import Redactor

_PREDECESSOR_MANAGER_KEY = "__fieldManager"


@dataclass(frozen=True, slots=True)
class State:
    object: Object
    ownership: Ownership
    # The last wait failed, so the next run must resume it.
    unready: bool = False
    # What a failed Update wrote. The engine keeps the inputs from before it, which no longer describe the object.
    unrecorded_inputs: Object | None = None

    @classmethod
    def load(cls, outputs: Object, urn: Urn, target: Target) -> Self:
        """Ours, or what pulumi-kubernetes wrote."""
        memo = private_memo(outputs)
        ownership = stored_ownership(outputs, urn, target)
        return cls(plain_object(outputs, target.kind), ownership, memo.get("unready", False), memo.get("inputs"))

    def outputs(self, inputs: Object, shape: Shape, *other_secrets: Object) -> Object:
        ownership = self.ownership
        memo = {
            "format": STATE_FORMAT,
            "holder": ownership.holder,
            "fieldManager": ownership.manager,
            "lastWrite": ownership.last_write,
            "migrated": ownership.migrated,
            "displaced": [_concealed(record, inputs) for record in ownership.displaced],
            "unready": self.unready,
            "inputs": self.unrecorded_inputs,
        }
        private = {PRIVATE_KEY: {key: value for key, value in memo.items() if value}}
        return public_outputs(self.object, inputs, shape, *other_secrets) | private

    @property
    def uid(self) -> str:
        return str(dig(self.object, "metadata", "uid", default=""))


def _concealed(record: Object, inputs: Object) -> Object:
    """The value is someone else's, and may be sensitive. The path may have a secret list key in it."""
    return record | {"value": Secret(record["value"]), "path": Redactor(inputs).mark(record["path"])}


def private_memo(outputs: Object) -> Object:
    memo: Object = outputs.get(PRIVATE_KEY) or {}
    if isinstance(memo, Secret):
        memo = memo.value
    if memo.get("format", STATE_FORMAT) > STATE_FORMAT:
        raise KubeError(
            f"this resource's state has format {memo['format']}, which a newer pulumi-resource-kube wrote. "
            "Upgrade the plugin."
        )
    return memo


def stored_ownership(outputs: Object, urn: Urn, target: Target) -> Ownership:
    if memo := private_memo(outputs):
        return Ownership(
            holder=memo["holder"],
            manager=memo["fieldManager"],
            last_write=memo.get("lastWrite"),
            migrated=memo.get("migrated", False),
            displaced=reveal(memo.get("displaced", ())),
        )
    inherited = reveal(outputs.get(_PREDECESSOR_MANAGER_KEY)) or ""
    # Not random: an update that fails half way must come back under the same name.
    entropy = hashlib.sha256(f"{dig(reveal(outputs.get('metadata')), 'uid')}{inherited}".encode()).hexdigest()
    holder = default_manager(urn, entropy, patch=target.is_patch)
    return Ownership(holder=holder, manager=inherited or holder)


def without_bookkeeping(live: Object) -> Object:
    if not isinstance(live["metadata"], dict):
        return live
    metadata = {key: value for key, value in live["metadata"].items() if key != "managedFields"}
    if isinstance(annotations := metadata.get("annotations"), dict) and LAST_APPLIED in annotations:
        metadata["annotations"] = {key: value for key, value in annotations.items() if key != LAST_APPLIED}
        if not metadata["annotations"]:
            del metadata["annotations"]
    return live | {"metadata": metadata}


def public_outputs(live: Object, inputs: Object, shape: Shape, *other_secrets: Object) -> Object:
    obj = without_bookkeeping(live)
    if Kind.of(obj).group_kind == CRD.group_kind:
        obj = for_sdk(obj)
    return conceal(obj, inputs, shape, *other_secrets)
