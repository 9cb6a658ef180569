"""A resource's outputs: the live object, and under one private key what the provider must remember.

Every later release must open what is written here. Add keys freely; to change one, raise the format and migrate.
The engine rewrites all of state at each step, so what every resource stores is kept to few values.
"""

import hashlib
from collections.abc import Sequence
from typing import Any, Self

from msgspec import Struct, convert, json

from pulumi_resource_kube.cluster.identity import ClusterIdentity
from pulumi_resource_kube.kinds.catalog import rules_for, rules_of
from pulumi_resource_kube.model.annotations import LAST_APPLIED
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Kind, Urn
from pulumi_resource_kube.model.values import Object, Secret, dig, opened, reveal
from pulumi_resource_kube.model.verbs import PRIVATE_KEY
from pulumi_resource_kube.ownership.fieldset import FieldPath
from pulumi_resource_kube.ownership.managers import PREDECESSOR_MANAGER, Ownership, default_manager, is_resource_manager
from pulumi_resource_kube.schema.builtin import UNKNOWN_KIND, builtin_shape
from pulumi_resource_kube.schema.shape import Shape
from pulumi_resource_kube.secrets.marking import conceal
from pulumi_resource_kube.secrets.redaction import Redactor
from pulumi_resource_kube.secrets.unknown import credentials_set_by_hand, differing_fields, foreign_fields, with_hidden

_FORMAT = 2
_UNKNOWN_PART = "-"
PREDECESSOR_INPUTS_KEY = "__inputs"
_PREDECESSOR_VERSION_KEY = "__initialApiVersion"
_PREDECESSOR_MANAGER_KEY = "__fieldManager"


class State(Struct, frozen=True):
    object: Object
    ownership: Ownership
    # The last wait failed, so the next run must resume it.
    unready: bool = False
    # What a failed Update wrote. The engine keeps the inputs from before it, which no longer describe the object.
    unrecorded_inputs: Object | None = None
    # It was imported, and the resource that made it does not know that yet.
    unclaimed: bool = False

    @classmethod
    def load(cls, outputs: Object, urn: Urn, kind: Kind, *, patch: bool) -> Self:
        """Ours, or what pulumi-kubernetes wrote."""
        memo = private_memo(outputs)
        ownership = stored_ownership(outputs, urn, patch=patch)
        return cls(plain_object(outputs, kind), ownership, memo.get("unready", False), memo.get("inputs"))

    def outputs(self, inputs: Object) -> Object:
        """What the inputs make secret has no markers yet."""
        ownership = self.ownership
        writer = {
            "holder": ownership.holder,
            "fieldManager": ownership.manager,
            "lastWrite": ownership.last_write,
            "migrated": ownership.migrated,
        }
        if writer == _usual_writer(ownership.holder):
            writer = {"applier": ownership.holder}
        memo = {
            "displaced": [_concealed(record, inputs) for record in ownership.displaced],
            "key": ownership.key and Secret(ownership.key),
            "removed": list(ownership.removed),
            "byHand": list(ownership.by_hand),
            "unready": self.unready,
            "inputs": self.unrecorded_inputs,
            "unclaimed": self.unclaimed,
        }
        return remembering(public_outputs(self.object, ownership, inputs), **writer, **memo)

    @property
    def uid(self) -> str:
        return uid_of(self.object) or ""


def plain_object(marked: Object, kind: Kind) -> Object:
    """Stored inputs or outputs as the server spells them: no markers, and none of the provider's private keys."""
    plain = reveal({key: value for key, value in marked.items() if not key.startswith("__")})
    plain = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": {}} | plain
    written = plain["apiVersion"]
    if isinstance(written, str):
        plain["apiVersion"] = Kind.parse(written, kind.name).api_version  # The server does not know `core/v1`.
    return rules_for(kind).for_server(plain)


def uid_of(outputs: Object) -> str | None:
    metadata = outputs.get("metadata")
    uid = reveal(dig(metadata.value if isinstance(metadata, Secret) else metadata, "uid"))
    return uid if isinstance(uid, str) else None


def last_written_inputs(inputs: Object, outputs: Object) -> Object:
    """The stored inputs, unless an Update failed after writing others."""
    return private_memo(outputs).get("inputs") or inputs


def last_good_template(inputs: Object, outputs: Object) -> Any:
    """A workload's last pod template that was seen to be ready, with its markers. None if there has been none."""
    memo = private_memo(outputs)
    return memo.get("lastGood") or (None if memo.get("unready") else dig(opened(inputs.get("spec")), "template"))


def _usual_writer(applier: str) -> Object:
    """What the key `applier` is short for."""
    return {"holder": applier, "fieldManager": applier, "lastWrite": "apply", "migrated": True}


def _memo_in_full(outputs: Object) -> Object:
    memo = private_memo(outputs)
    return memo | _usual_writer(memo["applier"]) if "applier" in memo else memo


def stored_ownership(outputs: Object, urn: Urn, *, patch: bool) -> Ownership:
    memo = _memo_in_full(outputs)
    if "holder" in memo:
        return Ownership(
            holder=memo["holder"],
            manager=memo["fieldManager"],
            last_write=memo.get("lastWrite"),
            migrated=memo.get("migrated", False),
            displaced=reveal(memo.get("displaced", ())),
            key=reveal(memo.get("key", "")),
            removed=memo.get("removed", ()),
            by_hand=memo.get("byHand", ()),
        )
    inherited = reveal(outputs.get(_PREDECESSOR_MANAGER_KEY)) or ""
    # Not random: an update that fails half way must come back under the same name.
    entropy = hashlib.sha256(f"{uid_of(outputs)}{inherited}".encode()).hexdigest()
    # One of our own names means that we made the object, and that pulumi-kubernetes has rewritten its state since.
    holder = inherited if is_resource_manager(inherited) else default_manager(urn, entropy, patch=patch)
    return Ownership(holder=holder, manager=inherited or holder)


def predecessor_outputs(outputs: Object, inputs: Object, earlier: Object, kind: Kind) -> Object:
    """The private outputs that pulumi-kubernetes reads. `earlier` are the outputs that these succeed."""
    shape = builtin_shape(kind) or UNKNOWN_KIND
    # The engine stores no inputs for a resource that the program only reads, with `get`.
    inputs = inputs or earlier.get(PREDECESSOR_INPUTS_KEY, {})
    declared = rules_for(kind).for_sdk(_without_omitted(plain_object(inputs, kind), shape))
    return {
        PREDECESSOR_INPUTS_KEY: conceal(declared, inputs, shape),
        _PREDECESSOR_VERSION_KEY: reveal(earlier.get(_PREDECESSOR_VERSION_KEY)) or kind.api_version,
        _PREDECESSOR_MANAGER_KEY: _memo_in_full(outputs).get("fieldManager", PREDECESSOR_MANAGER),
    }


def _without_omitted(value: Any, shape: Shape) -> Any:
    """pulumi-kubernetes drops an empty value such as `clusterIP: ""`, and would read a default there as declared."""
    if isinstance(value, dict):
        fields = ((key, item, shape.child(key)) for key, item in value.items())
        return {
            key: _without_omitted(item, child)
            for key, item, child in fields
            if item or not child.omits_empty or child.type == "object"
        }
    return [_without_omitted(item, shape.child(0)) for item in value] if isinstance(value, list) else value


def public_outputs(live: Object, ownership: Ownership, inputs: Object, unrecorded: Sequence[FieldPath] = ()) -> Object:
    """With a marker on what may be another resource's secret or a person's, or one of the `unrecorded` fields'."""
    if doubtful := [*foreign_fields(live, ownership.managers), *credentials_set_by_hand(live), *unrecorded]:
        live = with_hidden(live, doubtful, plain_object(inputs, Kind.of(live)))
    return rules_of(live).for_sdk(_without_bookkeeping(live))


def foreign_outputs(live: Object, *public: Object) -> Object:
    """The same for an object that we only read, in the server's spelling. What `public` have is no secret."""
    doubtful = foreign_fields(live, ours=())
    for known in public:
        doubtful = differing_fields(doubtful, live, known)
    return _without_bookkeeping(with_hidden(live, doubtful, {}))


def _concealed(record: Object, inputs: Object) -> Object:
    """The value is someone else's, and may be sensitive. The path may have a secret list key in it."""
    return record | {"value": Secret(record["value"]), "path": Redactor(inputs).mark(record["path"])}


def private_memo(outputs: Object) -> Object:
    memo: Object = outputs.get(PRIVATE_KEY) or {}
    if isinstance(memo, Secret):
        memo = memo.value
    if memo.get("format", _FORMAT) > _FORMAT:
        raise KubeError(
            f"this resource's state has format {memo['format']}, which a newer pulumi-resource-kube wrote. "
            "Upgrade the plugin."
        )
    return memo


def remembering(outputs: Object, **changes: Any) -> Object:
    """The outputs with these keys of their memo set. An empty value removes its key."""
    memo = private_memo(outputs) | changes | {"format": _FORMAT}
    return outputs | {PRIVATE_KEY: {key: value for key, value in memo.items() if value}}


class AddedByHand(Struct, frozen=True, omit_defaults=True):
    """What a refresh found in one object that `strictDrift` would remove, be it set or not."""

    fields: tuple[FieldPath, ...]
    # For an object of a Release: which one it is, and what its annotation says.
    subject: str = ""
    is_strict: bool | None = None
    # It is a Release's custom resource with edits, which Helm would leave. They are undone whatever the setting.
    is_edited: bool = False
    # It is a Release's object in which a person has repeated a declared list key. That too is always undone.
    is_overridden: bool = False


def remembered_additions(outputs: Object) -> list[AddedByHand]:
    return json.decode(reveal(private_memo(outputs).get("added", "[]")), type=list[AddedByHand])


def with_additions(outputs: Object, added: Sequence[AddedByHand]) -> Object:
    """They are stored as a secret, since a path may have a secret key in it."""
    found = [each for each in added if each.fields or each.is_edited or each.is_overridden]
    if not (found or "added" in private_memo(outputs)):
        return outputs
    return remembering(outputs, added=Secret(json.encode(found).decode()) if found else None)


def remembered_draw(outputs: Object) -> str | None:
    draw: str | None = reveal(private_memo(outputs).get("draw"))
    return draw


def with_draw(outputs: Object, draw: str | None) -> Object:
    """It is stored as a secret, since it would confirm a guess at a short password."""
    return remembering(outputs, draw=Secret(draw)) if draw and PRIVATE_KEY in outputs else outputs


def remembered_cluster(outputs: Object) -> ClusterIdentity | None:
    stored = private_memo(outputs).get("cluster")
    if not isinstance(stored, str):
        return convert(stored, ClusterIdentity) if stored else None  # Format 1 has a record.
    *parts, name = stored.split(" ", 3)
    uid, flow_schema, endpoint = (None if part == _UNKNOWN_PART else part for part in parts)
    return ClusterIdentity(name, uid, flow_schema, endpoint)


def with_cluster(outputs: Object, cluster: ClusterIdentity | None) -> Object:
    if cluster is None and remembered_cluster(outputs) is None:
        return outputs
    return remembering(outputs, cluster=cluster and _as_text(cluster))


def _as_text(cluster: ClusterIdentity) -> str:
    parts = (part or _UNKNOWN_PART for part in (cluster.uid, cluster.flow_schema, cluster.endpoint))
    return " ".join([*parts, cluster.name])


def _without_bookkeeping(live: Object) -> Object:
    if not isinstance(live["metadata"], dict):
        return live
    metadata = {key: value for key, value in live["metadata"].items() if key != "managedFields"}
    annotations = metadata.get("annotations")
    if isinstance(annotations, dict) and LAST_APPLIED in annotations:
        metadata["annotations"] = {key: value for key, value in annotations.items() if key != LAST_APPLIED}
        if not metadata["annotations"]:
            del metadata["annotations"]
    return live | {"metadata": metadata}
