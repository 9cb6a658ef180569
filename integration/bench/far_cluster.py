"""Up, refresh and destroy of a cluster that is 50 ms away, where round trips count for more than CPU."""

import asyncio
import contextlib
import multiprocessing
import socket
import time

from pulumi.runtime.proto import provider_pb2 as pb

from integration.bench.bare_client import BareClient
from integration.bench.driver import check_request, checked, launched, stub_for, time_all
from integration.bench.measuring import Row, bare_api_server
from integration.bench.throughput import in_new_namespace
from integration.bench.workloads import mixed

ROUND_TRIP_SECONDS = 0.05
BARE = "a bare aiohttp client"


def rows(plan):
    manifests = mixed(plan.count(500))
    with bare_api_server() as plane, SlowLink(plane.port) as link:

        def measure(run):
            before = link.counts()
            seconds = in_new_namespace(plane, run, link, manifests)
            return [seconds, *(now - then for now, then in zip(link.counts(), before, strict=True))]

        measure(with_bare_client)  # The server is slower until it has met each kind.
        ours, bare = plan.medians(lambda: measure(with_plugin), lambda: measure(with_bare_client))
    work = f"Up, refresh and destroy of {len(manifests):,} mixed objects, {ROUND_TRIP_SECONDS * 1000:g} ms away"
    yield Row(work, ours[0], "s", BARE, bare[0], 1.3)
    yield Row("Its round trips", ours[1], "", BARE, bare[1])
    yield Row("Its TLS handshakes", ours[2], "", BARE, bare[2])


def with_plugin(plane, link, manifests):
    """Each command has a new process, as under the engine. The clock starts once that is configured."""
    checks, stored = [check_request(manifest) for manifest in manifests], {}

    def names(check):
        return {"urn": check.urn, "type": check.type, "name": check.name}

    async def up(stub, check):
        inputs = await checked(stub, check)
        stored[check.urn] = inputs, await stub.Create(pb.CreateRequest(**names(check), properties=inputs))

    async def refresh(stub, check):
        inputs, last = stored[check.urn]
        found = await stub.Read(pb.ReadRequest(**names(check), id=last.id, inputs=inputs, properties=last.properties))
        stored[check.urn] = found.inputs, found

    async def destroy(stub, check):
        inputs, last = stored[check.urn]
        await stub.Delete(pb.DeleteRequest(**names(check), id=last.id, old_inputs=inputs, properties=last.properties))

    async def run(command):
        with launched(plane, kubeconfig=kubeconfig) as provider:
            async with stub_for(provider.plugin.port) as stub:
                return await time_all(lambda check: command(stub, check), checks)

    kubeconfig = plane.kubeconfig_for(server=link.url)
    return sum(asyncio.run(run(command)) for command in (up, refresh, destroy))


def with_bare_client(plane, link, manifests):
    async def run(request_for):
        async with BareClient(plane, link.url) as client:
            return await time_all(client.send, [request_for(client, manifest) for manifest in manifests])

    return sum(asyncio.run(run(each)) for each in (BareClient.creation, BareClient.reading, BareClient.deletion))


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
