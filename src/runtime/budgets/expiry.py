"""Deletes a session that has been inactive for longer than its `expires_after`."""

import asyncio
import time
from functools import partial
from typing import ClassVar

from msgspec.structs import replace

from agent_sandbox.runtime.domain.errors import NotFound
from agent_sandbox.runtime.domain.events import SessionExpired
from agent_sandbox.runtime.domain.record import Record
from agent_sandbox.runtime.engine import Engine, SessionTransaction
from agent_sandbox.runtime.store.due import Due, next_due, seconds_until
from agent_sandbox.runtime.store.session_row import last_activity
from agent_sandbox.runtime.store.store import Store, Transaction
from agent_sandbox.runtime.store.table import Table
from agent_sandbox.runtime.store.workers import Workers

FAREWELL_SECONDS = 2
"""How long an expired session's journal is kept, so that its open streams get the last event."""


class ExpiryCheck(Record, frozen=True, kw_only=True):
    """When to look at a session next. Its id is the session's, and activity does not change it."""

    TABLE: ClassVar = "expiry_checks"

    due_at: float


_CHECKS = Table(ExpiryCheck)


class Expiry:
    """The shortest expiry is longer than the longest sleep, so no server need be told of one."""

    def __init__(self, store: Store, engine: Engine) -> None:
        self._store = store
        self._engine = engine
        self._worker: Workers[None] = Workers(self._check_due)

    def start(self) -> None:
        self._worker.wake(None)
        self._worker.start()

    async def close(self) -> None:
        await self._worker.close()

    def set(self, session: SessionTransaction, minutes: int | None) -> None:
        """This counts as activity, or it could delete a session on the spot."""
        state, now = session.record.state, time.time()
        if minutes:
            session.update(state=replace(state, expires_after=minutes, last_active_at=now))
            _plan(session, now + 60 * minutes)
        elif state.expires_after:
            session.update(state=replace(state, expires_after=None))
            _CHECKS.clear(session.tx, id=session.id)

    async def _check_due(self, _: None) -> None:
        while not self._engine.is_stopping:
            due = await self._store.read(partial(next_due, kind=ExpiryCheck))
            if (wait := seconds_until(due)) or due is None:
                self._worker.wake_after(wait, None)
                return
            await self._store.run(partial(self._check, due))
            await asyncio.sleep(0)  # SQLite never yields, and many may be due at once

    def _check(self, due: Due, tx: Transaction) -> None:
        try:
            session = self._engine.open(tx, due.id)
        except NotFound:
            return
        if (check := _CHECKS.find(tx, id=due.id)) is None or check.due_at != due.at:
            return  # another server was quicker, or the caller has changed it
        state, now = session.record.state, time.time()
        if session.record.deleted:
            self._engine.delete(session)
            _CHECKS.clear(tx, id=due.id)
        elif state.expires_after:
            active_at = now if state.status == "in_progress" else last_activity(tx, session.record)
            due_at = active_at + 60 * state.expires_after
            if due_at <= now:
                session.append(SessionExpired(state))
                session.update(deleted=True)
                due_at = now + FAREWELL_SECONDS
            _plan(session, due_at)


def _plan(session: SessionTransaction, due_at: float) -> None:
    _CHECKS.put(session.tx, ExpiryCheck(id=session.id, owner=session.record.owner, due_at=due_at))
