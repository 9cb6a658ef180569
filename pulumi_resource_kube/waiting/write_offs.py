"""The pods of workloads whose waits have failed.

A Service cannot tell from its pods that they will never serve, since their repair may be under way. But once the wait
for their workload has failed, so has the update, and the Service would only hold it open until its own timeout.
"""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from weakref import WeakKeyDictionary

from pulumi_resource_kube.cluster.cluster import Cluster
from pulumi_resource_kube.model.values import Object


class WriteOffs:
    def __init__(self) -> None:
        self._when: dict[str, float] = {}
        self._listeners: list[Callable[[], None]] = []

    def add(self, pods: Sequence[Object]) -> None:
        self._when |= {pod["metadata"]["uid"]: time.monotonic() for pod in pods}
        for wake in self._listeners:
            wake()

    def include_any(self, pods: Sequence[Object], *, since: float) -> bool:
        return any(self._when.get(pod["metadata"]["uid"], since) > since for pod in pods)

    @contextlib.contextmanager
    def waking(self, wake: Callable[[], None]) -> Iterator[None]:
        self._listeners.append(wake)
        try:
            yield
        finally:
            self._listeners.remove(wake)


_BY_CLUSTER: WeakKeyDictionary[Cluster, WriteOffs] = WeakKeyDictionary()


def write_offs_in(cluster: Cluster) -> WriteOffs:
    return _BY_CLUSTER.setdefault(cluster, WriteOffs())
