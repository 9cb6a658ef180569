"""What a readiness rule is: how it asks about other objects without doing I/O, and what it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Self

from msgspec import Struct

from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import Object, dig


class Requirement(Struct, frozen=True):
    """One term of a label selector. Without values it asks only whether the label is there."""

    key: str
    values: tuple[str, ...] = ()
    negated: bool = False

    @classmethod
    def from_expression(cls, expression: Object) -> Self:
        negated = expression["operator"] in ("NotIn", "DoesNotExist")
        return cls(expression["key"], tuple(expression.get("values") or ()), negated)

    def holds(self, labels: Object) -> bool:
        found = labels.get(self.key) in self.values if self.values else self.key in labels
        return found != self.negated

    def __str__(self) -> str:
        if not self.values:
            return f"!{self.key}" if self.negated else self.key
        if len(self.values) == 1:
            return f"{self.key}{'!=' if self.negated else '='}{self.values[0]}"
        return f"{self.key} {'notin' if self.negated else 'in'} ({','.join(self.values)})"


Selector = tuple[Requirement, ...]


def having_labels(labels: Object) -> Selector:
    return tuple(Requirement(key, (value,)) for key, value in labels.items())


def label_selector(selector: Object) -> Selector:
    expressions = map(Requirement.from_expression, selector.get("matchExpressions") or ())
    return (*having_labels(selector.get("matchLabels") or {}), *expressions)


def workload_selector(selector: Object) -> Selector:
    """A ReplicationController's is a plain map of labels."""
    is_plain = all(isinstance(value, str) for value in selector.values())
    return having_labels(selector) if is_plain else label_selector(selector)


class Query(Struct, frozen=True):
    kind: Kind
    namespace: str | None
    labels: Selector = ()
    fields: str | None = None
    prefix: str = ""
    names: frozenset[str] | None = None
    optional: bool = False
    """The answer only explains a wait or cuts it short, so a quick wait does not pay for it."""

    def selects(self, obj: Object) -> bool:
        """By labels and name. Only the server applies `fields`."""
        name = obj["metadata"]["name"]
        labels = obj["metadata"].get("labels") or {}
        is_named = name.startswith(self.prefix) and (self.names is None or name in self.names)
        return is_named and all(requirement.holds(labels) for requirement in self.labels)


# Answers None when it does not know: the account may not list the kind, or an optional answer has not arrived.
# Do not count on the objects having a `spec`.
Look = Callable[[Query], Sequence[Object] | None]


def owned_by(owner: Object, candidates: Sequence[Object] | None) -> list[Object]:
    uid = owner["metadata"].get("uid")
    return [
        candidate
        for candidate in candidates or ()
        if any(reference["uid"] == uid for reference in dig(candidate, "metadata", "ownerReferences", default=()))
    ]


@dataclass(frozen=True, slots=True)
class Ready:
    caveat: str | None = None
    """Why the user may still not have what they expect."""
    evidence: str | None = field(default=None, compare=False)
    """What in the status says so."""


class Unsure(Struct, frozen=True):
    """The status cannot be read. This ends a wait, with a warning."""

    reason: str
    wait_for: str | None = None
    """An expression that the status meets as it is, for the user to adopt or adapt."""


class Waiting(Struct, frozen=True):
    reason: str
    pods: Sequence[Object] = ()
    """The pods whose state may explain the reason."""
    patience: float = 0.0
    then: "Ready | Unsure | Failed | None" = None
    """For what is worth only a short wait: the verdict once `patience` seconds have passed."""
    on_probation: bool = False
    """The pods are ready, and are judged again after `patience` seconds to see whether they have stayed up."""


class Failed(Struct, frozen=True):
    """Only for what cannot heal without a change to the object."""

    reason: str
    pods: Sequence[Object] = ()


Unready = Waiting | Failed
Verdict = Ready | Unsure | Unready
Rule = Callable[[Object, Look], Verdict]
