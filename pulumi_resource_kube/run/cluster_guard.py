"""Keeping a stack in its own cluster, when someone's current context has changed or the cluster was rebuilt.

Each resource's state remembers its cluster. Where it does not, or where that cannot tell, its object's UID does.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterable

from msgspec import Struct

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.discovery import Shared
from pulumi_resource_kube.cluster.errors import Forbidden
from pulumi_resource_kube.cluster.identity import ClusterIdentity, identify
from pulumi_resource_kube.kinds.catalog import rules_for
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.settings import ALLOW_NEW_CLUSTER, Settings
from pulumi_resource_kube.model.tasks import meanwhile
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.ownership.lineage import is_same_object
from pulumi_resource_kube.procedures.saved_copy import read_shelf
from pulumi_resource_kube.run.stack import Stack
from pulumi_resource_kube.run.state import remembered_cluster, with_cluster

_MOST_LOOKED_FOR = 20

# Whether the thing that a resource stands for is in the cluster that this run has reached.
Search = Callable[[], Awaitable[bool]]


class Trace(Struct, frozen=True):
    """What one resource's state tells of where it is."""

    cluster: ClusterIdentity | None
    ref: Ref | None = None
    uid: str | None = None
    search: Search | None = None

    @classmethod
    def of(cls, outputs: Object, search: Search | None = None) -> "Trace":
        cluster = remembered_cluster(outputs)
        metadata = outputs.get("metadata")
        names = [outputs.get("apiVersion"), outputs.get("kind"), dig(metadata, "name"), dig(metadata, "uid")]
        # A Job that its TTL removes is missing from its own cluster too.
        if not all(isinstance(name, str) for name in names) or rules_for(Kind.of(outputs)).will_remove_itself(outputs):
            return cls(cluster, search=search)
        return cls(cluster, Ref.of(outputs), outputs["metadata"]["uid"])

    @property
    def can_be_found(self) -> bool:
        return bool(self.ref or self.search)

    async def is_found(self, api: Api) -> bool:
        try:
            if self.ref and self.uid:
                if live := await api.find_at_any_version(self.ref):
                    return is_same_object(live, self.uid)
                may_be_saved = rules_for(self.ref.kind).procedure is not None
                return may_be_saved and (await read_shelf(api, self.ref, self.uid, None)).copy is not None
            return self.search is not None and await self.search()
        except Forbidden:
            return False


class WrongCluster(KubeError):
    def __init__(self, here: ClusterIdentity, remembered: ClusterIdentity | None) -> None:
        if remembered is None:
            finding = f"this run has reached {here}, which has none of the stack's objects."
        else:
            doubt = "" if here.uid and remembered.uid else ", which has none of its objects"
            finding = f"the stack is in {remembered}, but this run has reached {here}{doubt}."
        super().__init__(
            f"{finding} Nothing was changed there.\n"
            "If the current context was changed, select the stack's cluster again. Setting kube:context pins it.\n"
            f"If the cluster was rebuilt or emptied, go on in it with `{ALLOW_NEW_CLUSTER.variable}=true pulumi up "
            "--refresh`. For a cluster that is often thrown away, set kube:clusterIdentifier."
        )


class ClusterGuard:
    def __init__(self, settings: Settings, stack: Stack) -> None:
        self._settings, self._stack = settings, stack
        self._here = Shared[ClusterIdentity]()
        # Both are by the cluster that resources remember, which is None for state that has no record of one.
        self._unverified: dict[ClusterIdentity | None, list[Trace]] = {}
        self._verified: set[ClusterIdentity | None] = set()
        self._has_any_of_stack = Shared[bool]()
        self._has_asked_stack = False
        self._verifying = asyncio.Lock()

    @property
    def has_reached_cluster(self) -> bool:
        return self._here.value is not None

    def expect(self, outputs: Object, search: Search | None = None) -> None:
        """Note that a resource is meant to stay where it is. It costs no request until something needs the cluster."""
        if remembered_cluster(outputs) in self._verified:
            return
        trace = Trace.of(outputs, search)
        if trace.cluster or trace.can_be_found:
            traces = self._unverified.setdefault(trace.cluster, [])
            if len(traces) < _MOST_LOOKED_FOR:
                traces.append(trace)

    async def verify(self, api: Api, *, is_dry_run: bool = False) -> None:
        """Raises unless this is the cluster of every resource noted so far.

        Before any is, the stack's state answers. A dry run need not wait for that: the old resources will follow.
        """
        if self._settings.cluster_identifier:
            return
        if self._settings.allow_new_cluster:
            await self._here.get(lambda: identify(api))
            return
        async with contextlib.AsyncExitStack() as early:
            if self._must_ask_stack(is_dry_run):
                # The export takes about as long as the first request, so its program is started before that.
                await early.enter_async_context(meanwhile(self._stack.resources(api.operation)))
                await asyncio.sleep(0)
            here = await self._here.get(lambda: identify(api))
            await self._verify_in(api, here, is_dry_run)

    async def verify_component(self, api: Api, children: Iterable[Object], *, is_dry_run: bool) -> None:
        """Its children may be about to move with their provider, so they count only if they are here."""
        placed = [(outputs, cluster) for outputs in children if (cluster := remembered_cluster(outputs))]
        if placed and not self._settings.cluster_identifier:
            here = await self._here.get(lambda: identify(api))
            for outputs, remembered in placed:
                if here.is_same(remembered):
                    self.expect(outputs)
                    break
        await self.verify(api, is_dry_run=is_dry_run)

    def stamped(self, outputs: Object, earlier: Object) -> Object:
        """The outputs, remembering this cluster. An account that may see less does not erase what another saw."""
        here = self._here.value
        remembered = remembered_cluster(earlier)
        if here and remembered and remembered.uid and not here.uid and not self._settings.allow_new_cluster:
            here = remembered
        return with_cluster(outputs, here)

    def _must_ask_stack(self, is_dry_run: bool) -> bool:
        return not (self._unverified or self._verified or self._has_asked_stack or is_dry_run)

    async def _verify_in(self, api: Api, here: ClusterIdentity, is_dry_run: bool) -> None:
        async with self._verifying:
            if self._must_ask_stack(is_dry_run):
                await self._ask_stack(api, here)
            # Those that remember a cluster come first, since they can answer for those that do not.
            for remembered in sorted(self._unverified, key=lambda each: each is None):
                if not await self._is_same(api, here, remembered):
                    self._unverified[remembered] = []
                    raise WrongCluster(here, remembered)
                self._verified.add(remembered)
                del self._unverified[remembered]

    async def _ask_stack(self, api: Api, here: ClusterIdentity) -> None:
        for resource in await self._stack.in_same_cluster(api.operation):
            self.expect(resource.outputs)
        others = [] if self._unverified else await self._stack.of_other_packages(api.operation)
        traces = [trace for each in others if (trace := Trace.of(each.outputs)).can_be_found]
        if traces and not await finds_any(api, here, traces):
            raise KubeError(
                f"this new resource has no provider of its own package, so it would go to {here}, where the stack has "
                "nothing. Give it a provider, or set `context` for its package."
            )
        self._has_asked_stack = True

    async def _is_same(self, api: Api, here: ClusterIdentity, remembered: ClusterIdentity | None) -> bool:
        if remembered and (verdict := here.is_same(remembered)) is not None:
            return verdict
        if (remembered is None and self._verified) or await finds_any(api, here, self._unverified[remembered]):
            return True

        async def has_any_of_stack() -> bool:
            resources = await self._stack.in_same_cluster(api.operation)
            return await finds_any(api, here, [Trace.of(each.outputs) for each in resources])

        return await self._has_any_of_stack.get(has_any_of_stack)


async def finds_any(api: Api, here: ClusterIdentity, traces: list[Trace]) -> bool:
    """Whether one of these resources is in this cluster."""
    if any(trace.cluster and here.is_same(trace.cluster) for trace in traces):
        return True
    for trace in [each for each in traces if each.can_be_found][:_MOST_LOOKED_FOR]:
        if await trace.is_found(api):
            return True
    return False
