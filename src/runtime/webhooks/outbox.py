"""Deliveries are stored with the event that causes them, and sent apart from every turn."""

import asyncio
import logging
import time
from contextlib import suppress
from functools import partial
from typing import ClassVar, Literal, NamedTuple

from msgspec.structs import replace

from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import NotFound
from agent_sandbox.runtime.domain.events import Event, SessionChanged, SessionCreated
from agent_sandbox.runtime.domain.paging import Page, Window
from agent_sandbox.runtime.domain.record import Record
from agent_sandbox.runtime.engine import Engine, SessionTransaction
from agent_sandbox.runtime.net.outbound import Outbound
from agent_sandbox.runtime.secrets.sealing import Sealer
from agent_sandbox.runtime.store import leases
from agent_sandbox.runtime.store.due import lanes_due, next_due
from agent_sandbox.runtime.store.store import Store, Transaction
from agent_sandbox.runtime.store.table import Table
from agent_sandbox.runtime.store.workers import Workers
from agent_sandbox.runtime.webhooks import history
from agent_sandbox.runtime.webhooks.endpoints import ENDPOINTS, Endpoint, Endpoints
from agent_sandbox.runtime.webhooks.notices import Notice, event_type_of
from agent_sandbox.runtime.webhooks.sender import Sender, Unreachable
from agent_sandbox.runtime.workspaces.environments import Environments

ATTEMPTS = 17  # nearly four days by default, which outlasts a long weekend
LANES_PER_ENDPOINT = 4

_AHEAD_SECONDS = 60  # how far one look for deliveries reaches
_TOPIC = "webhooks"

log = logging.getLogger(__name__)

Lane = tuple[str, int]
"""Sends one delivery at a time to one endpoint, from the server that has its lease. A session keeps
to one lane, so that its events go out in order, and a receiver that hangs blocks only its own."""


class Delivery(Record, frozen=True, kw_only=True):
    TABLE: ClassVar = "deliveries"
    PREFIX: ClassVar = "delivery_"
    NOUN: ClassVar = "delivery"

    endpoint_id: str
    notice: Notice
    attempts: int = 0
    due_at: float = 0  # so first attempts go by their ids, whatever any clock says

    @property
    def lane(self) -> int:
        return int(self.notice.session_id[-1], 16) % LANES_PER_ENDPOINT


_Outcome = Literal["delivered", "retried", "abandoned"]


class _Attempt(NamedTuple):
    delivery: Delivery
    endpoint: Endpoint


_DELIVERIES = Table(Delivery)


class Webhooks:
    def __init__(
        self,
        config: Config,
        store: Store,
        sealer: Sealer,
        outbound: Outbound,
        engine: Engine,
        environments: Environments,
    ) -> None:
        self.endpoints = Endpoints(config, store)
        self.outcomes = {"delivered": 0, "retried": 0, "abandoned": 0}  # attempts since the start
        self._config = config
        self._store = store
        self._engine = engine
        self._environments = environments
        self._sender = Sender(config, sealer, outbound)
        self._lanes = Workers(self._drain)
        self._search: Workers[None] = Workers(self._find_lanes)
        engine.observe(self._observe)
        store.cluster.listen(_TOPIC, self._take_over)
        store.cluster.on_loss(self._stop_sending)

    async def recover(self) -> None:
        self._search.wake(None)

    def start(self) -> None:
        self._search.start()
        self._lanes.start()

    async def close(self) -> None:
        """What is still unsent goes out from another server, or after the next start."""
        await self._search.close()
        await self._lanes.close()

    async def pending(self) -> int:
        return await self._store.read(_DELIVERIES.count)

    async def attempts(self, endpoint: Endpoint, window: Window) -> Page[history.Attempt]:
        return await self._store.read(lambda tx: history.page(tx, endpoint, window))

    async def test(self, endpoint: Endpoint, event_type: str) -> int:
        """Send a sample once, and return the receiver's status."""
        return await self._sender.post(endpoint, Notice.sample(event_type))

    def announce_response(self, session: SessionTransaction, id: str, status: str) -> None:
        """A step of the transaction that ends a background response."""
        notice = Notice(type=f"response.{status}", session_id=session.id, response_id=id)
        subscribers = self.endpoints.subscribed(session.tx, session.record.owner, notice.type)
        self._store_deliveries(session, subscribers, notice)

    def _observe(self, session: SessionTransaction, event: Event) -> None:
        if not isinstance(event, SessionCreated | SessionChanged):
            return
        tx, record, event_type = session.tx, session.record, event_type_of(event)
        if record.purpose != "agents" or record.deleted:
            return
        if subscribers := self.endpoints.subscribed(tx, record.owner, event_type):
            notice = Notice.about(record, self._environments.of(tx, record), event_type)
            self._store_deliveries(session, subscribers, notice)

    def _store_deliveries(
        self, session: SessionTransaction, subscribers: list[Endpoint], notice: Notice
    ) -> None:
        for endpoint in subscribers:
            id, tx = session.new_id(Delivery), session.tx
            delivery = Delivery(id=id, owner=endpoint.owner, endpoint_id=endpoint.id, notice=notice)
            _DELIVERIES.put(tx, delivery)
            tx.after_commit(partial(self._lanes.wake, (endpoint.id, delivery.lane)))

    def _take_over(self, _: str) -> None:
        if not self._engine.is_stopping:
            self._search.wake(None)

    async def _stop_sending(self) -> None:
        await asyncio.gather(*map(self._lanes.stop, self._lanes.busy))

    async def _find_lanes(self, _: None) -> None:
        until = time.time() + _AHEAD_SECONDS
        lanes, later = await self._store.read(
            lambda tx: (lanes_due(tx, until), next_due(tx, Delivery, after=until))
        )
        for lane in lanes:
            self._lanes.wake(lane)
        if later:
            self._search.wake_after(later.at - time.time(), None)

    async def _drain(self, lane: Lane) -> None:
        """A delivery leaves its lane only once its outcome is stored."""
        attempt = await self._store.run(partial(self._next, lane))
        while attempt:
            fault = await self._post(attempt)
            attempt = await self._store.run(partial(self._settle, lane, attempt.delivery, fault))

    def _next(self, lane: Lane, tx: Transaction) -> _Attempt | None:
        """The lane's lease is held from its first attempt until this gives none."""
        endpoint_id, number = lane
        name = f"webhooks {endpoint_id} {number}"
        if not leases.take(tx, name):
            return None  # its holder looks again before it lets go
        if due := next_due(tx, Delivery, endpoint_id=endpoint_id, lane=number):
            if (wait := due.at - time.time()) > 0:
                tx.after_commit(partial(self._lanes.wake_after, wait, lane))
            elif self._engine.is_stopping and leases.has_company(tx):
                tx.after_commit(partial(self._store.cluster.signal, _TOPIC))
            else:
                with suppress(NotFound):  # its endpoint was deleted, and the delivery with it
                    delivery = _DELIVERIES.get(tx, due.owner, due.id)
                    return _Attempt(delivery, ENDPOINTS.get(tx, due.owner, endpoint_id))
        leases.release(tx, name)
        return None

    async def _post(self, attempt: _Attempt) -> str | None:
        """What went wrong, if anything did."""
        try:
            status = await self._sender.post(attempt.endpoint, attempt.delivery.notice)
        except Unreachable as error:
            return error.message
        return None if 200 <= status < 300 else f"The endpoint answered {status}."

    def _settle(
        self, lane: Lane, delivery: Delivery, fault: str | None, tx: Transaction
    ) -> _Attempt | None:
        """Store an attempt's outcome, and go on to the next."""
        outcome: _Outcome = "delivered"
        if fault:
            outcome = "retried" if delivery.attempts + 1 < ATTEMPTS else "abandoned"
        with suppress(NotFound):
            ENDPOINTS.pin_all(tx, id=delivery.endpoint_id)  # first, as a deletion locks them
            stored, due_at = _DELIVERIES.take(tx, delivery.owner, delivery.id), None
            if outcome == "retried":
                due_at = time.time() + self._config.webhook_retry_delay * 2**stored.attempts
                _DELIVERIES.put(tx, replace(stored, attempts=stored.attempts + 1, due_at=due_at))
            else:
                _DELIVERIES.clear(tx, id=stored.id)
            attempt = history.Attempt(
                id=history.Attempt.new_id(),
                owner=stored.owner,
                endpoint_id=stored.endpoint_id,
                notice=stored.notice,
                number=stored.attempts + 1,
                fault=fault,
                retry_at=due_at,
            )
            history.note(tx, attempt)
            tx.after_commit(partial(self._report, delivery, outcome, fault))
        return self._next(lane, tx)

    def _report(self, delivery: Delivery, outcome: _Outcome, fault: str | None) -> None:
        self.outcomes[outcome] += 1
        if fault:
            log.warning(
                "Webhook %s to %s is %s after attempt %d of %d. %s",
                *(delivery.notice.id, delivery.endpoint_id, outcome),
                *(delivery.attempts + 1, ATTEMPTS, fault),
            )
