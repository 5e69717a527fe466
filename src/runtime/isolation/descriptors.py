"""File descriptors that a supervisor inherits. It closes those of files before the agent starts."""

import errno
import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from agent_sandbox.runtime.isolation.directories import replaced


class Descriptors(ExitStack):
    """Each method gives the number as text, for a command line."""

    def __init__(self) -> None:
        super().__init__()
        self.numbers: list[int] = []

    def pin(self, path: Path) -> str:
        """Hold what is at `path` now, so that swapping it after the check achieves nothing."""
        number = self._own(os.open(path, os.O_PATH))
        if Path("/proc/self/fd", str(number)).readlink() != path:
            raise replaced(path)
        return str(number)

    def hold(self, options: Iterable[str]) -> str:
        encoded = list(map(os.fsencode, options))
        if any(b"\0" in option for option in encoded):  # it would begin another option
            raise OSError(errno.EINVAL, "A path or a variable has a NUL character")
        return self.hold_bytes(b"".join(option + b"\0" for option in encoded))

    def hold_bytes(self, content: bytes) -> str:
        number = self._own(os.memfd_create("options"))
        os.pwrite(number, content, 0)
        return str(number)

    def share(self, number: int) -> str:
        """For one that stays the caller's to close."""
        self.numbers.append(number)
        return str(number)

    def _own(self, number: int) -> int:
        self.callback(os.close, number)
        self.numbers.append(number)
        return number
