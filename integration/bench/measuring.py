"""What a benchmark is given, and the rows that it reports."""

import statistics
import time
from dataclasses import dataclass, replace

from integration.harness.client import ref
from integration.harness.cluster import unique
from integration.harness.control_plane import ControlPlane


@dataclass(frozen=True)
class Plan:
    scale: float = 1.0
    rounds: int = 3

    def count(self, full):
        return max(1, round(full * self.scale))

    def times(self, factor):
        """With more rounds, for work that is short or uneven."""
        return replace(self, rounds=self.rounds * factor)

    def medians(self, *measurements):
        """The median of each function's results. They take turns, so that a slow spell hits them all."""
        return _median([[measure() for measure in measurements] for _ in range(self.rounds)])


def _median(samples):
    """Of numbers, or of each place in lists of them."""
    if isinstance(samples[0], list | tuple):
        return [_median(column) for column in zip(*samples, strict=True)]
    return statistics.median(samples)


@dataclass(frozen=True)
class Row:
    """`limit` is the highest ratio that meets the target or, in a row with no baseline, the highest value."""

    work: str
    value: float
    unit: str
    baseline_name: str = ""
    baseline: float | None = None
    limit: float | None = None

    HEADER = "| Work | Measured | Baseline | Its figure | Ratio | Target | Met |\n|---|--:|---|--:|--:|--:|---|"

    def __str__(self):
        ratio = self.value / self.baseline if self.baseline else None
        judged = self.value if ratio is None else ratio
        cells = [self.work, self._figure(self.value), self.baseline_name]
        cells += ["", ""] if ratio is None else [self._figure(self.baseline), f"{ratio:.2f}"]
        if self.limit is None:
            cells += ["", ""]
        else:
            target = self._figure(self.limit) if ratio is None else f"{self.limit:g}"
            cells += [f"≤ {target}", "yes" if judged <= self.limit else "**no**"]
        return f"| {' | '.join(cells)} |"

    def _figure(self, value):
        return f"{float(f'{value:.3g}'):,g} {self.unit}".strip()


def seconds(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def in_new_namespace(plane, measure, *arguments, **options):
    """The namespace stays, since a bare API server has no controller that could empty it."""
    plane.namespace = plane.create(ref("v1", "Namespace", unique("bench")))["metadata"]["name"]
    return measure(plane, *arguments, **options)


def bare_api_server(*, controllers=False):
    """Controllers and an audit log would slow both sides of a comparison, and so flatter the ratio."""
    return ControlPlane(controllers=controllers, flags=["--audit-log-path="])
