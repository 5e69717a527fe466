"""Cancels a foreground response that no client is waiting for, on any server.

A response names the servers that have a client of it. Each takes itself off when its last client
leaves, and one that dies is taken off by the rest.
"""

import asyncio
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Self
from weakref import WeakValueDictionary

from msgspec.structs import replace

from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import NotFound
from agent_sandbox.runtime.engine import Cancel, Engine, SessionTransaction
from agent_sandbox.runtime.responses.boundaries import Boundaries
from agent_sandbox.runtime.responses.purges import Purges
from agent_sandbox.runtime.responses.records import RESPONSES, InTheWay, Response, other_living
from agent_sandbox.runtime.store import leases
from agent_sandbox.runtime.store.due import unattended_responses
from agent_sandbox.runtime.store.idempotency import has_key
from agent_sandbox.runtime.store.store import LeaseLost, StorageError, Store, T, Transaction
from agent_sandbox.runtime.store.workers import Workers

RETRY_SECONDS = 10
"""How long a request with an `Idempotency-Key` runs with no client. SDKs retry within eight."""

_QUESTION, _ANSWER = "attended?", "attended"
_NOTICE_SECONDS = 3  # from the end of a server's lease until its responses have stopped
_LOOK_SECONDS = 0.05

Key = tuple[str, str]
"""A response's owner and id."""


class Disconnects:
    def __init__(
        self, config: Config, store: Store, engine: Engine, boundaries: Boundaries, purges: Purges
    ) -> None:
        self.abandonments = Workers(self._abandon)
        self.purges = purges
        self.cluster = store.cluster
        self._longest_silence = config.lease_timeout + _NOTICE_SECONDS
        self._store = store
        self._engine = engine
        self._boundaries = boundaries
        self._clients: dict[Key, set[Client]] = {}  # empty while a retry is awaited
        self._answers: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        store.cluster.listen(_QUESTION, self._answer)
        store.cluster.listen(_ANSWER, self._hear)

    async def recover(self) -> None:
        for owner, id, session_id in await self._store.read(unattended_responses):
            key = owner, id
            may_retry = partial(has_key, session_id=session_id, result_id=id)
            if key not in self._clients and await self._store.read(may_retry):
                self.abandonments.wake_after(RETRY_SECONDS, key)
            else:
                with suppress(NotFound):
                    await self._store.run(partial(self.review, key))

    async def drain(self) -> None:
        """Wait for the responses that other servers are making for this one's clients."""
        with suppress(StorageError):
            while any(self._clients.values()) and await self._store.read(leases.has_company):
                await asyncio.sleep(_LOOK_SECONDS)

    def add(self, key: Key, client: "Client") -> None:
        self._clients.setdefault(key, set()).add(client)
        self.abandonments.unschedule(key)

    def remove(self, key: Key, client: "Client", patience: float) -> None:
        self._clients[key].remove(client)
        if self._clients[key]:
            return
        if patience:
            self.abandonments.wake_after(patience, key)
        else:
            del self._clients[key]
            self.abandonments.wake(key)

    async def settled(self, owner: str) -> None:
        """Wait until the owner's abandoned turns have stopped, so that no retry runs beside one."""
        self._notice_leavers(key for key in self._clients if key[0] == owner)
        await self.abandonments.finished(key for key in self.abandonments.busy if key[0] == owner)

    async def run(self, fn: Callable[[Transaction], T]) -> T:
        """`Store.run`, for a request that may be the retry of one that went to another server."""
        try:
            return await self._store.run(fn)
        except InTheWay as refusal:
            if not await self._outlast(refusal.response):
                raise
        return await self._store.run(fn)

    def review(self, key: Key, tx: Transaction) -> Response | None:
        """Store whether a client waits here. Gives the response if that has abandoned it."""
        response = RESPONSES.get(tx, *key)
        if response.ending and not (response.successor_id or response.attendants):
            return None
        session = self._engine.open(tx, response.session_id)
        running = RESPONSES.unfinished(tx, session.id)
        if running is None or not _leads_to(tx, response, running):
            response = RESPONSES.current(tx, response)
            if tx.epoch in response.attendants and key not in self._clients:
                RESPONSES.put(tx, replace(response, attendants=()))  # it was delivered from here
            return None
        attendants = other_living(tx, running.attendants)
        if key in self._clients:
            attendants += (tx.epoch,)
        if attendants:
            RESPONSES.put(tx, replace(running, attendants=attendants))
            return None
        RESPONSES.put(tx, replace(running, attendants=(), abandoned=True))
        if not _is_cut_off(session):
            self._engine.submit(session, [Cancel()])
        return running

    async def _abandon(self, key: Key) -> None:
        if not self._clients.get(key):
            self._clients.pop(key, None)
        with suppress(NotFound):
            if running := await self._store.run(partial(self.review, key)):
                await self._boundaries.ended(running)

    async def _outlast(self, response: Response) -> bool:
        """Wait until the response has ended and lost its clients. False if it has one.

        A server that has one says so. One that is silent is letting go of it, or is dead.
        """

        def is_over(tx: Transaction) -> bool:
            now = RESPONSES.find(tx, id=response.id)
            return now is None or not (now.running or leases.living(tx) & set(now.attendants))

        has_client = (response.owner, response.id) in self._clients
        if not response.abandoned and (has_client or not response.attendants):
            return False
        answer = self._answers.setdefault(response.id, asyncio.Event())
        if not response.abandoned:
            self._store.cluster.signal(_QUESTION, f"{response.id} {response.owner}")
        deadline = time.monotonic() + self._longest_silence
        while not answer.is_set() and time.monotonic() < deadline:
            if await self._store.read(is_over):
                return True
            await asyncio.sleep(_LOOK_SECONDS)
        return False

    def _answer(self, question: str) -> None:
        id, _, owner = question.partition(" ")
        self._notice_leavers([(owner, id)])
        if (owner, id) in self._clients:
            self._store.cluster.signal(_ANSWER, id)

    def _hear(self, response_id: str) -> None:
        if answer := self._answers.pop(response_id, None):
            answer.set()

    def _notice_leavers(self, keys: Iterable[Key]) -> None:
        """A retry can be here before the handler of its first try has heard of the disconnect."""
        for client in [client for key in keys for client in self._clients.get(key, ())]:
            if client.has_left():
                client.leave()


def _is_cut_off(session: SessionTransaction) -> bool:
    """Whether its turn ran on a server that is gone, and so is about to fail."""
    if (turn := session.head) is None or turn.status != "in_progress":
        return False
    return session.holder not in leases.living(session.tx)


def _leads_to(tx: Transaction, response: Response, running: Response) -> bool:
    """Whether `running` is this response, or the one that steering has made of it."""
    while successor_id := RESPONSES.current(tx, response).successor_id:
        response = RESPONSES.get(tx, response.owner, successor_id)
    return response.id == running.id


class Client:
    """One that waits for responses. An unstored response stays readable until it leaves."""

    def __init__(
        self, disconnects: Disconnects, has_left: Callable[[], bool], retries: bool
    ) -> None:
        self.has_left = has_left
        self._disconnects = disconnects
        self._epoch = disconnects.cluster.epoch
        self._patience = RETRY_SECONDS if retries else 0
        self._attended: dict[Key, Callable[[], None]] = {}  # each with what releases its session
        self._foreground: set[Key] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self.leave()
        cluster = self._disconnects.cluster
        if isinstance(error, NotFound) and not (cluster.has_lease and cluster.epoch == self._epoch):
            # The others took this server for dead, and have purged what it held.
            raise LeaseLost from error

    def hold(self, response: Response) -> None:
        """The part of `attend` that is safe before the response is committed."""
        if (key := (response.owner, response.id)) not in self._attended:
            self._attended[key] = self._disconnects.purges.hold(response)

    def attend(self, response: Response) -> None:
        self.hold(response)
        key = response.owner, response.id
        if not (response.settings.background or key in self._foreground):
            self._foreground.add(key)
            self._disconnects.add(key, self)

    def leave(self) -> None:
        while self._foreground:
            self._disconnects.remove(self._foreground.pop(), self, self._patience)
        while self._attended:
            self._attended.popitem()[1]()
