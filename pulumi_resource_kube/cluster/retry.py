"""When to try a failed request again, and how long to wait first. No I/O."""

import math
import random
from dataclasses import dataclass

from pulumi_resource_kube.cluster.errors import ClusterError, Conflict, ConnectionLost, Forbidden, NotFound, Unreachable
from pulumi_resource_kube.cluster.messages import Request
from pulumi_resource_kube.cluster.statuses import is_webhook_outage, may_have_committed, will_pass

FIRST_PAUSE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 5.0
DRY_RUN_WEBHOOK_SECONDS = 2.0  # The webhook may be part of the very update that is being previewed.
RESTART_SECONDS = 10.0  # An API server that has just restarted says 403 until it has loaded its roles.
ATTEMPTS_TO_REACH = 4


def backoff(failures: int) -> float:
    return random.uniform(0.5, 1.0) * min(LONGEST_PAUSE_SECONDS, FIRST_PAUSE_SECONDS * 2.0 ** min(failures - 1, 16))


@dataclass(slots=True)
class Attempts:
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
        if patience is not None and elapsed >= patience:
            return None
        asked = float(retry_after) if retry_after and retry_after.isdecimal() else 0.0
        return asked + backoff(self.failures)


def _never_connected(error: ClusterError) -> bool:
    return isinstance(error, Unreachable) and not isinstance(error, ConnectionLost)
