"""Playing the engine as cheaply as possible: messages are built before the clock starts, and never decoded."""

import asyncio
import contextlib
import os
import time

import grpc
from pulumi.runtime.proto import provider_pb2 as pb
from pulumi.runtime.proto import provider_pb2_grpc

from integration.harness.launching import PLUGIN
from integration.harness.provider import PROJECT, Provider, token_of
from integration.harness.wire import encode

PARALLEL = 32
CHANNEL_OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]


def launched(plane, *, kubeconfig=None, **options):
    """The real executable, configured for the plane's current namespace."""
    config = {"kubeconfig": kubeconfig or plane.kubeconfig, "namespace": plane.namespace}
    return Provider(config, command=[PLUGIN], **options)


def check_request(manifest, package="kube"):
    token, name = token_of(manifest, package=package), manifest["metadata"]["name"]
    urn = f"urn:pulumi:test::{PROJECT}::{token}::{name}"
    return pb.CheckRequest(urn=urn, type=token, name=name, olds={}, news=encode(manifest), randomSeed=os.urandom(32))


@contextlib.asynccontextmanager
async def stub_for(port):
    async with grpc.aio.insecure_channel(f"127.0.0.1:{port}", CHANNEL_OPTIONS) as channel:
        yield provider_pb2_grpc.ResourceProviderStub(channel)


async def checked(stub, request):
    answer = await stub.Check(request)
    assert not answer.failures, answer.failures
    return answer.inputs


async def check_and_create(stub, request):
    inputs = await checked(stub, request)
    return await stub.Create(pb.CreateRequest(urn=request.urn, type=request.type, name=request.name, properties=inputs))


async def time_all(send, items, parallel=PARALLEL):
    pending = iter(items)

    async def work():
        for item in pending:
            await send(item)

    started = time.perf_counter()
    await asyncio.gather(*(work() for _ in range(parallel)))
    return time.perf_counter() - started


def time_creating(provider, manifests):
    """Seconds for all but the first, which warms up imports and a connection."""

    async def run(requests):
        async with stub_for(provider.plugin.port) as stub:
            await check_and_create(stub, requests[0])
            return await time_all(lambda request: check_and_create(stub, request), requests[1:])

    return asyncio.run(run([check_request(manifest, provider.package) for manifest in manifests]))
