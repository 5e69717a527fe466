"""One session inside one transaction. A change to a session takes its row first.

The row has the counters that number the session's events and records, its agenda, its lease
and its place in the queue. Writes are gathered, so each table costs one statement.
"""

import time
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa
from msgspec.structs import replace

from agent_sandbox.runtime.domain.events import Event
from agent_sandbox.runtime.domain.ids import number_in, numbered_id
from agent_sandbox.runtime.domain.record import Record
from agent_sandbox.runtime.domain.records import Agenda, Input, Item, Session, Turn
from agent_sandbox.runtime.pacing import large_json
from agent_sandbox.runtime.store.journal import Entry, Journal
from agent_sandbox.runtime.store.labels import relabel
from agent_sandbox.runtime.store.queue import Stage
from agent_sandbox.runtime.store.schema import sessions
from agent_sandbox.runtime.store.statement import Statement
from agent_sandbox.runtime.store.store import Transaction
from agent_sandbox.runtime.store.table import HEAVY_BYTES, Table, if_small, write_rows
from agent_sandbox.runtime.store.tables import INPUTS, ITEMS, SESSIONS, TURNS


class Row(NamedTuple):
    last_event: int
    last_record: int
    agenda: bytes
    body: large_json.Data
    holder: int | None = None
    stage: Stage | None = None
    stage_at: float | None = None
    queued: int | None = None


_decode_agenda = msgspec.json.Decoder(Agenda).decode
_FIELDS = ("owner", "purpose", "agent_id", "environment_id", "activity", "status", "deleted")
_IS_IT = sessions.c.id == sa.bindparam("session_id")


@cache
def _update(*names: str) -> Statement:
    return Statement(sessions.update().where(_IS_IT).values({n: sa.bindparam(n) for n in names}))


_READ = sa.select(
    sessions.c.last_event,
    sessions.c.last_record,
    sessions.c.agenda,
    if_small(sessions.c.body, HEAVY_BYTES),
    *(sessions.c[name] for name in Row._field_defaults),
).where(_IS_IT)
_PEEK = Statement(_READ)
_TAKE = Statement(_READ.with_for_update())
_ADD = Statement(sessions.insert())


def take_row(tx: Transaction, session_id: str) -> Row | None:
    """Other transactions that take it wait until this one ends."""
    for row in map(Row._make, tx.rows(_TAKE, {"session_id": session_id})):
        return row if row.body else row._replace(body=SESSIONS.large_body(tx, session_id))
    return None


def add_row(tx: Transaction, session: Session) -> Row:
    # Counting on from the session's own number keeps its records together in each index.
    row = Row(0, number_in(session.id), b"{}", large_json.encode(session))
    fields = {name: getattr(session, name) for name in ("id", *_FIELDS)}
    write_rows(tx, _ADD, [fields | row._asdict()])
    relabel(tx, session, {})
    return row


def last_activity(tx: Transaction, session: Session) -> float:
    """Input that waits behind another turn has not changed the session's state."""
    waiting = INPUTS.all(tx, session_id=session.id)
    return max([session.state.last_active_at, *(each.created_at for each in waiting)])


def agenda_of(tx: Transaction, session_id: str) -> Agenda:
    """For a reader, which takes no row."""
    rows = tx.rows(_PEEK, {"session_id": session_id})
    return _decode_agenda(Row._make(rows[0]).agenda) if rows else Agenda()


class SessionRow:
    def __init__(self, tx: Transaction, journal: Journal, id: str, row: Row) -> None:
        self.tx = tx
        self.id = id
        self.agenda = _decode_agenda(row.agenda)
        last_event, last_record = journal.unflushed.get(id, (0, 0))
        self.last_event = max(row.last_event, last_event)
        self.holder = row.holder
        self.stage, self.queued = row.stage, row.queued
        self._last_record = max(row.last_record, last_record)
        self._journal = journal
        self._stored = row
        self._changed: Session | None = None
        self._events: list[Entry] = []
        self._records: dict[Table[Any], dict[str, Record]] = {}
        self._new_inputs: dict[str, Input] = {}  # those that have no row yet
        tx.before_commit(self.save)

    @cached_property
    def record(self) -> Session:
        return SESSIONS.decode(self._stored.body)

    def update(self, **changes: object) -> None:
        before = self.record.metadata
        self.record = self._changed = replace(self.record, **changes)
        relabel(self.tx, self.record, before)

    def new_id(self, kind: type[Record], after: str | None = None) -> str:
        """An id that sorts behind all earlier ones of the session, and behind `after`."""
        self._last_record = max(self._last_record, number_in(after) if after else 0) + 1
        return numbered_id(kind.PREFIX, self._last_record)

    def append(self, event: Event) -> None:
        self.last_event += 1
        self._events.append(Entry(self.last_event, event))

    def put_turn(self, turn: Turn) -> Turn:
        if turn.ended:
            self.agenda.turns.pop(turn.id, None)
        else:
            self.agenda.turns[turn.id] = turn
        self._put(TURNS, turn)
        return turn

    def put_item(self, item: Item) -> Item:
        if item.id in self.agenda.items:
            self.agenda.items.remove(item.id)
        if item.status == "in_progress" and item.output_index is not None:
            self.agenda.items.append(item.id)
        self._put(ITEMS, item)
        return item

    def put_input(self, input: Input) -> Input:
        if input.id in self._new_inputs or input.id not in self.agenda.inputs:
            self._new_inputs[input.id] = input
        self.agenda.inputs[input.id] = input.turn_id
        self._put(INPUTS, input)
        return input

    def inputs(self, turn_id: str | None) -> list[Input]:
        """Those that are held for a turn, or with `None` those that steer."""
        ids = [id for id, held_for in self.agenda.inputs.items() if held_for == turn_id]
        if all(id in self._new_inputs for id in ids):
            return [self._new_inputs[id] for id in ids]
        self.flush()
        return INPUTS.all(self.tx, session_id=self.id, turn_id=turn_id)

    def drop_input(self, input_id: str) -> None:
        del self.agenda.inputs[input_id]
        self._records.get(INPUTS, {}).pop(input_id, None)
        if self._new_inputs.pop(input_id, None) is None:
            INPUTS.clear(self.tx, id=input_id)

    def drop_inputs(self, turn_id: str | None) -> None:
        for id in [id for id, held_for in self.agenda.inputs.items() if held_for == turn_id]:
            self.drop_input(id)

    def erase_events(self, after: int, until: int) -> None:
        """For a deleted response. It leaves a gap in the numbers."""
        self.flush()
        self._journal.erase(self.tx, self.id, after, until)

    def remove(self) -> None:
        """Delete the session, and all that hangs on it."""
        SESSIONS.delete(self.tx, self.record)
        self.tx.after_commit(partial(self._journal.invalidate, self.id))

    def flush(self, *, is_last: bool = False) -> None:
        """Write the records and events gathered so far, so that a query finds them."""
        for table, records in self._records.items():
            table.put_all(self.tx, list(records.values()))
        self._records.clear()
        self._new_inputs.clear()
        if self._events:
            self._journal.write(self.tx, self.id, self._events, is_last)
            self._events = []

    def save(self) -> None:
        """The transaction's last step."""
        stored, values = self._stored, dict[str, object]()
        body = stored.body
        if changed := self._changed:
            body = large_json.encode(changed)
            values = {"status": changed.status, "deleted": changed.deleted}
            values["activity"] = changed.activity
            self.tx.after_commit(partial(self._journal.note_change, changed))
        self.flush(is_last=True)
        agenda = msgspec.json.encode(self.agenda)
        stage_at = stored.stage_at if self.stage == stored.stage else time.time()
        place = self.holder, self.stage, stage_at, self.queued
        row = Row(self.last_event, self._last_record, agenda, body, *place)
        values |= {
            n: new for n, new, old in zip(Row._fields, row, stored, strict=True) if new != old
        }
        if values:
            statement = _update(*values)  # a column that is not named costs its indexes nothing
            write_rows(self.tx, statement, [{"session_id": self.id, "body": body, **values}])
            self.tx.after_commit(self._note_counters)

    def _note_counters(self) -> None:
        if self.tx.is_streaming:
            self._journal.unflushed[self.id] = self.last_event, self._last_record
        else:
            self._journal.unflushed.pop(self.id, None)

    def _put(self, table: Table[Any], record: Record) -> None:
        self._records.setdefault(table, {})[record.id] = record
