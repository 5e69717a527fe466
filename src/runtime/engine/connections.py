"""Tells each session when its executor connects or leaves, and gives up on one that stays away."""

from collections.abc import Callable
from functools import partial

from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import NotFound, TurnFailed
from agent_sandbox.runtime.engine.pool import Pool
from agent_sandbox.runtime.engine.transaction import SessionStore, SessionTransaction
from agent_sandbox.runtime.executors.executors import Executors
from agent_sandbox.runtime.executors.records import Executor
from agent_sandbox.runtime.store.store import Transaction
from agent_sandbox.runtime.store.tables import SESSIONS
from agent_sandbox.runtime.store.workers import Workers
from agent_sandbox.runtime.workspaces.records import Environment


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
        self._absences = Workers(self._give_up)  # by environment
        executors.registry.observers.append(self._record)
        executors.watch(self._time_absence)

    async def recover(self) -> None:
        await self._executors.recover()

    def start(self) -> None:
        self._executors.start()
        self._absences.start()

    async def close(self) -> None:
        await self._executors.close()
        await self._absences.close()

    def _record(self, tx: Transaction, executor: Executor) -> None:
        if (found := SESSIONS.find(tx, environment_id=executor.id)) is None:
            raise NotFound.resource(Environment.NOUN)
        session = self._sessions.open(tx, found.id)
        if session.record.deleted:
            return
        if session.record.executor != executor.fingerprint:
            session.update(executor=executor.fingerprint)
        if executor.socket:
            session.connect()
            self._warm(session)
        else:
            session.disconnect()

    def _time_absence(self, environment_id: str, in_reach: bool) -> None:
        if in_reach:
            self._absences.unschedule(environment_id)
        else:
            self._absences.wake_after(self._patience, environment_id)

    async def _give_up(self, environment_id: str) -> None:
        """Codex would go on without the executor, and end the turn as completed."""
        find = partial(SESSIONS.find, environment_id=environment_id)
        if (session := await self._sessions.store.read(find)) and (
            cli := self._pool.get(session.id)
        ):
            limit = f"{self._patience:g} s (ABX_AGENTS_EXECUTOR_TIMEOUT)"
            message = f"The executor disconnected, and did not come back within {limit}."
            cli.fail(TurnFailed("sandbox_error", message))
