"""One write, as the lifecycle asks for it."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from pulumi_resource_kube.model.paths import Pattern
from pulumi_resource_kube.model.refs import Ref, with_metadata
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.holders import Ownership
from pulumi_resource_kube.schema.shape import Shape


class Method(enum.Enum):
    SERVER_SIDE = enum.auto()
    CLIENT_SIDE = enum.auto()
    PUT = enum.auto()
    PATCH_RESOURCE = enum.auto()


@dataclass(frozen=True, slots=True)
class Written:
    live: Object
    ownership: Ownership


@dataclass(frozen=True, slots=True, kw_only=True)
class Intent:
    """All objects are plain. `previous` and `stored`, the last inputs and outputs, are empty for a new resource."""

    desired: Object
    previous: Object = field(default_factory=dict)
    stored: Object = field(default_factory=dict)
    shape: Shape
    method: Method
    ownership: Ownership
    manager: str
    force: bool = False
    upsert: bool = False
    ignored: Sequence[Pattern] = ()
    dry_run: bool = False

    @property
    def ref(self) -> Ref:
        return Ref.of(self.desired)

    def written(self, live: Object, how: Literal["apply", "update"]) -> Written:
        migrated = self.ownership.migrated or how == "apply"
        return Written(live, replace(self.ownership, manager=self.manager, last_write=how, migrated=migrated))


def guarded(body: Object, seen: Object) -> Object:
    """The body, to be refused with 409 unless the object is still exactly as it was seen."""
    return with_metadata(body, uid=seen["metadata"]["uid"], resourceVersion=seen["metadata"]["resourceVersion"])
