"""A program that runs an unconfined command, and exits only once nothing of the command is left.

    reaper.py SERVER_PID COMMAND...

Orphans become its children, so neither `setsid` nor a double fork gets away. It kills them when
the command ends or the server dies. Every launch waits for it to start: keep its imports few.
"""

import ctypes
import os
import signal
import sys

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
AWAITED = {signal.SIGCHLD, signal.SIGTERM}


def keep(server: int, argv: list[str]) -> int:
    signal.signal(signal.SIGCHLD, lambda *_: None)  # macOS discards a signal with no handler
    signal.pthread_sigmask(signal.SIG_BLOCK, AWAITED)
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
        prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGTERM))
    if os.getppid() != server:
        return 1
    try:
        command = os.posix_spawnp(
            argv[0],
            argv,
            os.environ,
            setpgroup=0,
            setsigmask=(),
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # which Python ignores
        )
    except OSError as error:
        print(f"{argv[0]}: {error.strerror}", file=sys.stderr)
        return 127
    try:
        return wait_for(command)
    finally:
        kill_the_rest(command)


def wait_for(command: int) -> int:
    """The command's status as a shell would give it. Orphans are reaped meanwhile."""
    while signal.sigwait(AWAITED) == signal.SIGCHLD:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == command:
                status = os.waitstatus_to_exitcode(ended[1])
                return status if status >= 0 else 128 - status
    return 128 + signal.SIGTERM


def kill_the_rest(group: int) -> None:
    from contextlib import suppress

    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            # Each death hands us the next generation.
            for child in children():
                with suppress(PermissionError):
                    os.kill(child, signal.SIGKILL)
            os.wait()


def children() -> list[int]:
    from pathlib import Path

    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            _state, parent, *_ = (process / "stat").read_bytes().rpartition(b")")[2].split()
        except (OSError, ValueError):
            continue
        if int(parent) == os.getpid():
            found.append(int(process.name))
    return found


if __name__ == "__main__":
    sys.exit(keep(int(sys.argv[1]), sys.argv[2:]))
