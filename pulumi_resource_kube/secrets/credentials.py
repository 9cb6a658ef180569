"""Recognising a credential that nothing marks and no Secret holds, by its name or by its form. Pure."""

import base64
import contextlib
import re
from collections.abc import Container, Iterable, Iterator
from functools import lru_cache
from typing import Any

from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.model.paths import Path, children
from pulumi_resource_kube.model.values import Object, reveal
from pulumi_resource_kube.secrets.marking import with_secret_at

_MENTIONS_CREDENTIAL = re.compile(r"pass|pwd|secret|token|cred|salt|(?<![a-z])pin$|.key", re.IGNORECASE)
_REFERENCE_NAME = re.compile(r"^existing|^topologyKey$|(secret|key)_?(name|ref)$|pullSecrets?$", re.IGNORECASE)

# These four match a name's words, in lower case and parted by spaces.
_PASSWORD_NAME = re.compile(
    r"(password|passwd|passphrase|\b(require)?pass|\w pwd|token|\bsalt|\bpin|\bauthorization|"
    r"pgpass|netrc|(?<!truststore )(?<!cacerts )\b(jks|p 12|pfx|keytab)|"
    r"\b(api|access|secret|private|license|encryption|signing|master|app) ?key)( \d+| base| b ?64| hash| txt)*$"
)
_SECRET_NAME = re.compile(r"(secrets?|credentials?|\bcreds)$")
_HINTING_NAME = re.compile(r"password|secret|token|credential|\b(pass|key|auth|apikey)\b")
_HARMLESS_NAME = re.compile(r"^(existing|checksum)|\b(name|ref|file|path|dir|id|public key|proxy pass|pull secrets?)$")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")

# A switch, a variable, a template, a nested value, or a path.
_NO_VALUE = re.compile(
    r"(?i:true|false|yes|no|on|off|none|null|nil|placeholder)|[01]|\W{0,2}|"
    r"\$([A-Z0-9_]+|[a-z_]+)|(\$[({]|\{\{|%[({]|`).*|\{\w+:|<[\w -]+>?|(/[a-z0-9_.-]+){2,}/?",
    re.DOTALL,
)
_VALUE = r"""\\?["']?(?P<value>(?!-)[^\s"',;&\\]{1,256})"""
_NAME = r"(?P<name>[\w.-]{1,80})"
# Prose has a space after a word too, so only these names count there.
_DIRECTIVE = r"(?<![\w.-])(?P<name>[\w.-]{0,64}(?i:password|passwd|passphrase|token|(api|secret)[_-]?key))"
# The ways in which files give a name a value.
_ASSIGNMENTS = tuple(
    re.compile(form, re.MULTILINE)
    for form in (
        # name=x, "name": "x", name => x, --name x
        r"""(?<![\w.-])(?P<name>[\w.-]{1,80}(?=\\?["']?[ \t]*[:=])|--[\w-]{1,80}|requirepass|masterauth)"""
        rf"""(?=\\?["']?[ \t]*(?:=>|[:= ])[ \t]*(?:[|>][-+]?\n\s*)?{_VALUE})""",
        # <name>x</name>
        rf"<{_NAME}>\s{{0,80}}(?P<value>[^<\s]{{1,256}})\s{{0,80}}</",
        # A pair in XML, YAML or JSON, as in name="password" value="x"
        rf"""(?:name|key)[\\"'=:> ]{{1,6}}{_NAME}(?:</name>)?[\s\\"',<]{{1,80}}value\\?["']?[=:>] ?(?!<){_VALUE}""",
        # define('name', 'x')
        rf"""\( ?["']{_NAME}["'], ?(?=["']){_VALUE}["'] ?\)""",
        # name x, alone on a line or with x on the next
        rf"^[ \t]*{_DIRECTIVE}(?:[ \t]+|:\r?\n[ \t]+){_VALUE}(?<!:);?[ \t\r]*$",
        # name 'x'
        rf"""{_DIRECTIVE} (?=["']){_VALUE}["']""",
    )
)
_COMMAND = r"(?:(?<![\w/.:-])|(?<=bin/))"
_OPTIONS = r"(?: [^\n|;]{0,256}?)? "
# The places that hold a password with no name.
_LOGINS = tuple(
    re.compile(form)
    for form in (
        r"://[^:/@\s]{0,256}:(?P<value>[^@\s/]{1,256}|(?![0-9]+/)[^@\s]{1,256})@",
        r"://(?P<value>[0-9a-f]{32,64})@",
        r"\w:(?P<value>[^@\s:]{1,256})@tcp\(",
        rf"(?i)(?:; ?pwd=|\bidentified (?:with \w{{1,40}} )?by (?=')){_VALUE}",
        rf"\b(?:machine \S{{1,80}} login \S{{1,80}} password |stats auth [^\s:]{{1,80}}:){_VALUE}",
    )
)
_COMMAND_LOGINS = tuple(
    re.compile(_COMMAND + form + _VALUE)
    for form in (
        rf"curl{_OPTIONS}(?:-u ?|--user[ =])[^\s:]{{1,80}}:",
        rf"(?:mysql|mariadb)[\w-]{{0,8}}{_OPTIONS}-p",
        rf"(?:redis|valkey)-cli{_OPTIONS}-a ",
        r"sshpass -p ?",
    )
)
_KNOWN_FORM = re.compile(
    r"PRIVATE KEY( BLOCK)?-----|\beyJ[\w-]{8,}\.eyJ[\w-]{8,}|\b(Bearer|Basic) (?=[\w.+/-]{0,64}[0-9])[\w.+/-]{12,}|"
    r"\b(gh[pousr]_|github_pat_|glpat-|xox[abps]-|[sr]k_live_)[\w-]{12,}|hooks\.slack\.com/services/[\w/]+|"
    r"(?<![\w.-])(sk-|AIza|SG\.|hv[sb]\.|npm_)(?=[\w.-]{0,64}[A-Z])[\w.-]{30,}|[?&]sig=[\w%]{24,}|"
    r"(discord(app)?\.com/api/webhooks|office\.com/webhook\w{0,2})/[\w@/-]{24,}|telegram\.org/bot[0-9]+:[\w-]+|"
    r"\$(2[aby]|apr1|[56]|argon2id?)\$[\w./=,+]{1,32}\$[\w./$+]{20,}"
)
# Most text has none of these, and needs no closer look.
_WORTH_A_LOOK = re.compile(
    r"pass|pwd|secret|token|cred|salt|pin|key|auth|b(earer|asic) |slack|eyj|[@_$]|glpat|xox|"
    r"sk-|aiza|sg\.|hv[sb]\.|sig=|webhook|telegram|identified| -[aup]"
)
_BASE64 = re.compile(r"[A-Za-z0-9+/]{24,}={0,2}")

_LONG_RUN = re.compile(r"[A-Za-z0-9]{7,}")
_WORDS_OR_NUMBER = re.compile(r"[A-Za-z]+|[0-9]+[A-Za-z]{0,2}|v[0-9]+(alpha|beta)[0-9]+")
_JUMBLED_CASE = re.compile(r"([a-z]{1,2}[A-Z]{1,3}){3}")
_OBJECT_NAME = re.compile(r"[a-z]+([-./][a-z]+)*")


def names_a_credential(key: str) -> bool:
    """Generously, for where hiding too much costs little."""
    return bool(_MENTIONS_CREDENTIAL.search(key)) and not _REFERENCE_NAME.search(key)


def named_scalars(value: Any, name: str = "", path: Path = ()) -> Iterator[tuple[Path, str, str]]:
    """The path, the name and the text of each. A variable goes by its own name, and an argument by its option."""
    if isinstance(value, list):
        option = ""
        words = [item for item in value if isinstance(item, str)]
        passwords = tuple(_passwords_in(" ".join(words), _COMMAND_LOGINS)) if len(words) > 1 else ()
        for index, item in enumerate(value):
            is_option = isinstance(item, str) and item.startswith("-")
            own_name = name if is_option else option or name
            is_password = isinstance(item, str) and item.endswith(passwords)
            yield from named_scalars(item, "password" if is_password else own_name, (*path, index))
            option = item if is_option and "=" not in item else ""
    elif isinstance(value, dict):
        for key, item in children(value):
            own_name = str(value.get("name", name) if key == "value" else key)
            yield from named_scalars(item, own_name, (*path, key))
    elif value is not None and not isinstance(value, bool):
        yield path, name, str(value)


def credentials_in(text: str, name: str = "", known: Container[str] = ()) -> Iterator[str]:
    """The text if its name makes it one, and those inside it. `known` are names that a setting may refer to."""
    if _is_credential(name, text, known):
        yield text
    if _BASE64.fullmatch(text):
        with contextlib.suppress(ValueError):
            text += "\n" + base64.b64decode(text).decode(errors="replace")
    if not _WORTH_A_LOOK.search(text.lower()):
        return
    yield from (found[0] for found in _KNOWN_FORM.finditer(text))
    yield from _passwords_in(text, _LOGINS + _COMMAND_LOGINS)
    for form in _ASSIGNMENTS:
        for found in form.finditer(text):
            if _is_credential(found["name"], found["value"], known):
                yield found["value"]


def looks_random(text: str) -> bool:
    """Whether some part of it is neither words nor a number."""
    return any(_JUMBLED_CASE.search(run) or not _WORDS_OR_NUMBER.fullmatch(run) for run in _LONG_RUN.findall(text))


def with_credentials_marked(obj: Object) -> Object:
    """For an object that is read alone, so that any plain name in it may be that of a Secret."""
    plain = reveal(obj)
    published = rules_of(plain).published_fields
    for path, name, text in named_scalars({key: plain[key] for key in plain if key not in published}):
        known = text.split("/") if _OBJECT_NAME.fullmatch(text) else ()
        if any(credentials_in(text, name, known)):
            obj = with_secret_at(obj, path)
    return obj


def _passwords_in(text: str, forms: Iterable[re.Pattern[str]]) -> Iterator[str]:
    values = (found["value"] for form in forms for found in form.finditer(text))
    return (value for value in values if not _NO_VALUE.fullmatch(value))


def _is_credential(name: str, value: str, known: Container[str]) -> bool:
    words = _telling_words(name)
    if not words or _NO_VALUE.fullmatch(value.strip()):
        return False
    if _PASSWORD_NAME.search(words):
        return True
    # A `tlsSecret` names a Secret, perhaps with its namespace. A `clientSecret` is one.
    if value.rpartition("/")[2] in known:
        return False
    return bool(_SECRET_NAME.search(words)) or (len(value.split()) == 1 and "://" not in value and looks_random(value))


@lru_cache(maxsize=4096)
def _telling_words(name: str) -> str:
    """Empty unless the name hints at a credential."""
    words = " ".join(_WORD.findall(name)).lower()
    hints = any(pattern.search(words) for pattern in (_PASSWORD_NAME, _SECRET_NAME, _HINTING_NAME))
    return words if hints and not _HARMLESS_NAME.search(words) else ""
