"""Large stores, made through the store's own API by copying a session that had one real turn."""

from contextlib import closing
from functools import reduce

from msgspec.structs import replace

from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.domain.agents import Definition
from agent_sandbox.runtime.domain.records import Item, Session, Turn
from agent_sandbox.runtime.store.database import Database
from agent_sandbox.runtime.store.event_log import EventLog
from agent_sandbox.runtime.store.records import Records
from benchmarks.client import connected
from benchmarks.model import SHORT
from tests.support.server import Server


async def seed(server: Server, sessions: int, items: int = 0) -> list[Session]:
    """Fill a stopped server's store. The last session has `items`, and the rest have one turn."""
    server.start()
    try:
        async with connected(server.port) as client:
            original_id = await client.create()
            await client.turn(original_id, SHORT, checked=False)
    finally:
        server.stop()
    with closing(Database(StateDirectory(server.state_dir).database)) as database:
        original = _Original(database, original_id)
        with database.transaction():
            copies = [original.copy_session(number) for number in range(sessions)]
            for _ in range(items // len(original.items) - 1):
                original.copy_turn(copies[-1])
    return copies


class _Original:
    def __init__(self, database: Database, session_id: str) -> None:
        self._records = records = Records(database)
        self._log = EventLog(database)
        self._session = records.sessions.find(id=session_id)
        self._turn = records.turns.find(session_id=session_id)
        self.items = records.items.all(session_id=session_id)
        rows, _ = self._log.after(session_id, 0)
        self._created, *self._events = (body for _, body in rows)

    def copy_session(self, number: int) -> Session:
        session = replace(
            self._session,
            id=Session.new_id(),
            agent_id=Definition.new_id(),
            metadata={"team": "all", "ticket": str(number)},
            thread_id=None,  # the CLI's home is not copied
            has_history=False,
        )
        self._records.sessions.put(session)
        self._log.append(session.id, self._created)
        self.copy_turn(session)
        return session

    def copy_turn(self, session: Session) -> None:
        ids = {self._session.id: session.id, self._turn.id: Turn.new_id()}
        ids |= {item.id: Item.new_id() for item in self.items}
        pairs = [(old.encode(), new.encode()) for old, new in ids.items()]

        def renamed(body: bytes) -> bytes:
            return reduce(lambda text, pair: text.replace(*pair), pairs, body)

        turn = replace(self._turn, id=ids[self._turn.id], session_id=session.id)
        self._records.turns.put(turn)
        for item in self.items:
            copy = replace(item, id=ids[item.id], session_id=session.id, turn_id=turn.id)
            self._records.items.put(copy)
        for body in self._events:
            self._log.append(session.id, renamed(body))
