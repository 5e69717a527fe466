"""The one way to start a process on an agent's behalf."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from agent_sandbox.runtime.disk.ownership import Account
from agent_sandbox.runtime.domain.sizes import Size
from agent_sandbox.runtime.net.proxy.proxy import Network

Isolation = Literal["bubblewrap", "landlock", "cli_sandbox", "none"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Launch:
    """Paths are the host's, and resolved: a symbolic link in one may be an agent's, and is refused.

    `argv` and `env` are passed on as they are, so write paths in them with `Launcher.paths`.
    """

    argv: Sequence[str] = ()
    env: Mapping[str, str] = field(
        default_factory=dict
    )  # added to the allow-listed variables, HOME and TMPDIR
    workspace: Path
    home: Path
    shared_home: Path | None = None  # an environment's HOME, in place of the one in `home`
    repository: Path | None = None  # that of a workspace which is a linked git worktree
    cwd: Path | None = None  # the workspace, unless given
    readable: Sequence[Path] = ()  # what the program needs beyond the system's directories
    writable: Sequence[Path] = ()
    skills: Sequence[Path] = ()  # a readable directory for each
    size: Size = "medium"
    is_cli: bool = False  # a limit then costs one of its commands; otherwise, the whole launch
    network: Network | None = None  # from `Proxy.network`; None is for what needs no network
    confines_itself: bool = False  # under `cli_sandbox`, it runs nothing outside its own sandbox
    scratch_files: Mapping[str, bytes] | None = None  # by name; with these it gets `scratch`

    @property
    def user_home(self) -> Path:
        """The program's HOME."""
        return self.shared_home or self.home / "user"

    @property
    def work_directories(self) -> list[Path]:
        """Where its commands may write, beside `temp`."""
        return [self.workspace, self.user_home, *filter(None, [self.repository])]

    @property
    def temp(self) -> Path:
        return self.home / "tmp"

    @property
    def scratch(self) -> Path:
        """New at each launch. Under bubblewrap it is in memory, and not here."""
        return self.home / "scratch"


@dataclass(frozen=True, slots=True)
class PathMap:
    """Where a launched program sees the host's directories. Any other path is the same for both."""

    places: Mapping[Path, Path] = field(default_factory=dict)  # by host path

    def inside(self, host: Path) -> Path:
        return _rebased(host, self.places)

    def on_host(self, inside: Path) -> Path:
        """For a path that the program reports. It may lead anywhere, so check the result."""
        return _rebased(inside, {place: host for host, place in self.places.items()})


def _rebased(path: Path, roots: Mapping[Path, Path]) -> Path:
    holders = (root for root in roots if path.parts[: len(root.parts)] == root.parts)
    root = max(holders, key=lambda root: len(root.parts), default=None)
    return roots[root].joinpath(*path.parts[len(root.parts) :]) if root else path


class Process(ABC):
    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader
    max_line_bytes: int

    @abstractmethod
    async def wait(self) -> int:
        """The exit status, even if a child still holds the pipes."""

    @abstractmethod
    async def runs_commands(self) -> bool:
        """Whether the sandbox has any process but the CLI's own."""

    @abstractmethod
    async def stop(self) -> None:
        """Close stdin, then SIGTERM, then SIGKILL. No descendant is left. Safe to call twice."""

    @abstractmethod
    async def kill(self) -> None:
        """`stop`, for a program that has nothing to save."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Outline:
    """What must be known of a launch before its program starts. Paths are as that sees them.

    It holds nothing of a session's but the path of a workspace that a user bound.
    """

    workspace: Path
    home: Path
    user_home: Path
    temp: Path
    scratch: Path | None
    account: Account | None
    size: Size
    variables: tuple[tuple[str, str], ...]  # those of the proxy
    readable: tuple[Path, ...]  # the files that they name


@dataclass(frozen=True, slots=True, kw_only=True)
class Program:
    """What to run ahead of a launch. The fields are as in `Launch`."""

    argv: Sequence[str]
    env: Mapping[str, str]
    cwd: Path  # as it is seen inside
    readable: Sequence[Path]
    scratch_files: Mapping[str, bytes] = field(default_factory=dict)
    # What stands in for the home until there is one. A path is a symbolic link's target.
    home_files: Mapping[str, bytes | Path] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Standby:
    """A running sandbox that has no session's files, and no listener in its network."""

    process: Process
    assign: Callable[[Launch], Awaitable[None]]
    """Give it the directories, network and limits of a launch that has its outline, for good.

    Raises `TurnFailed`, and the sandbox is then of no use.
    """


class Launcher(ABC):
    isolation: Isolation
    """With `cli_sandbox` nothing is confined here, and a CLI that has a sandbox should use it."""

    inherited: Mapping[str, str]
    """The server's own variables that every launch gets."""

    hidden: Sequence[Path] = ()
    """What such a CLI must keep its commands from reading, their own directories aside."""

    detail: str = ""
    """Which program confines, for the operator."""

    notice: str | None = None
    """A warning for the operator, if agents are less confined than they could be."""

    proxied: bool = False
    """The proxy is a launch's only way out. If not, it has the host's network."""

    api_in_reach: bool = False
    """Agents can call the API with no token, and so have it act outside their sandbox."""

    @property
    def assurance(self) -> Isolation:
        """What callers may be told: a sandbox with a way out counts as none."""
        return "none" if self.api_in_reach else self.isolation

    async def recover(self) -> None:  # noqa: B027
        """End what a server that was killed has left running."""

    def paths(self, launch: Launch) -> PathMap:
        """It depends only on the launch's directories, so ask before `argv` and `env` are known."""
        return PathMap()

    @abstractmethod
    async def spawn(self, launch: Launch) -> Process:
        """Raises `TurnFailed`. A program that is not found exits with 127, as in a shell."""

    def outline(self, launch: Launch) -> Outline | None:
        """`None` if no `Standby` can become this launch."""
        return None

    async def stand_by(self, outline: Outline, program: Program) -> Standby:
        """For a launcher that gives outlines. Raises `TurnFailed`."""
        raise NotImplementedError
