"""The processes and scratch directories of a run."""

import asyncio
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import psutil

from agent_sandbox.runtime.adapters.spares import REFILL_SECONDS
from benchmarks import release
from benchmarks.direct import Cli, Codex, QwenCode
from tests.support import standin
from tests.support.cluster import Cluster
from tests.support.postgres import Postgres
from tests.support.server import PINNED_CLIS, REPOSITORY, SYSTEM_PATH, Server

# The defaults, where tests have no spares. `auto` could do without the sandbox, and this cannot.
_SETTINGS = {"ABX_AGENTS_MAX_SPARES": None, "ABX_AGENTS_ISOLATION": "bubblewrap"}
_QUIET_CPU_SECONDS = 0.03


@dataclass(frozen=True)
class Rig:
    scratch: Path
    model_url: str
    quick: bool

    def count(self, full: int) -> int:
        """How many rounds, or records, this run takes where a full one takes `full`."""
        return max(1, full // 20) if self.quick else full

    def server(self, **env: object) -> Server:
        return Server(self._directory(), self.model_url, **_SETTINGS | env)

    def server_with_standin(self, **env: object) -> Server:
        return self.server(PATH=self._standin_path(), **env)

    def cluster(self, postgres: Postgres, size: int, **env: object) -> Cluster:
        return Cluster(self._directory(), self.model_url, postgres, size, **_SETTINGS | env)

    def cluster_with_standin(self, postgres: Postgres, size: int, **env: object) -> Cluster:
        return self.cluster(postgres, size, PATH=self._standin_path(), **env)

    def release_with_standin(self, **env: object) -> Server:
        return self.server_with_standin(PYTHONPATH=release.import_path(), **env)

    def clis(self) -> list[Cli]:
        return [self.cli(Codex), self.cli(QwenCode)]

    def cli(self, kind: type[Codex | QwenCode]) -> Cli:
        return kind(self._directory(), self.model_url)

    def _standin_path(self) -> str:
        return f"{standin.install(self._directory())}:{PINNED_CLIS}:{SYSTEM_PATH}"

    def _directory(self) -> Path:
        return Path(mkdtemp(dir=self.scratch))


@dataclass(frozen=True)
class Service:
    pid: int
    port: int


@contextmanager
def service(module: str, *arguments: str) -> Iterator[Service]:
    """Run a module of this package on a socket that already listens."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        number = listener.fileno()
        command = [sys.executable, "-m", f"benchmarks.{module}", str(number), *arguments]
        with subprocess.Popen(command, cwd=REPOSITORY, pass_fds=[number]) as process:
            try:
                yield Service(process.pid, listener.getsockname()[1])
            finally:
                process.kill()


async def settled(server: Server) -> None:
    """Wait until a spare that was taken has been replaced, so that this is not timed."""

    def spent() -> float:
        total = 0.0
        for process in psutil.Process(server.process.pid).children(recursive=True):
            with suppress(OSError):
                total += cpu_seconds(process.pid)
        return total

    while True:
        before = spent()
        await asyncio.sleep(2 * REFILL_SECONDS)
        if abs(spent() - before) <= _QUIET_CPU_SECONDS:
            return


def cpu_seconds(pid: int) -> float:
    """By the clock that Linux's clock_getcpuclockid(3) names: /proc counts in steps of 10 ms."""
    return time.clock_gettime(~pid << 3 | 2)


def resident_bytes(pid: int) -> int:
    return psutil.Process(pid).memory_info().rss


def peak_bytes(pid: int) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024
