"""Names for a package's types and properties that every SDK can use."""

import re
from collections.abc import Collection

from pulumi_resource_kube.model.refs import PATCH_SUFFIX

# What the SDK generators append to a type's name to name its relatives.
_DERIVED = (
    *("Args", "ArgsDict", "State"),
    *(container + role for container in ("", "Ptr", "Array", "Map") for role in ("", "Input", "Output")),
)
_PROPERTY = re.compile(r"[$@_]?[A-Za-z][A-Za-z0-9_-]*")


class TypeNames:
    """A CRD's nested types are called after their path, so `spec.patch` would be the Patch twin of `spec`."""

    def __init__(self) -> None:
        self._taken: set[tuple[str, str]] = set()

    def reserve(self, module: str, name: str) -> None:
        self._taken |= _family(module, name)

    def claim(self, module: str, wanted: str) -> str:
        name = wanted
        while not self._taken.isdisjoint(_family(module, name)):
            name += "Value"
        self.reserve(module, name)
        return name


def _family(module: str, name: str) -> set[tuple[str, str]]:
    return {(module, (name + twin + suffix).lower()) for twin in ("", PATCH_SUFFIX) for suffix in _DERIVED}


def can_be_properties(keys: Collection[str]) -> bool:
    """False if a language cannot spell one of the keys, or would spell two of them alike."""
    spellings = {pascal_case(key).lower() for key in keys if _PROPERTY.fullmatch(key) and key != "pulumi"}
    return len(spellings) == len(keys)


def csharp_name(key: str, owner: str) -> str | None:
    """C# allows neither punctuation in a member's name, nor a member named like its class."""
    name = pascal_case(key)
    if name == owner:
        return f"{name}Value"
    return None if re.fullmatch(r"[\w-]+", key) else name


def pascal_case(key: str) -> str:
    return "".join(word[0].upper() + word[1:] for word in re.findall(r"[A-Za-z0-9]+", key))
