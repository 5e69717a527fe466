"""A program that runs a command, and exits only once nothing of the command is left.

    reaper.py SERVER_PID [--guard-signals SECCOMP_CALL FILTER_FD]
        [--confine RULESET_FD VARIABLES_FD UID GID] COMMAND...

Orphans become its children, so neither `setsid` nor a double fork gets away. It kills them when
the command ends or the server dies. Every launch waits for it to start: keep its imports few.

`--confine` puts the command under a Landlock ruleset. The reaper stays outside, out of its reach.
"""

import ctypes
import os
import signal
import struct
import sys

PR_SET_PDEATHSIG = 1
PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP = 28, 4
PR_SET_CHILD_SUBREAPER = 36
PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE = 47, 2
CAPABILITY_VERSION, CAP_DAC_OVERRIDE = 0x20080522, 1
LANDLOCK_RESTRICT_SELF = 446
IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)
AWAITED = {signal.SIGCHLD, signal.SIGTERM}

libc = ctypes.CDLL(None, use_errno=True)


def keep(server: int, argv: list[str]) -> int:
    signal.signal(signal.SIGCHLD, lambda *_: None)  # macOS discards a signal with no handler
    signal.pthread_sigmask(signal.SIG_BLOCK, AWAITED)
    if sys.platform == "linux":
        call("prctl", PR_SET_CHILD_SUBREAPER, 1)
        call("prctl", PR_SET_PDEATHSIG, signal.SIGTERM)
    if os.getppid() != server:
        return 1
    if argv[0] == "--guard-signals":
        guard(*map(int, argv[1:3]))
        argv = argv[3:]
    if (command := os.fork()) == 0:
        become(argv)
    try:
        return wait_for(command)
    finally:
        kill_the_rest(command)


def guard(seccomp_call: int, code: int) -> None:
    sys.path.append(__file__.rpartition("/")[0])
    with os.fdopen(code, "rb") as file:
        __import__("signal_guard").guard_signals(seccomp_call, file.read())


def become(argv: list[str]) -> None:
    """Never returns."""
    try:
        os.setpgid(0, 0)
        variables = dict(os.environb)
        if argv[0] == "--confine":
            variables, argv = confine(*map(int, argv[1:5])), argv[5:]
        for signum in IGNORED_BY_PYTHON:
            signal.signal(signum, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        os.execvpe(argv[0], argv, variables)
    except OSError as error:
        print(f"{argv[0]}: {error.strerror}", file=sys.stderr, flush=True)
    finally:
        os._exit(127)


def confine(ruleset: int, variables: int, uid: int, gid: int) -> dict[bytes, bytes]:
    """Returns the command's variables."""
    import warnings  # noqa: F401 (`os.execvpe` imports it, by when it may be out of view)

    with open(variables, "rb") as file:
        pairs = [entry.partition(b"=") for entry in file.read().split(b"\0")[:-1]]
    kept = 0
    if uid != os.getuid():
        # A root server's agent keeps the right to root's files, as far as the ruleset goes.
        kept = 1 << CAP_DAC_OVERRIDE
        call("prctl", PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP)
        os.setgid(gid)
        os.setuid(uid)
    header = ctypes.create_string_buffer(struct.pack("Ii", CAPABILITY_VERSION, 0))
    call("capset", ctypes.addressof(header), struct.pack("6I", kept, kept, kept, 0, 0, 0))
    if kept:
        call("prctl", PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_DAC_OVERRIDE, 0, 0)
    call("syscall", LANDLOCK_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
    return {name: value for name, _, value in pairs}


def call(function: str, *arguments: int | bytes) -> None:
    words = [ctypes.c_ulong(each) if isinstance(each, int) else each for each in arguments]
    if libc[function](*words) < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")


def wait_for(command: int) -> int:
    """The command's status as a shell would give it. Orphans are reaped meanwhile."""
    while signal.sigwait(AWAITED) == signal.SIGCHLD:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == command:
                status = os.waitstatus_to_exitcode(ended[1])
                return status if status >= 0 else 128 - status
    return 128 + signal.SIGTERM


def kill_the_rest(group: int) -> None:
    """Not with `os.kill`, which would hold the GIL while it waits for the signal guard's thread."""
    from contextlib import suppress

    with suppress(ProcessLookupError, PermissionError):
        call("kill", -group, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            # Each death hands us the next generation.
            for child in children():
                with suppress(PermissionError):
                    call("kill", child, signal.SIGKILL)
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
