"""Cancels a foreground response that nobody is waiting for."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from agent_sandbox.runtime.domain.errors import NotFound
from agent_sandbox.runtime.engine.engine import Cancel, Engine
from agent_sandbox.runtime.engine.transaction import SessionStore
from agent_sandbox.runtime.responses.boundaries import Boundaries
from agent_sandbox.runtime.responses.records import Response, ResponseTable
from agent_sandbox.runtime.store.database import StorageError

log = logging.getLogger(__name__)

RETRY_SECONDS = 10
"""How long a request with an `Idempotency-Key` runs unattended. SDKs retry within eight."""

DEPARTURE_STEPS = 10
"""A closed connection takes some turns of the loop to reach its handler. A retry can be quicker."""


class Disconnects:
    def __init__(
        self, books: SessionStore, engine: Engine, table: ResponseTable, boundaries: Boundaries
    ) -> None:
        self._books = books
        self._engine = engine
        self._table = table
        self._boundaries = boundaries
        self._clients: Counter[str] = Counter()
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._stopping: dict[str, Response] = {}  # by session

    def close(self) -> None:
        for timer in self._timers.values():
            timer.cancel()

    def attend(self, response: Response, retriable: bool) -> Callable[[], None]:
        """The client waits until what this returns is called."""

        def leave() -> None:
            self._clients -= Counter([response.id])
            if self._clients[response.id]:
                return
            if not retriable:
                self._abandon(response)
            elif self._table.unfinished(response.session_id):
                loop = asyncio.get_running_loop()
                self._timers[response.id] = loop.call_later(RETRY_SECONDS, self._abandon, response)

        self._clients[response.id] += 1
        if timer := self._timers.pop(response.id, None):
            timer.cancel()
        return leave

    def note_end(self, session_id: str) -> None:
        self._stopping.pop(session_id, None)

    async def settled(self, owner: str) -> None:
        """Wait until the owner's abandoned turns have stopped, so that no retry runs beside one."""
        for _ in range(DEPARTURE_STEPS if self._clients else 0):
            await asyncio.sleep(0)
        for response in [each for each in self._stopping.values() if each.owner == owner]:
            with suppress(NotFound):
                await self._boundaries.ended(response)

    def _abandon(self, attended: Response) -> None:
        self._timers.pop(attended.id, None)
        response = self._table.find(id=attended.id)
        while response and response.successor_id:
            response = self._table.find(id=response.successor_id)
        if response is None or response.ending:
            return
        self._stopping[response.session_id] = response
        try:
            with self._books.ledger(response.session_id) as ledger:
                self._table.put(replace(response, abandoned=True))
                self._engine.submit(ledger.session, [Cancel()])
        except StorageError as error:
            self.note_end(response.session_id)
            log.error("%s An abandoned response was not cancelled.", error.message)
