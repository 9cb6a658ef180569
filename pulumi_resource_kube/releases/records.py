"""Helm's records of revisions, for what Helm has no command to do, or only a slow one.

An upgrade or an uninstall deletes whatever the record's manifest names, and fails if one of its kinds is not served.
"""

import base64
import contextlib
import gzip
import json
import os
import re
import zlib
from collections.abc import Callable

from msgspec import Struct

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.helm.program import Helm
from pulumi_resource_kube.kinds.catalog import rules_for
from pulumi_resource_kube.kinds.configuration import HELM_STORES
from pulumi_resource_kube.manifests.objects import Manifest, read_manifests
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.model.yaml_writer import to_yaml
from pulumi_resource_kube.ownership.managers import HELM_MANAGERS

# Gives the object to record in its place, or None to forget it.
Edit = Callable[[Manifest], Manifest | None]

_DOCUMENT_START = re.compile(r"^(?=---\s)", re.MULTILINE)
_DAMAGE = (KeyError, ValueError, OSError, EOFError, zlib.error)


class Records(Struct, frozen=True):
    api: Api
    helm: Helm
    namespace: str
    name: str

    @property
    def can_be_read(self) -> bool:
        """Otherwise they are in a database, which only Helm can reach."""
        return self._driver in HELM_STORES

    async def find(self, number: int | None) -> Object | None:
        """The latest, by default. Like Helm, it needs only the right to list, and passes over a damaged record."""
        labels = f"owner=helm,name={self.name}" + (f",version={number}" if number else "")
        stored = (await self.api.list(self._store(), self.namespace, labels=labels))["items"]
        for each in sorted(stored, key=self._rank, reverse=True):
            with contextlib.suppress(*_DAMAGE):
                return _unpacked(each)
        return None

    async def read(self, number: int) -> Object:
        return _unpacked(await self.api.get(self._ref(number)))

    async def write(self, described: Object) -> None:
        ref = self._ref(described["version"])
        packed = base64.b64encode(gzip.compress(json.dumps(described).encode()))
        if _encodes_data(ref.kind):
            packed = base64.b64encode(packed)
        await self.api.merge_patch(ref, {"data": {"release": packed.decode()}}, manager=HELM_MANAGERS[0])

    async def edit(self, number: int, edit: Edit) -> Object:
        """Returns the record as it was."""
        described = await self.read(number)
        await self.write(edited_record(described, edit))
        return described

    def deletion(self, number: int) -> str | None:
        """The command that deletes the record and nothing else. None if it is not kept in the cluster."""
        if not self.can_be_read:
            return None
        ref = self._ref(number)
        return self.api.cluster.command("kubectl", "delete", ref.kind.name.lower(), ref.name, "-n", self.namespace)

    def _rank(self, stored: Object) -> tuple[int, bool]:
        """By revision. A backup has the labels of its original, and any name."""
        label = stored["metadata"]["labels"].get("version", "")
        number = int(label) if label.isdecimal() else 0
        return number, Ref.of(stored) == self._ref(number)

    def _ref(self, number: int) -> Ref:
        return Ref(self._store(), self.namespace, f"sh.helm.release.v1.{self.name}.v{number}")

    @property
    def _driver(self) -> str:
        return self.helm.environment.get("HELM_DRIVER", os.environ.get("HELM_DRIVER", ""))

    def _store(self) -> Kind:
        driver = self._driver
        if not self.can_be_read:
            raise KubeError(
                f"the record of the Helm release {self.namespace}/{self.name} names objects that Helm must not delete, "
                f"or kinds that are not served, and under the {driver} driver it cannot be edited. Take those objects "
                "out of the record yourself, or drop the resource with `pulumi state delete`."
            )
        return HELM_STORES[driver]


def described_in(stored: Object) -> Object:
    try:
        return _unpacked(stored)
    except _DAMAGE:
        raise KubeError(f"{Ref.of(stored)} is no record that Helm can read. See `helm history`.") from None


def _unpacked(stored: Object) -> Object:
    """As `helm status` describes a revision, and with its chart."""
    packed = base64.b64decode(stored["data"]["release"])
    if _encodes_data(Kind.of(stored)):
        packed = base64.b64decode(packed)
    described: Object = json.loads(packed if packed.startswith(b"{") else gzip.decompress(packed))
    return described


def _encodes_data(kind: Kind) -> bool:
    return "data" in rules_for(kind).encoded_into.values()


def edited_record(described: Object, edit: Edit) -> Object:
    hooks = [hook | {"manifest": _edited(hook["manifest"], edit)} for hook in described.get("hooks") or ()]
    manifest = _edited(described.get("manifest", ""), edit)
    return described | {"manifest": manifest, "hooks": [hook for hook in hooks if hook["manifest"]]}


def _edited(text: str, edit: Edit) -> str:
    """A document that the edit does not touch stays as it is, to the letter."""
    documents = []
    for document in _DOCUMENT_START.split(text):
        before = read_manifests(document, "Helm's record of the release")
        after = [each for each in map(edit, before) if each]
        if after == before:
            documents.append(document)
        else:
            documents += [f"---\n{to_yaml([each.body])}" for each in after]
    return "".join(documents)
