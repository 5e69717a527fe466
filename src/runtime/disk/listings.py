"""The sorted names in a directory. Those of a large one are kept for its next page."""

import os
import threading
import time
from typing import NamedTuple

from cachetools import TTLCache

Stamp = tuple[int, int, int, int]
"""Tells a directory from all others, and changes when a name in it does."""

LARGE = 1000
KEEP_SECONDS = 30
_MOST_NAMES = 2_000_000


def stamp_of(status: os.stat_result) -> Stamp:
    return status.st_dev, status.st_ino, status.st_mtime_ns, status.st_ctime_ns


class _Listing(NamedTuple):
    stamp: Stamp
    names: list[str]
    settled_at: float  # by then the file system's clock has left the stamp behind
    is_settled: bool  # it was read after that, so any later change gives another stamp


class Listings:
    """Threads may share it."""

    def __init__(self) -> None:
        self._kept: TTLCache[tuple[int, int], _Listing] = TTLCache(
            _MOST_NAMES, KEEP_SECONDS, getsizeof=lambda listing: len(listing.names)
        )
        self._lock = threading.Lock()

    def names(self, directory: int) -> list[str]:
        status, now = os.fstat(directory), time.monotonic()
        key, stamp = (status.st_dev, status.st_ino), stamp_of(status)
        with self._lock:
            kept = self._kept.get(key)
        if kept and kept.stamp != stamp:
            kept = None
        if kept and kept.is_settled:
            names = kept.names
        elif not LARGE <= len(names := sorted_names(directory)) <= _MOST_NAMES:
            return names
        # Times move in steps of a kernel's tick, or on some file systems of whole seconds.
        step = 0.02 if status.st_ctime_ns % 10**9 else 2
        settled_at = kept.settled_at if kept else now + step
        with self._lock:
            self._kept[key] = _Listing(stamp, names, settled_at, now > settled_at)
        return names

    def forget_unused(self) -> None:
        with self._lock:
            self._kept.expire()


def sorted_names(directory: int) -> list[str]:
    return sorted(os.listdir(directory))
