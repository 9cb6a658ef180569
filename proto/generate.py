"""Write the descriptor set of the engine's protocol from the pinned `pulumi` package."""

from pathlib import Path

from google.protobuf.descriptor import FileDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from pulumi.runtime.proto import engine_pb2, errors_pb2, provider_pb2, resource_pb2, status_pb2


def descriptor_set() -> bytes:
    files: dict[str, bytes] = {}

    def add_after_its_imports(file: FileDescriptor) -> None:
        for dependency in file.dependencies:
            add_after_its_imports(dependency)
        files.setdefault(file.name, file.serialized_pb)

    for module in (provider_pb2, engine_pb2, errors_pb2, resource_pb2, status_pb2):
        add_after_its_imports(module.DESCRIPTOR)
    collected = FileDescriptorSet()
    for serialized in files.values():
        collected.file.add().ParseFromString(serialized)
    return collected.SerializeToString(deterministic=True)


if __name__ == "__main__":
    Path(__file__).with_name("pulumi.binpb").write_bytes(descriptor_set())
