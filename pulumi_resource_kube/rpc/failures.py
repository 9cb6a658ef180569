"""Turning an exception into the status that the engine expects."""

from typing import Any

import grpc

from pulumi_resource_kube.model.errors import KubeError, PartialFailure
from pulumi_resource_kube.model.redaction import Redactor
from pulumi_resource_kube.rpc.protocol import provider, status
from pulumi_resource_kube.rpc.wire import encode

# Messages travel in HTTP/2 headers, and a server's complaint can quote a whole object.
_LONGEST_MESSAGE = 6000


class Failure(Exception):
    """An error that is ready for the wire: worded, free of secrets, with any partial state attached."""

    def __init__(self, error: Exception, redactor: Redactor) -> None:
        super().__init__(_shortened(redactor.redact(_wording(error))))
        self._trailers: tuple[tuple[str, bytes], ...] = ()
        if isinstance(error, PartialFailure):
            self._trailers = (("grpc-status-details-bin", self._status_with_state(error, redactor)),)

    async def send(self, context: "grpc.aio.ServicerContext[Any, Any]") -> None:
        await context.abort(grpc.StatusCode.UNKNOWN, str(self), self._trailers)

    def _status_with_state(self, error: PartialFailure, redactor: Redactor) -> bytes:
        reasons = [_shortened(redactor.redact(reason)) for reason in error.reasons]
        state = provider.ErrorResourceInitFailed(id=error.id, reasons=reasons)
        encode(error.outputs, state.properties)
        if error.inputs is not None:
            encode(error.inputs, state.inputs)
        result = status.Status(code=grpc.StatusCode.UNKNOWN.value[0], message=str(self))
        result.details.add(
            type_url=f"type.googleapis.com/{state.DESCRIPTOR.full_name}", value=state.SerializeToString()
        )
        return bytes(result.SerializeToString())


def _wording(error: Exception) -> str:
    if isinstance(error, KubeError):
        return str(error)
    return f"internal error in pulumi-resource-kube{_origin(error)}: {type(error).__name__}: {error}. Please report it."


def _origin(error: Exception) -> str:
    """Our innermost line, which is what a bug report needs from a traceback."""
    origin, entry = "", error.__traceback__
    while entry is not None:
        module = entry.tb_frame.f_globals.get("__name__", "")
        if module.startswith("pulumi_resource_kube."):
            origin = f" ({module.partition('.')[2]}, line {entry.tb_lineno})"
        entry = entry.tb_next
    return origin


def _shortened(text: str) -> str:
    if len(text) <= _LONGEST_MESSAGE:
        return text
    half = _LONGEST_MESSAGE // 2
    return f"{text[:half]} [...] {text[-half:]}"
