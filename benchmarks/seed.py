"""Large stores, made by copying a session that had one real turn."""

import sqlite3
import time
from contextlib import closing
from functools import partial, reduce
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import Column, LargeBinary, Text

from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.domain.agents import Definition
from agent_sandbox.runtime.domain.events import Event
from agent_sandbox.runtime.domain.records import Item, Session, Turn
from agent_sandbox.runtime.store.journal import Journal
from agent_sandbox.runtime.store.schema import metadata
from agent_sandbox.runtime.store.session_row import SessionRow, add_row
from agent_sandbox.runtime.store.sqlite import SqliteStore
from agent_sandbox.runtime.store.store import Transaction
from agent_sandbox.runtime.store.tables import ITEMS, SESSIONS, TURNS
from benchmarks.client import connected
from benchmarks.model import SHORT
from tests.support.server import Server

_DAY = 24 * 3600
_RECORDS = 256  # ids that a copy has to itself
# The numbers that are made from a session's id, and by how much they differ from copy to copy.
_STRIDES = {"sessions.last_record": _RECORDS, "search_terms.number": _RECORDS << 10}
_decode = msgspec.json.Decoder(list[Event]).decode


class Seeded(NamedTuple):
    """A session. Its `ticket` begins the number in each of its ids, and is in its metadata."""

    number: int

    @property
    def ticket(self) -> str:
        return f"{self.number:012x}"

    @property
    def id(self) -> str:
        return Session.PREFIX + self.ticket.ljust(32, "0")

    @property
    def agent_id(self) -> str:
        return Definition.PREFIX + self.ticket.ljust(32, "0")


async def seed(server: Server, sessions: int, items: int = 0) -> list[Seeded]:
    """Fill a stopped server's store. A session has one turn. A lone one can have more `items`."""
    server.start()
    try:
        async with connected(server.port) as client:
            original_id = await client.create()
            await client.turn(original_id, SHORT, checked=False)
    finally:
        server.stop()
    first = Seeded(int((time.time() - _DAY) * 1e6) // _RECORDS)
    database = StateDirectory(server.state_dir).database
    store = SqliteStore(database)
    original = await store.read(partial(_Original, Journal(store), original_id))
    await store.run(partial(original.copy, first, max(1, items // len(original.items))))
    await store.close()
    _multiply(database, first, sessions - 1)
    return [Seeded(first.number + step) for step in range(sessions)]


def _multiply(database: Path, first: Seeded, copies: int) -> None:
    """One statement for each table, which gives each copy of a row its own ticket."""

    def copied(column: Column[Any]) -> str:
        if stride := _STRIDES.get(str(column)):
            return f"{column.name} + step * {stride}"
        if not isinstance(column.type, Text | LargeBinary):
            return f'"{column.name}"'
        changed = f"replace(\"{column.name}\", '{first.ticket}', ticket)"
        return f"CAST({changed} AS BLOB)" if isinstance(column.type, LargeBinary) else changed

    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        connection.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -200000")
        connection.execute("BEGIN")  # the next script commits
        connection.execute("CREATE TEMP TABLE copies (step INTEGER PRIMARY KEY, ticket)")
        tickets = ((step, Seeded(first.number + step).ticket) for step in range(1, copies + 1))
        connection.executemany("INSERT INTO copies VALUES (?, ?)", tickets)
        for table in metadata.sorted_tables:
            if key := next((name for name in ("session_id", "id") if name in table.c), None):
                names = ", ".join(f'"{column.name}"' for column in table.c)
                connection.executescript(
                    f"""
                    CREATE TEMP TABLE original AS SELECT * FROM {table} WHERE {key} = '{first.id}';
                    INSERT INTO {table} ({names})
                    SELECT {", ".join(map(copied, table.c))} FROM copies CROSS JOIN original;
                    DROP TABLE original
                    """
                )
        connection.execute("PRAGMA journal_mode = WAL")


class _Original:
    def __init__(self, journal: Journal, session_id: str, tx: Transaction) -> None:
        self._journal = journal
        self._session = SESSIONS.find(tx, id=session_id)
        self._turn = TURNS.find(tx, session_id=session_id)
        self.items = ITEMS.all(tx, session_id=session_id)
        self._created, *events = (event for _, event in journal.read(tx, session_id, 0))
        self._events = msgspec.json.encode(events)

    def copy(self, seeded: Seeded, turns: int, tx: Transaction) -> None:
        session = replace(
            self._session,
            id=seeded.id,
            agent_id=seeded.agent_id,
            metadata={"team": "all", "ticket": seeded.ticket},
            thread_id=None,  # the CLI's home is not copied
            has_history=False,
        )
        row = SessionRow(tx, self._journal, session.id, add_row(tx, session))
        row.append(self._created)
        for _ in range(turns):
            self._copy_turn(row)

    def _copy_turn(self, row: SessionRow) -> None:
        ids = {self._session.id: row.id, self._turn.id: row.new_id(Turn)}
        ids |= {item.id: row.new_id(Item) for item in self.items}
        turn = row.put_turn(replace(self._turn, id=ids[self._turn.id], session_id=row.id))
        for item in self.items:
            row.put_item(replace(item, id=ids[item.id], session_id=row.id, turn_id=turn.id))
        pairs = [(old.encode(), new.encode()) for old, new in ids.items()]
        for event in _decode(reduce(lambda text, pair: text.replace(*pair), pairs, self._events)):
            row.append(event)
