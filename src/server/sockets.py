"""WebSockets. A client's JSON events pass the same limits and schemas as a request's body."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

import msgspec

from agent_sandbox.handlers.call import Call, Json
from agent_sandbox.handlers.socket import SocketHandler
from agent_sandbox.runtime.domain.errors import Refusal
from agent_sandbox.server.access import Gate
from agent_sandbox.server.bodies import check_size, parse_json
from agent_sandbox.server.errors import HttpError
from agent_sandbox.server.exchange import Exchange
from agent_sandbox.server.schemas import Schema
from agent_sandbox.server.settings import HttpConfig

_NORMAL, _FAILED = 1000, 1011


class _Addressed(msgspec.Struct):
    stream_id: str | None = None


def _address(data: bytes) -> Json:
    """The `stream_id` of a refused event. The rest is skipped, as it may be beyond any limit."""
    try:
        return {"stream_id": msgspec.json.decode(data, type=_Addressed).stream_id}
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return {}


class BinaryConnection:
    """For frames that the server passes on unread."""

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange

    async def serve(self, call: Call, handler: SocketHandler) -> None:
        await self._exchange.receive()
        await self._exchange.accept()
        try:
            await handler(call, self)
        finally:
            await _emit(self._exchange, {"type": "websocket.close", "code": _NORMAL})

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while (message := await self._exchange.receive())["type"] == "websocket.receive":
            if frame := message.get("bytes"):
                yield frame

    async def send(self, frame: bytes) -> None:
        await _emit(self._exchange, {"type": "websocket.send", "bytes": frame})


class Connection:
    def __init__(
        self, exchange: Exchange, gates: Sequence[Gate], schema: Schema, http: HttpConfig
    ) -> None:
        """Each event passes all of `gates`. The last is that of the work which it starts."""
        self._exchange = exchange
        self._gates = gates
        self._schema = schema
        self._http = http
        self._events: asyncio.Queue[Json] = asyncio.Queue(1)

    async def serve(self, call: Call, handler: SocketHandler) -> None:
        """Until the handler returns or the connection closes, as uvicorn's shutdown also does."""
        await self._exchange.receive()
        await self._exchange.accept()
        code = _FAILED
        try:
            async with asyncio.TaskGroup() as tasks:
                conversing = tasks.create_task(handler(call, self))
                reading = tasks.create_task(self._read())
                conversing.add_done_callback(lambda _: reading.cancel())
                reading.add_done_callback(lambda _: conversing.cancel())
            code = _NORMAL
        finally:
            await _emit(self._exchange, {"type": "websocket.close", "code": code})

    async def __aiter__(self) -> AsyncIterator[Json]:
        while True:
            yield await self._events.get()

    async def send(self, event: Json) -> None:
        await _emit(
            self._exchange, {"type": "websocket.send", "text": msgspec.json.encode(event).decode()}
        )

    async def refuse(self, refusal: Refusal, event: Json) -> None:
        error = HttpError.of(refusal)
        lane = event.get("stream_id")
        addressed = {"stream_id": lane} if isinstance(lane, str) else {}
        await self.send({"type": "error", "status": error.status, **error.body, **addressed})

    @contextmanager
    def slot(self) -> Iterator[None]:
        with ExitStack() as stack:
            with self._audited(self._gates[-1]):
                stack.enter_context(self._gates[-1].slot(self._exchange.identity))
            self._gates[-1].audit(self._exchange.identity, 200, None)
            yield

    @contextmanager
    def _audited(self, gate: Gate) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            gate.audit(self._exchange.identity, HttpError.of(refusal).status, refusal.code)
            raise

    async def _read(self) -> None:
        while (message := await self._exchange.receive())["type"] == "websocket.receive":
            data = message.get("bytes") or (message.get("text") or "").encode()
            try:
                for gate in self._gates:
                    with self._audited(gate):
                        gate.admit(self._exchange.identity)
                        check_size(len(data), gate.rule.max_request_bytes)
                with self._audited(self._gates[-1]):
                    event = parse_json(data, self._http)
                    self._schema.check(event)
            except Refusal as refusal:
                await self.refuse(refusal, _address(data))
            else:
                await self._events.put(event)


async def _emit(exchange: Exchange, message: Json) -> None:
    with suppress(OSError):  # the client has left, which the reader is about to see
        await exchange.send(message)
