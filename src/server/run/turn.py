"""One turn: sent, followed to its end, and cancelled if its user leaves."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from agent_sandbox.server.run.api import Api, Json, RunError, Unreachable
from agent_sandbox.server.run.sessions import SESSIONS

_ENDS = {f"agent.session.turn.{status}" for status in ("completed", "failed", "cancelled")}
_RECONNECT_SECONDS = 30
_PAUSE_SECONDS = 0.5


class Turn:
    def __init__(self, api: Api, session_id: str, show: Callable[[Json], None]) -> None:
        self._api = api
        self._path = f"{SESSIONS}/{session_id}/events"
        self._show = show
        self._cursor: str | None = None
        self._heard_at = time.monotonic()
        self._begun = asyncio.Event()

    async def run(self, task: str) -> Json:
        """The turn as it ended. A stream that drops is resumed, so a server may restart."""
        try:
            async with self._api.events(self._path, after=None) as events:
                await self._send({"type": "agent.session.input.message", "input": task})
                if turn := await self._follow(events):
                    return turn
        except Unreachable:
            if self._cursor is None:
                raise
        self._heard_at = time.monotonic()
        while self._cursor and time.monotonic() < self._heard_at + _RECONNECT_SECONDS:
            await asyncio.sleep(_PAUSE_SECONDS)
            with suppress(Unreachable):
                async with self._api.events(self._path, self._cursor) as events:
                    if turn := await self._follow(events):
                        return turn
        raise RunError(f"The server at {self._api.url} went silent. The turn may still be running.")

    async def cancel(self) -> None:
        """Waits for the turn to exist, or the cancel could overtake the task."""
        await self._begun.wait()
        await self._send({"type": "agent.session.input.cancel"})

    async def _send(self, event: Json) -> None:
        await self._api.call("POST", self._path, {"events": [event]})

    async def _follow(self, events: AsyncIterator[Json]) -> Json | None:
        async for event in events:
            self._cursor, self._heard_at = event["event_id"], time.monotonic()
            self._begun.set()
            self._show(event)
            if event["type"] in _ENDS:
                turn: Json = event["turn"]
                return turn
        return None
