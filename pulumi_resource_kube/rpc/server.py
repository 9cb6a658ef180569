"""The life of the process: listen, serve, and stop on a signal or when the engine is gone."""

import asyncio
import gc
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path

# gRPC's fork handlers log noise and can stall the credential plugins and tools that we start.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")

import grpc

from pulumi_resource_kube.rpc.protocol import OPTIONS

# The engine kills the process five seconds after its SIGINT.
_GRACE_SECONDS = 3.0
# For when no engine is left to kill it. Longer than a program such as Helm gets to stop.
_CLEAN_UP_SECONDS = 25.0
# Windows has no SIGINT for one process group, so the engine sends Ctrl-Break there.
_STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGBREAK")]
# Enough for the recursive rules on a value as deep as the wire codec admits.
_RECURSION_LIMIT = 4000
# At Python's 700, decoding one object starts a collection, though nearly all of it goes by reference counts.
_ALLOCATIONS_PER_COLLECTION = 10_000


def serve(engine_address: str | None, *, announce: Callable[[int], None], stand_in_receipt: Path | None) -> None:
    sys.setrecursionlimit(_RECURSION_LIMIT)
    asyncio.run(_serve(engine_address, announce, stand_in_receipt))


async def _serve(engine_address: str | None, announce: Callable[[int], None], stand_in_receipt: Path | None) -> None:
    stop = asyncio.Event()
    loop = asyncio.get_running_loop()
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: stop.is_set() or loop.call_soon_threadsafe(stop.set))
    server = grpc.aio.server(
        options=(*OPTIONS, ("grpc.so_reuseport", 0), ("grpc.server_max_unrequested_time_in_server", 1800))
    )
    announce(server.add_insecure_port("127.0.0.1:0"))

    # The engine starts plugins one at a time and waits for each port, so the rest loads while it dials.
    from pulumi_resource_kube.rpc.engine import Engine
    from pulumi_resource_kube.rpc.role import Role, StandIn
    from pulumi_resource_kube.rpc.routing import OpenCalls, handler_for
    from pulumi_resource_kube.rpc.servicer import Servicer

    engine = Engine(engine_address)
    servicer = Servicer(engine, StandIn(stand_in_receipt) if stand_in_receipt else Role())
    calls = OpenCalls()
    server.add_generic_rpc_handlers([handler_for(servicer, calls)])
    await server.start()
    gc.freeze()  # What is loaded by now lives as long as the process.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    gc.enable()

    watchdog = asyncio.create_task(engine.call_when_gone(stop.set))
    await stop.wait()
    watchdog.cancel()
    servicer.cancel()
    await server.stop(_GRACE_SECONDS)
    # gRPC does not wait for a call that it has cancelled, which may still be stopping a program or removing files.
    if calls:
        await asyncio.wait(calls, timeout=_CLEAN_UP_SECONDS)
    await servicer.close()
    await engine.close()
