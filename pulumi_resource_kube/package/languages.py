"""The `language` section of a package schema: what each SDK calls the modules."""

import keyword
import re
from collections import Counter
from collections.abc import Iterable

from pulumi_resource_kube.model.values import Object

# Go would hide a package called `internal` from its users.
_SHORT_NAMES = {"internal.apiserver.k8s.io": "apiserverinternal"}
# Words that some language reserves, or that an SDK uses for a module of its own.
_TAKEN = {
    *keyword.kwlist,
    *("case", "const", "default", "enum", "export", "func", "function", "go", "interface", "map", "new", "package"),
    *("private", "public", "static", "switch", "type", "var"),
    *("config", "index", "inputs", "internal", "outputs", "provider", "types", "utilities"),
}
# The file and type names of pulumi-kubernetes' SDKs. Not for .NET, where it needs a hand-written base class.
_PREDECESSOR_LAYOUT = "kubernetes20"


def language_section(package: str, tokens: Iterable[str]) -> Object:
    """`networking.k8s.io/v1` becomes `networking/v1`, as in pulumi-kubernetes."""
    paths = _module_paths(sorted({token.split(":")[1] for token in tokens} - {"index"}))
    go_base = f"example.com/pulumi-{package}/sdk/go/{_identifier(package)}"
    return {
        "csharp": {
            "namespaces": {module: ".".join(part.capitalize() for part in path) for module, path in paths.items()},
            "respectSchemaVersion": True,
        },
        "go": {
            "importBasePath": go_base,
            "moduleToPackage": {module: "/".join(path) for module, path in paths.items()},
            "packageImportAliases": {"/".join((go_base, *path)): "".join(path) for path in paths.values()},
            "respectSchemaVersion": True,
        },
        "java": {"packages": {module: ".".join(path) for module, path in paths.items()}},
        "nodejs": {
            "compatibility": _PREDECESSOR_LAYOUT,
            "moduleToPackage": {module: "/".join(path) for module, path in paths.items()},
            "respectSchemaVersion": True,
        },
        "python": {
            "compatibility": _PREDECESSOR_LAYOUT,
            "moduleNameOverrides": {module: "/".join(path) for module, path in paths.items()},
            "pyproject": {"enabled": True},
            "respectSchemaVersion": True,
        },
    }


def _module_paths(modules: list[str]) -> dict[str, tuple[str, ...]]:
    """A group goes by its first label, or by all of them when that one is taken."""
    groups = {module.partition("/")[0] for module in modules}
    short = {group: _SHORT_NAMES.get(group) or _identifier(group.partition(".")[0]) for group in groups}
    uses = Counter(short.values())
    free = {name for name, count in uses.items() if count == 1} - _TAKEN
    names = {group: name if name in free else _identifier(group) for group, name in short.items()}
    parts = {module: module.split("/") for module in modules}
    return {module: (names[group], *map(_identifier, version)) for module, (group, *version) in parts.items()}


def _identifier(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())
