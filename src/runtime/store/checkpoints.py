"""Moves the write-ahead log into the database, and leaves no copy of a deleted row in either.

SQLite's own checkpoints are off, since the log is the only list of the pages that need wiping.
"""

import asyncio
import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from agent_sandbox.runtime.store.pages import Pages

LOOK_SECONDS = 1
CHANGES_PER_CHECKPOINT = 500
LARGEST_LOG = 32 * 1024 * 1024


class Checkpoints:
    """A full disk or another reader, such as a back-up, puts one off until a later look."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._connection = connection
        self._log = Path(f"{path}-wal")
        self._changes_copied = 0
        connection.execute("PRAGMA wal_autocheckpoint = 0")
        [(page_size,)] = connection.execute("PRAGMA page_size")
        self._pages = Pages(path, self._log, page_size)
        self.scrub()  # a crash may have come between a deletion and its scrub
        self._looking = asyncio.create_task(self._keep_looking())

    def close(self) -> None:
        """Closes the connection too, which has to go before the pages' descriptor."""
        self._looking.cancel()
        self.scrub()
        self._connection.close()
        self._pages.close()

    def scrub(self) -> None:
        self._scrub_owed = True
        with suppress(sqlite3.OperationalError, OSError):
            if self._copy():
                self._connection.execute("PRAGMA shrink_memory")  # its cached pages are not wiped
                self._scrub_owed = not self._checkpoint("TRUNCATE")

    async def _keep_looking(self) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            with suppress(sqlite3.OperationalError, OSError):
                if self._scrub_owed or self._log.stat().st_size > LARGEST_LOG:
                    self.scrub()
                elif self._connection.total_changes - self._changes_copied > CHANGES_PER_CHECKPOINT:
                    # Most of a checkpoint is this wait for the disk, which would hold up deltas.
                    await asyncio.to_thread(self._flush_log)
                    self._copy()

    def _copy(self) -> bool:
        """The log stays as it is until the next write, so a crash loses nothing of its list."""
        if copied := self._checkpoint("FULL"):
            self._changes_copied = self._connection.total_changes
            self._pages.wipe_gaps()
        return copied

    def _checkpoint(self, mode: str) -> bool:
        [(busy, _, _)] = self._connection.execute(f"PRAGMA wal_checkpoint({mode})")
        return not busy

    def _flush_log(self) -> None:
        with self._log.open("rb") as log:
            os.fsync(log)
