"""Catching a scalar that YAML gave the wrong type, while its file and line are still known."""

from collections.abc import Iterator
from typing import Any

from pulumi_resource_kube.components.manifests import Manifest
from pulumi_resource_kube.model.paths import Path, children, format_path
from pulumi_resource_kube.schema.builtin import UNKNOWN_KIND, builtin_shape
from pulumi_resource_kube.schema.shape import FREE_FORM, Shape


def shape_of(manifest: Manifest) -> Shape:
    return builtin_shape(manifest.kind) or UNKNOWN_KIND


def refuse_unquoted_text(manifest: Manifest) -> None:
    for path, value in _mistyped(manifest.body, shape_of(manifest), ()):
        read_as = "true or false (as are yes, no, on, off, y and n)" if isinstance(value, bool) else "a number"
        raise manifest.error(f"{format_path(path)} must be text, but is read as {read_as}. Put it in quotes.")


def _mistyped(value: Any, shape: Shape, path: Path) -> Iterator[tuple[Path, Any]]:
    for key, item in children(value):
        inner = shape.child(key)
        if inner.type == "string" and isinstance(item, int | float):
            yield (*path, key), item
        elif inner is not FREE_FORM and isinstance(item, dict | list):
            yield from _mistyped(item, inner, (*path, key))
