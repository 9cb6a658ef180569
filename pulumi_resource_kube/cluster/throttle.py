"""The limit that `kubeClientSettings` puts on our own request rate."""

import math
import time


class Throttle:
    """A token bucket that goes into debt, so that callers are served in the order they asked."""

    def __init__(self, qps: float, burst: int | None) -> None:
        self._qps = qps
        self._burst = burst or math.ceil(qps)
        self._tokens = float(self._burst)
        self._counted_at = -math.inf

    def reserve(self, now: float | None = None) -> float:
        """Take a turn, and say how many seconds away it is."""
        now = time.monotonic() if now is None else now
        self._tokens = min(self._burst, self._tokens + (now - self._counted_at) * self._qps) - 1
        self._counted_at = now
        return max(0.0, -self._tokens / self._qps)
