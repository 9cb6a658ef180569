"""Recognising secret values wherever they turn up: in messages, and in objects derived from them."""

import base64
import contextlib
import json
import re
from collections.abc import Container, Iterator
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import quote_plus

from pulumi_resource_kube.model.values import Secret, secret_scalars

MASK = "[secret]"

# A shorter secret would match inside ordinary words, so it counts only where it stands alone.
SHORTEST_EMBEDDED = 5

_GO_JSON_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "&<>\u2028\u2029"}


class Redactor:
    """Knows the secrets in some marked values. Nothing is computed until it is first asked.

    `words` are those of the secrets that may be ordinary words. They are not masked within longer ones.
    """

    def __init__(self, *marked: Any, words: Container[str] = ()) -> None:
        self._marked = marked
        self._words = words

    def redact(self, text: str) -> str:
        if not self._spellings:
            return text
        # A pattern of every spelling of a large secret would take seconds to compile.
        present = sorted((spelling for spelling in self._spellings if spelling in text), key=len, reverse=True)
        return re.sub("|".join(map(self._pattern, present)), MASK, text) if present else text

    def exposes(self, text: str) -> bool:
        """Whether the text is a secret or has one inside, in clear or in base64."""
        return text in self._spellings or any(spelling in text for spelling in self._embeddable)

    def mark(self, value: Any) -> Any:
        """The plain value, with a marker on each string that exposes a secret."""
        if isinstance(value, dict):
            marked = {key: self.mark(item) for key, item in value.items()}
            # A key cannot carry a marker, so its map does.
            return Secret(marked) if any(s in key for key in value for s in self._embeddable) else marked
        if isinstance(value, list):
            return [self.mark(item) for item in value]
        return Secret(value) if isinstance(value, str) and self.exposes(value) else value

    def _pattern(self, spelling: str) -> str:
        if spelling in self._words:
            return rf"(?<![A-Za-z]){re.escape(spelling)}(?![A-Za-z])"
        if len(spelling) < SHORTEST_EMBEDDED:
            return rf"(?<![\w.-]){re.escape(spelling)}(?![\w-])"
        return re.escape(spelling)

    @cached_property
    def _spellings(self) -> frozenset[str]:
        return frozenset().union(*(all_spellings(str(scalar)) for scalar in secret_scalars(list(self._marked))))

    @cached_property
    def _embeddable(self) -> list[str]:
        return [spelling for spelling in self._spellings if len(spelling) >= SHORTEST_EMBEDDED]


@lru_cache(maxsize=64)
def all_spellings(secret: str) -> frozenset[str]:
    """One resource's Check, Create and log all ask for the same."""
    return frozenset(each for text in (secret, *_decoded(secret)) for each in _spellings_of(text) if each.strip())


def _decoded(text: str) -> Iterator[str]:
    """A Secret's data is marked in base64, and an application logs it in clear."""
    with contextlib.suppress(ValueError):
        yield base64.b64decode(text, validate=True).decode()


def _spellings_of(text: str) -> Iterator[str]:
    raw = text.encode()
    yield text
    yield text.strip()
    unicode_kept = json.dumps(text, ensure_ascii=False)[1:-1]
    for escaped in json.dumps(text)[1:-1], unicode_kept, unicode_kept.translate(_GO_JSON_ESCAPES):
        yield escaped
        yield json.dumps(escaped, ensure_ascii=False)[1:-1]  # The server quotes JSON inside its messages.
    yield repr(text)[1:-1]
    yield quote_plus(raw)
    yield base64.b64encode(raw).decode()
    if len(text) >= SHORTEST_EMBEDDED:
        # Inside longer encoded text, the secret reads differently at each of three offsets.
        for offset in range(3):
            whole_groups = raw[offset : offset + (len(raw) - offset) // 3 * 3]
            if len(whole_groups) > 3:
                yield base64.b64encode(whole_groups).decode()
