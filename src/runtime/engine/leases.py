"""The sessions that this server holds. Only a session's holder runs its CLI or touches its home.

A lease is taken for a turn, and kept while the CLI lives. Cancels and steering are rows that any
server may write, and the holder is told to look at them.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial

from agent_sandbox.runtime.domain.errors import NotFound
from agent_sandbox.runtime.domain.records import Agenda, Input, Session
from agent_sandbox.runtime.engine.pool import Pool
from agent_sandbox.runtime.engine.runner import Runner
from agent_sandbox.runtime.engine.transaction import SessionStore, SessionTransaction
from agent_sandbox.runtime.store import leases, queue
from agent_sandbox.runtime.store.session_row import agenda_of
from agent_sandbox.runtime.store.store import Transaction
from agent_sandbox.runtime.store.tables import INPUTS
from agent_sandbox.runtime.store.workers import Workers

_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.02, 0.5
_CLOSING_SECONDS = 5


@dataclass(slots=True)
class Slot:
    """A session's right to run its head turn now."""

    task: asyncio.Task[None]  # from the slot's taking to its release
    is_cancelled: bool = False
    _turn: asyncio.Task[None] | None = None

    async def run_to_end(self, turn: Coroutine[None, None, None]) -> None:
        self._turn = running = asyncio.create_task(turn)
        try:
            await asyncio.wait([running])
        finally:
            if not running.done():
                self.cancel()
                await asyncio.wait([running])
        if not running.cancelled():
            running.result()

    def cancel(self) -> None:
        """Stop the turn. The slot's task goes on, and records its end."""
        self.is_cancelled = True
        _cancel_once(self._turn)


def _cancel_once(task: asyncio.Task[None] | None) -> None:
    if task and not task.cancelling():  # a second cancel would cut its clean-up short
        task.cancel()


class SessionLeases:
    def __init__(self, sessions: SessionStore, pool: Pool, runner: Runner) -> None:
        self.slots: dict[str, Slot] = {}  # by session
        self._sessions = sessions
        self._cluster = sessions.store.cluster
        self._pool = pool
        self._runner = runner
        self._held: dict[str, int] = {}  # for each session, how many of its cancels took effect
        self._seized: Counter[str] = Counter()
        self._readings = Workers(self._read_requests)
        self._releases = Workers(self._release)
        pool.on_gone = self.release_if_unused
        self._cluster.listen("requests", self._read_if_held)
        self._cluster.listen("evict", self._evict)
        self._cluster.on_loss(self._stop_all)

    def __contains__(self, session_id: str) -> bool:
        return session_id in self._held

    async def recover(self) -> None:
        store = self._sessions.store
        orphans, held = await store.read(lambda tx: (queue.orphans(tx), queue.held(tx)))
        for session_id in orphans:
            with suppress(NotFound):
                await self._sessions.change(session_id, self._free_orphan)
        for session_id in held:
            self._read_if_held(session_id)
            self.release_if_unused(session_id)

    def start(self) -> None:
        self._readings.start()
        self._releases.start()

    async def close(self) -> None:
        await self._stop_all()
        with suppress(TimeoutError):  # the next recovery ends the turns that were cut off
            await asyncio.wait_for(self._releases.finished(self._releases.busy), _CLOSING_SECONDS)
        await self._readings.close()
        await self._releases.close()

    def take(self, session: SessionTransaction) -> bool:
        """False if another server has it."""
        if session.holder not in (None, session.tx.epoch):
            return False
        session.holder = session.tx.epoch
        self._note_cancels(session.id, session.agenda.cancels)
        self._held[session.id] = session.agenda.cancels
        return True

    def warm(self, session: SessionTransaction) -> None:
        """Start the session's CLI here, ahead of its first turn."""

        def start(record: Session) -> None:
            if record.id in self._held:  # a release may have come since the commit
                self._pool.warm(record)
                self.release_if_unused(record.id)

        def take() -> None:
            if self.take(session):
                session.tx.after_commit(partial(start, session.record))

        session.tx.before_commit(take, first=True)  # so a refused request leaves no trace here

    def cancel(self, session: SessionTransaction) -> None:
        """Only ending the process is sure to end every command, also one that outlived its turn."""
        session.agenda.cancels += 1
        session.tx.after_commit(partial(self._note_cancels, session.id, session.agenda.cancels))
        self.alert(session)

    def alert(self, session: SessionTransaction) -> None:
        """Have the session's holder look at its cancels and steering."""
        if session.holder == session.tx.epoch:
            session.tx.after_commit(partial(self._read_if_held, session.id))
        elif session.holder is not None:
            session.tx.after_commit(partial(self._cluster.signal, "requests", session.id))

    def hand_over(self, session_id: str) -> None:
        """Let another server have a session that is not running. Its CLI will resume there."""
        if session_id in self._held and session_id not in self.slots:
            self._pool.interrupt(session_id)
            self.release_if_unused(session_id)

    def hand_over_all(self) -> None:
        for session_id in list(self._held):
            self.hand_over(session_id)

    def release_if_unused(self, session_id: str) -> None:
        if not self._is_used(session_id):
            self._releases.wake(session_id)

    def settle(self, session_id: str) -> None:
        """For a session whose turn may not have been ended in the store."""
        self._releases.wake(session_id)

    @asynccontextmanager
    async def seized(self, session_id: str) -> AsyncIterator[None]:
        """Hold a session that will never run again, with its CLI stopped. Raises `NotFound`."""
        self._seized[session_id] += 1
        try:
            wait = _FIRST_WAIT_SECONDS
            while not await self._sessions.change(session_id, self.take):
                self._cluster.signal("evict", session_id)
                await asyncio.sleep(wait)
                wait = min(1.5 * wait, _LONGEST_WAIT_SECONDS)
            await self._stop(session_id)
            yield
        finally:
            self._seized -= Counter([session_id])
            self.release_if_unused(session_id)

    async def _stop_all(self) -> None:
        """End every turn and CLI, and leave the rows as they are."""
        self._held.clear()
        await asyncio.gather(*map(self._stop, list(self.slots)), self._pool.stop_all())

    async def _stop(self, session_id: str) -> None:
        if slot := self.slots.get(session_id):
            _cancel_once(slot.task)
            await asyncio.wait([slot.task])
        await self._pool.stop(session_id)

    def _evict(self, session_id: str) -> None:
        if session_id not in self._seized:
            if slot := self.slots.get(session_id):
                slot.cancel()
            self.hand_over(session_id)

    def _is_used(self, session_id: str) -> bool:
        return bool(
            session_id in self.slots or session_id in self._seized or self._pool.get(session_id)
        )

    def _note_cancels(self, session_id: str, count: int) -> None:
        if count > self._held.get(session_id, count):
            self._held[session_id] = count
            if slot := self.slots.get(session_id):
                slot.cancel()
            self._pool.interrupt(session_id)

    def _read_if_held(self, session_id: str) -> None:
        if session_id in self._held:
            self._readings.wake(session_id)

    async def _read_requests(self, session_id: str) -> None:
        def read(tx: Transaction) -> tuple[Agenda, list[Input]]:
            agenda = agenda_of(tx, session_id)
            if agenda.cancelled or None not in agenda.inputs.values():
                return agenda, []  # what came with a cancel is for the next turn
            return agenda, INPUTS.all(tx, session_id=session_id, turn_id=None)

        agenda, steers = await self._sessions.store.read(read)
        self._note_cancels(session_id, agenda.cancels)
        for steer in steers:
            self._runner.offer(steer, turn_id=next(iter(agenda.turns)))

    async def _release(self, session_id: str) -> None:
        def release(session: SessionTransaction) -> None:
            is_ours = session.holder == session.tx.epoch
            if is_ours and session_id not in self.slots:
                session.end_stopped_turn()
            if not self._is_used(session_id):
                self._held.pop(session_id, None)
                session.holder = None if is_ours else session.holder

        try:
            await self._sessions.change(session_id, release)
        except NotFound:
            self._held.pop(session_id, None)

    def _free_orphan(self, session: SessionTransaction) -> None:
        if session.holder is None or session.holder in leases.living(session.tx):
            return
        session.holder = None
        session.end_stopped_turn()
