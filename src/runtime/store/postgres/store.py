"""Transactions on PostgreSQL. Each one's function runs in a greenlet, which waits for asyncpg."""

# mypy: disable-error-code="import-untyped"

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Self
from weakref import WeakSet

import asyncpg
from sqlalchemy import Text, bindparam, func, select
from sqlalchemy.dialects.postgresql.asyncpg import dialect

from agent_sandbox.runtime.pacing.slices import paced, wait
from agent_sandbox.runtime.store.postgres.connections import ASK_AGAIN_SECONDS, OPTIONS, OUTAGES
from agent_sandbox.runtime.store.postgres.membership import NOW, Membership
from agent_sandbox.runtime.store.postgres.whole import escaped
from agent_sandbox.runtime.store.statement import Statement, Values
from agent_sandbox.runtime.store.store import LeaseLost, StorageError, Store, T, Transaction

CONNECTIONS = 10
STATEMENT_SECONDS = 30

_DIALECT = dialect()  # type: ignore[no-untyped-call]
_LOCK = Statement(
    select(func.pg_advisory_xact_lock(func.hashtextextended(bindparam("name", type_=Text), 0)))
)
# It gives a row only while the server's lease lasts. Whatever the database's default, a commit
# waits for the disk unless it only streams text.
_BEFORE_COMMIT = f"""
    SELECT pg_current_xact_id()::text, set_config('synchronous_commit', CASE
        WHEN $1 THEN 'off'
        WHEN current_setting('synchronous_commit') = 'off' THEN 'on'
        ELSE current_setting('synchronous_commit')
    END, true), clock_timestamp(), pg_postmaster_start_time()
    FROM servers WHERE epoch = $2 AND expires_at > {NOW}
"""
# After a crash or a failover, the id of a transaction that never reached the disk is given out
# again. Recovery ends with a checkpoint, which has the first such id.
_FATE = """
    SELECT CASE
        WHEN (checkpoint_time >= date_trunc('second', $2::timestamptz)
              OR pg_postmaster_start_time() <> $3)
            AND $1::text::bigint >= (split_part(next_xid, ':', 1)::bigint << 32)
                                    + split_part(next_xid, ':', 2)::bigint
        THEN 'forgotten' ELSE pg_xact_status($1::text::xid8)
    END FROM pg_control_checkpoint()
"""


class PostgresStore(Store):
    cluster: Membership

    def __init__(self, url: str, cluster: Membership) -> None:
        self.cluster = cluster
        self._connections = WeakSet[asyncpg.Connection]()
        self._pool = asyncpg.create_pool(
            url,
            min_size=0,
            max_size=CONNECTIONS,
            command_timeout=STATEMENT_SECONDS,
            init=self._note_connection,
            reset=_leave_as_it_is,
            **OPTIONS,
        )
        cluster.on_silence = self._drop_connections

    @classmethod
    async def open(cls, url: str, cluster: Membership) -> Self:
        store = cls(url, cluster)
        await store._pool
        try:
            await cluster.join()
        except BaseException:
            await store.close()
            raise
        return store

    async def run(self, fn: Callable[[Transaction], T]) -> T:
        return await self._transact(fn, "BEGIN ISOLATION LEVEL READ COMMITTED")

    async def read(self, fn: Callable[[Transaction], T]) -> T:
        return await self._transact(fn, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    async def synced(self) -> None:
        """Each commit has waited already, for a flush that PostgreSQL shares among them.

        It can crash while we live on, and a turn whose start it then forgot would run twice.
        """

    def start(self) -> None:
        """PostgreSQL sees to its own upkeep."""

    async def close(self) -> None:
        self._pool.terminate()
        await self.cluster.leave()

    async def _transact(self, fn: Callable[[Transaction], T], begin: str) -> T:
        transaction = _PostgresTransaction(self._pool, self.cluster, begin)
        return await paced(partial(transaction.perform, fn))

    async def _note_connection(self, connection: asyncpg.Connection) -> None:
        self._connections.add(connection)

    def _drop_connections(self) -> None:
        """Or each would wait out its own timeout for a database that does not answer."""
        for connection in list(self._connections):
            connection.terminate()


async def _leave_as_it_is(connection: asyncpg.Connection) -> None:
    """No transaction changes its connection, so the pool's usual reset would waste a round trip."""


class _PostgresTransaction(Transaction):
    """Takes a connection at its first statement."""

    def __init__(self, pool: asyncpg.Pool, cluster: Membership, begin: str) -> None:
        super().__init__()
        self.epoch = cluster.epoch
        self._pool = pool
        self._cluster = cluster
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
        self.has_written = True

    def finds_and_writes(self, statement: Statement, values: Values) -> bool:
        compiled = statement.on(_DIALECT)
        found = self._fetch(f"{compiled.sql} RETURNING 1", map(escaped, compiled.arguments(values)))
        self.has_written = True
        return bool(_wait(found))

    def lock(self, name: str) -> None:
        self.rows(_LOCK, {"name": name})

    async def _fetch(self, sql: str, arguments: Iterable[object]) -> Sequence[Sequence[Any]]:
        return list(await (await self._connected()).fetch(sql, *arguments))

    async def _execute(self, sql: str, arguments: Sequence[Sequence[object]]) -> None:
        await (await self._connected()).executemany(sql, arguments)

    async def _connected(self) -> asyncpg.Connection:
        if self._connection is None:
            if not self._cluster.is_reachable:
                raise StorageError("the database is away")
            self._connection = await self._pool.acquire(timeout=STATEMENT_SECONDS)
            await self._connection.execute(self._begin)
        return self._connection

    def _commit(self) -> None:
        if not self.has_written:
            self._end("COMMIT")
            return
        leased = _wait(self._fetch(_BEFORE_COMMIT, [self.is_streaming, self.epoch]))
        if not (leased and self._cluster.has_lease):
            raise LeaseLost
        [[id, _, *times]] = leased
        try:
            self._end("COMMIT")
        except StorageError:
            # Only the answer may have been lost, and then the commit's effects are still owed.
            if not _wait(self._was_committed(id, *times)):
                raise

    async def _was_committed(self, id: str, *times: object) -> bool:
        async with asyncio.timeout(STATEMENT_SECONDS):
            while True:
                with suppress(*OUTAGES):
                    status = await self._pool.fetchval(_FATE, id, *times)
                    if status != "in progress":
                        return bool(status == "committed")
                await asyncio.sleep(ASK_AGAIN_SECONDS)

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
            with suppress(*OUTAGES):
                await self._pool.release(connection)


def _wait(awaited: Awaitable[T]) -> T:
    try:
        return wait(awaited)
    except OUTAGES as error:
        # The driver's own words can name the database's address, which is no caller's business.
        raise StorageError(f"the database failed ({type(error).__name__})") from error
