"""Work that waits on the network, many at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def run_to_end(work: Coroutine[Any, Any, Result]) -> Result:
    """Runs a coroutine and returns its result, even if this thread already has an event loop."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:  # a notebook already runs a loop in this thread
            return thread.submit(asyncio.run, work).result()
    return asyncio.run(work)


async def each_of(items: Iterable[Item], work: Callable[[Item], Awaitable[None]], at_once: int) -> None:
    """Awaits `work` for every item, `at_once` at a time. The first error ends all the work."""
    remaining = iter(items)

    async def work_through_items() -> None:
        for item in remaining:
            await work(item)

    try:
        async with asyncio.TaskGroup() as workers:
            for _ in range(at_once):
                workers.create_task(work_through_items())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
