"""A figure is the ratio of two measurements that took turns on one machine."""

# ruff: noqa: RUF001

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from statistics import median
from typing import TypeVar

T = TypeVar("T")

_SCALES = {"ms": 1e3, "µs": 1e6, "MB": 1e-6}


@dataclass(frozen=True)
class Figure:
    measure: str
    ours: float  # in seconds or bytes
    baseline: float
    target: float | None = None
    unit: str = "ms"
    faster: bool = False  # the ratio is a speed-up, and the target is its least

    @property
    def ratio(self) -> float:
        return self.baseline / self.ours if self.faster else self.ours / self.baseline

    @property
    def met(self) -> bool:
        if self.target is None:
            return True
        return self.ratio >= self.target if self.faster else self.ratio <= self.target

    @property
    def verdict(self) -> str:
        return f"{self.ratio:.1f}× faster" if self.faster else f"{self.ratio:.2f}×"

    @property
    def line(self) -> str:
        """Its row in a Markdown table."""
        target = "" if self.target is None else f"{'≥' if self.faster else '≤'} {self.target:g}×"
        ratio = self.verdict if self.met else f"**{self.verdict}, target not met**"
        cells = (self.measure, self._amount(self.ours), self._amount(self.baseline), ratio, target)
        return f"| {' | '.join(cells)} |"

    def _amount(self, value: float) -> str:
        scaled = value * _SCALES[self.unit]
        return f"{scaled:,.{0 if scaled >= 100 else 1 if scaled >= 10 else 2}f} {self.unit}"


HEADER = "| Measure | Measured | Baseline | Ratio | Target |\n|---|--:|--:|--:|--:|"


async def interleaved(
    *sides: Callable[[], Awaitable[T]], rounds: int, rest: float = 0
) -> list[list[T]]:
    """Each side's samples. Every round starts with another side, so that none always follows the
    same one, and `rest` lets a side's aftermath end before the next is measured."""
    samples: list[list[T]] = [[] for _ in sides]
    for number in range(rounds):
        for step in range(len(sides)):
            index = (number + step) % len(sides)
            await asyncio.sleep(rest)
            samples[index].append(await sides[index]())
    return samples


async def medians(
    *sides: Callable[[], Awaitable[float]], rounds: int, rest: float = 0
) -> list[float]:
    """After one round that warms each side up, and does not count."""
    samples = await interleaved(*sides, rounds=rounds + 1, rest=rest)
    return [median(each[1:]) for each in samples]
