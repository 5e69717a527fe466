"""The store on PostgreSQL. A transaction's function runs in a greenlet, which waits for asyncpg."""

# mypy: disable-error-code="import-untyped"

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, Self

import asyncpg
from sqlalchemy import Connection, NullPool, Text, bindparam, func, select
from sqlalchemy.dialects.postgresql.asyncpg import dialect
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import create_async_engine
from sqlalchemy.util import await_, greenlet_spawn

from agent_sandbox.runtime.disk.threads import wait_to_end
from agent_sandbox.runtime.domain.errors import ConfigError
from agent_sandbox.runtime.store import formats
from agent_sandbox.runtime.store.statement import Statement, Values
from agent_sandbox.runtime.store.store import StorageError, Store, T, Transaction

CONNECTIONS = 10
CONNECT_SECONDS = 5
STATEMENT_SECONDS = 30
SETTING = "The database in ABX_AGENTS_DATABASE_URL"

_DIALECT = dialect()  # type: ignore[no-untyped-call]
_LOCK = Statement(
    select(func.pg_advisory_xact_lock(func.hashtextextended(bindparam("name", type_=Text), 0)))
)
_CLAIM = "SELECT pg_try_advisory_lock(hashtext('agent-sandbox'), hashtext(current_schema()))"
# The database is away or out of room. Any other error is a fault of ours.
_OUTAGES = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.InsufficientResourcesError,
    asyncpg.InvalidAuthorizationSpecificationError,
    asyncpg.OperatorInterventionError,
    asyncpg.PostgresConnectionError,
    asyncpg.PostgresSystemError,
    asyncpg.ReadOnlySQLTransactionError,
    asyncpg.TransactionRollbackError,
)


class PostgresStore(Store):
    def __init__(self, claim: asyncpg.Connection, pool: asyncpg.Pool) -> None:
        self._claim = claim
        self._pool = pool

    @classmethod
    async def open(cls, url: str) -> Self:
        """Makes or migrates the tables, and keeps other servers out. Raises `ConfigError`."""
        async with _opening():
            claim = await asyncpg.connect(url, timeout=CONNECT_SECONDS)
            try:
                if not await claim.fetchval(_CLAIM):
                    raise ConfigError(f"{SETTING} is in use by another server. Stop that one.")
                await on_whole_database(url, _upgrade)
                pool = await asyncpg.create_pool(
                    url,
                    min_size=0,
                    max_size=CONNECTIONS,
                    timeout=CONNECT_SECONDS,
                    command_timeout=STATEMENT_SECONDS,
                    reset=_leave_as_it_is,
                )
            except BaseException:
                claim.terminate()
                raise
        return cls(claim, pool)

    async def run(self, fn: Callable[[Transaction], T]) -> T:
        return await self._transact(fn, "BEGIN ISOLATION LEVEL READ COMMITTED")

    async def read(self, fn: Callable[[Transaction], T]) -> T:
        return await self._transact(fn, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def start(self) -> None:
        """PostgreSQL sees to its own upkeep."""

    async def close(self) -> None:
        self._pool.terminate()
        self._claim.terminate()

    async def _transact(self, fn: Callable[[Transaction], T], begin: str) -> T:
        transaction = _PostgresTransaction(self._pool, begin)
        return await wait_to_end(asyncio.create_task(greenlet_spawn(transaction.perform, fn)))


async def on_whole_database(
    url: str, work: Callable[[Connection], T], isolation: str = "REPEATABLE READ"
) -> T:
    """One transaction through SQLAlchemy itself, for migrations and copies."""
    connect = partial(asyncpg.connect, url, timeout=CONNECT_SECONDS)
    engine = create_async_engine(
        "postgresql+asyncpg://",
        async_creator=connect,
        poolclass=NullPool,
        isolation_level=isolation,
    )
    async with _opening(), engine.begin() as connection:
        return await connection.run_sync(work)


def escaped(value: object) -> object:
    """PostgreSQL's text cannot hold NUL. Text columns are only compared, so a stand-in will do."""
    if isinstance(value, str) and not value.isprintable():
        return value.replace("\1", "\1\1").replace("\0", "\1\2")
    return value


def unescaped(value: object) -> object:
    if isinstance(value, str):
        return re.sub("\1([\1\2])", lambda found: "\0" if found[1] == "\2" else "\1", value)
    return value


def _upgrade(connection: Connection) -> None:
    format = formats.stamp_of(connection)
    formats.refuse_newer(format, SETTING)
    formats.upgrade(connection, format)


@asynccontextmanager
async def _opening() -> AsyncIterator[None]:
    try:
        yield
    except (*_OUTAGES, asyncpg.PostgresError, DBAPIError) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        raise ConfigError(f"{SETTING} cannot be used: {cause or 'it does not answer'}.") from error


async def _leave_as_it_is(connection: asyncpg.Connection) -> None:
    """No transaction changes its connection, so the pool's usual reset would waste a round trip."""


class _PostgresTransaction(Transaction):
    """Takes a connection at its first statement."""

    def __init__(self, pool: asyncpg.Pool, begin: str) -> None:
        super().__init__()
        self._pool = pool
        self._begin = begin
        self._connection: asyncpg.Connection | None = None

    def rows(self, statement: Statement, values: Values) -> Sequence[Sequence[Any]]:
        compiled = statement.on(_DIALECT)
        arguments = map(escaped, compiled.arguments(values))
        return _wait(self._fetch(compiled.sql, arguments))

    def write(self, statement: Statement, *values: Values) -> None:
        compiled = statement.on(_DIALECT)
        arguments = [list(map(escaped, compiled.arguments(each))) for each in values]
        _wait(self._execute(compiled.sql, arguments))

    def lock(self, name: str) -> None:
        self.rows(_LOCK, {"name": name})

    async def _fetch(self, sql: str, arguments: Iterable[object]) -> Sequence[Sequence[Any]]:
        return list(await (await self._connected()).fetch(sql, *arguments))

    async def _execute(self, sql: str, arguments: Sequence[Sequence[object]]) -> None:
        await (await self._connected()).executemany(sql, arguments)

    async def _connected(self) -> asyncpg.Connection:
        if self._connection is None:
            self._connection = await self._pool.acquire(timeout=STATEMENT_SECONDS)
            await self._connection.execute(self._begin)
        return self._connection

    def _commit(self) -> None:
        self._end("COMMIT")

    def _roll_back(self) -> None:
        with suppress(StorageError):  # a lost connection has been rolled back
            self._end("ROLLBACK")

    def _end(self, how: str) -> None:
        if (connection := self._connection) is not None:
            self._connection = None
            _wait(self._finish(connection, how))

    async def _finish(self, connection: asyncpg.Connection, how: str) -> None:
        try:
            await connection.execute(how)
        finally:
            with suppress(*_OUTAGES):
                await self._pool.release(connection)


def _wait(awaited: Awaitable[T]) -> T:
    try:
        return await_(awaited)
    except _OUTAGES as error:
        # The driver's own words can name the database's address, which is no caller's business.
        raise StorageError(f"the database failed ({type(error).__name__})") from error
