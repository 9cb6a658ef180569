"""Creating many objects, beside a bare HTTP client and an earlier release."""

import asyncio
import sys
import time

from integration.bench import null_provider
from integration.bench.bare_client import BareClient
from integration.bench.contenders import CURRENT, RELEASE, released, stand_in
from integration.bench.driver import PARALLEL, launched, time_creating, time_in_parallel
from integration.bench.measuring import Row, bare_api_server, cpu_seconds
from integration.bench.workloads import mixed
from integration.harness.client import ref
from integration.harness.cluster import unique


def rows(plan):
    count = plan.count(1000)
    manifests = mixed(count + 1)
    with bare_api_server() as plane:
        standing_in = stand_in(plane.folder)
        in_new_namespace(plane, with_bare_client, manifests)  # The server is slower until it has met each kind.
        (wall, cpu), (_, released_cpu), (bare, http_cpu), (_, grpc_cpu), (_, stand_in_cpu) = plan.medians(
            lambda: in_new_namespace(plane, with_plugin, manifests),
            lambda: in_new_namespace(plane, with_plugin, manifests, released()),
            lambda: in_new_namespace(plane, with_bare_client, manifests),
            lambda: with_plugin(plane, manifests, [sys.executable, null_provider.__file__]),
            lambda: in_new_namespace(plane, with_plugin, manifests, standing_in, package="kubernetes"),
        )
    work = f"Check and Create of {count:,} mixed objects, {PARALLEL} at a time"
    yield Row(f"{work}: the plugin's CPU", cpu, "s", f"commit {RELEASE}", released_cpu, 0.5)
    floor = "Floor: the CPU of a provider that does nothing, plus the bare client's"
    yield Row(floor, grpc_cpu + http_cpu, "s", f"commit {RELEASE}", released_cpu)
    yield Row("The same work's wall time", wall, "s", "a bare aiohttp client", bare, 1.3)
    yield Row("The same work's CPU in the stand-in", stand_in_cpu, "s", "the plain plugin", cpu)


def in_new_namespace(plane, measure, *arguments, **options):
    plane.namespace = plane.create(ref("v1", "Namespace", unique("bench")))["metadata"]["name"]
    return measure(plane, *arguments, **options)


def with_plugin(plane, manifests, command=CURRENT, **options):
    """The wall time, and the plugin's CPU time. The first object warms it up, and counts for neither."""
    with launched(plane, command, **options) as provider:
        pid = provider.plugin.process.pid
        before = []
        wall = time_creating(provider, manifests, warmed=lambda: before.append(cpu_seconds(pid)))
        return wall, cpu_seconds(pid) - before[0]


def with_bare_client(plane, manifests):
    async def run():
        async with BareClient(plane, plane.server) as client:
            requests, before = [client.creation(manifest) for manifest in manifests], []
            wall = await time_in_parallel(client.send, requests, warmed=lambda: before.append(time.thread_time()))
            return wall, time.thread_time() - before[0]

    return asyncio.run(run())
