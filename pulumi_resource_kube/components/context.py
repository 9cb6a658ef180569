"""What every component and function works with."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.cluster import Cluster
from pulumi_resource_kube.cluster.discovery import Shared
from pulumi_resource_kube.cluster.errors import NoCluster, Unreachable
from pulumi_resource_kube.components.barrier import barrier_name
from pulumi_resource_kube.components.deployed import Deployed, deployed_as, find_component
from pulumi_resource_kube.model.inputs import Inputs
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.refs import Kind, Urn
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.values import Object, has_unknown
from pulumi_resource_kube.model.verbs import Child, ConstructRequest, InvokeRequest, Registered, Registrar
from pulumi_resource_kube.preview.changes import ObjectChange
from pulumi_resource_kube.run.command import engine_command
from pulumi_resource_kube.run.records import Run

T = TypeVar("T")


@dataclass(slots=True)
class Call:
    """One call that reads manifests, with the cluster's help where there is one."""

    request: ConstructRequest | InvokeRequest
    cluster: Cluster
    settings: Settings
    operation: Operation
    cluster_is_away: bool = field(default=False, kw_only=True)

    @property
    def inputs(self) -> Inputs:
        return Inputs(self.request.inputs)

    def warn(self, message: str) -> None:
        self.operation.report.warn(message)

    async def ask_cluster(self, question: Callable[[Api], Awaitable[T]], *, decides_objects: bool = False) -> T | None:
        """None where we do without a cluster: when rendering to a folder, or when a preview cannot reach one."""
        if self.settings.render_directory or self.cluster_is_away:
            return None
        try:
            return await question(Api(self.cluster, self.operation))
        except (NoCluster, Unreachable) as error:
            # An update with the wrong objects would delete the missing ones, or draw new passwords.
            if not (self.request.preview or (self.settings.skip_update_unreachable and not decides_objects)):
                raise
            self.cluster_is_away = True
            self.operation.report.warn_once(
                f"Manifests and charts are read without the cluster, and may differ with it: {error}"
            )
            return None


@dataclass(slots=True)
class ComponentContext(Call):
    """A component's call, which goes on to register children."""

    request: ConstructRequest
    registrar: Registrar
    urn: str
    # What the state has of the component.
    deployed: Deployed | None
    run: Run
    # Stored with the component, and not given to the program.
    private_outputs: Object = field(default_factory=dict, init=False)
    # For the summary of a preview: what the children have told, and both renderings of each that has a random value.
    changes: list[ObjectChange] = field(default_factory=list, init=False)
    drawn: list[tuple[Object, Object]] = field(default_factory=list, init=False)
    # By token and name.
    _registered: dict[tuple[str, str], Registered] = field(default_factory=dict, init=False)
    # Its URN, and those that it depends on.
    _barrier: Shared[tuple[str, set[str]]] = field(default_factory=Shared, init=False)

    @property
    def prefix(self) -> str:
        """What the names of children start with."""
        chosen = chosen_prefix(self.request)
        prefix = self.request.name if chosen is None else chosen
        return f"{prefix}:" if prefix else ""

    @property
    def failures(self) -> list[str]:
        """The URNs of the children that failed or were skipped."""
        return [each.urn for each in self._registered.values() if each.failed]

    @property
    def is_partly_skipped(self) -> bool:
        """Whether the engine has passed over a child, as it does under `--target`."""
        return any(map(self._is_skipped, self._registered.values()))

    @property
    def is_wholly_skipped(self) -> bool:
        if not self._registered:
            command = engine_command()
            return command.is_known and command.may_skip
        return all(map(self._is_skipped, self._registered.values()))

    def _is_skipped(self, child: Registered) -> bool:
        """The engine reports success for it, and sends no Check. Nor does it if a transform chose another provider."""
        if not engine_command().may_skip:
            return False
        return not self.run.record(Urn.parse(child.urn)).is_declared

    async def register(self, child: Child) -> Registered:
        """Once, however often it is asked."""
        if (key := (child.token, child.name)) not in self._registered:
            self.run.reviews.collect(child.token, child.name, self.changes)
            self._registered[key] = await self.registrar.child(self.urn, child)
        return self._registered[key]

    async def through_barrier(self, number: int, urns: Sequence[str]) -> list[str]:
        """What to depend on in place of these: the barrier, and any that came after it was registered."""

        async def register() -> tuple[str, set[str]]:
            return await self.registrar.barrier(self.urn, barrier_name(self.request.name, number), urns), set(urns)

        barrier, behind = await self._barrier.get(register)
        return [barrier, *(urn for urn in urns if urn not in behind)]

    def has_child(self, kind: Kind, name: str) -> bool:
        return (kind.token(), self.prefix + name) in self._registered

    @property
    def default_namespace(self) -> str:
        return self.inputs.text("namespace") or self.cluster.default_namespace


def chosen_prefix(request: ConstructRequest) -> str | None:
    """While it is unknown, the empty one: every child's name starts with that."""
    if has_unknown(request.inputs.get("resourcePrefix")):
        return ""
    return Inputs(request.inputs).get("resourcePrefix", str)


async def read_deployed(request: ConstructRequest, registrar: Registrar) -> Deployed | None:
    stored = await registrar.stored()
    component = find_component(request.token, registrar.urns, stored)
    return deployed_as(component, chosen_prefix(request), stored) if component else None
