"""A grpc.aio provider that does nothing: it hands inputs back, and finds no change. Run it as a script.

With `--convert`, Check turns its request into Python values and the inputs back, as the plugin must.
"""

import asyncio
import sys

import grpc
from google.protobuf import message_factory

from pulumi_resource_kube.rpc.protocol import PROVIDER_SERVICE, provider

ANSWERS = {
    "GetPluginInfo": lambda _: {},
    "Handshake": lambda _: {},
    "CheckConfig": lambda request: {"inputs": request.news},
    "Configure": lambda _: {"acceptSecrets": True, "supportsPreview": True},
    "Check": lambda request: {"inputs": request.news},
    "Diff": lambda _: {"changes": provider.DiffResponse.DIFF_NONE},
    "Create": lambda request: {"id": request.name, "properties": request.properties},
    "Read": lambda request: {"id": request.id, "properties": request.properties, "inputs": request.inputs},
    "Delete": lambda _: {},
    "Cancel": lambda _: {},
}


def converting():
    from pulumi_resource_kube.rpc.wire import decode, encode

    def check(request):
        inputs, _, _ = map(decode, (request.news, request.olds, request.old_outputs))
        encode(inputs, (response := provider.CheckResponse()).inputs)
        return {"inputs": response.inputs}

    return check


def handler(name):
    method = PROVIDER_SERVICE.methods_by_name[name]
    request, response = map(message_factory.GetMessageClass, (method.input_type, method.output_type))

    async def answer(message, _context):
        return response(**ANSWERS[name](message))

    return grpc.unary_unary_rpc_method_handler(answer, request.FromString, response.SerializeToString)


async def serve():
    server = grpc.aio.server()
    handlers = {name: handler(name) for name in ANSWERS}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(PROVIDER_SERVICE.full_name, handlers)])
    print(server.add_insecure_port("127.0.0.1:0"), flush=True)
    await server.start()
    await server.wait_for_termination()


if __name__ == "__main__":
    if "--convert" in sys.argv:
        ANSWERS["Check"] = converting()
    asyncio.run(serve())
