"""Running the hooks of one event, one after another, and clearing up after them."""

import contextlib
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from pulumi_resource_kube.apply.refusals import explaining
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Conflict, Forbidden, KindNotServed, NotFound
from pulumi_resource_kube.diffing.compare import repeats_a_key
from pulumi_resource_kube.helm.hooks import HOOK, deletion_of, events_of, is_kept, is_named
from pulumi_resource_kube.kinds.catalog import rules_for
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.annotations import Options
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Ref, Urn
from pulumi_resource_kube.model.values import Object, dig, maps_in, reveal
from pulumi_resource_kube.ownership.entries import entries_of
from pulumi_resource_kube.ownership.managers import default_manager, same_resource
from pulumi_resource_kube.run.data_guard import DataGuard
from pulumi_resource_kube.waiting.awaiter import Awaiter, NotReady
from pulumi_resource_kube.waiting.policy import wait_policy


class HookFailed(KubeError):
    pass


def marked_hooks(inputs: Object) -> list[Object]:
    return maps_in(inputs.get("hooks"))


def with_markers(hook: Manifest, inputs: Object) -> Object:
    return next((each for each in marked_hooks(inputs) if reveal(each) == hook.body), {})


class HookRunner(Struct, kw_only=True):
    api: Api
    guard: DataGuard
    awaiter: Awaiter
    manager: str
    marked_inputs: Object
    # The objects that this run and earlier ones may have left in the cluster, in order.
    left: dict[Ref, None]
    # What the URNs of the chart's other objects start with.
    children: Urn
    also_objects: Sequence[Ref]

    async def run(self, hooks: Sequence[Manifest], event: str) -> None:
        spent: list[Object] = []
        try:
            for hook in hooks:
                is_object_too = hook.ref in self.also_objects
                # Helm would delete the object and make it again later. Its resource, being unchanged, would not.
                if is_object_too and (found := await self.api.find(hook.ref)) and not events_of(Manifest(found)):
                    continue
                self.api.operation.report.status(f"Running the {event} hook {hook.ref}")
                live = await self._run_one(hook, event)
                if deletion_of(hook).on_success or (is_object_too and not hook.rules.holds_data(hook.body)):
                    spent.append(live)
        except KubeError:
            with contextlib.suppress(KubeError):
                await self._delete_all(spent)
            raise
        await self._delete_all(spent)

    async def find_unrecorded(self, hooks: Sequence[Manifest], prefixes: Sequence[Ref]) -> None:
        """Add to `left` what a killed run may have made of these hooks, or under these `generateName`s."""
        named = [hook.ref for hook in hooks if is_named(hook)]
        self.left = dict.fromkeys(named) | self.left
        for prefix in {*prefixes, *(hook.ref for hook in hooks if hook.ref not in named)}:
            with contextlib.suppress(Forbidden, KindNotServed, NotFound):
                page = await self.api.list(prefix.kind, prefix.namespace, metadata_only=True)
                made = [each for each in page["items"] if each["metadata"].get("generateName") == prefix.name]
                self.left |= dict.fromkeys(map(Ref.of, made))

    async def clear(self, *, chart_is_gone: bool) -> None:
        """Until the chart is known to be gone, only the hooks that have run to their end."""
        for ref in reversed(list(self.left)):
            if not (chart_is_gone or rules_for(ref.kind).runs_to_completion):
                continue
            live = await self.api.find_at_any_version(ref)
            if live is None or not entries_of(live, only={self.manager}) or is_kept(Manifest(live)):
                continue
            if rules_for(ref.kind).holds_data(live):
                self.api.operation.report.warn(f"The hook {ref} may hold data, and is left in the cluster.")
            else:
                await self._delete(live)

    async def _run_one(self, hook: Manifest, event: str) -> Object:
        live = None
        try:
            async with explaining(self.api, hook.body, with_markers(hook, self.marked_inputs)):
                live = await self._start(hook)
            self.left[Ref.of(live)] = None
            if expression := hook.rules.hook_wait:
                policy = wait_policy(Options(wait_for=expression), await_all=False, declared=hook.body)
                await self.awaiter.until_ready(self.api, live, policy, self.marked_inputs)
        except KubeError as error:
            if live and deletion_of(hook).on_failure and not self.api.operation.cancelled.is_set():
                with contextlib.suppress(KubeError):
                    await self._delete(live)
            # A wait's advice is about annotations that a hook does not heed.
            outcome = error.headline if isinstance(error, NotReady) else f"{hook.ref} failed: {error}"
            raise HookFailed(f"the {event} hook {outcome}") from None
        return live

    async def _start(self, hook: Manifest) -> Object:
        if not is_named(hook):
            return await self.api.create(hook.body, manager=self.manager)
        if found := await self.api.find(hook.ref):
            # Made anew, a former child has another UID, so that child's own Delete will spare it.
            takes_over = deletion_of(hook).before and self._was_child(found)
            if not (takes_over or dig(found, "metadata", "annotations", HOOK)):
                raise KubeError("an object of that name exists and is not a hook. Rename or delete one of the two.")
            await self.guard.check_update(hook.body)
            if deletion_of(hook).before:
                await self._delete(found)
        if repeats_a_key(hook.body, hook.shape):  # An apply would refuse it.
            if found and not deletion_of(hook).before:
                return await self.api.merge_patch(hook.ref, hook.body, manager=self.manager)
            return await self.api.create(hook.body, manager=self.manager)
        return await self.api.apply(hook.body, manager=self.manager, force=True)

    async def _delete_all(self, objects: Sequence[Object]) -> None:
        for live in reversed(objects):
            await self._delete(live)

    async def _delete(self, live: Object) -> None:
        ref = Ref.of(live)
        if self.guard.guards_delete(live) and (loss := await self.guard.loss(live)):
            self.api.operation.report.warn(f"The hook {ref} is not deleted, because {loss}.")
            return
        with contextlib.suppress(NotFound, KindNotServed, Conflict):
            if await self.api.delete(ref, uid=live["metadata"]["uid"]):
                await self.awaiter.until_gone(self.api, live)
        self.left.pop(ref, None)

    def _was_child(self, live: Object) -> bool:
        urn = replace(self.children, name=self.children.name + Ref.of(live).id)
        child = default_manager(urn, "0" * 8, patch=False)
        return any(same_resource(entry.manager, child) for entry in entries_of(live))
