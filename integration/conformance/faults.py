"""Mistakes that a provider could make, each with the check that must catch it and words from that check's report."""

import json
from dataclasses import dataclass, field

import grpc
from google.protobuf import empty_pb2
from pulumi.runtime.proto import provider_pb2 as pb

from ..harness.wire import UNKNOWN, decode, encode, map_children, revealed


@dataclass(frozen=True)
class Fault:
    """`tampering` maps an RPC's name to a function of the request and of the real plugin's method."""

    check: str
    report: str
    tampering: dict = field(default_factory=dict)
    banner: str = ""
    lingers: bool = False
    message_limit: int = 400 * 2**20
    threads: int = 64


def _set(message, changes):
    """Set each field to a value, or to a function of its old one. None clears it."""
    for name, change in changes.items():
        old = getattr(message, name)
        is_struct = hasattr(old, "fields")
        new = change(decode(old) if is_struct else old) if callable(change) else change
        message.ClearField(name)
        if new is not None:
            message.MergeFrom(type(message)(**{name: encode(new) if is_struct else new}))
    return message


def before(**changes):
    return lambda request, send: send(_set(request, changes))


def after(**changes):
    return lambda request, send: _set(send(request), changes)


def instead(reply):
    return lambda _request, _send: reply


def _each_leaf(change):
    def walk(value):
        return map_children(walk, value) if isinstance(value, dict | list) else change(value)

    return walk


def _drop_partial_state(request, send):
    try:
        return send(request)
    except grpc.RpcError as error:
        error.trailing_metadata = tuple
        raise


def _native_flags_only(config):
    return config | {"upsertExistingObjects": config.get("upsertExistingObjects") is True}


def _stamp(inputs):
    labels = inputs["metadata"].setdefault("labels", {})
    labels["checks"] = labels.get("checks", "") + "i"
    return inputs


def _keep_stored_state(request, _send):
    return pb.ReadResponse(id=request.id, properties=request.properties, inputs=request.inputs)


def _skip_the_write(request, _send):
    return pb.UpdateResponse(properties=request.olds)


def _flatten(value, depth=0):
    return {} if depth > 33 else map_children(lambda child: _flatten(child, depth + 1), value)


def _sharing_one_reply():
    shared = {}
    return lambda request, send: shared.setdefault("reply", send(request))


def _without_misspelling(inputs):
    inputs["spec"].pop("replicaz", None)
    return inputs


_NOTHING = instead(empty_pb2.Empty())
_RENAMED = after(schema=lambda text: json.dumps(json.loads(text) | {"name": "kubernetes"}))
_FOLDED = _each_leaf(lambda leaf: leaf.replace("\x85", " ") if isinstance(leaf, str) else leaf)
_NO_UNKNOWNS = _each_leaf(lambda leaf: None if leaf == UNKNOWN else leaf)
_UPSERTING = before(args=lambda config: config | {"upsertExistingObjects": True})

FAULTS = {
    "prints-a-banner": Fault("launch", "not with a port", banner="Listening on "),
    "denies-previews": Fault("flags-agree", "previews", {"Configure": after(supportsPreview=False)}),
    "misnames-its-schema": Fault("schema", "names the package", {"GetSchema": _RENAMED}),
    "ignores-text-flags": Fault("config-encodings", "exists", {"Configure": before(args=_native_flags_only)}),
    "replaces-on-new-credentials": Fault("config-diff", "replace", {"DiffConfig": after(replaces=["kubeconfig"])}),
    "ignores-sigint": Fault("interrupt", "still running", lingers=True),
    "outlives-the-engine": Fault("no-orphan", "outlived", lingers=True),
    "stamps-each-check": Fault("check-is-idempotent", "second Check", {"Check": after(inputs=_stamp)}),
    "ignores-the-seed": Fault("generated-names", "two seeds", {"Check": before(randomSeed=b"0" * 32)}),
    "misreports-diffs": Fault("diff-invariants", "not the roots", {"Diff": after(diffs=["spec"])}),
    "never-deletes-first": Fault("replacement-order", "delete-first", {"Diff": after(deleteBeforeReplace=False)}),
    "writes-in-previews": Fault("previews-write-nothing", "preview changed", {"Update": before(preview=False)}),
    "drops-unknowns": Fault("unknowns-everywhere", "dropped the unknown", {"Check": after(inputs=_NO_UNKNOWNS)}),
    "drops-unknown-fields": Fault("bad-input", "succeeded", {"Check": before(news=_without_misspelling)}),
    "always-differs": Fault("no-diff-at-rest", "a diff", {"Diff": after(changes=pb.DiffResponse.DIFF_SOME)}),
    "never-reads": Fault("drift", "missed the drift", {"Read": _keep_stored_state}),
    "imports-no-inputs": Fault("import", "no inputs", {"Read": after(inputs=None)}),
    "finds-the-missing": Fault("not-found", "counts as found", {"Read": instead(pb.ReadResponse(properties={}))}),
    "never-deletes": Fault("repeated-delete", "still there", {"Delete": _NOTHING}),
    "always-adopts": Fault("create-never-adopts", "succeeded", {"Configure": _UPSERTING}),
    "leaks-on-refresh": Fault("secrets", "in the clear", {"Read": after(properties=revealed)}),
    "folds-text": Fault("values", "other text", {"Create": before(properties=_FOLDED)}),
    "keeps-the-4-mib-limit": Fault("large-payloads", "larger than max", message_limit=4 * 2**20),
    "cuts-deep-values": Fault("deep-payloads", "came back changed", {"Read": after(properties=_flatten)}),
    "mixes-up-replies": Fault("concurrent-calls", "mixed up", {"Create": _sharing_one_reply()}),
    "serves-one-call-at-a-time": Fault("reentrant-calls", "Deadline", threads=1),
    "loses-partial-state": Fault("timeout", "no partial state", {"Create": _drop_partial_state}),
    "does-not-resume": Fault("resumption", "succeeded", {"Update": _skip_the_write}),
    "ignores-cancel": Fault("cancel", "still waiting", {"Cancel": _NOTHING}),
    "skips-updates": Fault("apps/v1/Deployment", "did not reach", {"Update": _skip_the_write}),
}
