"""uvicorn's connections, with what it lacks: limits on a client that stalls or sends too much."""

import asyncio
import math
import weakref
from time import monotonic
from typing import Any

import msgspec
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import CloseCode, Frame
from websockets.protocol import State

from agent_sandbox.runtime.pacing.slices import SLICE
from agent_sandbox.server.budget import SMALL, Budget, Claim
from agent_sandbox.server.errors import HttpError, new_request_id, shutting_down

LARGEST_HEAD = 128 * 1024


class _Watched(asyncio.Protocol):
    """Notes since when a client has held things up. The server asks once a second, which costs a
    request less than a timer of its own would."""

    transport: asyncio.Transport
    heard_at = math.inf  # of the last bytes, while more are owed
    blocked_at = math.inf  # since when it has taken nothing of what there is to write

    def pause_writing(self) -> None:
        self.blocked_at = monotonic()
        super().pause_writing()

    def resume_writing(self) -> None:
        self.blocked_at = math.inf
        super().resume_writing()


class HttpConnection(_Watched, HttpToolsProtocol):
    """Each request's state has it as `connection`."""

    refusal: HttpError | None = None  # for the request whose body is being read
    _head_bytes: int | None = None  # of a head that has begun and not ended

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self.app_state = {"connection": weakref.proxy(self)}
        self.heard_at = monotonic()
        super().connection_made(transport)

    def data_received(self, data: bytes) -> None:
        self.heard_at = monotonic()
        if self._head_bytes is not None:
            self._head_bytes += len(data)
        super().data_received(data)
        if self._has_large_head:
            message = f"The request's line and headers are larger than {LARGEST_HEAD} bytes."
            self._refuse(HttpError(431, "headers_too_large", message))

    def on_message_begin(self) -> None:
        self.heard_at, self._head_bytes = monotonic(), 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        lines = (len(name) + len(value) + len(": \r\n") for name, value in self.headers)
        self._head_bytes = len(self.url) + sum(lines)  # it may have come in one piece
        if self._has_large_head:
            raise OverflowError  # only an exception stops the parser
        self._head_bytes = None
        super().on_headers_complete()

    def send_400_response(self, msg: str) -> None:
        if not self._has_large_head:
            super().send_400_response(msg)

    def on_message_complete(self) -> None:
        self.heard_at = math.inf
        super().on_message_complete()

    def close_if_stalled(self, seconds: float, *, needs_room: bool) -> None:
        """A reader may pause for as long as nobody needs the memory that it holds."""
        now = monotonic()
        if needs_room and now - self.blocked_at > seconds:
            self.transport.abort()
        elif self.flow.read_paused or self.pipeline:
            self.heard_at = max(self.heard_at, now)  # it is we who keep it waiting
        elif now - self.heard_at > seconds:
            message = f"The request made no progress for {seconds:g} s. Nothing was done."
            self._refuse(HttpError(408, "request_timeout", message))

    def shutdown(self) -> None:
        if self.heard_at < math.inf:
            self._refuse(shutting_down())
        super().shutdown()

    @property
    def _has_large_head(self) -> bool:
        return (self._head_bytes or 0) > LARGEST_HEAD

    def _refuse(self, error: HttpError) -> None:
        """End the connection, with an answer for the request that has not all arrived."""
        self.heard_at, cycle = math.inf, self.cycle
        if cycle and not cycle.response_complete:
            self.refusal, cycle.keep_alive = error, False
            cycle.message_event.set()
            if self._head_bytes is not None:  # of a later request, which is never read
                self.flow.pause_reading()
            return
        if self._head_bytes is not None and not self.transport.is_closing():
            self.transport.write(self._answer(error))
        self.transport.close()

    def _answer(self, error: HttpError) -> bytes:
        body = msgspec.json.encode(error.body)
        headers = error.headers | {
            "content-type": "application/json",
            "content-length": str(len(body)),
            "connection": "close",
            "x-request-id": new_request_id(),
        }
        pairs = [(name.encode(), value.encode()) for name, value in headers.items()]
        lines = [b"%s: %s\r\n" % pair for pair in self.server_state.default_headers + pairs]
        return b"".join([STATUS_LINE[error.status], *lines, b"\r\n", body])


class SocketConnection(_Watched, WebSocketsSansIOProtocol):
    """Counts a message against the budget while it arrives. A socket's state has it as
    `connection`."""

    def __init__(self, budget: Budget, **options: Any) -> None:
        super().__init__(**options)
        self.app_state = {"connection": weakref.proxy(self)}
        self._arriving = Claim(budget)
        self._sending = asyncio.Lock()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._arriving.hold(0)
        self.frames = []
        self.conn.reader.discard()  # it is in a cycle, which would keep half a message

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        size = len(self.conn.reader.buffer) + sum(map(len, self.frames))
        if size != self._arriving.size:
            self.heard_at = monotonic() if size else math.inf
        self._arriving.hold(min(size, self._arriving.size))
        try:
            # Half a message cannot be refused, so one may end, and is then answered with a 503.
            self._arriving.request(size, overdraft=self.config.ws_max_size)
        except HttpError:
            self._fail(CloseCode.TRY_AGAIN_LATER, "The server is overloaded.")

    def handle_text(self, event: Frame) -> None:
        super().handle_text(event)
        event.data = b""  # the parser keeps its last frame, outside the budget

    def handle_bytes(self, event: Frame) -> None:
        super().handle_bytes(event)
        event.data = b""

    def handle_cont(self, event: Frame) -> None:
        """uvicorn would keep each frame, and tiny ones take many times their size."""
        if len(self.frames) == 1:
            self.frames.append(bytearray())  # type: ignore[arg-type]
        if self.frames:
            self.frames[1] += event.data
            event.data = b""
            if event.fin:
                self.send_receive_event_to_app()

    def send_receive_event_to_app(self) -> None:
        if sum(map(len, self.frames)) > SMALL:
            self.curr_msg_data_type = "bytes"  # to decode it here would hold the loop
        super().send_receive_event_to_app()

    async def send_text(self, data: bytes | bytearray) -> None:
        """One message, in a frame for each slice. It is dropped if the client has left."""
        async with self._sending:
            for start in range(0, len(data), SLICE):
                if start:
                    await asyncio.sleep(0)
                await self.writable.wait()
                if self.transport.is_closing() or self.conn.state is not State.OPEN:
                    return
                send = self.conn.send_continuation if start else self.conn.send_text
                send(data[start : start + SLICE], fin=start + SLICE >= len(data))
                self.transport.writelines(self.conn.data_to_send())

    def close_if_stalled(self, seconds: float, *, needs_room: bool) -> None:
        now = monotonic()
        if needs_room and now - self.blocked_at > seconds:
            self.transport.abort()
        elif self.read_paused:
            self.heard_at = max(self.heard_at, now)
        elif now - self.heard_at > seconds:
            self._fail(CloseCode.POLICY_VIOLATION, "The message made no progress.")

    def _fail(self, code: CloseCode, reason: str) -> None:
        self.heard_at = math.inf
        if not self.transport.is_closing():
            self.conn.fail(code, reason)
            self.handle_parser_exception()
