"""The names of things: kinds, objects, and Pulumi's tokens and URNs."""

import functools
from typing import Self

from msgspec import Struct

from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.values import UNKNOWN, Object, dig

GroupKind = tuple[str, str]

PACKAGE = "kube"
PREDECESSOR_PACKAGE = "kubernetes"
PATCH_SUFFIX = "Patch"


def patch_suffix(is_patch: bool) -> str:
    return PATCH_SUFFIX if is_patch else ""


class Kind(Struct, frozen=True):
    """A group, version and kind. The core group is the empty string."""

    group: str
    version: str
    name: str

    @classmethod
    @functools.lru_cache(maxsize=1024)
    def parse(cls, api_version: str, name: str) -> Self:
        group, _, version = api_version.rpartition("/")
        return cls("" if group == "core" else group, version, name)

    @classmethod
    def of(cls, obj: Object) -> Self:
        return cls.parse(obj["apiVersion"], obj["kind"])

    @classmethod
    def from_token(cls, token: str) -> Self:
        """The kind that `PACKAGE:GROUP/VERSION:KIND` spells, with any `Patch` suffix left on."""
        parts = token.split(":")
        if len(parts) != 3 or not all(parts):
            raise KubeError(f"{token!r} is not a resource type. Write it like {PACKAGE}:apps/v1:Deployment.")
        return cls.parse(parts[1], parts[2])

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    @property
    def group_kind(self) -> GroupKind:
        """What stays the same when an object moves between API versions."""
        return self.group, self.name

    def token(self, package: str = PACKAGE) -> str:
        return f"{package}:{self.group or 'core'}/{self.version}:{self.name}"

    def __str__(self) -> str:
        return f"{self.name} ({self.api_version})"


# The provider's own resource types, which are no Kubernetes kinds.
RELEASE = Kind("helm.sh", "v3", "Release")
HOOKS = Kind("helm.sh", "v4", "Hooks")
EXISTING_OBJECT = Kind("", "index", "ExistingObject")


class Ref(Struct, frozen=True):
    """One object. A cluster-scoped one has no namespace."""

    kind: Kind
    namespace: str | None
    name: str

    @classmethod
    def of(cls, obj: Object) -> Self:
        metadata = obj["metadata"]
        return cls(Kind.of(obj), metadata.get("namespace") or None, metadata["name"])

    @classmethod
    def from_id(cls, kind: Kind, id: str) -> Self:
        *namespace, name = parts = id.split("/")
        if len(parts) > 2 or any(part in ("", ".", "..") or "%" in part for part in parts):
            raise KubeError(
                f"{id!r} is not the id of a {kind.name}. Write NAMESPACE/NAME, or NAME for a cluster-scoped object."
            )
        return cls(kind, namespace[0] if namespace else None, name)

    @property
    def id(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    def __str__(self) -> str:
        return f"{self.kind.name} {self.id}"


class Urn(Struct, frozen=True):
    text: str
    stack: str
    project: str
    token: str
    name: str

    @classmethod
    def parse(cls, text: str) -> Self:
        parts = text.removeprefix("urn:pulumi:").split("::", 3)
        if len(parts) != 4:
            raise KubeError(f"{text!r} is not a URN. It should read urn:pulumi:STACK::PROJECT::TYPE::NAME.")
        stack, project, types, name = parts
        return cls(text, stack, project, types.rpartition("$")[2], name)

    @property
    def types(self) -> list[str]:
        """Its ancestors' and its own."""
        return self.text.split("::")[2].split("$")

    @property
    def is_in_chart(self) -> bool:
        return any(parent.endswith(":helm.sh/v4:Chart") for parent in self.types[-2:-1])

    @property
    def is_default_provider(self) -> bool:
        return self.name == "default" or self.name.startswith("default_")

    def __str__(self) -> str:
        return self.text


def with_metadata(obj: Object, **fields: object) -> Object:
    return obj | {"metadata": obj.get("metadata", {}) | fields}


def labels_of(obj: Object) -> Object:
    labels: Object = dig(obj, "metadata", "labels", default={})
    return labels


def identity_of(obj: Object) -> Object:
    """The least of an object that names it."""
    return with_identity({}, of=obj)


def with_identity(fields: Object, *, of: Object) -> Object:
    names = {key: value for key, value in of["metadata"].items() if key in ("name", "namespace")}
    return with_metadata(fields, **names) | {"apiVersion": of["apiVersion"], "kind": of["kind"]}


def known_ref(obj: Object) -> Ref | None:
    """None while the name is unknown, or left for Create to generate."""
    metadata = obj["metadata"]
    if (
        isinstance(metadata, dict)
        and metadata.get("name")
        and UNKNOWN not in (metadata["name"], metadata.get("namespace"))
    ):
        return Ref.of(obj)
    return None
