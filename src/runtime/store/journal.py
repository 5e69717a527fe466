"""The ordered, durable account of each session.

Readers keep a cursor and read from the store, so they see only what is committed, and one that
stalls costs no memory and delays nobody.
"""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterator
from functools import partial
from typing import NamedTuple
from weakref import WeakValueDictionary

import msgspec

from agent_sandbox.runtime.domain.events import Delta, Event, SessionChanged, TurnChanged
from agent_sandbox.runtime.domain.records import Session
from agent_sandbox.runtime.store.database import Database
from agent_sandbox.runtime.store.event_log import EventLog

Observer = Callable[[Session, Event], None]

COMPANY_SECONDS = 0.003
"""How long an event that nobody is waiting for may wait for others. They then share one write,
which comes after the CLI has been given its prompt and not before."""

_decode: Callable[[bytes], Event] = msgspec.json.Decoder(Event).decode


class Entry(NamedTuple):
    sequence: int
    event: Event


class Journal:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._log = EventLog(database)
        self._observers: list[Observer] = []
        self._news: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        self._due: dict[str, asyncio.TimerHandle] = {}

    def observe(self, observer: Observer) -> None:
        """Observers run inside the transaction, so what they store commits with the event."""
        self._observers.append(observer)

    def append(self, session: Session, event: Event) -> None:
        self._log.append(session.id, msgspec.json.encode(event))
        for observer in self._observers:
            observer(session, event)
        if _is_awaited(event):
            self.wake(session.id)
        elif session.id in self._news:
            self._database.after_commit(partial(self._announce_soon, session.id))

    def erase(self, session_id: str, after: int, until: int) -> None:
        """For a deleted response. It leaves a gap in the numbers."""
        self._log.erase(session_id, after, until)

    def wake(self, session_id: str) -> None:
        """Have the session's readers look again."""
        if session_id in self._news:
            self._database.after_commit(partial(self._announce, session_id))

    def last_sequence(self, session_id: str) -> int:
        """Zero only if the session is gone."""
        return self._log.last_sequence(session_id)

    def read(self, session_id: str, after: int) -> Iterator[Entry]:
        """All that is stored now."""
        more = True
        while more:
            batch, more = self._batch(session_id, after)
            for entry in batch:
                after = entry.sequence
                yield entry

    async def follow(self, session_id: str, after: int) -> AsyncGenerator[list[Entry]]:
        """What is stored and then what comes, until the session is deleted."""
        while True:
            # Taken before the read, so that nothing written while the reader is away is missed.
            news = self._news.setdefault(session_id, asyncio.Event())
            batch, more = self._batch(session_id, after)
            if batch:
                after = batch[-1].sequence
                yield batch
            elif not self.last_sequence(session_id):
                return
            await (asyncio.sleep(0) if more else news.wait())

    def _batch(self, session_id: str, after: int) -> tuple[list[Entry], bool]:
        rows, more = self._log.after(session_id, after)
        return [Entry(sequence, _decode(body)) for sequence, body in rows], more

    def _announce(self, session_id: str) -> None:
        if timer := self._due.pop(session_id, None):
            timer.cancel()
        if news := self._news.pop(session_id, None):
            news.set()

    def _announce_soon(self, session_id: str) -> None:
        if session_id not in self._due:
            loop = asyncio.get_running_loop()
            self._due[session_id] = loop.call_later(COMPANY_SECONDS, self._announce, session_id)


def _is_awaited(event: Event) -> bool:
    """Text, and a turn's end or pause."""
    match event:
        case TurnChanged(turn):
            return turn.ended
        case SessionChanged(state):
            return state.status != "in_progress"
    return isinstance(event, Delta)
