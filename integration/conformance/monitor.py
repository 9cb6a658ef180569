"""The engine's side of Construct: each registration calls back into the plugin that is waiting for it."""

from concurrent.futures import ThreadPoolExecutor

import grpc
from google.protobuf import empty_pb2
from pulumi.runtime.proto import provider_pb2, resource_pb2, resource_pb2_grpc

from ..harness.provider import PROJECT
from ..harness.wire import decode, encode


class Monitor(resource_pb2_grpc.ResourceMonitorServicer):
    def __init__(self, provider):
        self._provider = provider
        self.children = []

    def SupportsFeature(self, _request, _context):
        return resource_pb2.SupportsFeatureResponse(hasSupport=True)

    def RegisterResource(self, request, _context):
        if not request.custom:
            return resource_pb2.RegisterResourceResponse(urn=self._provider.urn_of(request.type, request.name))
        child = self._provider.create(request.name, decode(request.object), token=request.type)
        self.children.append(child)
        return resource_pb2.RegisterResourceResponse(urn=child.urn, id=child.id, object=encode(child.outputs))

    def Invoke(self, _request, _context):
        """The plugin asks only for the stack's state, which is empty."""
        return resource_pb2.ResourceInvokeResponse()

    def RegisterResourceOutputs(self, _request, _context):
        return empty_pb2.Empty()


def construct(provider, member, name, inputs, *, timeout):
    """Construct a component of the provider's package, and return its children as Resources."""
    monitor, server = Monitor(provider), grpc.server(ThreadPoolExecutor(16))
    resource_pb2_grpc.add_ResourceMonitorServicer_to_server(monitor, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    request = provider_pb2.ConstructRequest(
        project=PROJECT,
        stack=provider.stack,
        type=f"{provider.package}:{member}",
        name=name,
        inputs=encode(inputs),
        monitorEndpoint=f"127.0.0.1:{port}",
    )
    try:
        provider.plugin.call("Construct", request, timeout=timeout)
    finally:
        server.stop(0)
    return monitor.children
