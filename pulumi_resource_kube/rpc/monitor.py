"""The engine's resource monitor: registering a component's resources, and reading the stack's stored ones."""

import itertools
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import grpc

from pulumi_resource_kube.cluster.discovery import Shared
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Urn
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.model.verbs import Child, Registered, Stored
from pulumi_resource_kube.rpc.older_components import older_urns
from pulumi_resource_kube.rpc.protocol import call, dial, provider, resource, struct
from pulumi_resource_kube.rpc.role import Role, other_package_token
from pulumi_resource_kube.rpc.wire import decode, encode

_STACK = "pulumi:pulumi:Stack"

# The options that a Construct request and a registration spell alike.
_FORWARDED_VALUES = ("parent", "protect", "deletedWith", "retainOnDelete", "deleteBeforeReplace")
_FORWARDED_LISTS = (
    "dependencies",
    "aliases",
    "additionalSecretOutputs",
    "ignoreChanges",
    "replaceOnChanges",
    "replace_with",
)
_FORWARDED_MESSAGES = {
    "customTimeouts": "customTimeouts",
    "resource_hooks": "hooks",
    "replacement_trigger": "replacement_trigger",
}


class MonitorRegistrar:
    def __init__(
        self, request: provider.ConstructRequest, provider_reference: str, role: Role, state: "StackState"
    ) -> None:
        self._token = role.token
        self._state = state
        self._identity = object()
        self._request = request
        self._provider = provider_reference
        self._channel = dial(request.monitorEndpoint)
        self._input_sources = sorted({urn for entry in request.inputDependencies.values() for urn in entry.urns})

    async def aclose(self) -> None:
        await self._channel.close()

    @property
    def inputs_come_from_resources(self) -> bool:
        return bool(self._input_sources)

    @property
    def dependencies(self) -> Sequence[str]:
        return [*self._request.dependencies, *self._input_sources]

    @property
    def urns(self) -> Sequence[Urn]:
        request = self._request

        def urn_of(token: str, name: str, parent: str) -> Urn:
            is_root = not parent or Urn.parse(parent).token == _STACK
            types = token if is_root else f"{parent.split('::')[2]}${token}"
            return Urn.parse(f"urn:pulumi:{request.stack}::{request.project}::{types}::{name}")

        aliased = (
            Urn.parse(given.urn)
            if given.urn
            else urn_of(
                given.spec.type or request.type,
                given.spec.name or request.name,
                "" if given.spec.noParent else given.spec.parentUrn or request.parent,
            )
            for given in request.aliases
        )
        return [urn_of(request.type, request.name, request.parent), *aliased]

    async def stored(self) -> Sequence[Stored]:
        return await self._state.resources.get(lambda: _read(self._request, self._channel))

    def claim(self, place: Hashable) -> bool:
        return self._state.claims.setdefault(place, self._identity) is self._identity

    async def component(self) -> Registered:
        request = self._request
        # Its inputs stay out of state: they may hold the text of a Secret, which no marker covers.
        registration = _registration(request.type, request.name)
        registration.dependencies.extend(self._input_sources)
        self._forward_options(registration)
        registration.providers.update(request.providers)
        registration.aliases.add().spec.type = other_package_token(request.type)
        return await self._register(registration)

    async def failure_marker(self, failures: Sequence[str]) -> str:
        registration = _registration(self._request.type, f"{self._request.name} (failed)")
        registration.parent = self._request.parent
        registration.dependencies.extend(failures)
        return (await self._register(registration)).urn

    async def child(self, parent: str, child: Child) -> Registered:
        registration = self._custom(child)
        registration.parent = parent
        for urn in older_urns(self._request, parent, child):
            registration.aliases.add(urn=urn)
        registration.dependencies.extend(self._request.dependencies)
        registration.customTimeouts.MergeFromString(self._request.customTimeouts.SerializeToString())
        return await self._register(registration)

    async def barrier(self, parent: str, name: str, depends_on: Sequence[str]) -> str:
        registration = _registration(self._request.type, name)
        registration.parent = parent
        registration.protect = False  # It is renewed along with a part that someone has unprotected.
        registration.dependencies.extend(depends_on)
        registration.aliases.add().spec.type = other_package_token(self._request.type)
        return (await self._register(registration)).urn

    async def transformed(self, parent: str, child: Child) -> Object:
        """The engine transforms a remote component's inputs, and hands them to Construct, which hands them back."""
        registration = _registration(self._token(child.token), child.name)
        registration.remote = True
        registration.parent = parent
        registration.provider = self._provider
        registration.providers.update(self._request.providers)
        encode(child.inputs, registration.object)
        return (await self._register(registration)).outputs or child.inputs

    async def instead(self, resource: Child) -> Registered:
        registration = self._custom(resource)
        self._forward_options(registration)
        for name in resource.inputs:
            sources = self._request.inputDependencies
            registration.propertyDependencies[name].urns.extend(
                sources[name if name in self._request.inputs.fields else "otherFields"].urns
            )
        # An alias with no type means "the same type", which for the earlier package's state is not so.
        for given in self._request.aliases:
            if given.HasField("spec") and not given.spec.type:
                for token in resource.type_aliases:
                    combined = registration.aliases.add()
                    combined.CopyFrom(given)
                    combined.spec.type = self._token(token)
        return await self._register(registration)

    async def outputs(self, urn: str, outputs: Object) -> None:
        request = resource.RegisterResourceOutputsRequest(urn=urn)
        encode(outputs, request.outputs)
        await self._call("RegisterResourceOutputs", request, about=self._request.name)

    def _custom(self, child: Child) -> "resource.RegisterResourceRequest":
        registration = _registration(self._token(child.token), child.name)
        registration.custom = True
        registration.provider = self._provider
        encode(child.inputs, registration.object)
        registration.dependencies.extend([*child.depends_on, *self._input_sources])
        # With no entry for a key, the engine assumes that it depends on everything.
        for name in child.inputs:
            registration.propertyDependencies[name].SetInParent()
        for token in child.type_aliases:
            registration.aliases.add().spec.type = self._token(token)
        for name, token in itertools.product(child.earlier_names, (child.token, *child.type_aliases)):
            registration.aliases.add(spec={"name": name, "type": self._token(token)})
        if child.retain_on_delete:
            registration.retainOnDelete = True
        if child.keeps_inputs:
            registration.ignoreChanges.append("*")
        return registration

    def _forward_options(self, registration: "resource.RegisterResourceRequest") -> None:
        for field, value in self._request.ListFields():
            if field.name in _FORWARDED_VALUES:
                setattr(registration, field.name, value)
            elif field.name in _FORWARDED_LISTS:
                getattr(registration, field.name).extend(value)
            elif field.name in _FORWARDED_MESSAGES:
                # Each message declares its own copy of these types.
                getattr(registration, _FORWARDED_MESSAGES[field.name]).MergeFromString(value.SerializeToString())
        registration.deleteBeforeReplaceDefined = registration.deleteBeforeReplace

    async def _register(self, registration: "resource.RegisterResourceRequest") -> Registered:
        reply = await self._call("RegisterResource", registration, about=registration.name)
        response = resource.RegisterResourceResponse.FromString(reply)
        id = response.id if registration.custom else None
        failed = response.result != resource.SUCCESS
        return Registered(response.urn, id, partial(_outputs, response.object.SerializeToString()), failed)

    async def _call(self, method: str, request: Any, *, about: str) -> bytes:
        try:
            return await call(self._channel, f"/pulumirpc.ResourceMonitor/{method}", request.SerializeToString())
        except grpc.aio.AioRpcError as error:
            raise KubeError(f"the engine did not register {about}: {error.details()}") from None


def _registration(token: str, name: str) -> resource.RegisterResourceRequest:
    return resource.RegisterResourceRequest(
        type=token,
        name=name,
        acceptSecrets=True,
        acceptResources=True,
        supportsPartialValues=True,
        supportsResultReporting=True,
        aliasSpecs=True,
    )


_READ_STATE = "pulumi:pulumi:readStackResourceOutputs"
# What a self-managed backend calls its organization. Its older layout takes no qualified name.
_NO_ORGANIZATION = ("", "organization")


class StackState:
    """What the components of one run share. The state is read once, since a backend may have to download it."""

    def __init__(self) -> None:
        self.claims: dict[Hashable, object] = {}
        self.resources = Shared[Sequence[Stored]]()


async def _read(request: provider.ConstructRequest, monitor: grpc.aio.Channel) -> list[Stored]:
    qualifier = "" if request.organization in _NO_ORGANIZATION else f"{request.organization}/{request.project}/"
    invocation = resource.ResourceInvokeRequest(tok=_READ_STATE)
    encode({"stackName": qualifier + request.stack}, invocation.args)
    try:
        reply = await call(monitor, "/pulumirpc.ResourceMonitor/Invoke", invocation.SerializeToString())
    except grpc.aio.AioRpcError as error:
        raise KubeError(
            f"the engine did not give the state of the stack {request.stack}: {error.details()}. "
            f"Without it, {request.name} cannot tell what it has deployed. Run again."
        ) from None
    entries = getattr(resource.ResourceInvokeResponse.FromString(reply), "return").fields["outputs"].struct_value.fields
    # Kept as bytes, which are small, since most are never looked at.
    return [
        Stored(Urn.parse(urn), partial(_outputs, entry.struct_value.fields["outputs"].struct_value.SerializeToString()))
        for urn, entry in entries.items()
    ]


def _outputs(serialized: bytes) -> Object:
    return decode(struct.Struct.FromString(serialized))
