"""The plugin's peak resident memory on a large stack that is slow to become ready."""

import asyncio
import re
from pathlib import Path

from integration.bench.driver import check_and_create, check_request, launched, stub_for, time_creating
from integration.bench.measuring import Row
from integration.bench.workloads import mixed
from integration.harness.control_plane import ControlPlane
from integration.harness.manifests import merged, web
from integration.harness.pod_behaviours import HOLD
from integration.harness.polling import eventually


def rows(plan):
    objects, waits = plan.count(1000), plan.count(200)
    # The other objects' Deployments get no pods, which would only keep the test node busy.
    others = [merged(m, {"spec": {"replicas": 0}}) if m["kind"] == "Deployment" else m for m in mixed(objects)]
    with ControlPlane() as plane, launched(plane) as provider:
        plane.node.steer(HOLD)

        async def run():
            async with stub_for(provider.plugin.port) as stub:
                waiting = asyncio.gather(*(check_and_create(stub, check_request(web(f"w{n}"))) for n in range(waits)))
                await asyncio.to_thread(eventually, lambda: len(plane.list("v1", "Pod")) == waits, timeout=600)
                await asyncio.to_thread(time_creating, provider, others)
                assert not waiting.done(), waiting
                await asyncio.to_thread(plane.node.release)
                await waiting

        asyncio.run(run())
        peak = peak_megabytes(provider.plugin.process.pid)
    yield Row(f"Peak memory with {objects:,} objects and {waits} waits in flight", peak, "MB", limit=80)


def peak_megabytes(pid):
    """Linux's record of the process's largest resident set."""
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6
