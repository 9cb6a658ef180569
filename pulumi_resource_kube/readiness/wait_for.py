"""The expressions of `waitFor` and `failWhen`."""

import json
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from pulumi_resource_kube.model.annotations import WAIT_FOR, annotation_path
from pulumi_resource_kube.model.errors import InputError, KubeError
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.readiness.rule import Failed, Ready, Verdict, Waiting
from pulumi_resource_kube.readiness.status import UNOBSERVED, condition, condition_with, explained, lags

if TYPE_CHECKING:
    from jsonpath import CompoundJSONPath, JSONPath

LONGEST_ANNOTATION = 4096

_FORMS = "Write ready, condition=TYPE[=STATUS] or jsonpath={PATH}[=VALUE], or a JSON array of these."
_CONDITION = re.compile(r"(?P<type>[\w./-]+)(?:\s*=\s*(?P<status>\w+))?")
# The path ends at the first brace outside its own strings. Quotes around it are left over from a shell.
_JSONPATH = re.compile(
    r"""(?P<quote>['"]?)\{(?P<path>(?:"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|[^}'"])*+)\}(?P=quote)"""
    r"""(?:\s*==?\s*(?P<value>.+))?""",
    re.DOTALL,
)


class IsReady(Struct, frozen=True):
    """The kind's own rule, or else the conventions."""


class HasCondition(Struct, frozen=True):
    type: str
    status: str = "True"

    def judge(self, obj: Object) -> Verdict:
        found = condition(obj, self.type)
        if lags(obj, found if found and "observedGeneration" in found else obj.get("status")):
            return UNOBSERVED
        if condition_with(obj, self.type, self.status):
            return Ready(evidence=explained(f"condition {self.type} is {self.status}", found))
        if not found:
            return Waiting(f"it has no condition {self.type} yet")
        return Waiting(explained(f"condition {self.type} is {found.get('status')}, not {self.status}", found))


@dataclass(frozen=True, slots=True)
class HasValue:
    """Its reasons never quote what was found, which may be a secret."""

    path: str
    value: str | None
    compiled: "JSONPath | CompoundJSONPath" = field(compare=False, repr=False)

    def judge(self, obj: Object) -> Verdict:
        from jsonpath import JSONPathError

        if lags(obj, obj.get("status")):
            return UNOBSERVED
        try:
            match = self.compiled.match(obj)
        except (JSONPathError, TypeError, RecursionError) as error:
            return Failed(f"{{{self.path}}} cannot be evaluated: {_first_line(error)}")
        if match is None or match.obj is None:
            return Waiting(f"{{{self.path}}} matches nothing yet")
        if self.value is None:
            return Ready(evidence=f"{{{self.path}}} is set")
        if isinstance(match.obj, dict | list):
            return Failed(f"{{{self.path}}} is a map or list, so it can never equal {self.value}. Name a field in it")
        printed = match.obj if isinstance(match.obj, str) else json.dumps(match.obj)
        if printed != self.value:
            return Waiting(f"{{{self.path}}} is not {self.value} yet")
        return Ready(evidence=f"{{{self.path}}} is {self.value}")


Test = HasCondition | HasValue
Expectation = IsReady | Test


def parse_wait_for(text: str, source: str = annotation_path(WAIT_FOR)) -> tuple[Expectation, ...]:
    """Raises `InputError` for the property at `source`."""
    try:
        return _parse_all(text)
    except KubeError as error:
        raise InputError(source, str(error)) from None


def parse_fail_when(text: str, source: str) -> tuple[Test, ...]:
    expectations = parse_wait_for(text, source)
    if IsReady() in expectations:
        raise InputError(source, "ready is no failure. Write condition=Failed or jsonpath={.status.phase}=Failed.")
    return tuple(each for each in expectations if not isinstance(each, IsReady))


def _parse_all(text: str) -> tuple[Expectation, ...]:
    if len(text) > LONGEST_ANNOTATION:
        raise KubeError(f"is longer than {LONGEST_ANNOTATION} characters.")
    if not text.lstrip().startswith("["):
        return (_parse_expression(text),)
    try:
        expressions: Any = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise KubeError(f'starts like a JSON array but is not one ({error}). Write ["ready", "condition=A"].') from None
    if not expressions or not all(isinstance(expression, str) for expression in expressions):
        raise KubeError(f"must list one or more expressions, each in double quotes. {_FORMS}")
    return tuple(map(_parse_expression, expressions))


def _parse_expression(text: str) -> Expectation:
    form, equals, rest = (part.strip() for part in text.partition("="))
    match form.lower():
        case "ready" if not equals:
            return IsReady()
        case "condition" if found := _CONDITION.fullmatch(rest):
            return HasCondition(found["type"], found["status"] or "True")
        case "condition":
            raise KubeError(f"{text!r} must name one condition, like condition=Ready or condition=Synced=False.")
        case "jsonpath" if found := _JSONPATH.fullmatch(rest):
            path = found["path"].strip()
            return HasValue(path, found["value"] and _unquoted(found["value"]), _compile(path))
        case "jsonpath":
            raise KubeError(f"{text!r} must be one path in braces, then any value: jsonpath={{.status.phase}}=Running.")
    raise KubeError(f"{text!r} is not something to wait for. {_FORMS}")


def _compile(path: str) -> "JSONPath | CompoundJSONPath":
    import jsonpath

    if not path.strip("$."):
        raise KubeError("the JSONPath is empty. Name a field, like {.status.phase}.")
    try:
        return jsonpath.compile(path if path.startswith("$") else f"${'' if path[0] in '.[' else '.'}{path}")
    except (jsonpath.JSONPathError, re.error, ValueError, OverflowError, RecursionError) as error:
        raise KubeError(
            f"{{{path}}} is not a JSONPath ({_first_line(error)}). "
            "Put a key with dots or slashes in brackets: {.metadata.labels['example.com/tier']}."
        ) from None


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value


def _first_line(error: Exception) -> str:
    return str(error.args[0] if error.args else type(error).__name__).partition("\n")[0]
