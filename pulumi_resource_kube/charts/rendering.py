"""A Chart's renderer: its inputs, their digest, and the kinds that its own CRDs add."""

import contextlib
from collections.abc import Awaitable, Collection, Iterable, Sequence

from msgspec.structs import replace

from pulumi_resource_kube.charts.memory import Digests, Surroundings
from pulumi_resource_kube.cluster.api import SCHEMA_LAG_PAUSES
from pulumi_resource_kube.cluster.snapshot import Snapshot
from pulumi_resource_kube.components.context import ComponentContext
from pulumi_resource_kube.helm.chart_files import ChartFiles
from pulumi_resource_kube.helm.digests import hash_json
from pulumi_resource_kube.helm.draws import Sample
from pulumi_resource_kube.helm.program import Helm
from pulumi_resource_kube.helm.rendering import FIRST_REVISION, REVISION_WORDS, PostRenderer, Renderer, served_flags
from pulumi_resource_kube.helm.sources import ChartSource, fetch_chart
from pulumi_resource_kube.helm.templating import Template, is_in_crds_folder
from pulumi_resource_kube.kinds.catalog import definition_in
from pulumi_resource_kube.manifests.objects import Manifest, read_manifests
from pulumi_resource_kube.manifests.programs import ProgramFailed, find_program
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import Object, reveal


class ChartRenderer(Renderer, frozen=True, kw_only=True):
    """Made from a Chart's inputs. With a cluster, the template has its capabilities."""

    context: ComponentContext
    # Of the way to render, which stored digests depend on.
    version: int = 2

    @classmethod
    async def open(
        cls, context: ComponentContext, helm: Helm, values: Object, snapshot: Snapshot, served: Awaitable[Sequence[str]]
    ) -> "ChartRenderer":
        """`served` gives the snapshot's capabilities, or nothing without a cluster."""
        inputs = context.inputs
        post_renderer = _post_renderer(context)
        chart = await fetch_chart(ChartSource.of(inputs), helm)
        files = await ChartFiles.read(chart, helm)
        template = Template(
            chart,
            inputs.text("name") or context.request.name,
            context.default_namespace,
            inputs.flag("skipCrds"),
            context.operation.report.warn_once,
            await served,
        )
        return cls(
            context=context,
            helm=helm,
            snapshot=snapshot,
            template=template,
            files=files,
            values=values,
            is_live=bool(template.capabilities),
            post_renderer=post_renderer,
        )

    @property
    def release(self) -> str:
        return f"{self.template.namespace}/{self.template.name}"

    @property
    def sources(self) -> str:
        """A digest of the files and values that can reach the output."""
        return str(self.files.digest(self._given))

    @property
    def indirect_values(self) -> str:
        """A digest of the values that reach the output and that `sources` leaves out."""
        return hash_json(self.files.indirect_values(reveal(self.values)))

    @property
    def tells_time(self) -> bool:
        return self.files.read_the_clock(reveal(self.values)) or self.mentions("ago", "durationRound")

    def has_sources(self, digests: Digests) -> bool:
        return self.files.has_digest(self._given, digests.files or digests.sources)

    def as_deployed(self, digests: Digests) -> "ChartRenderer":
        files = self.files.as_deployed(self._given, digests.files, self.helm.folder)
        return replace(self, files=files, template=replace(self.template, chart=files.path))

    @property
    def _given(self) -> Object:
        post_renderer = self.context.inputs.get("postRenderer", dict)
        return dict(reveal(self.values)) | {"": [post_renderer, self.template.skip_crds]}

    def restarted(self) -> "ChartRenderer":
        """For after a write: with a new snapshot, and a new deadline, since waits may have used up the first."""
        helm = replace(self.helm, operation=self.helm.operation.restarted())
        return replace(self, helm=helm, snapshot=Snapshot(self.context.cluster))

    async def surroundings(self) -> Surroundings:
        """Of the renderings so far."""
        return Surroundings(self.helm.version, await self.snapshot.digests(self.snapshot.read, self.helm.operation))

    async def is_in(self, earlier: Surroundings) -> bool:
        """Whether this is the same Helm, and would find the same."""
        found = await self.context.ask_cluster(
            lambda _: self.snapshot.digests(earlier.lookups, self.helm.operation), decides_objects=True
        )
        return earlier == Surroundings(self.helm.version, found or {})

    async def drawn_from(self, sample: Sample) -> str:
        """A digest of what others' objects put in the output, random values included. Empty if they cannot hide there.

        A run that fails has written some of the chart's own objects, so it is taken from an install that finds none.
        """
        if not (sample.is_random and self.snapshot.read):
            return ""
        own = (each.placed(self.template.namespace).ref for each in sample.first)
        others = await self.snapshot.without(own, self.helm.operation)
        return await replace(self, snapshot=others).fingerprint_without_draws(FIRST_REVISION) if others else ""

    def as_first_version(self) -> "ChartRenderer | None":
        """It gave a post-renderer every hook, and did not see all that `tpl` reads. None if that changes nothing."""
        post_renderer = self.post_renderer and PostRenderer(self.post_renderer.command)
        overlooks = self.files.unseen_by_first_version(reveal(self.values), REVISION_WORDS)
        if post_renderer == self.post_renderer and not overlooks:
            return None
        return replace(self, version=1, post_renderer=post_renderer, overlooks=overlooks)

    async def unserved_crds(self) -> list[Manifest]:
        """Those of the `crds` folders that the cluster lacks, if a template may ask for them."""
        may_ask = self.is_live and self.mentions("APIVersions", "lookup")
        if self.template.skip_crds or not (may_ask and self.files.crd_files):
            return []
        written: list[Manifest] = []
        for path, text in self.files.crd_files.items():
            # Helm may never read the file: .helmignore can list it, or its subchart can be turned off.
            with contextlib.suppress(KubeError):
                written += read_manifests(text, str(path))
        if not any(map(self._is_unserved, written)):
            return []
        # Only Helm can tell which subcharts are turned on.
        try:
            rendered = await replace(self.serving(written), is_live=False).render(FIRST_REVISION)
        except ProgramFailed:
            rendered = await self.render(FIRST_REVISION)  # The chart needs `lookup`.
        return [each for each in rendered if is_in_crds_folder(each) and self._is_unserved(each)]

    def serving(self, crds: Iterable[Manifest]) -> "ChartRenderer":
        added = [*self.template.capabilities, *(served for crd in crds for served in served_flags(_kinds_in(crd)))]
        return replace(self, template=replace(self.template, capabilities=added))

    async def once_served(self, crds: Sequence[Manifest]) -> "ChartRenderer":
        """Discovery trails a new CRD by a moment, and a snapshot keeps what it has missed."""
        for pause in 0, *SCHEMA_LAG_PAUSES:
            await self.helm.operation.pause(pause)
            renderer = self.restarted()
            _, served = await renderer.snapshot.version_and_kinds(renderer.helm.operation)
            if not any(set(_kinds_in(crd)).isdisjoint(served) for crd in crds):
                break
        return renderer

    def not_serving(self, flags: Collection[str]) -> "ChartRenderer":
        left = [each for each in self.template.capabilities if each not in flags]
        return replace(self, template=replace(self.template, capabilities=left))

    def capabilities_added_by(self, manifests: Iterable[Manifest]) -> list[str]:
        """Those that a template may ask for, and that the cluster lacked when this run began."""
        if not self.mentions("APIVersions"):
            return []
        added = {served for each in manifests for served in served_flags(_kinds_in(each))}
        return sorted(added.difference(self.template.capabilities))

    def _is_unserved(self, crd: Manifest) -> bool:
        served = set(self.template.capabilities)
        kinds = _kinds_in(crd)
        return bool(kinds) and not any(served.issuperset(served_flags([kind])) for kind in kinds)


def _kinds_in(crd: Manifest) -> list[Kind]:
    defined = definition_in(crd.body)
    if not defined:
        return []
    group, name = defined.group_kind
    return [Kind(group, version, name) for version in defined.versions]


def _post_renderer(context: ComponentContext) -> PostRenderer | None:
    options = context.inputs.group("postRenderer", ("command", "args"))
    if not options.marked:
        return None
    options.refuse_secret("args", "Let the program read it from a variable or a file.")
    command = options.required("command", "a program that edits manifests")
    program = find_program(command, "Give postRenderer.command an executable's path, and args the rest.")
    words = [program, *options.items("args", str)]
    if context.settings.chart_hooks:
        return PostRenderer(words)
    # Programs that were written for pulumi-kubernetes have never been given a hook, so they get none that is dropped.
    return PostRenderer(words, sees_hooks=context.inputs.flag("includeHooks"), sees_tests=False)
