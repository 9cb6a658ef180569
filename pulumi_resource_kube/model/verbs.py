"""The engine's verbs, as plain values. Properties keep their secret markers and may hold unknowns."""

import enum
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol

from msgspec import Struct

from pulumi_resource_kube.model.paths import Path
from pulumi_resource_kube.model.refs import Urn
from pulumi_resource_kube.model.values import Object, Opaque

# The output that holds what the provider must remember, which the engine stores and never shows.
PRIVATE_KEY = "__kube"


class Autonaming(Struct, frozen=True):
    """The engine's say in a generated name."""

    seed: bytes = b""
    proposed: str = ""
    enforced: bool = False
    disabled: bool = False


class CheckRequest(Struct, frozen=True):
    urn: Urn
    inputs: Object
    old_inputs: Object
    old_outputs: Object
    autonaming: Autonaming


class ChangeRequest(Struct, frozen=True):
    """What Diff and Update are asked."""

    urn: Urn
    id: str
    inputs: Object
    old_inputs: Object
    old_outputs: Object
    ignore_changes: Sequence[str] = ()
    preview: bool = False


class CreateRequest(Struct, frozen=True):
    urn: Urn
    inputs: Object
    preview: bool = False


class StoredRequest(Struct, frozen=True):
    """What Read and Delete are asked. An import has neither inputs nor outputs."""

    urn: Urn
    id: str
    inputs: Object
    outputs: Object


class Action(enum.Enum):
    ADD = enum.auto()
    DELETE = enum.auto()
    UPDATE = enum.auto()


class Change(Struct, frozen=True):
    path: Path
    action: Action
    replaces: bool = False


class Difference(Struct, frozen=True):
    changes: Sequence[Change] = ()
    delete_first: bool = False


class Created(Struct, frozen=True):
    id: str
    outputs: Object


class Found(Struct, frozen=True):
    id: str
    inputs: Object
    outputs: Object


class ConstructRequest(Struct, frozen=True):
    token: str
    name: str
    inputs: Object
    preview: bool


class InvokeRequest(Struct, frozen=True):
    token: str
    inputs: Object
    preview: bool


class Child(Struct, frozen=True):
    token: str
    name: str
    inputs: Object
    type_aliases: Sequence[str] = ()
    earlier_names: Sequence[str] = ()
    depends_on: Sequence[str] = ()
    retain_on_delete: bool = False
    # The engine keeps the stored inputs, whatever `inputs` are.
    keeps_inputs: bool = False


class Stored(Struct, frozen=True):
    """A resource in the stack's state."""

    urn: Urn
    outputs: Callable[[], Object]


class Registered(Opaque, frozen=True, dict=True):
    """A resource that the engine has finished with. As a property value it is a reference to that resource."""

    urn: str
    id: str | None = None
    decode_outputs: Callable[[], Object] = dict
    # Under --continue-on-error: it failed, or was skipped. The engine skips whatever depends on it.
    failed: bool = False

    @cached_property
    def outputs(self) -> Object:
        """Those of most children are never looked at."""
        return self.decode_outputs()


class Constructed(Struct, frozen=True):
    urn: str
    outputs: Mapping[str, Any]


class Registrar(Protocol):
    """Bound to one Construct call. Each registration returns when the resource is ready, or raises `KubeError`."""

    async def component(self) -> Registered:
        """Register the requested component with the request's options and aliases."""

    async def failure_marker(self, failures: Sequence[str]) -> str:
        """A URN for the program to hold in place of the component's, so that the engine skips all that depends on it.

        The engine counts a component as a success whatever becomes of its children. The marker depends on the failed
        ones, so it is skipped and never stored. It has the component's type and parent, so a resource whose parent is
        the component keeps its URN.
        """

    @property
    def inputs_come_from_resources(self) -> bool: ...

    @property
    def dependencies(self) -> Sequence[str]:
        """The URNs in the request's `dependsOn`, and those that its inputs come from."""

    @property
    def urns(self) -> Sequence[Urn]:
        """The component's URN, and then those that its aliases give."""

    async def stored(self) -> Sequence[Stored]:
        """The stack's state, as it was when this run first asked."""

    def claim(self, place: Hashable) -> bool:
        """Whether no other component of this provider has asked for it in this run."""

    async def child(self, parent: str, child: Child) -> Registered:
        """Register a resource of this provider under the component."""

    async def barrier(self, parent: str, name: str, depends_on: Sequence[str]) -> str:
        """The URN of an empty child, on which many can depend in place of all of `depends_on`.

        It has the component's own type, which the program's transforms and pulumi-kubernetes both know.
        """

    async def transformed(self, parent: str, child: Child) -> Object:
        """The inputs that the program's transforms would give this child. No resource comes of it."""

    async def instead(self, resource: Child) -> Registered:
        """Register a resource in the component's place, with the request's parent and options."""

    async def outputs(self, urn: str, outputs: Object) -> None: ...
