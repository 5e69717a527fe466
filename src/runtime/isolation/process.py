"""Spawning and signalling.

The process that is spawned is a supervisor, bubblewrap or the reaper, which exits only when all
that it started is gone. So signals go to its descendants, and its exit is the proof.
"""

import asyncio
import io
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import TurnFailed
from agent_sandbox.runtime.isolation.launcher import Launch, Process
from agent_sandbox.runtime.isolation.limits.priority import CLI_SCORE, demote
from agent_sandbox.runtime.isolation.limits.watchdog import Watchdog
from agent_sandbox.runtime.isolation.refusals import RefusalReporter

# What to send once stdin is closed, and for how many seconds to wait after it. SIGKILL is repeated
# for a supervisor that had not yet started its command.
ESCALATION = (
    (None, 0.5),
    (signal.SIGTERM, 0.5),
    (signal.SIGKILL, 0.2),
    (signal.SIGKILL, 2.0),
)


class Spawner:
    """Spawns from one thread that lives as long as the server.

    The kernel ties a child to the thread that made it: the child inherits that thread's
    restrictions, and its parent-death signal fires when that thread ends.
    """

    def __init__(self, config: Config) -> None:
        self._max_line_bytes = config.max_line_bytes
        self._watchdog = Watchdog(config)
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="spawner")

    async def restrict(self, restrict_this_thread: Callable[[], None]) -> None:
        await asyncio.wrap_future(self._thread.submit(restrict_this_thread))

    async def spawn(
        self,
        launch: Launch,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: Path,
        fds: Sequence[int] = (),
    ) -> Process:
        process = await self.start(argv, env, cwd, fds)
        await self.supervise(process, launch)
        return process

    async def supervise(
        self, process: "Supervised", launch: Launch, memory_mounts: Sequence[Path] = ()
    ) -> None:
        """Hold a process to the launch's limits, and tell it of the proxy's refusals, or stop it.

        `memory_mounts` are the launch's own tmpfs mounts, as it sees them.
        """
        try:
            sandbox = self._watchdog.prepare(launch, memory_mounts)
        except OSError as error:
            await process.kill()
            raise _not_started(error) from error
        self._watchdog.watch(process.pid, sandbox)
        reporters = launch.network.reporters if launch.network else {}
        reporters[process.pid] = RefusalReporter(process.pid, launch.home, sandbox.account)

        def forget(_: object) -> None:
            self._watchdog.forget(process.pid)
            del reporters[process.pid]

        process.exit.add_done_callback(forget)

    async def start(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: Path, fds: Sequence[int]
    ) -> "Supervised":
        """With no limits yet."""
        with ExitStack() as theirs, ExitStack() as ours:
            try:
                stdin, to_stdin = _pipe(theirs, ours)
                from_stdout, stdout = _pipe(ours, theirs)
                from_stderr, stderr = _pipe(ours, theirs)
                # Not awaited: it takes a millisecond, and a cancel in it would lose the child.
                supervisor = self._thread.submit(
                    lambda: subprocess.Popen(
                        argv,
                        env=env,
                        cwd=cwd,
                        stdin=stdin,
                        stdout=stdout,
                        stderr=stderr,
                        pass_fds=fds,
                        start_new_session=True,
                    )
                ).result()
            except OSError as error:
                raise _not_started(error) from error
            ours.pop_all()
        demote(supervisor.pid, CLI_SCORE)
        process = Supervised(supervisor, self._watchdog)
        connecting = asyncio.ensure_future(
            process.connect(to_stdin, from_stdout, from_stderr, self._max_line_bytes)
        )
        try:
            await asyncio.shield(connecting)
        except asyncio.CancelledError:
            await connecting
            await process.stop()
            raise
        return process


def _not_started(error: OSError) -> TurnFailed:
    return TurnFailed("sandbox_error", f"A process could not be started: {error.strerror}.")


def _pipe(reader: ExitStack, writer: ExitStack) -> tuple[int, int]:
    """A real pipe: on the sockets that uvloop would use, `> /dev/stderr` fails."""
    read_end, write_end = os.pipe()
    reader.callback(os.close, read_end)
    writer.callback(os.close, write_end)
    return read_end, write_end


def _for_uvloop(fd: int, mode: str) -> io.FileIO:
    """uvloop closes the descriptor and then the file, by when another thread may have reused it."""
    return io.FileIO(fd, mode, closefd=False)


class Supervised(Process):
    def __init__(self, supervisor: subprocess.Popen[bytes], watchdog: Watchdog) -> None:
        self.pid = supervisor.pid
        self._watchdog = watchdog
        self._supervisor = supervisor
        self._outputs: list[asyncio.ReadTransport] = []
        self._stopping: asyncio.Task[None] | None = None
        self.exit = status = Future[int]()  # whose callbacks run as soon as the id is free again
        threading.Thread(target=lambda: status.set_result(supervisor.wait()), daemon=True).start()
        self._status = asyncio.wrap_future(status)

    async def connect(self, stdin: int, stdout: int, stderr: int, limit: int) -> None:
        loop = asyncio.get_running_loop()
        transport, protocol = await loop.connect_write_pipe(
            lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), _for_uvloop(stdin, "w")
        )
        self.stdin = asyncio.StreamWriter(transport, protocol, None, loop)
        self.max_line_bytes = limit
        self.stdout = await self._read(stdout, limit)
        self.stderr = await self._read(stderr, limit)

    async def _read(self, fd: int, limit: int) -> asyncio.StreamReader:
        reader = asyncio.StreamReader(limit)
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), _for_uvloop(fd, "r")
        )
        self._outputs.append(transport)
        return reader

    async def wait(self) -> int:
        return await asyncio.shield(self._status)

    async def runs_commands(self) -> bool:
        return await asyncio.to_thread(self._watchdog.finds_commands, self._supervisor.pid)

    async def stop(self) -> None:
        self._stopping = self._stopping or asyncio.create_task(self._escalate())
        await asyncio.shield(self._stopping)

    async def kill(self) -> None:
        if not self._status.done():
            self._signal_descendants(signal.SIGKILL)
        await self.stop()

    async def _escalate(self) -> None:
        self.stdin.close()
        for signum, patience in ESCALATION:
            if self._status.done():
                break
            if signum:
                self._signal_descendants(signum)
            await asyncio.wait([self._status], timeout=patience)
        self._supervisor.kill()  # still there only if a descendant is stuck in the kernel
        if self.stdin.transport.get_write_buffer_size():
            self.stdin.transport.abort()
        for output in self._outputs:
            output.close()

    def _signal_descendants(self, signum: signal.Signals) -> None:
        with suppress(psutil.NoSuchProcess):
            for descendant in psutil.Process(self._supervisor.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                    descendant.send_signal(signum)
        self._supervisor.send_signal(signal.SIGCONT)  # a frozen one reaps nothing
