"""Background work that the store says is owed. It is tried again until it succeeds."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable, Iterable
from typing import Generic, TypeVar

from agent_sandbox.runtime.domain.trace_context import caller_trace
from agent_sandbox.runtime.store.store import StorageError

K = TypeVar("K", bound=Hashable)

STORAGE_RETRY_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 60

log = logging.getLogger(__name__)


class Workers(Generic[K]):
    """Runs `work(key)` after each `wake(key)`, one at a time for each key.

    A wake during the work makes it run once more. Before `start`, wakes are only noted.
    """

    def __init__(self, work: Callable[[K], Awaitable[None]]) -> None:
        self._work = work
        self._open = False
        self._woken: dict[K, None] = {}
        self._tasks: dict[K, asyncio.Task[None]] = {}
        self._timers: dict[K, asyncio.TimerHandle] = {}
        self._waits: dict[K, float] = {}  # after each key's last failure

    @property
    def busy(self) -> list[K]:
        return list(self._tasks)

    def start(self) -> None:
        self._open = True
        for key in list(self._woken):
            self.wake(key)

    def wake(self, key: K) -> None:
        self.unschedule(key)
        self._woken[key] = None
        if self._open and key not in self._tasks:
            self._tasks[key] = asyncio.create_task(self._serve(key))

    def wake_after(self, seconds: float, key: K) -> None:
        """Does nothing if a wake is scheduled already."""
        if key not in self._timers:
            self._timers[key] = asyncio.get_running_loop().call_later(seconds, self.wake, key)

    def unschedule(self, key: K) -> None:
        if timer := self._timers.pop(key, None):
            timer.cancel()

    async def finished(self, keys: Iterable[K]) -> None:
        """Wait for the work that is under way on these keys, whether or not it succeeds."""
        if tasks := [self._tasks[key] for key in keys if key in self._tasks]:
            await asyncio.wait(tasks)

    async def stop(self, key: K) -> None:
        if task := self._tasks.get(key):
            if not task.cancelling():  # a second cancel would cut its clean-up short
                task.cancel()
            await asyncio.wait([task])
            if self._tasks.get(key) is task:  # it was cancelled before it began
                del self._tasks[key]
        self.unschedule(key)
        self._woken.pop(key, None)
        self._waits.pop(key, None)

    def wind_down(self) -> None:
        """Begin nothing more. The store still says what is owed, for the next start."""
        self._open = False

    async def close(self) -> None:
        self.wind_down()
        await asyncio.gather(*map(self.stop, {*self._tasks, *self._timers}))

    async def _serve(self, key: K) -> None:
        caller_trace.set(None)  # the request that woke it may be another owner's
        try:
            while self._open and key in self._woken:
                del self._woken[key]
                await self._work(key)
                self._waits.pop(key, None)
        except StorageError as error:
            if key not in self._waits:
                log.error("%s Trying again.", error.message)
            self._waits[key] = STORAGE_RETRY_SECONDS
            self.wake_after(STORAGE_RETRY_SECONDS, key)
        except Exception:
            log.exception("Work in the background failed. Trying again.")
            wait = min(2 * self._waits.get(key, STORAGE_RETRY_SECONDS), LONGEST_WAIT_SECONDS)
            self._waits[key] = wait
            self.wake_after(wait, key)
        finally:
            del self._tasks[key]
