"""Chart: the objects that `helm template` renders, each a resource of its own, with its hooks before and after them."""

from collections.abc import Sequence
from functools import partial
from itertools import compress

from msgspec import Struct, field
from msgspec.structs import replace

from pulumi_resource_kube.charts.decision import Step
from pulumi_resource_kube.charts.earlier_draws import note_draws
from pulumi_resource_kube.charts.installation import Installation, find_installation, lasting_objects_of
from pulumi_resource_kube.charts.memory import Memory, private_outputs
from pulumi_resource_kube.charts.rendering import ChartRenderer
from pulumi_resource_kube.charts.revisions import Revision, next_revision, remember
from pulumi_resource_kube.charts.secret_fields import SecretFields
from pulumi_resource_kube.charts.sharing import (
    belongs_to_others,
    credit_to_release,
    is_declared_elsewhere,
    join_holders,
    mark_as_released,
)
from pulumi_resource_kube.charts.stages import Stages, needs_stages, runs_hooks, sort_out, unknown_where_drawn
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.snapshot import Snapshot
from pulumi_resource_kube.components.children import Mark, Plan, plan_children, register_children, without_twins
from pulumi_resource_kube.components.context import ComponentContext
from pulumi_resource_kube.components.holding import hold
from pulumi_resource_kube.components.losses import refuse_losses
from pulumi_resource_kube.helm.hooks import is_kept
from pulumi_resource_kube.helm.program import helm_program
from pulumi_resource_kube.helm.rendering import capabilities
from pulumi_resource_kube.helm.secrets import redacted, redacting
from pulumi_resource_kube.helm.sources import SOURCE_INPUTS, VALUE_INPUTS, merged_values
from pulumi_resource_kube.helm.templating import is_in_crds_folder
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.manifests.ordering import Identity
from pulumi_resource_kube.manifests.programs import ProgramFailed
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.tasks import meanwhile, side_by_side
from pulumi_resource_kube.model.values import UNKNOWN, Object, has_secret, reveal
from pulumi_resource_kube.model.verbs import PRIVATE_KEY, Registered

CHART_INPUTS = (*SOURCE_INPUTS, *VALUE_INPUTS, "name", "plainHttp", "skipCrds", "includeHooks", "postRenderer")


async def chart(context: ComponentContext) -> list[Registered] | None:
    context.inputs.refuse_secret_names()
    values = await merged_values(context.inputs, context.warn)
    snapshot = Snapshot(context.cluster)
    async with (
        meanwhile(_survey(context, snapshot)) as served,
        helm_program(context.settings, context.operation) as helm,
    ):
        renderer = await ChartRenderer.open(context, helm, values, snapshot, served)
        async with redacting(renderer):
            return await _ChartRun(context, renderer).run()


async def _survey(context: ComponentContext, snapshot: Snapshot) -> Sequence[str]:
    """The cluster's capabilities, if it is the right one. What a chart renders and remembers depends on that.

    What `lookup` read the last time is fetched beside them, since a rendering would ask for it in turn.
    """
    deployed = context.deployed
    children = [child.outputs for child in deployed.children] if deployed else []
    memory = Memory.load(deployed.outputs) if deployed else None
    lookups = memory.surroundings.lookups if memory and memory.surroundings else {}

    async def ask(api: Api) -> list[str]:
        async with (
            meanwhile(capabilities(snapshot, api.operation)) as served,
            meanwhile(snapshot.digests(lookups, api.operation)) as looking_up,
        ):
            await context.run.cluster_guard.verify_component(api, children, is_dry_run=context.request.preview)
            await looking_up
            return await served

    return await context.ask_cluster(ask, decides_objects=True) or ()


class _ChartRun(Struct):
    """One Chart in one run."""

    context: ComponentContext
    renderer: ChartRenderer
    # Why this preview may render something else than the update will.
    preview_gaps: list[str] = field(default_factory=list)
    # Why a chart that fails in this preview may render in the update, though its output is otherwise to be trusted.
    pending_changes: list[str] = field(default_factory=list)
    # The CRDs that it uses and leaves to others, and the UIDs of its objects that have Helm's ownership marks.
    borrowed: dict[Ref, bool] = field(default_factory=dict)
    marked: list[str] = field(default_factory=list)

    async def run(self) -> list[Registered] | None:
        """None if a preview cannot tell all the objects."""
        context = self.context
        if context.request.preview:
            # A plan must allow for the memory that the update will write.
            context.private_outputs = {PRIVATE_KEY: UNKNOWN}
        for warning in self.renderer.files.unused_value_warnings(reveal(self.renderer.values)):
            context.warn(f"{context.request.name}: {warning}")
        earlier = await find_installation(self.renderer)
        if earlier and earlier.memory:
            self.renderer = self.renderer.as_deployed(earlier.memory.digests)
        if not (self.renderer.is_live or context.settings.render_directory):
            memory = earlier.memory if earlier and context.deployed else None
            if memory and self.renderer.has_sources(memory.digests):
                await hold(context)
                return None
            self.preview_gaps.append("the cluster cannot be reached")
        if earlier:
            await self._mark_earlier_objects(earlier)
        try:
            await self._serve_own_crds()
            await self._note_pending_dependencies()
            # Without its CRDs the chart may render something else, or nothing.
            if context.failures or context.is_partly_skipped:
                if not context.failures:
                    context.warn(f"This run leaves out a new CRD of {context.request.name}, so its other objects wait.")
                await hold(context)
                return None
            counts = not context.settings.render_directory and (context.settings.chart_hooks or runs_hooks(context))
            revision = await next_revision(self.renderer, earlier, counts=counts)
        except ProgramFailed as error:
            if not self._may_yet_render(error):
                raise
            failure = await redacted(str(error), self.renderer)
            self._warn_of_gaps(f"So far it does not render, and its objects are not checked: {failure}")
            await hold(context)
            return None
        registered = await self._deploy(revision)
        if self.preview_gaps:
            self._warn_of_gaps("The update may add, change or delete other objects than this preview shows.")
            await hold(context, but=registered)
        return list(registered.values())

    async def _deploy(self, revision: Revision) -> dict[Identity, Registered]:
        context = self.context
        renderer = self.renderer
        context.drawn = [(one.body, other.body) for one, other in revision.drawn]
        objects, hooks = sort_out(revision.manifests, context)
        known = revision.memory.secret_fields if revision.memory else None
        secret_fields = await SecretFields.find(renderer, revision.number, revision.manifests, revision.inputs, known)
        mark = secret_fields.mark
        plan = await self._plan(objects, unknown_where_drawn(mark, revision, context))
        if context.deployed:
            before = context.deployed.objects
            context.run.dropped_by_charts |= {before[each].uid for each in before if each not in plan.children}
        if not self.preview_gaps:
            await refuse_losses(plan, context)
        installation = None
        has_stages = needs_stages(hooks, revision, context)
        if has_stages:
            stages = Stages(context, revision, renderer.release, hooks, has_secret(renderer.values))
            registered, installation = await stages.deploy(plan, mark)
        else:
            note_draws(renderer, revision.manifests, [one for one, _ in revision.drawn], revision.drawn_from, plan)
            registered = await register_children(plan, context)

        if context.request.preview or context.failures or context.is_wholly_skipped:
            return registered
        if context.is_partly_skipped:
            context.private_outputs = private_outputs(revision.memory, revision.draft(renderer.release))
            return registered
        as_rendered = renderer.snapshot
        self.renderer = renderer = renderer.restarted()
        await self._mark([each.outputs for each in registered.values()])
        borrowed = [crd for crd, is_borrowed in self.borrowed.items() if is_borrowed]
        await side_by_side(join_holders(self._api, crd, context) for crd in borrowed)
        if revision.step is not Step.REPEAT:
            # What others have written meanwhile is not deployed, and so must be news to the next run.
            is_others = partial(is_declared_elsewhere, release=renderer.release, own_uids=self.marked)
            await renderer.snapshot.overlook(as_rendered, is_others, renderer.helm.operation)
        has_hooks = has_stages and bool(hooks)
        lasting_objects = lasting_objects_of(plan, context, registered)
        memory = await remember(renderer, revision, lasting_objects, self.marked, installation, has_hooks=has_hooks)
        context.private_outputs = private_outputs(replace(memory, secret_fields=secret_fields))
        return registered

    async def _plan(self, objects: Sequence[Manifest], mark: Mark) -> Plan:
        objects = await without_twins(objects, self.context)
        plan = await plan_children(objects, mark, self.context)
        crds = {}
        for identity, manifest in zip(plan.children, objects, strict=True):
            plan.children[identity] = replace(plan.children[identity], retain_on_delete=is_kept(manifest))
            if is_in_crds_folder(manifest) and manifest.rules.defines:
                crds[identity] = manifest.ref
        are_borrowed = await side_by_side(map(self._borrows, crds.values()))
        return plan.without(set(compress(crds, are_borrowed)))

    async def _borrows(self, crd: Ref) -> bool:
        """Asked once, since the answer changes when this run makes the CRD."""
        if crd not in self.borrowed:
            self.borrowed[crd] = await belongs_to_others(crd, self.context)
            if self.borrowed[crd]:
                self.context.operation.report.info(f"{crd} is not this chart's alone, and is left as it is.")
            elif self._may_adopt(crd):
                await credit_to_release(self._api, crd, self.renderer.release)
        return self.borrowed[crd]

    def _may_adopt(self, crd: Ref) -> bool:
        context = self.context
        is_child = context.deployed and Identity.of(crd) in context.deployed.objects
        return context.settings.upsert and self.renderer.is_live and not (is_child or context.request.preview)

    async def _serve_own_crds(self) -> None:
        """Helm installs the `crds` folder before it renders, so templates find those kinds served."""
        crds = await self.renderer.unserved_crds()
        if not crds:
            return
        self.renderer = self.renderer.serving(crds)
        if not self.context.request.preview:
            await register_children(await self._plan(crds, lambda crd: crd.body), self.context)
            if not (self.context.failures or self.context.is_partly_skipped):
                self.renderer = await self.renderer.once_served(crds)
        elif self.renderer.mentions("APIVersions"):
            # A Helm that reads the cluster believes only that.
            self.renderer = replace(self.renderer, is_live=False)
            if self.renderer.mentions("lookup"):
                self.preview_gaps.append("it is rendered without `lookup` until its CRDs exist")
        else:
            self.pending_changes.append("its CRDs do not exist yet")

    async def _note_pending_dependencies(self) -> None:
        if self.context.request.preview and self.renderer.mentions("APIVersions", "lookup"):
            stored = {each.urn.text for each in await self.context.registrar.stored()}
            if self.renderer.is_live and not stored.issuperset(self.context.registrar.dependencies):
                self.preview_gaps.append("it depends on resources that do not exist yet")
            elif self.context.registrar.dependencies and self.context.run.previews_others():
                self.pending_changes.append("this run may change what it depends on")

    def _may_yet_render(self, error: ProgramFailed) -> bool:
        renderer = self.renderer
        self.preview_gaps += self.pending_changes
        return bool(self.preview_gaps) and renderer.files.may_blame_cluster(
            str(error), reveal(renderer.values), is_offline=not renderer.template.capabilities
        )

    async def _mark_earlier_objects(self, earlier: Installation) -> None:
        self.marked = before = earlier.memory.marked if earlier.memory else []
        objects = earlier.deployed.objects.values()
        if not self.context.request.preview:
            await self._mark([each.outputs for each in objects])
            if not set(self.marked) <= set(before):
                self.renderer = self.renderer.restarted()
        elif (
            self._needs_marks
            and self.renderer.mentions("meta.helm.sh")
            and any(each.uid not in self.marked for each in objects)
        ):
            self.preview_gaps.append("its objects do not have Helm's ownership marks yet")

    async def _mark(self, objects: Sequence[Object]) -> None:
        if self._needs_marks:
            self.marked = await mark_as_released(self._api, objects, self.renderer.release, self.marked)

    @property
    def _needs_marks(self) -> bool:
        """Each costs a request, and only a template that looks an object up can see them."""
        return not self.context.settings.render_directory and self.renderer.mentions("lookup")

    @property
    def _api(self) -> Api:
        return Api(self.context.cluster, self.renderer.helm.operation)

    def _warn_of_gaps(self, outcome: str) -> None:
        name = self.context.request.name
        causes = " and ".join(self.preview_gaps)
        self.context.warn(f"The chart {name} is not fully previewed, because {causes}. {outcome}")
