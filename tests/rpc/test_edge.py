"""The gRPC edge, with no cluster."""

import asyncio
import socket
import subprocess

import grpc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pulumi.runtime.proto import provider_pb2

from integration.harness.launching import PLUGIN
from integration.harness.plugin import Plugin, PluginError, State
from proto.generate import descriptor_set
from pulumi_resource_kube import __version__, bundled
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.values import UNKNOWN, Secret
from pulumi_resource_kube.rpc.engine import Engine, ResourceLog
from pulumi_resource_kube.rpc.protocol import struct
from pulumi_resource_kube.rpc.routing import REFUSED
from pulumi_resource_kube.rpc.servicer import Servicer
from pulumi_resource_kube.rpc.wire import DEEPEST_NESTING, Decoded, decode, encode

URN = "urn:pulumi:dev::shop::kube:example.com/v1:Widget::one"

scalars = st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.text() | st.sampled_from([0.5, UNKNOWN])
values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner)
        | st.dictionaries(st.text(), inner)
        | inner.map(lambda v: v if isinstance(v, Secret) else Secret(v))
    ),
    max_leaves=10,
)


def through_the_wire(value):
    message = struct.Struct()
    encode({"value": value}, message)
    return decode(struct.Struct.FromString(message.SerializeToString()))["value"]


def nested(depth):
    value = 1
    for _ in range(depth):
        value = {"a": value}
    return value


@pytest.fixture(scope="module")
def plugin():
    with Plugin() as started:
        started.configure("urn:pulumi:dev::shop::pulumi:providers:kube::default", {})
        yield started


@settings(derandomize=True, deadline=None, database=None)
@given(values)
def test_values_survive_the_wire(value):
    returned = through_the_wire(value)
    assert (returned, type(returned)) == (value, type(value))


def test_only_an_equal_message_reuses_what_was_decoded():
    def message(value):
        encode(value, encoded := struct.Struct())
        return encoded

    decoded, lookalikes = Decoded(), [1, True, "1", Secret(1), [1], 0, False, "", None, [], {}, UNKNOWN]
    first = [decoded.decode(message({"a": each, "b": 2})) for each in lookalikes]
    assert [repr(each["a"]) for each in first] == list(map(repr, lookalikes))
    again = [decoded.decode(message({"b": 2, "a": each})) for each in lookalikes]
    assert list(map(id, again)) == list(map(id, first))


def test_nesting_has_a_stated_limit():
    assert through_the_wire(nested(DEEPEST_NESTING - 1)) == nested(DEEPEST_NESTING - 1)
    with pytest.raises(KubeError, match=f"more than {DEEPEST_NESTING} levels"):
        through_the_wire(nested(DEEPEST_NESTING + 1))


def test_the_descriptor_set_is_that_of_the_pinned_package():
    assert bundled("proto/pulumi.binpb").read_bytes() == descriptor_set(), "run `make proto`"


def test_every_rpc_of_the_pinned_protocol_is_served_or_refused():
    pinned = {method.name for method in provider_pb2.DESCRIPTOR.services_by_name["ResourceProvider"].methods}
    served = {name for name in vars(Servicer) if name[0].isupper()}
    assert served.isdisjoint(REFUSED)
    assert served | REFUSED.keys() == pinned


@pytest.mark.parametrize("method", REFUSED)
def test_a_refusal_says_why(plugin, method):
    with pytest.raises(PluginError, match="kube provider") as caught:
        plugin.call(method, getattr(provider_pb2, f"{method}Request")())
    assert caught.value.code is grpc.StatusCode.UNIMPLEMENTED


@pytest.mark.parametrize(
    ("urn", "outputs", "message"),
    [
        (URN, {"__kube": {"format": 3}}, "Upgrade the plugin"),
        (URN, {"__kube": {"format": 1, "cluster": 1}}, r"internal error in pulumi-resource-kube \(run.state"),
        (URN.replace("example.com/v1:", ""), {}, "not a resource type"),
    ],
)
def test_no_traceback_reaches_the_engine(plugin, urn, outputs, message):
    with pytest.raises(PluginError, match=message) as caught:
        plugin.delete(urn, State("default/one", outputs, {}))
    assert "Traceback" not in caught.value.message + plugin.stderr


@pytest.mark.parametrize(("flag", "expected"), [("--version", __version__), ("--help", "ENGINE_ADDRESS")])
def test_the_executable_explains_itself(flag, expected):
    assert expected in subprocess.run([PLUGIN, flag], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("shakes_hands", [True, False])
def test_an_engine_that_is_too_old_is_refused(shakes_hands):
    """The requests are those of Pulumi 3.260, and of one from before Handshake."""
    with Plugin() as started:
        if shakes_hands:
            started.call("Handshake", provider_pb2.ProviderHandshakeRequest(configure_with_urn=True))
        urn = "urn:pulumi:dev::shop::pulumi:providers:kube::default" * shakes_hands
        with pytest.raises(PluginError, match=r"needs Pulumi 3\.261 or later"):
            started.call("Configure", provider_pb2.ConfigureRequest(urn=urn))


@pytest.mark.parametrize("level", ["debug", "status", "info", "warn", "error"])
def test_a_call_that_outlives_the_engine_logs_without_failing(level, capfd):
    async def log_after_closing(port):
        engine = Engine(f"127.0.0.1:{port}")
        log = ResourceLog(engine, URN, str)
        getattr(log, level)("too late")
        await engine.close()
        getattr(log, level)("later still")
        await log.flush()

    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        asyncio.run(log_after_closing(unanswered.getsockname()[1]))
    assert capfd.readouterr().err == ""
