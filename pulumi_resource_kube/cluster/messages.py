"""Requests and replies as plain values: their paths, and the bytes of their bodies.

A name reaches exactly the object that it names, or is refused.
"""

import functools
import json
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, unquote, urlencode

import msgspec
from msgspec import Struct

from pulumi_resource_kube.cluster.errors import ApiError, ClusterError, error_from_status
from pulumi_resource_kube.model.refs import Kind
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

MAX_NAME_BYTES = 4096  # RBAC names have no limit of their own, but URLs do.

_PLAIN = re.compile(r"[a-z0-9][a-z0-9.-]{0,252}")


class Request(Struct, frozen=True):
    method: str
    path: str  # With its query, percent-encoded.
    body: bytes | None = None
    content_type: str = JSON
    accept: str = JSON
    etag: str | None = None
    dry_run: bool = False
    repeatable: bool = True  # False if sending it twice could make two objects.
    patience: float | None = None  # Seconds of retries, where the operation's deadline is too long to wait.
    most_bytes: int | None = None  # A longer reply is cut off, and is an error.

    @property
    def writes(self) -> bool:
        return self.method != "GET" and not self.dry_run

    def __str__(self) -> str:
        """Decoded, which is easier to read, and is a spelling in which a secret is recognised."""
        return f"{self.method} {unquote(self.path)}"


class Reply(Struct, frozen=True):
    code: int
    body: bytes
    warnings: Sequence[str] = ()
    retry_after: str | None = None
    etag: str | None = None
    # The UID of the FlowSchema under which the server queued the request. Even a refusal has it.
    flow_schema: str | None = None
    date: str | None = None
    content_type: str | None = None

    def document(self) -> Object:
        """The body as a Kubernetes object, or an empty one if it is anything else."""
        try:
            document = msgspec.json.decode(self.body)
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


def error_from_reply(reply: Reply) -> ApiError:
    status = reply.document()
    if status.get("kind") != "Status":
        status = {"message": f"HTTP {reply.code}: {reply.excerpt()}"}
    error = error_from_status({**status, "code": reply.code})
    error.flow_schema = reply.flow_schema
    return error


class ApiResource(Struct, frozen=True):
    """Where the objects of a kind are served."""

    kind: Kind
    plural: str
    namespaced: bool
    # It has the `scale` subresource, and the `status` one. Known only of a kind that discovery was asked about.
    scalable: bool = False
    has_status: bool = False
    # Likewise.
    verbs: tuple[str, ...] = ()

    def collection(self, namespace: str | None) -> str:
        scope = f"/namespaces/{segment(namespace, 'namespace')}" if self.namespaced and namespace else ""
        return f"{group_version_path(self.kind.group, self.kind.version)}{scope}/{segment(self.plural, 'kind')}"

    def object(self, namespace: str | None, name: str) -> str:
        return f"{self.collection(namespace)}/{segment(name, 'name')}"


def builtin_plural(kind_name: str) -> str:
    """Right for every built-in kind. A custom one may have any plural, so only discovery knows it."""
    name = kind_name.lower()
    if name == "endpoints":
        return name
    if name.endswith("y"):
        return f"{name[:-1]}ies"
    return f"{name}es" if name.endswith("s") else f"{name}s"


@functools.lru_cache(maxsize=1024)
def group_version_path(group: str, version: str) -> str:
    root = f"/apis/{segment(group, 'API group')}" if group else "/api"
    return f"{root}/{segment(version, 'API version')}"


def segment(text: str, what: str) -> str:
    if _PLAIN.fullmatch(text):
        return text
    raw = text.encode(errors="replace")
    if len(raw) > MAX_NAME_BYTES:
        raise ClusterError(f"the {what} {text[:40]!r}... is longer than {MAX_NAME_BYTES} bytes.")
    # The server decodes a path before it splits it, so escaping would not make these safe.
    if text in ("", ".", "..") or "/" in text or "%" in text or raw.decode() != text:
        raise ClusterError(f"{text!r} is not a valid {what}: it may not be empty, '.' or '..', or contain '/' or '%'.")
    return quote(raw, safe=":@")


def query(**parameters: str | int | None) -> str:
    given = {name: value for name, value in parameters.items() if value not in (None, "")}
    return "?" + urlencode(given, quote_via=quote) if given else ""
