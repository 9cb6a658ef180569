"""Which revision of a Chart a run deploys, and what the Chart remembers to tell that.

Helm makes a revision whenever it is asked to. A Chart makes one only when its output changes, and otherwise deploys the
last one again, with what that drew at random and whatever it rendered before its own objects existed.
"""

import json
from collections.abc import Awaitable, Callable, Sequence

from msgspec import Struct, to_builtins
from msgspec.structs import asdict, replace

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.components.context import chosen_prefix
from pulumi_resource_kube.components.deployed import Deployed, components_of, deployed_as
from pulumi_resource_kube.components.rendering import FIRST_REVISION, Renderer, Sample
from pulumi_resource_kube.helm.draws import NotStored, has_same_data, with_stored_draws
from pulumi_resource_kube.helm.hooks import DELETE_EVENTS, events_of, first_existing, is_kept, stored_refs
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.manifests.ordering import Identity
from pulumi_resource_kube.manifests.programs import ProgramFailed
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.values import Object, Opaque, Secret, reveal
from pulumi_resource_kube.model.verbs import PRIVATE_KEY, STATE_FORMAT
from pulumi_resource_kube.schema.builtin import is_builtin

_WITNESSES = 3


class Digests(Struct, frozen=True):
    """Of the output without `lookup` and without random values, and of what it is made from."""

    install: str
    upgrade: str
    sources: str
    is_random: bool

    def same_chart(self, other: "Digests") -> bool:
        # A change may hide inside something random, such as a certificate's host name.
        hidden = self.is_random and self.sources != other.sources
        return (self.install, self.upgrade) == (other.install, other.upgrade) and not hidden


class Memory(Struct, frozen=True, kw_only=True):
    """One secret among the component's outputs, written when a run has deployed all of it."""

    release: str
    revision: int
    digests: Digests
    # The fingerprint of a rendering with `lookup`, made once the revision was deployed.
    rendering: str
    # Which of the deployed objects that rendering gave again, and the others in full.
    reproduced: list[str]
    kept: list[Object]
    witnesses: list[Object]
    # The UIDs of the objects that have Helm's ownership marks.
    marked: list[str]
    has_delete_hooks: bool
    is_predecessors: bool

    @classmethod
    def load(cls, outputs: Object) -> "Memory | None":
        if not (private := reveal(outputs.get(PRIVATE_KEY))):
            return None
        if private["format"] > STATE_FORMAT:
            raise KubeError("a newer version of this provider deployed this chart. Upgrade the provider.")
        fields = json.loads(private["chart"])
        return cls(**fields | {"digests": Digests(**fields["digests"])})

    def outputs(self) -> Object:
        return {PRIVATE_KEY: {"format": STATE_FORMAT, "chart": Secret(json.dumps(to_builtins(self), sort_keys=True))}}


class Installation(Struct, frozen=True):
    """A chart whose objects are in the cluster. It has no memory until this version has deployed all of it."""

    deployed: Deployed
    memory: Memory | None

    @property
    def is_predecessors(self) -> bool:
        """pulumi-kubernetes deployed it, which runs no hooks."""
        if self.memory:
            return self.memory.is_predecessors
        return not self.deployed.stages and any("__inputs" in each.outputs for each in self.deployed.children)


class Revision(Opaque, frozen=True):
    number: int
    manifests: list[Manifest]
    digests: Digests
    # None for an install.
    earlier: Installation | None
    # The chart's own output has changed, which calls for upgrade hooks. What `lookup` finds does not count.
    is_upgrade: bool = False
    # A rendering with `lookup` that deploying cannot change, if one is at hand.
    settled: Sample | None = None

    @property
    def is_predecessors(self) -> bool:
        return bool(self.earlier and self.earlier.is_predecessors and not self.is_upgrade)


async def find_installation(renderer: Renderer) -> Installation | None:
    if not (deployed := renderer.context.deployed or await _moved_here(renderer)):
        return None
    memory = None if _is_installing(deployed) else Memory.load(deployed.outputs)
    if memory and memory.release != renderer.release:
        return None
    refs = [child.ref for child in deployed.objects.values() if not is_kept(Manifest(reveal(child.outputs), ""))]
    witnesses = memory.witnesses if memory else witnesses_among(refs)

    async def exists(api: Api) -> bool:
        return await first_existing(api, witnesses) is not None

    # State may be of another cluster than the provider's is now.
    is_there = await renderer.context.ask_cluster(exists) is not False if witnesses else "resources" in deployed.outputs
    return Installation(deployed, memory) if is_there else None


async def _moved_here(renderer: Renderer) -> Deployed | None:
    """The same release of the same chart under another URN. Construct is not told the aliases of its ancestors."""
    request, stored = renderer.context.request, await renderer.context.registrar.stored()
    for component in components_of(request.token, stored):
        memory = Memory.load(component.outputs())
        is_this_release = memory and memory.witnesses and memory.release == renderer.release
        if memory and is_this_release and memory.digests.sources == sources_of(renderer):
            return deployed_as(component, chosen_prefix(request), stored)
    return None


def witnesses_among(refs: Sequence[Ref]) -> list[Object]:
    """Objects that exist just as long as the chart is installed. Built-in kinds can always be read."""
    lasting = (ref for ref in refs if not (rules := Identity.of(ref).rules).is_groundwork and not rules.removes_itself)
    return stored_refs(sorted(lasting, key=lambda ref: not is_builtin(ref.kind))[:_WITNESSES])


def sources_of(renderer: Renderer) -> str:
    post_renderer = renderer.context.inputs.get("postRenderer", dict)
    return renderer.files.digest(reveal(renderer.values) | {"": [post_renderer, renderer.template.skip_crds]})


async def next_revision(renderer: Renderer, earlier: Installation | None, *, counts: bool) -> Revision:
    """Unless it `counts` revisions, a chart is always rendered as at its install."""
    install = await renderer.sample_without_lookup(FIRST_REVISION)
    upgrade = install
    if counts and renderer.mentions("IsInstall", "IsUpgrade", "Revision"):
        upgrade = await _or_nothing(renderer.sample_without_lookup, FIRST_REVISION + 1)
    digests = Digests(
        install.fingerprint, upgrade.fingerprint, sources_of(renderer), install.is_random or upgrade.is_random
    )

    async def sample(revision: int) -> Sample:
        first = await renderer.render(revision)
        is_plain = not digests.is_random and Sample(first, first).fingerprint in (digests.install, digests.upgrade)
        return Sample(first, first if is_plain else await renderer.render(revision))

    async def anew(number: int, *, is_upgrade: bool = False) -> Revision:
        rendered = await sample(number)
        settled = None if renderer.mentions("lookup") else rendered
        return Revision(number, rendered.first, digests, earlier, is_upgrade, settled)

    if earlier is None:
        return await anew(FIRST_REVISION)
    if (memory := earlier.memory) is None:
        return await _taken_over(renderer, await anew(FIRST_REVISION), install)
    following = memory.revision + 1 if counts else FIRST_REVISION
    if not digests.same_chart(memory.digests):
        return await anew(following, is_upgrade=True)
    now = await _or_nothing(sample, memory.revision)
    if now.fingerprint != memory.rendering:
        return await anew(following)
    manifests = [each for each in now.first if _key(each) in memory.reproduced]
    manifests += [Manifest(each["body"], each["origin"]) for each in memory.kept]
    return Revision(memory.revision, manifests, digests, earlier, settled=now)


async def remember(
    renderer: Renderer, revision: Revision, witnesses: list[Object], marked: list[str], *, has_hooks: bool
) -> Memory:
    """Once the revision is deployed, so that `lookup` finds what the next run will."""
    now = revision.settled or await _or_nothing(renderer.sample, revision.number)
    steady = {_key(one): one.body for one, other in now.pairs if one.body == other.body}
    kept = [each for each in revision.manifests if steady.get(_key(each)) != each.body]
    kept_keys = set(map(_key, kept))
    return Memory(
        release=renderer.release,
        revision=revision.number,
        digests=revision.digests,
        rendering=now.fingerprint,
        reproduced=sorted(set(map(_key, revision.manifests)) - kept_keys),
        kept=[asdict(each) for each in revision.manifests if _key(each) in kept_keys],
        witnesses=witnesses,
        marked=marked,
        has_delete_hooks=has_hooks and any(events_of(each) & DELETE_EVENTS for each in revision.manifests),
        is_predecessors=revision.is_predecessors,
    )


async def _taken_over(renderer: Renderer, revision: Revision, offline: Sample) -> Revision:
    """With no memory, the objects stay as at an install, and their stored outputs give what was drawn."""
    assert revision.earlier is not None
    deployed = revision.earlier.deployed
    objects = [each for each in revision.manifests if not events_of(each)]
    hooks = [each for each in revision.manifests if events_of(each)]
    # Stages that exist can tell for themselves whether the chart has changed, and if it has, they upgrade it.
    if deployed.stages and not _is_installing(deployed) and revision.digests.upgrade != revision.digests.install:
        hooks = [each for each in await renderer.render(FIRST_REVISION + 1) if events_of(each)]
    if revision.digests.is_random:
        objects = _with_earlier_draws(objects, offline, deployed, renderer.template.namespace)
    return replace(revision, manifests=objects + hooks)


def _with_earlier_draws(objects: list[Manifest], sample: Sample, deployed: Deployed, namespace: str) -> list[Manifest]:
    """All of them or none, since a certificate belongs with its key, and a checksum with what it covers."""
    twins = {one.ref: (one.body, other.body) for one, other in sample.pairs}
    restored = []
    for manifest in objects:
        identity = Identity.of(manifest.ref)
        places = identity, identity._replace(namespace=namespace), identity._replace(namespace="")
        stored: Object = next(
            (reveal(deployed.objects[each].outputs) for each in places if each in deployed.objects), {}
        )
        one, other = twins.get(manifest.ref, (manifest.body, manifest.body))
        try:
            body = with_stored_draws(manifest.body, one, other, stored)
        except NotStored:
            return objects
        if stored and not has_same_data(body, one, other, stored):
            return objects
        restored.append(Manifest(body, manifest.origin))
    return restored


def _is_installing(deployed: Deployed) -> bool:
    """Whether the last run stopped between the install's first hooks and its last."""
    stages = {name: reveal(stage.outputs) for name, stage in deployed.stages.items()}
    if any(stage.get("unfinished") == "install" for stage in stages.values()):
        return True
    return len(stages) == 1 and stages.get("pre-hooks", {}).get("firstEvent") == "install"


async def _or_nothing(sample: Callable[[int], Awaitable[Sample]], revision: int) -> Sample:
    """A chart may refuse to be upgraded, or installed over its own objects. That fails only a run that needs it."""
    try:
        return await sample(revision)
    except ProgramFailed:
        return Sample([], [])


def _key(manifest: Manifest) -> str:
    return " ".join([*Identity.of(manifest.ref), *sorted(events_of(manifest))])
