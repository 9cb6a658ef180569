"""A Release under `renderYamlToDirectory`: its manifests go to one file, and nothing is installed."""

from functools import cached_property

from pulumi_resource_kube.apply.directory import SECRETS_IN_CLEAR, ManifestDirectory
from pulumi_resource_kube.components.helm.declared_release import UNKNOWN_OUTPUTS, DeclaredReleases
from pulumi_resource_kube.helm.charts import ChartSource, fetch_chart
from pulumi_resource_kube.helm.hooks import events_of, is_test
from pulumi_resource_kube.helm.program import helm_program
from pulumi_resource_kube.helm.releases import post_rendering, resource_names
from pulumi_resource_kube.helm.templating import Template
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.inputs import Inputs
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import Object, dig, has_secret, reveal
from pulumi_resource_kube.model.verbs import (
    ChangeRequest,
    Created,
    CreateRequest,
    Found,
    StoredRequest,
)
from pulumi_resource_kube.schema.builtin import builtin_scope

_RELEASE = Kind("helm.sh", "v3", "Release")
_PRIVATE_KEY = "__kube"


class RenderedReleases(DeclaredReleases):
    async def create(self, request: CreateRequest, operation: Operation) -> Created:
        if request.preview:
            return Created("", request.inputs | UNKNOWN_OUTPUTS)
        inputs = Inputs(request.inputs)
        ref = Ref(_RELEASE, inputs.text("namespace"), inputs.text("name"))
        return Created(ref.id, await self._render(ref, inputs, operation))

    async def update(self, request: ChangeRequest, operation: Operation) -> Object:
        if request.preview:
            return request.inputs | UNKNOWN_OUTPUTS
        return await self._render(Ref.from_id(_RELEASE, request.id), Inputs(request.inputs), operation)

    async def read(self, request: StoredRequest, operation: Operation) -> Found | None:
        if not request.outputs:
            raise KubeError("nothing can be imported or read while renderYamlToDirectory is set. Use another provider.")
        is_there = self._directory.has(self._directory.path_of(Ref.from_id(_RELEASE, request.id)))
        missing = {"status": reveal(request.outputs["status"]) | {"status": "missing"}}
        return Found(request.id, request.inputs, request.outputs if is_there else request.outputs | missing)

    async def delete(self, request: StoredRequest, operation: Operation) -> None:
        receipt = dig(reveal(request.outputs), _PRIVATE_KEY, "receipt")
        self._directory.remove(self._directory.path_of(Ref.from_id(_RELEASE, request.id)), receipt)

    @cached_property
    def _directory(self) -> ManifestDirectory:
        return ManifestDirectory(self._settings.render_directory or "")

    async def _default_namespace(self) -> str:
        return self._settings.namespace or "default"

    async def _render(self, ref: Ref, inputs: Inputs, operation: Operation) -> Object:
        namespace, warn = inputs.text("namespace"), operation.report.warn_once
        async with helm_program(self._settings, operation) as helm:
            chart = await fetch_chart(ChartSource.of(inputs), helm)
            template = Template(chart, ref.name, namespace, inputs.flag("skipCrds"), warn)
            manifests = await template.offline(post_rendering(helm, inputs), inputs.get("values", dict) or {})
        no_hooks = inputs.flag("disableWebhooks") or inputs.flag("disableCRDHooks")
        written = [each for each in manifests if not (events_of(each) and (no_hooks or is_test(each)))]
        receipt = self._directory.write(self._directory.path_of(ref), [_placed(each, namespace) for each in written])
        if has_secret(inputs.marked.get("values")):
            warn(SECRETS_IN_CLEAR)
        status = {"name": ref.name, "namespace": namespace, "status": "deployed", "version": inputs.text("version")}
        outputs = {"status": status, "resourceNames": resource_names(written, namespace)}
        return inputs.marked | outputs | {_PRIVATE_KEY: {"receipt": receipt}}


def _placed(manifest: Manifest, namespace: str) -> Object:
    """Helm leaves the namespace to the command that installs its output."""
    if manifest.ref.namespace or builtin_scope(manifest.kind) is False:
        return manifest.body
    return manifest.with_metadata(namespace=namespace).body
