"""YAML that kubectl, Helm and readers of either YAML version all take for the same values."""

import re
from collections.abc import Iterable
from typing import Any

import yaml

# PyYAML quotes what it would misread itself. Go's readers also take y, 1e3 and 0o7 for something else than text.
_NEEDS_QUOTES = re.compile(r"\A(?:[yYnN]\Z|[-+.0-9][-+.0-9a-fA-F_xXoO]*\Z)|[\x85\u2028\u2029]")


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    style = '"' if _NEEDS_QUOTES.search(text) else "|" if "\n" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)


def to_yaml(documents: Iterable[Any], *, sort_keys: bool = True) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, allow_unicode=True, width=-1, sort_keys=sort_keys)
