"""Tells a command why the proxy refused its tunnel. Of that, curl and git print only "403"."""

import asyncio
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

import psutil

from agent_sandbox.runtime.disk.ownership import Account
from agent_sandbox.runtime.isolation.limits.census import GONE
from agent_sandbox.runtime.isolation.limits.usage import descriptors
from agent_sandbox.runtime.isolation.limits.watchdog import looking_as
from agent_sandbox.runtime.isolation.outputs import REFUSAL_NOTE, leave_note, write_to

_NOTED = 10
_STDERR = 2

# A thread of its own, so that a loop of refusals holds up nothing else.
_THREAD = ThreadPoolExecutor(1, "refusals")


class RefusalReporter:
    """For the commands of one launch."""

    def __init__(self, supervisor: int, home: Path, account: Account | None) -> None:
        self._supervisor = supervisor
        self._home = home
        self._account = account
        self._unread: dict[bytes, None] = {}
        self._one_at_a_time = asyncio.Lock()

    async def __call__(self, port: int, message: str) -> None:
        """`port` is the refused connection's, at the command's end."""
        async with self._one_at_a_time:
            await asyncio.wrap_future(_THREAD.submit(self._report, port, f"{message}\n".encode()))

    def _report(self, port: int, line: bytes) -> None:
        with suppress(*GONE), looking_as(self._account):
            lineage = self._lineage(port)
            if lineage and not any(write_to(pid, _STDERR, line) for pid in lineage):
                if not os.path.lexists(self._home / REFUSAL_NOTE):
                    self._unread.clear()
                self._unread = dict.fromkeys([*self._unread, line][-_NOTED:])
                leave_note(self._home, REFUSAL_NOTE, b"".join(self._unread))

    def _lineage(self, port: int) -> list[int]:
        """The process that dialled, and then its parents in the same command."""
        processes = psutil.Process(self._supervisor).children(recursive=True)
        sockets = set(_sockets(processes[0].pid, port)) if processes else set()
        for process in reversed(processes):
            for link in descriptors([process]):
                with suppress(*GONE):
                    if str(link.readlink()) in sockets:
                        return _within_session(process)
        return []


def _within_session(process: psutil.Process) -> list[int]:
    session = os.getsid(process.pid)
    pids = (each.pid for each in (process, *process.parents()))
    return list(takewhile(lambda pid: os.getsid(pid) == session, pids))


def _sockets(pid: int, port: int) -> Iterator[str]:
    """Those with this local port in a process's network, as its descriptors name them."""
    for table in ("tcp", "tcp6"):
        with suppress(FileNotFoundError), Path(f"/proc/{pid}/net/{table}").open() as lines:
            for fields in map(str.split, lines):
                if fields[1].endswith(f":{port:04X}"):
                    yield f"socket:[{fields[9]}]"
