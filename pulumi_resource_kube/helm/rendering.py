"""Rendering a chart: with the cluster or without, as any revision, with its own values or with others."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from pulumi_resource_kube.cluster.discovery import Shared
from pulumi_resource_kube.cluster.snapshot import Snapshot
from pulumi_resource_kube.helm.actions import Edit, in_values, with_earlier_clock, without_draws
from pulumi_resource_kube.helm.chart_files import ChartFiles
from pulumi_resource_kube.helm.draws import Sample
from pulumi_resource_kube.helm.hooks import events_of, is_test
from pulumi_resource_kube.helm.program import Helm, flag
from pulumi_resource_kube.helm.templating import Template, is_in_crds_folder
from pulumi_resource_kube.manifests.objects import Manifest, read_manifests
from pulumi_resource_kube.manifests.ordering import Identity
from pulumi_resource_kube.manifests.programs import ProgramFailed, run_program
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.tasks import side_by_side
from pulumi_resource_kube.model.values import Object, Opaque, reveal
from pulumi_resource_kube.model.yaml_writer import to_yaml

FIRST_REVISION = 1
# By these a template tells one revision from another.
REVISION_WORDS = ("IsInstall", "IsUpgrade", "Revision")

_AS_INSTALL = '{{ $_ := set .Release "IsInstall" true }}{{ $_ := set .Release "IsUpgrade" false }}'
# Offline, Helm adds the versions that it is given to all that it has ever known. This cuts the list down to the last
# COUNT, for the chart and each subchart. A slice keeps its type, and so its method `Has`.
_ONLY_GIVEN_VERSIONS = """\
{{- define "pulumi-kube.capabilities" }}
{{- $all := .Capabilities }}
{{- $given := slice $all.APIVersions (sub (len $all.APIVersions) COUNT) }}
{{- $_ := set . "Capabilities" (dict "APIVersions" $given "KubeVersion" $all.KubeVersion "HelmVersion" $all.HelmVersion) }}
{{- range .Subcharts }}{{ template "pulumi-kube.capabilities" . }}{{ end }}
{{- end }}
{{- template "pulumi-kube.capabilities" . }}"""  # noqa: E501


class PostRenderer(Struct, frozen=True):
    """We run it ourselves, so that it is the same program under Helm 3 and 4, and can see hooks and CRDs too."""

    command: Sequence[str]
    sees_hooks: bool = True
    sees_tests: bool = True

    def sees(self, manifest: Manifest) -> bool:
        if not events_of(manifest):
            return True
        return self.sees_tests if is_test(manifest) else self.sees_hooks


class Renderer(Opaque, frozen=True, kw_only=True):
    """Any revision but the first is rendered as an upgrade."""

    helm: Helm
    snapshot: Snapshot
    template: Template
    files: ChartFiles
    # With their secret markers.
    values: Object
    # Whether Helm reads the snapshot, which gives it `lookup`. Otherwise it has the template's capabilities.
    is_live: bool
    post_renderer: PostRenderer | None = None
    # Offline, whether templates also see the API versions that only Helm knows of, as in plain `helm template`.
    adds_helms_versions: bool = False
    # Words to take for unmentioned.
    overlooks: frozenset[str] = frozenset()
    # Of the templates, and of those among the values.
    edits: tuple[Edit, ...] = ()
    # By all that each is made from. Copies of this renderer share them.
    _renderings: defaultdict[Hashable, Shared[list[Manifest]]] = field(default_factory=lambda: defaultdict(Shared))

    def mentions(self, *words: str) -> bool:
        return self.files.mention(reveal(self.values), *(set(words) - self.overlooks))

    @property
    def distinct_revisions(self) -> list[int]:
        """An install, and an upgrade if templates can tell the two apart."""
        if self.mentions(*REVISION_WORDS):
            return [FIRST_REVISION, FIRST_REVISION + 1]
        return [FIRST_REVISION]

    async def sample(self, revision: int, beside: int | None = None) -> Sample:
        """The second rendering is of the same revision, or of the one `beside` it."""
        return Sample(*await side_by_side([self.render(revision), self.render(beside or revision, as_second=True)]))

    async def sample_without_lookup(self, revision: int, beside: int | None = None) -> Sample:
        """Where the chart allows, since what `lookup` finds changes once the chart is installed."""
        try:
            # Stored digests were taken with Helm's own API versions, and must come out the same.
            return await replace(self, is_live=False, adds_helms_versions=True).sample(revision, beside)
        except ProgramFailed:
            return await self.sample(revision, beside)

    async def fingerprint_without_draws(self, revision: int) -> str:
        """It tells of a change that shows only inside a random value. Empty if the chart needs real ones."""
        try:
            return (await replace(self, edits=(without_draws,), post_renderer=None).sample(revision)).fingerprint
        except ProgramFailed:
            return ""

    async def could_have_given(self, manifests: Sequence[Manifest]) -> bool:
        """At some revision, with other random values, and whether or not `lookup` had anything to find."""
        manifests = _without_repeats(manifests)
        for revision in self.distinct_revisions:
            for sample in self.sample, self.sample_without_lookup:
                if (await sample(revision, revision_beside(revision))).could_give(manifests):
                    return True
        return False

    async def render(self, revision: int, values: Object | None = None, *, as_second: bool = False) -> list[Manifest]:
        """Asked again, it gives the same, random values too.

        The second of a pair has its own, and sees another time, so that `now` differs between them as those do.
        """
        given: Object = reveal(self.values) if values is None else values
        # In an upgrade Helm asks the cluster about no object, so it is the prelude that tells of an install.
        template = replace(self.template, is_upgrade=self.is_live or revision != FIRST_REVISION)
        prelude = self._prelude(revision)
        edits = list(self.edits)
        if as_second and self.files.read_the_clock(given):
            edits.append(with_earlier_clock)
        for edit in edits:
            given = in_values(edit, given)
        if prelude or edits:
            copy = self.files.edited(self.helm.folder, prelude=prelude, edits=edits)
            template = replace(template, chart=copy)
        cluster = self.snapshot if self.is_live else tuple(template.capabilities)
        way = template.chart, template.is_upgrade, template.skips_schema, repr(self.post_renderer)
        rendering = self._renderings[cluster, way, repr(given), as_second]
        return list(await rendering.get(lambda: self._run(template, given)))

    async def _run(self, template: Template, values: Object) -> list[Manifest]:
        if self.is_live:
            async with self.helm.reading(self.snapshot) as helm:
                manifests = await template.live(helm, values)
        else:
            manifests = await template.offline(self.helm, values)
        return await self._post_render(_without_repeats(manifests))

    def _prelude(self, revision: int) -> str:
        """A template that runs before the chart's own, and sets what Helm has no flag for."""
        prelude = ""
        if revision != FIRST_REVISION and self.mentions("Revision"):
            prelude += f'{{{{ $_ := set .Release "Revision" {revision} }}}}'
        if revision == FIRST_REVISION and self.is_live:
            prelude += _AS_INSTALL
        given = sum(each.startswith("--api-versions=") for each in self.template.capabilities)
        if given and not (self.is_live or self.adds_helms_versions) and self.mentions("APIVersions"):
            prelude += _ONLY_GIVEN_VERSIONS.replace("COUNT", str(given))
        return prelude

    async def _post_render(self, manifests: list[Manifest]) -> list[Manifest]:
        if not self.post_renderer:
            return manifests
        seen = [each for each in manifests if self.post_renderer.sees(each)]
        unseen = [each for each in manifests if not self.post_renderer.sees(each)]
        text = to_yaml(each.body for each in seen)
        async with self.helm.post_renderer_turn:
            output = await run_program("the post-renderer", self.post_renderer.command, self.helm.operation, stdin=text)
        edited = read_manifests(output, "the post-renderer's output", self.template.warn)
        if seen and not edited:
            raise KubeError("the post-renderer wrote no objects. It must write the manifests to its standard output.")
        crds = {each.ref: each.origin for each in seen if is_in_crds_folder(each)}
        return [Manifest(each.body, crds.get(each.ref, each.origin)) for each in edited] + unseen


def revision_beside(revision: int) -> int:
    """For a sample in which the count of upgrades, which is not known, differs as a random value does."""
    return revision if revision == FIRST_REVISION else revision + 1


async def capabilities(snapshot: Snapshot, operation: Operation) -> list[str]:
    """The flags that tell `helm template` what the cluster serves."""
    version, kinds = await snapshot.version_and_kinds(operation)
    return [flag("kube-version", version), *served_flags(kinds)]


def served_flags(kinds: Iterable[Kind]) -> list[str]:
    served = dict.fromkeys(name for kind in kinds for name in (kind.api_version, f"{kind.api_version}/{kind.name}"))
    return [flag("api-versions", name) for name in served]


def _without_repeats(manifests: Sequence[Manifest]) -> list[Manifest]:
    """Subcharts may each bring the same object. Of the CRDs of one name, Helm installs the first whatever they hold."""
    first: dict[tuple[Identity, bool], Manifest] = {}
    distinct = []
    for each in manifests:
        key = Identity.of(each.ref), is_in_crds_folder(each)
        earlier = first.get(key)
        if not earlier or events_of(each) or not (is_in_crds_folder(each) or earlier.body == each.body):
            first.setdefault(key, each)
            distinct.append(each)
    return distinct
