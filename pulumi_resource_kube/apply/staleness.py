"""Read, decide, write with a version guard, and start again if someone else wrote in between."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Conflict
from pulumi_resource_kube.cluster.retry import backoff

T = TypeVar("T")


async def until_not_stale(api: Api, attempt: Callable[[], Awaitable[T]]) -> T:
    failures = 0
    while True:
        try:
            return await attempt()
        except Conflict:
            if not api.operation.remaining:
                raise
        # Most races are with one controller's reaction to our own last write, and over at once.
        await api.operation.pause(min(backoff(failures), 1.0) if failures else 0)
        failures += 1
