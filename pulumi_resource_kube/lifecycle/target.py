"""What a resource's type token says about its object."""

from dataclasses import dataclass
from typing import Self

from pulumi_resource_kube.model.refs import PATCH_SUFFIX, Kind, Urn
from pulumi_resource_kube.model.values import Object, reveal


@dataclass(frozen=True, slots=True)
class Target:
    kind: Kind
    is_patch: bool

    @classmethod
    def of(cls, urn: Urn, inputs: Object) -> Self:
        kind = Kind.from_token(urn.token)
        # A custom kind's own name may end in "Patch".
        if kind.name.endswith(PATCH_SUFFIX) and reveal(inputs.get("kind")) != kind.name:
            return cls(Kind(kind.group, kind.version, kind.name.removesuffix(PATCH_SUFFIX)), is_patch=True)
        return cls(kind, is_patch=False)
