"""Which fields of a revision are secret. Finding that out takes a rendering, so a Chart remembers it."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, Self

from msgspec import Struct

from pulumi_resource_kube.helm.digests import hash_json
from pulumi_resource_kube.helm.rendering import Renderer
from pulumi_resource_kube.helm.secrets import marker
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.paths import Path, children
from pulumi_resource_kube.model.values import Object, Secret, has_secret
from pulumi_resource_kube.secrets.marking import with_secret_at


class SecretFields(Struct, frozen=True):
    # A digest of all that Helm was given, and of which values were secret.
    inputs: str
    # By the digest of each manifest.
    paths: dict[str, list[Path]]

    @classmethod
    async def find(
        cls, renderer: Renderer, number: int, manifests: Sequence[Manifest], inputs: str, known: Self | None
    ) -> Self:
        inputs = hash_json([inputs, number, sorted(map(repr, _secret_paths(renderer.values)))])
        by_digest = {hash_json(each.body): each for each in manifests}
        if known and known.inputs == inputs and known.paths.keys() == by_digest.keys():
            return known
        mark = await marker(renderer, number)
        return cls(inputs, {digest: list(_secret_paths(mark(each))) for digest, each in by_digest.items()})

    def mark(self, manifest: Manifest) -> Object:
        return reduce(with_secret_at, self.paths[hash_json(manifest.body)], manifest.body)


def _secret_paths(marked: Any) -> Iterator[Path]:
    if isinstance(marked, Secret):
        yield ()
    elif has_secret(marked):
        yield from ((step, *rest) for step, child in children(marked) for rest in _secret_paths(child))
