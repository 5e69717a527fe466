"""Counts requests against a limit, for all servers together. One that is alone counts in memory."""

import asyncio
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from functools import partial

import sqlalchemy as sa

from agent_sandbox.runtime.store import leases
from agent_sandbox.runtime.store.schema import recent_requests as recent
from agent_sandbox.runtime.store.schema import running_requests as running
from agent_sandbox.runtime.store.statement import Statement, upsert
from agent_sandbox.runtime.store.store import Store, Transaction
from agent_sandbox.runtime.store.workers import Workers

_MINUTE = 60
_SECOND_LOOKS = (0.02, 0.2)
"""A server reports a request's end just after its answer, which the next request can overtake."""

_KEY, _NUMBER = sa.bindparam("key", type_=sa.Text), sa.bindparam("number", type_=sa.BigInteger)
_LATEST = Statement(sa.select(leases.NOW, sa.func.max(recent.c.number)).where(recent.c.key == _KEY))
_TIME = Statement(sa.select(recent.c.at).where(recent.c.key == _KEY, recent.c.number == _NUMBER))
_ADD = Statement(recent.insert())
_FORGET = Statement(recent.delete().where(recent.c.key == _KEY, recent.c.number <= _NUMBER))
_OF_KEY, _IS_LIVING = running.c.key == _KEY, leases.is_living(running.c.holder)
_ELSEWHERE = Statement(
    sa.select(sa.func.sum(running.c.requests)).where(
        _OF_KEY, _IS_LIVING, running.c.holder != sa.bindparam("epoch")
    )
)
_REPORT = upsert(running)
_SWEEP = Statement(running.delete().where(_OF_KEY, ~_IS_LIVING))


class Admissions:
    """A key names one caller at one endpoint."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._is_shared = store.cluster.is_shared
        self._recent: defaultdict[str, deque[float]] = defaultdict(deque)
        self._full_until: dict[str, float] = {}  # so that a flood does not reach the database
        self._running: Counter[str] = Counter()  # on this server
        self._reports = Workers(self._report)

    async def recover(self) -> None:
        """What was reported under an earlier lease no longer counts."""
        for key in self._running if self._is_shared else ():
            self._reports.wake(key)

    def start(self) -> None:
        self._reports.start()

    async def close(self) -> None:
        await self._reports.close()

    async def count(self, key: str, limit: int) -> float:
        """Zero if a sliding minute had room for the request, or else how long until it has."""
        now = time.monotonic()
        if not self._is_shared:
            return _count_in(self._recent[key], limit, now)
        if (wait := self._full_until.get(key, now) - now) <= 0:
            wait = await self._store.run(partial(_count, key, limit))
            self._full_until[key] = now + wait
        return wait

    async def enter(self, key: str, limit: int) -> Callable[[], None] | None:
        """Take one of `limit` places until what this gives is called. None if all are taken."""
        if self._running[key] >= limit:
            return None
        if not self._is_shared:
            self._running[key] += 1
            return partial(self._leave, key)
        for pause in (0, *_SECOND_LOOKS):
            await asyncio.sleep(pause)
            if await self._enter_among_others(key, limit):
                return partial(self._leave, key)
        return None

    async def _enter_among_others(self, key: str, limit: int) -> bool:
        has_entered = False

        def enter(tx: Transaction) -> None:
            nonlocal has_entered
            _lock(tx, key)
            [(elsewhere,)] = tx.rows(_ELSEWHERE, {"key": key, "epoch": tx.epoch})
            if has_entered := (elsewhere or 0) + self._running[key] < limit:
                self._running[key] += 1
                self._write(tx, key)

        try:
            await self._store.run(enter)
        except BaseException:
            if has_entered:
                self._leave(key)
            raise
        return has_entered

    def _leave(self, key: str) -> None:
        self._running -= Counter([key])
        if self._is_shared:
            self._reports.wake(key)

    async def _report(self, key: str) -> None:
        def report(tx: Transaction) -> None:
            _lock(tx, key)
            self._write(tx, key)
            tx.write(_SWEEP, {"key": key, "epoch": tx.epoch})

        await self._store.run(report)

    def _write(self, tx: Transaction, key: str) -> None:
        tx.write(_REPORT, {"key": key, "holder": tx.epoch, "requests": self._running[key]})


def _lock(tx: Transaction, key: str) -> None:
    tx.lock(f"admissions of {key}")
    tx.is_streaming = True  # a count is not worth a wait for the disk


def _count_in(times: deque[float], limit: int, now: float) -> float:
    while times and times[0] <= now - _MINUTE:
        times.popleft()
    if len(times) >= limit:
        return times[0] + _MINUTE - now
    times.append(now)
    return 0


def _count(key: str, limit: int, tx: Transaction) -> float:
    """The last `limit` requests are kept, numbered. The first of them must be a minute old."""
    _lock(tx, key)
    [(now, last)] = tx.rows(_LATEST, {"key": key})
    number = (last or 0) + 1
    first = {"key": key, "number": number - limit}
    for (at,) in tx.rows(_TIME, first):
        if now - _MINUTE < at <= now:
            return float(at + _MINUTE - now)
    tx.write(_FORGET, first)
    tx.write(_ADD, {"key": key, "number": number, "at": now})
    return 0
