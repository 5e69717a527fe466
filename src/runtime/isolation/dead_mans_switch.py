"""Kills a server's sandboxes before its lease runs out, even if the server is frozen.

It is a process of its own, which the server tells of each renewal. Without it a CLI would write on
in a home that another server has taken over.
"""

import os
import select
import signal
import struct
import subprocess
import sys
import time
from contextlib import suppress

import psutil

_DEADLINE = struct.Struct("d")  # by `time.monotonic`, which all processes share


class DeadMansSwitch:
    """Its process starts with the first deadline, so a server on SQLite has none."""

    def __init__(self) -> None:
        self._pipe: int | None = None

    def postpone(self, deadline: float) -> None:
        if self._pipe is not None:
            with suppress(BrokenPipeError, BlockingIOError):  # it was killed or stopped
                os.write(self._pipe, _DEADLINE.pack(deadline))
                return
        self.close()
        self._pipe = self._start()
        os.write(self._pipe, _DEADLINE.pack(deadline))

    def close(self) -> None:
        if self._pipe is not None:
            os.close(self._pipe)
            self._pipe = None

    def _start(self) -> int:
        theirs, ours = os.pipe()
        subprocess.run(
            [sys.executable, "-P", __file__, str(os.getpid())],
            stdin=theirs,
            env={"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,
            check=True,
        )
        os.close(theirs)
        os.set_blocking(ours, False)
        return ours


def _watch(server: psutil.Process) -> None:
    deadline = None
    while True:
        wait = None if deadline is None else max(0, deadline - time.monotonic())
        if not select.select([0], [], [], wait)[0]:
            _kill_sandboxes(server)
            deadline = None
        elif message := os.read(0, _DEADLINE.size):
            [deadline] = _DEADLINE.unpack(message)
        else:
            return


def _kill_sandboxes(server: psutil.Process) -> None:
    """The supervisors go last, because until then whatever is orphaned stays beneath them."""
    with suppress(psutil.NoSuchProcess):
        supervisors = [child for child in server.children() if child.pid != os.getpid()]
        for _ in range(20):
            if not sum(map(_kill_descendants, supervisors)):
                break
        for supervisor in supervisors:
            _kill(supervisor)


def _kill_descendants(supervisor: psutil.Process) -> int:
    with suppress(psutil.NoSuchProcess):
        return sum(map(_kill, supervisor.children(recursive=True)))
    return 0


def _kill(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
        process.kill()
        return process.status() != psutil.STATUS_ZOMBIE
    return False


if __name__ == "__main__":
    for number in (signal.SIGTERM, signal.SIGINT):  # it must outlast the server's drain
        signal.signal(number, signal.SIG_IGN)
    watched = psutil.Process(int(sys.argv[1]))
    if os.fork() == 0:  # so that the server's children are its sandboxes alone
        _watch(watched)
