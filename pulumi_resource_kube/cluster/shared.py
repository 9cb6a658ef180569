"""A value that is fetched once for all who want it."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Shared(Generic[T]):
    def __init__(self) -> None:
        self.value: T | None = None
        self._lock = asyncio.Lock()
        self._begun = 0  # How many fetches have begun.
        self._origin = 0  # Which of them gave the value.

    async def get(self, fetch: Callable[[], Awaitable[T]], *, fresh: bool = False) -> T:
        """With `fresh`, one from a fetch begun after this call, since an earlier one may have missed a change."""
        needed = self._begun + 1 if fresh else 1
        if self.value is None or self._origin < needed:
            async with self._lock:
                if self.value is None or self._origin < needed:
                    self._begun += 1
                    self.value = await fetch()
                    self._origin = self._begun
        return self.value
