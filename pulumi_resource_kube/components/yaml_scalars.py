"""What an unquoted YAML scalar means to kubectl, which is neither YAML 1.1 nor 1.2."""

import base64
import contextlib
import math
import re

Scalar = str | int | float | bool | None

TRUE_WORDS = frozenset(["y", "Y", "yes", "Yes", "YES", "on", "On", "ON"])
FALSE_WORDS = frozenset(["n", "N", "no", "No", "NO", "off", "Off", "OFF"])

_KEYWORDS: dict[str, bool | None] = {
    **dict.fromkeys([*TRUE_WORDS, "true", "True", "TRUE"], True),
    **dict.fromkeys([*FALSE_WORDS, "false", "False", "FALSE"], False),
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
}
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO][0-7]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_STANDARD_TAG = "tag:yaml.org,2002:"
_TAGGED_TYPES: dict[str, tuple[type, ...]] = {
    "bool": (bool,),
    "int": (int,),
    "float": (int, float),
    "null": (type(None),),
}


def plain_value(text: str) -> Scalar:
    """Dates, `=` and `12:30` stay text; `0400` is octal; `1e3` and `08` are numbers."""
    if text in _KEYWORDS:
        return _KEYWORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    if _NOT_FINITE.fullmatch(text):
        raise ValueError(f"Kubernetes has no number {text}. Put it in quotes if it is text")
    digits = text.replace("_", "")
    if match := _INTEGER.fullmatch(digits):
        integer = int(digits, 8 if match["octal"] else 0)
        if -(2**63) <= integer < 2**64:
            return integer
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        return whole_if_possible(number)
    return text


def plain_key(text: str) -> str:
    """Unlike kubectl, which would store the key `on` as `true`, keep such words as they are written."""
    if text in TRUE_WORDS or text in FALSE_WORDS:
        return text
    value = plain_value(text)
    if value is None:
        raise ValueError("a key is empty or null. Put it in quotes if it is text")
    return value if isinstance(value, str) else str(value).lower()


def tagged_value(tag: str, text: str) -> Scalar:
    name = tag.removeprefix(_STANDARD_TAG)
    if name == "binary":
        with contextlib.suppress(ValueError):
            return base64.b64decode("".join(text.split()), validate=True).decode()
        raise ValueError("this !!binary value is not text in base64. Remove the tag to keep the base64 as it is")
    if name not in _TAGGED_TYPES:
        return text
    if type(value := plain_value(text)) not in _TAGGED_TYPES[name]:
        raise ValueError(f"this value is not a !!{name}")
    return value


def whole_if_possible(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) < 2**63 else number
