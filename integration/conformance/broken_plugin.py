"""The real plugin behind a relay that adds one fault: `python -m integration.conformance.broken_plugin FAULT ...`."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
from google.protobuf import message_factory
from pulumi.runtime.proto import provider_pb2, provider_pb2_grpc

from ..harness.launching import PLUGIN
from .faults import FAULTS

SERVICE = provider_pb2.DESCRIPTOR.services_by_name["ResourceProvider"]


def relay(method, tamper, stub):
    send = getattr(stub, method.name)

    def handle(request, context):
        try:
            return tamper(request, send) if tamper else send(request)
        except grpc.RpcError as error:
            context.set_trailing_metadata(error.trailing_metadata())
            context.abort(error.code(), error.details())

    request_type = message_factory.GetMessageClass(method.input_type)
    return grpc.unary_unary_rpc_method_handler(handle, request_type.FromString, lambda reply: reply.SerializeToString())


def main(name, *arguments):
    fault = FAULTS[name]
    signal.signal(signal.SIGINT, lambda *_: None)  # the real plugin gets it too, and we end when that does
    real = subprocess.Popen([PLUGIN, *arguments], stdout=subprocess.PIPE)
    options = [("grpc.max_receive_message_length", fault.message_limit), ("grpc.max_metadata_size", 2**23)]
    channel = grpc.insecure_channel(f"127.0.0.1:{int(real.stdout.readline())}", options)
    stub = provider_pb2_grpc.ResourceProviderStub(channel)
    handlers = {method.name: relay(method, fault.tampering.get(method.name), stub) for method in SERVICE.methods}
    service = grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)
    server = grpc.server(ThreadPoolExecutor(fault.threads), [service], options=options)
    print(f"{fault.banner}{server.add_insecure_port('127.0.0.1:0')}", flush=True)
    server.start()
    real.wait()
    if fault.lingers:
        threading.Event().wait()
    os._exit(real.returncode)  # without joining threads that a fault has blocked


if __name__ == "__main__":
    main(*sys.argv[1:])
