"""Which revision of a Chart a run deploys, and the renderings that tell whether it has changed since the last.

Helm makes a revision whenever it is asked to. A Chart makes one only when its output changes, and otherwise deploys the
last one again, with what that drew at random and whatever it rendered before its own objects existed.
"""

from collections.abc import Awaitable, Sequence

from msgspec.structs import replace

from pulumi_resource_kube.charts import earlier_draws
from pulumi_resource_kube.charts.decision import Earlier, History, Step, decide
from pulumi_resource_kube.charts.installation import Installation, find_draft
from pulumi_resource_kube.charts.memory import Digests, Draft, Memory, Output, Surroundings
from pulumi_resource_kube.charts.rendering import ChartRenderer
from pulumi_resource_kube.helm.digests import hash_json
from pulumi_resource_kube.helm.draws import Sample
from pulumi_resource_kube.helm.hooks import DELETE_EVENTS, events_of
from pulumi_resource_kube.helm.rendering import FIRST_REVISION
from pulumi_resource_kube.helm.templating import with_blank_entries
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.manifests.programs import ProgramFailed
from pulumi_resource_kube.model.tasks import meanwhile, side_by_side
from pulumi_resource_kube.model.values import Object, Opaque, reveal


class Revision(Opaque, frozen=True):
    number: int
    digests: Digests
    inputs: str
    # None for an install.
    earlier: Installation | None
    step: Step
    # With a sample of what the chart renders in these surroundings, which deploying it may change.
    output: Output
    surroundings: Surroundings
    # The two renderings of each manifest in which this run has drawn a value.
    drawn: Sequence[tuple[Manifest, Manifest]] = ()
    drawn_from: str = ""

    @property
    def manifests(self) -> list[Manifest]:
        return self.output.manifests

    @property
    def memory(self) -> Memory | None:
        """Of the revision before it, or of the one that it repeats."""
        return self.earlier.memory if self.earlier else None

    @property
    def is_upgrade(self) -> bool:
        return self.step is not Step.REPEAT and self.memory is not None

    @property
    def is_predecessors(self) -> bool:
        return bool(self.earlier and self.earlier.is_predecessors and not self.is_upgrade)

    def draft(self, release: str) -> Draft | None:
        if self.step in (Step.REPEAT, Step.TAKE_OVER):
            return None
        return Draft(release, self.number, self.digests, Output(self.manifests, "", {}).pack(), self.drawn_from)


async def next_revision(renderer: ChartRenderer, earlier: Installation | None, *, counts: bool) -> Revision:
    """Unless it `counts` revisions, a chart is always rendered as at its install."""
    memory = earlier.memory if earlier else None
    # Until its next change, a chart is rendered in the way that it was deployed.
    if memory and memory.digests.version == 1 and renderer.has_sources(memory.digests):
        first_version = renderer.as_first_version()
        revision = first_version and await _next_revision(first_version, earlier, counts=counts)
        if revision and revision.step is Step.REPEAT:
            return revision
    return await _next_revision(renderer, earlier, counts=counts)


async def _next_revision(renderer: ChartRenderer, earlier: Installation | None, *, counts: bool) -> Revision:
    memory = earlier.memory if earlier else None
    last = Output.unpack(memory.packed_output) if memory else None
    without_own = renderer.not_serving(memory.own_capabilities if memory else ())
    inputs = _inputs_of(without_own, counts)
    if memory and last and memory.inputs == inputs:
        surroundings = await _rendering_as_before(renderer, memory, last)
        if surroundings:
            digests = replace(memory.digests, indirect_values=renderer.indirect_values)
            return Revision(memory.revision, digests, inputs, earlier, Step.REPEAT, last, surroundings)

    # A change is likely by now, so its revision is rendered meanwhile. The renderer keeps it.
    async with meanwhile(renderer.sample(memory.revision + 1 if memory and counts else FIRST_REVISION)) as likely:
        sampling = [without_own.sample_without_lookup(FIRST_REVISION)]
        if counts and len(renderer.distinct_revisions) > 1:
            sampling.append(_or_nothing(without_own.sample_without_lookup(FIRST_REVISION + 1)))
        samples = await side_by_side(sampling)
        await _or_nothing(likely)
    install, upgrade = samples[0], samples[-1]
    files = renderer.sources
    sources = memory.digests.sources if memory and renderer.has_sources(memory.digests) else files
    is_random = install.is_random or upgrade.is_random
    digests = Digests(
        install.fingerprint, upgrade.fingerprint, sources, is_random, files, renderer.version, renderer.indirect_values
    )

    history = History(is_installed=earlier is not None)
    outdated: list[Manifest] = []
    if memory and last:
        is_current = digests.same_chart(memory.digests)
        if is_current:
            now = await _or_nothing(renderer.sample(memory.revision))
            is_current = now.fingerprint == last.fingerprint
        if is_current and not await _draws_from_the_same(renderer, memory):
            is_current = False
            outdated = last.manifests
        history = replace(history, last=Earlier(memory.revision, is_current))
    deployed = earlier.deployed if earlier else renderer.context.deployed
    draft = find_draft(deployed, renderer.release) if deployed else None
    if draft:
        is_current = digests.same_chart(draft.digests) and await _fits(draft, renderer)
        history = replace(history, draft=Earlier(draft.revision, is_current))

    decision = decide(history, counts=counts)
    if last and decision.step is Step.REPEAT:
        return Revision(decision.number, digests, inputs, earlier, decision.step, last, await renderer.surroundings())

    rendered = await renderer.sample(decision.number)
    if draft and decision.step is Step.RESUME:
        surroundings = await renderer.surroundings()
        output = Output(draft.manifests, rendered.fingerprint, rendered.redrawn)
        return Revision(
            decision.number, digests, inputs, earlier, decision.step, output, surroundings, drawn_from=draft.drawn_from
        )

    drawn_from = await renderer.drawn_from(rendered)
    manifests = None
    if earlier and decision.step is Step.TAKE_OVER and not earlier_draws.is_failed_install(earlier.deployed):
        manifests = await earlier_draws.taken_over(renderer, earlier, rendered.first, digests, install)
    elif earlier:
        manifests = earlier_draws.begun(renderer, earlier.deployed, rendered, install, drawn_from, outdated)
    elif not draft:
        manifests = await earlier_draws.adopted(renderer, rendered, install)
    drawn = []
    if manifests is None:
        manifests = list(map(with_blank_entries, rendered.first))
        drawn = rendered.drawn
    output = Output(manifests, rendered.fingerprint, rendered.redrawn)
    surroundings = await renderer.surroundings()
    return Revision(decision.number, digests, inputs, earlier, decision.step, output, surroundings, drawn, drawn_from)


async def _fits(draft: Draft, renderer: ChartRenderer) -> bool:
    """Whether the draft could be a third rendering. It still can when `lookup` finds the values that it drew."""
    sample = await _or_nothing(renderer.sample(draft.revision))
    if draft.drawn_from and await renderer.drawn_from(sample) not in ("", draft.drawn_from):
        return False
    first, second = (list(map(with_blank_entries, each)) for each in (sample.first, sample.second))
    drafted = draft.manifests
    return len(drafted) == len(first) and Sample(drafted, second).fingerprint == Sample(first, second).fingerprint


async def remember(
    renderer: ChartRenderer,
    revision: Revision,
    lasting_objects: list[Object],
    marked: list[str],
    installation: str | None,
    *,
    has_hooks: bool,
) -> Memory:
    """Once the revision is deployed, so that `lookup` finds what the next run will."""
    output = revision.output
    surroundings = revision.surroundings
    if revision.step is not Step.REPEAT and (
        renderer.capabilities_added_by(revision.manifests) or not await renderer.is_in(surroundings)
    ):
        now = await _or_nothing(renderer.sample(revision.number))
        output = Output(revision.manifests, now.fingerprint, now.redrawn)
        surroundings = await renderer.surroundings()
    without_draws = revision.memory.fingerprint_without_draws if revision.memory else None
    if revision.step is not Step.REPEAT or without_draws is None:
        lookups = surroundings.lookups
        may_hide = output.redrawn and not await renderer.snapshot.has_only(lookups, marked, renderer.helm.operation)
        without_draws = await renderer.fingerprint_without_draws(revision.number) if may_hide else ""
    without_own = renderer.not_serving(revision.memory.own_capabilities if revision.memory else ())
    return Memory(
        release=renderer.release,
        revision=revision.number,
        digests=revision.digests,
        inputs=revision.inputs,
        own_capabilities=without_own.capabilities_added_by(revision.manifests),
        packed_output=output.pack(),
        lasting_objects=lasting_objects,
        marked=marked,
        has_delete_hooks=has_hooks and any(events_of(each) & DELETE_EVENTS for each in revision.manifests),
        is_predecessors=revision.is_predecessors,
        installation=installation,
        surroundings=surroundings,
        fingerprint_without_draws=without_draws,
    )


def _inputs_of(renderer: ChartRenderer, counts: bool) -> str:
    # Other charts add kinds all the time, which is nothing to a chart that never asks for one.
    served = sorted(set(renderer.template.capabilities)) if renderer.mentions("APIVersions") else None
    version = renderer.template.capabilities[:1]
    given = [renderer.files.checksum(), renderer.sources, reveal(renderer.values), served, version, counts]
    return hash_json(given)


async def _rendering_as_before(renderer: ChartRenderer, memory: Memory, last: Output) -> Surroundings | None:
    """For unchanged inputs: the surroundings, if the output is unchanged too. None only calls for a closer look."""
    earlier = memory.surroundings
    # State from an earlier release does not tell what was read, which without `lookup` was nothing.
    if not (earlier or renderer.mentions("lookup")):
        earlier = Surroundings(renderer.helm.version, {})
    # A template may renew what it finds once that is old, as it may a certificate.
    may_expire = earlier and earlier.lookups and renderer.tells_time
    if earlier and not (may_expire or renderer.post_renderer) and await renderer.is_in(earlier):
        return earlier
    try:
        rendered = await renderer.render(memory.revision)
    except ProgramFailed:
        return None
    is_same = Sample.beside(rendered, last.redrawn).fingerprint == last.fingerprint
    return await renderer.surroundings() if is_same and await _draws_from_the_same(renderer, memory) else None


async def _draws_from_the_same(renderer: ChartRenderer, memory: Memory) -> bool:
    """What `lookup` finds may show only inside a random value, as a password does in its salted hash."""
    if not memory.fingerprint_without_draws or (memory.surroundings and await renderer.is_in(memory.surroundings)):
        return True
    return await renderer.fingerprint_without_draws(memory.revision) in ("", memory.fingerprint_without_draws)


async def _or_nothing(sample: Awaitable[Sample]) -> Sample:
    """A chart may refuse to be upgraded, or installed over its own objects. That fails only a run that needs it."""
    try:
        return await sample
    except ProgramFailed:
        return Sample([], [])
