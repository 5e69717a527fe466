"""Decides when turns run: in order within a session, and a limited number at once."""

import asyncio
import logging
from contextlib import suppress
from functools import partial

from agent_sandbox.runtime.domain.errors import Failure
from agent_sandbox.runtime.domain.records import Session
from agent_sandbox.runtime.engine.runner import Runner
from agent_sandbox.runtime.engine.transaction import SessionStore
from agent_sandbox.runtime.store.database import StorageError
from agent_sandbox.runtime.store.retries import persist

log = logging.getLogger(__name__)

INTERRUPTED = Failure(
    "server_error",
    "The server stopped, or could not store its state, during this turn. "
    "The turn's work may be partly done, so it was not run again.",
)


class Scheduler:
    """The store alone says what is due, so a restart needs only a `wake` for each busy session."""

    def __init__(self, books: SessionStore, runner: Runner, slots: int) -> None:
        self._books = books
        self._runner = runner
        self._slots = asyncio.Semaphore(slots)
        self._workers: dict[str, asyncio.Task[None]] = {}
        self._running: dict[str, asyncio.Task[None]] = {}
        self._cancelled: dict[str, str] = {}  # by session, the turn
        self._closed = False

    @property
    def running(self) -> int:
        return len(self._running)

    @property
    def sessions(self) -> list[str]:
        """Those with a turn to run."""
        return list(self._workers)

    def wake(self, session_id: str) -> None:
        if session_id not in self._workers and not self._closed:
            self._workers[session_id] = asyncio.create_task(self._work(session_id))

    def is_running(self, session_id: str) -> bool:
        return session_id in self._running and not self._running[session_id].done()

    def cancel(self, session_id: str, turn_id: str) -> None:
        """The turn ends as cancelled once its commands are gone."""
        if self._cancelled.get(session_id) != turn_id:
            self._cancelled[session_id] = turn_id
            self._running[session_id].cancel()

    async def dismiss(self, session_id: str) -> None:
        """Stop working for the session, leaving its records as they are."""
        await self._stop_worker(session_id)
        self._cancelled.pop(session_id, None)

    def wind_down(self) -> None:
        """Begin no more turns."""
        self._closed = True

    async def close(self) -> None:
        self.wind_down()
        busy = self.sessions
        await asyncio.gather(*map(self._stop_worker, busy))
        for session_id in busy:
            with suppress(StorageError):  # the next start ends the turn
                self._end_stopped_turn(session_id)

    async def _stop_worker(self, session_id: str) -> None:
        if worker := self._workers.get(session_id):
            if not worker.cancelling():  # a second cancel would leave its turn running
                worker.cancel()
            await asyncio.wait([worker])
            self._workers.pop(session_id, None)

    async def _work(self, session_id: str) -> None:
        try:
            await persist(log, partial(self._run_queue, session_id))
        finally:
            del self._workers[session_id]

    async def _run_queue(self, session_id: str) -> None:
        while self._has_work(session_id):
            async with self._slots:
                await self._run_head(session_id)

    def _has_work(self, session_id: str) -> bool:
        if not self._books.records.sessions.count(id=session_id):
            return False
        self._end_stopped_turn(session_id)
        with self._books.ledger(session_id) as ledger:
            return self._is_due(ledger.session)

    def _is_due(self, session: Session) -> bool:
        return session.status == "in_progress" and session.purpose != "deleted" and not self._closed

    def _end_stopped_turn(self, session_id: str) -> None:
        """Nothing is running for the session now, so a turn in progress was cut off."""
        with self._books.ledger(session_id) as ledger:
            if (turn := ledger.head) is None:
                return
            if turn.id == self._cancelled.get(session_id):
                ledger.end(turn, "cancelled")
            elif turn.status == "in_progress":
                ledger.end(turn, "failed", INTERRUPTED)
        self._cancelled.pop(session_id, None)

    async def _run_head(self, session_id: str) -> None:
        with self._books.ledger(session_id) as ledger:
            # The turn may have been cancelled while it waited for a slot.
            if not self._is_due(ledger.session) or (head := ledger.head) is None:
                return
            turn, inputs = ledger.begin(head)
        run = asyncio.create_task(self._runner.run(ledger.session, turn, inputs))
        self._running[session_id] = run
        try:
            await asyncio.wait([run])
        finally:
            if not (run.done() or run.cancelling()):
                run.cancel()
            await asyncio.wait([run])
            del self._running[session_id]
        if not run.cancelled():
            run.result()
