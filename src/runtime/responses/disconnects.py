"""Cancels a foreground response that no client is waiting for."""

from collections.abc import Callable
from contextlib import suppress
from typing import Self

from msgspec.structs import replace

from agent_sandbox.runtime.domain.errors import NotFound
from agent_sandbox.runtime.engine import Cancel, Engine
from agent_sandbox.runtime.responses.boundaries import Boundaries
from agent_sandbox.runtime.responses.purges import Purges
from agent_sandbox.runtime.responses.records import RESPONSES, Response
from agent_sandbox.runtime.store.store import Store, Transaction
from agent_sandbox.runtime.store.workers import Workers

RETRY_SECONDS = 10
"""How long a request with an `Idempotency-Key` runs with no client. SDKs retry within eight."""

Key = tuple[str, str]
"""A response's owner and id."""


class Disconnects:
    def __init__(
        self, store: Store, engine: Engine, boundaries: Boundaries, purges: Purges
    ) -> None:
        self.abandonments = Workers(self._abandon)
        self.purges = purges
        self._store = store
        self._engine = engine
        self._boundaries = boundaries
        self._clients: dict[Key, set[Client]] = {}

    def add(self, key: Key, client: "Client") -> None:
        self._clients.setdefault(key, set()).add(client)
        self.abandonments.unschedule(key)

    def remove(self, key: Key, client: "Client", patience: float) -> None:
        self._clients[key].remove(client)
        if not self._clients[key]:
            del self._clients[key]
            if patience:
                self.abandonments.wake_after(patience, key)
            else:
                self.abandonments.wake(key)

    async def settled(self, owner: str) -> None:
        """Wait until the owner's abandoned turns have stopped, so that no retry runs beside one."""
        # A retry can be here before the handler of its first try has heard of the disconnect.
        for client in [c for key, each in self._clients.items() if key[0] == owner for c in each]:
            if client.has_left():
                client.leave()
        await self.abandonments.finished(key for key in self.abandonments.busy if key[0] == owner)

    async def _abandon(self, key: Key) -> None:
        def cancel(tx: Transaction) -> Response | None:
            response = RESPONSES.get(tx, *key)
            if response.ending and not response.successor_id:
                return None
            session = self._engine.open(tx, response.session_id)
            running = RESPONSES.unfinished(tx, session.id)
            if key in self._clients or running is None or not _leads_to(tx, response, running):
                return None
            RESPONSES.put(tx, replace(running, abandoned=True))
            self._engine.submit(session, [Cancel()])
            return running

        with suppress(NotFound):
            if running := await self._store.run(cancel):
                await self._boundaries.ended(running)


def _leads_to(tx: Transaction, response: Response, running: Response) -> bool:
    """Whether `running` is this response, or the one that steering has made of it."""
    while successor_id := RESPONSES.current(tx, response).successor_id:
        response = RESPONSES.get(tx, response.owner, successor_id)
    return response.id == running.id


class Client:
    """One that waits for responses. An unstored response stays readable until it leaves."""

    def __init__(
        self, disconnects: Disconnects, has_left: Callable[[], bool], retries: bool
    ) -> None:
        self.has_left = has_left
        self._disconnects = disconnects
        self._patience = RETRY_SECONDS if retries else 0
        self._attended: dict[Key, Callable[[], None]] = {}  # each with what releases its session
        self._foreground: set[Key] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.leave()

    def attend(self, response: Response) -> None:
        key = response.owner, response.id
        if key not in self._attended:
            self._attended[key] = self._disconnects.purges.hold(response)
            if not response.settings.background:
                self._foreground.add(key)
                self._disconnects.add(key, self)

    def leave(self) -> None:
        while self._foreground:
            self._disconnects.remove(self._foreground.pop(), self, self._patience)
        while self._attended:
            self._attended.popitem()[1]()
