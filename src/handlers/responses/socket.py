"""Responses over a WebSocket: lanes of `response.create`, and `response.steer`."""

import asyncio
from collections import deque
from contextlib import aclosing

from msgspec.structs import replace

from agent_sandbox.handlers.call import Call, Json, Reply
from agent_sandbox.handlers.responses.events import event_object, response_events
from agent_sandbox.handlers.responses.items import read_inputs
from agent_sandbox.handlers.responses.requests import read_request
from agent_sandbox.handlers.socket import Socket
from agent_sandbox.runtime.domain import json_size
from agent_sandbox.runtime.domain.errors import Invalid, NotFound, Overloaded, Refusal
from agent_sandbox.runtime.responses.continuation import PREVIOUS
from agent_sandbox.runtime.responses.disconnects import Client
from agent_sandbox.runtime.responses.records import Response
from agent_sandbox.runtime.responses.steering import (
    Leftovers,
    Run,
    Steer,
    Steering,
    SteerRefused,
    check_room,
)
from agent_sandbox.runtime.responses.unstored import Unstored


async def agents_responses_connect(call: Call) -> Reply:
    message = "This route is a WebSocket. Send an upgrade, as `responses.connect()` does."
    raise Invalid("agents.websocket_upgrade_required", message)


async def agents_responses_connect_socket(call: Call, socket: Socket) -> None:
    unstored = Unstored(call.runtime.config, call.runtime.responses)
    async with unstored, asyncio.TaskGroup() as tasks:
        connection = _Connection(call, socket, tasks, unstored)
        async for event in socket:
            if event["type"] == "response.create":
                await connection.create(event)
            else:
                await connection.steer(event)
            del event  # or an idle connection would keep its last one


class _Connection:
    def __init__(
        self, call: Call, socket: Socket, tasks: asyncio.TaskGroup, unstored: Unstored
    ) -> None:
        self._unstored = unstored
        self._call = call
        self._socket = socket
        self._tasks = tasks
        self._responses = call.runtime.responses
        self._steering = Steering(call.runtime.config, self._responses, call.owner)
        self._lanes: dict[str | None, deque[tuple[Json, int]]] = {}  # events, with their sizes

    async def create(self, event: Json) -> None:
        try:
            check_room(self._call.runtime.config, self._sizes())
        except Overloaded as refusal:
            await self._socket.refuse(refusal, event)
            return
        if (lane := event.get("stream_id")) not in self._lanes:
            self._lanes[lane] = deque()
            self._tasks.create_task(self._serve(lane))
        self._lanes[lane].append((event, json_size.weight(event)))
        self._socket.keeps(sum(self._sizes()))

    async def steer(self, event: Json) -> None:
        steer = Steer(event["previous_response_id"], event["input"], json_size.weight(event))
        try:
            if extra := sorted(event.keys() - {"type", "previous_response_id", "input"}):
                raise SteerRefused("invalid_input", f"Steering takes no {extra[0]}, only input.")
            with self._socket.call_for(self._call, event) as call:
                steer.inputs = await read_inputs(call, event["input"])
            run = await self._steering.accept(steer)
        except SteerRefused as refusal:
            await self._fail(self._steering.run_for(steer), steer, refusal)
        except Refusal as refusal:
            invalid = SteerRefused("invalid_input", refusal.message)
            await self._fail(self._steering.run_for(steer), steer, invalid)
        else:
            await self._tell(run, "accepted", steer=_reference(steer))
            await self._steering.offer(run, steer)

    async def _serve(self, lane: str | None) -> None:
        events = self._lanes[lane]
        while events:
            event, _ = events[0]
            try:
                with await self._socket.slot(), self._socket.call_for(self._call, event) as call:
                    await self._respond(lane, call)
            except Refusal as refusal:
                await self._socket.refuse(refusal, event)
            events.popleft()
            self._socket.keeps(sum(self._sizes()))
        del self._lanes[lane]

    def _sizes(self) -> list[int]:
        return [size for events in self._lanes.values() for _, size in events]

    async def _respond(self, lane: str | None, call: Call) -> None:
        await self._responses.settled(self._call.owner)
        with self._responses.client(self._call.has_left) as client:
            response = await self._start(lane, call, client)
            with self._steering.running(lane, client, response) as run:
                try:
                    leftovers = None
                    while leftovers is None:
                        await self._stream(run)
                        self._unstored.keep(lane, run.response)
                        leftovers = await self._steering.advance(run)
                except NotFound:
                    message = "The response was deleted."
                    await self._report(run, self._steering.stop(run, "response_not_found", message))
                    raise
        await self._report(run, leftovers)

    async def _start(self, lane: str | None, call: Call, client: Client) -> Response:
        previous_id = call.body.get("previous_response_id")
        try:
            request = await read_request(call, self._unstored.take(lane, previous_id))
            return await self._steering.create(request, client)
        except Refusal as refusal:
            self._unstored.drop(lane)
            missing = isinstance(refusal, NotFound) and refusal.param == PREVIOUS
            if missing and self._unstored.enabled:
                raise Invalid("previous_response_not_found", refusal.message, PREVIOUS) from None
            raise

    async def _stream(self, run: Run) -> None:
        live = replace(run.response, ending=None)  # even if it has ended before its turn came here
        async with aclosing(response_events(self._call.runtime, live)) as batches:
            async for events in batches:
                for event in events:
                    run.sequence_number = event["sequence_number"]
                    await self._send(run, event)

    async def _report(self, run: Run, leftovers: Leftovers) -> None:
        required = [
            {"type": "mcp_approval_response", "approval_request_id": call.call_id}
            if call.label
            else {"type": "function_call_output", "call_id": call.call_id, "name": call.name}
            for call in run.response.calls
        ]
        waits = {"reason": "waiting_for_required_input", "required_input": required}
        for steer in leftovers.steers:
            if leftovers.refusal:
                await self._fail(run, steer, leftovers.refusal)
            else:
                await self._tell(run, "pending", steer=_reference(steer), **waits)

    async def _fail(self, run: Run | None, steer: Steer, refusal: SteerRefused) -> None:
        error = {"type": "invalid_request_error", "code": refusal.code, "message": refusal.message}
        await self._tell(
            run, "failed", steer=_reference(steer) | {"input": steer.sent}, error=error
        )

    async def _tell(self, run: Run | None, name: str, **fields: object) -> None:
        """News of steering takes no number of its own, so that a replay numbers alike."""
        number = run.sequence_number if run else 0
        queued = name == "pending" or (name == "accepted" and not self._steering.joins)
        event = event_object(f"steer.{name}", number, fields, "queued_steer" if queued else None)
        await self._send(run, event)

    async def _send(self, run: Run | None, event: Json) -> None:
        await self._socket.send(event | {"stream_id": run.lane} if run and run.lane else event)


def _reference(steer: Steer) -> Json:
    target = {"previous_response_id": steer.target_id}
    return target | {"id": steer.id} if steer.id else target
