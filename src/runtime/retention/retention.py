"""Finds and deletes the sessions and the chains of responses that are past an age."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from datetime import timedelta
from functools import partial

from agent_sandbox.runtime.automations.records import INVOCATIONS, Invocation, waking
from agent_sandbox.runtime.domain.errors import NotFound
from agent_sandbox.runtime.domain.paging import Window
from agent_sandbox.runtime.domain.records import Session
from agent_sandbox.runtime.engine import Engine
from agent_sandbox.runtime.responses.records import RESPONSES
from agent_sandbox.runtime.store.due import exclusively
from agent_sandbox.runtime.store.session_row import last_activity
from agent_sandbox.runtime.store.store import Store, Transaction
from agent_sandbox.runtime.store.table import R, Table
from agent_sandbox.runtime.store.tables import SESSIONS
from agent_sandbox.runtime.store.workers import Workers

_PAGE = 100
_SWEEP_SECONDS = 3600

log = logging.getLogger(__name__)

Tally = Counter[str]
"""The numbers of `sessions`, `responses` and `invocations`."""


class Retention:
    def __init__(self, age: timedelta | None, store: Store, engine: Engine) -> None:
        self._store = store
        self._engine = engine
        self._sweeps = Workers(self._sweep)
        if age:
            self._sweeps.wake(age)

    def start(self) -> None:
        self._sweeps.start()

    async def close(self) -> None:
        await self._sweeps.close()

    async def prune(self, age: timedelta) -> Tally:
        tally, cutoff = Tally(), time.time() - age.total_seconds()
        async for invocations in _made_before(self._store, INVOCATIONS, cutoff):
            await self._store.run(partial(_delete_invocations, invocations))
            tally["invocations"] += len(invocations)
        async for session in _stale_sessions(self._store, cutoff):
            try:
                ids, deleted = await self._store.run(partial(self._delete, session, cutoff))
            except NotFound:  # its owner was quicker
                continue
            tally += deleted
            for id in ids:
                await self._engine.removed(id)
        return tally

    def _delete(self, session: Session, cutoff: float, tx: Transaction) -> tuple[set[str], Tally]:
        if first := RESPONSES.find(tx, session_id=session.id):
            tx.lock(first.chain_id)
        ids, tally = _belonging_with(session, tx)
        sessions = [self._engine.open(tx, id) for id in sorted(ids)]
        if not all(_can_go(tx, each.record, cutoff) for each in sessions):
            return set(), Tally()
        for each in sessions:
            self._engine.delete(each)
        return ids, tally

    async def _sweep(self, age: timedelta) -> None:
        if self._engine.is_stopping:
            return
        async with exclusively(self._store, "retention") as is_ours:
            if is_ours and (tally := await self.prune(age)):
                log.info("Deleted %s, past ABX_AGENTS_RETENTION.", described(tally))
        self._sweeps.wake_after(min(_SWEEP_SECONDS, age.total_seconds()), age)


async def survey(store: Store, age: timedelta) -> Tally:
    """What `Retention.prune` would delete."""
    tally, cutoff = Tally(), time.time() - age.total_seconds()

    def count(session: Session, tx: Transaction) -> Tally:
        ids, found = _belonging_with(session, tx)
        sessions = filter(None, (SESSIONS.find(tx, id=id) for id in ids))
        stale = session.id == min(ids) and all(_can_go(tx, each, cutoff) for each in sessions)
        return found if stale else Tally()

    async for invocations in _made_before(store, INVOCATIONS, cutoff):
        tally["invocations"] += len(invocations)
    async for session in _stale_sessions(store, cutoff):
        tally += await store.read(partial(count, session))
    return tally


def described(tally: Tally) -> str:
    nouns = ["session", "response", *(["invocation"] if tally["invocations"] else [])]
    counts = ((tally[f"{noun}s"], noun) for noun in nouns)
    *most, last = (f"{count:,} {noun}{'' if count == 1 else 's'}" for count, noun in counts)
    return f"{', '.join(most)} and {last}"


async def _made_before(store: Store, table: Table[R], cutoff: float) -> AsyncIterator[list[R]]:
    """A page at a time. The table's ids must sort by time."""
    after, more = None, True
    while more:
        page = await store.read(partial(table.page, window=Window(_PAGE, "asc", after)))
        old = [record for record in page.entries if record.created_at < cutoff]
        if not old:
            return
        yield old
        after, more = page.entries[-1].id, page.has_more
        await asyncio.sleep(0)  # SQLite does not yield for small work


async def _stale_sessions(store: Store, cutoff: float) -> AsyncIterator[Session]:
    async for sessions in _made_before(store, SESSIONS, cutoff):
        for session in sessions:
            if _is_stale(session, cutoff):
                yield session


def _delete_invocations(invocations: Sequence[Invocation], tx: Transaction) -> None:
    for invocation in invocations:
        INVOCATIONS.delete(tx, invocation)


def _belonging_with(session: Session, tx: Transaction) -> tuple[set[str], Tally]:
    """A chain goes whole or not at all, since its later responses rest on the earlier ones."""
    first = RESPONSES.find(tx, session_id=session.id)
    if first is None:
        return {session.id}, Tally(sessions=int(session.purpose == "agents"))
    chain = RESPONSES.all(tx, chain_id=first.chain_id)
    return {response.session_id for response in chain}, Tally(responses=len(chain))


def _can_go(tx: Transaction, session: Session, cutoff: float) -> bool:
    if not _is_stale(session, cutoff) or waking(tx, session):
        return False
    return last_activity(tx, session) < cutoff


def _is_stale(session: Session, cutoff: float) -> bool:
    at_rest = session.status != "in_progress" and not session.deleted
    return at_rest and session.state.last_active_at < cutoff
