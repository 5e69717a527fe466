"""The store on SQLite: one connection, on the event loop. A commit is quicker than a thread hop."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, StaticPool, create_engine
from sqlalchemy.dialects.sqlite import dialect
from sqlalchemy.exc import DBAPIError

from agent_sandbox.runtime.domain.errors import ConfigError
from agent_sandbox.runtime.store import formats
from agent_sandbox.runtime.store.checkpoints import Checkpoints
from agent_sandbox.runtime.store.statement import Statement, Values
from agent_sandbox.runtime.store.store import StorageError, Store, T, Transaction

_DIALECT = dialect()


class SqliteStore(Store):
    def __init__(self, path: Path) -> None:
        """Makes or migrates the database. Raises `ConfigError`."""
        with opening(path):
            self._connection = _connect(path)
            self._checkpoints = Checkpoints(path)

    async def run(self, fn: Callable[[Transaction], T]) -> T:
        while not self._checkpoints.writable.is_set():
            await self._checkpoints.writable.wait()
        transaction = _SqliteTransaction(self._connection)
        result = transaction.perform(fn)
        if transaction.has_deleted:
            self._checkpoints.truncate_soon()
        return result

    async def read(self, fn: Callable[[Transaction], T]) -> T:
        return _SqliteTransaction(self._connection).perform(fn)

    def start(self) -> None:
        self._checkpoints.start()

    async def close(self) -> None:
        await self._checkpoints.close()
        self._connection.close()


def in_memory() -> Transaction:
    """Tables that last as long as the process. Each write to them takes effect at once."""
    return _SqliteTransaction(_connect(":memory:"), autocommit=True)


@contextmanager
def opening(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, DBAPIError, OSError) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        raise ConfigError(f"The database {path} cannot be opened: {cause}.") from error


@contextmanager
def whole_database(path: Path) -> Iterator[Connection]:
    """One transaction on the database in today's format, for work on all of its rows."""
    with opening(path), closing(_connect(path)) as connection, _wrapped(connection) as wrapped:
        yield wrapped


def _connect(path: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, isolation_level=None)
    [(format,)] = connection.execute("PRAGMA user_version")
    formats.refuse_newer(format, str(path))
    connection.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
        "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;"
    )
    if format < formats.FORMAT:
        with _wrapped(connection) as wrapped:
            formats.upgrade(wrapped, format)
            wrapped.exec_driver_sql(f"PRAGMA user_version = {formats.FORMAT}")
    # Not before: to change a table, a migration drops it, and its rows' children must stay.
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA busy_timeout = 0")  # a wait would stop the event loop
    connection.execute("PRAGMA wal_autocheckpoint = 0")  # and so would this
    return connection


@contextmanager
def _wrapped(connection: sqlite3.Connection) -> Iterator[Connection]:
    engine = create_engine("sqlite://", creator=lambda: connection, poolclass=StaticPool)
    with engine.begin() as wrapped:
        wrapped.exec_driver_sql("BEGIN IMMEDIATE")  # the driver would leave DDL outside it
        yield wrapped


class _SqliteTransaction(Transaction):
    """Begins at its first write. No other can run meanwhile, so it needs no lock."""

    def __init__(self, connection: sqlite3.Connection, autocommit: bool = False) -> None:
        super().__init__()
        self._connection = connection
        self._autocommit = autocommit

    def rows(self, statement: Statement, values: Values) -> Sequence[Sequence[Any]]:
        compiled = statement.on(_DIALECT)
        try:
            return self._connection.execute(compiled.sql, compiled.arguments(values)).fetchall()
        except sqlite3.OperationalError as error:
            raise StorageError(error) from error

    def write(self, statement: Statement, *values: Values) -> None:
        compiled = statement.on(_DIALECT)
        try:
            if not (self._connection.in_transaction or self._autocommit):
                self._connection.execute("BEGIN")
            self._connection.executemany(compiled.sql, map(compiled.arguments, values))
        except sqlite3.OperationalError as error:
            raise StorageError(error) from error

    def lock(self, name: str) -> None:
        pass

    def _commit(self) -> None:
        try:
            self._connection.commit()
        except sqlite3.OperationalError as error:
            raise StorageError(error) from error

    def _roll_back(self) -> None:
        self._connection.rollback()
