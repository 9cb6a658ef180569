"""The ResourceProvider service: each RPC decodes its request, calls the layer below, and encodes the result."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.model.errors import InputError, KubeError, PartialFailure
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.refs import Urn
from pulumi_resource_kube.model.settings import Settings, parse_settings
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.model.verbs import (
    Autonaming,
    ChangeRequest,
    CheckRequest,
    ConstructRequest,
    CreateRequest,
    InvokeRequest,
    StoredRequest,
)
from pulumi_resource_kube.provider.ambient import AmbientGuard
from pulumi_resource_kube.provider.config import ConfigComparer, check_config, with_new_identifier
from pulumi_resource_kube.provider.listing import list_objects
from pulumi_resource_kube.provider.resources import Provider
from pulumi_resource_kube.rpc import replies
from pulumi_resource_kube.rpc.engine import Engine, ResourceLog
from pulumi_resource_kube.rpc.monitor import MonitorRegistrar, StackState
from pulumi_resource_kube.rpc.parameterize import Packages
from pulumi_resource_kube.rpc.protocol import empty, plugin, provider
from pulumi_resource_kube.rpc.role import Role
from pulumi_resource_kube.rpc.routing import Failure
from pulumi_resource_kube.rpc.wire import Decoded, decode, encode
from pulumi_resource_kube.run.records import Run
from pulumi_resource_kube.run.stack import Stack
from pulumi_resource_kube.secrets.redaction import Redactor

# Earlier ones give Check no stored outputs, without which a renamed resource's object could be deleted.
_TOO_OLD = "pulumi-resource-kube needs Pulumi 3.261 or later. Upgrade the CLI: https://www.pulumi.com/docs/install/"
# The engine takes a plugin for crashed if Cancel lasts five seconds.
_LAST_WORDS_SECONDS = 3.0


class Servicer:
    def __init__(self, engine: Engine, role: Role) -> None:
        self._engine = engine
        self._role = role
        self._cancelled = asyncio.Event()
        self._configs = ConfigComparer(self._settings_of)
        self._packages = Packages(role)
        self._checked: dict[str, Decoded] = {}  # By URN, until the call that follows Check.
        self._current: Provider | None = None
        self._ambient: AmbientGuard | None = None
        self._reference = ""
        self._engine_is_too_old = False
        self._state = StackState()
        # The calls that are open, or have failed. With any, the program has not been seen to its end.
        self._unfinished = 0

    async def Handshake(self, request: provider.ProviderHandshakeRequest) -> provider.ProviderHandshakeResponse:
        await self._greet(request.engine_address)
        self._engine_is_too_old = not request.sends_old_outputs_to_check
        return provider.ProviderHandshakeResponse(
            accept_secrets=True, accept_resources=True, supports_autonaming_configuration=True
        )

    async def Attach(self, request: plugin.PluginAttach) -> empty.Empty:
        await self._greet(request.address)
        return empty.Empty()

    async def GetPluginInfo(self, request: empty.Empty) -> plugin.PluginInfo:
        return plugin.PluginInfo(version=self._role.version)

    async def Parameterize(self, request: provider.ParameterizeRequest) -> provider.ParameterizeResponse:
        async with self._operation("") as operation:
            return await self._packages.parameterize(request, operation)

    async def GetSchema(self, request: provider.GetSchemaRequest) -> provider.GetSchemaResponse:
        return self._packages.schema(request)

    async def CheckConfig(self, request: provider.CheckRequest) -> provider.CheckResponse:
        config = decode(request.news)
        effective = self._role.inherited_config(os.environ) | config
        try:
            check_config(request.urn, self._role.readable_config(effective, os.environ), os.environ)
        except InputError as error:
            return replies.rejected(request, error)
        if request.urn:
            self._ambient_guard(request.urn, config).check_stack_settings(Path.cwd())
        return replies.checked(config)

    async def DiffConfig(self, request: provider.DiffRequest) -> provider.DiffResponse:
        old = decode(request.old_inputs if request.HasField("old_inputs") else request.olds)
        new = decode(request.news)
        async with self._operation(request.urn) as operation:
            if self._ambient:
                self._ambient.check_move(old, new)
            # Once it is configured, the old settings are not its own: a resource is moving to it.
            stack = Stack(self._reference, old, is_successor=True) if self._current else Stack(request.urn, old)
            return replies.differences(await self._configs.compare(old, new, stack, operation))

    async def Configure(self, request: provider.ConfigureRequest) -> provider.ConfigureResponse:
        # An engine from before Handshake sends no URN either.
        if self._engine_is_too_old or not request.urn:
            raise KubeError(_TOO_OLD)
        config = with_new_identifier(request.urn, decode(request.args), os.environ)
        settings = self._settings_of(config)
        await self.close()
        self._reference = f"{request.urn}::{request.id}"
        self._current = Provider(settings, Run(settings, Stack(self._reference, config)))
        self._state = StackState()
        self._unfinished = 0
        self._ambient = self._ambient_guard(request.urn, config)
        async with self._operation("") as operation:
            if introduction := self._role.introduction():
                operation.report.info(introduction)
            for mistake in self._role.forgiven_flags(config, os.environ).values():
                operation.report.warn(f"{mistake} It counts as false.")
            await self._packages.announce_cluster(request.urn, self._current, operation)
        return provider.ConfigureResponse(
            acceptSecrets=True, acceptResources=True, supportsPreview=True, supports_autonaming_configuration=True
        )

    async def Check(self, request: provider.CheckRequest) -> provider.CheckResponse:
        naming = request.autonaming
        decoded = Decoded()
        check = CheckRequest(
            Urn.parse(request.urn),
            inputs=decode(request.news),
            old_inputs=decoded.decode(request.olds),
            old_outputs=decoded.decode(request.old_outputs),
            autonaming=Autonaming(
                request.randomSeed, naming.proposed_name, naming.mode == naming.ENFORCE, naming.mode == naming.DISABLE
            ),
        )
        async with self._operation(request.urn, check.inputs, check.old_inputs) as operation:
            try:
                inputs = await self._provider.check(check, operation)
            except InputError as error:
                self._unfinished += 1
                return replies.rejected(request, error)
        response = replies.checked(inputs)
        decoded.add(response.inputs, inputs)
        self._checked[request.urn] = decoded
        return response

    async def Diff(self, request: provider.DiffRequest) -> provider.DiffResponse:
        change = _change(request, self._after_check(request.urn), preview=False)
        async with self._operation(request.urn, change.inputs, change.old_inputs) as operation:
            return replies.differences(await self._provider.diff(change, operation))

    async def Create(self, request: provider.CreateRequest) -> provider.CreateResponse:
        inputs = self._after_check(request.urn).decode(request.properties)
        create = CreateRequest(Urn.parse(request.urn), inputs, request.preview)
        async with self._operation(request.urn, create.inputs, timeout=request.timeout) as operation:
            del request  # so that a wait does not hold it
            created = await self._provider.create(create, operation)
        response = provider.CreateResponse(id=created.id)
        encode(created.outputs, response.properties)
        return response

    async def Read(self, request: provider.ReadRequest) -> provider.ReadResponse:
        stored = StoredRequest(Urn.parse(request.urn), request.id, decode(request.inputs), decode(request.properties))
        async with self._operation(request.urn, stored.inputs, stored.outputs, timeout=request.timeout) as operation:
            return replies.read(await self._provider.read(stored, operation))

    async def Update(self, request: provider.UpdateRequest) -> provider.UpdateResponse:
        change = _change(request, self._after_check(request.urn), preview=request.preview)
        secrets = (change.inputs, change.old_inputs, change.old_outputs)
        async with self._operation(request.urn, *secrets, timeout=request.timeout) as operation:
            del request
            outputs = await self._provider.update(change, operation)
        response = provider.UpdateResponse()
        encode(outputs, response.properties)
        return response

    async def Delete(self, request: provider.DeleteRequest) -> empty.Empty:
        inputs, outputs = decode(request.old_inputs), decode(request.properties)
        stored = StoredRequest(Urn.parse(request.urn), request.id, inputs, outputs)
        # Delete may have the server validate the successor, whose secrets the server would then quote.
        successor = self._provider.run.record_for_delete(stored).inputs
        async with self._operation(request.urn, inputs, outputs, successor, timeout=request.timeout) as operation:
            await self._provider.delete(stored, operation)
        return empty.Empty()

    async def List(self, request: provider.ListRequest) -> list[provider.ListResponse]:
        query = decode(request.query)
        async with self._operation("", query) as operation:
            api = Api(self._provider.cluster, operation)
            page = await list_objects(
                api, request.token, query, request.limit, request.page_size, request.continuation_token
            )
        return replies.listed(page)

    async def Construct(self, request: provider.ConstructRequest) -> provider.ConstructResponse:
        from pulumi_resource_kube.provider.components import construct  # most stacks never need a YAML parser

        configured = self._provider
        if self._ambient:
            self._ambient.check_providers(request.name, request.providers)
        component = ConstructRequest(
            self._role.token(request.type), request.name, decode(request.inputs), request.dryRun
        )
        async with (
            self._operation("", component.inputs) as operation,
            aclosing(MonitorRegistrar(request, self._reference, self._role, self._state)) as registrar,
        ):
            constructed = await construct(component, registrar, configured, operation)
        response = provider.ConstructResponse(urn=constructed.urn)
        encode(constructed.outputs, response.state)
        for name in constructed.outputs:
            response.stateDependencies[name].urns.append(constructed.urn)
        return response

    async def Invoke(self, request: provider.InvokeRequest) -> provider.InvokeResponse:
        from pulumi_resource_kube.provider.functions import invoke

        configured = self._provider
        function = InvokeRequest(self._role.token(request.tok), decode(request.args), request.preview)
        async with self._operation("", function.inputs) as operation:
            result = await invoke(function, configured, operation)
        response = provider.InvokeResponse()
        encode(result, getattr(response, "return"))
        return response

    async def Cancel(self, request: empty.Empty) -> empty.Empty:
        self.cancel()
        if self._current is not None and not self._unfinished:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._tell_findings(self._current), _LAST_WORDS_SECONDS)
        return empty.Empty()

    def cancel(self) -> None:
        self._cancelled.set()

    async def close(self) -> None:
        if self._current is not None:
            self._current.forecast.close()
            await self._current.cluster.close()

    async def _tell_findings(self, current: Provider) -> None:
        """Cancel is the only call that comes after a run's last step."""
        for finding in current.forecast.findings():
            async with self._operation(finding.urn) as operation:
                operation.report.warn(finding.text)
        if limits := current.forecast.limits():
            async with self._operation("") as operation:
                operation.report.info(limits)

    async def _greet(self, engine_address: str) -> None:
        # A plugin that is attached to outlives the Cancel that ends each run.
        if self._cancelled.is_set():
            self._cancelled = asyncio.Event()
        await self._engine.attach(engine_address)

    def _settings_of(self, config: Object) -> Settings:
        return self._role.settings(parse_settings(self._role.readable_config(config, os.environ), os.environ))

    def _after_check(self, urn: str) -> Decoded:
        return self._checked.pop(urn, None) or Decoded()

    def _ambient_guard(self, urn: str, config: Object) -> AmbientGuard:
        return AmbientGuard(Urn.parse(urn), config, self._role.other_package, os.environ)

    @property
    def _provider(self) -> Provider:
        if self._current is None:
            raise KubeError("the provider is not configured. Call Configure first.")
        return self._current

    @asynccontextmanager
    async def _operation(self, urn: str, *marked: Object, timeout: float = 0) -> AsyncIterator[Operation]:
        """Nothing that is said or raised inside leaves with a secret of `marked` in it."""
        redactions: list[Callable[[str], str]] = [Redactor(*marked).redact]

        def reword(message: str) -> str:
            for redact in redactions:
                message = redact(message)
            return self._role.message(message)

        log = ResourceLog(self._engine, urn, reword)
        operation = Operation(log, self._cancelled, timeout or None, redactions=redactions, given=marked)
        self._unfinished += 1
        try:
            yield operation
            self._unfinished -= 1
        except Exception as error:
            if isinstance(error, PartialFailure):
                # Of this the engine shows only the reasons, which it also stores. So a diagnosis goes to its log.
                for diagnosis in operation.diagnoses:
                    log.error(str(diagnosis))
            raise Failure(error, reword, operation.diagnoses) from None
        finally:
            await log.flush()


def _change(
    request: provider.DiffRequest | provider.UpdateRequest, decoded: Decoded, *, preview: bool
) -> ChangeRequest:
    return ChangeRequest(
        Urn.parse(request.urn),
        request.id,
        inputs=decoded.decode(request.news),
        old_inputs=decoded.decode(request.old_inputs),
        old_outputs=decoded.decode(request.olds),
        ignore_changes=tuple(request.ignoreChanges),
        preview=preview,
    )
