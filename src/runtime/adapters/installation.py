"""Finds programs on PATH, and tells whether they are fit for use."""

import asyncio
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import TurnFailed
from agent_sandbox.runtime.isolation.launcher import Launch, Launcher

PROBE_SECONDS = 60
_VERSION = re.compile(r"(\d+)\.(\d+)\.(\d+)\S*")


@dataclass(frozen=True, slots=True)
class Installation:
    path: Path | None
    version: str | None = None
    problem: str | None = None  # says what to do


@dataclass(frozen=True, slots=True, kw_only=True)
class Requirement:
    title: str
    binary: str
    oldest: tuple[int, int]
    remedy: str


class Installations:
    def __init__(self, config: Config, state: StateDirectory, launcher: Launcher) -> None:
        self._search_path = config.environ.get("PATH", "")
        self._scratch = state.cache
        self._launcher = launcher
        self._banners: dict[tuple[Path, int], str] = {}
        self._probing = asyncio.Lock()

    def find(self, binary: str) -> Path | None:
        found = shutil.which(binary, path=self._search_path)
        return Path(found).absolute() if found else None

    async def check(self, needed: Requirement) -> Installation:
        path = self.find(needed.binary)
        if path is None:
            return Installation(
                None,
                problem=f"{needed.title} is not installed: there is no `{needed.binary}` on the "
                f"server's PATH. {needed.remedy}",
            )
        try:
            version = await self._version(path.resolve())
        except TurnFailed as error:
            return Installation(
                path, problem=f"{needed.title} does not run. {error} {needed.remedy}"
            )
        if (int(version[1]), int(version[2])) < needed.oldest:
            oldest = ".".join(map(str, needed.oldest))
            problem = f"{needed.title} {version[0]} is too old: {oldest} or later is needed."
            return Installation(path, version[0], f"{problem} {needed.remedy}")
        return Installation(path, version[0])

    async def _version(self, program: Path) -> re.Match[str]:
        key = (program, program.stat().st_ctime_ns)
        async with self._probing:
            banner = self._banners.get(key) or await self._ask(program)
            if not (version := _VERSION.search(banner)):
                raise TurnFailed("server_error", "`--version` gives no version.")
            self._banners[key] = banner
        return version

    async def _ask(self, program: Path) -> str:
        with tempfile.TemporaryDirectory(dir=self._scratch) as scratch:
            process = await self._launcher.spawn(
                errand([str(program), "--version"], Path(scratch), [files_of(program)])
            )
            try:
                async with asyncio.timeout(PROBE_SECONDS):
                    banner = await process.stdout.read()
                    if await process.wait() == 0:
                        return banner.decode(errors="replace")
                    complaint = (await process.stderr.read()).decode(errors="replace").strip()
                    raise TurnFailed("server_error", f"`--version` fails: {complaint[-300:]!r}.")
            except TimeoutError:
                raise TurnFailed("server_error", "`--version` does not answer.") from None
            finally:
                await process.stop()


def errand(argv: Sequence[str], scratch: Path, readable: Sequence[Path]) -> Launch:
    """A launch that runs no agent."""
    workspace, home = scratch.resolve() / "workspace", scratch.resolve() / "home"
    workspace.mkdir()
    home.mkdir()
    return Launch(
        argv=argv, env={}, workspace=workspace, home=home, readable=readable, confines_itself=True
    )


def files_of(program: Path) -> Path:
    """What a program needs to read: an npm package's neighbours too, which it may import."""
    modules = [parent for parent in program.parents if parent.name == "node_modules"]
    return modules[-1] if modules else program
