"""Moves SQLite's write-ahead log into the database, on a thread.

SQLite's own checkpoints would run on the event loop, and would leave deleted rows in the log.
"""

import asyncio
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from agent_sandbox.runtime.disk.threads import run_to_end
from agent_sandbox.runtime.store.log_sync import LogSync
from agent_sandbox.runtime.store.store import StorageError

LOOK_SECONDS = 1
LARGE_LOG = 64 * 1024 * 1024
LARGEST_LOG = 4 * LARGE_LOG
_READER_SECONDS = 0.01  # enough for a read of the server's own, and writers wait meanwhile


class Checkpoints:
    """A full disk or another reader, such as a back-up, puts one off until a later look."""

    def __init__(self, path: Path) -> None:
        self.writing = asyncio.Lock()  # SQLite admits one writer, and a truncation is one
        self._log = Path(f"{path}-wal")
        self._connection = sqlite3.connect(path, _READER_SECONDS, check_same_thread=False)
        self._connection.execute("PRAGMA user_version")  # opens the log, while descriptors are free
        self.sync = LogSync(self._log)
        self._owed = True  # a crash may have come between a deletion and its checkpoint
        self._room = LARGE_LOG  # the size of the file when writers last went back to its start
        self._looking: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._looking = asyncio.create_task(self._keep_looking())

    async def close(self) -> None:
        if self._looking:
            self._looking.cancel()
            await asyncio.wait([self._looking])
        await self.sync.close()
        self._connection.close()

    def truncate_soon(self) -> None:
        self._owed = True

    async def _keep_looking(self) -> None:
        while True:
            commits = self.sync.commits
            await asyncio.sleep(LOOK_SECONDS)
            with suppress(sqlite3.OperationalError, OSError):
                await self._look(is_quiet=commits == self.sync.commits)
            with suppress(StorageError):
                await self.sync.wait()  # for what turns wrote, which no answer has waited for

    async def _look(self, *, is_quiet: bool) -> None:
        """To shrink the file holds writers up for tens of milliseconds, so it waits for a lull."""
        size = self._log.stat().st_size
        if self._owed or self.sync.failure or size > (LARGE_LOG if is_quiet else LARGEST_LOG):
            async with self._caught_up():
                self._owed = not await run_to_end(partial(self._checkpoint, "TRUNCATE"))
                if not self._owed:
                    self._room = LARGE_LOG
                    self.sync.note_emptied()
        elif size > self._room:
            async with self._caught_up():
                if await run_to_end(partial(self._checkpoint, "RESTART")):
                    self._room = self._log.stat().st_size

    @asynccontextmanager
    async def _caught_up(self) -> AsyncIterator[None]:
        """Keeps writers out, with little left to move."""
        # Writers go on during these. The second copies what they wrote during the first.
        for _ in range(2):
            await run_to_end(partial(self._checkpoint, "PASSIVE"))
        async with self.writing:
            yield

    def _checkpoint(self, mode: str) -> bool:
        [(busy, _, _)] = self._connection.execute(f"PRAGMA wal_checkpoint({mode})")
        return not busy
