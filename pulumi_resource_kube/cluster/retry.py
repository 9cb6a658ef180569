"""When to send a request: the rate limit, which failures will pass, and how long to wait before trying again."""

import math
import random
import re

from msgspec import Struct

from pulumi_resource_kube.cluster.errors import (
    ApiError,
    ClusterError,
    Conflict,
    ConnectionLost,
    Forbidden,
    NotFound,
    ServerError,
    Unreachable,
)
from pulumi_resource_kube.cluster.messages import Request

FIRST_PAUSE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 5.0
DRY_RUN_WEBHOOK_SECONDS = 2.0  # The webhook may be part of the very update that is being previewed.
RESTART_SECONDS = 10.0  # An API server that has just restarted says 403 until it has loaded its roles.
THROTTLED_SECONDS = 30.0  # Even an impatient request waits this out, or a busy API would pass for a broken one.
ATTEMPTS_TO_REACH = 4

TOO_MANY_REQUESTS = 429
_WEBHOOK_DOWN = re.compile(r"failed calling webhook|conversion webhook for .* failed")
# The server answers 500 to these, although the fault is in the request or in the stored object.
_INCURABLE = re.compile(
    r"failed to create (typed|manager)|failed to (convert|prune|merge|update ManagedFields)|denied the request"
    r"|request is too large|larger than max"
)


def backoff(failures: int) -> float:
    return random.uniform(0.5, 1.0) * min(LONGEST_PAUSE_SECONDS, FIRST_PAUSE_SECONDS * 2.0 ** min(failures - 1, 16))


class Attempts(Struct):
    """The history of one call."""

    request: Request
    failures: int = 0
    may_have_committed: bool = False
    down_at: float = -math.inf  # When, in the call's own seconds, it last found nobody listening.

    def pause_after(
        self, error: ClusterError, *, reached: bool, elapsed: float, retry_after: str | None = None
    ) -> float | None:
        """Record a failure. The seconds to wait before the next attempt, or None if there should be none."""
        self.failures += 1
        error.replayed = self.may_have_committed
        self.may_have_committed |= self.request.writes and may_have_committed(error)
        # A Conflict or NotFound tells what the cluster holds, which the caller can compare with what it sent.
        error.in_doubt = self.may_have_committed and not isinstance(error, Conflict | NotFound)
        if _never_connected(error):
            self.down_at = elapsed
        starting_up = isinstance(error, Forbidden) and elapsed < self.down_at + RESTART_SECONDS
        if not (will_pass(error) or starting_up) or (self.may_have_committed and not self.request.repeatable):
            return None
        if not reached and (self.failures >= ATTEMPTS_TO_REACH or _never_connected(error)):
            return None
        patience = (
            DRY_RUN_WEBHOOK_SECONDS if self.request.dry_run and is_webhook_outage(error) else self.request.patience
        )
        if patience is not None and elapsed >= max(patience, THROTTLED_SECONDS if _is_throttled(error) else 0):
            return None
        asked = float(retry_after) if retry_after and retry_after.isdecimal() else 0.0
        return asked + backoff(self.failures)


def _never_connected(error: ClusterError) -> bool:
    return isinstance(error, Unreachable) and not isinstance(error, ConnectionLost)


def is_webhook_outage(error: ClusterError) -> bool:
    return isinstance(error, ServerError) and bool(_WEBHOOK_DOWN.search(error.message))


def will_pass(error: ClusterError) -> bool:
    if isinstance(error, ServerError):
        return is_webhook_outage(error) or not (error.code in (501, 505) or _INCURABLE.search(error.message))
    return isinstance(error, Unreachable) or _is_throttled(error)


def _is_throttled(error: ClusterError) -> bool:
    return isinstance(error, ApiError) and error.code == TOO_MANY_REQUESTS


def may_have_committed(error: ClusterError) -> bool:
    if isinstance(error, ServerError):
        return will_pass(error) and "failed calling webhook" not in error.message
    return isinstance(error, ConnectionLost)


class Throttle:
    """The limit of `kubeClientSettings`: a token bucket that goes into debt, so that callers are served in order."""

    def __init__(self, qps: float, burst: int | None) -> None:
        self._qps = qps
        self._burst = burst or math.ceil(qps)
        self._tokens = float(self._burst)
        self._counted_at = -math.inf

    def reserve(self, now: float) -> float:
        """Take a turn, and say how many seconds away it is."""
        self._tokens = min(self._burst, self._tokens + (now - self._counted_at) * self._qps) - 1
        self._counted_at = now
        return max(0.0, -self._tokens / self._qps)
