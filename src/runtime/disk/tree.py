"""Reads a directory tree that an agent can change at any moment.

Every step is taken from a directory descriptor with `O_NOFOLLOW`, so no symbolic link is
followed, and no read blocks on a FIFO. Failures are `OSError`s; `ELOOP` stands for a link.
"""

import errno
import os
import stat
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from agent_sandbox.runtime.disk.listings import sorted_names
from agent_sandbox.runtime.domain.paths import MAX_DEPTH, Parts, is_control_directory

# With O_PATH, entering a directory needs no read permission.
_ENTER = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
_LIST = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY


@dataclass(frozen=True, slots=True)
class Entry:
    """A regular file."""

    parts: Parts
    status: os.stat_result


@dataclass(frozen=True, slots=True)
class OpenFile:
    file: BinaryIO
    size: int  # when it was opened


@contextmanager
def opened(
    root: str | Path, parts: Parts = (), prepare: Callable[[int, Parts], None] | None = None
) -> Iterator[int]:
    """A descriptor for a directory. `root` must be resolved: a link in it is refused too.

    Before each step below `root`, `prepare` is given the parent and the whole path of that step.
    """
    above = Path(root).parts[1:]
    names = (*above, *parts)
    directory = os.open("/", _ENTER)
    try:
        for depth, name in enumerate(names, 1):
            if prepare and depth > len(above):
                prepare(directory, names[:depth])
            parent, directory = directory, _step(directory, name)
            os.close(parent)
        yield directory
    finally:
        os.close(directory)


def _step(directory: int, name: str) -> int:
    try:
        return os.open(name, _ENTER, dir_fd=directory)
    except NotADirectoryError:
        mode_of(directory, name)
        raise


def mode_of(directory: int, name: str) -> int:
    """Raises `ELOOP` for a link."""
    mode = os.lstat(name, dir_fd=directory).st_mode
    if stat.S_ISLNK(mode):
        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
    return mode


def is_directory(root: str | Path, parts: Parts = ()) -> bool:
    with suppress(OSError), opened(root, parts):
        return True
    return False


@contextmanager
def listable(directory: int, name: str = ".") -> Iterator[int]:
    descriptor = os.open(name, _LIST, dir_fd=directory)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def read_file(root: str, parts: Parts, limit: int) -> bytes | None:
    """The file's bytes, or `None` if it is no regular file or is larger than `limit`."""
    with regular_file(root, parts) as found:
        return found.file.read(found.size) if found and found.size <= limit else None


@contextmanager
def regular_file(root: str, parts: Parts) -> Iterator[OpenFile | None]:
    """`None` if something else has that name."""
    with opened(root, parts[:-1]) as directory:
        if not stat.S_ISREG(mode_of(directory, parts[-1])):
            yield None
            return
        with _open_file(directory, parts[-1]) as file:
            status = os.fstat(file.fileno())
            yield OpenFile(file, status.st_size) if stat.S_ISREG(status.st_mode) else None


def _open_file(directory: int, name: str) -> BinaryIO:
    return open(name, "rb", opener=lambda path, _: os.open(path, _READ, dir_fd=directory))


def walk(
    root: str,
    start: Parts = (),
    *,
    descending: bool = False,
    after: Parts | None = None,
    depth: int = MAX_DEPTH,
    names_in: Callable[[int], list[str]] = sorted_names,
) -> Iterator[Entry]:
    """The regular files below `start` in the order of their parts, outside `.git` and the like.

    Only those that follow `after` are given, and a directory that holds none of them is not read.
    """

    def is_ahead(parts: Parts) -> bool:
        return after is None or (parts < after if descending else parts > after)

    def not_passed(names: list[str], above: Parts) -> Iterator[str]:
        places = range(len(names))
        if after and after[: len(above)] == above != after:
            last = after[len(above)]
            places = (
                places[: bisect_right(names, last)]
                if descending
                else places[bisect_left(names, last) :]
            )
        return map(names.__getitem__, reversed(places) if descending else places)

    def visit(parent: int, name: str, above: Parts) -> Iterator[Entry]:
        with listable(parent, name) as directory:
            for child in not_passed(names_in(directory), above):
                parts = (*above, child)
                if not is_ahead(parts) and parts != (after or ())[: len(parts)]:
                    continue
                # Skip an entry that was just removed or cannot be read.
                with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                    status = os.lstat(child, dir_fd=directory)
                    if stat.S_ISREG(status.st_mode) and is_ahead(parts):
                        yield Entry(parts, status)
                    elif stat.S_ISDIR(status.st_mode) and may_enter(parts):
                        yield from visit(directory, child, parts)

    def may_enter(parts: Parts) -> bool:
        return len(parts) < depth and not is_control_directory(parts[-1])

    with opened(root, start) as top:
        yield from visit(top, ".", start)
