"""What a readiness rule answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.readiness.query import Look


@dataclass(frozen=True, slots=True)
class Ready:
    caveat: str | None = None
    """Why the user may still not have what they expect."""


@dataclass(frozen=True, slots=True)
class Waiting:
    reason: str
    pods: Sequence[Object] = field(default=(), repr=False)
    """The pods whose state may explain the reason."""


@dataclass(frozen=True, slots=True)
class Failed:
    """Only for what cannot heal without a change to the object."""

    reason: str
    pods: Sequence[Object] = field(default=(), repr=False)


Unready = Waiting | Failed
Verdict = Ready | Unready
Rule = Callable[[Object, Look], Verdict]
