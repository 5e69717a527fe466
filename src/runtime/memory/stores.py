"""What memory stores and history stores have in common."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Generic, NamedTuple, Self, TypeVar

from msgspec.structs import replace

from agent_sandbox.runtime.domain.agents import HistoryTool, MemoryTool
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import Invalid, NotFound
from agent_sandbox.runtime.domain.memory import NamedStore
from agent_sandbox.runtime.domain.paging import Page, Window
from agent_sandbox.runtime.domain.records import Session
from agent_sandbox.runtime.engine import SessionTransaction
from agent_sandbox.runtime.store.store import Store, T, Transaction
from agent_sandbox.runtime.store.table import Table
from agent_sandbox.runtime.store.workers import Workers

S = TypeVar("S", bound=NamedStore)

_NOBODY = ""
"""The owner of a deleted store, until its contents are removed. No caller has this name."""


class Place(NamedTuple):
    """A store, as a caller names it."""

    owner: str
    store_id: str

    @classmethod
    def of(cls, session: Session, tool: MemoryTool | HistoryTool | None) -> Self:
        """That of a tool that the session has."""
        assert tool
        assert tool.store_id
        return cls(session.owner, tool.store_id)


class Stores(Generic[S]):
    def __init__(
        self,
        config: Config,
        store: Store,
        kind: type[S],
        table: Table[S],
        shed: Callable[[Transaction, str], bool],
    ) -> None:
        """`shed` deletes a little of a store's contents, and says whether there were any."""
        self._config = config
        self._store = store
        self._kind = kind
        self._table = table
        self._shed = shed
        self._removals = Workers(self._remove)

    async def recover(self) -> None:
        for record in await self._store.read(lambda tx: self._table.all(tx, owner=_NOBODY)):
            self._removals.wake(record.id)

    def start(self) -> None:
        self._removals.start()

    async def close(self) -> None:
        await self._removals.close()

    async def create(self, owner: str, name: str | None, metadata: Mapping[str, str]) -> S:
        kind, most = self._kind, self._config.max_stores

        def create(tx: Transaction) -> S:
            tx.lock(f"{kind.TABLE} {owner}")
            if self._table.count(tx, owner=owner, implicit=False) >= most:
                raise Invalid.limit(f"{kind.NOUN}s", most, "ABX_AGENTS_MAX_STORES")
            record = kind(id=kind.new_id(), owner=owner, name=name, metadata=dict(metadata))
            return self._table.put(tx, record)

        return await self._store.run(create)

    async def get(self, owner: str, id: str) -> S:
        return await self._store.read(lambda tx: self._table.get(tx, owner, id))

    async def page(self, owner: str, window: Window) -> Page[S]:
        return await self._store.read(lambda tx: self._table.page(tx, window, owner=owner))

    async def update(self, owner: str, id: str, changes: Mapping[str, object]) -> S:
        table = self._table
        return await self._store.run(
            lambda tx: table.put(tx, replace(table.take(tx, owner, id), **changes))
        )

    async def delete(self, owner: str, id: str) -> None:
        def discard(tx: Transaction) -> None:
            self._table.put(tx, replace(self._table.take(tx, owner, id), owner=_NOBODY))
            tx.after_commit(lambda: self._removals.wake(id))

        await self._store.run(discard)
        await self._removals.finished([id])

    async def _remove(self, id: str) -> None:
        """In small steps: on SQLite, one transaction would hold up the server for seconds."""

        def shed(tx: Transaction) -> bool:
            tx.lock(id)  # another server may be at it too
            return self._shed(tx, id)

        while await self._store.run(shed):
            await asyncio.sleep(0)
        if record := await self._store.read(lambda tx: self._table.find(tx, id=id)):
            await self._store.run(lambda tx: self._table.delete(tx, record))

    async def _read(self, place: Place, fn: Callable[[Transaction], T]) -> T:
        def read(tx: Transaction) -> T:
            self._table.get(tx, *place)
            return fn(tx)

        return await self._store.read(read)

    def _attach(
        self,
        session: SessionTransaction,
        tool: MemoryTool | HistoryTool,
        earlier: MemoryTool | HistoryTool | None,
    ) -> str | None:
        """Settle which store the tool uses. Gives its id, unless the session had it already.

        A tool that names none keeps the `earlier` one's if that exists, or else gets a new store.
        """
        tx, record, kind = session.tx, session.record, self._kind
        tools, had = record.agent.tools, earlier.store_id if earlier else None
        is_response = record.purpose == "responses"
        if tool.store_id is None and is_response:
            message = f"A response has no session to make a {kind.NOUN} for. Give the agent's tool"
            raise Invalid("agents.store_required", f"{message} a store_id.", "model")
        id = tool.store_id or had
        if id is None or not self._table.pin_all(tx, owner=record.owner, id=id):
            if tool.store_id is None:
                id = kind.new_id()
                self._table.put(tx, kind(id=id, owner=record.owner, implicit=True))
            elif id != had:  # the deletion of its store must not keep a session from other changes
                param = "model" if is_response else f"agent.tools[{tools.index(tool)}].store_id"
                raise NotFound.resource(kind.NOUN, param)
        settled = tuple(replace(tool, store_id=id) if each is tool else each for each in tools)
        session.update(agent=replace(record.agent, tools=settled))
        return None if id == had else id
