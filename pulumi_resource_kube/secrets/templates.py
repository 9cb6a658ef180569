"""Putting secret markers on objects that were parsed or rendered from secret inputs."""

from typing import Any

from pulumi_resource_kube.model.values import Object, Secret, reveal, secret_scalars
from pulumi_resource_kube.secrets.redaction import Redactor

_TYPE_AND_METADATA = ("apiVersion", "kind", "metadata")
_NAMES = ("name", "generateName", "namespace")
_SHORTEST_TELLING_LINE = 16
_SHIFTED = str.maketrans(
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789",
    "bcdefaijklmnopqrstuvwxyzghBCDEFAIJKLMNOPQRSTUVWXYZGH1234567891",
)


class Secrecy:
    """Marks by value whatever holds a secret from the inputs. Names stay readable."""

    def __init__(self, *marked: Any) -> None:
        scalars = list(secret_scalars(list(marked)))
        # A template may indent a secret of several lines, such as a private key.
        lines = [line.strip() for text in scalars if isinstance(text, str) for line in text.splitlines()]
        self.has_secrets = bool(scalars)
        self._redactor = Redactor(Secret(scalars + [line for line in lines if len(line) >= _SHORTEST_TELLING_LINE]))

    def redact(self, text: str) -> str:
        return self._redactor.redact(text)

    def mark(self, value: Any) -> Any:
        return self._mark_numbers(self._redactor.mark(value)) if self.has_secrets else value

    def mark_object(self, body: Object) -> Object:
        if not self.has_secrets:
            return body
        metadata = {key: item if key in _NAMES else self.mark(item) for key, item in body["metadata"].items()}
        return {key: item if key in _TYPE_AND_METADATA else self.mark(item) for key, item in body.items()} | {
            "metadata": metadata
        }

    def _mark_numbers(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._mark_numbers(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._mark_numbers(item) for item in value]
        return Secret(value) if type(value) in (int, float) and self._redactor.exposes(str(value)) else value


def wholly_secret(body: Object) -> Object:
    """An object from secret text, where any part may be the secret."""
    metadata = {key: item if key in _NAMES else Secret(item) for key, item in body["metadata"].items()}
    return {key: item if key in _TYPE_AND_METADATA else Secret(item) for key, item in body.items()} | {
        "metadata": metadata
    }


def with_decoys(marked: Any, secret: bool = False) -> Any:
    """The plain value, with each secret text or number swapped for another of the same form."""
    if isinstance(marked, Secret):
        return with_decoys(marked.value, secret=True)
    if isinstance(marked, dict):
        return {key: with_decoys(item, secret) for key, item in marked.items()}
    if isinstance(marked, list):
        return [with_decoys(item, secret) for item in marked]
    if secret and type(marked) is int:
        return marked + 1
    return marked.translate(_SHIFTED) if secret and isinstance(marked, str) else marked


def mark_differences(marked: Object, decoy: Object) -> Object:
    """Also mark what came out differently from decoys, such as a secret's hash or its upper case."""
    names = {key: marked["metadata"][key] for key in _NAMES if key in marked["metadata"]}
    comparable = decoy | {"apiVersion": marked["apiVersion"], "metadata": decoy["metadata"] | names}
    metadata = {key: _differing(item, comparable["metadata"].get(key)) for key, item in marked["metadata"].items()}
    return {key: _differing(item, comparable.get(key)) for key, item in marked.items()} | {"metadata": metadata}


def _differing(marked: Any, decoy: Any) -> Any:
    if isinstance(marked, dict) and isinstance(decoy, dict) and marked.keys() == decoy.keys():
        return {key: _differing(item, decoy[key]) for key, item in marked.items()}
    if isinstance(marked, list) and isinstance(decoy, list) and len(marked) == len(decoy):
        return [_differing(item, other) for item, other in zip(marked, decoy, strict=True)]
    return marked if reveal(marked) == decoy else Secret(reveal(marked))
