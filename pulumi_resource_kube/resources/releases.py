"""A Release: a real Helm release, which `helm list` shows, or the file that one is rendered to."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Awaitable
from dataclasses import replace
from typing import Any

from pulumi_resource_kube.helm.charts import (
    SOURCE_INPUTS,
    VALUE_INPUTS,
    ChartSource,
    fetch_chart,
    inspect_chart,
    merged_values,
)
from pulumi_resource_kube.helm.hooks import events_of, is_test
from pulumi_resource_kube.helm.program import helm_program
from pulumi_resource_kube.helm.releases import ReleaseClient, post_rendering, resource_names
from pulumi_resource_kube.helm.templating import Template
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.manifests.programs import ProgramFailed
from pulumi_resource_kube.manifests.sources import local_path
from pulumi_resource_kube.manifests.yaml_writer import to_yaml
from pulumi_resource_kube.model.errors import KubeError, PartialFailure
from pulumi_resource_kube.model.inputs import Inputs
from pulumi_resource_kube.model.refs import RELEASE, Ref
from pulumi_resource_kube.model.values import UNKNOWN, Object, Secret, dig, has_secret, has_unknown, opened, reveal
from pulumi_resource_kube.model.verbs import (
    PRIVATE_KEY,
    STATE_FORMAT,
    ChangeRequest,
    CheckRequest,
    Created,
    CreateRequest,
    Difference,
    Found,
    StoredRequest,
)
from pulumi_resource_kube.resources.release_inputs import release_difference, release_name, validate_inputs
from pulumi_resource_kube.resources.rendered import RenderedFile
from pulumi_resource_kube.resources.resource import Resource
from pulumi_resource_kube.resources.state import private_memo
from pulumi_resource_kube.schema.builtin import builtin_scope
from pulumi_resource_kube.secrets.templates import Secrecy

_UNKNOWN_OUTPUTS = {"status": UNKNOWN, "resourceNames": UNKNOWN}

_PUBLISHED = "sha256:published"
_CHANGED_OUTSIDE = "sha256:unknown"
_NAME_TAKEN = re.compile(r"a name that is still in use|release: already exists")


class Release(Resource):
    """Check and Diff, which need the chart but no cluster."""

    own_outputs = (PRIVATE_KEY, "status", "resourceNames")

    async def check(self, request: CheckRequest) -> Object:
        given = Inputs(request.inputs)
        validate_inputs(given)
        if not request.old_inputs:
            given.refuse_secret_names()
        checked = {key: value for key, value in request.inputs.items() if key not in VALUE_INPUTS and value is not None}
        checked["name"] = release_name(request)
        checked["namespace"] = reveal(checked.get("namespace")) or await self.default_namespace()
        files_unknown = has_unknown(request.inputs.get("valueYamlFiles"))
        if files_unknown or reveal(request.inputs.get("values")) is UNKNOWN:
            checked["values"] = UNKNOWN
        else:
            checked["values"] = await merged_values(given, self.report.warn)
        if isinstance(options := opened(checked.get("repositoryOpts")), dict) and options.get("password"):
            checked["repositoryOpts"] = options | {"password": Secret(reveal(options["password"]))}
        if has_unknown([checked.get(name) for name in SOURCE_INPUTS]):
            return checked | {"version": checked.get("version") or UNKNOWN, "checksum": UNKNOWN}
        return checked | await self._pinned(Inputs(checked), request.old_inputs)

    def diff(self, request: ChangeRequest) -> Difference:
        unfinished = dig(reveal(request.old_outputs), "status", "status") != "deployed" or self.settings.always_render
        return release_difference(request.old_inputs, request.inputs, unfinished=unfinished)

    def namespace(self, outputs: Object) -> str | None:
        namespace: str | None = reveal(outputs.get("namespace"))
        return namespace

    async def _pinned(self, inputs: Inputs, old: Object) -> Object:
        """The version that the update will install, and the checksum of a chart that can change under one version."""
        source = ChartSource.of(inputs)
        lints = not has_unknown([inputs.marked.get("lint"), inputs.marked["values"]]) and inputs.flag("lint")
        unchanged = all(reveal(old.get(name)) == reveal(inputs.marked.get(name)) for name in SOURCE_INPUTS)
        # An imported release names its chart but not where that is, which matters only once it is to be upgraded.
        is_imported = old.get("checksum") in (None, _PUBLISHED) and old.get("values") == inputs.marked["values"]
        can_be_edited = source.is_local and (local_path(source.chart).exists() or not is_imported)
        if unchanged and source.version and not (can_be_edited or lints):
            return {"checksum": _PUBLISHED}
        async with helm_program(self.settings, self.operation) as helm:
            chart = await fetch_chart(source, helm)
            facts = await inspect_chart(chart, helm)
            if lints:
                try:
                    values = to_yaml([inputs.get("values", dict)])
                    await helm.run("lint", "--quiet", "--values=-", on=[str(chart)], stdin=values)
                except ProgramFailed as error:
                    raise KubeError(f"{error}\n{error.output}") from None
        return {"version": facts.version, "checksum": f"sha256:{facts.checksum}" if source.is_local else _PUBLISHED}


class InstalledRelease(Release):
    async def create(self, request: CreateRequest) -> Created:
        if request.preview:
            return Created("", reveal(request.inputs) | _UNKNOWN_OUTPUTS)
        inputs = Inputs(request.inputs)
        async with self._client(f"{inputs.text('namespace')}/{inputs.text('name')}") as release:
            chart = await fetch_chart(ChartSource.of(inputs), release.helm)
            before = await release.status()
            if before and not (inputs.flag("replace") and before["status"] in ("failed", "uninstalled")):
                raise KubeError(
                    f"the Helm release {release.id} exists already. If this resource was renamed, give it an alias. "
                    f"To take the release over, import it with the id {release.id}."
                )
            return Created(release.id, await _outputs_after(release.install(chart, inputs), release, inputs))

    async def update(self, request: ChangeRequest) -> Object:
        if request.preview:
            return dict(reveal(request.inputs)) | _UNKNOWN_OUTPUTS
        inputs = Inputs(request.inputs)
        async with self._client(request.id) as release:
            if await _was_reinstalled(release, request.old_outputs):
                raise KubeError(f"{_not_ours(release)} Run `pulumi refresh`, then import or uninstall it.")
            chart = await fetch_chart(ChartSource.of(inputs), release.helm)
            return await _outputs_after(release.upgrade(chart, inputs), release, inputs)

    async def read(self, request: StoredRequest) -> Found | None:
        async with self._client(request.id) as release:
            if await _was_reinstalled(release, request.outputs):
                self.report.warn(f"{_not_ours(release)} To manage it, import it.")
                return None
            return await _found(release, request)

    async def delete(self, request: StoredRequest) -> None:
        async with self._client(request.id) as release:
            if await _was_reinstalled(release, request.outputs):
                self.report.warn(f"{_not_ours(release)} It is left in place.")
            else:
                await release.uninstall(Inputs(request.inputs))

    @property
    def may_hold_data(self) -> bool:
        return True

    def identity(self, outputs: Object) -> str | None:
        place = f"{reveal(outputs.get('namespace'))}/{reveal(outputs.get('name'))}"
        return f"{place} {private_memo(outputs).get('firstDeployed')}"

    @contextlib.asynccontextmanager
    async def _client(self, id: str) -> AsyncIterator[ReleaseClient]:
        ref = Ref.from_id(RELEASE, id)
        # Helm's errors do not tell a cluster that is gone from one that refuses us.
        await self.api.server_version()
        async with helm_program(self.settings, self.operation) as offline, offline.connected(self.api.cluster) as helm:
            yield ReleaseClient(helm, ref.namespace or await self.default_namespace(), ref.name)


class RenderedRelease(Release, RenderedFile):
    """Its manifests go to one file, and nothing is installed."""

    async def create(self, request: CreateRequest) -> Created:
        if request.preview:
            return Created("", reveal(request.inputs) | _UNKNOWN_OUTPUTS)
        inputs = Inputs(request.inputs)
        ref = Ref(RELEASE, inputs.text("namespace"), inputs.text("name"))
        return Created(ref.id, await self._render(ref, inputs))

    async def update(self, request: ChangeRequest) -> Object:
        if request.preview:
            return dict(reveal(request.inputs)) | _UNKNOWN_OUTPUTS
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
            chart = await fetch_chart(ChartSource.of(inputs), helm)
            template = Template(chart, ref.name, namespace, inputs.flag("skipCrds"), self.report.warn_once)
            manifests = await template.offline(post_rendering(helm, inputs), inputs.get("values", dict) or {})
        no_hooks = inputs.flag("disableWebhooks") or inputs.flag("disableCRDHooks")
        written = [each for each in manifests if not (events_of(each) and (no_hooks or is_test(each)))]
        placed = [_placed(each, namespace) for each in written]
        private = self.write_file(
            self.directory.path_of(ref), placed, has_secrets=has_secret(inputs.marked.get("values"))
        )
        status = {"name": ref.name, "namespace": namespace, "status": "deployed", "version": inputs.text("version")}
        return (
            dict(reveal(inputs.marked))
            | {"status": status, "resourceNames": resource_names(written, namespace)}
            | private
        )


async def _outputs_after(change: Awaitable[None], release: ReleaseClient, inputs: Inputs) -> Object:
    """A release that Helm has recorded stays in state, even after a failure or a cancel."""
    failure = None
    try:
        await change
    except KubeError as error:
        if _NAME_TAKEN.search(str(error)):
            raise
        failure = error
    uncancelled = replace(release.helm.operation, cancelled=asyncio.Event())
    release = replace(release, helm=replace(release.helm, operation=uncancelled))
    outputs: Object = reveal(inputs.marked)
    try:
        if status := await release.status():
            outputs |= await _facts(release, status)
    except KubeError as error:
        raise PartialFailure(release.id, outputs, [str(failure or error)]) from None
    if failure:
        raise PartialFailure(release.id, outputs, [str(failure), *_advice(status)]) if status else failure
    return outputs


async def _facts(release: ReleaseClient, status: Object) -> Object:
    private = {"format": STATE_FORMAT, "firstDeployed": await release.first_deployed()}
    return {"status": status, "resourceNames": await release.resource_names(), PRIVATE_KEY: private}


async def _was_reinstalled(release: ReleaseClient, outputs: Object) -> bool:
    ours = dig(outputs, PRIVATE_KEY, "firstDeployed")
    return ours is not None and await release.first_deployed() not in (None, ours)


def _not_ours(release: ReleaseClient) -> str:
    return f"the Helm release {release.id} was uninstalled and installed again outside Pulumi, so it is not this one."


def _advice(status: Object) -> list[str]:
    if not status["status"].startswith("pending"):
        return []
    return [f"If no other Helm is at work on it, run `helm rollback {status['name']} -n {status['namespace']}`."]


async def _found(release: ReleaseClient, stored: StoredRequest) -> Found | None:
    status = await release.status()
    if status is None or status["status"] == "uninstalled":
        return None
    last = reveal(stored.outputs)
    if status["revision"] == dig(last, "status", "revision"):
        # Earlier releases of the provider noted a skipped upgrade with this status, and stored its inputs.
        status |= {"status": "unknown"} if dig(last, "status", "status") == "unknown" else {}
        facts = {key: last[key] for key in Release.own_outputs if key in last}
        return Found(release.id, stored.inputs, reveal(stored.inputs) | facts | {"status": status})
    values = _marked_like(await release.values(), stored.inputs.get("values"))
    inputs = {"chart": status["chart"]} | stored.inputs
    inputs |= {"name": release.name, "namespace": release.namespace, "version": status["version"]}
    inputs["values"] = Secrecy(stored.inputs).mark(values)
    if "checksum" in inputs:
        # Someone else made this revision, from a chart that we cannot see.
        inputs["checksum"] = _CHANGED_OUTSIDE
    return Found(release.id, inputs, reveal(inputs) | await _facts(release, status))


def _marked_like(live: Any, stored: Any) -> Any:
    if isinstance(live, dict) and isinstance(stored, dict):
        return {key: _marked_like(item, stored.get(key)) for key, item in live.items()}
    if reveal(stored) == live:
        return stored
    return Secret(live) if has_secret(stored) else live


def _placed(manifest: Manifest, namespace: str) -> Object:
    """Helm leaves the namespace to the command that installs its output."""
    if manifest.ref.namespace or builtin_scope(manifest.kind) is False:
        return manifest.body
    return manifest.with_metadata(namespace=namespace).body
