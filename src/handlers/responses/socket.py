"""Responses over a WebSocket: lanes of `response.create`, and `response.steer`."""

import asyncio
import dataclasses
from collections import deque
from contextlib import ExitStack, aclosing, suppress
from dataclasses import dataclass, field
from itertools import chain, takewhile

import msgspec
from msgspec.structs import replace

from agent_sandbox.handlers.call import Call, Json, Reply
from agent_sandbox.handlers.responses.events import event_object, response_events
from agent_sandbox.handlers.responses.items import read_inputs
from agent_sandbox.handlers.responses.requests import read_request
from agent_sandbox.handlers.socket import Socket
from agent_sandbox.runtime.domain.config import MIB, Feature
from agent_sandbox.runtime.domain.content import FunctionResult
from agent_sandbox.runtime.domain.errors import Invalid, NotFound, Overloaded, Refusal
from agent_sandbox.runtime.domain.ids import new_id
from agent_sandbox.runtime.responses.records import InputItem, Request, Response

WAITING_BYTES = 64 * MIB
"""Unlike a session's queue, a connection's is held in memory."""


async def agents_responses_connect(call: Call) -> Reply:
    message = "This route is a WebSocket. Send an upgrade, as `responses.connect()` does."
    raise Invalid("agents.websocket_upgrade_required", message)


async def agents_responses_connect_socket(call: Call, socket: Socket) -> None:
    async with asyncio.TaskGroup() as tasks:
        connection = _Connection(call, socket, tasks)
        async for event in socket:
            if event["type"] == "response.create":
                await connection.create(event)
            else:
                await connection.steer(event)


@dataclass(slots=True, eq=False)
class _Steer:
    event: Json
    size: int
    inputs: tuple[InputItem, ...] = ()
    id: str | None = None  # once it is accepted
    offer_id: str | None = None  # once it is offered to the turn

    @property
    def reference(self) -> Json:
        target = {"previous_response_id": self.event["previous_response_id"]}
        return target | {"id": self.id} if self.id else target


@dataclass(slots=True, eq=False)
class _Run:
    """A response that the client asked for, and the successors that steering gives it."""

    lane: str | None
    response: Response
    steers: list[_Steer] = field(default_factory=list)
    sequence_number: int = 0


class _Connection:
    def __init__(self, call: Call, socket: Socket, tasks: asyncio.TaskGroup) -> None:
        self._call = call
        self._socket = socket
        self._tasks = tasks
        self._responses = call.runtime.responses
        self._joins = Feature.STEERING in call.runtime.config.features
        self._limit = call.runtime.config.max_queued_inputs
        self._lanes: dict[str | None, deque[tuple[Json, int]]] = {}  # events, with their sizes
        self._runs: dict[str, _Run] = {}  # under the id of each of their responses
        self._pending: dict[str, list[_Steer]] = {}  # for responses that await function results

    async def create(self, event: Json) -> None:
        lane, size = event.get("stream_id"), len(msgspec.json.encode(event))
        if self._is_full([held for events in self._lanes.values() for _, held in events]):
            await self._socket.refuse(self._too_many(), event)
        elif lane in self._lanes:
            self._lanes[lane].append((event, size))
        else:
            self._lanes[lane] = deque([(event, size)])
            self._tasks.create_task(self._serve(lane))

    async def steer(self, event: Json) -> None:
        steer = _Steer(event, len(msgspec.json.encode(event)))
        run = self._runs.get(event["previous_response_id"])
        if run is None:
            await self._fail(None, steer, *self._why_inactive(event["previous_response_id"]))
            return
        if self._is_full([each.size for each in chain(run.steers, *self._pending.values())]):
            await self._fail(run, steer, "too_many_pending_steers", self._too_many().message)
            return
        try:
            steer.inputs = read_inputs(self._call, event["input"])
        except Refusal as refusal:
            await self._fail(run, steer, "invalid_input", refusal.message)
            return
        steer.id = new_id("steer_")
        run.steers.append(steer)
        await self._tell(run, "accepted", steer=steer.reference)
        if self._joins and steer in run.steers:
            with suppress(Refusal):  # it stays queued
                steer.offer_id = self._responses.steer(run.response, steer.inputs)

    async def _serve(self, lane: str | None) -> None:
        events = self._lanes[lane]
        while events:
            event, _ = events[0]
            try:
                with self._socket.slot():
                    await self._responses.settled(self._call.owner)
                    await self._relay(_Run(lane, self._start(event)))
            except Refusal as refusal:
                await self._socket.refuse(refusal, event)
            events.popleft()
        del self._lanes[lane]

    def _start(self, event: Json) -> Response:
        """Pending steering goes first, but nothing may stand between a call and its result."""
        request = read_request(dataclasses.replace(self._call, body=event))
        parent = request.previous_id or ""
        if steers := self._pending.get(parent):
            results = list(
                takewhile(lambda item: isinstance(item.content, FunctionResult), request.inputs)
            )
            inputs = (*results, *_inputs(steers), *request.inputs[len(results) :])
            request = replace(request, inputs=inputs, steering="queued")
        response = self._responses.start(request)
        self._pending.pop(parent, None)
        return response

    async def _relay(self, run: _Run) -> None:
        with ExitStack() as stack:
            response: Response | None = run.response
            while response:
                run.response = response
                stack.enter_context(self._responses.attended(response))
                self._runs[response.id] = run
                stack.callback(self._runs.pop, response.id)
                await self._stream(run)
                response = await self._successor(run)

    async def _stream(self, run: _Run) -> None:
        live = replace(run.response, ending=None)  # even if it has ended before its turn came here
        try:
            async with aclosing(response_events(self._call.runtime, live)) as batches:
                async for events in batches:
                    for event in events:
                        run.sequence_number = event["sequence_number"]
                        await self._send(run, event)
            run.response = self._responses.made(self._call.owner, run.response.id)
        except NotFound:
            await self._give_back(run, "response_not_found", "The response was deleted.")
            raise

    async def _successor(self, run: _Run) -> Response | None:
        ended = run.response
        if ended.successor_id:
            successor = self._responses.made(ended.owner, ended.successor_id)
            run.steers = [steer for steer in run.steers if steer.offer_id != successor.steer_id]
            return successor
        if ended.ending != "completed":
            await self._give_back(run, "response_not_active", f"The response {ended.ending}.")
        elif ended.calls:
            await self._keep_pending(run)
        elif run.steers:
            request = Request(
                owner=ended.owner,
                settings=ended.settings,
                inputs=_inputs(run.steers),
                previous=ended,
                previous_id=ended.id,
                steering="queued",
            )
            try:
                successor = self._responses.start(request)
            except Refusal as refusal:
                await self._give_back(run, "successor_creation_failed", refusal.message)
            else:
                run.steers = []
                return successor
        return None

    async def _keep_pending(self, run: _Run) -> None:
        if not run.response.settings.stored:
            message = "The response awaits function results, and is not stored to be continued."
            await self._give_back(run, "successor_creation_failed", message)
        required = [
            {"type": "function_call_output", "call_id": call.call_id, "name": call.name}
            for call in run.response.calls
        ]
        while run.steers:
            steer = run.steers.pop(0)
            self._pending.setdefault(run.response.id, []).append(steer)
            reason = "waiting_for_required_input"
            await self._tell(
                run, "pending", steer=steer.reference, reason=reason, required_input=required
            )

    async def _give_back(self, run: _Run, code: str, message: str) -> None:
        while run.steers:
            await self._fail(run, run.steers.pop(0), code, message)

    async def _fail(self, run: _Run | None, steer: _Steer, code: str, message: str) -> None:
        returned = steer.reference | {"input": steer.event["input"]}
        error = {"type": "invalid_request_error", "code": code, "message": message}
        await self._tell(run, "failed", steer=returned, error=error)

    async def _tell(self, run: _Run | None, name: str, **fields: object) -> None:
        """News of steering takes no number of its own, so that a replay numbers alike."""
        number = run.sequence_number if run else 0
        queued = name == "pending" or (name == "accepted" and not self._joins)
        event = event_object(f"steer.{name}", number, fields, "queued_steer" if queued else None)
        await self._send(run, event)

    async def _send(self, run: _Run | None, event: Json) -> None:
        await self._socket.send(event | {"stream_id": run.lane} if run and run.lane else event)

    def _why_inactive(self, id: str) -> tuple[str, str]:
        with suppress(NotFound):
            if self._responses.get(self._call.owner, id).ending:
                return "response_already_completed", "The response has already ended."
        return "response_not_found", "No such response is running on this connection."

    def _is_full(self, sizes: list[int]) -> bool:
        return len(sizes) >= self._limit or sum(sizes) >= WAITING_BYTES

    def _too_many(self) -> Overloaded:
        message = (
            f"The connection has {self._limit} inputs waiting (ABX_AGENTS_MAX_QUEUED_INPUTS), "
            f"or {WAITING_BYTES // MIB} MiB of them."
        )
        return Overloaded("agents.too_many_queued_inputs", message)


def _inputs(steers: list[_Steer]) -> tuple[InputItem, ...]:
    return tuple(item for steer in steers for item in steer.inputs)
