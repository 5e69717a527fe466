"""`paced` uses its greenlets again, and no work may feel that."""

import asyncio
import weakref
from contextvars import ContextVar

import pytest

from agent_sandbox.runtime.pacing.slices import SLICE, paced, pause, recut

caller = ContextVar("caller")


def test_each_work_has_its_own_context_result_and_error():
    def work():
        for _ in range(caller.get() % 3):
            pause(SLICE)
        return 12 // (caller.get() % 4) + caller.get()

    async def call(number):
        caller.set(number)
        try:
            return await paced(work)
        except ZeroDivisionError:
            return None

    async def rounds():
        return [await asyncio.gather(*map(call, range(40))) for _ in range(2)]

    assert asyncio.run(rounds()) == [[12 // (n % 4) + n if n % 4 else None for n in range(40)]] * 2


def test_an_idle_greenlet_keeps_nothing_of_its_last_work():
    result = weakref.ref(asyncio.run(paced(set)))

    assert result() is None


@pytest.mark.parametrize("sizes", [[], [1, 0, 2], [SLICE - 1, 5 * SLICE + 1, 3], [SLICE] * 3])
def test_bytes_are_recut_into_bounded_slices(sizes):
    pieces = [bytes([number]) * size for number, size in enumerate(sizes)]

    cut = list(recut(pieces))

    assert b"".join(cut) == b"".join(pieces)
    assert all(0 < len(each) < 3 * SLICE for each in cut)
