"""The one way to start a process on an agent's behalf."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Isolation = Literal["bubblewrap", "cli_sandbox", "none"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Launch:
    argv: Sequence[str]
    env: Mapping[str, str]  # added to the allow-listed variables, HOME and TMPDIR
    workspace: Path
    home: Path
    cwd: Path | None = None  # the workspace, unless given
    readable: Sequence[Path] = ()  # what the program needs beyond the system's directories
    writable: Sequence[Path] = ()


class Process(ABC):
    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader

    @abstractmethod
    async def wait(self) -> int:
        """The exit status, even if a child still holds the pipes."""

    @abstractmethod
    async def stop(self) -> None:
        """Close stdin, then SIGTERM, then SIGKILL. No descendant is left. Safe to call twice."""


class Launcher(ABC):
    isolation: Isolation
    """With `cli_sandbox` nothing is confined here, and a CLI that has a sandbox should use it."""

    @abstractmethod
    async def spawn(self, launch: Launch) -> Process: ...
