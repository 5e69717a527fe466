"""Work on the database as a whole: migrations and copies."""

import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial

from sqlalchemy import Connection, NullPool
from sqlalchemy.ext.asyncio import create_async_engine

from agent_sandbox.runtime.store.postgres.connections import SETTING as SETTING
from agent_sandbox.runtime.store.postgres.connections import connect, connected, opening
from agent_sandbox.runtime.store.store import T

_START_LOCK = "SELECT pg_advisory_lock(hashtext('agent-sandbox'), hashtext(current_schema()))"


@asynccontextmanager
async def one_at_a_time(url: str) -> AsyncIterator[None]:
    """Of servers that start together, the first makes or migrates the tables. The rest wait."""
    async with opening(), connected(url) as connection:
        await connection.execute(_START_LOCK)
        yield


async def on_whole_database(
    url: str, work: Callable[[Connection], T], isolation: str = "REPEATABLE READ"
) -> T:
    """One transaction through SQLAlchemy itself."""
    engine = create_async_engine(
        "postgresql+asyncpg://",
        async_creator=partial(connect, url),
        poolclass=NullPool,
        isolation_level=isolation,
    )
    async with opening(), engine.begin() as connection:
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
