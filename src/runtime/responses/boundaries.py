"""Ends a response: when its turn ends, stops for function results, or takes in steering."""

import asyncio
import logging
import time
from collections.abc import Callable
from functools import partial
from weakref import WeakValueDictionary

from msgspec.structs import astuple, replace

from agent_sandbox.runtime.domain.content import Message, Usage
from agent_sandbox.runtime.domain.events import Event, ItemAdded, SessionChanged, TurnChanged
from agent_sandbox.runtime.domain.records import Input, Session, Turn
from agent_sandbox.runtime.engine.transaction import SessionStore
from agent_sandbox.runtime.responses.records import InputItem, Response, ResponseTable
from agent_sandbox.runtime.store.database import StorageError
from agent_sandbox.runtime.store.retries import STORAGE_RETRY_SECONDS

log = logging.getLogger(__name__)

GATHER_SECONDS = 0.02
"""A CLI makes parallel calls one by one. A call that is later still goes in the next response."""


class Boundaries:
    def __init__(
        self, books: SessionStore, table: ResponseTable, on_end: Callable[[str], None]
    ) -> None:
        """`on_end` is given the session's id."""
        self._books = books
        self._table = table
        self._on_end = on_end
        self._endings: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        self._gathering: dict[str, asyncio.TimerHandle] = {}
        self._steers: dict[str, dict[str, tuple[InputItem, ...]]] = {}
        books.journal.observe(self._observe)

    def close(self) -> None:
        for timer in self._gathering.values():
            timer.cancel()

    async def ended(self, response: Response) -> Response:
        while not (response := self._table.current(response)).ending:
            await self._endings.setdefault(response.id, asyncio.Event()).wait()
        return response

    def expect(self, steer: Input, inputs: tuple[InputItem, ...]) -> None:
        """If the CLI takes this steering, a successor with these inputs begins there."""
        self._steers.setdefault(steer.session_id, {})[steer.id] = inputs

    def pause(self, session_id: str) -> None:
        """End the session's response with the calls that its turn is waiting for."""
        self._gathering.pop(session_id, None)
        try:
            with self._books.database.transaction():
                session = self._books.records.sessions.find(id=session_id)
                response = self._table.unfinished(session_id)
                if session and response and (required := session.state.required_calls):
                    # Readers of the journal need an event by which to notice the end.
                    self._books.journal.append(session, SessionChanged(session.state))
                    self._gathering.pop(session_id).cancel()
                    calls = tuple(each.call for each in required)
                    self._end(replace(response, ending="completed", calls=calls))
        except StorageError as error:
            log.error("%s Trying again.", error.message)
            self._pause_after(STORAGE_RETRY_SECONDS, session_id)

    def _pause_after(self, seconds: float, session_id: str) -> None:
        if session_id not in self._gathering:
            loop = asyncio.get_running_loop()
            self._gathering[session_id] = loop.call_later(seconds, self.pause, session_id)

    def _observe(self, session: Session, event: Event) -> None:
        if session.purpose != "responses":
            return
        match event:
            case TurnChanged(turn):
                self._end_with(turn)
            case SessionChanged(state) if state.required_calls:
                self._pause_after(GATHER_SECONDS, session.id)
            case ItemAdded(item) if isinstance(item.content, Message):
                self._begin_successor(session.id)

    def _end_with(self, turn: Turn) -> None:
        if turn.subagent_id or turn.status not in ("completed", "failed", "cancelled"):
            return
        # Whoever offered steering that was not taken still has it, and decides what becomes of it.
        self._steers.pop(turn.session_id, None)
        inputs = self._books.records.inputs
        for steer in inputs.all(session_id=turn.session_id, turn_id=None):
            inputs.discard(steer)
        if response := self._table.unfinished(turn.session_id):
            self._end(replace(response, ending=turn.status, failure=turn.failure))

    def _begin_successor(self, session_id: str) -> None:
        offered = self._steers.get(session_id, {})
        taken = next((id for id in offered if not self._books.records.inputs.count(id=id)), None)
        if taken is None or (response := self._table.unfinished(session_id)) is None:
            return
        successor = replace(
            response,
            id=Response.new_id(),
            created_at=time.time(),
            inputs=offered.pop(taken),
            previous_id=response.id,
            parent_id=response.id,
            steering="joined",
            steer_id=taken,
            after=self._books.journal.last_sequence(session_id),
            usage_before=self._usage(response),
        )
        self._table.put(successor)
        self._end(replace(response, ending="steered", successor_id=successor.id))

    def _end(self, response: Response) -> None:
        self._table.put(
            replace(
                response,
                until=self._books.journal.last_sequence(response.session_id),
                ended_at=time.time(),
                usage=_since(response.usage_before, self._usage(response)),
            )
        )
        self._books.database.after_commit(partial(self._announce, response))

    def _usage(self, response: Response) -> Usage | None:
        return self._books.records.turns.get(response.owner, response.turn_id).usage

    def _announce(self, response: Response) -> None:
        if ending := self._endings.pop(response.id, None):
            ending.set()
        self._on_end(response.session_id)


def _since(before: Usage | None, now: Usage | None) -> Usage | None:
    if before is None or now is None:
        return now
    if before == now:
        return None
    return Usage(*(a - b for a, b in zip(astuple(now), astuple(before), strict=True)))
