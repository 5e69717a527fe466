"""The `prune` command."""

import tempfile
from datetime import timedelta
from pathlib import Path

from agent_sandbox.runtime.assembly import construct
from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.retention.retention import described, survey
from agent_sandbox.runtime.store.database import database_of


async def prune(config: Config, age: timedelta) -> str:
    """Deletes as a server does, and runs no turn. On SQLite the server must be stopped."""
    state = StateDirectory(config.state_dir)
    state.require()
    if config.database_url is None:
        with state.claimed("Stop it first, or let it prune by itself with ABX_AGENTS_RETENTION."):
            pass
    async with construct(config) as assembly:
        await assembly.engine.recover()  # a session that a dead server holds could not be deleted
        assembly.engine.start()
        assembly.engine.wind_down()
        return f"Deleted {described(await assembly.retention.prune(age))}."


async def preview(config: Config, age: timedelta) -> str:
    """Reads a copy of the database, so that it changes nothing and can run beside a server."""
    state = StateDirectory(config.state_dir)
    state.require()
    state.cache.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=state.cache) as scratch:
        copy = StateDirectory(Path(scratch))
        await database_of(state, config.database_url).snapshot(copy.database)
        store = await database_of(copy, None).open()
        try:
            return f"Would delete {described(await survey(store, age))}."
        finally:
            await store.close()
