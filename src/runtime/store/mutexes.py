"""Named locks that hold for the whole service, and for longer than a transaction."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from weakref import WeakValueDictionary

from agent_sandbox.runtime.store import leases
from agent_sandbox.runtime.store.store import Store
from agent_sandbox.runtime.store.workers import Workers

_RELEASED = "mutex"
_ASK_AGAIN_SECONDS = 1


class _Local(asyncio.Lock):
    def __init__(self) -> None:
        super().__init__()
        self.released_elsewhere = asyncio.Event()


class Mutexes:
    """A server that dies lets go of its own. One that loses its lease does too, unawares."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._cluster = store.cluster
        self._local: WeakValueDictionary[str, _Local] = WeakValueDictionary()
        self._releases = Workers(self._release)  # which outlast a failure of the database
        self._releases.start()
        self._cluster.listen(_RELEASED, self._hear)

    async def close(self) -> None:
        await self._releases.close()

    @asynccontextmanager
    async def held(self, name: str) -> AsyncIterator[None]:
        """Raises `StorageError`."""
        local = self._local.setdefault(name, _Local())
        async with local:
            if not self._cluster.is_shared:
                yield
                return
            try:
                while not await self._store.run(partial(leases.take, name=name)):
                    with suppress(TimeoutError):
                        await asyncio.wait_for(local.released_elsewhere.wait(), _ASK_AGAIN_SECONDS)
                    local.released_elsewhere.clear()
                yield
            finally:
                self._releases.wake(name)

    async def _release(self, name: str) -> None:
        async with self._local.setdefault(name, _Local()):
            await self._store.run(partial(leases.release, name=name))
        self._cluster.signal(_RELEASED, name)

    def _hear(self, name: str) -> None:
        if local := self._local.get(name):
            local.released_elsewhere.set()
