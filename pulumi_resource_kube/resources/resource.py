"""What every sort of resource is: the engine's six verbs, for one resource and one call."""

from abc import ABC, abstractmethod
from typing import ClassVar

from msgspec import Struct

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.foresight.forecast import Forecast
from pulumi_resource_kube.foresight.hold import Holds
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.model.verbs import (
    PRIVATE_KEY,
    ChangeRequest,
    CheckRequest,
    Created,
    CreateRequest,
    Difference,
    Found,
    StoredRequest,
)
from pulumi_resource_kube.run.cluster_guard import Search
from pulumi_resource_kube.run.records import Record, Run
from pulumi_resource_kube.run.state import remembered_draw, uid_of, with_draw
from pulumi_resource_kube.schema.shape import FREE_FORM, Shape
from pulumi_resource_kube.secrets.marking import conceal
from pulumi_resource_kube.waiting.awaiter import Awaiter


class Context(Struct, frozen=True):
    api: Api
    settings: Settings
    awaiter: Awaiter
    run: Run
    record: Record
    forecast: Forecast
    holds: Holds


class Resource(ABC):
    """Failures are `KubeError`s, and after any write a `PartialFailure`.

    Outputs are returned without secret markers, and an unreachable cluster is an error like any other: `Provider` sees
    to both for every sort.
    """

    contacts_cluster: ClassVar[bool] = True
    # Outputs that are not made from the inputs, and so are never searched for their secrets.
    own_outputs: ClassVar[tuple[str, ...]] = (PRIVATE_KEY,)
    # If so, state holds an input in clear until an update, even after the program has made it secret.
    outputs_repeat_inputs: ClassVar[bool] = True

    def __init__(self, context: Context) -> None:
        self.context = context
        self.api, self.settings, self.awaiter = context.api, context.settings, context.awaiter
        self.run, self.record = context.run, context.record
        self.guard = self.run.data_guard(self.api)
        self.operation, self.report = self.api.operation, self.api.operation.report

    @abstractmethod
    async def check(self, request: CheckRequest) -> Object:
        """The inputs to store, with their markers."""

    @abstractmethod
    def diff(self, request: ChangeRequest) -> Difference:
        """It asks the cluster nothing and refuses nothing, because a refresh calls it too, with the sides swapped."""

    @abstractmethod
    async def create(self, request: CreateRequest) -> Created:
        """In a preview an empty id means unknown."""

    @abstractmethod
    async def read(self, request: StoredRequest) -> Found | None: ...

    @abstractmethod
    async def update(self, request: ChangeRequest) -> Object:
        """The outputs to store."""

    @abstractmethod
    async def delete(self, request: StoredRequest) -> None: ...

    def declare(self, inputs: Object, old_outputs: Object) -> None:  # noqa: B027
        """Tell the forecast what the resource stands for, changed or not."""

    async def foresee(self, inputs: Object, predicted: Object, old_outputs: Object) -> None:  # noqa: B027
        """Tell the forecast of the write that has just been previewed. `old_outputs` is empty for a Create."""

    def review(self, request: CreateRequest | ChangeRequest, outputs: Object) -> None:  # noqa: B027
        """Tell what a previewed write does, unless the write has. `outputs` are those predicted, with their markers."""

    @property
    def shape(self) -> Shape:
        return FREE_FORM

    @property
    def may_hold_data(self) -> bool:
        """Whether its inputs can matter to the data guard, as a successor's, once they are written."""
        return False

    def identity(self, outputs: Object) -> str | None:
        """What tells the thing that these outputs describe from any other of its name. None if it owns nothing."""
        return None

    def search(self, outputs: Object) -> Search | None:
        """How to look in the cluster for what the resource stands for, if that is no single object with a UID."""
        return None

    def namespace(self, outputs: Object) -> str | None:
        """The namespace whose deletion takes the resource with it."""
        return None

    def predecessor_outputs(self, outputs: Object, inputs: Object, earlier: Object) -> Object:
        """What pulumi-kubernetes keeps in the state of such a resource, besides `outputs`."""
        return {}

    def stored(self, plain: Object, inputs: Object, earlier: Object, *history: Object) -> Object:
        """The outputs for state, once `inputs` are written. `earlier` are the outputs that it has now."""
        marked = self.conceal(plain, inputs, earlier, *history)
        marked = with_draw(marked, self.run.draws.get(self.record.urn.name) or remembered_draw(earlier))
        return marked | self.predecessor_outputs(marked, inputs, earlier) if self.settings.shared_state else marked

    def conceal(self, plain: Object, like: Object, *history: Object, uid: str | None = None) -> Object:
        """Mark what `like` marks, and what shows a secret of `history` or of another resource for the same object."""
        own = {key: plain[key] for key in self.own_outputs if key in plain}
        others = (record.inputs for record in self.run.standing_for(uid or uid_of(plain) or ""))
        rest = {key: value for key, value in plain.items() if key not in own}
        return conceal(rest, like, self.shape, *history, *others) | own
