"""What an owner's agents are doing now, and what they did lately."""

import time
from collections import Counter
from dataclasses import dataclass, field

from agent_sandbox.runtime.store import turn_totals
from agent_sandbox.runtime.store.store import Transaction


@dataclass(slots=True)
class Interval:
    """The turns that ended in it."""

    start: int
    turns: Counter[str] = field(default_factory=Counter)  # by status
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass(frozen=True, slots=True)
class Overview:
    unfinished: dict[str | None, int]  # by status
    failures: Counter[str]  # by code
    intervals: list[Interval]


def overview_of(tx: Transaction, owner: str, step: int, count: int, utc_offset: int) -> Overview:
    """Over `count` intervals of `step` seconds, of which the last is still running."""
    now = int(time.time())
    since = now - (now + utc_offset) % step - (count - 1) * step
    intervals = [Interval(since + nth * step) for nth in range(count)]
    failures = Counter[str]()
    for total in turn_totals.ended(tx, owner, since, step):
        interval = intervals[min(total.interval, count - 1)]  # another server's clock may be ahead
        interval.input_tokens += total.input_tokens
        interval.output_tokens += total.output_tokens
        if total.standing:
            status, _, code = total.standing.partition(" ")
            interval.turns[status] += total.turns
            if code:
                failures[code] += total.turns
    return Overview(turn_totals.unfinished(tx, owner), failures, intervals)
