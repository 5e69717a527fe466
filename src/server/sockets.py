"""WebSockets. A client's JSON events pass the same limits and schemas as a request's body."""

import asyncio
import dataclasses
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

import msgspec
from yarl import URL

from agent_sandbox.handlers.call import Call, Json
from agent_sandbox.handlers.socket import SocketHandler
from agent_sandbox.runtime.domain import json_size
from agent_sandbox.runtime.domain.errors import Refusal
from agent_sandbox.runtime.pacing import large_json
from agent_sandbox.runtime.pacing.slices import paced
from agent_sandbox.server.access import Gate
from agent_sandbox.server.bodies import check_size, checked_json
from agent_sandbox.server.budget import SMALL, Claim
from agent_sandbox.server.errors import HttpError, let_go
from agent_sandbox.server.exchange import Exchange
from agent_sandbox.server.schemas import Schema
from agent_sandbox.server.traffic import Traffic

_NORMAL, _FAILED = 1000, 1011
_CREATE, _CREATED = "response.create", "response.created"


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
        host, port = exchange.scope["server"]
        self.origin = str(URL.build(scheme="http", host=host, port=port))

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
                with Claim(self._exchange.budget) as claim:
                    claim.hold(len(frame))
                    yield frame

    async def send(self, frame: bytes) -> None:
        await _emit(self._exchange, {"type": "websocket.send", "bytes": frame})


class Connection:
    def __init__(
        self, exchange: Exchange, gates: Sequence[Gate], schema: Schema, traffic: Traffic
    ) -> None:
        """Each event passes all of `gates`. The last is that of the work which it starts."""
        self._exchange = exchange
        self._gates = gates
        self._schema = schema
        self._traffic = traffic
        self._events: asyncio.Queue[Json] = asyncio.Queue()
        self._kept = Claim(exchange.budget)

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
            self._kept.hold(0)
            await _emit(self._exchange, {"type": "websocket.close", "code": code})

    async def __aiter__(self) -> AsyncIterator[Json]:
        while True:
            yield await self._events.get()
            self._events.task_done()

    @contextmanager
    def call_for(self, upgrade: Call, event: Json) -> Iterator[Call]:
        with Claim(self._exchange.budget) as claim:
            size = json_size.weight(event)
            yield dataclasses.replace(upgrade, body=event, size=size, count_bytes=claim.add)

    def keeps(self, size: int) -> None:
        self._kept.hold(size)

    async def send(self, event: Json) -> None:
        if event["type"] == _CREATED:
            await self._traffic.synced()
        with Claim(self._exchange.budget) as claim:
            claim.hold(json_size.weight(event))
            if claim.size <= SMALL:
                data: large_json.Data = msgspec.json.encode(event)
            else:
                data = await paced(partial(large_json.encode, event))
            await self._exchange.connection.send_text(data)

    async def refuse(self, refusal: Refusal, event: Json) -> None:
        error = HttpError.of(refusal)
        lane = event.get("stream_id")
        addressed = {"stream_id": lane} if isinstance(lane, str) else {}
        await self.send({"type": "error", "status": error.status, **error.body, **addressed})

    async def slot(self) -> ExitStack:
        gate, identity = self._gates[-1], self._exchange.identity
        with ExitStack() as stack:
            with self._audited(gate):
                stack.enter_context(await gate.slot(identity, self._traffic.admissions))
            stack.enter_context(self._traffic.responding())
            gate.audit(identity, 200, None)
            return stack.pop_all()

    @contextmanager
    def _audited(self, gate: Gate) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            gate.audit(self._exchange.identity, HttpError.of(refusal).status, refusal.code)
            raise

    async def _read(self) -> None:
        while (message := await self._exchange.receive())["type"] == "websocket.receive":
            with Claim(self._exchange.budget) as claim:
                await self._take(
                    message.pop("bytes", None) or message.pop("text", "").encode(), claim
                )

    async def _take(self, data: bytes, claim: Claim) -> None:
        try:
            for gate in self._gates:
                with self._audited(gate):
                    await gate.admit(self._exchange.identity, self._traffic.admissions)
                    check_size(len(data), gate.rule.max_request_bytes)
            claim.request(len(data))
            with self._audited(self._gates[-1]):
                event = await checked_json(data, self._schema, self._traffic.settings.http)
            if event["type"] == _CREATE:
                self._traffic.check_can_run(self._gates[-1].endpoint, event)
        except Refusal as refusal:
            await self.refuse(refusal, _address(data))
            let_go(refusal)
        else:
            self._events.put_nowait(event)
            await self._events.join()


async def _emit(exchange: Exchange, message: Json) -> None:
    with suppress(OSError):  # the client has left, which the reader is about to see
        await exchange.send(message)
