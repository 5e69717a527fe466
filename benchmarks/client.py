"""The API over bare sockets. Like the direct clients, it only reads lines and parses their JSON."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from time import perf_counter
from typing import Any, Self

import msgspec

from benchmarks.model import MODEL, check_answer

Json = dict[str, Any]

SESSIONS = "/v1/agents/sessions"
DELTA = "agent.session.turn.output_text.delta"
_LENGTH = re.compile(rb"content-length: (\d+)")


class Connection:
    """HTTP/1.1, kept alive. Any answer but a success is an error."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    @classmethod
    async def open(cls, port: int) -> Self:
        return cls(*await asyncio.open_connection("127.0.0.1", port))

    def close(self) -> None:
        self._writer.close()

    async def call(self, method: str, path: str, body: Json | None = None) -> bytes:
        """The answer's body. That of a stream is left for `events`."""
        data = b"" if body is None else msgspec.json.encode(body)
        self._writer.write(
            f"{method} {path} HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n"
            f"content-length: {len(data)}\r\n\r\n".encode()
            + data
        )
        head = await self._reader.readuntil(b"\r\n\r\n")
        length = _LENGTH.search(head)
        answer = await self._reader.readexactly(int(length[1])) if length else b""
        if not head.startswith(b"HTTP/1.1 2"):
            raise RuntimeError(f"{method} {path} was refused: {answer.decode()}")
        return answer

    async def events(self) -> AsyncIterator[Json]:
        text = bytearray()
        while size := int(await self._reader.readline(), 16):
            text += (await self._reader.readexactly(size + 2))[:-2]
            if text.endswith(b"\n"):  # a large event takes many chunks
                for line in text.splitlines():
                    if line.startswith(b"data: "):
                        yield msgspec.json.decode(line[6:])
                text.clear()
        await self._reader.readline()


@dataclass(frozen=True)
class Turn:
    session_id: str
    completed_at: float
    deltas: list[str]


class Client:
    """One connection for requests, and one for streams."""

    def __init__(self, requests: Connection, streams: Connection) -> None:
        self.call = requests.call
        self._streams = streams

    async def create(self, adapter: str = "codex") -> str:
        return msgspec.json.decode(await self.call("POST", SESSIONS, _session(adapter)))["id"]

    async def delete(self, session_id: str) -> None:
        await self.call("DELETE", f"{SESSIONS}/{session_id}")

    async def first_turn(self, adapter: str, prompt: str, **fields: object) -> tuple[str, float]:
        """The new session's id, and the seconds from asking for it to the end of its turn."""
        started = perf_counter()
        await self._streams.call(
            "POST", SESSIONS, _session(adapter) | {"input": prompt, "stream": True} | fields
        )
        turn = await _heard(self._streams.events())
        check_answer(prompt, turn.deltas)
        return turn.session_id, turn.completed_at - started

    async def turn(self, session_id: str, prompt: str, *, checked: bool = True) -> float:
        """The seconds from posting the input to seeing `turn.completed`."""
        await self.listen(session_id)
        started = perf_counter()
        turn = await _heard(await self.post(session_id, prompt))
        if checked:
            check_answer(prompt, turn.deltas)
        return turn.completed_at - started

    async def answer(self, session_id: str, prompt: str) -> str:
        await self.listen(session_id)
        return "".join((await _heard(await self.post(session_id, prompt))).deltas)

    async def listen(self, session_id: str) -> None:
        await self._streams.call("GET", f"{SESSIONS}/{session_id}/events")

    async def post(self, session_id: str, prompt: str) -> AsyncIterator[Json]:
        """The turn's events, on the stream that `listen` opened."""
        message = {"type": "agent.session.input.message", "input": prompt}
        await self.call("POST", f"{SESSIONS}/{session_id}/events", {"events": [message]})
        return self._streams.events()


@asynccontextmanager
async def connected(port: int) -> AsyncIterator[Client]:
    with closing(await Connection.open(port)) as one, closing(await Connection.open(port)) as other:
        yield Client(one, other)


def _session(adapter: str) -> Json:
    return {"adapter": adapter, "agent": {"model": MODEL}}


async def _heard(events: AsyncIterator[Json]) -> Turn:
    turn, deltas, error = None, [], None
    async for event in events:
        if event["type"] == DELTA:
            deltas.append(event["delta"])
        elif event["type"] == "agent.session.turn.completed":
            turn = Turn(event["session_id"], perf_counter(), deltas)
        elif event["type"] == "error":
            error = event["error"]["message"]
    if turn is None:
        raise RuntimeError(f"A turn did not complete: {error}")
    return turn
