"""A Chart's hooks, as two children: one stage before its objects, and one after them."""

import asyncio
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from pulumi_resource_kube.charts.decision import Step
from pulumi_resource_kube.charts.installation import is_installing, lasting_objects_of
from pulumi_resource_kube.charts.memory import Memory, as_secret
from pulumi_resource_kube.charts.revisions import Revision
from pulumi_resource_kube.charts.stage_inputs import StageInputs
from pulumi_resource_kube.components.children import Mark, Plan, learn_kinds, register_children, stage_identity
from pulumi_resource_kube.components.context import ComponentContext
from pulumi_resource_kube.helm.digests import hash_json
from pulumi_resource_kube.helm.draws import where_drawn
from pulumi_resource_kube.helm.hooks import (
    EVENTS_RUN,
    NO_EVENT,
    events_of,
    events_of_stage,
    in_running_order,
    is_named,
    is_test,
    stored_refs,
)
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.manifests.ordering import Identity
from pulumi_resource_kube.model.annotations import LONGEST_MANAGER_BYTES
from pulumi_resource_kube.model.refs import HOOKS, Kind, Ref, Urn
from pulumi_resource_kube.model.values import UNKNOWN, Object, Secret, reveal
from pulumi_resource_kube.model.verbs import Child, Registered
from pulumi_resource_kube.run.command import engine_command


def runs_hooks(context: ComponentContext) -> bool:
    included = context.inputs.get("includeHooks", bool)
    return not context.settings.render_directory and (context.settings.chart_hooks if included is None else included)


def sort_out(manifests: Sequence[Manifest], context: ComponentContext) -> tuple[list[Manifest], list[Manifest]]:
    """The objects to register, and the hooks to run. What is neither is named, unless Helm would not run it either."""
    is_rendering = bool(context.settings.render_directory)
    events = EVENTS_RUN if runs_hooks(context) else frozenset()
    objects, hooks, not_run = [], [], []
    for manifest in manifests:
        if not events_of(manifest) or (is_rendering and context.inputs.flag("includeHooks") and not is_test(manifest)):
            objects.append(manifest)
        elif events_of(manifest) & events:
            hooks.append(manifest)
        elif skipped := events_of(manifest) & EVENTS_RUN:
            not_run.append(f"{manifest.ref} ({', '.join(sorted(skipped))})")
    if not_run and not context.settings.suppress_helm_hook_warnings:
        way_out = "write them to the folder" if is_rendering else "run them"
        context.warn(
            f"These hooks of {context.request.name} are not run: {', '.join(not_run)}. Set includeHooks to {way_out}."
        )
    return objects, hooks


def needs_stages(hooks: Sequence[Manifest], revision: Revision, context: ComponentContext) -> bool:
    if hooks and revision.is_predecessors:
        context.operation.report.info(
            f"pulumi-kubernetes deployed {context.request.name} without its hooks. They run from its next change on."
        )
        return False
    # A stage that is deleted runs its delete hooks. So it first has to store that it has none any more.
    return bool(hooks or (revision.memory and revision.memory.has_delete_hooks))


def unknown_where_drawn(mark: Mark, revision: Revision, context: ComponentContext) -> Mark:
    """The update draws other values than its preview did, so a plan must not hold it to those."""
    if not _plans_draws(revision, context):
        return mark
    pairs = {one.ref: (one.body, other.body) for one, other in revision.drawn if one.ref == other.ref}

    def marked(manifest: Manifest) -> Object:
        one, other = pairs.get(manifest.ref, ({}, {}))
        return dict(where_drawn(mark(manifest), one, other, lambda path: UNKNOWN))

    return marked


def _plans_draws(revision: Revision, context: ComponentContext) -> bool:
    return bool(context.request.preview and revision.drawn and engine_command().makes_plan)


class Stages(Struct, frozen=True):
    context: ComponentContext
    revision: Revision
    release: str
    hooks: Sequence[Manifest]
    # The fingerprints of the chart's output are secret if any value is.
    is_secret: bool

    async def deploy(self, plan: Plan, mark: Mark) -> tuple[dict[Identity, Registered], str | None]:
        """CRDs and namespaces, the first stage, the other objects, the second stage. Gives the installation too."""
        context = self.context
        bodies = await self._bodies(unknown_where_drawn(mark, self.revision, context))
        hooks = [Manifest(reveal(body)) for body in bodies]
        both = [hook.ref for hook in hooks if Identity.of(hook.ref) in plan.children]

        later = [hook for hook in hooks if events_of(hook) & events_of_stage("post")]
        first = replace(
            self._inputs("pre", bodies),
            also_objects=stored_refs(both),
            lasting_objects=lasting_objects_of(plan, context, {}),
            new_objects=stored_refs(self._new_objects(plan, both)),
            later_hooks=stored_refs(hook.ref for hook in later if is_named(hook)),
            later_prefixes=stored_refs(hook.ref for hook in later if not is_named(hook)),
            pre_delete_hooks=[str(hook.ref) for hook in in_running_order(later, "pre-delete")],
            draft=self._draft(),
        )
        first_stage = self._child("pre", first)
        sweeper = self._sweeper(hooks)
        if note := self._held_hooks_note():
            context.run.failure_notes |= {child.name: note for child in plan.children.values()}
        registered = await register_children(
            plan.after_stages([sweeper, first_stage] if sweeper else [first_stage]), context
        )

        began = reveal(registered[stage_identity(first_stage)].outputs)
        second = replace(
            self._inputs("post", bodies),
            also_objects=stored_refs(both),
            lasting_objects=lasting_objects_of(plan, context, registered),
            first_event=began.get("firstEvent", UNKNOWN),
        )
        after = [each.urn for each in registered.values()]
        await self._register_second(replace(self._child("post", second), depends_on=after))
        return {identity: registered[identity] for identity in plan.children}, began.get("installation")

    async def _register_second(self, stage: Child) -> None:
        """Its hooks wait for a run that deploys all of the revision."""
        context = self.context
        if not context.is_partly_skipped or self.revision.step is Step.REPEAT:
            await context.register(stage)
            return
        if not context.is_wholly_skipped:
            context.warn(f"This run leaves out some of {context.request.name}, so its post hooks wait for the next.")
        if self._stored("post"):
            await context.register(replace(stage, keeps_inputs=True))

    def _child(self, name: str, inputs: StageInputs) -> Child:
        return Child(HOOKS.token(), f"{self.context.prefix}{name}-hooks", inputs.properties())

    def _inputs(self, stage: str, bodies: Sequence[Object]) -> StageInputs:
        """What both stages are told."""
        digests = self.revision.digests
        # The first has the pre-delete hooks too, for an install that never comes to the second.
        events = events_of_stage(stage) | {"pre-delete"}

        def marked(digest: str) -> Secret | str:
            return Secret(digest) if self.is_secret else digest

        return StageInputs(
            stage=stage,
            manager=self._manager,
            release=self.release,
            hooks=[body for body, hook in zip(bodies, self.hooks, strict=True) if events_of(hook) & events],
            chart_output=marked(digests.install),
            upgrade_output=marked(digests.upgrade),
            sources=marked(digests.sources) if digests.is_random else None,
            rendering=None if self.revision.step is Step.TAKE_OVER else self._rendering(),
            event=self._event(stage),
            earlier_objects=self._stored(stage).get("objects", []),
            installs_again=self._installs_again(),
        )

    def _sweeper(self, hooks: Sequence[Manifest]) -> Child | None:
        """A stage with no hooks, which is in state before the first can be killed, and so can clear up after it.

        A hook with a name needs none: the next install finds it by that.
        """
        unnamed = [hook.ref for hook in hooks if "pre-install" in events_of(hook) and not is_named(hook)]
        if not (self._stored("generated") or (unnamed and self.revision.earlier is None)):
            return None
        inputs = StageInputs(stage="pre", manager=self._manager, event=NO_EVENT, later_prefixes=stored_refs(unnamed))
        return self._child("generated", inputs)

    def _rendering(self) -> Secret:
        """A digest of all that the revision deploys, with what it drew and looked up."""
        if _plans_draws(self.revision, self.context):
            return Secret(UNKNOWN)
        return Secret(hash_json([each.body for each in self.revision.manifests]))

    def _draft(self) -> Secret | None:
        """Any other chart renders the same again."""
        if _plans_draws(self.revision, self.context):
            return Secret(UNKNOWN)
        draws = self.revision.digests.is_random or self.revision.drawn or self.revision.step is Step.RESUME
        draft = self.revision.draft(self.release) if draws else None
        return as_secret(draft) if draft else None

    def _new_objects(self, plan: Plan, but: Sequence[Ref]) -> list[Ref]:
        known = {*map(Identity.of, but), *(self.context.deployed.objects if self.context.deployed else ())}
        return [
            Ref(Kind.from_token(child.token), identity.namespace or None, identity.name)
            for identity, child in plan.children.items()
            if identity not in known and not identity.rules.is_groundwork
        ]

    def _stored(self, stage: str) -> Object:
        deployed = self.revision.earlier.deployed if self.revision.earlier else self.context.deployed
        found = deployed.stages.get(f"{stage}-hooks") if deployed else None
        return reveal(found.outputs) if found else {}

    def _installs_again(self) -> bool:
        """The objects are gone, or an install that never finished has drawn other values for its hooks."""
        deployed = self.context.deployed
        if deployed is None:
            return False
        if self.revision.earlier is None and Memory.load(deployed.outputs):
            return True
        return is_installing(deployed) and any(events_of(one) for one, _ in self.revision.drawn)

    def _event(self, stage: str) -> str | None:
        """None for a chart that this stack has not installed."""
        earlier = self.revision.earlier
        if earlier is None:
            return None
        event = "upgrade" if self.revision.is_upgrade else NO_EVENT
        if stored := self._stored(stage):
            return str(stored.get("unfinished", event))
        if earlier.memory:
            return event
        # If there is a first stage, the run that made it never reached the second.
        return str(self._stored("pre").get("firstEvent", "upgrade"))

    async def _bodies(self, mark: Mark) -> list[Object]:
        """The hooks as they will be run: in their namespaces, with secret markers, and through the transforms."""
        context = self.context
        facts = await learn_kinds(self.hooks, context)
        namespace = context.default_namespace

        async def transformed(hook: Manifest) -> Object:
            hook.check_types()
            name = context.prefix + hook.placed(namespace, facts[hook.kind].namespaced).ref.id
            body = Manifest(mark(hook), hook.origin).placed(namespace, facts[hook.kind].namespaced).body
            child = Child(hook.kind.token(), name, _with_secret_data(body))
            edited = await context.registrar.transformed(context.urn, child)
            return _with_secret_data({key: body[key] for key in ("apiVersion", "kind")} | edited)

        return await asyncio.gather(*map(transformed, self.hooks))

    @property
    def _manager(self) -> str:
        urn = Urn.parse(self.context.urn)
        name = f"pulumi-kube/{urn.project}/{urn.stack}/{urn.name}-hooks"
        return name.encode()[:LONGEST_MANAGER_BYTES].decode(errors="ignore")

    def _held_hooks_note(self) -> str | None:
        """For an object that does not become ready, and so keeps the second stage from being written."""
        held = [str(hook.ref) for hook in self.hooks if events_of(hook) & {"post-install", "post-upgrade"}]
        if not held or self.context.inputs.flag("skipAwait"):
            return None
        return (
            f"These hooks of {self.context.request.name} are held back until all its objects are ready: "
            f"{', '.join(held)}. If the objects need one of them to become ready, set skipAwait on the Chart."
        )


def _with_secret_data(body: Object) -> Object:
    return body | {key: Secret(reveal(body[key])) for key in rules_of(body).secret_fields if key in body}
