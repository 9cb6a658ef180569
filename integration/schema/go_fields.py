"""Which fields of the API's Go types are pointers. Only a pointer can tell an empty value from an absent one."""

import functools
import json
import subprocess

from integration.harness.tools import GO_MODULES, tool

PROGRAM = GO_MODULES / "gofields"


def pointer_fields(release, definitions):
    """For each of a release's OpenAPI definitions, whether each of its JSON fields is a pointer."""
    names = {definition: _go_name(definition) for definition in definitions}
    arguments = []
    for package in sorted({name.rpartition(".")[0] for name in names.values()}):
        host, module, folder = package.split("/", 2)
        arguments += [package, f"{_module_folder(f'{host}/{module}@v0{release[1:]}')}/{folder}"]
    structs = _go("run", ".", *arguments)

    def flattened(name):
        fields = dict(structs[name]["isPointer"])
        for inlined in structs[name]["inlines"]:
            fields |= flattened(inlined)
        return fields

    return {definition: flattened(name) for definition, name in names.items()}


def _go_name(definition):
    """`io.k8s.api.core.v1.Pod` is `k8s.io/api/core/v1.Pod`."""
    *folders, name = definition.removeprefix("io.k8s.").split(".")
    return f"k8s.io/{'/'.join(folders)}.{name}"


@functools.cache
def _module_folder(module):
    return _go("mod", "download", "-json", module)["Dir"]


def _go(*arguments):
    return json.loads(subprocess.run([tool("go"), *arguments], cwd=PROGRAM, stdout=subprocess.PIPE, check=True).stdout)
