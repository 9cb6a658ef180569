"""The little that a plugin asks of the engine: somewhere to log, and a sign of life."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import grpc
from google.protobuf import empty_pb2
from pulumi.runtime.proto import engine_pb2, engine_pb2_grpc

_SERVING = b"\x08\x01"  # grpc.health.v1.HealthCheckResponse{status: SERVING}


@dataclass(frozen=True)
class Log:
    """`severity` is debug, info, warning or error. An ephemeral message is the resource's status line."""

    severity: str
    message: str
    urn: str
    ephemeral: bool


class EngineEndpoint(engine_pb2_grpc.EngineServicer):
    def __init__(self, logs):
        self._logs = logs
        health = {"Check": grpc.unary_unary_rpc_method_handler(lambda _request, _context: _SERVING)}
        self._server = grpc.server(
            ThreadPoolExecutor(2), [grpc.method_handlers_generic_handler("grpc.health.v1.Health", health)]
        )
        engine_pb2_grpc.add_EngineServicer_to_server(self, self._server)
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()

    def Log(self, request, _context):
        severity = engine_pb2.LogSeverity.Name(request.severity).lower()
        self._logs.append(Log(severity, request.message, request.urn, request.ephemeral))
        return empty_pb2.Empty()

    def stop(self):
        self._server.stop(0).wait()
