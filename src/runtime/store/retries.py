"""Background work that is owed to a caller is never given up, whatever stopped it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from agent_sandbox.runtime.store.database import StorageError

STORAGE_RETRY_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 60


async def persist(log: logging.Logger, attempt: Callable[[], Awaitable[None]]) -> None:
    """Repeat `attempt` until it returns: promptly on a full disk, else ever more slowly."""
    wait = STORAGE_RETRY_SECONDS
    while True:
        try:
            return await attempt()
        except Exception as error:
            log_retry(log, error)
            full = isinstance(error, StorageError)
            wait = STORAGE_RETRY_SECONDS if full else min(2 * wait, LONGEST_WAIT_SECONDS)
        await asyncio.sleep(wait)


def log_retry(log: logging.Logger, error: Exception) -> None:
    if isinstance(error, StorageError):
        log.error("%s Trying again.", error.message)
    else:
        log.error("Work in the background failed. Trying again.", exc_info=error)
