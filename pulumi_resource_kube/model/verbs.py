"""The engine's verbs, as plain values. Properties keep their secret markers and may hold unknowns."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.paths import Path
from pulumi_resource_kube.model.refs import Urn
from pulumi_resource_kube.model.values import Object

# The output that holds what the provider must remember, which the engine stores and never shows.
PRIVATE_KEY = "__kube"
STATE_FORMAT = 1


@dataclass(frozen=True, slots=True)
class Autonaming:
    """The engine's say in a generated name."""

    seed: bytes = b""
    proposed: str = ""
    enforced: bool = False
    disabled: bool = False


@dataclass(frozen=True, slots=True)
class CheckRequest:
    urn: Urn
    inputs: Object
    old_inputs: Object
    old_outputs: Object
    autonaming: Autonaming


@dataclass(frozen=True, slots=True)
class ChangeRequest:
    """What Diff and Update are asked."""

    urn: Urn
    id: str
    inputs: Object
    old_inputs: Object
    old_outputs: Object
    ignore_changes: Sequence[str] = ()
    preview: bool = False


@dataclass(frozen=True, slots=True)
class CreateRequest:
    urn: Urn
    inputs: Object
    preview: bool = False


@dataclass(frozen=True, slots=True)
class StoredRequest:
    """What Read and Delete are asked. An import has neither inputs nor outputs."""

    urn: Urn
    id: str
    inputs: Object
    outputs: Object


class Action(enum.Enum):
    ADD = enum.auto()
    DELETE = enum.auto()
    UPDATE = enum.auto()


@dataclass(frozen=True, slots=True)
class Change:
    path: Path
    action: Action
    replaces: bool = False


@dataclass(frozen=True, slots=True)
class Difference:
    changes: Sequence[Change] = ()
    delete_first: bool = False


@dataclass(frozen=True, slots=True)
class Created:
    id: str
    outputs: Object


@dataclass(frozen=True, slots=True)
class Found:
    id: str
    inputs: Object
    outputs: Object


class Lifecycle(Protocol):
    """A family of resources. Failures are `KubeError`s; after any write, a `PartialFailure`."""

    async def check(self, request: CheckRequest, operation: Operation) -> Object:
        """The inputs to store."""

    async def diff(self, request: ChangeRequest, operation: Operation) -> Difference: ...

    async def create(self, request: CreateRequest, operation: Operation) -> Created:
        """In a preview an empty id means unknown."""

    async def read(self, request: StoredRequest, operation: Operation) -> Found | None: ...

    async def update(self, request: ChangeRequest, operation: Operation) -> Object:
        """The outputs to store."""

    async def delete(self, request: StoredRequest, operation: Operation) -> None: ...
