"""The ordered, durable account of each session.

A reader keeps a cursor. One that is up to date is handed each commit's events, and any other reads
from the store. So readers see only what is committed, and one that stalls costs no memory.
"""

import asyncio
from collections.abc import AsyncGenerator, Iterator, Sequence
from functools import partial
from typing import NamedTuple
from weakref import WeakValueDictionary

import msgspec
import sqlalchemy as sa

from agent_sandbox.runtime.domain.content import Answer, Reasoning
from agent_sandbox.runtime.domain.events import (
    Delta,
    Event,
    ItemDone,
    PartDone,
    SessionChanged,
    TextDone,
    TurnChanged,
    place_of,
)
from agent_sandbox.runtime.domain.records import Item, Session
from agent_sandbox.runtime.pacing import large_json
from agent_sandbox.runtime.store.schema import events, sessions
from agent_sandbox.runtime.store.statement import Statement
from agent_sandbox.runtime.store.store import Store, Transaction
from agent_sandbox.runtime.store.table import HEAVY_BYTES, if_small, large_body, within, write_rows
from agent_sandbox.runtime.store.tables import SESSIONS

# What one reader holds in memory at a time, unless a single event is larger.
BATCH = 128
BATCH_BYTES = 256 * 1024

COMPANY_SECONDS = 0.003
"""How long an event that nobody is waiting for may wait for others. They then share one write to
the client, which comes after the CLI has been given its prompt and not before."""

_DECODER: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)

_OF_SESSION = events.c.session_id == sa.bindparam("session_id")
_AFTER = events.c.sequence > sa.bindparam("after")
_APPEND = Statement(events.insert())
_COUNT_ON = Statement(
    sessions.update()
    .where(sessions.c.id == sa.bindparam("session_id"))
    .where(sessions.c.last_event == sa.bindparam("after"))
    .values(last_event=sa.bindparam("sequence"))
)
_ERASE = Statement(
    events.delete().where(_OF_SESSION, _AFTER, events.c.sequence <= sa.bindparam("until"))
)
_SOME = Statement(
    sa.select(events.c.sequence, if_small(events.c.body, BATCH_BYTES // BATCH))
    .where(_OF_SESSION, _AFTER)
    .order_by(events.c.sequence)
    .limit(BATCH)
)
_ONE = Statement(
    sa.select(events.c.body).where(_OF_SESSION, events.c.sequence == sa.bindparam("sequence"))
)
_HEAD = Statement(
    sa.select(sessions.c.last_event, if_small(sessions.c.body, HEAVY_BYTES)).where(
        sessions.c.id == sa.bindparam("id")
    )
)


class Entry(NamedTuple):
    sequence: int
    event: Event


class Batch(NamedTuple):
    entries: Sequence[Entry]
    last: int  # the number of the session's latest event
    session: Session | None  # as it is now, or None if the reader's own copy will do


class Journal:
    def __init__(self, store: Store) -> None:
        # By session, its counters of events and records after a commit that waited for no disk.
        # A crash of PostgreSQL can take that commit back, when readers have already counted it.
        self.unflushed: dict[str, tuple[int, int]] = {}
        self._store = store
        self._feeds: WeakValueDictionary[str, _Feed] = WeakValueDictionary()
        store.cluster.listen("journal", self._look_again)
        store.cluster.on_doubt(self._doubt_all)

    @property
    def followed(self) -> list[str]:
        """The sessions that have a reader on this server."""
        return list(self._feeds)

    def head(self, tx: Transaction, session_id: str) -> tuple[Session, int] | None:
        """The session, and the number of its latest event."""
        for last, body in tx.rows(_HEAD, {"id": session_id}):
            return SESSIONS.decode(body or SESSIONS.large_body(tx, session_id)), last
        return None

    def read(self, tx: Transaction, session_id: str, after: int) -> Iterator[Entry]:
        """All that is stored now."""
        while entries := self._some(tx, session_id, after):
            yield from entries
            after = entries[-1].sequence

    async def follow(self, session_id: str, after: int) -> AsyncGenerator[Batch]:
        """What is stored and then what comes, until the session is deleted."""
        feed = self._feeds.setdefault(session_id, _Feed())
        doubts, session = feed.doubts, None
        while True:
            news = feed.news  # taken before the read, so that nothing written during it is missed
            batch = feed.since(after) if doubts == feed.doubts else None
            doubts = feed.doubts
            if (batch := batch or await self._stored(session_id, after)) is None:
                return
            session = batch.session or session
            behind = False
            if batch.entries:
                after = batch.entries[-1].sequence
                behind = after < batch.last
                for entries in _portions(batch.entries):
                    yield Batch(entries, batch.last, session)
                del entries
                session = None
            del batch
            await (asyncio.sleep(0) if behind else news.wait())

    def follow_on(self, tx: Transaction, session_id: str, after: int, delta: Delta) -> bool:
        """Append a small delta without reading the session, if `after` is its latest event."""
        last_event, last_record = self.unflushed.get(session_id, (0, 0))
        sequence, body = after + 1, msgspec.json.encode(delta)
        row = {"session_id": session_id, "after": after, "sequence": sequence, "body": body}
        if last_event > after or not tx.finds_and_writes(_COUNT_ON, row):
            return False
        tx.write(_APPEND, row)
        tx.is_streaming = True

        def publish() -> None:
            self.unflushed[session_id] = sequence, last_record
            self._publish(session_id, [Entry(sequence, delta)], len(body))

        tx.after_commit(publish)
        return True

    def write(self, tx: Transaction, session_id: str, entries: list[Entry], is_last: bool) -> None:
        """For `SessionRow`, as are the next three. Large entries are kept for the session's
        readers only if they are the transaction's last, so that they do not pile up."""
        implied = {sequence: event for entry in entries for sequence, event in _implied(entry)}
        size = 0

        def row(entry: Entry) -> dict[str, object]:
            nonlocal size
            size += len(body := large_json.encode(entry.event))
            return {"session_id": session_id, "sequence": entry.sequence, "body": body}

        write_rows(tx, _APPEND, (row(e) for e in entries if implied.get(e.sequence) != e.event))
        kinds = {type(entry.event) for entry in entries}
        tx.is_streaming = Delta in kinds and kinds.isdisjoint((TurnChanged, SessionChanged))
        if size > BATCH_BYTES and not is_last:
            tx.after_commit(partial(self.invalidate, session_id))
        else:
            tx.after_commit(partial(self._publish, session_id, entries, size))

    def erase(self, tx: Transaction, session_id: str, after: int, until: int) -> None:
        tx.is_heavy = True
        tx.write(_ERASE, {"session_id": session_id, "after": after, "until": until})
        tx.after_commit(partial(self.invalidate, session_id))

    def invalidate(self, session_id: str) -> None:
        """Have the session's readers look in the store."""
        self._store.cluster.signal("journal", session_id)
        if feed := self._feeds.get(session_id):
            feed.clear()

    def note_change(self, session: Session) -> None:
        self._store.cluster.signal("journal", session.id)
        if feed := self._feeds.get(session.id):
            feed.session = session

    def _publish(self, session_id: str, entries: list[Entry], size: int) -> None:
        self._store.cluster.signal("journal", session_id)
        if feed := self._feeds.get(session_id):
            feed.add(entries, size)

    def _look_again(self, session_id: str) -> None:
        """Another server has changed the session, or may have."""
        if feed := self._feeds.get(session_id):
            feed.doubts += 1
            feed.session = None
            feed.clear()

    def _doubt_all(self) -> None:
        for session_id in self.followed:
            self._look_again(session_id)

    async def _stored(self, session_id: str, after: int) -> Batch | None:
        """A reader stays through a short absence of the database, as its turn does."""
        return await self._store.patiently(
            lambda: self._store.read(partial(self._batch, session_id, after))
        )

    def _batch(self, session_id: str, after: int, tx: Transaction) -> Batch | None:
        if (head := self.head(tx, session_id)) is None:
            return None
        session, last = head
        return Batch(self._some(tx, session_id, after) if after < last else [], last, session)

    def _some(self, tx: Transaction, session_id: str, after: int) -> list[Entry]:
        def large(sequence: int) -> bytes:
            return large_body(tx, _ONE, {"session_id": session_id, "sequence": sequence})

        rows = tx.rows(_SOME, {"session_id": session_id, "after": after})
        entries: list[Entry] = []
        for (sequence, _), body in zip(rows, within(BATCH_BYTES, rows, large), strict=False):
            entry = Entry(sequence, large_json.decode(body, _DECODER))
            entries += (each for each in _implied(entry) if each.sequence > after)
            entries.append(entry)
            after = sequence
        return entries


def _implied(entry: Entry) -> list[Entry]:
    """The two events before the end of a message only repeat its text, so they get no rows."""
    match entry:
        case sequence, ItemDone(Item(content=Answer(text) | Reasoning(text)) as item):
            if place := place_of(item):
                return [
                    Entry(sequence - 2, TextDone(place, text)),
                    Entry(sequence - 1, PartDone(place, text)),
                ]
    return []


def _portions(entries: Sequence[Entry]) -> Iterator[Sequence[Entry]]:
    """A reader is handed one copy of a large text at a time."""
    start = 0
    for end, (_, event) in enumerate(entries, 1):
        if end == len(entries) or (
            isinstance(event, TextDone | PartDone) and len(event.text) > BATCH_BYTES
        ):
            yield entries[start:end]
            start = end


class _Feed:
    """A session's latest events, for as long as it has a reader."""

    def __init__(self) -> None:
        self.news = asyncio.Event()
        self.session: Session | None = None
        self.doubts = 0  # how often another server may have written
        self._entries: list[Entry] = []
        self._size = 0
        self._last = 0
        self._timer: asyncio.TimerHandle | None = None  # runs while readers have not been told

    def since(self, after: int) -> Batch | None:
        """None unless it holds all that follows `after`."""
        skipped = after + 1 - self._entries[0].sequence if self._entries else -1
        return Batch(self._entries[skipped:], self._last, self.session) if skipped >= 0 else None

    def add(self, entries: list[Entry], size: int) -> None:
        if entries[-1].sequence < self._last:
            return  # its commit was reported after a later one, which sent readers to the store
        if self._timer is None or entries[0].sequence != self._last + 1:
            self._entries, self._size = [], 0
        self._entries += entries
        self._size += size
        self._last = entries[-1].sequence
        if self._size > BATCH_BYTES:  # too much to keep, so it is only for those who are waiting
            self._announce()
            asyncio.get_running_loop().call_soon(self._entries.clear)
        elif any(_is_awaited(event) for _, event in entries):
            self._announce()
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(COMPANY_SECONDS, self._announce)

    def clear(self) -> None:
        self._entries = []
        self._announce()

    def _announce(self) -> None:
        if self._timer:
            self._timer.cancel()
        self.news.set()
        self.news, self._timer = asyncio.Event(), None


def _is_awaited(event: Event) -> bool:
    """Text, and a turn's end or pause."""
    match event:
        case TurnChanged(turn):
            return turn.ended
        case SessionChanged(state):
            return state.status != "in_progress"
    return isinstance(event, Delta)
