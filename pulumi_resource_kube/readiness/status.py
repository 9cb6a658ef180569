"""Reading the parts of `status` that most kinds share. A custom resource may have anything there."""

from typing import Any

from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.readiness.verdict import Waiting

UNOBSERVED = Waiting("its controller has not yet seen this version of it")


def count(obj: Object, field: str) -> int:
    number: int = dig(obj, "status", field, default=0)
    return number


def is_observed(obj: Object) -> bool:
    """For kinds whose controller always records the generation that it acted on."""
    return count(obj, "observedGeneration") >= int(obj["metadata"].get("generation", 1))


def lags(obj: Object, report: Any) -> bool:
    """Whether a status or condition says that it describes an earlier generation of the object."""
    observed = str(dig(report, "observedGeneration"))  # Some controllers write the number as text.
    try:
        return bool(int(observed) < obj["metadata"].get("generation", 0))
    except ValueError:
        return False


def condition(obj: Object, name: str) -> Object | None:
    conditions = dig(obj, "status", "conditions")
    for candidate in conditions if isinstance(conditions, list) else ():
        if str(dig(candidate, "type")).lower() == name.lower():
            return dict(candidate)
    return None


def condition_with(obj: Object, name: str, status: str = "True") -> Object | None:
    """The condition, if it has that status and describes the object as it is now."""
    found = condition(obj, name)
    if found and str(found.get("status")).lower() == status.lower() and not lags(obj, found):
        return found
    return None


def explained(text: str, source: Object | None) -> str:
    """The text, followed by the reason and message of a condition or status."""
    details = ": ".join(str(part) for key in ("reason", "message") if (part := dig(source, key)))
    return f"{text} ({details})" if details else text


def is_terminating(obj: Object) -> bool:
    return bool(obj["metadata"].get("deletionTimestamp"))
