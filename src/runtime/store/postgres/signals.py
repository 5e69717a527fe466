"""Signals between servers, by LISTEN and NOTIFY.

They are sent after a commit and not in it: PostgreSQL commits transactions that notify one at a
time, so those would share no flush. Signals that come during one send share the next.
"""

# mypy: disable-error-code="import-untyped"

import asyncio
from collections.abc import Callable
from contextlib import suppress

import asyncpg

from agent_sandbox.runtime.store.postgres.connections import (
    ASK_AGAIN_SECONDS,
    CONNECT_SECONDS,
    OUTAGES,
    connected,
)

GAP = "gap"
"""The topic that says that any signal may have been lost."""

_MOST_BYTES = 7900  # PostgreSQL's limit is 8,000
_QUIET_SECONDS = 5  # after which the connection is tested


class Signals:
    def __init__(self, url: str, hear: Callable[[str, str], None]) -> None:
        self.is_listening = asyncio.Event()
        self._url = url
        self._hear = hear
        self._unsent: dict[str, None] = {}
        self._news = asyncio.Event()
        self._is_alone = False
        self._emptied = asyncio.Event()

    def send(self, topic: str, key: str = "") -> None:
        if self.is_listening.is_set() and not self._is_alone:
            self._unsent[f"{topic} {key}"] = None
            self._emptied.clear()
            self._news.set()

    def note_company(self, has_company: bool) -> None:
        """A server that is alone sends nothing."""
        was_alone, self._is_alone = self._is_alone, not has_company
        if was_alone and has_company:
            self.send(GAP)

    async def sent(self) -> None:
        await self._emptied.wait()

    async def run(self) -> None:
        while True:
            with suppress(*OUTAGES, asyncpg.PostgresError):
                async with connected(self._url) as connection:
                    await self._serve(connection)
            self.is_listening.clear()
            self._unsent.clear()
            self._emptied.set()
            await asyncio.sleep(ASK_AGAIN_SECONDS)

    async def _serve(self, connection: asyncpg.Connection) -> None:
        async with asyncio.timeout(CONNECT_SECONDS):
            channel = await connection.fetchval("SELECT 'abx_' || md5(current_schema())")
            await connection.add_listener(channel, self._receive)
        connection.add_termination_listener(lambda _: self._news.set())
        self.is_listening.set()
        self._is_alone = False
        self.send(GAP)
        self._hear(GAP, "")
        while True:
            quiet = asyncio.get_running_loop().call_later(_QUIET_SECONDS, self._news.set)
            await self._news.wait()
            quiet.cancel()
            payload = self._take()
            query = ("SELECT pg_notify($1, $2)", channel, payload) if payload else ("SELECT 1",)
            await connection.execute(*query, timeout=CONNECT_SECONDS)
            if not self._unsent:
                self._emptied.set()

    def _take(self) -> str:
        lines, room = [], _MOST_BYTES
        for line in self._unsent:
            if (room := room - len(line.encode()) - 1) < 0:
                break
            lines.append(line)
        for line in lines:
            del self._unsent[line]
        if not self._unsent:
            self._news.clear()
        return "\n".join(lines)

    def _receive(self, connection: asyncpg.Connection, sender: int, _: str, payload: str) -> None:
        if not connection.is_closed() and sender != connection.get_server_pid():
            self.note_company(True)
            for line in payload.split("\n"):
                topic, _, key = line.partition(" ")
                self._hear(topic, key)
