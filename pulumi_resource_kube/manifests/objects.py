"""Kubernetes objects out of documents, each with the place it came from."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from pulumi_resource_kube.kinds.catalog import rules_for
from pulumi_resource_kube.kinds.rules import KindRules
from pulumi_resource_kube.model.errors import InputError, KubeError
from pulumi_resource_kube.model.numbers import large_numbers, survives_pulumi
from pulumi_resource_kube.model.paths import Path, format_path
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.model.yaml_reader import Warn, read_documents
from pulumi_resource_kube.schema.builtin import UNKNOWN_KIND, builtin_scope, builtin_shape
from pulumi_resource_kube.schema.conforming import conformed
from pulumi_resource_kube.schema.shape import Shape

_API_VERSION = re.compile(r"([A-Za-z0-9.-]+/)?[A-Za-z0-9-]+")
_KIND = re.compile(r"[A-Za-z][A-Za-z0-9-]*")
_BOUND = re.compile(r"(min|max)(imum|Length|Items|Properties)|multipleOf")


class Manifest(Struct, frozen=True):
    """An object with a valid `apiVersion` and `kind`, and a `name` or `generateName`."""

    body: Object
    origin: str = ""
    is_list_item: bool = False

    @property
    def kind(self) -> Kind:
        return Kind.of(self.body)

    @property
    def ref(self) -> Ref:
        metadata = self.body["metadata"]
        return Ref(self.kind, metadata.get("namespace") or None, metadata.get("name") or metadata["generateName"])

    @property
    def shape(self) -> Shape:
        return builtin_shape(self.kind) or UNKNOWN_KIND

    @property
    def rules(self) -> KindRules:
        return rules_for(self.kind)

    def check_types(self) -> None:
        """Check would refuse the same, but with no file or line, and after other objects had been deployed."""
        try:
            conformed({key: value for key, value in self.body.items() if key != "status"}, self.shape)
        except InputError as error:
            raise self.error(str(error)) from None
        self.check_numbers()

    def check_numbers(self) -> None:
        """Pulumi would round such a number in silence. The object need not have a name yet."""
        for path, number in large_numbers(self.body):
            if survives_pulumi(number) or path[0] == "status" or (self.rules.defines and _is_schema_bound(path)):
                continue
            name = dig(self.body, "metadata", "name", default="")
            raise KubeError(
                f"{self.origin}: {f'{self.kind.name} {name}'.strip()}: {format_path(path)} is a whole number that "
                "Pulumi would round, since it is above 2^53. Put it in quotes if the field takes text, use a smaller "
                "one, or deploy the object in a Helm Release, whose manifests do not pass through Pulumi."
            )

    def annotation(self, name: str) -> str:
        value = dig(self.body, "metadata", "annotations", name)
        return value if isinstance(value, str) else ""

    def with_metadata(self, **fields: Any) -> "Manifest":
        """None removes a field."""
        merged = self.body["metadata"] | fields
        metadata = {key: value for key, value in merged.items() if value is not None or key not in fields}
        return replace(self, body=self.body | {"metadata": metadata})

    def placed(self, namespace: str, namespaced: bool | None = None) -> "Manifest":
        """In `namespace` unless it names its own, and in none if it is cluster-wide. A custom kind seldom is."""
        if namespaced is None:
            namespaced = builtin_scope(self.kind) is not False
        return self.with_metadata(namespace=(self.ref.namespace or namespace) if namespaced else None)

    def error(self, cause: str) -> KubeError:
        return KubeError(f"{self.origin}: {self.ref}: {cause}")


def _is_schema_bound(path: Path) -> bool:
    """A bound is as good rounded. A default or a member of an enum is not, whatever its keys are called."""
    steps = iter(path)
    for keyword in steps:
        if keyword in ("default", "enum"):
            return False
        if keyword == "properties":
            next(steps, None)  # A field's name is no keyword.
    return bool(_BOUND.fullmatch(str(path[-1])))


def read_manifests(
    content: str | bytes, source: str, warn: Warn = lambda _: None, *, inherited: tuple[str, ...] = ()
) -> list[Manifest]:
    """A list's items get those of its annotations that begin with one of `inherited`."""
    return [
        _inheriting(manifest, document.value, inherited) if manifest.is_list_item else manifest
        for document in read_documents(content, source, warn)
        for manifest in manifests_in(document.value, f"{source}, line {document.line}")
    ]


def _inheriting(item: Manifest, whole: Object, prefixes: tuple[str, ...]) -> Manifest:
    around = dig(whole, "metadata", "annotations")
    if not isinstance(around, dict):
        return item
    given = {key: value for key, value in around.items() if key.startswith(prefixes)}
    own = dig(item.body, "metadata", "annotations", default={})
    return item.with_metadata(annotations=own | given) if given else item


def manifests_in(value: Any, origin: str) -> Iterator[Manifest]:
    """The object itself, or the items of a list such as `List` or `RoleList`."""
    if not isinstance(value, dict):
        found = (
            "a list. Put a line with --- between objects"
            if isinstance(value, list)
            else "bare text. A comment starts with #"
        )
        raise KubeError(
            f"{origin}: expected a Kubernetes object, with apiVersion, kind and metadata, but found {found}."
        )
    _require(value, "apiVersion", _API_VERSION, "apiVersion: apps/v1", origin)
    _require(value, "kind", _KIND, "kind: Deployment", origin)
    if not _is_list(value):
        _check_metadata(value, origin)
        yield Manifest(value, origin)
        return
    # The API server leaves the type off the items of a typed list.
    implied = {"apiVersion": value["apiVersion"], "kind": value["kind"].removesuffix("List")}
    for index, item in enumerate(value["items"] or []):
        typed = implied | item if isinstance(item, dict) and implied["kind"] else item
        yield from (replace(each, is_list_item=True) for each in manifests_in(typed, f"{origin}, items[{index}]"))


def _is_list(obj: Object) -> bool:
    return obj["kind"].endswith("List") and isinstance(obj.get("items", ""), list | None)


def _require(obj: Object, key: str, pattern: re.Pattern[str], example: str, origin: str) -> None:
    if isinstance(obj.get(key), str) and pattern.fullmatch(obj[key]):
        return
    if obj.get(key) is not None:
        raise KubeError(f"{origin}: {obj[key]!r} is not a valid {key}. Write it like {example.partition(' ')[2]}.")
    alike = [written for written in obj if key.lower() in written.lower() and written != key]
    advice = f"Correct the key {alike[0]!r}." if alike else f"Add a line like `{example}`."
    raise KubeError(f"{origin}: the object has no {key}. {advice}")


def _check_metadata(obj: Object, origin: str) -> None:
    if obj["kind"] in ("Kustomization", "Component") and obj["apiVersion"].startswith("kustomize.config.k8s.io/"):
        raise KubeError(f"{origin}: this is a kustomization. Deploy its folder as a kustomize Directory.")
    for key in ("name", "generateName", "namespace"):
        if not isinstance(dig(obj, "metadata", key, default=""), str):
            raise KubeError(f"{origin}: metadata.{key} of the {obj['kind']} must be text. Put it in quotes.")
    if not (dig(obj, "metadata", "name") or dig(obj, "metadata", "generateName")):
        raise KubeError(f"{origin}: the {obj['kind']} has no metadata.name. Give it one.")
    if not isinstance(dig(obj, "metadata", "annotations", default={}), dict):
        raise KubeError(f"{origin}: metadata.annotations of the {obj['kind']} must be a map of names to text.")
