"""What processes use. One that has just ended uses nothing."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from agent_sandbox.runtime.isolation.limits.census import GONE, Group

_SIZES = re.compile(rb"(Pss_Anon|Pss_Shmem|SwapPss): +(\d+) kB")
_FASTEST_WRITING = 10**9  # bytes a second
BLOCK_BYTES = 512


def tasks(group: Group) -> int:
    """Processes and threads, which take process ids alike."""
    total = 0
    for process in group:
        with suppress(*GONE):
            total += max(1, process.num_threads())
    return total


def resident_bytes(group: Group) -> int:
    """Cheap, and too high: it counts what is shared once for each process."""
    total = 0
    for process in group:
        with suppress(*GONE):
            total += process.memory_info().rss
    return total


class Memory(NamedTuple):
    private: int
    shared: int  # mapped, and perhaps from a file that is counted too


def memory(group: Group) -> Memory:
    """Each process's share, swap included. Not files' pages, which the kernel can drop."""
    private = shared = 0
    for process in group:
        sizes = {}
        with suppress(OSError):
            rollup = Path(f"/proc/{process.pid}/smaps_rollup").read_bytes()
            sizes = {name: int(size) * 1024 for name, size in _SIZES.findall(rollup)}
        shared += sizes.pop(b"Pss_Shmem", 0)
        private += sum(sizes.values()) if b"Pss_Anon" in sizes else resident_bytes([process])
    anonymous_files = nameless_files(group, "/memfd:")
    return Memory(private, max(shared, sum(anonymous_files.values())))


def written_bytes(group: Group) -> int:
    """An upper bound, with all that their ended children wrote."""
    total = 0
    for process in group:
        with suppress(*GONE):
            try:
                counters = process.io_counters()
                total += max(counters.write_bytes, counters.write_chars)
            except (psutil.AccessDenied, AttributeError):  # it hides, or this is not Linux
                if process.memory_info().rss:  # or else it is exiting
                    total += int((time.time() - process.create_time()) * _FASTEST_WRITING)
    return total


def nameless_files(group: Group, prefix: str = "/") -> dict[tuple[int, int], int]:
    """The sizes, by device and inode, of files that exist only because they are open."""
    sizes = {}
    for link in descriptors(group):
        with suppress(OSError):
            target = str(link.readlink())
            if target.startswith(prefix) and target.endswith(" (deleted)"):
                status = link.stat()
                sizes[status.st_dev, status.st_ino] = status.st_blocks * BLOCK_BYTES
    return sizes


def descriptors(processes: Iterable[psutil.Process]) -> Iterator[Path]:
    for process in processes:
        with suppress(OSError), os.scandir(f"/proc/{process.pid}/fd") as entries:
            yield from (Path(entry.path) for entry in entries)
