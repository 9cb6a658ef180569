"""The stack's stored resources, which Construct is not given but may ask the engine for."""

import asyncio
from collections.abc import Hashable, Sequence
from functools import partial

import grpc

from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Urn
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.model.verbs import Stored
from pulumi_resource_kube.rpc.protocol import provider, resource, struct
from pulumi_resource_kube.rpc.transport import call
from pulumi_resource_kube.rpc.wire import decode, encode

_READ_STATE = "pulumi:pulumi:readStackResourceOutputs"
# What a self-managed backend calls its organization. Its older layout takes no qualified name.
_NO_ORGANIZATION = ("", "organization")


class StackState:
    """What the components of one run share. The state is read once, since a backend may have to download it."""

    def __init__(self) -> None:
        self.claims: dict[Hashable, object] = {}
        self._resources: Sequence[Stored] | None = None
        self._lock = asyncio.Lock()

    async def resources(self, request: provider.ConstructRequest, monitor: grpc.aio.Channel) -> Sequence[Stored]:
        async with self._lock:
            if self._resources is None:
                self._resources = await _read(request, monitor)
            return self._resources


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
