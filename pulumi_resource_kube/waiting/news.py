"""Sleeping until something happens."""

import asyncio
import contextlib

from pulumi_resource_kube.model.errors import Cancelled
from pulumi_resource_kube.model.operation import Operation


class News:
    def __init__(self, operation: Operation) -> None:
        self._operation = operation
        self._arrived = asyncio.Event()

    def announce(self) -> None:
        self._arrived.set()

    async def wait(self, at_most: float | None = None) -> None:
        """Return once there is news since the last call, or at the deadline. Raises `Cancelled`."""
        cancelling = asyncio.create_task(self._operation.cancelled.wait())
        cancelling.add_done_callback(lambda task: None if task.cancelled() else self.announce())
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(min(self._operation.remaining, at_most or self._operation.timeout)):
                    await self._arrived.wait()
        finally:
            cancelling.cancel()
        self._arrived.clear()
        if self._operation.cancelled.is_set():
            raise Cancelled
