"""Large stores, made through the store's own API by copying a session that had one real turn."""

from functools import partial, reduce

import msgspec
from msgspec.structs import replace

from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.domain.agents import Definition
from agent_sandbox.runtime.domain.events import Event
from agent_sandbox.runtime.domain.records import Item, Session, Turn
from agent_sandbox.runtime.store.journal import Journal
from agent_sandbox.runtime.store.session_row import SessionRow, add_row
from agent_sandbox.runtime.store.sqlite import SqliteStore
from agent_sandbox.runtime.store.store import Transaction
from agent_sandbox.runtime.store.tables import ITEMS, SESSIONS, TURNS
from benchmarks.client import connected
from benchmarks.model import SHORT
from tests.support.server import Server

_AT_ONCE = 1000
_decode = msgspec.json.Decoder(list[Event]).decode


async def seed(server: Server, sessions: int, items: int = 0) -> list[Session]:
    """Fill a stopped server's store. A session has one turn, or enough for `items`."""
    server.start()
    try:
        async with connected(server.port) as client:
            original_id = await client.create()
            await client.turn(original_id, SHORT, checked=False)
    finally:
        server.stop()
    store = SqliteStore(StateDirectory(server.state_dir).database)
    original = await store.read(partial(_Original, Journal(store), original_id))
    copies: list[Session] = []
    for start in range(0, sessions, _AT_ONCE):
        numbers = range(start, min(start + _AT_ONCE, sessions))
        turns = max(1, items // len(original.items))
        copies += await store.run(partial(original.copy_sessions, numbers, turns))
    await store.close()
    return copies


class _Original:
    def __init__(self, journal: Journal, session_id: str, tx: Transaction) -> None:
        self._journal = journal
        self._session = SESSIONS.find(tx, id=session_id)
        self._turn = TURNS.find(tx, session_id=session_id)
        self.items = ITEMS.all(tx, session_id=session_id)
        self._created, *events = (event for _, event in journal.read(tx, session_id, 0))
        self._events = msgspec.json.encode(events)

    def copy_sessions(self, numbers: range, turns: int, tx: Transaction) -> list[Session]:
        return [self._copy_session(tx, number, turns) for number in numbers]

    def _copy_session(self, tx: Transaction, number: int, turns: int) -> Session:
        session = replace(
            self._session,
            id=Session.new_id(),
            agent_id=Definition.new_id(),
            metadata={"team": "all", "ticket": str(number)},
            thread_id=None,  # the CLI's home is not copied
            has_history=False,
        )
        row = SessionRow(tx, self._journal, session.id, add_row(tx, session))
        row.append(self._created)
        for _ in range(turns):
            self._copy_turn(row)
        return session

    def _copy_turn(self, row: SessionRow) -> None:
        ids = {self._session.id: row.id, self._turn.id: row.new_id(Turn)}
        ids |= {item.id: row.new_id(Item) for item in self.items}
        turn = row.put_turn(replace(self._turn, id=ids[self._turn.id], session_id=row.id))
        for item in self.items:
            row.put_item(replace(item, id=ids[item.id], session_id=row.id, turn_id=turn.id))
        pairs = [(old.encode(), new.encode()) for old, new in ids.items()]
        for event in _decode(reduce(lambda text, pair: text.replace(*pair), pairs, self._events)):
            row.append(event)
