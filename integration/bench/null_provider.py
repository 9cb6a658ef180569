"""A provider that asks no cluster and finds no change. Run it as a script, with a JSON file of objects by name.

Create answers with the object of the resource's name, and every other call hands back what it was given.
"""

import asyncio
import json
import sys
from pathlib import Path

import grpc
from google.protobuf import message_factory

from pulumi_resource_kube.model.values import Secret
from pulumi_resource_kube.rpc.protocol import PROVIDER_SERVICE, provider, struct
from pulumi_resource_kube.rpc.wire import encode


def answers(objects):
    def create(request):
        recorded = objects[request.name]
        concealed = {"data": Secret(recorded["data"])} if recorded["kind"] == "Secret" else {}
        outputs = struct.Struct()
        encode(recorded | concealed, outputs)
        return {"id": request.name, "properties": outputs}

    return {
        "GetPluginInfo": lambda _: {},
        "Handshake": lambda _: {"accept_secrets": True},
        "CheckConfig": lambda request: {"inputs": request.news},
        "Configure": lambda _: {"acceptSecrets": True, "supportsPreview": True},
        "Check": lambda request: {"inputs": request.news},
        "Diff": lambda _: {"changes": provider.DiffResponse.DIFF_NONE},
        "Create": create,
        "Read": lambda request: {"id": request.id, "properties": request.properties, "inputs": request.inputs},
        "Delete": lambda _: {},
        "Cancel": lambda _: {},
    }


def handler(name, fields_for):
    method = PROVIDER_SERVICE.methods_by_name[name]
    request, response = map(message_factory.GetMessageClass, (method.input_type, method.output_type))

    async def answer(message, _context):
        return response(**fields_for(message))

    return grpc.unary_unary_rpc_method_handler(answer, request.FromString, response.SerializeToString)


async def serve(objects):
    server = grpc.aio.server()
    handlers = {name: handler(name, fields_for) for name, fields_for in answers(objects).items()}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(PROVIDER_SERVICE.full_name, handlers)])
    print(server.add_insecure_port("127.0.0.1:0"), flush=True)
    await server.start()
    await server.wait_for_termination()


if __name__ == "__main__":
    asyncio.run(serve(json.loads(Path(sys.argv[1]).read_text())))
