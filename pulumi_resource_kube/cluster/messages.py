"""Requests and replies as plain values, and the bytes of their bodies."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pulumi_resource_kube.cluster.errors import ClusterError
from pulumi_resource_kube.model.values import Object

JSON = "application/json"
APPLY_PATCH = "application/apply-patch+yaml"
MERGE_PATCH = "application/merge-patch+json"
JSON_PATCH = "application/json-patch+json"

MAX_BODY_BYTES = 3 * 2**20  # The API server's own limit. It hangs up on more, which would look like a passing fault.

_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))
# The server reads an apply as YAML, which refuses these characters, or takes them for line breaks, unless they are
# escaped. Escaping everything is no way out: YAML also refuses the surrogate pairs that JSON writes for an emoji.
_SPECIAL_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    path: str  # With its query, percent-encoded.
    body: bytes | None = None
    content_type: str = JSON
    accept: str = JSON
    etag: str | None = None
    dry_run: bool = False
    repeatable: bool = True  # False if sending it twice could make two objects.
    patience: float | None = None  # Seconds of retries, where the operation's deadline is too long to wait.

    @property
    def writes(self) -> bool:
        return self.method != "GET" and not self.dry_run


@dataclass(frozen=True, slots=True)
class Reply:
    code: int
    body: bytes
    warnings: Sequence[str] = ()
    retry_after: str | None = None
    etag: str | None = None

    def document(self) -> Object:
        """The body as a Kubernetes object, or an empty one if it is anything else."""
        try:
            document = json.loads(self.body)
        except (ValueError, RecursionError):
            return {}
        return document if isinstance(document, dict) else {}

    def object(self) -> Object:
        if document := self.document():
            return document
        raise ClusterError(
            f"the reply is not from a Kubernetes API server: {self.excerpt()}. Check `server` in the kubeconfig."
        )

    def excerpt(self) -> str:
        return " ".join(self.body[:300].decode(errors="replace").split()) or "(no text)"


def encode(value: Any) -> bytes:
    """JSON that means the same when it is read as YAML."""
    try:
        text = _ENCODER.encode(value)
    except ValueError:
        raise ClusterError("the object holds an infinite number or NaN, which Kubernetes cannot store.") from None
    if not text.isascii() or "\x7f" in text:
        text = _SPECIAL_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    body = text.encode()
    if len(body) > MAX_BODY_BYTES:
        raise ClusterError(
            f"the object is {len(body):,} bytes long, and the API server takes at most {MAX_BODY_BYTES:,}. "
            "Split it, or keep the data in a volume."
        )
    return body
