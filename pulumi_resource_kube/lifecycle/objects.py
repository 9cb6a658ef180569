"""The lifecycle of objects on a cluster, and what becomes of it when the cluster cannot be reached."""

from pulumi_resource_kube.cluster.cluster import Cluster
from pulumi_resource_kube.cluster.errors import NO_WAY_TO_CLUSTER
from pulumi_resource_kube.lifecycle.check import check
from pulumi_resource_kube.lifecycle.context import Context
from pulumi_resource_kube.lifecycle.create import create
from pulumi_resource_kube.lifecycle.delete import delete
from pulumi_resource_kube.lifecycle.diff import diff
from pulumi_resource_kube.lifecycle.read import read
from pulumi_resource_kube.lifecycle.run import Run
from pulumi_resource_kube.lifecycle.update import update
from pulumi_resource_kube.model.annotations import options_of
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.values import Object, reveal
from pulumi_resource_kube.model.verbs import (
    ChangeRequest,
    CheckRequest,
    Created,
    CreateRequest,
    Difference,
    Found,
    StoredRequest,
)

_DROP_ADVICE = (
    "If the cluster is gone for good, set PULUMI_K8S_DELETE_UNREACHABLE=true to drop its resources from state."
)


class Objects:
    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self._cluster = cluster
        self._settings = settings
        self._run = Run()
        self._has_answered = False

    async def check(self, request: CheckRequest, operation: Operation) -> Object:
        context = self._context(operation)
        if self._settings.skip_update_unreachable and request.old_inputs and not self._has_answered:
            try:
                await context.api.server_version()
                self._has_answered = True
            except NO_WAY_TO_CLUSTER as error:
                operation.report.warn_once(f"existing resources are left as they are (skipUpdateUnreachable): {error}")
                return request.old_inputs
        return await check(context, request)

    async def diff(self, request: ChangeRequest, operation: Operation) -> Difference:
        return diff(self._context(operation), request)

    async def create(self, request: CreateRequest, operation: Operation) -> Created:
        return await create(self._context(operation, request.inputs), request)

    async def update(self, request: ChangeRequest, operation: Operation) -> Object:
        return await update(self._context(operation, request.inputs, request.old_inputs, request.old_outputs), request)

    async def read(self, request: StoredRequest, operation: Operation) -> Found | None:
        try:
            return await read(self._context(operation, None, request.inputs, request.outputs), request)
        except NO_WAY_TO_CLUSTER as error:
            if not request.outputs:
                raise
            if self._settings.skip_update_unreachable and not self._settings.delete_unreachable:
                operation.report.warn_once(f"existing resources are not refreshed (skipUpdateUnreachable): {error}")
                return Found(request.id, request.inputs, request.outputs)
            self._drop_or_fail(error, operation)
            return None

    async def delete(self, request: StoredRequest, operation: Operation) -> None:
        try:
            await delete(self._context(operation, request.inputs), request)
        except NO_WAY_TO_CLUSTER as error:
            self._drop_or_fail(error, operation)

    def _drop_or_fail(self, error: KubeError, operation: Operation) -> None:
        if not self._settings.delete_unreachable:
            raise KubeError(f"{error}\n{_DROP_ADVICE}") from error
        operation.report.warn(f"dropped from state, and not deleted (deleteUnreachable): {error}")

    def _context(self, operation: Operation, inputs: Object | None = None, *history: Object) -> Context:
        if inputs:
            timeout = options_of({"metadata": reveal(inputs.get("metadata"))}).timeout_seconds
            operation = operation.with_default_timeout(timeout)
        return Context(self._cluster.api(operation), self._settings, self._run, history)
