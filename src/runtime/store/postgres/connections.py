"""Connecting to PostgreSQL, and telling an outage from a fault of ours."""

# mypy: disable-error-code="import-untyped"

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncpg
from sqlalchemy.exc import DBAPIError

from agent_sandbox.runtime.domain.errors import ConfigError

CONNECT_SECONDS = 5
ASK_AGAIN_SECONDS = 0.2
SETTING = "The database in ABX_AGENTS_DATABASE_URL"

NAME = f"agent-sandbox {secrets.token_hex(8)}"
"""This process's `application_name`, by which another server ends its connections."""

OUTAGES = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.InsufficientResourcesError,
    asyncpg.InvalidAuthorizationSpecificationError,
    asyncpg.ObjectNotInPrerequisiteStateError,  # it does not allow connections
    asyncpg.OperatorInterventionError,
    asyncpg.PostgresConnectionError,
    asyncpg.PostgresSystemError,
    asyncpg.ReadOnlySQLTransactionError,
    asyncpg.TransactionRollbackError,
)
"""The database is away or out of room."""

OPTIONS = {"timeout": CONNECT_SECONDS, "server_settings": {"application_name": NAME}}


async def connect(url: str) -> asyncpg.Connection:
    return await asyncpg.connect(url, **OPTIONS)


@asynccontextmanager
async def connected(url: str) -> AsyncIterator[asyncpg.Connection]:
    connection = await connect(url)
    try:
        yield connection
    finally:
        connection.terminate()  # a polite close would wait for a database that is away


@asynccontextmanager
async def opening() -> AsyncIterator[None]:
    try:
        yield
    except (*OUTAGES, asyncpg.PostgresError, DBAPIError) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        reason = str(cause) or "it does not answer"
        raise ConfigError(f"{SETTING} cannot be used: {reason}.") from error
