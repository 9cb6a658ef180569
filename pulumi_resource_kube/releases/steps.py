"""All that must be checked or cleared before Helm may install, upgrade or uninstall."""

import contextlib
from collections.abc import AsyncIterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from pulumi_resource_kube.helm.hooks import events_of, objects_among
from pulumi_resource_kube.helm.rendering import FIRST_REVISION
from pulumi_resource_kube.helm.templating import is_in_crds_folder
from pulumi_resource_kube.manifests.objects import Manifest, read_manifests
from pulumi_resource_kube.manifests.programs import ProgramFailed
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.releases.client import HelmRevision, Hook, ReleaseClient, Rollout, unserved_kinds
from pulumi_resource_kube.releases.holders import Existing, Holders, Takeover, named
from pulumi_resource_kube.releases.objects import ReleaseObjects
from pulumi_resource_kube.releases.rendering import live_renderer, rehearsed
from pulumi_resource_kube.releases.repairs import Repair, plan_repairs
from pulumi_resource_kube.releases.succession import plan_succession


class RolloutPlan(Struct, frozen=True):
    # As Helm is to make it.
    rollout: Rollout
    # What the release has now, without those that are `handed_on`.
    old: Sequence[Manifest] = ()
    new: Sequence[Manifest] = ()
    # Those that will run.
    hooks: Sequence[Hook] = ()
    takeover: Takeover = Takeover()
    # The chart no longer has these, and others hold them.
    handed_on: Sequence[Existing] = ()
    # The revision that an upgrade starts from.
    base: HelmRevision | None = None
    repairs: Sequence[Repair] = ()


class Steps(Struct, frozen=True):
    release: ReleaseClient
    objects: ReleaseObjects
    holders: Holders

    async def checked_plan(
        self,
        rollout: Rollout,
        latest: HelmRevision | None,
        base: HelmRevision | None,
        new: Sequence[Manifest],
        hooks: Sequence[Hook],
        *,
        may_clash: bool = False,
    ) -> RolloutPlan:
        """It only reads, so a preview shares it. With `may_clash`, a release in the way may be gone by the update."""
        objects = self.objects
        holders = self.holders
        old = base.objects if base else []
        takeover = await holders.takeover(objects.absent_from(new, old), len(new), rollout)
        is_running = base is None and takeover.is_running
        if base and base.status == "failed":
            is_running = (await holders.takeover(new, len(new), rollout)).is_running
        succession = await plan_succession(self.release, objects, rollout, latest) if is_running else None
        if succession:
            new, hooks = _sorted_out(succession.manifests)
            rollout = replace(rollout, prerendered=succession.chart, runs_hooks=rollout.runs_hooks and bool(hooks))
            takeover = await holders.takeover(objects.absent_from(new, old), len(new), rollout)

        holders.check(takeover, may_clash=may_clash)
        if takeover.taken or not may_clash:
            takeover.announce(rollout, objects.api.operation.report)
        rollout = replace(rollout, takes_over=bool(takeover.taken), may_undo=not takeover.at_risk)
        handed_on = await holders.held_by_others(objects.absent_from(old, new))
        old = objects.absent_from(old, _manifests(handed_on))
        running = hooks if rollout.runs_hooks else []
        await objects.check_rollout(old, new, running)
        undoer = _undoing_option(rollout)
        if undoer and (losses := await objects.lost_in_undoing(old, new)):
            rollout = replace(rollout, may_undo=False, may_clean_up=False)
            notice = f"if this {rollout.action} fails it is not undone, in spite of {undoer}, as that risks data loss:"
            objects.api.operation.report.warn("\n  ".join([notice, *losses]))
        repairs = await plan_repairs(objects.guard, rollout.added_by_hand, objects.placed(old), objects.placed(new))
        return RolloutPlan(rollout, old, new, running, takeover, handed_on, base, repairs)

    async def before_rollout(self, rollout: Rollout, latest: HelmRevision | None) -> RolloutPlan:
        """A refusal leaves everything as it was."""
        base = await self.release.base_of(rollout, latest)
        async with self._served_kinds_only(base):
            try:
                new, hooks = await self._rendered(rollout)
            except ProgramFailed:
                if not await crds_folder(self.release, rollout):
                    raise
                return RolloutPlan(rollout)  # The chart may need those CRDs to render.
            plan = await self.checked_plan(rollout, latest, base, new, hooks)
            await self.objects.check_takeover(_manifests(plan.takeover.taken))
        if base and plan.handed_on:
            await self._leave(base, plan.handed_on)
        await self.holders.take(plan.takeover.taken)
        if self.holders.may_adopt(rollout):
            await self.holders.share(await crds_folder(self.release, rollout))
        return plan

    async def before_uninstall(self, latest: HelmRevision, hooks: Sequence[Hook], *, moves: bool) -> None:
        await self.holders.check_uninstall(latest.objects)
        held = await self.holders.held_by_others(latest.objects)
        own = self.objects.absent_from(latest.objects, _manifests(held))
        await self.objects.check_uninstall(own, [] if held else hooks, moves=moves)
        await self._forget_unserved(latest)
        if not held:
            return
        if hooks:
            self.release.api.operation.report.warn(
                f"the delete hooks of the Helm release {self.release.id} do not run, because its objects live on."
            )
        # The hooks leave the record too. If this run ends early, the next finds no object there that lives on.
        await self._leave(latest, held, [hook.manifest for hook in hooks])

    async def _rendered(self, rollout: Rollout) -> tuple[list[Manifest], list[Hook]]:
        try:
            # Helm loads the schemas again, and validates by them, before it writes anything.
            planned = await rehearsed(self.release, rollout, validates=False)
        except ProgramFailed as error:
            if rollout.action == "upgrade" or not unserved_kinds(error):
                raise
            # A dry run cannot install the chart's `crds` folder first.
            return await rendered_install(self.release, rollout)
        return planned.objects, planned.hooks_at(rollout.action)

    async def _leave(self, revision: HelmRevision, held: Sequence[Existing], hooks: Sequence[Manifest] = ()) -> None:
        records = self.release.records
        # A record that cannot be edited must stop the run while the release is still among the holders.
        await records.read(revision.number)
        left = await self.holders.leave(held)
        forgotten = set(map(self.objects.key, [*_manifests(left), *hooks]))
        await records.edit(revision.number, lambda each: None if self.objects.key(each) in forgotten else each)
        if left:
            self.release.api.operation.report.info(f"These are left to their other holders: {named(left)}.")

    @contextlib.asynccontextmanager
    async def _served_kinds_only(self, revision: HelmRevision | None) -> AsyncIterator[None]:
        """After a refusal the record is put back, so that a refresh still misses the objects that are gone."""
        earlier = await self._forget_unserved(revision) if revision else None
        try:
            yield
        except KubeError:
            if earlier:
                await self.release.records.write(earlier)
            raise

    async def _forget_unserved(self, revision: HelmRevision) -> Object | None:
        """Returns the record as it was, if it had to change. An object whose kind has another version stays in it."""
        kinds = {each.kind for each in revision.objects} | {hook.manifest.kind for hook in revision.hooks}
        served = {kind: await self.release.snapshot.served_versions(kind, self.release.api.operation) for kind in kinds}
        if all(kind in versions for kind, versions in served.items()):
            return None
        return await self.release.records.edit(revision.number, lambda each: at_served_version(each, served[each.kind]))


async def rendered_install(release: ReleaseClient, rollout: Rollout) -> tuple[list[Manifest], list[Hook]]:
    """For a chart whose dry run fails on the kinds of its own `crds` folder."""
    renderer = await live_renderer(release, rollout)
    return _sorted_out(await renderer.render(FIRST_REVISION))


def _undoing_option(rollout: Rollout) -> str | None:
    """The option that would delete what a failed rollout has made."""
    if rollout.inputs.flag("atomic") and rollout.may_undo:
        return "atomic"
    return "cleanupOnFail" if rollout.cleans_up else None


def _sorted_out(rendered: Sequence[Manifest]) -> tuple[list[Manifest], list[Hook]]:
    """The objects, and the install hooks."""
    ordinary = [each for each in objects_among(rendered) if not is_in_crds_folder(each)]
    hooks = [Hook(each, frozenset(events_of(each))) for each in rendered]
    return ordinary, [hook for hook in hooks if hook.runs_at("install")]


async def crds_folder(release: ReleaseClient, rollout: Rollout) -> list[Manifest]:
    """What an install creates before it renders, and a dry run does not."""
    if rollout.action == "upgrade" or rollout.inputs.flag("skipCrds"):
        return []
    return read_manifests(await release.helm.run("show crds", on=[str(rollout.files.path)]), "the chart's crds folder")


def at_served_version(manifest: Manifest, versions: Sequence[Kind]) -> Manifest | None:
    if not versions:
        return None
    if manifest.kind in versions:
        return manifest
    return Manifest(manifest.body | {"apiVersion": versions[0].api_version}, manifest.origin)


def _manifests(objects: Sequence[Existing]) -> list[Manifest]:
    return [each.manifest for each in objects]
