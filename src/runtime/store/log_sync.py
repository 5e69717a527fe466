"""Syncs SQLite's write-ahead log on a thread, once for all who wait.

With `synchronous = FULL`, each commit would wait for the disk on the event loop.
"""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from agent_sandbox.runtime.disk.syncing import sync
from agent_sandbox.runtime.store.store import StorageError

_sync_data = getattr(os, "fdatasync", os.fsync)  # macOS has only the latter


class LogSync:
    def __init__(self, log: Path) -> None:
        # SQLite holds no lock on this file, and keeps it for as long as a connection is open.
        self._descriptor = os.open(log, os.O_RDONLY)
        sync(log.parent)
        self._thread = ThreadPoolExecutor(1, "sync")  # of its own, so no file work is ahead of it
        self._running: asyncio.Task[None] | None = None
        self.commits = 1  # what the last server wrote may not be on the disk either
        self._synced = 0
        self.failure: OSError | None = None
        """Linux reports a failed write once and never repeats it, so no later sync proves a thing.
        This stands until a checkpoint has emptied the log."""

    def note_commit(self) -> None:
        self.commits += 1

    def note_emptied(self) -> None:
        self.failure = None

    async def wait(self) -> None:
        wanted = self.commits
        while self._synced < wanted:
            if self.failure:
                raise StorageError(self.failure.strerror)
            self._running = self._running or asyncio.create_task(self._sync())
            await asyncio.shield(self._running)

    async def close(self) -> None:
        if self._running:
            await self._running
        self._thread.shutdown()
        os.close(self._descriptor)

    async def _sync(self) -> None:
        covered, loop = self.commits, asyncio.get_running_loop()
        try:
            await loop.run_in_executor(self._thread, _sync_data, self._descriptor)
            self._synced = covered
        except OSError as error:
            self.failure = error
        finally:
            self._running = None
