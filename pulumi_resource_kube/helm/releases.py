"""Helm's own commands on one release in the cluster."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pulumi_resource_kube.helm.program import Helm, flag
from pulumi_resource_kube.manifests.objects import Manifest, read_manifests
from pulumi_resource_kube.manifests.programs import ProgramFailed, find_program
from pulumi_resource_kube.manifests.yaml_writer import to_yaml
from pulumi_resource_kube.model.inputs import Inputs
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.schema.builtin import builtin_scope

DEFAULT_TIMEOUT_SECONDS = 300

_STATUS_FIELDS = ("name", "namespace", "revision", "status", "chart", "version", "appVersion")
_NOT_FOUND = "release: not found"


@dataclass(frozen=True, slots=True)
class ReleaseClient:
    helm: Helm
    namespace: str
    name: str

    @property
    def id(self) -> str:
        return f"{self.namespace}/{self.name}"

    async def status(self) -> Object | None:
        """None if there is no such release."""
        try:
            metadata = json.loads(await self._get("metadata", "--output=json"))
        except ProgramFailed as error:
            if str(error).endswith(_NOT_FOUND):
                return None
            raise
        return {key: metadata.get(key) for key in _STATUS_FIELDS}

    async def first_deployed(self) -> str | None:
        """A release has no UID. This survives upgrades and rollbacks, and is new for each install."""
        namespace = flag("namespace", self.namespace)
        try:
            status = json.loads(
                await self.helm.run("status", namespace, "--output=json", on=[self.name], limited=False)
            )
        except ProgramFailed as error:
            if str(error).endswith(_NOT_FOUND):
                return None
            raise
        return str(status["info"]["first_deployed"])

    async def values(self) -> Object:
        return json.loads(await self._get("values", "--output=json")) or {}

    async def resource_names(self) -> dict[str, list[str]]:
        manifests = read_manifests(await self._get("manifest"), f"the manifest of the release {self.id}")
        return resource_names(manifests, self.namespace)

    async def install(self, chart: Path, inputs: Inputs) -> None:
        await self._deploy("install", chart, inputs, flag("replace", inputs.flag("replace")))

    async def upgrade(self, chart: Path, inputs: Inputs) -> None:
        is_helm_3 = self.helm.major < 4
        flags = [
            "--install",
            # Left to itself, Helm reuses the last values whenever it is given none.
            "--reuse-values" if inputs.flag("reuseValues") and not inputs.flag("resetValues") else "--reset-values",
            f"--history-max={inputs.get('maxHistory', int) or 0}",
            flag("cleanup-on-fail", inputs.flag("cleanupOnFail")),
            flag("recreate-pods", is_helm_3 and inputs.flag("recreatePods")),
        ]
        if inputs.flag("forceUpdate"):
            flags += ["--force"] if is_helm_3 else ["--force-replace", "--server-side=false"]
        if inputs.flag("recreatePods") and not is_helm_3:
            self.helm.operation.report.warn("Helm 4 has nothing like recreatePods, so it has no effect.")
        await self._deploy("upgrade", chart, inputs, *flags)

    async def uninstall(self, inputs: Inputs) -> None:
        await self.helm.run("uninstall", "--ignore-not-found", *self._flags(inputs), on=[self.name], limited=False)

    async def _deploy(self, verb: str, chart: Path, inputs: Inputs, *own_flags: str) -> None:
        flags = [
            *own_flags,
            *self._flags(inputs),
            flag("atomic" if self.helm.major < 4 else "rollback-on-failure", inputs.flag("atomic")),
            flag("wait-for-jobs", inputs.flag("waitForJobs")),
            flag("create-namespace", inputs.flag("createNamespace")),
            flag("skip-crds", inputs.flag("skipCrds")),
            flag("disable-openapi-validation", inputs.flag("disableOpenapiValidation")),
            flag("render-subchart-notes", inputs.flag("renderSubchartNotes")),
            flag("description", inputs.text("description")),
        ]
        helm, values = post_rendering(self.helm, inputs), to_yaml([inputs.get("values", dict) or {}])
        await helm.run(verb, *flags, "--values=-", on=[self.name, str(chart)], stdin=values, limited=False)

    def _flags(self, inputs: Inputs) -> list[str]:
        """Helm keeps to the timeout itself, and may need longer than that to roll back."""
        timeout = self.helm.operation.chosen_timeout or inputs.get("timeout", int) or DEFAULT_TIMEOUT_SECONDS
        waits = inputs.flag("atomic") or not inputs.flag("skipAwait")
        return [
            flag("namespace", self.namespace),
            flag("timeout", f"{timeout:.0f}s"),
            # Only the older of Helm 4's two strategies heeds waitForJobs.
            flag("wait", waits and (self.helm.major < 4 or "legacy")),
            flag("no-hooks", inputs.flag("disableWebhooks") or inputs.flag("disableCRDHooks")),
        ]

    async def _get(self, what: str, *flags: str) -> str:
        return await self.helm.run(
            f"get {what}", flag("namespace", self.namespace), *flags, on=[self.name], limited=False
        )


def post_rendering(helm: Helm, inputs: Inputs) -> Helm:
    command = inputs.text("postrender")
    return helm.with_post_renderer(find_program(command, "Give postrender an executable's path.")) if command else helm


def resource_names(manifests: Iterable[Manifest], namespace: str) -> dict[str, list[str]]:
    names = defaultdict(list)
    for manifest in manifests:
        kind, ref = manifest.kind, manifest.ref
        id = ref.name if builtin_scope(kind) is False else f"{ref.namespace or namespace}/{ref.name}"
        names[f"{kind.name}{'.' * bool(kind.group)}{kind.group}/{kind.api_version}"].append(id)
    return {key: sorted(ids) for key, ids in names.items()}
