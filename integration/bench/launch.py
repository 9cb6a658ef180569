"""How soon a new plugin process is of use."""

import contextlib
import subprocess
import sys
import time

import grpc
from pulumi.runtime.proto import provider_pb2 as pb
from pulumi.runtime.proto import provider_pb2_grpc

from integration.bench.driver import CHANNEL_OPTIONS, check_request
from integration.bench.measuring import Row, bare_api_server, seconds
from integration.bench.workloads import deployment
from integration.harness.launching import PLUGIN, isolated_environment
from integration.harness.wire import encode


def rows(plan):
    with bare_api_server() as plane:
        check, baseline = plan.times(10).medians(lambda: to_first_check(plane, deployment("web")), importing_grpc)
    yield Row("Launch to the first Check answered", check, "ms", '`python -c "import grpc.aio"`', baseline, 1.6)


def importing_grpc():
    return 1000 * seconds(subprocess.run, [sys.executable, "-c", "import grpc.aio"], check=True)


def to_first_check(plane, manifest):
    config, check = encode({"kubeconfig": str(plane.kubeconfig)}), check_request(manifest)
    urn = "urn:pulumi:test::project::pulumi:providers:kube::default"
    with (
        launching() as (port, milliseconds),
        grpc.insecure_channel(f"127.0.0.1:{port}", CHANNEL_OPTIONS) as channel,
    ):
        stub = provider_pb2_grpc.ResourceProviderStub(channel)
        stub.Handshake(pb.ProviderHandshakeRequest(sends_old_outputs_to_check=True), wait_for_ready=True)
        stub.CheckConfig(pb.CheckRequest(urn=urn, news=config))
        stub.Configure(
            pb.ConfigureRequest(urn=urn, args=config, sends_old_inputs=True, sends_old_inputs_to_delete=True)
        )
        assert not stub.Check(check).failures
        return milliseconds()


@contextlib.contextmanager
def launching():
    environment, started = isolated_environment(), time.perf_counter()
    with subprocess.Popen([PLUGIN], stdout=subprocess.PIPE, env=environment) as process:
        try:
            yield int(process.stdout.readline()), lambda: 1000 * (time.perf_counter() - started)
        finally:
            process.kill()
