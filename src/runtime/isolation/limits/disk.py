"""How much disk a sandbox has taken.

Walking a tree is slow, so it is done in a thread of its own, and only once the sandbox's processes
have written enough to have reached the limit.
"""

import os
import stat
import time
from concurrent.futures import Executor, Future, wait
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agent_sandbox.runtime.domain.config import MIB
from agent_sandbox.runtime.isolation.limits.census import Family
from agent_sandbox.runtime.isolation.limits.usage import BLOCK_BYTES, nameless_files, written_bytes

SLACK_BYTES = 4 * MIB  # what a command may write over the limit, so that it can tidy up
_SHORT_WALK_SECONDS = 0.01  # one that ends by then is acted on at once
_FIRST_WALK_AT = 1 / 16  # of the limit


class _Tree(NamedTuple):
    size: int
    recent: int  # in files that have changed since the sandbox started
    hides: bool  # a directory of the agent's could not be read


class DiskMeter:
    def __init__(self, own: list[Path], bound: Path | None, limit: int, walker: Executor) -> None:
        """All that is in `own` counts. Of a `bound` workspace, only what this sandbox adds."""
        self._own = own
        self._bound = bound
        self._limit = limit
        self._walker = walker
        self._started_at = time.time() - 1  # files' clock is a coarser one
        self._baseline: int | None = None
        self._walk: Future[int] | None = None
        self._next_walk_at = int(limit * _FIRST_WALK_AT)
        self._written = self._counters = 0
        self._before_last_walk: dict[int, int] = {}
        self._before_this_walk: dict[int, int] = {}
        self._used = 0

    @property
    def walking(self) -> bool:
        return self._walk is not None

    def offender(self, family: Family) -> int | None:
        """The command that has written most since the last walk, if that passed the limit."""
        if self._walk is None:
            self._walk_if_due(family)
        if self._walk is None or not wait([self._walk], _SHORT_WALK_SECONDS).done:
            return None
        walk, self._walk = self._walk, None
        used = walk.result()
        self._next_walk_at = self._written + max(self._limit - used, SLACK_BYTES)
        grew, self._used = used > self._used, used
        if used <= self._limit or not grew:
            return None
        since = {
            key: size - self._before_last_walk.get(key, 0)
            for key, size in _written_by_command(family).items()
        }
        writers = [key for key in since if since[key] >= SLACK_BYTES // 2]
        return max(writers, key=since.__getitem__, default=None)

    def _walk_if_due(self, family: Family) -> None:
        before, self._counters = self._counters, written_bytes(family.everyone)
        self._written += max(0, self._counters - before)  # an orphan's count ends with it
        if self._written >= self._next_walk_at:
            self._before_last_walk = self._before_this_walk
            self._before_this_walk = _written_by_command(family)
            self._walk = self._walker.submit(self._measure, nameless_files(family.everyone))

    def _measure(self, nameless: dict[tuple[int, int], int]) -> int:
        trees = [_measure_tree(path, self._started_at) for path in self._own]
        used = sum(tree.size for tree in trees)
        if self._bound:
            trees.append(tree := _measure_tree(self._bound, self._started_at))
            if self._baseline is None:
                self._baseline = tree.size - min(tree.recent, self._written)
            # Other sessions may write there too.
            used += max(0, min(tree.size - self._baseline, self._written))
        devices = {
            path.stat().st_dev for path in (*self._own, self._bound) if path and path.exists()
        }
        used += sum(size for (device, _), size in nameless.items() if device in devices)
        return max(used, self._written) if any(tree.hides for tree in trees) else used


def _written_by_command(family: Family) -> dict[int, int]:
    return {key: written_bytes(group) for key, group in family.commands.items()}


def _measure_tree(top: Path, since: float) -> _Tree:
    size, recent, hides = 0, 0, False
    linked: set[int] = set()
    waiting = [(str(top), os.geteuid())]
    while waiting:
        directory, owner = waiting.pop()
        try:
            with os.scandir(directory) as entries:
                for entry in entries:
                    with suppress(FileNotFoundError):
                        status = entry.stat(follow_symlinks=False)
                        if stat.S_ISDIR(status.st_mode):
                            waiting.append((entry.path, status.st_uid))
                        elif status.st_nlink > 1:
                            if status.st_ino in linked:
                                continue
                            linked.add(status.st_ino)
                        size += status.st_blocks * BLOCK_BYTES
                        recent += status.st_blocks * BLOCK_BYTES * (status.st_ctime >= since)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:  # closed by its mode, or too deep to be named
            hides |= os.geteuid() in (0, owner)
    return _Tree(size, recent, hides)
