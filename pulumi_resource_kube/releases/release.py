"""A Release without a cluster: Check, Diff, and the file that it is rendered to under `renderYamlToDirectory`."""

from collections.abc import Iterable

from msgspec.structs import replace

from pulumi_resource_kube.helm.chart_files import ChartFiles
from pulumi_resource_kube.helm.hooks import events_of, is_test
from pulumi_resource_kube.helm.program import helm_program
from pulumi_resource_kube.helm.rendering import FIRST_REVISION
from pulumi_resource_kube.helm.secrets import redacted, redacting
from pulumi_resource_kube.helm.sources import (
    SOURCE_INPUTS,
    VALUE_INPUTS,
    ChartSource,
    Download,
    fetch_chart,
    identify_chart,
    merged_values,
)
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.manifests.programs import ProgramFailed
from pulumi_resource_kube.manifests.sources import local_path
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.inputs import Inputs
from pulumi_resource_kube.model.refs import RELEASE, Ref
from pulumi_resource_kube.model.tasks import meanwhile
from pulumi_resource_kube.model.values import UNKNOWN, Object, Secret, dig, has_secret, has_unknown, opened, reveal
from pulumi_resource_kube.model.verbs import (
    PRIVATE_KEY,
    ChangeRequest,
    CheckRequest,
    Created,
    CreateRequest,
    Difference,
    Found,
    StoredRequest,
)
from pulumi_resource_kube.model.yaml_writer import to_yaml
from pulumi_resource_kube.releases.client import HelmRevision, post_rendering, resource_names
from pulumi_resource_kube.releases.inputs import (
    DRIFT,
    PUBLISHED,
    deployed_inputs,
    is_local,
    keeps_last_values,
    release_difference,
    release_name,
    runs_hooks,
    spelled_out,
    validate_inputs,
)
from pulumi_resource_kube.releases.notes import Notes, notes_of
from pulumi_resource_kube.releases.rendering import offline_renderer
from pulumi_resource_kube.resources.files import RenderedFile
from pulumi_resource_kube.resources.resource import Resource
from pulumi_resource_kube.run.state import (
    PREDECESSOR_INPUTS_KEY,
    AddedByHand,
    private_memo,
    remembered_additions,
    remembering,
)

UNKNOWN_OUTPUTS = {"status": UNKNOWN, "resourceNames": UNKNOWN}


class Release(Resource):
    """Check and Diff, which need the chart but no cluster."""

    own_outputs = (PRIVATE_KEY, PREDECESSOR_INPUTS_KEY, "status", "resourceNames", "version")

    async def check(self, request: CheckRequest) -> Object:
        given = Inputs(request.inputs)
        validate_inputs(given)
        if not request.old_inputs:
            given.refuse_secret_names()
        checked = {key: value for key, value in request.inputs.items() if key not in VALUE_INPUTS and value is not None}
        checked["name"] = release_name(request)
        checked["namespace"] = reveal(checked.get("namespace")) or self.api.cluster.default_namespace
        files_unknown = has_unknown(request.inputs.get("valueYamlFiles"))
        if files_unknown or reveal(request.inputs.get("values")) is UNKNOWN:
            checked["values"] = UNKNOWN
        else:
            checked["values"] = await merged_values(given, self.report.warn)
        last_values = request.old_inputs.get("values")
        if self.contacts_cluster and reveal(last_values) and keeps_last_values(checked, self.settings):
            self.report.warn("values is empty, so the release keeps its last values. To drop them, set resetValues.")
            checked["values"] = last_values
        options = opened(checked.get("repositoryOpts"))
        if isinstance(options, dict) and options.get("password"):
            checked["repositoryOpts"] = options | {"password": Secret(reveal(options["password"]))}
        if has_unknown([checked.get(name) for name in SOURCE_INPUTS]):
            return checked | {"version": checked.get("version") or UNKNOWN, "checksum": UNKNOWN}
        return checked | await self._pinned(Inputs(checked), request.old_inputs)

    def diff(self, request: ChangeRequest) -> Difference:
        self.notes.id = request.id
        is_deployed = dig(reveal(request.old_outputs), "status", "status") == "deployed"
        is_unready = bool(private_memo(request.old_outputs).get("unready"))
        unfinished = not is_deployed or is_unready or self.settings.always_render
        is_edited = private_memo(request.old_outputs).get("drifted") and DRIFT[0] not in request.ignore_changes
        added_to = (each for each in added_by_hand(request) if each.fields)
        is_added_to = any(self.settings.is_strict_about_drift(each.is_strict) for each in added_to)
        return release_difference(
            deployed_inputs(request, self.notes),
            request.inputs,
            unfinished=unfinished,
            drifted=is_edited or is_added_to,
            every_input=self.settings.release_inputs_per_operation,
        )

    @property
    def notes(self) -> Notes:
        return notes_of(self.record)

    @property
    def may_hold_data(self) -> bool:
        return True

    def namespace(self, outputs: Object) -> str | None:
        namespace: str | None = reveal(outputs.get("namespace"))
        return namespace

    def outputs_from(self, inputs: Object) -> Object:
        """The outputs that repeat the inputs."""
        shared = {PREDECESSOR_INPUTS_KEY: Secret(spelled_out(reveal(inputs)))} if self.settings.shared_state else {}
        return dict(reveal(inputs)) | shared

    def resource_names(self, objects: Iterable[Manifest], namespace: str) -> Object:
        """pulumi-kubernetes gives a namespace only where the manifest has one."""
        return resource_names(each if self.settings.shared_state else each.placed(namespace) for each in objects)

    def facts(self, revision: HelmRevision, namespace: str) -> Object:
        """The outputs that only Helm's record tells."""
        facts = {"status": revision.status_output, "resourceNames": self.resource_names(revision.objects, namespace)}
        return remembering(facts, firstDeployed=revision.first_deployed)

    async def _pinned(self, inputs: Inputs, old: Object) -> Object:
        """The version that the update will install, and the checksum of a chart that can change under one version."""
        source = ChartSource.of(inputs)
        lints = not has_unknown([inputs.marked.get("lint"), inputs.marked["values"]]) and inputs.flag("lint")
        if self.settings.release_inputs_per_operation:
            lints = lints and bool(old and release_difference(old, old | inputs.marked, unfinished=False).changes)
        unchanged = all(
            (reveal(old.get(key)) or None) == (reveal(inputs.marked.get(key)) or None) for key in SOURCE_INPUTS
        )
        # An imported release names its chart but not where that is, which matters only once it is to be upgraded.
        is_imported = not is_local(old) and old.get("values") == inputs.marked["values"]
        can_be_edited = source.is_local and (local_path(source.chart).exists() or not is_imported)
        if unchanged and source.version and not (can_be_edited or lints):
            return {"checksum": PUBLISHED}
        async with helm_program(self.settings, self.operation) as helm:
            chart = await fetch_chart(source, helm)
            async with meanwhile(identify_chart(chart, helm)) as identifying:
                files = await ChartFiles.read(chart, helm)
                identity = await identifying
            self.notes.chart_name = identity.name
            if lints:
                try:
                    values = to_yaml([inputs.get("values", dict)])
                    await helm.run("lint", "--quiet", "--values=-", on=[str(chart)], stdin=values)
                except ProgramFailed as error:
                    # As `helm lint` renders it.
                    linted = Inputs({"name": "test-release", "namespace": "default", "values": inputs.marked["values"]})
                    renderer = await offline_renderer(helm, self.api.cluster, chart, linted)
                    raise KubeError(await redacted(f"{error}\n{error.output}", renderer)) from None
            if not source.is_local:
                pinned = replace(source, version=identity.version)
                self.notes.download = Download(pinned, chart.name, chart.read_bytes())
                return {"version": identity.version, "checksum": PUBLISHED}
            stored = str(reveal(old.get("checksum")) or "").removeprefix("sha256:")
            return {"version": identity.version, "checksum": f"sha256:{files.checksum(stored)}"}


def added_by_hand(request: ChangeRequest) -> list[AddedByHand]:
    """What the last refresh found, unless the program ignores drift."""
    return [] if DRIFT[0] in request.ignore_changes else remembered_additions(request.old_outputs)


class RenderedRelease(Release, RenderedFile):
    """Its manifests go to one file, and nothing is installed."""

    async def create(self, request: CreateRequest) -> Created:
        if request.preview:
            return Created("", reveal(request.inputs) | UNKNOWN_OUTPUTS)
        inputs = Inputs(request.inputs)
        ref = Ref(RELEASE, inputs.text("namespace"), inputs.text("name"))
        return Created(ref.id, await self._render(ref, inputs))

    async def update(self, request: ChangeRequest) -> Object:
        if request.preview:
            return dict(reveal(request.inputs)) | UNKNOWN_OUTPUTS
        return await self._render(Ref.from_id(RELEASE, request.id), Inputs(request.inputs))

    async def read(self, request: StoredRequest) -> Found | None:
        if not request.outputs:
            raise self.refuse_import()
        if self.directory.has(self.directory.path_of(Ref.from_id(RELEASE, request.id))):
            return Found(request.id, request.inputs, request.outputs)
        outputs = reveal(request.outputs)
        return Found(request.id, request.inputs, outputs | {"status": outputs["status"] | {"status": "missing"}})

    async def delete(self, request: StoredRequest) -> None:
        self.remove_file(self.directory.path_of(Ref.from_id(RELEASE, request.id)), request.outputs)

    async def _render(self, ref: Ref, inputs: Inputs) -> Object:
        namespace = inputs.text("namespace")
        async with helm_program(self.settings, self.operation) as helm:
            chart = await fetch_chart(ChartSource.of(inputs), helm, self.notes.download)
            renderer = await offline_renderer(
                post_rendering(helm, inputs),
                self.api.cluster,
                chart,
                inputs,
                skip_crds=inputs.flag("skipCrds"),
                warn=self.report.warn_once,
            )
            async with redacting(renderer):
                manifests = await renderer.render(FIRST_REVISION)
        no_hooks = not runs_hooks(inputs, "install", self.settings)
        written = [each for each in manifests if not (events_of(each) and (no_hooks or is_test(each)))]
        bodies = [each.placed(namespace).body for each in written]
        private = self.write_file(
            self.directory.path_of(ref), bodies, has_secrets=has_secret(inputs.marked.get("values"))
        )
        status = {"name": ref.name, "namespace": namespace, "status": "deployed", "version": inputs.text("version")}
        names = self.resource_names(written, namespace)
        return self.outputs_from(inputs.marked) | {"status": status, "resourceNames": names} | private
