"""The statements in a status of unknown shape: its conditions, phases, flags, errors, generations and counts.

Each becomes a `Sign` with a sense, from its words, and a weight, from how much of the object it speaks for.
"""

import enum
import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from pulumi_resource_kube.model.paths import Path, format_path
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.readiness.status import (
    UNOBSERVED,
    condition_with,
    explained,
    lags,
    latest_conditions,
    transition_time,
)
from pulumi_resource_kube.readiness.vocabulary import (
    ESSENTIAL,
    FINISHED,
    MILESTONES,
    ONGOING,
    RETRYING,
    Sense,
    is_final,
    is_plain,
    is_task,
    names_a_part,
    sense_of,
    sense_of_phase,
    words_of,
)

DEEPEST = 5

_PHASE_FIELDS = frozenset({"phase", "state", "status", "health", "result", "stage"})
_ERROR_FIELD = re.compile(r"(.* )?(errors?|(error|failure) (message|msg|reason))")
_GENERATION_FIELD = re.compile(r"(last )?(observed|reconciled|evaluated|processed) generation")
# Fields that tell of the past or of what is wanted, not of how things are.
_NOT_THE_PRESENT = frozenset({"history", "events", "previous", "prev", "old", "desired", "target", "spec", "template"})
_EXPRESSIBLE = re.compile(r"condition=[\w./-]+(=\w+)?")
# OpenShift's operators sum up with these three, where others use Ready.
_ALL_CLEAR = (("Available", "True"), ("Progressing", "False"), ("Degraded", "False"))
_FRACTION = re.compile(r"([0-9]{1,9}) ?/ ?([0-9]{1,9})")
_SERVING = frozenset({"ready", "available", "healthy"})
_COUNTED = _SERVING | {"updated", "uptodate"}
_NO_NOUN = frozenset({"count", "num", "number", "scheduled"})
_WANTED = ("desired", "expected", "total")


class Weight(enum.IntEnum):
    NONE = enum.auto()
    """It decides nothing, but it is something to show the user."""
    HINT = enum.auto()
    """It counts only where nothing else is said."""
    PART = enum.auto()
    """One of several things that must be in order."""
    WHOLE = enum.auto()
    """The controller's summary, or a fault of the object as a whole."""


class Sign(Struct, frozen=True):
    sense: Sense
    weight: Weight
    text: str
    final: bool = False
    """It names a fault that the controller does not retry."""
    expression: str | None = None
    """The `waitFor` that holds while the status says this."""
    retrying: bool = False
    """It says that the controller is trying again."""


def signs_in(obj: Object) -> list[Sign]:
    """The weightiest first, and among equals the worst."""
    signs = _Reader(obj).section(obj.get("status"), ("status",), Weight.WHOLE)
    return sorted(signs, key=lambda sign: (sign.weight, sign.sense), reverse=True)


class _Reader:
    def __init__(self, obj: Object) -> None:
        self._obj = obj
        self._kind = words_of(obj["kind"])
        self._is_task = is_task(self._kind)

    def section(self, value: Any, path: Path, limit: Weight) -> Iterator[Sign]:
        """The signs in a map or list. Apart from conditions and missing replicas, none weighs more than `limit`."""
        if len(path) > DEEPEST:
            return
        if isinstance(value, list):
            for index, item in enumerate(value):
                yield from self.section(item, (*path, index), Weight.HINT)
        elif isinstance(value, dict):
            for key, item in value.items():
                if (name := words_of(key)) and _NOT_THE_PRESENT.isdisjoint(name) and item not in (None, ""):
                    yield from self._field(name, (*path, key), value, limit)
            for sign in self._counts(value, path):
                # Missing replicas hold the object back at any depth. One full group says little about the rest.
                is_short = sign.sense is Sense.BUSY and not any(str(step).startswith("last") for step in path)
                yield sign if is_short else _at_most(limit, sign)

    def _field(self, name: list[str], path: Path, parent: Object, limit: Weight) -> Iterator[Sign]:
        value = parent[str(path[-1])]
        if _GENERATION_FIELD.fullmatch(" ".join(name)):
            if len(path) == 2 and lags(self._obj, {"observedGeneration": value}):
                yield Sign(Sense.BUSY, Weight.WHOLE, UNOBSERVED.reason)
            return
        if name[0] == "last":
            limit = Weight.HINT
        if name[-1] == "conditions":
            yield from self._conditions(value, path)
        elif _ERROR_FIELD.fullmatch(" ".join(name)) and (error := _error_text(value)):
            yield Sign(Sense.BAD, min(limit, Weight.PART), f"{format_path(path)}: {error}")
        elif isinstance(value, dict | list):
            # A map under a name such as `health` or `jobStatus` stands where a phase would.
            wraps_phase = name[-1] in _PHASE_FIELDS and limit is Weight.WHOLE
            yield from self.section(value, path, Weight.PART if wraps_phase else Weight.HINT)
        elif name[-1] in _PHASE_FIELDS:
            yield _at_most(limit, self._phase(name, path, parent))
        elif sign := self._flag(name, path, value):
            yield _at_most(limit, sign)

    def _conditions(self, listed: Any, path: Path) -> Iterator[Sign]:
        conditions = _without_history(latest_conditions(listed))
        nested = len(path) > 2
        where = f" of {self._name_of(path[:-1])}" if nested else ""
        if not listed:
            yield Sign(Sense.BUSY, Weight.HINT, f"there is no condition{where} yet")
        if not nested and all(condition_with(self._obj, *each) for each in _ALL_CLEAR):
            yield Sign(Sense.GOOD, Weight.WHOLE, "it is Available, and neither Progressing nor Degraded")
        dated = [lags(self._obj, condition) for condition in conditions if "observedGeneration" in condition]
        if dated and all(dated):
            yield Sign(Sense.BUSY, Weight.PART if nested else Weight.WHOLE, UNOBSERVED.reason)
        for condition in conditions:
            if not lags(self._obj, condition) and (sign := self._condition(condition, where)):
                sign = sign if path == ("status", "conditions") else replace(sign, expression=None)
                yield _at_most(Weight.PART, sign) if nested else sign

    def _condition(self, condition: Object, where: str) -> Sign | None:
        name, status = str(condition["type"]), condition.get("status", "True")
        # A type may be qualified by a domain, as in example.com/Ready.
        words, reason = words_of(name.rpartition("/")[2]), words_of(str(condition.get("reason") or ""))
        if not (reading := self._statement(words, status, reason)):
            return None
        ended = (words, _truth(status)) in ((["failed"], True), (["succeeded"], False))
        final = (self._is_task and ended) or is_final(words) or is_final(reason)
        retrying = bool(_truth(status)) and not RETRYING.isdisjoint(words)
        expression = f"condition={name}" if _truth(status) else f"condition={name}={status}"
        expressible = "status" in condition and _EXPRESSIBLE.fullmatch(expression)
        text = explained(f"condition {name}{where} is {status}", condition)
        return Sign(*reading, text, final, expression if expressible else None, retrying)

    def _flag(self, name: list[str], path: Path, value: Any) -> Sign | None:
        """A field that is named like a condition: `ready: true`, `tasksReady: 2/3`, `compliant: NonCompliant`."""
        text = f"{format_path(path)} is {_printed(value)}"
        if _truth(value) is not None:
            reading = self._statement(name, value, ()) if sense_of(name) is not Sense.UNCLEAR else None
            return Sign(*reading, text) if reading else None
        if not isinstance(value, str) or (ESSENTIAL.isdisjoint(name) and "replicas" not in name):
            return None
        if fraction := _FRACTION.fullmatch(value):
            return Sign(Sense.BUSY if int(fraction[1]) < int(fraction[2]) else Sense.GOOD, Weight.PART, text)
        sense = sense_of(words_of(value)) if len(name) == 1 and value.isalpha() else Sense.UNCLEAR
        return None if sense is Sense.UNCLEAR else Sign(sense, Weight.PART, text)

    def _statement(self, words: list[str], status: Any, reason: Sequence[str]) -> tuple[Sense, Weight] | None:
        """What it means that a condition or flag of this name has this status, whichever its polarity."""
        polarity, holds, why = sense_of(words), _truth(status), sense_of(reason)
        scope = Weight.PART if names_a_part(words, self._kind) else Weight.WHOLE
        match polarity:
            case Sense.GOOD if holds and words == ["running"] and FINISHED.isdisjoint(reason) and not self._is_task:
                return Sense.UNCLEAR, Weight.NONE  # What is running may be the reconciliation.
            case Sense.GOOD if holds:
                return self._attained(words, scope)
            case Sense.GOOD if ESSENTIAL.isdisjoint(words):
                return Sense.BUSY, Weight.HINT
            case Sense.GOOD if holds is None:
                return Sense.BUSY, scope if "ready" in words else Weight.PART
            case Sense.GOOD:
                return Sense.BAD, scope
            # As on a Deployment, Progressing may stay True after a rollout, and turn False when one is stuck.
            case Sense.BUSY if holds and why is Sense.GOOD and not ESSENTIAL.isdisjoint(reason):
                return Sense.GOOD, Weight.HINT
            case Sense.BUSY if not holds and why is Sense.BAD:
                return Sense.BAD, scope
            case Sense.PAUSED if scope is Weight.PART:
                return None
            case Sense.UNCLEAR if why >= Sense.BUSY or not (holds or MILESTONES.isdisjoint(words)):
                return Sense.BUSY, Weight.HINT
            case Sense.UNCLEAR if holds:
                return Sense.UNCLEAR, Weight.NONE
        return (polarity, scope) if holds else None

    def _phase(self, name: list[str], path: Path, parent: Object) -> Sign:
        value = _printed(parent[str(path[-1])])
        words = words_of(value)
        sense = sense_of_phase(words)
        weight = Weight.PART if names_a_part(name[:-1], self._kind) else Weight.WHOLE
        if sense is Sense.GOOD:
            sense, weight = self._attained(words, weight, is_phase=True)
        elif sense is Sense.UNCLEAR or (sense is Sense.PAUSED and weight is Weight.PART):
            sense, weight = Sense.UNCLEAR, Weight(weight - 1)
        if sense is Sense.UNCLEAR and not is_plain(parent[str(path[-1])]):
            return Sign(sense, weight, f"{format_path(path)} is set", expression=f"jsonpath={{.{format_path(path)}}}")
        final = (self._is_task and words == ["failed"]) or is_final(words)
        text = explained(f"{format_path(path)} is {value}", parent)
        literal = value if value.isalnum() else f'"{value}"'
        expression = f"jsonpath={{.{format_path(path)}}}={literal}"
        return Sign(sense, weight, text, final, expression, retrying=not RETRYING.isdisjoint(words))

    def _attained(self, words: list[str], scope: Weight, *, is_phase: bool = False) -> tuple[Sense, Weight]:
        """Only Ready and Succeeded sum up the rest. Available or Running leave room for a part that is not ready."""
        if self._is_task and not ONGOING.isdisjoint(words):
            return Sense.BUSY, Weight.PART
        is_summary = not is_phase and "ready" in words and {*words} <= {"is", "ready", "to", "use", *self._kind}
        return Sense.GOOD, scope if is_summary or {*words} <= FINISHED else Weight.PART

    def _counts(self, section: Object, path: Path) -> Iterator[Sign]:
        """Compares each of `readyReplicas`, `nodesAvailable` and the like with the number that is wanted."""
        counts = _counts_in(section)
        if {"updated", "replicas"} in map(set, counts) and all(map(_SERVING.isdisjoint, counts)):
            # The status is modelled on a Deployment's, which leaves out a count of zero.
            counts[frozenset({"ready", "replicas"})] = 0
        asked = _counts_in(self._obj.get("spec")) if len(path) == 1 else {}
        where = f" in {self._name_of(path)}" if len(path) > 1 else ""
        for name, number in counts.items():
            if len(states := name & _COUNTED) != 1:
                continue
            noun = name - states
            nouns = [noun] if noun else [frozenset({"replicas"}), frozenset({"size"})]
            totals = [counts.get(noun | {word}) for word in _WANTED]
            totals += (source.get(each) for source in (asked, counts) for each in nouns)
            if (wanted := next((total for total in totals if total is not None), None)) is not None:
                text = " ".join((f"{number} of {wanted}", *sorted(noun), *states)) + where
                yield Sign(Sense.BUSY if number < wanted else Sense.GOOD, Weight.PART, text)
            elif not number and noun == {"replicas"} and states <= _SERVING and len(path) == 1:
                yield Sign(Sense.BUSY, Weight.PART, f"no replica is {min(states)}")
        if missing := counts.get(frozenset({"unavailable", "replicas"})):
            yield Sign(Sense.BUSY, Weight.PART, f"{missing} replicas unavailable{where}")

    def _name_of(self, path: Path) -> str:
        """A list's item by its name, such as "listener https", and anything else by its path."""
        item: Any = self._obj
        for step in path:
            item = item[step]
        references = [value for key, value in item.items() if key.endswith("Ref")]
        name = next(filter(None, (dig(each, "name") for each in (item, *references))), None)
        return f"{str(path[-2]).removesuffix('s')} {name}" if name and isinstance(path[-1], int) else format_path(path)


def _without_history(conditions: list[Object]) -> list[Object]:
    """Some controllers add a true condition at each step and never clear one. Then success ends what came before."""
    if not conditions or not all(_truth(condition.get("status")) for condition in conditions):
        return conditions
    successes = [each for each in conditions if str(each["type"]).lower() in FINISHED | {"ready"}]
    since = max(map(transition_time, successes), default="")
    present = [condition for condition in conditions if not "" < transition_time(condition) < since]
    if str(conditions[-1]["type"]).lower() == "ready":
        # NotReady and Ready cannot both hold, so here the order tells even without times.
        return [
            each for each in present if words_of(str(each["type"])) not in (["not", "ready"], ["partially", "ready"])
        ]
    return present


def _counts_in(section: Any) -> dict[frozenset[str], int]:
    fields = section.items() if isinstance(section, dict) else ()
    return {frozenset(words_of(key)) - _NO_NOUN: value for key, value in fields if type(value) is int}


def _error_text(value: Any) -> str:
    texts = (dig(error, "message", default=error) for error in (value if isinstance(value, list) else [value]))
    return "; ".join(text for text in texts if isinstance(text, str) and text.lower() not in ("", "none", "false"))


def _truth(value: Any) -> bool | None:
    return {"true": True, "false": False}.get(str(value).lower()) if isinstance(value, bool | str) else None


def _printed(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _at_most(limit: Weight, sign: Sign) -> Sign:
    return replace(sign, weight=min(limit, sign.weight))
