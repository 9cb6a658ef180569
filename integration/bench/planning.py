"""Check and Diff of an unchanged resource, which the engine runs one at a time."""

import itertools
import statistics
import sys
from functools import partial

from pulumi.runtime.proto import provider_pb2 as pb

from integration.bench import null_provider
from integration.bench.driver import check_request, launched
from integration.bench.measuring import Row, seconds
from integration.bench.workloads import deployment
from integration.harness.control_plane import ControlPlane
from integration.harness.plugin import Plugin
from integration.harness.wire import encode

BASELINE = "a grpc.aio server that does nothing"


def rows(plan):
    with (
        ControlPlane(controllers=False) as plane,
        launched(plane) as provider,
        Plugin([sys.executable, null_provider.__file__]) as nothing,
        Plugin([sys.executable, null_provider.__file__, "--convert"]) as converting,
    ):
        # As in a real stack, no resource follows itself.
        stack = [unchanged(provider.create(f"web-{n}", deployment(f"web-{n}"))) for n in range(20)]
        assert all(provider.plugin.stub.Diff(diff).changes == pb.DiffResponse.DIFF_NONE for _, diff in stack)

        def milliseconds(stub):
            def plan_one(check, diff):
                stub.Check(check)
                stub.Diff(diff)

            turns = itertools.islice(itertools.cycle(stack), plan.count(1000))
            return 1000 * statistics.median(seconds(plan_one, *requests) for requests in turns)

        with plane.audit.recording(discovery=True) as requests:
            servers = provider.plugin, converting, nothing
            ours, floor, baseline = plan.times(3).medians(*(partial(milliseconds, each.stub) for each in servers))
    yield Row("Check and Diff of an unchanged Deployment", ours, "ms", BASELINE, baseline, 1.3)
    yield Row("Floor: that server, converting Check's messages and no more", floor, "ms", BASELINE, baseline)
    yield Row("API requests for all of those", len(requests), "", limit=0)


def unchanged(resource):
    """The Check and Diff requests that the engine sends for a resource that its program has not changed."""
    inputs, outputs = encode(resource.inputs), encode(resource.outputs)
    check = check_request(resource.manifest)
    check.MergeFrom(pb.CheckRequest(olds=inputs, old_outputs=outputs))
    names = {"urn": check.urn, "type": check.type, "name": check.name, "id": resource.id}
    return check, pb.DiffRequest(**names, olds=outputs, old_inputs=inputs, news=inputs)
