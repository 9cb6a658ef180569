"""A release's objects in the cluster: what Helm would delete, and what it would change."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from pulumi_resource_kube.apply.refusals import explaining
from pulumi_resource_kube.apply.write import REPLICAS
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import ClusterError, Conflict, Forbidden, Invalid
from pulumi_resource_kube.diffing.defaults import with_defaults
from pulumi_resource_kube.diffing.merge import merge_patch, three_way
from pulumi_resource_kube.drift.edits import edited_fields
from pulumi_resource_kube.helm.hooks import HOOK, is_kept, is_test
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import GroupKind, Ref, with_metadata
from pulumi_resource_kube.model.tasks import side_by_side
from pulumi_resource_kube.model.values import UNKNOWN, Object, dig
from pulumi_resource_kube.ownership.handover import RESOURCE_POLICY, has_keep_policy
from pulumi_resource_kube.preview.changes import ObjectChange, Verb, effect_on_pods, hook_changes, value_changes
from pulumi_resource_kube.preview.dry_run import obstacle
from pulumi_resource_kube.procedures.advice import (
    advice_for_helm,
    warn_of_what_helm_inherits,
    warn_of_what_holds_helm_up,
)
from pulumi_resource_kube.releases.client import Hook
from pulumi_resource_kube.releases.contents import MANAGER, content_of, declared_by, writers_of
from pulumi_resource_kube.releases.disclosure import Disclosure, as_far_as_declared
from pulumi_resource_kube.releases.repairs import Repair
from pulumi_resource_kube.run.data_guard import DataGuard
from pulumi_resource_kube.schema.builtin import is_builtin
from pulumi_resource_kube.schema.mistakes import misspelt_fields

_Key = tuple[GroupKind, str]


class _Outcome(Struct, frozen=True):
    before: Object
    after: Object


class ReleaseObjects(Struct, frozen=True):
    api: Api
    guard: DataGuard
    namespace: str
    name: str

    def through(self, api: Api) -> "ReleaseObjects":
        return replace(self, api=api, guard=replace(self.guard, api=api))

    async def check_uninstall(self, objects: Sequence[Manifest], hooks: Iterable[Hook], *, moves: bool) -> None:
        """With `moves`, a release of another name takes its place."""
        doomed, guard = await self._uninstalled(objects, hooks)
        for live in doomed:
            try:
                await guard.check_delete(live, _renamed(doomed) if moves else ())
            except ClusterError:
                raise
            except KubeError as error:
                raise KubeError(f"the Helm release {self.id} was not uninstalled: {error}") from None

    async def check_replacement(self, objects: Sequence[Manifest], hooks: Iterable[Hook], *, moves: bool) -> None:
        """Before anything has been changed."""
        doomed, guard = await self._uninstalled(objects, hooks)
        successors = _renamed(doomed) if moves else []
        await guard.check_removals(doomed, successors, f"replaces the Helm release {self.id}", _how_to_keep(doomed))

    async def warn_of_replacement(self, objects: Sequence[Manifest], hooks: Iterable[Hook]) -> None:
        """For a release that the engine may or may not be about to replace."""
        doomed, guard = await self._uninstalled(objects, hooks)
        losses = await guard.losses(doomed)
        if losses:
            stake = f"If this run replaces the Helm release {self.id}, it stops unless allowDataLoss is set:"
            self.api.operation.report.warn("\n".join([stake, *losses]))

    async def check_rollout(self, old: Sequence[Manifest], new: Sequence[Manifest], hooks: Iterable[Hook]) -> None:
        """`hooks` are those that will run."""
        before = self._by_key(old)
        after = self._by_key(new)
        dropped = self.absent_from(old, new)
        added = [manifest.body for key, manifest in after.items() if key not in before]
        doomed = [live for live in await self._guarded(dropped) if not has_keep_policy(live)]
        doomed += await self._guarded(_deleted_hooks(hooks))
        change = f"has Helm delete objects of the release {self.id}"
        await self._guard_of(dropped).check_removals(doomed, added, change, _how_to_keep(doomed))
        previous = {key: each.body for key, each in before.items()}
        await side_by_side(self.guard.check_update(each.body, previous.get(key)) for key, each in after.items())

    async def lost_in_undoing(self, old: Sequence[Manifest], new: Sequence[Manifest]) -> list[str]:
        """Before a rollout, so that what the rollout itself comes to store does not count."""
        before = {key: each.body for key, each in self._by_key(old).items()}
        losses = []
        for key, manifest in self._by_key(new).items():
            if key not in before and is_kept(manifest):
                continue
            if loss := await self.guard.lost_in_undoing(before.get(key), manifest.body):
                losses.append(f"{manifest.ref}: {loss}")
        return losses

    async def check_takeover(self, taken: Sequence[Manifest]) -> None:
        """Helm would write the objects one by one, and stop with only some of them changed."""
        await asyncio.gather(*(self._outcome(None, each, {}) for each in self._by_key(taken).values()))

    async def changes(
        self,
        old: Sequence[Manifest],
        new: Sequence[Manifest],
        disclosure: Disclosure,
        *,
        by_put: bool,
        is_redefined: Callable[[GroupKind], bool],
        repairs: Sequence[Repair] = (),
    ) -> list[ObjectChange]:
        """Of each object that Helm would touch. The server validates each write, and a refusal is raised."""
        before = self._by_key(old)
        after = self._by_key(new)
        repair_of = {self.key(each.new): each for each in repairs}

        async def change(key: _Key) -> ObjectChange | None:
            earlier = before.get(key)
            manifest = after[key]
            marked = disclosure.new(manifest)
            outcome = await self._outcome(
                earlier, manifest, marked, repair_of.get(key), by_put=by_put, is_redefined=is_redefined(key[0])
            )
            if outcome is None:
                return ObjectChange("create", manifest.ref)
            verb: Verb = "update" if earlier else "adopt"
            if earlier and outcome.before == outcome.after:
                return None
            was = as_far_as_declared(outcome.before, disclosure.old(earlier, [manifest]) if earlier else marked)
            will_be = as_far_as_declared(outcome.after, marked)
            values = value_changes(was, will_be, manifest.kind, disclosure.secrecy.redactor)
            effect = effect_on_pods("update", manifest.kind, was, will_be, values)
            return ObjectChange(verb, manifest.ref, values, effect) if values or not earlier else None

        dropped = (each for key, each in before.items() if key not in after)
        return list(filter(None, await asyncio.gather(*map(change, after), *map(self._removal, dropped))))

    async def hook_changes(
        self, old: Sequence[Hook], new: Sequence[Hook], running: Sequence[Hook], disclosure: Disclosure
    ) -> list[ObjectChange]:
        """The server validates those that will run."""
        before, after, due = (
            self._by_key(hook.manifest for hook in hooks if not is_test(hook.manifest)).values()
            for hooks in (old, [*new, *running], running)
        )
        await asyncio.gather(*(self._validate_hook(each, disclosure.new(each)) for each in due))
        earlier = [disclosure.old(each, after) for each in before]
        return list(
            hook_changes(
                earlier, [*map(disclosure.new, after)], [each.ref for each in due], disclosure.secrecy.redactor
            )
        )

    def key(self, manifest: Manifest) -> _Key:
        """The same at every API version."""
        return manifest.kind.group_kind, manifest.placed(self.namespace).ref.id

    def placed(self, manifests: Iterable[Manifest]) -> list[Manifest]:
        """Each object once, in its namespace."""
        return list(self._by_key(manifests).values())

    def absent_from(self, these: Sequence[Manifest], others: Sequence[Manifest]) -> list[Manifest]:
        keys = self._by_key(others)
        return [each for each in these if self.key(each) not in keys]

    @property
    def id(self) -> str:
        return f"{self.namespace}/{self.name}"

    def _by_key(self, manifests: Iterable[Manifest]) -> dict[_Key, Manifest]:
        return {self.key(each): each.placed(self.namespace) for each in manifests}

    def _guard_of(self, deleted: Iterable[Manifest]) -> DataGuard:
        """The release's own custom resources do not hold back their CRD when they go with it."""
        going = self._by_key(each for each in deleted if not is_kept(each))
        # A kind that turns out to be cluster-scoped has ids with no namespace.
        return replace(self.guard, going={*going, *((kind, each.ref.name) for (kind, _), each in going.items())})

    async def _uninstalled(self, objects: Sequence[Manifest], hooks: Iterable[Hook]) -> tuple[list[Object], DataGuard]:
        deleted = [each for each in objects if not is_kept(each)]
        return await self._guarded([*deleted, *_deleted_hooks(hooks)]), self._guard_of(deleted)

    async def _guarded(self, manifests: Iterable[Manifest]) -> list[Object]:
        """The live objects of those whose deletion the guard must judge."""
        storing = [each for each in self._by_key(manifests).values() if self.guard.guards_delete(each.body)]
        found = await side_by_side(self.api.find_at_any_version(each.ref) for each in storing)
        return [live for live in found if live]

    async def _removal(self, dropped: Manifest) -> ObjectChange:
        """Helm's upgrade goes by the keep policy of the live object, which someone may have edited."""
        live = None
        with contextlib.suppress(ClusterError):
            live = await self.api.find_at_any_version(dropped.ref)
        return ObjectChange("keep" if has_keep_policy(live or dropped.body) else "delete", dropped.ref)

    async def _outcome(
        self,
        old: Manifest | None,
        new: Manifest,
        marked: Object,
        repair: Repair | None = None,
        *,
        by_put: bool = False,
        is_redefined: bool = False,
    ) -> _Outcome | None:
        """None for a new object. Where the server cannot say, the manifests do."""
        if is_redefined:
            self._say_unchecked("this run changes their CustomResourceDefinition")
        else:
            async with self._judging(new, marked) as api:
                return await self._dry_run(api, old, new, repair, by_put)
        if old:
            return _Outcome(declared_by(old), declared_by(new))
        with contextlib.suppress(ClusterError):
            if live := await self.api.find(new.ref):
                return _Outcome(content_of(live), content_of(three_way({}, declared_by(new), live, new.shape)))
        return None

    async def _dry_run(
        self, api: Api, old: Manifest | None, new: Manifest, repair: Repair | None, by_put: bool
    ) -> _Outcome | None:
        live = await api.find(new.ref)
        if live is None:
            await api.create(content_of(new.body), manager=MANAGER, dry_run=True)
            await warn_of_what_helm_inherits(api, new.body)
            return None
        before = declared_by(old or new)
        after = declared_by(new)
        self._warn_of_lost_count(before, after, live)
        # Helm patches a custom resource that it has already by what differs between the two manifests.
        if is_builtin(new.kind) or old is None:
            after = three_way(before, after, repair.repaired(live) if repair else live, new.shape)
            before = live
        elif repair:
            after = repair.applied_to(repair.upgraded(live), live)
            before = live
        await warn_of_what_holds_helm_up(api, live, after)
        try:
            if by_put:
                body = with_metadata(content_of(new.body), resourceVersion=live["metadata"]["resourceVersion"])
                with contextlib.suppress(Conflict):
                    await api.replace(body, manager=MANAGER, dry_run=True)
            patch = merge_patch(before, after)
            patched = await api.merge_patch(Ref.of(live), patch, manager=MANAGER, dry_run=True) if patch else live
            return _outcome_of(live, patched)
        except Forbidden as error:
            cause = obstacle(error)
            # The manifests alone would show no sign of drift.
            is_edited = before is live and edited_fields(live, declared_by(new), new.shape, writers_of(live))
            if not (cause and (repair or is_edited)):
                raise
            self._say_unchecked(cause)
            return _outcome_of(live, with_defaults(after, new.shape, new.rules))
        except Invalid as error:
            if advice := advice_for_helm(api, live, after, new.shape):
                raise KubeError(f"the server would refuse {new.ref}: {error}\n{advice}") from None
            raise

    def _warn_of_lost_count(self, before: Object, after: Object, live: Object) -> None:
        count = dig(live, *REPLICAS)
        is_dropped = dig(before, *REPLICAS) is not None and dig(after, *REPLICAS) is None
        if is_dropped and isinstance(count, int) and count > 1:
            self.api.operation.report.warn(
                f"the chart no longer gives {Ref.of(live)} a count, so Helm may take it from {count} replicas to 1 "
                "until an autoscaler raises it again. Deployed as a Chart, it keeps its count."
            )

    async def _validate_hook(self, hook: Manifest, marked: Object) -> None:
        # A name that is taken is the last thing that the server checks, and Helm may delete its holder first.
        async with self._judging(hook, marked) as api:
            with contextlib.suppress(Conflict):
                await api.create(content_of(hook.body), manager=MANAGER, dry_run=True)

    @contextlib.asynccontextmanager
    async def _judging(self, manifest: Manifest, marked: Object) -> AsyncIterator[Api]:
        """Passes on only what the server would refuse from Helm too, which an unknown field is not."""
        for slip in misspelt_fields(manifest.body, manifest.shape):
            self.api.operation.report.warn(f"{manifest.ref}: {slip}")
        try:
            async with explaining(self.api, manifest.body, marked):
                yield Api(self.api.cluster, self.api.operation, field_validation="Warn")
        except ClusterError as error:
            cause = obstacle(error)
            if not cause:
                raise KubeError(f"the server would refuse {manifest.ref}: {error}") from None
            self._say_unchecked(cause)

    def _say_unchecked(self, cause: str) -> None:
        self.api.operation.report.warn_once(f"the server did not check some objects of a Helm release: {cause}.")


def _how_to_keep(doomed: Sequence[Object]) -> str:
    """Helm deletes a hook's object whatever its resource policy, and forgets one that leaves the chart."""
    hooks = [live for live in doomed if Manifest(live).annotation(HOOK)]
    ways = ["no longer has those that are hooks"] if hooks else []
    if len(hooks) < len(doomed):
        ways.append(f"gives {'the others' if hooks else 'those objects'} the annotation {RESOURCE_POLICY}: keep")
    return f"first upgrade to a chart that {' and '.join(ways)}"


def _renamed(objects: Iterable[Object]) -> list[Object]:
    return [with_metadata(each, name=UNKNOWN) for each in objects]


def _deleted_hooks(hooks: Iterable[Hook]) -> list[Manifest]:
    """Every policy deletes a hook's object at some point, but Helm exempts a CRD."""
    return [hook.manifest for hook in hooks if not hook.manifest.rules.defines]


def _outcome_of(live: Object, patched: Object) -> _Outcome:
    # The same on both sides, where it only tells how many pods there are.
    status = {"status": live["status"]} if "status" in live else {}
    return _Outcome(content_of(live) | status, content_of(patched) | status)
