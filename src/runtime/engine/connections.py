"""Tells each session when its executor connects or leaves, and gives up on one that stays away."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import NotFound, TurnFailed
from agent_sandbox.runtime.domain.records import Session
from agent_sandbox.runtime.engine.pool import Pool
from agent_sandbox.runtime.engine.transaction import SessionStore, SessionTransaction
from agent_sandbox.runtime.executors.registry import Executors
from agent_sandbox.runtime.store.store import Transaction
from agent_sandbox.runtime.store.tables import SESSIONS
from agent_sandbox.runtime.store.workers import Workers
from agent_sandbox.runtime.workspaces.environments import Environments


class Connections:
    def __init__(
        self,
        config: Config,
        sessions: SessionStore,
        pool: Pool,
        executors: Executors,
        warm: Callable[[SessionTransaction], None],
    ) -> None:
        self._warm = warm
        self._patience = config.executor_timeout
        self._sessions = sessions
        self._pool = pool
        self._executors = executors
        self._changes = Workers(self._record)  # by environment
        self._absences = Workers(self._give_up)  # by session
        executors.observe(self._changes.wake)

    async def recover(self, environments: Environments) -> None:
        """No connection outlasts the server."""

        def read(tx: Transaction) -> list[Session | None]:
            return [_session_in(id, tx) for id in environments.with_executors(tx)]

        for session in await self._sessions.store.read(read):
            if session and session.state.connection == "connected":
                await self._sessions.change(session.id, SessionTransaction.disconnect)

    def start(self) -> None:
        self._changes.start()
        self._absences.start()

    async def close(self) -> None:
        await self._changes.close()
        await self._absences.close()

    async def _record(self, environment_id: str) -> None:
        session = await self._sessions.store.read(partial(_session_in, environment_id))
        if session is None:  # it registered just as its session was deleted
            self._executors.forget(environment_id)
            return
        with suppress(NotFound):
            if self._executors.connected(environment_id):
                self._absences.unschedule(session.id)
                await self._sessions.change(session.id, self._connect)
            else:
                await self._sessions.change(session.id, SessionTransaction.disconnect)
                self._absences.wake_after(self._patience, session.id)

    def _connect(self, session: SessionTransaction) -> None:
        session.connect()
        if not session.record.deleted:
            self._warm(session)

    async def _give_up(self, session_id: str) -> None:
        """Codex would go on without the executor, and end the turn as completed."""
        if cli := self._pool.get(session_id):
            limit = f"{self._patience:g} s (ABX_AGENTS_EXECUTOR_TIMEOUT)"
            message = f"The executor disconnected, and did not come back within {limit}."
            cli.fail(TurnFailed("sandbox_error", message))


def _session_in(environment_id: str, tx: Transaction) -> Session | None:
    return SESSIONS.find(tx, environment_id=environment_id, deleted=False)
