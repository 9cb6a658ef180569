"""The actions of a template, which are its parts between braces, and edits that make them call other functions."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from pulumi_resource_kube.model.values import Object, map_leaves

Edit = Callable[[bytes], bytes]

ACTION = re.compile(rb"\{\{.*?(?:\}\}|\Z)", re.DOTALL)
# Text and comments are matched only to be passed over.
_TOKEN = re.compile(rb'"(?:\\.|[^"\\])*"|`[^`]*`|/\*.*?\*/|(?<![\w.$])\w+|[(|)]|-?\}\}', re.DOTALL)
_COMMAND_ENDS = b"|", b")", b"}}", b"-}}"

# Every part of the date differs, from the year to the second. It is in the past, so that nothing has expired by then.
_EARLIER = b"(dateModify `-9601h1m1s` now)"
_FIXED_TIME = b"(toDate `2006Z07` `2001Z`)"

# `date` and `htmlDate` go by the machine's time zone.
_DRAWS_TEXT = re.compile(
    rb"rand(Alpha|AlphaNum|Ascii|Bytes|Int|Numeric)|uuidv4|shuffle|bcrypt|htpasswd|encryptAES|genPrivateKey|date|htmlDate"
)
_DRAWS_CERTIFICATE = re.compile(rb"gen(CA|SelfSignedCert|SignedCert)(WithKey)?")
_AS_CERTIFICATE = b" | dict `Key` `key` `Cert` "


def actions_in(texts: Iterable[bytes]) -> bytes:
    return b" ".join(action for text in texts for action in ACTION.findall(text))


def with_earlier_clock(text: bytes) -> bytes:
    return _with_tokens(text, lambda token: _EARLIER if token == b"now" else token)


def without_draws(text: bytes) -> bytes:
    """Each function that draws at random gives its arguments instead, so a salted hash shows what it is made of.

    State holds digests of what this renders. Another edit would look like a change in the cluster.
    """
    # For each open parenthesis, what its current command must end with.
    endings = [b""]

    def edit(token: bytes) -> bytes:
        if token == b"now":
            return _FIXED_TIME
        if _DRAWS_TEXT.fullmatch(token):
            return b"cat"
        if _DRAWS_CERTIFICATE.fullmatch(token):
            endings[-1] = _AS_CERTIFICATE
            return b"cat"
        if token == b"(":
            endings.append(b"")
        if token not in _COMMAND_ENDS:
            return token
        ending = endings.pop()
        if token != b")" or not endings:
            endings.append(b"")
        return ending + token

    return _with_tokens(text, edit)


def in_values(edit: Edit, values: Object) -> Object:
    """With `tpl`, any text among the values is a template."""

    def edit_leaf(leaf: Any) -> Any:
        return edit(leaf.encode()).decode() if isinstance(leaf, str) and "{{" in leaf else leaf

    return dict(map_leaves(values, edit_leaf))


def _with_tokens(text: bytes, edit: Edit) -> bytes:
    return ACTION.sub(lambda action: _TOKEN.sub(lambda token: edit(token[0]), action[0]), text)
