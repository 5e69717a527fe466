"""Files in a session's home. The agent can write there too, so no link is ever followed."""

import asyncio
import os
import re
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from agent_sandbox.runtime.adapters.rpc import Json, decode
from agent_sandbox.runtime.disk.removal import remove, remove_at_once
from agent_sandbox.runtime.disk.tree import opened, walk
from agent_sandbox.runtime.domain.content import File

ATTACHMENTS = "attachments"
_THREAD_DEPTH = 6  # codex/sessions/<year>/<month>/<day>/<file>


async def discard(path: Path) -> None:
    """Only for use while no CLI runs in the home."""
    if not remove_at_once(path):
        await asyncio.to_thread(remove, path)


async def emptied(directory: Path) -> Path:
    await discard(directory)
    directory.mkdir()
    return directory


def kept(directory: Path) -> Path:
    """Make a directory, unless a real one is there. Only for use while no CLI runs."""
    if directory.is_symlink() or not directory.is_dir():
        directory.unlink(missing_ok=True)
        directory.mkdir()
    return directory


def saved_threads(home: Path, directory: str) -> Iterator[Path]:
    """The files in which a CLI keeps its threads. `Path.glob` would search behind links."""
    with suppress(OSError):
        for entry in walk(str(home), Path(directory).parts, depth=_THREAD_DEPTH):
            if entry.parts[-1].endswith(".jsonl"):
                yield home.joinpath(*entry.parts)


def saved_thread(home: Path, directory: str, thread_id: str) -> Path | None:
    paths = saved_threads(home, directory)
    return next((path for path in paths if path.name.endswith(f"{thread_id}.jsonl")), None)


def end_torn_lines(home: Path, directory: str) -> None:
    """A crash can leave half a record, which would spoil the next one that the CLI appends.

    Only for use while no CLI runs in the home.
    """
    for path in saved_threads(home, directory):
        with suppress(OSError), open_file(path, "r+b") as file:
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":
                file.write(b"\n")


def attach(home: Path, file: File) -> Path:
    name = re.sub(r"[^\w.-]", "_", file.name).encode()[-200:].decode(errors="ignore")
    path = home / ATTACHMENTS / f"{secrets.token_hex(4)}-{name}"
    with open_file(path, "xb") as copy:
        copy.write(file.data)
    return path


@contextmanager
def open_file(path: Path, mode: str) -> Iterator[BinaryIO]:
    with opened(path.parent) as directory:

        def opener(name: str, flags: int) -> int:
            return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600, dir_fd=directory)

        with open(path.name, mode, buffering=128 * 1024, opener=opener) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise FileNotFoundError(path)
            yield file  # type: ignore[misc]


def whole_lines(file: BinaryIO, limit: int) -> Iterator[bytes]:
    """Up to the first one that is still being written, or is longer than `limit`."""
    while (line := file.readline(limit)).endswith(b"\n"):
        yield line


class Tail:
    """Follows a file of JSON lines that a CLI appends to. One outside the home reads as empty."""

    def __init__(self, home: Path, path: Path, max_line_bytes: int) -> None:
        self._path = path if path.is_relative_to(home) and ".." not in path.parts else home
        self._limit = max_line_bytes
        self._offset = 0

    def skip(self) -> None:
        with suppress(OSError):
            self._offset = self._path.lstat().st_size

    def read(self, until: str | None = None, longest: int | None = None) -> list[Json]:
        """The new records, up to one that mentions `until` or about one line limit's worth.

        Lines of more than `longest` bytes are passed over.
        """
        records, start, longest = [], self._offset, longest or self._limit
        with suppress(OSError), open_file(self._path, "rb") as file:
            file.seek(start)
            while line := file.readline(longest):
                size = file.tell() - self._offset
                if not line.endswith(b"\n"):
                    if len(line) < longest or size >= self._limit:
                        break  # it is still being written, or is too long
                    continue
                if size == len(line):
                    records.append(decode(line))
                self._offset += size
                if (until and until.encode() in line) or self._offset - start > self._limit:
                    break
        return records
