"""A Release's Check and Diff, which need the chart but no cluster."""

from pulumi_resource_kube.cluster.cluster import Cluster
from pulumi_resource_kube.components.helm.release_inputs import release_difference, release_name, validate
from pulumi_resource_kube.helm.charts import (
    SOURCE_INPUTS,
    VALUE_INPUTS,
    ChartSource,
    fetch_chart,
    inspect_chart,
    merged_values,
)
from pulumi_resource_kube.helm.program import helm_program
from pulumi_resource_kube.manifests.programs import ProgramFailed
from pulumi_resource_kube.manifests.sources import local_path
from pulumi_resource_kube.manifests.yaml_writer import to_yaml
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.inputs import Inputs
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.values import UNKNOWN, Object, Secret, dig, has_unknown, opened, reveal
from pulumi_resource_kube.model.verbs import (
    ChangeRequest,
    CheckRequest,
    Difference,
)

UNKNOWN_OUTPUTS = {"status": UNKNOWN, "resourceNames": UNKNOWN}

_PUBLISHED = "sha256:published"


class DeclaredReleases:
    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self._cluster = cluster
        self._settings = settings

    async def check(self, request: CheckRequest, operation: Operation) -> Object:
        given = Inputs(request.inputs)
        validate(given)
        if not request.old_inputs:
            given.refuse_secret_names()
        checked = {key: value for key, value in request.inputs.items() if key not in VALUE_INPUTS and value is not None}
        checked["name"] = release_name(request)
        checked["namespace"] = reveal(checked.get("namespace")) or await self._default_namespace()
        files_unknown = has_unknown(request.inputs.get("valueYamlFiles"))
        if files_unknown or reveal(request.inputs.get("values")) is UNKNOWN:
            checked["values"] = UNKNOWN
        else:
            checked["values"] = await merged_values(given, operation.report.warn)
        if isinstance(options := opened(checked.get("repositoryOpts")), dict) and options.get("password"):
            checked["repositoryOpts"] = options | {"password": Secret(reveal(options["password"]))}
        if has_unknown([checked.get(name) for name in SOURCE_INPUTS]):
            return checked | {"version": checked.get("version") or UNKNOWN, "checksum": UNKNOWN}
        return checked | await self._pinned(Inputs(checked), request.old_inputs, operation)

    async def diff(self, request: ChangeRequest, operation: Operation) -> Difference:
        unfinished = dig(reveal(request.old_outputs), "status", "status") != "deployed" or self._settings.always_render
        return release_difference(request.old_inputs, request.inputs, unfinished=unfinished)

    async def _default_namespace(self) -> str:
        return await self._cluster.default_namespace()

    async def _pinned(self, inputs: Inputs, old: Object, operation: Operation) -> Object:
        """The version that the update will install, and the checksum of a chart that can change under one version."""
        source = ChartSource.of(inputs)
        lints = not has_unknown([inputs.marked.get("lint"), inputs.marked["values"]]) and inputs.flag("lint")
        unchanged = all(reveal(old.get(name)) == reveal(inputs.marked.get(name)) for name in SOURCE_INPUTS)
        # An imported release names its chart but not where that is, which matters only once it is to be upgraded.
        is_imported = old.get("checksum") in (None, _PUBLISHED) and old.get("values") == inputs.marked["values"]
        can_be_edited = source.is_local and (local_path(source.chart).exists() or not is_imported)
        if unchanged and source.version and not (can_be_edited or lints):
            return {"checksum": _PUBLISHED}
        async with helm_program(self._settings, operation) as helm:
            chart = await fetch_chart(source, helm)
            facts = await inspect_chart(chart, helm)
            if lints:
                try:
                    values = to_yaml([inputs.get("values", dict)])
                    await helm.run("lint", "--quiet", "--values=-", on=[str(chart)], stdin=values)
                except ProgramFailed as error:
                    raise KubeError(f"{error}\n{error.output}") from None
        return {"version": facts.version, "checksum": f"sha256:{facts.checksum}" if source.is_local else _PUBLISHED}
