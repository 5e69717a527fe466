"""File work that is too slow for the event loop."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


async def run_to_end(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but a cancelled caller does not clean up under a running write."""
    return await wait_to_end(asyncio.get_running_loop().run_in_executor(None, work))


async def wait_to_end(running: asyncio.Future[T]) -> T:
    """If the caller is cancelled, the work goes on, and the caller feels it only at the end."""
    try:
        return await asyncio.shield(running)
    finally:
        while not running.done():
            with suppress(Exception, asyncio.CancelledError):
                await asyncio.shield(running)
