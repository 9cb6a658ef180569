"""What many waits cost the API server, and how soon one ends once its object is ready."""

import asyncio
import statistics
import time

from integration.bench.driver import check_and_create, check_request, launched, stub_for
from integration.bench.measuring import Row
from integration.harness.control_plane import ControlPlane
from integration.harness.manifests import web
from integration.harness.pod_behaviours import HOLD, READY, pod_status
from integration.harness.polling import eventually


def rows(plan):
    count = plan.count(200)
    with ControlPlane() as plane, launched(plane) as provider, plane.audit.recording() as requests:
        plane.node.steer(HOLD)
        delays = asyncio.run(_ready_one_by_one(plane, provider, count))
    # Every watch that was ever opened, which is at least as many as were held at once.
    watches = sum(request.verb == "watch" for request in requests)
    yield Row(f"Watches opened for {count} Deployments waiting at once", watches, "", limit=5)
    yield Row("From a pod turning ready to Create returning, median", statistics.median(delays) * 1000, "ms", limit=200)


async def _ready_one_by_one(plane, provider, count):
    """The clock starts before the pod's status is written, so it includes the work of both controllers."""

    def all_waiting():
        return len({log.urn for log in provider.logs if "pending" in log.message}) == count

    async with stub_for(provider.plugin.port) as stub:
        names = [f"web{index}" for index in range(count)]
        waits = {name: asyncio.create_task(check_and_create(stub, check_request(web(name)))) for name in names}
        await asyncio.to_thread(eventually, all_waiting, timeout=600)
        delays = []
        for pod in plane.list("v1", "Pod"):
            wait, started = waits[pod["metadata"]["labels"]["app"]], time.perf_counter()
            assert not wait.done()
            plane.patch(pod, {"status": pod_status(pod, READY, "192.0.2.10")}, subresource="status")
            await wait
            delays.append(time.perf_counter() - started)
        return delays
