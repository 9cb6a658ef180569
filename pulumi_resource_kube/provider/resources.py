"""A configured provider: which sort of resource serves a call, and what is decided alike for all of them."""

import contextlib
from collections.abc import AsyncIterator, Callable

from msgspec.structs import replace

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.cluster import Cluster
from pulumi_resource_kube.cluster.errors import NO_WAY_TO_CLUSTER, ClusterError
from pulumi_resource_kube.foresight.forecast import Forecast
from pulumi_resource_kube.foresight.hold import Holds
from pulumi_resource_kube.model.annotations import declared_options
from pulumi_resource_kube.model.errors import KubeError, PartialFailure
from pulumi_resource_kube.model.files import remove_abandoned_folders
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.refs import EXISTING_OBJECT, HOOKS, RELEASE, Kind, Urn
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.values import UNKNOWN, Object, Secret, has_secret, has_unknown
from pulumi_resource_kube.model.verbs import (
    ChangeRequest,
    CheckRequest,
    Created,
    CreateRequest,
    Difference,
    Found,
    StoredRequest,
)
from pulumi_resource_kube.objects.existing import ExistingObject
from pulumi_resource_kube.objects.owned import KubeObject
from pulumi_resource_kube.objects.patches import ObjectPatch, patched_kind
from pulumi_resource_kube.provider.skipping import Skipping
from pulumi_resource_kube.resources.resource import Context, Resource
from pulumi_resource_kube.run.records import Record, Run
from pulumi_resource_kube.run.state import last_written_inputs
from pulumi_resource_kube.secrets.marking import displayable, newly_secret
from pulumi_resource_kube.waiting.awaiter import Awaiter

_LOCAL_FAULT_ADVICE = (
    "That is a fault on this machine, and no sign that the cluster is gone, so deleteUnreachable does not apply. "
    "If the cluster is gone, drop its resources with `pulumi state delete`."
)

_DROP_ADVICE = (
    "If the cluster is gone for good, set PULUMI_K8S_DELETE_UNREACHABLE=true to drop its resources from state."
)


class Provider:
    def __init__(self, settings: Settings, run: Run) -> None:
        self.settings = settings
        self.cluster = Cluster(settings)
        self.run = run
        self.forecast = Forecast(run.stack)
        self.skipping = Skipping(settings)
        self._awaiter = Awaiter()
        self._holds = Holds()
        remove_abandoned_folders()

    async def check(self, request: CheckRequest, operation: Operation) -> Object:
        self.run.read_ahead.close()  # An update has begun, in which other providers may write too.
        resource = await self._resource(request.urn, request.inputs, operation)
        request = replace(request, inputs=self.run.public_names.revealed_in(request.inputs))
        record = resource.record
        self.run.arrival(request.urn.token, request.urn.name).set()
        record.begin_check(request.old_outputs if request.old_inputs else None)
        try:
            # A skipped resource keeps its old inputs, so the edit is still a change in the next run.
            is_skipped = request.old_inputs and await self._is_skipped(resource)
            record.inputs = request.old_inputs if is_skipped else await resource.check(request)
        except KubeError:
            record.replaced = None  # The engine goes no further with it.
            raise
        record.awaits_create = not request.old_inputs
        resource.declare(record.inputs, request.old_outputs)
        self.run.stands_for(record, resource.identity(request.old_outputs) if request.old_inputs else None)
        return record.inputs

    async def diff(self, request: ChangeRequest, operation: Operation) -> Difference:
        resource = await self._resource(request.urn, request.inputs, operation)
        self.run.public_names.add(request.id)
        if self.skipping.cause:
            return Difference()
        # The engine asks for no Diff of a resource that moves to another cluster.
        self.run.cluster_guard.expect(request.old_outputs, resource.search(request.old_outputs))
        if self.run.cluster_guard.has_reached_cluster:
            # A new resource has come first, and a preview must not pass on that one's word.
            with contextlib.suppress(ClusterError):
                await self.run.cluster_guard.verify(resource.api, is_dry_run=True)
        request = replace(request, old_inputs=last_written_inputs(request.old_inputs, request.old_outputs))
        difference = resource.diff(request)
        changes = difference.changes
        if not changes and resource.outputs_repeat_inputs:
            changes = newly_secret(request.old_inputs, request.inputs)
        if not changes:
            _settle(resource)
            return Difference()
        is_hypothetical = _asks_about_dependent(request, resource.record)
        resource.record.diffed = None if is_hypothetical else request
        if is_hypothetical:
            # The engine would delete this resource at once, unchecked. Only a Namespace takes its dependents with it.
            goes_too = self.run.is_replacing_namespace(resource.namespace(request.old_outputs))
            changes = [replace(change, replaces=goes_too) for change in changes]
            self.run.spared_dependents.add(resource.identity(request.old_outputs))
        resource.record.replaced = request.old_outputs
        # The Diff of a refresh follows no Check, and has no say in the order of a `--replace` that comes after it.
        is_heeded = resource.record.is_declared or is_hypothetical
        resource.record.deletes_first = difference.delete_first and is_heeded
        return Difference(displayable(changes, request.old_inputs, request.inputs), difference.delete_first)

    async def create(self, request: CreateRequest, operation: Operation) -> Created:
        resource = await self._resource(request.urn, request.inputs, _timed(operation, request.inputs))
        async with self._writing(resource, request, {}) as finish:
            created = await resource.create(request)
            self.run.public_names.add(created.id)
            if request.preview and self.settings.dry_run:
                await resource.foresee(request.inputs, created.outputs, {})
            return Created(created.id, finish(created.outputs))

    async def update(self, request: ChangeRequest, operation: Operation) -> Object:
        resource = await self._resource(request.urn, request.inputs, _timed(operation, request.inputs))
        async with self._writing(resource, request, request.old_outputs, request.old_inputs) as finish:
            outputs = await resource.update(request)
            if request.preview and self.settings.dry_run:
                await resource.foresee(request.inputs, outputs, request.old_outputs)
            return finish(outputs)

    async def read(self, request: StoredRequest, operation: Operation) -> Found | None:
        resource = await self._resource(request.urn, request.inputs or request.outputs, operation)
        history = request.outputs, last_written_inputs(request.inputs, request.outputs), request.inputs
        self.run.public_names.add(request.id)
        try:
            if request.outputs and await self._is_skipped(resource) and not self._is_dropped(self.skipping.cause):
                return Found(request.id, request.inputs, request.outputs)
            await self._verify_cluster(resource, request.outputs)
            found = await resource.read(request)
        except PartialFailure as failure:
            stored = resource.stored(failure.outputs, failure.inputs or request.inputs, *history)
            failure.outputs = self.run.cluster_guard.stamped(stored, request.outputs)
            raise
        except NO_WAY_TO_CLUSTER as error:
            if not request.outputs:
                raise
            if error.is_skipped_under(self.settings) and not self._is_dropped(error):
                operation.report.warn_once(f"existing resources are not refreshed (skipUpdateUnreachable): {error}")
                return Found(request.id, request.inputs, request.outputs)
            self._drop_or_fail(error, operation)
            return None
        if found is None:
            return None
        is_unchanged = found.outputs is request.outputs
        stored = found.outputs if is_unchanged else resource.stored(found.outputs, found.inputs, *history)
        return replace(found, outputs=self.run.cluster_guard.stamped(stored, request.outputs))

    async def delete(self, request: StoredRequest, operation: Operation) -> None:
        self.run.read_ahead.close()
        record = self.run.record_for_delete(request)
        properties = request.inputs or request.outputs
        operation = _timed(operation, request.inputs)
        resource = await self._resource(request.urn, properties, operation, record)
        try:
            await self._verify_cluster(resource, request.outputs)
            if request.urn.is_in_chart and isinstance(resource, KubeObject):
                from pulumi_resource_kube.charts.unfinished_install import run_pre_delete_hooks

                await run_pre_delete_hooks(resource.context, request.urn)
                resource = await self._resource(request.urn, properties, operation.restarted(), record)
            await resource.delete(request)
        except NO_WAY_TO_CLUSTER as error:
            self._drop_or_fail(error, operation)
        record.replaced = None

    @contextlib.asynccontextmanager
    async def _writing(
        self, resource: Resource, request: CreateRequest | ChangeRequest, earlier: Object, *history: Object
    ) -> AsyncIterator[Callable[[Object], Object]]:
        """Verifies the cluster, and gives the function that readies outputs for the engine, partial ones too."""
        self.run.read_ahead.close()
        record = resource.record
        record.inputs, record.is_previewed, record.awaits_create = request.inputs, request.preview, False

        def finish(outputs: Object, like: Object = request.inputs) -> Object:
            stored = resource.stored(outputs, like, earlier, *history)
            if request.preview:
                resource.review(request, stored)
                return stored
            record.own_changes = []
            self.run.stands_for(record, resource.identity(outputs))
            return self.run.cluster_guard.stamped(stored, earlier)

        try:
            if not request.preview:
                await self._verify_cluster(resource, earlier)
            elif self.settings.dry_run and not has_unknown(request.inputs):
                with contextlib.suppress(*NO_WAY_TO_CLUSTER):  # The preview goes by its inputs, and says so.
                    await self._verify_cluster(resource, earlier, is_dry_run=True)
            yield finish
        except PartialFailure as failure:
            failure.outputs = finish(failure.outputs, failure.inputs or request.inputs)
            if note := self.run.failure_notes.get(request.urn.name):
                resource.report.warn_once(note)
            raise
        finally:
            _settle(resource)

    async def _resource(
        self, urn: Urn, properties: Object, operation: Operation, record: Record | None = None
    ) -> Resource:
        record = record or self.run.record(urn)
        api = Api(self.cluster, operation, field_validation="Warn" if self.settings.forgives_mistakes else "Strict")
        context = Context(api, self.settings, self._awaiter, self.run, record, self.forecast, self._holds)
        kind = Kind.from_token(urn.token)
        renders = self.settings.render_directory is not None
        if kind == EXISTING_OBJECT:
            return ExistingObject(context)
        # Helm and the YAML writer are imported late, since most stacks need neither.
        if kind == HOOKS:
            from pulumi_resource_kube.charts.hooks import Hooks

            return Hooks(context)
        if kind == RELEASE:
            from pulumi_resource_kube.releases.installed import InstalledRelease
            from pulumi_resource_kube.releases.release import RenderedRelease

            return RenderedRelease(context) if renders else InstalledRelease(context)
        target = await patched_kind(kind, properties, None if renders else context.api)
        if renders:
            from pulumi_resource_kube.objects.rendered import RenderedObject, RenderedPatch

            return RenderedPatch(context, target) if target else RenderedObject(context, kind)
        return ObjectPatch(context, target) if target else KubeObject(context, kind)

    async def _verify_cluster(self, resource: Resource, outputs: Object, *, is_dry_run: bool = False) -> None:
        if resource.contacts_cluster:
            self.skipping.refuse_if_skipped()
            self.run.cluster_guard.expect(outputs, resource.search(outputs))
            await self.run.cluster_guard.verify(resource.api, is_dry_run=is_dry_run)

    async def _is_skipped(self, resource: Resource) -> bool:
        return resource.contacts_cluster and await self.skipping.applies(resource.api)

    def _is_dropped(self, error: ClusterError | None) -> bool:
        return self.settings.delete_unreachable and error is not None and error.cluster_is_gone

    def _drop_or_fail(self, error: ClusterError, operation: Operation) -> None:
        if not error.cluster_is_gone:
            raise KubeError(f"{error}\n{_LOCAL_FAULT_ADVICE}") from error
        if not self.settings.delete_unreachable:
            raise KubeError(f"{error}\n{_DROP_ADVICE}") from error
        operation.report.warn(f"dropped from state, and not deleted (deleteUnreachable): {error}")


def _asks_about_dependent(request: ChangeRequest, record: Record) -> bool:
    """Before it deletes a resource to replace it, the engine diffs each dependent with whole properties unknown."""
    values = (value.value if isinstance(value, Secret) else value for value in request.inputs.values())
    return any(value is UNKNOWN for value in values) and not has_unknown(record.inputs)


def _settle(resource: Resource) -> None:
    """Forget what no later call needs, so that memory does not grow with the size of the stack's objects."""
    record = resource.record
    record.replaced = None
    record.diffed = None
    record.adopted = None
    if not (resource.may_hold_data or has_secret(record.inputs)):
        record.inputs = {}


def _timed(operation: Operation, inputs: Object) -> Operation:
    return operation.with_default_timeout(declared_options(inputs).timeout_seconds)
