"""Enums: names for the values of a text field.

The field itself stays a string. As a union with its enum, it would refuse a Java program's `Output<String>` and a .NET
program's list of strings.
"""

import re
from collections.abc import Iterable

from pulumi_resource_kube.schema.shape import Shape

# The enums that pulumi-kubernetes' SDKs have, by type and field.
_BUILTIN = {("core/v1:ServiceSpec", "type"): ("ClusterIP", "ExternalName", "LoadBalancer", "NodePort")}
# For a value with neither letters nor digits, such as the operator `!=`.
_SYMBOLS = {"=": "Equal", "!": "Not", "~": "Match", "<": "Less", ">": "Greater", "*": "Any"}
# Printable ASCII without `"` and `\`, which is what every language writes alike in a string literal.
_PLAIN_TEXT = re.compile(r"[ !#-\[\]-~]*")


def choices_of(owner: str, key: str, shape: Shape) -> tuple[str, ...]:
    """The values of a field, or of its items, that an enum can name."""
    while shape.element:
        shape = shape.element
    choices = _BUILTIN.get((owner, key), shape.choices) if shape.type == "string" else ()
    return tuple(dict.fromkeys(choice for choice in choices if isinstance(choice, str) and _name(choice)))


def named_choices(choices: Iterable[str], *, reserved: Iterable[str]) -> dict[str, str]:
    """Each value by a name that differs from the others in more than case."""
    taken, named = {name.lower() for name in reserved}, {}
    for choice in choices:
        name = _name(choice)
        while name.lower() in taken:
            name += "Value"
        taken.add(name.lower())
        named[name] = choice
    return named


def _name(value: str) -> str:
    if not _PLAIN_TEXT.fullmatch(value):
        return ""
    words = re.findall(r"[A-Za-z0-9]+", value or "Empty") or [_SYMBOLS.get(symbol, "") for symbol in value]
    name = "".join(word[:1].upper() + word[1:] for word in words)
    return f"Value{name}" if name[:1].isdigit() else name
