"""Who gets to run a turn next, when more are due than may run at once."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count

from agent_sandbox.runtime.store.queue import Demand, Line

MAX_OVERTAKES = 3
"""After this many of an owner's follow-ups in a row, a turn of its backlog goes first."""


class Fairness:
    """A free slot goes to the owner who runs the fewest turns, and among equals round in turn."""

    def __init__(self) -> None:
        self._clock = count(1)
        self._served_at: Counter[str] = Counter()
        self._overtakes: Counter[str] = Counter()

    def ranked(self, demands: Sequence[Demand]) -> Iterator[tuple[Demand, Line]]:
        for demand in sorted(demands, key=lambda each: (each.running, self._served_at[each.owner])):
            lines: list[Line] = ["follow_up"] if demand.has_follow_up else []
            if demand.has_backlog:
                is_overdue = self._overtakes[demand.owner] >= MAX_OVERTAKES
                lines.insert(0 if is_overdue else 1, "backlog")
            yield from ((demand, line) for line in lines)

    def note_choice(self, demand: Demand, line: Line) -> None:
        overtook = line == "follow_up" and demand.has_backlog
        self._overtakes[demand.owner] = self._overtakes[demand.owner] + 1 if overtook else 0

    def note_served(self, owner: str) -> None:
        self._served_at[owner] = next(self._clock)
