"""Saved agents."""

from collections.abc import Callable

from agent_sandbox.runtime.domain.agents import Definition
from agent_sandbox.runtime.domain.paging import Page, Window
from agent_sandbox.runtime.store.store import Store
from agent_sandbox.runtime.store.table import Table

_DEFINITIONS = Table(Definition)


class Definitions:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def add(self, definition: Definition) -> Definition:
        return await self._store.run(lambda tx: _DEFINITIONS.put(tx, definition))

    async def get(self, owner: str, id: str, param: str | None = None) -> Definition:
        return await self._store.read(lambda tx: _DEFINITIONS.get(tx, owner, id, param))

    async def all(self, owner: str) -> list[Definition]:
        return await self._store.read(lambda tx: _DEFINITIONS.all(tx, owner=owner))

    async def page(self, owner: str, window: Window) -> Page[Definition]:
        return await self._store.read(lambda tx: _DEFINITIONS.page(tx, window, owner=owner))

    async def update(
        self, owner: str, id: str, change: Callable[[Definition], Definition]
    ) -> Definition:
        return await self._store.run(
            lambda tx: _DEFINITIONS.put(tx, change(_DEFINITIONS.take(tx, owner, id)))
        )

    async def delete(self, owner: str, id: str) -> None:
        await self._store.run(lambda tx: _DEFINITIONS.delete(tx, _DEFINITIONS.take(tx, owner, id)))
