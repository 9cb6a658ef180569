"""Running the hooks of one event, one after another, and clearing up after them."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Conflict, KindNotServed, NotFound
from pulumi_resource_kube.helm.hooks import HOOK, deletion_of, holds_data, is_kept, runs_to_completion
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.annotations import Options
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import CRD, JOB, POD, Ref, Urn
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.ownership.entries import entries_of
from pulumi_resource_kube.ownership.managers import default_manager, same_resource
from pulumi_resource_kube.readiness.policy import wait_policy
from pulumi_resource_kube.waiting.gone import until_gone
from pulumi_resource_kube.waiting.ready import until_ready

_AWAITED = {
    JOB.group_kind: Options(),
    CRD.group_kind: Options(),
    POD.group_kind: Options(wait_for="jsonpath={.status.phase}=Succeeded"),
}


class HookRunner:
    """`left` holds the objects that this run and earlier ones may have left in the cluster.

    `children` is what the URNs of the chart's other objects start with.
    """

    def __init__(self, api: Api, manager: str, left: Iterable[Ref], *, children: Urn | None = None) -> None:
        self.left = dict.fromkeys(left)
        self._api = api
        self._manager = manager
        self._children = children

    async def run(self, hooks: Sequence[Manifest], event: str) -> None:
        spent: list[Object] = []
        try:
            for hook in hooks:
                self._api.operation.report.status(f"Running the {event} hook {hook.ref}")
                live = await self._run_one(hook, event)
                if deletion_of(hook).on_success:
                    spent.append(live)
        except KubeError:
            with contextlib.suppress(KubeError):
                await self._delete_all(spent)
            raise
        await self._delete_all(spent)

    async def clear(self, *, chart_is_gone: bool) -> None:
        """While the chart stays, so does what its hooks made for it, such as a generated password."""
        for ref in reversed(list(self.left)):
            if not (chart_is_gone or runs_to_completion(ref.kind)):
                continue
            live = await self._api.find(ref)
            if live is None or not self._is_ours(live) or is_kept(Manifest(live, "")):
                continue
            if holds_data(ref.kind):
                self._api.operation.report.warn(f"The hook {ref} may hold data, and is left in the cluster.")
            else:
                await self._delete(live)

    async def _run_one(self, hook: Manifest, event: str) -> Object:
        live = None
        try:
            live = await self._start(hook)
            self.left[Ref.of(live)] = None
            if options := _AWAITED.get(hook.kind.group_kind):
                await until_ready(self._api, live, wait_policy(options, await_all=False))
        except KubeError as error:
            if live and deletion_of(hook).on_failure and not self._api.operation.cancelled.is_set():
                with contextlib.suppress(KubeError):
                    await self._delete(live)
            raise KubeError(f"the {event} hook {hook.ref} failed: {error}") from None
        return live

    async def _start(self, hook: Manifest) -> Object:
        if not hook.body["metadata"].get("name"):
            return await self._api.create(hook.body, manager=self._manager)
        if existing := await self._api.find(hook.ref):
            # Made anew, a former child has another UID, so that child's own Delete will spare it.
            takes_over = deletion_of(hook).before and self._was_child(existing)
            if not (takes_over or dig(existing, "metadata", "annotations", HOOK)):
                raise KubeError("an object of that name exists and is not a hook. Rename or delete one of the two.")
            if deletion_of(hook).before:
                await self._delete(existing)
        return await self._api.apply(hook.body, manager=self._manager, force=True)

    async def _delete_all(self, objects: Sequence[Object]) -> None:
        for live in reversed(objects):
            await self._delete(live)

    async def _delete(self, live: Object) -> None:
        ref = Ref.of(live)
        with contextlib.suppress(NotFound, KindNotServed, Conflict):
            if await self._api.delete(ref, uid=live["metadata"]["uid"]):
                await until_gone(self._api, live)
        self.left.pop(ref, None)

    def _was_child(self, live: Object) -> bool:
        if self._children is None:
            return False
        urn = replace(self._children, name=self._children.name + Ref.of(live).id)
        child = default_manager(urn, "0" * 8, patch=False)
        return any(same_resource(entry.manager, child) for entry in entries_of(live))

    def _is_ours(self, live: Object) -> bool:
        return any(entry.get("manager") == self._manager for entry in live["metadata"].get("managedFields", ()))
