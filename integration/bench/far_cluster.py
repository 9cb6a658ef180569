"""A refresh of a cluster that is 50 ms away, where round trips count for more than CPU."""

import asyncio
import contextlib
import multiprocessing
import os
import socket
import ssl
import time

import aiohttp
from pulumi.runtime.proto import provider_pb2 as pb

from integration.bench.driver import check_request, checked, launched, stub_for, time_all
from integration.bench.measuring import Row, bare_api_server
from integration.bench.workloads import mixed

ROUND_TRIP_SECONDS = 0.05
AWAY = f"{ROUND_TRIP_SECONDS * 1000:g} ms away"
ENGINE_PARALLEL = 4 * len(os.sched_getaffinity(0))


def rows(plan):
    manifests = mixed(plan.count(500))
    with bare_api_server() as plane, SlowLink(plane.port) as link:
        reads = asyncio.run(_deploy(plane, manifests))
        ours, bare = plan.times(2).medians(
            lambda: asyncio.run(_refresh(plane, link, reads)), lambda: asyncio.run(_get_each(plane, link, manifests))
        )
    work = f"Refresh of {len(manifests):,} mixed objects, {AWAY}, {ENGINE_PARALLEL} at a time"
    yield Row(work, ours, "s", "a bare client with one GET each", bare, 0.5)


async def _deploy(plane, manifests):
    """The Read that the engine would later send for each."""
    reads = []
    with launched(plane) as provider:
        async with stub_for(provider.plugin.port) as stub:
            for check in map(check_request, manifests):
                names = {"urn": check.urn, "type": check.type, "name": check.name}
                inputs = await checked(stub, check)
                created = await stub.Create(pb.CreateRequest(**names, properties=inputs))
                reads.append(pb.ReadRequest(**names, id=created.id, inputs=inputs, properties=created.properties))
    return reads


async def _refresh(plane, link, reads):
    """In a new process, as under the engine. The clock starts once that is configured."""

    async def read(request):
        assert (await stub.Read(request)).id

    with launched(plane, kubeconfig=plane.kubeconfig_for(server=link.url)) as provider:
        async with stub_for(provider.plugin.port) as stub:
            return await time_all(read, reads, ENGINE_PARALLEL)


async def _get_each(plane, link, manifests):
    async def get(path):
        async with session.get(path, ssl=tls) as response:
            await response.json()

    tls = ssl.create_default_context(cafile=plane.authority.certificate)
    headers = {"Authorization": f"Bearer {plane.token}"}
    async with aiohttp.ClientSession(link.url, headers=headers, raise_for_status=True) as session:
        return await time_all(get, [plane.path(each) for each in manifests], ENGINE_PARALLEL)


class SlowLink:
    """A TCP proxy that holds all bytes for half a round trip. It has its own process, to slow neither side's."""

    def __init__(self, upstream_port):
        spawning = multiprocessing.get_context("spawn")
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        self._round_trips, self._connections = spawning.Value("i"), spawning.Value("i")
        arguments = (self._listener, upstream_port, self._round_trips, self._connections)
        self._process = spawning.Process(target=_serve, args=arguments, daemon=True)
        self.url = f"https://127.0.0.1:{self._listener.getsockname()[1]}"

    def __enter__(self):
        self._process.start()
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._listener.close()

    def counts(self):
        return self._round_trips.value, self._connections.value


def _serve(listener, upstream_port, round_trips, connections):
    async def link(client_reader, client_writer):
        connections.value += 1
        round_trips.value += 1
        await asyncio.sleep(ROUND_TRIP_SECONDS)  # TCP's own handshake
        server_reader, server_writer = await asyncio.open_connection("127.0.0.1", upstream_port)
        last_writer = None

        async def carry(reader, writer):
            nonlocal last_writer
            queue = asyncio.Queue()
            delivering = asyncio.create_task(_deliver(queue, writer))
            with contextlib.suppress(OSError):
                while data := await reader.read(2**16):
                    # A round trip is the server's first answer to whatever the client has sent.
                    round_trips.value += writer is client_writer and last_writer is server_writer
                    last_writer = writer
                    queue.put_nowait((time.monotonic() + ROUND_TRIP_SECONDS / 2, data))
            queue.put_nowait(None)
            await delivering

        await asyncio.gather(carry(client_reader, server_writer), carry(server_reader, client_writer))

    async def run():
        await (await asyncio.start_server(link, sock=listener)).serve_forever()

    asyncio.run(run())


async def _deliver(queue, writer):
    while entry := await queue.get():
        await asyncio.sleep(entry[0] - time.monotonic())
        if not writer.is_closing():
            writer.write(entry[1])
    writer.close()
