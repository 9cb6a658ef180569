"""The paths of objects. A name reaches exactly the object that it names, or is refused."""

import functools
import re
from dataclasses import dataclass
from urllib.parse import quote

from pulumi_resource_kube.cluster.errors import ClusterError
from pulumi_resource_kube.model.refs import Kind

MAX_NAME_BYTES = 4096  # RBAC names have no limit of their own, but URLs do.

_PLAIN = re.compile(r"[a-z0-9][a-z0-9.-]{0,252}")


@dataclass(frozen=True, slots=True)
class Resource:
    """Where the objects of a kind are served."""

    kind: Kind
    plural: str
    namespaced: bool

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
    given = [f"{name}={quote(str(value), safe='')}" for name, value in parameters.items() if value not in (None, "")]
    return "?" + "&".join(given) if given else ""
