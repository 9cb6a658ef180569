"""Whether what was read from a namespace may be written to a file. Pure."""

import re
from collections.abc import Iterable
from typing import Any

from pulumi_resource_kube.model.paths import Path, format_path
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.secrets.credentials import credentials_in, looks_random, named_scalars
from pulumi_resource_kube.secrets.repeats import Repeats

# Fields that identify something, and so are random for other reasons.
_IDENTIFYING = re.compile(r"name|namespace|image|apiVersion|pulumi\.com/.*|checksum[./].*|[a-z][A-Za-z]*Name")
_LABELS = frozenset({"labels", "matchLabels", "selector"})


class Screen:
    """`objects` are the namespace's. `sees_secrets` is false if the account may not list the Secrets among them."""

    def __init__(self, objects: Iterable[Object], *, sees_secrets: bool = True) -> None:
        self.repeats = Repeats(objects)
        self._sees_secrets = sees_secrets

    def objection(self, value: Any) -> str | None:
        """The first reason not to write it, which quotes none of it."""
        if repeat := self.repeats.first_in(value):
            path, source = repeat
            return f"{format_path(path) or 'a key'} repeats a value of {source.kind.name} {source.name}"
        for path, name, text in named_scalars(value):
            if doubt := self.doubt(path, name, text):
                return f"{format_path(path)} {doubt}"
        return None

    def doubt(self, path: Path, name: str, text: str) -> str | None:
        """Why a scalar that repeats no known Secret may be secret even so."""
        known = self.repeats.public_words
        if any(credentials_in(text, name, known)):
            return "seems to hold a credential"
        if self._sees_secrets or text in known or _IDENTIFYING.fullmatch(name) or _LABELS.intersection(path):
            return None
        return "may repeat a Secret that this account cannot list" if looks_random(text) else None
