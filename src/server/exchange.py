"""One request and its answer, over ASGI."""

import asyncio
import select
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Iterator, Mapping
from functools import partial
from time import perf_counter
from types import TracebackType

import msgspec
from starlette.requests import ClientDisconnect
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from agent_sandbox.handlers.call import Frame, Json, Stream
from agent_sandbox.runtime.domain import json_size
from agent_sandbox.runtime.pacing import large_json
from agent_sandbox.runtime.pacing.slices import SLICE, paced, recut
from agent_sandbox.server.access import NOBODY
from agent_sandbox.server.budget import SMALL, Budget, Claim
from agent_sandbox.server.errors import HttpError, new_request_id

LOCAL_MARK = {"x-agent-sandbox-local": "1"}

# An answer that was made this quickly is quick to encode too, and to weigh it would take longer.
_QUICK_SECONDS = 0.002

# A blank line after the comment would crash the Python SDK once a frame has carried an id.
_KEEPALIVE = b": keep-alive\n"
_STREAM_HEADERS = {
    "content-type": "text/event-stream; charset=utf-8",
    "cache-control": "no-cache",
    "x-accel-buffering": "no",
}


class Exchange:
    def __init__(self, scope: Scope, receive: Receive, send: Send, budget: Budget) -> None:
        self.id = new_request_id()
        self.started = perf_counter()
        self.budget = budget
        self.connection = scope["state"]["connection"]
        self.scope = scope
        self.receive = receive
        self.send = send
        self.headers = {k.decode("latin-1"): v.decode("latin-1") for k, v in scope["headers"]}
        self.is_upgrade: bool = scope["type"] == "websocket"
        self.identity = NOBODY
        self.status = 0  # until the answer starts
        self.error_code: str | None = None
        self.only_reads: bool = scope["method"] == "GET"
        self._is_mid_frame = False

    def has_left(self) -> bool:
        """Whether the client has closed the connection, even if the loop has not yet seen that."""
        transport: asyncio.Transport = self.connection.transport
        if transport.is_closing():
            return True
        poll = select.poll()
        poll.register(transport.get_extra_info("socket").fileno(), getattr(select, "POLLRDHUP", 0))
        return bool(poll.poll(0))

    async def reply(
        self, body: Json, status: int = 200, headers: Mapping[str, str] | None = None
    ) -> None:
        headers = {"content-type": "application/json", **(headers or {})}
        data: large_json.Data = b""
        is_quick = perf_counter() - self.started < _QUICK_SECONDS
        if is_quick or (size := json_size.weight(body)) <= SMALL:
            data = msgspec.json.encode(body)
            if (size := len(data)) <= SMALL:
                await self._start(status, {**headers, "content-length": str(size)})
                await self._write(data, more=False)
                return
        with self._claim(size) as claim:
            data = data or await paced(partial(large_json.encode, body))
            claim.hold(len(data))
            await self._start(status, {**headers, "content-length": str(len(data))})
            await self._write_in_slices([data], more=False)

    async def refuse(self, error: HttpError) -> None:
        """An answer that has begun is cut off, which tells the client that it broke."""
        self.error_code = error.code
        if not self.status:
            await self.reply(error.body, error.status, error.headers)
        elif not self.is_upgrade:
            await self._cut()

    async def respond(self, response: Response) -> None:
        data = getattr(response, "body", b"")  # one that reads a file as it goes has none
        # Such a one holds a slice that waits for the client, and the next.
        with self._claim(2 * SLICE if isinstance(response, StreamingResponse) else len(data)):
            if len(data) > SMALL:
                await self._start(response.status_code, response.headers)
                await self._write_in_slices([data], more=False)
            else:
                self.status = response.status_code
                response.raw_headers += self._encoded({})
                await response(self.scope, self.receive, self.send)

    async def accept(self) -> None:
        self.status = 101
        await self.send({"type": "websocket.accept", "headers": self._encoded({})})

    async def stream(
        self, stream: Stream, keepalive: float, synced: Callable[[], Awaitable[None]]
    ) -> None:
        """All but the end, which `end_stream` sends also after an interruption."""
        pulse = asyncio.create_task(self._pulse(keepalive))
        try:
            if not self.only_reads:
                await synced()
            await self._start(200, {**_STREAM_HEADERS, **(stream.headers or {})})
            async for batch in stream.batches:
                if batch:
                    await self._write_frames(batch)
            if stream.says_done:
                await self._write(b"data: [DONE]\n\n")
        finally:
            pulse.cancel()
            try:
                if isinstance(stream.batches, AsyncGenerator):
                    await stream.batches.aclose()
            finally:
                if stream.on_close:
                    stream.on_close()

    async def end_stream(self) -> None:
        await (self._cut() if self._is_mid_frame else self._write(b"", more=False))

    def _claim(self, size: int) -> Claim:
        """Only a read can still be refused."""
        claim = Claim(self.budget)
        (claim.request if self.only_reads else claim.hold)(size)
        return claim

    async def _write_frames(self, frames: list[Frame]) -> None:
        size = json_size.weight([frame.data for frame in frames])
        with self._claim(size):
            if size <= SMALL:
                await self._write(b"".join(map(_framed, frames)))
            else:
                self._is_mid_frame = True
                await self._write_in_slices(_framed_in_pieces(frames), more=True)
                self._is_mid_frame = False

    async def _write_in_slices(
        self, pieces: Iterable[large_json.Piece | bytearray], *, more: bool
    ) -> None:
        """Returns once the client has taken nearly all, since each write waits for the last."""
        for data in recut(pieces):
            await self._write(data)
            await asyncio.sleep(0)
        await self._write(b"", more=more)

    async def _cut(self) -> None:
        self.connection.transport.abort()
        while (await self.receive())["type"] != "http.disconnect":
            pass  # uvicorn would log an unfinished answer as our fault

    async def _pulse(self, interval: float) -> None:
        while True:
            await asyncio.sleep(interval)
            if self.status and not (self._is_mid_frame or self.connection.flow.write_paused):
                await self._write(_KEEPALIVE)

    async def _start(self, status: int, headers: Mapping[str, str]) -> None:
        self.status = status
        kind = "http.response.start"
        if self.is_upgrade:  # uvicorn 0.58 leaves its default headers off a refused upgrade
            kind, headers = f"websocket.{kind}", {**headers, **LOCAL_MARK}
        await self.send({"type": kind, "status": status, "headers": self._encoded(headers)})

    async def _write(self, data: bytes, *, more: bool = True) -> None:
        kind = "websocket.http.response.body" if self.is_upgrade else "http.response.body"
        await self.send({"type": kind, "body": data, "more_body": more})

    def _encoded(self, headers: Mapping[str, str]) -> list[tuple[bytes, bytes]]:
        pairs = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
        return [*pairs, (b"x-request-id", self.id.encode())]


def _framed(frame: Frame) -> bytes:
    return b"%s%s\n\n" % (_head(frame), msgspec.json.encode(frame.data))


def _framed_in_pieces(frames: list[Frame]) -> Iterator[large_json.Piece]:
    for frame in frames:
        yield _head(frame)
        yield from large_json.pieces(frame.data)
        yield b"\n\n"


def _head(frame: Frame) -> bytes:
    number = b"" if frame.id is None else b"id: %d\n" % frame.id
    name = b"event: %s\n" % frame.data["type"].encode() if "type" in frame.data else b""
    return b"%s%sdata: " % (number, name)


class DisconnectWatch:
    """Cancels the work inside it when the client leaves, which raises `ClientDisconnect`, or when
    `interrupt` is called, after which the code that follows it goes on."""

    def __init__(self, exchange: Exchange, active: set["DisconnectWatch"]) -> None:
        self.exchange = exchange
        self._active = active
        self._deadline = asyncio.timeout(None)
        self._client_left = False

    async def __aenter__(self) -> "DisconnectWatch":
        await self._deadline.__aenter__()
        self._active.add(self)
        # Most handlers never wait, and so end before they have cost a task.
        self._watch: asyncio.Handle | asyncio.Task[None]
        self._watch = asyncio.get_running_loop().call_soon(self._start_watching)
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool:
        self._watch.cancel()
        self._active.discard(self)
        try:
            await self._deadline.__aexit__(kind, error, traceback)
        except TimeoutError:
            if self._client_left:
                raise ClientDisconnect from None
            return True
        return False

    def interrupt(self, delay: float = 0) -> None:
        if not self._deadline.expired():
            self._deadline.reschedule(asyncio.get_running_loop().time() + delay)

    def _start_watching(self) -> None:
        self._watch = asyncio.create_task(self._await_departure())

    async def _await_departure(self) -> None:
        while (await self.exchange.receive())["type"] != "http.disconnect":
            pass
        self._client_left = True
        self.interrupt()
