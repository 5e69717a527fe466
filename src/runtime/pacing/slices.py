"""Lets synchronous code give way to the event loop.

A thread is no cure for long work on text, because each call into C keeps the interpreter's lock.
So the work is cut into slices and runs in a greenlet: `await paced(work)` starts it, and `pause`
lets other tasks run. Outside `paced`, the same code runs straight through.
"""

# mypy: disable-error-code="import-untyped,misc"

import asyncio
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Any, AnyStr, TypeVar, cast

from greenlet import getcurrent, greenlet

from agent_sandbox.runtime.disk.threads import wait_to_end

T = TypeVar("T")

SLICE = 256 * 1024
"""So many bytes or characters take about a millisecond."""

STEP = 256
"""One step of a Python loop, counted in bytes."""


_MOST_IDLE = 16


class _Worker(greenlet):
    """Runs one work after another, since a new greenlet costs more than a small transaction.

    It ends with the first work that raises.
    """

    work: Callable[[], Any] | None = None  # until that has returned
    result: Any = None
    done = 0  # bytes since its last pause

    @property
    def is_busy(self) -> bool:
        return self.work is not None

    def run(self) -> None:
        while self.work:
            self.result, self.work = self.work(), None
            self.parent.switch()


class _Idle(threading.local):
    def __init__(self) -> None:
        self.workers: list[_Worker] = []


_idle = _Idle()


async def paced(work: Callable[[], T]) -> T:
    """Work that never pauses runs inline. Once begun it ends, before a cancel is felt."""
    idle = _idle.workers
    worker = idle.pop() if idle else _Worker()
    worker.work, worker.done, worker.gr_context = work, 0, getcurrent().gr_context
    step = worker.switch()
    if worker.is_busy:
        await wait_to_end(asyncio.create_task(_finish(worker, step)))
    result: T = worker.result
    worker.result = worker.gr_context = None
    if len(idle) < _MOST_IDLE:
        idle.append(worker)
    return result


async def _finish(worker: _Worker, step: Any) -> None:
    while worker.is_busy:
        try:
            result = await step
        except BaseException as error:
            step = worker.throw(type(error), error, error.__traceback__)
        else:
            step = worker.switch(result)


def is_paced() -> bool:
    return isinstance(getcurrent(), _Worker)


def wait(awaited: Awaitable[T]) -> T:
    """`await`, for code that `paced` runs."""
    loop = getcurrent().parent
    assert loop is not None
    return cast(T, loop.switch(awaited))


def pause(size: int = STEP) -> None:
    """Count work on `size` bytes, and give way once a slice is full."""
    if isinstance(worker := getcurrent(), _Worker):
        worker.done += size
        if worker.done >= SLICE:
            worker.done = 0
            wait(asyncio.sleep(0))


def slices(
    whole: AnyStr, start: int = 0, end: int | None = None, size: int = SLICE
) -> Iterator[AnyStr]:
    end = len(whole) if end is None else end
    for at in range(start, end, size):
        yield (piece := whole[at : min(at + size, end)])
        pause(len(piece))


def recut(pieces: Iterable[bytes | bytearray | memoryview]) -> Iterator[bytes]:
    """The same bytes, about a slice at a time."""
    gathered: list[memoryview] = []
    size = 0
    for piece in pieces:
        for at in range(0, len(piece), 2 * SLICE):
            gathered.append(memoryview(piece)[at : at + 2 * SLICE])
            if (size := size + len(gathered[-1])) >= SLICE:
                yield b"".join(gathered)
                gathered, size = [], 0
    if gathered:
        yield b"".join(gathered)


def joined(pieces: Iterable[str]) -> str:
    """`str.join` would copy all in one step. CPython extends a local string in place."""
    text = ""
    for piece in pieces:
        text += piece
    return text
