"""Binding every RPC of the protocol to the servicer's method of that name, and exceptions to the engine's statuses."""

import asyncio
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any

import grpc
from google.protobuf import message_factory

from pulumi_resource_kube.model.errors import KubeError, PartialFailure
from pulumi_resource_kube.model.operation import Diagnosis
from pulumi_resource_kube.rpc.protocol import PROVIDER_SERVICE, provider, status
from pulumi_resource_kube.rpc.wire import encode

REFUSED = {
    "Call": "resources of the kube provider have no methods.",
    "GetMapping": "the kube provider has no mappings for converting programs from other tools.",
    "GetMappings": "the kube provider has no mappings for converting programs from other tools.",
}

# Messages travel in HTTP/2 headers, and a server's complaint can quote a whole object.
_LONGEST_MESSAGE = 6000

_Handler = Callable[[bytes, Any], Awaitable[Any]]
OpenCalls = set[asyncio.Task[Any]]


def handler_for(servicer: object, calls: OpenCalls) -> grpc.GenericRpcHandler:
    """Each call's task is in `calls` until it has ended."""
    handlers: dict[str, grpc.RpcMethodHandler[Any, Any]] = {}
    for method in PROVIDER_SERVICE.methods:
        parse = message_factory.GetMessageClass(method.input_type).FromString
        serialize = message_factory.GetMessageClass(method.output_type).SerializeToString
        if method.name in REFUSED:
            handlers[method.name] = grpc.unary_unary_rpc_method_handler(_refusal(REFUSED[method.name]))
        elif method.server_streaming:
            stream = _streaming(_unary(getattr(servicer, method.name), parse, calls))
            handlers[method.name] = grpc.unary_stream_rpc_method_handler(stream, None, serialize)
        else:
            unary = _unary(getattr(servicer, method.name), parse, calls)
            handlers[method.name] = grpc.unary_unary_rpc_method_handler(unary, None, serialize)
    return grpc.method_handlers_generic_handler(PROVIDER_SERVICE.full_name, handlers)


def _unary(method: Callable[[Any], Awaitable[Any]], parse: Callable[[bytes], Any], calls: OpenCalls) -> _Handler:
    """Parsed, a request is ten times its size. gRPC would hold it until the reply, however long a wait takes."""

    async def handle(request: bytes, context: Any) -> Any:
        if task := asyncio.current_task():
            calls.add(task)
            task.add_done_callback(calls.discard)
        try:
            return await method(parse(request))
        except Exception as error:
            failure = error if isinstance(error, Failure) else Failure(error)
            await context.abort(grpc.StatusCode.UNKNOWN, str(failure), failure.trailers)

    return handle


def _streaming(page: _Handler) -> Callable[[Any, Any], AsyncIterator[Any]]:
    """A stream here is one page of results, so it is complete before its first message goes."""

    async def handle(request: Any, context: Any) -> AsyncIterator[Any]:
        for response in await page(request, context):
            yield response

    return handle


def _refusal(reason: str) -> _Handler:
    async def handle(request: Any, context: Any) -> None:
        await context.abort(grpc.StatusCode.UNIMPLEMENTED, reason)

    return handle


class Failure(Exception):
    """An error that is ready for the wire: worded, free of secrets, with any partial state attached."""

    def __init__(
        self, error: Exception, reword: Callable[[str], str] = str, diagnoses: Sequence[Diagnosis] = ()
    ) -> None:
        super().__init__(_shortened(reword(_with_diagnoses(_wording(error), diagnoses))))
        self.trailers: tuple[tuple[str, bytes], ...] = ()
        if isinstance(error, PartialFailure):
            self.trailers = (("grpc-status-details-bin", self._status_with_state(error, reword)),)

    def _status_with_state(self, error: PartialFailure, reword: Callable[[str], str]) -> bytes:
        reasons = [_shortened(reword(reason)) for reason in error.reasons]
        state = provider.ErrorResourceInitFailed(id=error.id, reasons=reasons)
        encode(error.outputs, state.properties)
        if error.inputs is not None:
            encode(error.inputs, state.inputs)
        result = status.Status(code=grpc.StatusCode.UNKNOWN.value[0], message=str(self))
        result.details.add(
            type_url=f"type.googleapis.com/{state.DESCRIPTOR.full_name}", value=state.SerializeToString()
        )
        return bytes(result.SerializeToString())


def _with_diagnoses(text: str, diagnoses: Sequence[Diagnosis]) -> str:
    for diagnosis in diagnoses:
        before, headline, after = text.partition(diagnosis.headline)
        text = "\n  ".join([before + headline, *diagnosis.lines]) + after
    return text


def _wording(error: Exception) -> str:
    if isinstance(error, KubeError):
        return str(error)
    return f"internal error in pulumi-resource-kube{_origin(error)}: {type(error).__name__}: {error}. Please report it."


def _origin(error: Exception) -> str:
    """Our innermost line, which is what a bug report needs from a traceback."""
    origin = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        module = frame.f_globals.get("__name__", "")
        if module.startswith("pulumi_resource_kube."):
            origin = f" ({module.partition('.')[2]}, line {line})"
    return origin


def _shortened(text: str) -> str:
    if len(text) <= _LONGEST_MESSAGE:
        return text
    half = _LONGEST_MESSAGE // 2
    return f"{text[:half]} [...] {text[-half:]}"
