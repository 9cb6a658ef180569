"""Finding a Secret's value where someone has repeated it, when nothing marks it as secret. Pure."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.kinds.configuration import data_of
from pulumi_resource_kube.model.paths import Path, children
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.values import Object, dig, maps_in
from pulumi_resource_kube.secrets.credentials import credentials_in, names_a_credential
from pulumi_resource_kube.secrets.redaction import SHORTEST_EMBEDDED, all_spellings

# Found elsewhere, one of these tells nothing. Where a name says that it is a password, `credentials_in` finds it.
_TOO_COMMON = re.compile(
    r".{0,3}|true|false|null|none|(en|dis)abled?|default|admin(istrator)?|root|user(name)?|guest|password|secret|token|"
    r"test|demo|example|prod(uction)?|staging|development|debug|info|warn(ing)?|error|json|https?|local(host)?|"
    r"postgres(ql)?|mysql|redis|[0-9]{1,3}(\.[0-9]{1,3}){3}|[a-z0-9.-]+\.svc(\.cluster\.local)?(:[0-9]+)?",
    re.IGNORECASE,
)
# A Secret often holds a whole configuration. Each pair is a key, and the values that are mere settings under it.
_SETTINGS = (
    (
        re.compile(
            r"user|login|name|port|database|db$|schema|region|zone|env|mode|level|type|driver|protocol|scheme|format|"
            r"timeout|size|version|bucket|queue|topic",
            re.IGNORECASE,
        ),
        re.compile(r"[A-Za-z]{1,12}([-_./][A-Za-z]{1,12}){0,2}([-_.]?[0-9])?|[0-9]{1,5}(\.[0-9]+)*[A-Za-z]{0,2}"),
    ),
    (
        re.compile(r"host|server|addr|domain|endpoint|ur[il]|broker", re.IGNORECASE),
        re.compile(r"([a-z+]+://)?[a-z0-9.-]+(:[0-9]+)?(/[a-z_]{0,16}|/[0-9])?"),
    ),
)
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]*-----END CERTIFICATE-----")
_LONG_WORD_WITH_DIGITS = re.compile(r"(?<![A-Za-z0-9+/])(?=[A-Za-z+/]*[0-9])(?=[0-9+/]*[A-Za-z])[A-Za-z0-9+/]{16,}")


class Repeats:
    """It knows the values of the Secrets among some objects. A search takes no longer for knowing more of them."""

    def __init__(self, objects: Iterable[Object]) -> None:
        self._sources: dict[str, Ref] = {}
        self._lengths_by_start = defaultdict[str, set[int]](set)
        self._answers: dict[str, Ref | None] = {}
        objects = list(objects)
        self.public_words = {word for obj in objects for word in _public_words(obj)}
        for obj in objects:
            if rules_of(obj).secret_fields:
                for secret in set(_secrets_in(obj)) - self.public_words:
                    self._learn(secret, Ref.of(obj))

    def source_of(self, text: str) -> Ref | None:
        """A Secret whose value the text has, in clear, in base64 or escaped."""
        if text not in self._answers:
            self._answers[text] = self._sources.get(text) or self._embedded_in(text)
        return self._answers[text]

    def first_in(self, value: Any, path: Path = ()) -> tuple[Path, Ref] | None:
        """Where the value repeats a Secret's, and which. The path ends before a key that does."""
        if not isinstance(value, dict | list):
            source = self.source_of(str(value))
            return (path, source) if source else None
        for step, item in children(value):
            if isinstance(step, str) and (source := self.source_of(step)):
                return path, source
            if found := self.first_in(item, (*path, step)):
                return found
        return None

    def _learn(self, secret: str, source: Ref) -> None:
        for spelling in all_spellings(secret):
            if spelling == secret or len(spelling) >= SHORTEST_EMBEDDED:
                self._sources.setdefault(spelling, source)
                self._lengths_by_start[spelling[:SHORTEST_EMBEDDED]].add(len(spelling))

    def _embedded_in(self, text: str) -> Ref | None:
        for start in range(len(text) - SHORTEST_EMBEDDED + 1 if self._sources else 0):
            for length in self._lengths_by_start.get(text[start : start + SHORTEST_EMBEDDED], ()):
                if source := self._sources.get(text[start : start + length]):
                    return source
        return None


def _secrets_in(secret: Object) -> Iterator[str]:
    for key, value in data_of(secret).items():
        text = _CERTIFICATE.sub("", value).strip()
        if not _is_setting(key, text):
            parts = [text, *credentials_in(text), *_LONG_WORD_WITH_DIGITS.findall(text)]
            yield from (part for part in parts if not _TOO_COMMON.fullmatch(part))
        if "\ufffd" in text:
            yield secret["data"][key]  # It is no text, so only its base64 can be repeated.


def _is_setting(key: str, text: str) -> bool:
    is_plain = any(keys.search(key) and values.fullmatch(text) for keys, values in _SETTINGS)
    return is_plain and not names_a_credential(key)


def _public_words(obj: Object) -> Iterator[str]:
    """Names cannot be hidden, so a Secret that says `postgres` beside an image of that name keeps nothing secret."""
    names = [obj["metadata"].get("name"), obj["metadata"].get("namespace")]
    names += [key for field in rules_of(obj).secret_fields for key in obj.get(field) or ()]
    template = rules_of(obj).pod_template
    if template is not None:
        for group in "containers", "initContainers":
            names += [each.get("image") for each in maps_in(dig(obj, *template, "spec", group))]
    for name in map(str, filter(None, names)):
        yield name
        yield from re.split(r"[-./:]", name)
