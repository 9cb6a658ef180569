"""Work that runs side by side. None of it outlives its caller, whose folders and servers it may be using."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Coroutine, Iterable
from typing import Any, TypeVar

T = TypeVar("T")


@contextlib.asynccontextmanager
async def meanwhile(work: Coroutine[Any, Any, T]) -> AsyncIterator[asyncio.Task[T]]:
    """Its failure counts only where the task is awaited. It is stopped at the end of the block."""
    task = asyncio.create_task(work)
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


async def side_by_side(works: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """With the results, or the error, that they would give in turn."""
    async with contextlib.AsyncExitStack() as running:
        tasks = [await running.enter_async_context(meanwhile(work)) for work in works]
        return [await task for task in tasks]
