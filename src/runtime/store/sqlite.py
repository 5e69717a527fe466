"""The store on SQLite, on the event loop: a commit is quicker than a thread hop.

Only the statements of a heavy transaction go to a thread. Reads go on meanwhile, and writes wait.
"""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, cast

from sqlalchemy import Connection, StaticPool, create_engine
from sqlalchemy.dialects.sqlite import dialect
from sqlalchemy.exc import DBAPIError

from agent_sandbox.runtime.domain.errors import ConfigError
from agent_sandbox.runtime.pacing.slices import is_paced, paced, wait
from agent_sandbox.runtime.store import formats
from agent_sandbox.runtime.store.checkpoints import Checkpoints
from agent_sandbox.runtime.store.cluster import Cluster
from agent_sandbox.runtime.store.statement import Statement, Values
from agent_sandbox.runtime.store.store import StorageError, Store, T, Transaction

READERS = 8

_DIALECT = dialect()
_THREADS = ThreadPoolExecutor(READERS + 1, "sqlite")


class SqliteStore(Store):
    def __init__(self, path: Path) -> None:
        """Makes or migrates the database. Raises `ConfigError`."""
        self.cluster = Cluster()
        self._path = path
        self._readers = asyncio.Semaphore(READERS)
        with opening(path):
            self._idle = [_connect(path)]  # the last has the warmest cache
            self._checkpoints = Checkpoints(path)

    async def run(self, fn: Callable[[Transaction], T]) -> T:
        async with self._checkpoints.writing:
            return await paced(partial(self._perform, fn))

    async def read(self, fn: Callable[[Transaction], T]) -> T:
        async with self._readers:
            return await paced(partial(self._perform, fn))

    async def synced(self) -> None:
        await self._checkpoints.sync.wait()

    def start(self) -> None:
        self._checkpoints.start()

    async def close(self) -> None:
        await self._checkpoints.close()
        for connection in self._idle:
            connection.close()

    def _perform(self, fn: Callable[[Transaction], T]) -> T:
        """A second connection is opened only while the first one's transaction has given way."""
        try:
            connection = self._idle.pop() if self._idle else _connect(self._path)
        except sqlite3.OperationalError as error:
            raise StorageError(error) from error
        transaction = _SqliteTransaction(connection)
        try:
            result = transaction.perform(fn)
        finally:
            self._idle.append(connection)
        if transaction.has_written:
            self._checkpoints.sync.note_commit()
        if transaction.has_deleted:
            self._checkpoints.truncate_soon()
        return result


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
    connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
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
    """No other transaction writes meanwhile, so it needs no lock."""

    def __init__(self, connection: sqlite3.Connection, autocommit: bool = False) -> None:
        super().__init__()
        self._connection = connection
        self._autocommit = autocommit

    def rows(self, statement: Statement, values: Values) -> Sequence[Sequence[Any]]:
        compiled = statement.on(_DIALECT)
        arguments = compiled.arguments(values)
        return self._call(lambda: self._begun().execute(compiled.sql, arguments).fetchall())

    def write(self, statement: Statement, *values: Values) -> None:
        compiled = statement.on(_DIALECT)
        self.has_written = True
        self._call(lambda: self._begun().executemany(compiled.sql, map(compiled.arguments, values)))

    def finds_and_writes(self, statement: Statement, values: Values) -> bool:
        compiled = statement.on(_DIALECT)
        arguments = compiled.arguments(values)
        self.has_written = True
        return self._call(lambda: self._begun().execute(compiled.sql, arguments).rowcount > 0)

    def write_large(self, statement: Statement, row: Values) -> None:
        """SQLite would copy a bound value twice, and keep a copy until the statement next runs."""
        if (table := statement.on(_DIALECT).inserts_into) is None:
            self.write(statement, row)
            return
        body, key = cast(bytes, row["body"]), {c.name: row[c.name] for c in table.primary_key}
        where = " AND ".join(f"{name} = :{name}" for name in key)

        def fill() -> None:
            execute = self._connection.execute
            execute(f"UPDATE {table.name} SET body = zeroblob({len(body)}) WHERE {where}", key)
            [(rowid,)] = execute(f"SELECT rowid FROM {table.name} WHERE {where}", key)
            with self._connection.blobopen(table.name, "body", rowid) as blob:
                blob.write(body)

        self.write(statement, {**row, "body": b""})
        self._call(fill)

    def lock(self, name: str) -> None:
        pass

    def _commit(self) -> None:
        self._call(self._connection.commit)

    def _roll_back(self) -> None:
        self._connection.rollback()

    def _begun(self) -> sqlite3.Connection:
        if not (self._connection.in_transaction or self._autocommit):
            self._connection.execute("BEGIN")
        return self._connection

    def _call(self, work: Callable[[], T]) -> T:
        """SQLite, unlike most C code, lets go of the interpreter's lock."""
        try:
            if self.is_heavy and is_paced():
                return wait(asyncio.wrap_future(_THREADS.submit(work)))
            return work()
        except sqlite3.OperationalError as error:
            raise StorageError(error) from error
