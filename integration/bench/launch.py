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
from integration.harness.manifests import crd, widget
from integration.harness.wire import encode

BASELINE = '`python -c "import grpc.aio"`'
LIBRARIES = "grpc.aio, google.protobuf.descriptor_pb2, yaml, msgspec"


def rows(plan):
    crds, plan = plan.count(300), plan.times(3)
    with bare_api_server() as plane:
        built_in = deployment("web")
        port, check, floor, baseline = plan.medians(
            to_port_line, lambda: to_first_check(plane, built_in), lambda: importing(LIBRARIES), importing
        )
        yield Row("Launch to the port line", port, "ms", BASELINE, baseline, 1.3)
        yield Row("Launch to the first Check answered", check, "ms", BASELINE, baseline, 1.7)
        yield Row("Floor: importing gRPC, protobuf, PyYAML and msgspec", floor, "ms", BASELINE, baseline)

        for _ in range(crds - 1):
            plane.create(crd())
        custom = widget(plane.install_crd(crd()))
        check, custom_check, baseline = plan.medians(
            lambda: to_first_check(plane, built_in), lambda: to_first_check(plane, custom), importing
        )
        yield Row(f"The same, with {crds} CRDs installed", check, "ms", BASELINE, baseline, 1.7)
        yield Row("The same, when the first Check is of a custom resource", custom_check, "ms", BASELINE, baseline, 3)


def importing(modules="grpc.aio"):
    return 1000 * seconds(subprocess.run, [sys.executable, "-c", f"import {modules}"], check=True)


def to_port_line(plugin=PLUGIN):
    with launching(plugin) as (_, milliseconds):
        return milliseconds()


def to_first_check(plane, manifest, plugin=PLUGIN):
    config, check = encode({"kubeconfig": str(plane.kubeconfig)}), check_request(manifest)
    urn = "urn:pulumi:test::project::pulumi:providers:kube::default"
    with (
        launching(plugin) as (port, milliseconds),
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
def launching(plugin):
    environment, started = isolated_environment(), time.perf_counter()
    with subprocess.Popen([plugin], stdout=subprocess.PIPE, env=environment) as process:
        try:
            yield int(process.stdout.readline()), lambda: 1000 * (time.perf_counter() - started)
        finally:
            process.kill()
