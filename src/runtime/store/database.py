"""The connection, its transactions and its migrations."""

import logging
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from agent_sandbox.runtime.domain.errors import ConfigError, Unavailable
from agent_sandbox.runtime.store.checkpoints import Checkpoints

log = logging.getLogger(__name__)

MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"))


class StorageError(Unavailable):
    """The disk refused, and nothing of the transaction was kept."""

    def __init__(self, cause: Exception) -> None:
        super().__init__("agents.storage_failed", f"The server cannot store its state: {cause}.")


class Database:
    """One connection, used on the event loop: a commit takes less time than a hop to a thread."""

    def __init__(self, path: Path | None) -> None:
        """With no path, the database lives in memory only."""
        self._committed: list[Callable[[], object]] = []
        self._undone: list[Callable[[], object]] = []
        self._open = False
        self._checkpoints: Checkpoints | None = None
        try:
            self._connection = sqlite3.connect(path or ":memory:", isolation_level=None)
            self._migrate(path)
            if path:
                self._checkpoints = Checkpoints(self._connection, path)
        except (sqlite3.Error, OSError) as error:
            raise ConfigError(f"The database {path} cannot be opened: {error}.") from error

    def _migrate(self, path: Path | None) -> None:
        [(version,)] = self._connection.execute("PRAGMA user_version")
        if version > len(MIGRATIONS):
            raise ConfigError(
                f"{path} was written by a newer version of this server (state format {version}; "
                f"this version reads up to {len(MIGRATIONS)}). Upgrade the server."
            )
        self._connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;"
            "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;"
        )
        for number, migration in enumerate(MIGRATIONS[version:], version + 1):
            self._connection.executescript(
                f"BEGIN; {migration.read_text()} PRAGMA user_version = {number}; COMMIT;"
            )
        self._connection.execute("PRAGMA busy_timeout = 0")  # a wait would stop the event loop

    def close(self) -> None:
        if self._checkpoints:
            self._checkpoints.close()
        else:
            self._connection.close()

    def execute(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        """For the store package alone."""
        try:
            return self._connection.execute(sql, values).fetchall()
        except sqlite3.OperationalError as error:
            raise StorageError(error) from error

    def read_some(self, sql: str, values: Sequence[object], size: int) -> tuple[list[Any], bool]:
        """The first rows, until their last columns hold `size` bytes, and whether more follow."""
        rows: list[Any] = []
        try:
            with closing(self._connection.execute(sql, values)) as cursor:
                for row in cursor:
                    if size <= 0:
                        return rows, True
                    rows.append(row)
                    size -= len(row[-1])
        except sqlite3.OperationalError as error:
            raise StorageError(error) from error
        return rows, False

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. An inner transaction joins the outer one. Never await inside."""
        if self._open:
            yield
            return
        self.execute("BEGIN")
        self._open = True
        effects = self._committed
        try:
            yield
            self.execute("COMMIT")
        except BaseException:
            self._connection.rollback()
            effects = self._undone[::-1]
            raise
        finally:
            self._open, self._committed, self._undone = False, [], []
            for effect in effects:
                try:
                    effect()
                except Exception:  # the outcome stands, and the other effects are still owed
                    log.exception("An effect of a transaction failed")

    def after_commit(self, effect: Callable[[], object]) -> None:
        """Hold an effect back until what was written so far is safe."""
        if self._open:
            self._committed.append(effect)
        else:
            effect()

    def on_rollback(self, undo: Callable[[], object]) -> None:
        """Undo work outside the database, such as a new file, if this transaction fails."""
        if self._open:
            self._undone.append(undo)

    def scrub(self) -> None:
        """Leave no copy of a deleted row in the files."""
        if self._checkpoints:
            self._checkpoints.scrub()

    def settle(self, name: str, value: str) -> str:
        """The value first stored under this name."""
        self.execute("INSERT OR IGNORE INTO facts VALUES (?, ?)", (name, value))
        return self.fact(name) or value

    def fact(self, name: str) -> str | None:
        rows = self.execute("SELECT value FROM facts WHERE name = ?", (name,))
        return rows[0][0] if rows else None
