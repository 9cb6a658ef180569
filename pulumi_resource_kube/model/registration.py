"""How a component registers itself and its children with the engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from pulumi_resource_kube.model.values import Object


@dataclass(frozen=True, slots=True)
class ConstructRequest:
    token: str
    name: str
    inputs: Object
    preview: bool


@dataclass(frozen=True, slots=True)
class Child:
    token: str
    name: str
    inputs: Object
    type_aliases: Sequence[str] = ()
    earlier_names: Sequence[str] = ()
    depends_on: Sequence[str] = ()
    retain_on_delete: bool = False


@dataclass(frozen=True, slots=True)
class Registered:
    """A resource that the engine has finished with. As a property value it is a reference to that resource."""

    urn: str
    id: str | None = None
    outputs: Object = field(default_factory=dict, repr=False)


@dataclass(frozen=True, slots=True)
class Constructed:
    urn: str
    outputs: Mapping[str, Any]


class Registrar(Protocol):
    """Bound to one Construct call. Each registration returns when the resource is ready, or raises `KubeError`."""

    async def component(self) -> str:
        """Register the requested component with the request's options and aliases, and return its URN."""

    async def child(self, parent: str, child: Child) -> Registered:
        """Register a resource of this provider under the component."""

    async def instead(self, resource: Child) -> Registered:
        """Register a resource in the component's place, with the request's parent and options."""

    async def outputs(self, urn: str, outputs: Object) -> None: ...
