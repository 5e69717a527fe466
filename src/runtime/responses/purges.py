"""Removes what a session holds beside its journal, once a response in it must leave no trace.

That is from the start for `store: false`, and otherwise after a deletion. That a purge is owed is
stored first, so a crash only delays it.
"""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import ClassVar

from msgspec.structs import replace

from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import NotFound
from agent_sandbox.runtime.domain.record import Record
from agent_sandbox.runtime.domain.records import Session
from agent_sandbox.runtime.engine import Cancel, Engine, SessionTransaction
from agent_sandbox.runtime.responses.records import NO_SERVER, RESPONSES, Response, other_living
from agent_sandbox.runtime.store.due import unkept_purges
from agent_sandbox.runtime.store.store import Store, Transaction
from agent_sandbox.runtime.store.table import Table
from agent_sandbox.runtime.store.workers import Workers


class Purge(Record, frozen=True, kw_only=True):
    """Has its session's id."""

    TABLE: ClassVar = "purges"

    holders: tuple[int, ...] = ()  # the epochs of the servers whose clients may still read it
    timekeeper: int = NO_SERVER  # the one that ends its wait for a next request

    @property
    def keeper(self) -> int:
        """While this server lives, it makes the next attempt unasked."""
        return next(iter(self.holders), self.timekeeper)


_OWED = Table(Purge)


class Purges:
    def __init__(self, config: Config, store: Store, engine: Engine) -> None:
        self.attempts = Workers(self._attempt)  # by session
        self._patience = config.idle_timeout
        self._store = store
        self._engine = engine
        self._holds: Counter[str] = Counter()
        self._is_shared = store.cluster.is_shared
        self._started_at = 0 if self._is_shared else time.time()

    async def recover(self) -> None:
        for session_id in await self._store.read(unkept_purges):
            self.attempts.wake(session_id)

    def owe(self, session: SessionTransaction) -> None:
        if not self.is_owed(session.tx, session.id):
            _OWED.put(session.tx, Purge(id=session.id, owner=session.record.owner))
        session.tx.after_commit(partial(self.attempts.wake, session.id))

    def owe_from_start(self, session: SessionTransaction) -> None:
        """For a new session, which this server is about to `hold`."""
        tx = session.tx
        _OWED.put(tx, Purge(id=session.id, owner=session.record.owner, holders=(tx.epoch,)))

    def announce_hold(self, session: SessionTransaction) -> None:
        """Have the other servers respect this one's `hold`, until its next attempt finds none."""
        tx = session.tx
        if self._is_shared and (purge := _OWED.find(tx, id=session.id)):
            self._revise(tx, purge, holders=tuple(dict.fromkeys([*purge.holders, tx.epoch])))

    def is_owed(self, tx: Transaction, session_id: str) -> bool:
        return _OWED.count(tx, id=session_id) > 0

    def hold(self, response: Response) -> Callable[[], None]:
        """Keep an unstored response readable until what this returns is called."""

        def release() -> None:
            self._holds -= Counter([response.session_id])
            self.attempts.wake(response.session_id)

        if response.settings.stored:
            return lambda: None
        self._holds[response.session_id] += 1
        return release

    async def _attempt(self, session_id: str) -> None:
        with suppress(NotFound):
            if await self._store.run(partial(self._begin, session_id)):
                await self._engine.forget(session_id)
                await self._store.run(partial(self._finish, session_id))
        await self._engine.removed(session_id)

    def _begin(self, session_id: str, tx: Transaction) -> bool:
        """Deletes a session that nothing needs. True if stored responses still need its journal."""
        if self._holds[session_id] or not self.is_owed(tx, session_id):
            return False
        session = self._engine.open(tx, session_id)
        if (purge := _OWED.find(tx, id=session_id)) is None or self._holds[session_id]:
            return False
        if (holders := other_living(tx, purge.holders)) or RESPONSES.unfinished(tx, session_id):
            self._revise(tx, purge, holders=holders, timekeeper=NO_SERVER)
            return False
        first = RESPONSES.find(tx, session_id=session_id)
        if first and first.settings.stored:
            self._engine.submit(session, [Cancel()])
            return True
        if first and (wait := self._wait_for_caller(session.record, first)) > 0:
            self._revise(tx, purge, holders=(), timekeeper=tx.epoch)
            tx.after_commit(partial(self.attempts.wake_after, wait, session_id))
        else:
            self._engine.delete(session)
        return False

    def _finish(self, session_id: str, tx: Transaction) -> None:
        session = self._engine.open(tx, session_id)
        if RESPONSES.count(tx, session_id=session_id):
            _OWED.delete(tx, Purge(id=session_id, owner=session.record.owner))
        else:  # the last was deleted meanwhile
            self._engine.delete(session)

    def _revise(self, tx: Transaction, purge: Purge, **changes: object) -> None:
        """Only other servers read these fields."""
        if self._is_shared and (revised := replace(purge, **changes)) != purge:
            _OWED.put(tx, revised)

    def _wait_for_caller(self, session: Session, first: Response) -> float:
        """How much longer function results or a chat's next message may come.

        The restart of a server that is alone ends it.
        """
        asked_at = session.state.last_active_at
        waits = session.status == "requires_action" or first.settings.lingers
        if not waits or asked_at < self._started_at:
            return 0
        return asked_at + self._patience - time.time()
