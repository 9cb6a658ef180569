"""gRPC settings that the server and its two clients share."""

import grpc

LARGEST_MESSAGE_BYTES = 400 * 1024 * 1024  # the engine's own limit

OPTIONS = (
    ("grpc.max_receive_message_length", LARGEST_MESSAGE_BYTES),
    ("grpc.max_send_message_length", LARGEST_MESSAGE_BYTES),
)


def dial(address: str) -> grpc.aio.Channel:
    # The engine is on this machine, whatever proxy the cluster needs.
    return grpc.aio.insecure_channel(address, options=(*OPTIONS, ("grpc.enable_http_proxy", 0)))


async def call(channel: grpc.aio.Channel, method: str, request: bytes, *, timeout: float | None = None) -> bytes:
    stub: grpc.aio.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(method)
    return await stub(request, timeout=timeout)
