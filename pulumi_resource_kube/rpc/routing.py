"""Binding every RPC of the protocol to the servicer's method of that name, or to a refusal."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import grpc
from google.protobuf import message_factory

from pulumi_resource_kube.model.redaction import Redactor
from pulumi_resource_kube.rpc.failures import Failure
from pulumi_resource_kube.rpc.protocol import PROVIDER_SERVICE

REFUSED = {
    "Invoke": (
        "the kube provider has no functions. To deploy manifests use kube:yaml/v2:ConfigGroup, "
        "kube:kustomize/v2:Directory or kube:helm.sh/v4:Chart."
    ),
    "Call": "resources of the kube provider have no methods.",
    "GetMapping": "the kube provider has no mappings for converting programs from other tools.",
    "GetMappings": "the kube provider has no mappings for converting programs from other tools.",
}


def handler_for(servicer: object) -> grpc.GenericRpcHandler:
    handlers: dict[str, grpc.RpcMethodHandler[Any, Any]] = {}
    for method in PROVIDER_SERVICE.methods:
        parse = message_factory.GetMessageClass(method.input_type).FromString
        serialize = message_factory.GetMessageClass(method.output_type).SerializeToString
        if method.name in REFUSED:
            handlers[method.name] = grpc.unary_unary_rpc_method_handler(_refusal(REFUSED[method.name]))
        elif method.server_streaming:
            stream = _streaming(getattr(servicer, method.name))
            handlers[method.name] = grpc.unary_stream_rpc_method_handler(stream, parse, serialize)
        else:
            unary = _unary(getattr(servicer, method.name))
            handlers[method.name] = grpc.unary_unary_rpc_method_handler(unary, parse, serialize)
    return grpc.method_handlers_generic_handler(PROVIDER_SERVICE.full_name, handlers)


def _unary(method: Callable[[Any], Awaitable[Any]]) -> Callable[[Any, Any], Awaitable[Any]]:
    async def handle(request: Any, context: Any) -> Any:
        try:
            return await method(request)
        except Exception as error:
            await (error if isinstance(error, Failure) else Failure(error, Redactor())).send(context)

    return handle


def _streaming(method: Callable[[Any], Awaitable[list[Any]]]) -> Callable[[Any, Any], AsyncIterator[Any]]:
    """A stream here is one page of results, so it is complete before its first message goes."""

    async def handle(request: Any, context: Any) -> AsyncIterator[Any]:
        for response in await _unary(method)(request, context):
            yield response

    return handle


def _refusal(reason: str) -> Callable[[Any, Any], Awaitable[None]]:
    async def handle(request: Any, context: Any) -> None:
        await context.abort(grpc.StatusCode.UNIMPLEMENTED, reason)

    return handle
