"""CLIs that are started ahead of need.

A spare runs in a sandbox that has no session's files, no network and no grant. A session that
takes one gives it those, and keeps it for good.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from agent_sandbox.runtime.adapters.rpc import Rpc
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.isolation.launcher import Outline, Standby

T = TypeVar("T")

REFILL_SECONDS = 0.25  # a start any sooner would slow the turn that has just taken a spare
_REVIEW_SECONDS = 5
_RUSH_SECONDS = 60  # for how long a burst of starts keeps more than one spare
_LONGEST_PAUSE = 600

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Kind:
    """Launches of one kind can take the same spare."""

    program: Path
    changed_at: int
    outline: Outline


@dataclass(frozen=True, slots=True)
class Spare:
    standby: Standby
    rpc: Rpc

    async def end(self) -> None:
        await self.standby.process.kill()
        await self.rpc.close()


Make = Callable[[], Coroutine[Any, Any, Spare]]


class _Demand:
    """The recent starts of one kind, and its spares."""

    def __init__(self, make: Make) -> None:
        self.spares: list[asyncio.Task[Spare]] = []  # oldest first; some may still be starting
        self.last_at = 0.0
        self._make = make
        self._starts: deque[tuple[float, int]] = deque(maxlen=256)  # with the burst that each ended
        self._repeated = False
        self._making_seconds = 0.0
        self._pause = self._paused_until = 0.0

    def note_start(self) -> None:
        """A burst is the starts that come in the time that it takes to replace a spare."""
        self._repeated, self.last_at = bool(self._starts), time.monotonic()
        since = self.last_at - REFILL_SECONDS - self._making_seconds
        self._starts.append((self.last_at, 1 + sum(at > since for at, _ in self._starts)))

    def note_use(self) -> None:
        self._pause = 0

    def note_failure(self, error: BaseException) -> None:
        log.warning("A spare CLI is of no use: %s", str(error) or repr(error))
        self._paused_until = time.monotonic() + self._pause
        self._pause = min(max(1, 2 * self._pause), _LONGEST_PAUSE)

    @property
    def wanted(self) -> int:
        """None after a single start, which may well be the only one."""
        since = time.monotonic() - _RUSH_SECONDS
        bursts = (burst for at, burst in self._starts if at > since)
        return max(bursts, default=1) if self._repeated else 0

    @property
    def is_paused(self) -> bool:
        return time.monotonic() < self._paused_until

    def add_spare(self) -> None:
        if not self.is_paused:
            self.spares.append(asyncio.create_task(self._timed()))

    async def _timed(self) -> Spare:
        began = time.monotonic()
        spare = await self._make()
        self._making_seconds = time.monotonic() - began
        return spare


class Spares:
    def __init__(self, config: Config) -> None:
        self.room: Callable[[], int] = lambda: 0  # the processes that sessions leave for spares
        self.ask_for_room: Callable[[int], None] = lambda lacking: None
        self._most = config.max_spares
        self._idle_timeout = config.idle_timeout
        self._demands: dict[Kind, _Demand] = {}  # the latest last
        self._ending: set[asyncio.Task[None]] = set()
        self._timer: asyncio.TimerHandle | None = None

    @property
    def enabled(self) -> bool:
        return self._most > 0

    @property
    def ready(self) -> int:
        spares = (spare for demand in self._demands.values() for spare in demand.spares)
        return sum(spare.done() and not _fault(spare) for spare in spares)

    async def use(self, kind: Kind, make: Make, adopt: Callable[[Spare], Awaitable[T]]) -> T | None:
        """What `adopt` makes of a spare. `None` if there is none, or if anything goes wrong."""
        demand = self._demands.pop(kind) if kind in self._demands else _Demand(make)
        self._demands[kind] = demand
        demand.note_start()
        self._drop_faulty(demand)
        self.review_soon()
        if not demand.spares:
            return None
        taken = demand.spares.pop(0)
        try:
            adopted = await adopt(await asyncio.shield(taken))
        except BaseException as error:
            await asyncio.shield(self._end(taken))
            if not isinstance(error, Exception):
                raise
            demand.note_failure(error)
            return None
        demand.note_use()
        return adopted

    async def make_room(self) -> None:
        """For a session's CLI, which `room` already counts, and which is about to start."""
        while self._processes > max(0, self.room()):
            if self._ending:
                await asyncio.wait(self._ending, return_when=asyncio.FIRST_COMPLETED)
            else:
                self._end(next(d for d in self._demands.values() if d.spares).spares.pop())

    def review_soon(self) -> None:
        """For when there may be more demand, or more room."""
        self._review_in(REFILL_SECONDS)

    async def clear(self) -> None:
        """End every spare. There are no more until CLIs are started again."""
        for demand in self._demands.values():
            while demand.spares:
                self._end(demand.spares.pop())
        self._demands.clear()
        await asyncio.gather(*self._ending)

    @property
    def _processes(self) -> int:
        return len(self._ending) + sum(len(demand.spares) for demand in self._demands.values())

    def _review_in(self, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        if self._timer and self._timer.when() <= loop.time() + seconds:
            return
        if self._timer:
            self._timer.cancel()
        wanted = self._demands and self.enabled
        self._timer = loop.call_later(seconds, self._review) if wanted else None

    def _review(self) -> None:
        self._timer, since = None, time.monotonic() - self._idle_timeout
        wanted = self._shares([d for d in reversed(self._demands.values()) if d.last_at > since])
        shares = wanted[: max(0, self.room())]
        if (lacking := sum(not demand.is_paused for demand in wanted) - len(shares)) > 0:
            self.ask_for_room(lacking)
        for kind, demand in list(self._demands.items()):
            self._drop_faulty(demand)
            while len(demand.spares) > shares.count(demand):
                self._end(demand.spares.pop())
            if demand.last_at <= since:
                del self._demands[kind]
        for demand in shares:
            if len(demand.spares) < shares.count(demand) and self._processes < self.room():
                demand.add_spare()
        self._review_in(min(_REVIEW_SECONDS, self._idle_timeout))

    def _shares(self, demands: list[_Demand]) -> list[_Demand]:
        """An entry for each spare that is wanted. No kind gets a second before all have one."""
        places = [(place, demand) for demand in demands for place in range(demand.wanted)]
        places.sort(key=lambda each: each[0])
        return [demand for _, demand in places[: self._most]]

    def _drop_faulty(self, demand: _Demand) -> None:
        for spare in list(demand.spares):
            if spare.done() and (fault := _fault(spare)):
                demand.note_failure(fault)
                demand.spares.remove(spare)
                self._end(spare)

    def _end(self, spare: asyncio.Task[Spare]) -> asyncio.Task[None]:
        async def end() -> None:
            spare.cancel()
            await asyncio.wait([spare])
            if not (spare.cancelled() or spare.exception()):
                await spare.result().end()

        self._ending.add(ending := asyncio.create_task(end()))
        ending.add_done_callback(self._ending.discard)
        return ending


def _fault(spare: asyncio.Task[Spare]) -> BaseException | None:
    """Of one that is no longer starting."""
    return spare.exception() or (None if spare.result().rpc.alive else OSError("it has exited."))
