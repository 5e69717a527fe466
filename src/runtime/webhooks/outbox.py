"""Deliveries are stored with the event that causes them, and sent apart from every turn."""

import asyncio
import logging
import time
from collections import deque
from functools import partial
from typing import ClassVar, Self

from msgspec.structs import replace

from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.events import Event, SessionChanged, SessionCreated
from agent_sandbox.runtime.domain.record import Record
from agent_sandbox.runtime.domain.records import Session
from agent_sandbox.runtime.net.outbound import Outbound
from agent_sandbox.runtime.secrets.sealing import Sealer
from agent_sandbox.runtime.store.database import Database
from agent_sandbox.runtime.store.journal import Journal
from agent_sandbox.runtime.store.retries import log_retry
from agent_sandbox.runtime.store.table import Table
from agent_sandbox.runtime.webhooks.endpoints import Endpoint, Endpoints
from agent_sandbox.runtime.webhooks.notices import Notice, event_type_of
from agent_sandbox.runtime.webhooks.sender import Sender, Unreachable
from agent_sandbox.runtime.workspaces.records import Environment

ATTEMPTS = 16
LANES_PER_ENDPOINT = 4

log = logging.getLogger(__name__)

Lane = tuple[str, int]
"""Sends one delivery at a time to one endpoint. A session keeps to one lane, so that its events
go out in order, and a receiver that hangs blocks no lanes but its own."""


class Delivery(Record, frozen=True, kw_only=True):
    TABLE: ClassVar = "deliveries"
    PREFIX: ClassVar = "delivery_"
    NOUN: ClassVar = "delivery"

    endpoint_id: str
    notice: Notice
    attempts: int = 0
    due_at: float = 0

    @property
    def lane(self) -> Lane:
        return self.endpoint_id, hash(self.notice.session_id) % LANES_PER_ENDPOINT


class Webhooks:
    def __init__(
        self, config: Config, database: Database, sealer: Sealer, journal: Journal
    ) -> None:
        self.endpoints = Endpoints(config, database)
        self.outcomes = {"delivered": 0, "retried": 0, "abandoned": 0}  # attempts since the start
        self._config = config
        self._database = database
        self._deliveries = Table(database, Delivery)
        self._environments = Table(database, Environment)
        self._outbound = Outbound(config.environ)
        self._sender = Sender(config, sealer, self._outbound)
        self._lanes: dict[Lane, deque[str]] = {}
        self._senders: set[asyncio.Task[None]] = set()
        self._running = False
        journal.observe(self._observe)

    async def __aenter__(self) -> Self:
        await self._outbound.__aenter__()
        self._running = True
        for delivery in self._deliveries.all():
            self._schedule(delivery)
        return self

    async def __aexit__(self, *_: object) -> None:
        """What is still unsent goes out after the next start."""
        self._running = False
        for sender in self._senders:
            sender.cancel()
        await asyncio.gather(*self._senders, return_exceptions=True)
        await self._outbound.__aexit__()

    @property
    def pending(self) -> int:
        return self._deliveries.count()

    async def test(self, endpoint: Endpoint, event_type: str) -> int:
        """Send a sample once, and return the receiver's status."""
        return await self._sender.post(endpoint, Notice.sample(event_type))

    def _observe(self, session: Session, event: Event) -> None:
        if not isinstance(event, SessionCreated | SessionChanged) or session.purpose != "agents":
            return
        event_type = event_type_of(event)
        subscribers = [e for e in self.endpoints.of(session.owner) if event_type in e.event_types]
        if not subscribers:
            return
        environment = self._environments.get(session.owner, session.environment_id)
        notice = Notice.about(session, environment, event_type)
        for endpoint in subscribers:
            delivery = Delivery(
                id=Delivery.new_id(), owner=session.owner, endpoint_id=endpoint.id, notice=notice
            )
            self._deliveries.put(delivery)
            self._database.after_commit(partial(self._schedule, delivery))

    def _schedule(self, delivery: Delivery) -> None:
        if (wait := delivery.due_at - time.time()) > 0:
            self._enqueue_later(wait, delivery.lane, delivery.id)
        else:
            self._enqueue(delivery.lane, delivery.id)

    def _enqueue_later(self, wait: float, lane: Lane, delivery_id: str) -> None:
        asyncio.get_running_loop().call_later(wait, self._enqueue, lane, delivery_id)

    def _enqueue(self, lane: Lane, delivery_id: str) -> None:
        if not self._running:
            return
        if lane not in self._lanes:
            self._lanes[lane] = deque()
            sender = asyncio.create_task(self._drain(lane))
            self._senders.add(sender)
            sender.add_done_callback(self._senders.discard)
        self._lanes[lane].append(delivery_id)

    async def _drain(self, lane: Lane) -> None:
        while self._lanes[lane]:
            delivery_id = self._lanes[lane].popleft()
            try:
                await self._attempt(delivery_id)
            except Exception as error:  # the delivery is still stored, and still due
                log_retry(log, error)
                self._enqueue_later(self._config.webhook_retry_delay, lane, delivery_id)
        del self._lanes[lane]

    async def _attempt(self, delivery_id: str) -> None:
        delivery = self._deliveries.find(id=delivery_id)
        if delivery is None:  # its endpoint was deleted
            return
        endpoint = self.endpoints.get(delivery.owner, delivery.endpoint_id)
        try:
            status = await self._sender.post(endpoint, delivery.notice)
        except Unreachable as error:
            self._back_off(delivery, error.message)
            return
        if 200 <= status < 300:
            self._deliveries.discard(delivery)
            self.outcomes["delivered"] += 1
        else:
            self._back_off(delivery, f"The endpoint answered {status}.")

    def _back_off(self, delivery: Delivery, reason: str) -> None:
        if not self._deliveries.count(id=delivery.id):  # its endpoint was deleted meanwhile
            return
        attempts = delivery.attempts + 1
        if attempts < ATTEMPTS:
            outcome = "retried"
            due_at = time.time() + self._config.webhook_retry_delay * 2**delivery.attempts
            retry = replace(delivery, attempts=attempts, due_at=due_at)
            self._schedule(self._deliveries.put(retry))
        else:
            outcome = "abandoned"
            self._deliveries.discard(delivery)
        self.outcomes[outcome] += 1
        log.warning(
            "Webhook %s to %s is %s after attempt %d of %d. %s",
            *(delivery.notice.id, delivery.endpoint_id, outcome, attempts, ATTEMPTS, reason),
        )
