"""One call from the engine: whom to tell, how long it may take, and whether the user has given up."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Sequence
from typing import Protocol, Self

from msgspec import Struct, field
from msgspec.structs import replace

from pulumi_resource_kube.model.errors import Cancelled

DEFAULT_TIMEOUT_SECONDS = 600.0


class Reporter(Protocol):
    """Messages about one resource. None of these blocks, and each removes the request's secrets."""

    def status(self, message: str) -> None:
        """Replace the resource's status line. A repeat of the last one is dropped."""

    def debug(self, message: str) -> None:
        """A line for `pulumi --debug`. It never quotes a header or a body, where credentials could be."""

    def info(self, message: str) -> None: ...

    def warn(self, message: str) -> None: ...

    def warn_once(self, message: str) -> None:
        """Warn, unless this process has already said the same thing about any resource."""


class Diagnosis(Struct, frozen=True):
    """The lines that go under one headline of an error. They quote containers, so they never go into state."""

    subject: str
    headline: str
    lines: Sequence[str]

    def __str__(self) -> str:
        return "\n  ".join([f"why {self.subject} is not ready:", *self.lines])


class Operation(Struct, frozen=True):
    report: Reporter
    cancelled: asyncio.Event
    chosen_timeout: float | None = None
    started: float = field(default_factory=time.monotonic)
    # Shown if the call fails. No exception carries them, so no one who rewords an error can store them by mistake.
    diagnoses: list[Diagnosis] = field(default_factory=list)
    # Each takes secrets out of all that the call says. Whoever learns of more than the request has adds one.
    redactions: list[Callable[[str], str]] = field(default_factory=list)
    # What the call was given, with its secret markers. For an update that includes the old inputs and outputs.
    given: Sequence[object] = ()

    @property
    def timeout(self) -> float:
        return self.chosen_timeout or DEFAULT_TIMEOUT_SECONDS

    @property
    def remaining(self) -> float:
        return max(0.0, self.started + self.timeout - time.monotonic())

    def with_default_timeout(self, seconds: float | None) -> Self:
        """The resource's `customTimeouts` wins over `seconds`."""
        return replace(self, chosen_timeout=self.chosen_timeout or seconds)

    def restarted(self) -> Self:
        """With its whole timeout before it again."""
        return replace(self, started=time.monotonic())

    async def pause(self, seconds: float) -> None:
        """Sleep, but not past the deadline. Raises `Cancelled` as soon as the engine cancels."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.cancelled.wait(), min(seconds, self.remaining))
        if self.cancelled.is_set():
            raise Cancelled

    async def pause_to_retry(self, seconds: float, what: str) -> None:
        self.report.debug(f"retrying {what} in {seconds:.1f} s")
        await self.pause(seconds)


def milliseconds_since(started: float) -> str:
    return f"{(time.monotonic() - started) * 1000:.0f} ms"
