"""Removes what a session holds beside its journal, once a response in it must leave no trace.

That is from the start for `store: false`, and otherwise after a deletion. The debt is stored
first, so a crash only delays it.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import ClassVar

from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.record import Record
from agent_sandbox.runtime.domain.records import Session
from agent_sandbox.runtime.engine.engine import Cancel, Engine
from agent_sandbox.runtime.engine.transaction import SessionStore
from agent_sandbox.runtime.responses.records import ResponseTable
from agent_sandbox.runtime.store.database import StorageError
from agent_sandbox.runtime.store.retries import STORAGE_RETRY_SECONDS
from agent_sandbox.runtime.store.table import Table

log = logging.getLogger(__name__)


class Purge(Record, frozen=True, kw_only=True):
    """Has its session's id."""

    TABLE: ClassVar = "purges"


class Purges:
    def __init__(
        self, config: Config, books: SessionStore, engine: Engine, table: ResponseTable
    ) -> None:
        self._patience = config.idle_timeout
        self._books = books
        self._engine = engine
        self._responses = table
        self._owed = Table(books.database, Purge)
        self._holds: Counter[str] = Counter()
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._running: dict[str, asyncio.Task[None]] = {}
        self._closed = False

    def resume(self) -> None:
        for purge in self._owed.all():
            self.attempt(purge.id, patient=False)

    def close(self) -> None:
        """The next start finishes what is left."""
        self._closed = True
        for timer in self._timers.values():
            timer.cancel()
        for purge in self._running.values():
            purge.cancel()

    def owe(self, owner: str, session_id: str) -> None:
        self._owed.put(Purge(id=session_id, owner=owner))
        self._books.database.after_commit(partial(self.attempt, session_id))

    def is_owed(self, session_id: str) -> bool:
        return self._owed.count(id=session_id) > 0

    def has_begun(self, session_id: str) -> bool:
        return session_id in self._running

    def hold(self, session_id: str) -> Callable[[], None]:
        """Keep the session for a reader, until what this returns is called."""

        def release() -> None:
            self._holds -= Counter([session_id])
            self.attempt(session_id)

        self._holds[session_id] += 1
        return release

    async def finished(self, session_ids: Iterable[str] | None = None) -> None:
        """Wait for the purges that are under way, or for those of these sessions."""
        ids = self._running.keys() if session_ids is None else self._running.keys() & session_ids
        if ids:
            await asyncio.wait([self._running[id] for id in ids])

    def attempt(self, session_id: str, patient: bool = True) -> None:
        """Begin the session's purge, if it is owed and nothing needs the session any more."""
        if timer := self._timers.pop(session_id, None):
            timer.cancel()
        if self._closed or self._holds[session_id] or self.has_begun(session_id):
            return
        if not self.is_owed(session_id) or self._responses.unfinished(session_id):
            return
        session = self._books.records.sessions.find(id=session_id, purpose="responses")
        if session is None:
            return
        if patient and session.status == "requires_action" and self._is_unstored(session):
            self._attempt_after(self._patience, session_id)  # the caller may yet send the results
        else:
            self._running[session_id] = asyncio.create_task(self._purge(session))

    def _attempt_after(self, seconds: float, session_id: str) -> None:
        loop = asyncio.get_running_loop()
        self._timers[session_id] = loop.call_later(seconds, self.attempt, session_id, False)

    def _is_unstored(self, session: Session) -> bool:
        response = self._responses.find(session_id=session.id)
        return response is not None and not response.settings.stored

    def _has_stored(self, session: Session) -> bool:
        return self._responses.count(session_id=session.id) > 0 and not self._is_unstored(session)

    async def _purge(self, session: Session) -> None:
        try:
            if self._has_stored(session):
                self._engine.submit(session, [Cancel()])
                await self._engine.forget(session)
            if self._has_stored(session):  # the last may have been deleted meanwhile
                self._owed.delete(Purge(id=session.id, owner=session.owner))
            else:
                await self._engine.delete(session)
        except StorageError as error:
            log.error("%s Trying again.", error.message)
            self._attempt_after(STORAGE_RETRY_SECONDS, session.id)
        finally:
            del self._running[session.id]
