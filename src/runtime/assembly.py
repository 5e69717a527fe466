"""The runtime's parts, put together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass

from agent_sandbox.runtime.config import Config
from agent_sandbox.runtime.sealing import Sealer, open_sealer
from agent_sandbox.runtime.state import StateDirectory
from agent_sandbox.runtime.store.database import Database


@dataclass(frozen=True, slots=True, kw_only=True)
class Runtime:
    config: Config
    database: Database
    sealer: Sealer


@asynccontextmanager
async def open_runtime(config: Config) -> AsyncIterator[Runtime]:
    """Start every part, and stop them in the opposite order. Raises `ConfigError`."""
    state = StateDirectory(config.state_dir)
    async with AsyncExitStack() as stack:
        stack.enter_context(state.claimed())
        database = stack.enter_context(closing(Database(state.database)))
        sealer = open_sealer(config.secret_key, state.secret_key, database)
        yield Runtime(config=config, database=database, sealer=sealer)
