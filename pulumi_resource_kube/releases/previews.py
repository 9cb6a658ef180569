"""A Release's preview: Helm renders the chart, the server validates each object, and what would change is listed."""

import re
from collections.abc import Iterable, Sequence

from pulumi_resource_kube.cluster.errors import KindNotServed, MisspeltKind
from pulumi_resource_kube.helm.program import helm_program
from pulumi_resource_kube.helm.rendering import FIRST_REVISION
from pulumi_resource_kube.helm.secrets import redacting
from pulumi_resource_kube.helm.sources import ChartSource, fetch_chart
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.manifests.programs import ProgramFailed
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.inputs import Inputs
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.tasks import meanwhile
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.preview.changes import with_draws
from pulumi_resource_kube.preview.dry_run import obstacle
from pulumi_resource_kube.preview.summary import summary
from pulumi_resource_kube.releases.client import (
    HelmRevision,
    Hook,
    ReleaseClient,
    Rollout,
    post_rendering,
    unserved_kinds,
)
from pulumi_resource_kube.releases.disclosure import Disclosure
from pulumi_resource_kube.releases.foreseeing import dropped_objects, marked_values, planned_writes, redaction
from pulumi_resource_kube.releases.notes import notes_of
from pulumi_resource_kube.releases.objects import ReleaseObjects
from pulumi_resource_kube.releases.rendering import offline_renderer, rehearsed
from pulumi_resource_kube.releases.secrets import redacted_failure
from pulumi_resource_kube.releases.steps import RolloutPlan, Steps, crds_folder, rendered_install
from pulumi_resource_kube.resources.resource import Context

_NO_PERMISSION = re.compile(r'cannot \w+ resource \\?"')
_NAME_TAKEN = "a name that is still in use"
_OLD_MANIFEST = "current release manifest"
_BESIDE_REPLACED = "a release that it may replace still holds its names and ports"


class ReleasePreview:
    def __init__(self, context: Context, stored: Object) -> None:
        """`stored` are the outputs that state has of the release, if any."""
        self._stored = stored
        self._context = context
        self._cluster = context.api.cluster
        self._run = context.run
        self._report = context.api.operation.report

    async def of(self, steps: Steps, rollout: Rollout, latest: HelmRevision | None, *, may_clash: bool) -> Object:
        """What is known of `status`. With `may_clash`, a release that is in the way now may be gone by the update."""
        release = steps.release
        base = await release.base_of(rollout, latest)
        async with meanwhile(Disclosure.find(release, rollout, base, self._stored)) as finding:
            try:
                planned = await rehearsed(release, rollout)
            except ProgramFailed as error:
                if may_clash and _NAME_TAKEN in str(error):
                    self.say_unchecked(_BESIDE_REPLACED)
                    return {}
                if not await self._can_render_instead(error, release, rollout):
                    return {}
                new, hooks = await rendered_install(release, rollout)
                all_hooks = hooks
                status = {}
            else:
                new = planned.objects
                hooks = planned.hooks_at(rollout.action)
                all_hooks = planned.hooks
                status = planned.status_output | {"status": "deployed"}
            plan = await steps.checked_plan(rollout, latest, base, new, hooks, may_clash=may_clash)
            if may_clash:
                self.say_unchecked(_BESIDE_REPLACED)
                return {}
            disclosure = await finding
        await self._list_changes(steps, plan, base, all_hooks, disclosure)
        await self._foresee(plan, steps.objects, disclosure)
        return status

    async def without_cluster(self, inputs: Inputs, cause: str) -> None:
        """A chart that does not look at the cluster fails here just as it would there."""
        async with helm_program(self._context.settings, self._context.api.operation) as helm:
            chart = await fetch_chart(ChartSource.of(inputs), helm, notes_of(self._context.record).download)
            renderer = await offline_renderer(post_rendering(helm, inputs), self._cluster, chart, inputs)
            async with redacting(renderer):
                try:
                    await renderer.render(FIRST_REVISION)
                except ProgramFailed as error:
                    may_blame_cluster = renderer.files.may_blame_cluster(str(error), _values(inputs), is_offline=True)
                    if not (may_blame_cluster or inputs.flag("reuseValues")):
                        raise
        self.say_unchecked(cause)

    def say_unchecked(self, cause: str) -> None:
        self._report.warn_once(f"the server did not check this Helm release, or others like it: {cause}.")

    async def _can_render_instead(self, error: ProgramFailed, release: ReleaseClient, rollout: Rollout) -> bool:
        """Raises the dry run's error, unless it may come of something that the update will have made by then."""
        if says_no_permission(error):
            raise error
        crds = await crds_folder(release, rollout)
        unserved = unserved_kinds(error)
        if unserved and _OLD_MANIFEST in str(error):
            self.say_unchecked("its last revision has a kind that is no longer served")
            return False
        self._define(crds)
        await self._refuse_misspelt(unserved)
        if not all(obstacle(KindNotServed(kind)) for kind in unserved):
            raise error
        if not unserved:
            cluster_will_change = crds or self._run.previews_others(self._context.record)
            may_blame_cluster = rollout.files.may_blame_cluster(str(error), _values(rollout.inputs), is_offline=False)
            if not (cluster_will_change and may_blame_cluster):
                raise error
            failure = await redacted_failure(str(error), release, rollout)
            self._report.warn(
                f"The chart looks at the cluster, and does not render against it as it is now. Unless this run makes "
                f"what it needs, the update will stop here: {failure}"
            )
            return False
        if rollout.action == "upgrade" or rollout.inputs.text("postrender"):
            # Only the dry run renders such a chart as the update will.
            self.say_unchecked("the cluster does not serve one of its kinds yet")
            return False
        return True

    async def _refuse_misspelt(self, unserved: Iterable[Kind]) -> None:
        for kind in unserved:
            try:
                await self._context.api.is_namespaced(kind)
            except MisspeltKind as error:
                if error.is_certain and not self._run.definition_of(kind.group_kind):
                    raise
            except KindNotServed:
                pass

    async def _list_changes(
        self,
        steps: Steps,
        plan: RolloutPlan,
        base: HelmRevision | None,
        all_hooks: Sequence[Hook],
        disclosure: Disclosure,
    ) -> None:
        rollout = plan.rollout
        unchanged = [each.body for each in plan.old if each.rules.defines]
        self._define([each for each in plan.new if each.body not in unchanged])
        by_put = rollout.action == "upgrade" and rollout.inputs.flag("forceUpdate")
        objects = steps.objects
        is_redefined = self._run.is_redefining
        changes = await objects.changes(
            plan.old, plan.new, disclosure, by_put=by_put, is_redefined=is_redefined, repairs=plan.repairs
        )
        changes += await objects.hook_changes(base.hooks if base else [], all_hooks, plan.hooks, disclosure)
        listing = summary(f"helm {rollout.action} of {steps.release.id}", with_draws(changes, disclosure.drawn))
        self._report.info(disclosure.secrecy.redact(listing))

    async def _foresee(self, plan: RolloutPlan, objects: ReleaseObjects, disclosure: Disclosure) -> None:
        context = self._context
        marked = marked_values(plan, objects, disclosure)
        writes = planned_writes(plan, objects)
        dropped = dropped_objects(plan, objects)
        await context.forecast.gather(
            context.api, context.record.urn, writes, marked, redaction(marked, writes), dropped
        )

    def _define(self, manifests: Sequence[Manifest]) -> None:
        """So that no resource's preview is judged by a definition that this release is about to replace."""
        for manifest in manifests:
            if manifest.rules.defines:
                self._run.define(self._context.record, manifest.rules.defines(manifest.body))


def says_no_permission(error: KubeError) -> bool:
    return _NO_PERMISSION.search(str(error)) is not None


def _values(inputs: Inputs) -> Object:
    return inputs.get("values", dict) or {}
