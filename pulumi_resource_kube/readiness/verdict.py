"""What a readiness rule answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.readiness.query import Look


@dataclass(frozen=True, slots=True)
class Ready:
    caveat: str | None = None
    """Why the user may still not have what they expect."""
    evidence: str | None = field(default=None, compare=False)
    """What in the status says so."""


@dataclass(frozen=True, slots=True)
class Unsure:
    """The status cannot be read. This ends a wait, with a warning."""

    reason: str
    wait_for: str | None = None
    """An expression that the status meets as it is, for the user to adopt or adapt."""


@dataclass(frozen=True, slots=True)
class Waiting:
    reason: str
    pods: Sequence[Object] = field(default=(), repr=False)
    """The pods whose state may explain the reason."""
    patience: float = 0.0
    then: "Ready | Unsure | Failed | None" = None
    """For what is worth only a short wait: the verdict once `patience` seconds have passed."""


@dataclass(frozen=True, slots=True)
class Failed:
    """Only for what cannot heal without a change to the object."""

    reason: str
    pods: Sequence[Object] = field(default=(), repr=False)


Unready = Waiting | Failed
Verdict = Ready | Unsure | Unready
Rule = Callable[[Object, Look], Verdict]
