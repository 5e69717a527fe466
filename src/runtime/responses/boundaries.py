"""Ends a response: when its turn ends, stops for function results, or takes in steering."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from weakref import WeakValueDictionary

from msgspec.structs import astuple, replace

from agent_sandbox.runtime.domain.content import Message, Usage
from agent_sandbox.runtime.domain.errors import NotFound
from agent_sandbox.runtime.domain.events import Event, ItemAdded, SessionChanged, TurnChanged
from agent_sandbox.runtime.domain.records import Turn
from agent_sandbox.runtime.engine import Engine, SessionTransaction
from agent_sandbox.runtime.responses.records import RESPONSES, Response, has_lost_its_clients
from agent_sandbox.runtime.store.due import unpaused_sessions
from agent_sandbox.runtime.store.store import Store, Transaction
from agent_sandbox.runtime.store.workers import Workers

GATHER_SECONDS = 0.02
"""A CLI makes parallel calls one by one. A call that is later still goes in the next response."""

_TOPIC = "ended"

Observer = Callable[[SessionTransaction, Response], None]


class Boundaries:
    def __init__(self, store: Store, engine: Engine, on_end: Callable[[str], None]) -> None:
        """`on_end` is given the session's id."""
        self.pauses = Workers(self._pause)  # by session
        self.observers: list[Observer] = []  # shown each response, in the transaction that ends it
        self._store = store
        self._engine = engine
        self._on_end = on_end
        self._endings: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        engine.observe(self._observe)
        store.cluster.listen(_TOPIC, self._wake)

    async def recover(self) -> None:
        for session_id in await self._store.read(unpaused_sessions):
            self.pauses.wake_after(GATHER_SECONDS, session_id)
        for id in list(self._endings):  # its signal may have been lost
            self._wake(id)

    async def ended(self, response: Response) -> Response:
        while not response.ending:
            ending = self._endings.setdefault(response.id, asyncio.Event())  # before the read
            read = partial(self._store.read, partial(RESPONSES.current, response=response))
            response = await self._store.patiently(read)
            if not response.ending:
                await ending.wait()
        return response

    async def _pause(self, session_id: str) -> None:
        """End the session's response with the calls that its turn is waiting for."""

        def pause(tx: Transaction) -> None:
            session = self._engine.open(tx, session_id)
            state, response = session.record.state, RESPONSES.unfinished(tx, session_id)
            if response and (turn := session.head) and state.required_calls:
                session.append(SessionChanged(state))  # by which readers notice the end
                tx.after_commit(partial(self.pauses.unschedule, session_id))
                calls = tuple(each.call for each in state.required_calls)
                self._end(session, turn, replace(response, ending="completed", calls=calls))

        with suppress(NotFound):
            await self._store.run(pause)

    def _observe(self, session: SessionTransaction, event: Event) -> None:
        match event:
            case TurnChanged(turn) if turn.ended and session.record.purpose == "responses":
                self._end_with(session, turn)
            case SessionChanged(state) if (
                state.required_calls and session.record.purpose == "responses"
            ):
                session.tx.after_commit(partial(self.pauses.wake_after, GATHER_SECONDS, session.id))
            case ItemAdded(item) if isinstance(item.content, Message):
                self._begin_successor(session)

    def _end_with(self, session: SessionTransaction, turn: Turn) -> None:
        # Whoever offered steering that was not taken still has it, and decides what becomes of it.
        session.drop_inputs(None)
        if response := RESPONSES.unfinished(session.tx, session.id):
            if turn.failure and has_lost_its_clients(session.tx, response):
                response = replace(response, abandoned=True)  # it went down with its client
            self._end(session, turn, replace(response, ending=turn.status, failure=turn.failure))

    def _begin_successor(self, session: SessionTransaction) -> None:
        turn = session.head
        if turn is None or turn.status == "queued" or session.record.purpose != "responses":
            return
        if (response := RESPONSES.unfinished(session.tx, session.id)) is None:
            return
        offers = dict(response.offers)
        if (taken := next((id for id in offers if id not in session.steers), None)) is None:
            return
        offer = offers.pop(taken)
        successor = replace(
            response,
            id=RESPONSES.next_id(session, response.chain_id),
            created_at=time.time(),
            inputs=offer.inputs,
            previous_id=response.id,
            parent_id=response.id,
            last_entry_id=None,
            steering="joined",
            steer_id=offer.steer_id,
            after=session.last_event,
            usage_before=turn.usage,
            offers=offers,
        )
        RESPONSES.put(session.tx, successor)
        self._end(session, turn, replace(response, ending="steered", successor_id=successor.id))

    def _end(self, session: SessionTransaction, turn: Turn, response: Response) -> None:
        usage = _since(response.usage_before, turn.usage)
        ended = replace(response, until=session.last_event, ended_at=time.time(), usage=usage)
        ended = replace(ended, history_cut=session.agenda.turns.get(turn.id, turn).history_cut)
        is_delivered = session.tx.epoch in ended.attendants or not ended.leads
        ended = replace(ended, offers={}, attendants=() if is_delivered else ended.attendants)
        session.tx.after_commit(partial(self._announce, RESPONSES.put(session.tx, ended)))
        for observer in self.observers:
            observer(session, ended)

    def _announce(self, response: Response) -> None:
        self._wake(response.id)
        self._store.cluster.signal(_TOPIC, response.id)
        self._on_end(response.session_id)

    def _wake(self, response_id: str) -> None:
        if ending := self._endings.pop(response_id, None):
            ending.set()


def _since(before: Usage | None, now: Usage | None) -> Usage | None:
    if before is None or now is None:
        return now
    if before == now:
        return None
    return Usage(*(a - b for a, b in zip(astuple(now), astuple(before), strict=True)))
