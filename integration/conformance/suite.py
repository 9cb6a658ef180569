"""The list of checks, and running one."""

import functools
import time
from collections.abc import Callable
from dataclasses import dataclass

from . import lifecycle_checks, planning_checks, process_checks, waiting_checks
from .kind_checks import run_lifecycle
from .samples import storable_kinds


@dataclass(frozen=True)
class Check:
    name: str
    claim: str
    function: Callable


@dataclass(frozen=True)
class Outcome:
    seconds: float
    failure: str | None = None


CONTRACT = [
    Check(name.removeprefix("check_").replace("_", "-"), function.__doc__, function)
    for module in (process_checks, planning_checks, lifecycle_checks, waiting_checks)
    for name, function in vars(module).items()
    if name.startswith("check_")
]


def kind_check(api_version, kind):
    function = functools.partial(run_lifecycle, api_version=api_version, kind=kind)
    return Check(f"{api_version}/{kind}", run_lifecycle.__doc__, function)


def kind_checks(cluster):
    return [kind_check(*kind) for kind in storable_kinds(cluster)]


def run(check, subject):
    started, failure = time.monotonic(), None
    try:
        check.function(subject)
    except Exception as error:
        failure = str(error) if isinstance(error, AssertionError) else f"{type(error).__name__}: {error}"
        subject.close()  # so that a crash or a hang fails only this check
    return Outcome(time.monotonic() - started, failure)
