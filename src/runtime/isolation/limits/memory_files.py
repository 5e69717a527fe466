"""A sandbox's own tmpfs mounts, whose files are memory that no process holds."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from agent_sandbox.runtime.isolation.limits.census import Group


class MemoryFiles:
    def __init__(self, mounts: Sequence[Path]) -> None:
        self._mounts = mounts

    def size(self, processes: Group) -> int:
        with self._opened(processes) as directories:
            return sum(map(_used, directories))

    def remove_largest(self, processes: Group, down_to: int) -> None:
        """Killing the writer frees nothing, so its files must go. The fullest mount's go first."""
        with self._opened(processes) as directories:
            for directory in sorted(directories, key=_used, reverse=True):
                for smallest in (2**power for power in range(40, 0, -4)):
                    if sum(map(_used, directories)) <= down_to:
                        return
                    with suppress(OSError, RecursionError):
                        _remove_files(directory, smallest)

    @contextmanager
    def _opened(self, processes: Group) -> Iterator[list[int]]:
        """Through the sandbox's first process, whose root is the host's while it is starting."""
        directories = []
        with ExitStack() as stack:
            for mount in self._mounts if processes else ():
                with suppress(OSError):
                    path = f"/proc/{processes[0].pid}/root{mount}"
                    directory = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
                    stack.callback(os.close, directory)
                    device = os.fstat(directory).st_dev
                    is_mount = device != os.stat("..", dir_fd=directory).st_dev
                    if is_mount and not (mount.exists() and mount.stat().st_dev == device):
                        directories.append(directory)
            yield directories


def _used(mount: int) -> int:
    counts = os.fstatvfs(mount)
    return (counts.f_blocks - counts.f_bfree) * counts.f_frsize


def _remove_files(top: int, smallest: int) -> None:
    """Not below another mount: a workspace may be mounted under /tmp."""
    device = os.fstat(top).st_dev
    for _, directories, names, directory in os.fwalk(".", dir_fd=top):
        if os.fstat(directory).st_dev != device:
            directories.clear()
            continue
        for name in names:
            with suppress(OSError):
                if os.lstat(name, dir_fd=directory).st_size >= smallest:
                    os.unlink(name, dir_fd=directory)
