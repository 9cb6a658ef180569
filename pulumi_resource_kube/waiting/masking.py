"""What to mask in text that may quote a pod's settings.

A marker shows which values of this request are secret. The cluster keeps no markers, so any other value that Pulumi
may have written is a suspect: another resource's, another stack's, or an earlier revision's.
"""

import re
from collections.abc import Iterable, Iterator

from pulumi_resource_kube.kinds.pods import Setting
from pulumi_resource_kube.model.values import Object, Secret, clear_scalars, secret_scalars
from pulumi_resource_kube.secrets.redaction import SHORTEST_EMBEDDED, Redactor

# A suspect of up to this many letters may be an ordinary word, and is not looked for inside longer ones.
_LONGEST_WORD = 8

_CREDENTIAL = r"pass|pwd|secret|token|key|credential|auth|(?<![a-z])pin(?![a-z])"
_CREDENTIAL_NAME = re.compile(_CREDENTIAL, re.IGNORECASE)
_CREDENTIAL_PARTS = (
    re.compile(rf"""(?:{_CREDENTIAL})\w{{0,40}}["']?[ \t]*[=:][ \t]*["']?([^\s"']+)""", re.IGNORECASE),
    re.compile(rf"""--[\w-]{{0,40}}(?:{_CREDENTIAL})\w{{0,40}}[ \t]+["']?([^\s"']+)""", re.IGNORECASE),
    re.compile(r"(?<!\w)\w*:(?!//)([^\s@]{1,200})@"),  # user:password@host
)
_ASSIGNED = re.compile(r"""[ \t]*[\w."'-]+[ \t]*(?:=|:[ \t])[ \t]*["']?(.*?)["',;]{0,2}""")
_TOKEN = re.compile(r"""[^\s"'`=:,;@/&?()\[\]{}<>]{6,}""")
_UNLIKE_A_WORD = re.compile(r".*([a-zA-Z]\d|\d[a-zA-Z]|[a-z][A-Z]).*|\w.{11,}")
_TOO_PLAIN = re.compile(r"[A-Z]?[a-z]{1,4}|[A-Z]{1,4}|\d{1,3}|\W*|-\w|--[a-z]+(-[a-z]+)*|/(usr/)?bin/\w+")
# Masking one of these would hide nothing, since the words around the mask give it away.
_COMMON = re.compile(
    r"true|false|yes|no|on|off|none|null|0|1|(en|dis)abled|always|never|default|"
    r"trace|debug|info|warn(ing)?|error|fatal|verbose|stdout|stderr|console|"
    r"production|staging|development|local(host)?|https?|start|serve[r]?|client|worker|config|sleep",
    re.IGNORECASE,
)


def redactor_of(
    inputs: Object, *, secrets: Iterable[str] = (), suspects: Iterable[Setting] = (), earlier: Iterable[object] = ()
) -> Redactor:
    """Masks the request's secret `inputs`, the `secrets`, and the `suspects` that the inputs do not hold in clear.

    A pod may have a password from its volume or from a peer, so those inside `earlier` secrets are masked too.
    """
    clear = {str(value) for value in clear_scalars(inputs)}
    certain = set(secrets)
    possible = set[str]()
    wholes = list(certain)
    for name, value in suspects:
        if value in clear or _COMMON.fullmatch(value):
            continue
        wholes.append(value)
        (certain if _CREDENTIAL_NAME.search(name) else possible).add(value)
    for value in *wholes, *map(str, secret_scalars(list(earlier))):
        certain.update(part for part in _credentials_in(value) if part not in clear and not _COMMON.fullmatch(part))
    for value in wholes:
        possible.update(part for part in _parts_of(value) if part not in clear)
    possible = {text for text in possible if not (_COMMON.fullmatch(text) or _TOO_PLAIN.fullmatch(text))}
    words = {text for text in possible if text.isalpha() and len(text) <= _LONGEST_WORD}
    words -= {*certain, *secret_scalars(inputs)}
    return Redactor(inputs, Secret([*certain, *possible]), words=words)


def _credentials_in(value: str) -> Iterator[str]:
    for pattern in _CREDENTIAL_PARTS:
        for found in pattern.findall(value):
            yield from (part for part in (found, re.split("[&;,]", found)[0]) if any(map(str.isalnum, part)))


def _parts_of(value: str) -> Iterator[str]:
    """A log's tail may start within a value, and a program quotes one setting of a file, a URL or a command line."""
    for line in map(str.strip, value.splitlines()):
        if len(line) >= SHORTEST_EMBEDDED:
            yield line
        if assignment := _ASSIGNED.fullmatch(line):
            yield assignment[1]
    yield from filter(_UNLIKE_A_WORD.fullmatch, _TOKEN.findall(value))
