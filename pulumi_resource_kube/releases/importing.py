"""Which values of a release that Helm alone made are secret. Nothing marks them, and its chart may not be at hand."""

import base64
import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Forbidden
from pulumi_resource_kube.kinds.configuration import SECRET
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.paths import Path
from pulumi_resource_kube.model.values import Object, Secret, clear_scalars, dig
from pulumi_resource_kube.releases.client import HelmRevision
from pulumi_resource_kube.secrets.credentials import named_scalars, names_a_credential
from pulumi_resource_kube.secrets.redaction import SHORTEST_EMBEDDED
from pulumi_resource_kube.secrets.repeats import Repeats
from pulumi_resource_kube.secrets.screening import Screen

_SMALLEST_PIN = 1000


async def imported_values(api: Api, namespace: str, revision: HelmRevision) -> Object:
    secrets = None
    if revision.values:
        with contextlib.suppress(Forbidden):
            secrets = (await api.list(SECRET, namespace, labels="owner!=helm"))["items"]
    return with_secrets_marked(revision.values, manifests_of(revision), secrets)


def manifests_of(revision: HelmRevision) -> list[Manifest]:
    return [*revision.objects, *(hook.manifest for hook in revision.hooks)]


def with_secrets_marked(values: Object, manifests: Sequence[Manifest], secrets: Sequence[Object] | None) -> Object:
    """A template can do anything to a value. So in a release with a Secret, only what another object shows is public.

    `secrets` are the namespace's, or None if they cannot be listed. In any release, a value is secret if it repeats
    one, or has a credential's name or form.
    """
    others = [each.body for each in manifests if not each.rules.secret_fields]
    screen = Screen([*(secrets or ()), *others], sees_secrets=secrets is not None)
    evidence = _Evidence(
        screen.repeats,
        doubted={path for path, name, text in named_scalars(values) if screen.doubt(path, name, text)},
        shown="\0".join(_as_text(scalar) for scalar in clear_scalars(others)),
        hidden="\0".join(text for each in manifests for text in _secret_texts(each)),
    )
    return {key: _marked(value, (key,), evidence) for key, value in values.items()}


class _Evidence(Struct, frozen=True):
    repeats: Repeats
    doubted: set[Path]
    # The text of the release's Secrets, and of its other objects.
    hidden: str
    shown: str

    def is_secret(self, value: Any, path: Path) -> bool:
        if value is None or value == "" or isinstance(value, bool):
            return False
        text = _as_text(value)
        if self.repeats.source_of(text):
            return True
        if isinstance(value, int | float) and abs(value) < _SMALLEST_PIN:
            return False
        name = next(step for step in reversed(path) if isinstance(step, str))
        may_be_in_a_secret = bool(self.hidden) and (_occurs(text, self.hidden) or not _occurs(text, self.shown))
        return may_be_in_a_secret or path in self.doubted or names_a_credential(name)


def _marked(value: Any, path: Path, evidence: _Evidence) -> Any:
    if isinstance(value, dict):
        if any(map(evidence.repeats.source_of, value)):
            return Secret(value)
        return {key: _marked(item, (*path, key), evidence) for key, item in value.items()}
    if isinstance(value, list):
        return [_marked(item, (*path, index), evidence) for index, item in enumerate(value)]
    return Secret(value) if evidence.is_secret(value, path) else value


def _occurs(text: str, within: str) -> bool:
    """Short text turns up inside longer words by chance."""
    if len(text) >= SHORTEST_EMBEDDED:
        return text in within
    return bool(re.search(rf"(?<![A-Za-z0-9]){re.escape(text)}(?![A-Za-z0-9])", within))


def _secret_texts(manifest: Manifest) -> Iterator[str]:
    for field in manifest.rules.secret_fields:
        for text in map(str, clear_scalars(dig(manifest.body, field, default={}))):
            yield text
            with contextlib.suppress(ValueError):
                yield base64.b64decode(text).decode(errors="replace")


def _as_text(scalar: Any) -> str:
    return str(scalar).strip()
