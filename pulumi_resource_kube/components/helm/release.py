"""Release: a real Helm release, which `helm list` shows."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Awaitable
from dataclasses import replace
from typing import Any

from pulumi_resource_kube.cluster.errors import NO_WAY_TO_CLUSTER
from pulumi_resource_kube.components.helm.declared_release import UNKNOWN_OUTPUTS, DeclaredReleases
from pulumi_resource_kube.helm.charts import ChartSource, fetch_chart
from pulumi_resource_kube.helm.program import helm_program
from pulumi_resource_kube.helm.releases import InstalledRelease
from pulumi_resource_kube.model.errors import KubeError, PartialFailure
from pulumi_resource_kube.model.inputs import Inputs
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import Object, Secret, dig, has_secret, reveal
from pulumi_resource_kube.model.verbs import (
    PRIVATE_KEY,
    STATE_FORMAT,
    ChangeRequest,
    Created,
    CreateRequest,
    Found,
    StoredRequest,
)
from pulumi_resource_kube.secrets.templates import Secrecy

RELEASE_TOKEN = "kube:helm.sh/v3:Release"

_RELEASE = Kind.from_token(RELEASE_TOKEN)
_CHANGED_OUTSIDE = "sha256:unknown"
_NAME_TAKEN = re.compile(r"a name that is still in use|release: already exists")


class Releases(DeclaredReleases):
    async def create(self, request: CreateRequest, operation: Operation) -> Created:
        if request.preview:
            return Created("", request.inputs | UNKNOWN_OUTPUTS)
        inputs = Inputs(request.inputs)
        async with self._release(f"{inputs.text('namespace')}/{inputs.text('name')}", operation) as release:
            chart = await fetch_chart(ChartSource.of(inputs), release.helm)
            before = await release.status()
            if before and not (inputs.flag("replace") and before["status"] in ("failed", "uninstalled")):
                raise KubeError(
                    f"the Helm release {release.id} exists already. If this resource was renamed, give it an alias. "
                    f"To take the release over, import it with the id {release.id}."
                )
            return Created(release.id, await _outputs_after(release.install(chart, inputs), release, inputs))

    async def update(self, request: ChangeRequest, operation: Operation) -> Object:
        if request.preview:
            return request.inputs | UNKNOWN_OUTPUTS
        inputs = Inputs(request.inputs)
        try:
            async with self._release(request.id, operation) as release:
                if await _was_reinstalled(release, request.old_outputs):
                    raise KubeError(f"{_not_ours(release)} Run `pulumi refresh`, then import or uninstall it.")
                chart = await fetch_chart(ChartSource.of(inputs), release.helm)
                return await _outputs_after(release.upgrade(chart, inputs), release, inputs)
        except NO_WAY_TO_CLUSTER as error:
            if not self._settings.skip_update_unreachable:
                raise
            operation.report.warn(f"The release is left as it is, because skipUpdateUnreachable is set: {error}")
            # The engine stores the new inputs, so the status must show that they are still to be installed.
            status = dig(reveal(request.old_outputs), "status", default={})
            return request.old_outputs | {"status": status | {"status": "unknown"}}

    async def read(self, request: StoredRequest, operation: Operation) -> Found | None:
        try:
            async with self._release(request.id, operation) as release:
                if await _was_reinstalled(release, request.outputs):
                    operation.report.warn(f"{_not_ours(release)} To manage it, import it.")
                    return None
                return await _found(release, request)
        except NO_WAY_TO_CLUSTER:
            if request.outputs and self._settings.delete_unreachable:
                return None
            if request.outputs and self._settings.skip_update_unreachable:
                return Found(request.id, request.inputs, request.outputs)
            raise

    async def delete(self, request: StoredRequest, operation: Operation) -> None:
        try:
            async with self._release(request.id, operation) as release:
                if await _was_reinstalled(release, request.outputs):
                    operation.report.warn(f"{_not_ours(release)} It is left in place.")
                else:
                    await release.uninstall(Inputs(request.inputs))
        except NO_WAY_TO_CLUSTER:
            if not self._settings.delete_unreachable:
                raise

    @contextlib.asynccontextmanager
    async def _release(self, id: str, operation: Operation) -> AsyncIterator[InstalledRelease]:
        ref = Ref.from_id(_RELEASE, id)
        # Helm's errors do not tell a cluster that is gone from one that refuses us.
        await self._cluster.api(operation).server_version()
        async with helm_program(self._settings, operation) as offline, offline.connected(self._cluster) as helm:
            yield InstalledRelease(helm, ref.namespace or await self._default_namespace(), ref.name)


async def _outputs_after(change: Awaitable[None], release: InstalledRelease, inputs: Inputs) -> Object:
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
    outputs = dict(inputs.marked)
    try:
        if status := await release.status():
            outputs |= await _facts(release, status)
    except KubeError as error:
        raise PartialFailure(release.id, outputs, [str(failure or error)]) from None
    if failure:
        raise PartialFailure(release.id, outputs, [str(failure), *_advice(status)]) if status else failure
    return outputs


async def _facts(release: InstalledRelease, status: Object) -> Object:
    private = {"format": STATE_FORMAT, "firstDeployed": await release.first_deployed()}
    return {"status": status, "resourceNames": await release.resource_names(), PRIVATE_KEY: private}


async def _was_reinstalled(release: InstalledRelease, outputs: Object) -> bool:
    ours = dig(outputs, PRIVATE_KEY, "firstDeployed")
    return ours is not None and await release.first_deployed() not in (None, ours)


def _not_ours(release: InstalledRelease) -> str:
    return f"the Helm release {release.id} was uninstalled and installed again outside Pulumi, so it is not this one."


def _advice(status: Object) -> list[str]:
    if not status["status"].startswith("pending"):
        return []
    return [f"If no other Helm is at work on it, run `helm rollback {status['name']} -n {status['namespace']}`."]


async def _found(release: InstalledRelease, stored: StoredRequest) -> Found | None:
    status = await release.status()
    if status is None or status["status"] == "uninstalled":
        return None
    if status["revision"] == dig(reveal(stored.outputs), "status", "revision"):
        return Found(release.id, stored.inputs, stored.outputs | {"status": status})
    values = _marked_like(await release.values(), stored.inputs.get("values"))
    inputs = {"chart": status["chart"]} | stored.inputs
    inputs |= {"name": release.name, "namespace": release.namespace, "version": status["version"]}
    inputs["values"] = Secrecy(stored.inputs).mark(values)
    if "checksum" in inputs:
        # Someone else made this revision, from a chart that we cannot see.
        inputs["checksum"] = _CHANGED_OUTSIDE
    return Found(release.id, inputs, inputs | await _facts(release, status))


def _marked_like(live: Any, stored: Any) -> Any:
    if isinstance(live, dict) and isinstance(stored, dict):
        return {key: _marked_like(item, stored.get(key)) for key, item in live.items()}
    if reveal(stored) == live:
        return stored
    return Secret(live) if has_secret(stored) else live
