"""Files that a CLI makes at every first start, made once for all sessions."""

import asyncio
import logging
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path

from agent_sandbox.runtime.adapters.installation import PROBE_SECONDS
from agent_sandbox.runtime.adapters.rpc import Rpc
from agent_sandbox.runtime.domain.errors import TurnFailed
from agent_sandbox.runtime.isolation.launcher import Launch, Launcher

# Priming costs one start, and saves a third of each later one.
STARTS_BEFORE_PRIMING = 3

log = logging.getLogger(__name__)


class Primer:
    """The files come from a run with no agent in it, so no session can plant anything there."""

    def __init__(
        self, cache: Path, name: str, prime: Callable[[Path, Path], Awaitable[Path]]
    ) -> None:
        """`prime` takes the program and a scratch directory, and returns a directory in that."""
        self._cache = cache.resolve()
        self._name = name
        self._prime = prime
        self._starts = count()
        self._tried: set[Path] = set()

    async def files_for(self, program: Path) -> Path | None:
        files = self._cache / f"{self._name}-{program.stat().st_ctime_ns}"
        worth_it = next(self._starts) >= STARTS_BEFORE_PRIMING
        if worth_it and files not in self._tried and not files.exists():
            self._tried.add(files)
            try:
                with tempfile.TemporaryDirectory(dir=self._cache) as scratch:
                    (await self._prime(program, Path(scratch))).rename(files)
            except asyncio.CancelledError:
                self._tried.remove(files)  # its turn was stopped, so the next one tries
                raise
            except (TurnFailed, OSError) as error:
                if not files.exists():  # another server's
                    log.warning(
                        "%s could not be primed, and will start slower: %r", self._name, error
                    )
        return files if files.exists() else None


@asynccontextmanager
async def warm_up(launcher: Launcher, launch: Launch, title: str) -> AsyncIterator[Rpc]:
    """A CLI that gets no prompt, and is then left to exit by itself."""
    process = await launcher.spawn(launch)
    rpc = Rpc(process, title, lambda method, params: None)
    try:
        async with asyncio.timeout(PROBE_SECONDS):
            yield rpc
            process.stdin.close()
            await process.wait()
    finally:
        await rpc.close()
