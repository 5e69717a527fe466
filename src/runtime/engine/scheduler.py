"""Runs queued turns: in order within a session, and a limited number at once on this server.

A turn that finds a slot free begins at once, in the transaction that brings its input. Any other
waits in the store's queue, from which each server takes the next when it has room.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from agent_sandbox.runtime.domain.errors import NotFound
from agent_sandbox.runtime.engine.fairness import Fairness
from agent_sandbox.runtime.engine.leases import SessionLeases, Slot
from agent_sandbox.runtime.engine.runner import Begun, Runner
from agent_sandbox.runtime.engine.transaction import SessionStore, SessionTransaction
from agent_sandbox.runtime.store import queue
from agent_sandbox.runtime.store.store import StorageError, Transaction
from agent_sandbox.runtime.store.workers import STORAGE_RETRY_SECONDS, Workers
from agent_sandbox.runtime.workspaces.environments import Environments

log = logging.getLogger(__name__)

# A session that moves must start its CLI again, so its turn first waits for its own server:
MOVE_TO_IDLE_SECONDS = 0.25  # this long if another has nothing to do
MOVE_TO_BUSY_SECONDS = 5  # and this long if another is working through the queue
_LOCKED_ROW_SECONDS = 0.05


class Scheduler:
    def __init__(
        self,
        sessions: SessionStore,
        leases: SessionLeases,
        runner: Runner,
        environments: Environments,
        capacity: int,
    ) -> None:
        self.is_stopping = False
        self._sessions = sessions
        self._cluster = sessions.store.cluster
        self._leases = leases
        self._slots = leases.slots
        self._runner = runner
        self._environments = environments
        self._capacity = capacity
        self._fairness = Fairness()
        self._has_queue = True  # the store may hold a turn that this server could begin
        self._dispatcher: Workers[None] = Workers(self._dispatch)
        environments.on_set_up(self.look)
        self._cluster.listen("queue", lambda _: self.look())
        self._cluster.listen("due", self._offer_if_held)
        self._cluster.listen("wanted", self._hand_over_if_full)

    @property
    def room(self) -> int:
        """How many more turns could begin here now."""
        is_open = self._cluster.has_lease and not self.is_stopping
        return self._capacity - len(self._slots) if is_open else 0

    def start(self) -> None:
        self._dispatcher.start()
        self.look()

    def begin_if_free(self, session: SessionTransaction) -> None:
        """As a transaction's last step. The input then goes to the CLI without a row of its own."""
        is_ours = session.holder in (None, session.tx.epoch) and session.id not in self._slots
        if is_ours and self._is_free and session.is_due:
            self._begin_within(session)

    def wake(self, session_id: str, holder: int | None) -> None:
        """The session's head turn has become due."""
        if holder in (None, self._cluster.epoch):
            self._offer(session_id)
        else:
            self._cluster.signal("due", session_id)

    def look(self) -> None:
        """Take turns from the queue, now or when there is room."""
        self._has_queue = True
        if self.room:
            self._dispatcher.wake(None)

    def wind_down(self) -> None:
        """Begin no more turns, and leave each session to the other servers once it is at rest."""
        self.is_stopping = True
        self._dispatcher.wind_down()
        self._leases.hand_over_all()

    async def drain(self) -> None:
        """Wind down, and wait until no turn is running."""
        self.wind_down()
        await self._dispatcher.finished([None])
        if tasks := [slot.task for slot in self._slots.values()]:
            await asyncio.wait(tasks)

    async def close(self) -> None:
        await self._dispatcher.close()

    @property
    def _is_free(self) -> bool:
        """Whether there is a slot that no turn is waiting for."""
        return bool(self.room) and not (self._has_queue or self._dispatcher.busy)

    def _offer(self, session_id: str) -> None:
        if session_id in self._slots:  # its last turn is just ending
            self._has_queue = True
            self._cluster.signal("queue")
        elif self._is_free:
            self._occupy(session_id, partial(self._sessions.change, session_id, self._begin))
        else:
            self.look()
            self._cluster.signal("queue")

    def _offer_if_held(self, session_id: str) -> None:
        if session_id in self._leases:
            self._offer(session_id)

    def _hand_over_if_full(self, session_id: str) -> None:
        if not self.room:
            self._leases.hand_over(session_id)

    async def _dispatch(self, _: None) -> None:
        while self.room:
            self._has_queue = False
            try:
                if await self._sessions.store.run(self._begin_next) is None:
                    return
            except BaseException:
                self._has_queue = True
                raise

    def _begin_next(self, tx: Transaction) -> Begun | None:
        session_id = self._take_next(tx)
        if self._cluster.is_shared:
            self._ask_for_sessions(tx, is_idle=session_id is None)
        if session_id is None:
            return None
        session = self._sessions.open(tx, session_id)
        return None if session_id in self._slots else self._begin_within(session)

    def _begin_within(self, session: SessionTransaction) -> Begun | None:
        """The slot is taken now, and the turn runs once the transaction has committed."""
        committed = asyncio.Future[Begun | None]()

        def go() -> None:
            if not committed.cancelled():
                committed.set_result(begun)

        self._occupy(session.id, lambda: committed)
        session.tx.on_failure(committed.cancel)
        session.tx.after_commit(go)
        begun = self._begin(session)
        return begun

    def _take_next(self, tx: Transaction) -> str | None:
        for demand, line in self._fairness.ranked(queue.demands(tx)):
            self._has_queue, after = True, 0.0
            while first := queue.take_first(tx, demand.owner, line, after):
                if first.session_id not in self._slots:
                    self._fairness.note_choice(demand, line)
                    return first.session_id
                after = first.since
            self._dispatcher.wake_after(_LOCKED_ROW_SECONDS, None)
        return None

    def _ask_for_sessions(self, tx: Transaction, *, is_idle: bool) -> None:
        patience = MOVE_TO_IDLE_SECONDS if is_idle else MOVE_TO_BUSY_SECONDS
        for session_id, since in queue.waiting_elsewhere(tx, max(self.room, 1)):
            if time.time() - since >= patience:
                self._cluster.signal("wanted", session_id)
            if is_idle:
                self._dispatcher.wake_after(patience, None)

    def _begin(self, session: SessionTransaction) -> Begun | None:
        if self.is_stopping:
            self._cluster.signal("queue")
            return None
        if session.holder == session.tx.epoch:
            session.end_stopped_turn()  # the store may have failed when the last turn was to end
        if not session.is_due or (head := session.head) is None:
            return None
        if self._environments.is_pending(session.tx, session.record.environment_id):
            return None
        if not self._leases.take(session):
            return None
        self._slots[session.id].is_cancelled = False  # every cancel so far was for an earlier turn
        self._fairness.note_served(session.record.owner)
        turn, inputs = session.begin(head)
        return Begun(session.record, turn, inputs, steered=bool(session.steers))

    def _occupy(self, session_id: str, begin: Callable[[], Awaitable[Begun | None]]) -> None:
        task = asyncio.create_task(self._serve(session_id, begin))
        task.add_done_callback(partial(self._vacate, session_id))
        self._slots[session_id] = Slot(task)

    async def _serve(self, session_id: str, begin: Callable[[], Awaitable[Begun | None]]) -> None:
        slot = self._slots[session_id]
        with suppress(NotFound):
            if begun := await begin():
                if not slot.is_cancelled:
                    await slot.run_to_end(self._runner.run(begun))
                if slot.is_cancelled:  # its commands are gone now
                    await self._sessions.change(session_id, SessionTransaction.end_stopped_turn)

    def _vacate(self, session_id: str, task: asyncio.Task[None]) -> None:
        del self._slots[session_id]
        if task.cancelled():
            self._leases.settle(session_id)
        elif error := task.exception():
            if isinstance(error, StorageError):
                log.error("%s Trying again.", error.message)
            else:
                log.error("A turn could not be run. Trying again.", exc_info=error)
            self._leases.settle(session_id)
            self._dispatcher.wake_after(STORAGE_RETRY_SECONDS, None)
        elif self.is_stopping:
            self._leases.hand_over(session_id)
        elif session_id in self._leases:
            self._leases.release_if_unused(session_id)
        if self._has_queue:
            self.look()
