"""Keep the names of built-in kinds out of general code: what is special about a kind belongs in its record in kinds/.

General code may ask the cluster for a kind, by a constant that kinds/ defines. It may not spell a kind's name, or test
for a kind, or list kinds.
"""

import ast
import importlib
import sys
from collections.abc import Iterator
from pathlib import Path

import pulumi_resource_kube
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.schema.builtin import builtin_kinds

PACKAGE = Path(pulumi_resource_kube.__file__).parent
NAMES = {kind.name for kind in builtin_kinds()}
_TESTS_AND_TABLES = (ast.Compare, ast.Dict, ast.Set, ast.Tuple, ast.List, ast.MatchValue)


def offences(source: str) -> Iterator[tuple[int, str]]:
    """Each line that knows a kind, and the kind."""
    nodes = list(ast.walk(ast.parse(source)))
    constants = {
        alias.asname or alias.name: value.name
        for node in nodes
        if isinstance(node, ast.ImportFrom) and ".kinds." in (node.module or "")
        for alias in node.names
        if isinstance(value := getattr(importlib.import_module(node.module), alias.name), Kind)
    }
    for node in nodes:
        if isinstance(node, ast.Constant) and node.value in NAMES:
            yield node.lineno, node.value
        elif isinstance(node, _TESTS_AND_TABLES):
            for part in ast.iter_child_nodes(node):
                is_identity = isinstance(part, ast.Attribute) and part.attr in ("name", "group_kind")
                if isinstance(named := part.value if is_identity else part, ast.Name) and named.id in constants:
                    yield named.lineno, constants[named.id]


if __name__ == "__main__":
    found = [
        f"{file.relative_to(PACKAGE.parent)}:{line}: {kind} is named outside kinds/. Add a field to KindRules instead."
        for file in sorted(PACKAGE.rglob("*.py"))
        if file.parent != PACKAGE / "kinds"
        for line, kind in offences(file.read_text(encoding="utf-8"))
    ]
    sys.exit("\n".join(found) or None)
