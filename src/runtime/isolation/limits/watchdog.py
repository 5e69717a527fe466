"""The thread that looks at every sandbox. It runs only while there is one."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from agent_sandbox.runtime.disk.ownership import Account
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.isolation.launcher import Launch
from agent_sandbox.runtime.isolation.limits.census import Census, Family, Group, last_process_id
from agent_sandbox.runtime.isolation.limits.sandbox import Sandbox
from agent_sandbox.runtime.isolation.syscalls import NUMBERS, prctl, syscall

TICK_SECONDS = 0.1
_RECOUNT_SECONDS = 1  # a process can end, or a system can lie, with no new process id to show it
PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP = 28, 4

log = logging.getLogger(__name__)


class Watchdog:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._sandboxes: dict[int, Sandbox] = {}  # by supervisor
        self._lock = threading.Lock()
        self._running = False
        self._census = Census()
        self._counting = threading.Lock()
        self._walker = ThreadPoolExecutor(max_workers=2, thread_name_prefix="disk-meter")

    def prepare(self, launch: Launch, memory_mounts: Sequence[Path]) -> Sandbox:
        return Sandbox(self._config, launch, memory_mounts, self._walker)

    def watch(self, supervisor: int, sandbox: Sandbox) -> None:
        with self._lock:
            self._sandboxes[supervisor] = sandbox
            if not self._running:
                threading.Thread(target=self._run, name="watchdog", daemon=True).start()
                self._running = True

    def forget(self, supervisor: int) -> None:
        with self._lock:
            del self._sandboxes[supervisor]

    def finds_commands(self, supervisor: int) -> bool:
        """By a count of its own. Also if there is no sandbox left to tell."""
        processes = self._count().get(supervisor)
        return not processes or bool(Family.of(processes, has_cli=True).commands)

    def _run(self) -> None:
        families: dict[int, Group] = {}
        counted_at, last_id = 0.0, None
        while True:
            time.sleep(TICK_SECONDS)
            with self._lock:
                if not (sandboxes := dict(self._sandboxes)):
                    self._running = False
                    return
            previous_id, last_id = last_id, last_process_id()
            is_stale = not last_id or time.monotonic() > counted_at + _RECOUNT_SECONDS
            if is_stale or last_id != previous_id:
                families, counted_at = self._count(), time.monotonic()
            for supervisor, sandbox in sandboxes.items():
                if (processes := families.get(supervisor)) and sandbox.is_due(processes):
                    self._inspect(supervisor, sandbox, processes)

    def _count(self) -> dict[int, Group]:
        with self._lock:
            supervisors = set(self._sandboxes)
        try:
            with self._counting:
                return self._census.count(supervisors)
        except OSError as error:  # out of descriptors or memory, which may pass
            log.warning("Agents' processes could not be counted: %s", error)
            return {}

    def _inspect(self, supervisor: int, sandbox: Sandbox, processes: Group) -> None:
        try:
            with looking_as(sandbox.account):
                sandbox.inspect(processes, lambda: self._count().get(supervisor) or processes[:1])
        except Exception:  # the other sandboxes must still be watched
            log.exception("A sandbox could not be checked against its limits")


@contextmanager
def looking_as(account: Account | None) -> Iterator[None]:
    """In a container root lacks CAP_SYS_PTRACE, and sees into a process only as its user."""
    if account is None or not NUMBERS:
        yield
        return
    prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP)
    uid, gid = syscall("setfsuid", account.uid), syscall("setfsgid", account.gid)
    try:
        yield
    finally:
        syscall("setfsuid", uid)
        syscall("setfsgid", gid)
