"""Kills a command, and leaves the reason in its output, where the agent and the caller read it."""

import os
import select
import signal
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from agent_sandbox.runtime.disk.tree import opened
from agent_sandbox.runtime.isolation.limits.census import GONE, Group

# Node gives a command sockets for its output, which nobody else can open. So the reason is also
# left in this file of the session's home, for a CLI's adapter to pass on.
KILL_NOTE = "last-kill"

_ROUNDS = 50
_DRAIN_SECONDS = 0.2


def kill(find: Callable[[], Group], reason: str, home: Path) -> None:
    """`find` gives the processes as they are now. They are frozen first, so none forks away."""
    frozen: Group = []
    try:
        for _ in range(_ROUNDS):
            known = set(frozen)
            if not (new := [process for process in find() if process not in known]):
                break
            frozen += new
            _signal(new, signal.SIGSTOP)
        text = f"\n{reason}\n".encode()
        _leave_note(home, text)
        any(_write(process.pid, output, text) for process in frozen for output in (2, 1))
    finally:
        _signal(frozen, signal.SIGKILL)


def _signal(processes: Group, signum: signal.Signals) -> None:
    for process in processes:
        with suppress(*GONE):
            process.send_signal(signum)


def _leave_note(home: Path, text: bytes) -> None:
    with suppress(OSError), opened(home) as directory:
        with suppress(FileNotFoundError):
            os.unlink(KILL_NOTE, dir_fd=directory)
        note = os.open(KILL_NOTE, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=directory)
        with os.fdopen(note, "wb") as file:
            file.write(text)


def _write(pid: int, output: int, text: bytes) -> bool:
    """Only to a pipe or a terminal: a file would be the agent's choice, opened with our rights."""
    with suppress(OSError, AttributeError), ExitStack() as stack:  # O_PATH is Linux's
        pinned = os.open(f"/proc/{pid}/fd/{output}", os.O_PATH)
        stack.callback(os.close, pinned)
        path = Path(f"/proc/self/fd/{pinned}")
        if str(path.readlink()).startswith(("pipe:", "/dev/pts/")):
            channel = os.open(path, os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
            stack.callback(os.close, channel)
            room = select.poll()
            room.register(channel, select.POLLOUT)
            room.poll(_DRAIN_SECONDS * 1000)
            return os.write(channel, text) > 0
    return False
