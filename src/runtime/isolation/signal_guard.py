"""Keeps a command's signals inside its sandbox before Linux 6.12, whose Landlock does it itself.

The reaper imports this, so it uses the standard library alone. A seccomp filter holds each call
that sends a signal, and a thread of the reaper lets it go on if its target is the reaper's
descendant. The target is a number in a register, which the caller cannot change meanwhile.
"""

import ctypes
import errno
import fcntl
import os
import queue
import struct
import threading
from contextlib import suppress

SET_FILTER, NEW_LISTENER, WAIT_KILLABLE_RECV = 1, 8, 32
RECEIVE, SEND = 0xC0502100, 0xC0182101
NOTIFICATION = struct.Struct("QII16xi44x")  # its id, the caller, flags and the first argument
RESPONSE = struct.Struct("QqiI")
CONTINUE = 1
PARENT, GROUP = 1, 2  # fields of /proc/<pid>/stat, after the name


def guard_signals(seccomp_call: int, code: bytes) -> None:
    """Bind the calling thread and all that it spawns."""
    listeners: queue.SimpleQueue[int] = queue.SimpleQueue()
    threading.Thread(target=lambda: _answer(listeners.get()), daemon=True).start()
    steps = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(steps))
    libc = ctypes.CDLL(None, use_errno=True)
    listener = libc.syscall(seccomp_call, SET_FILTER, NEW_LISTENER | WAIT_KILLABLE_RECV, program)
    if listener < 0:
        raise OSError(ctypes.get_errno(), f"seccomp: {os.strerror(ctypes.get_errno())}")
    listeners.put(listener)


def _answer(listener: int) -> None:
    while True:
        with suppress(OSError):  # the caller has died
            call = fcntl.ioctl(listener, RECEIVE, bytes(NOTIFICATION.size))
            id, caller, _, target = NOTIFICATION.unpack(call)
            verdict = (0, CONTINUE) if _may_signal(caller, target) else (-errno.ESRCH, 0)
            fcntl.ioctl(listener, SEND, RESPONSE.pack(id, 0, *verdict))


def _may_signal(caller: int, target: int) -> bool:
    if caller == os.getpid():
        return True
    if target > 0:
        return _is_descendant(target)
    # A process group lies within one session, and the reaper's session is its own.
    group = -target or _stat(caller, GROUP)
    pids = (int(name) for name in os.listdir("/proc") if name.isdigit())  # noqa: PTH208
    members = (pid for pid in pids if _stat(pid, GROUP) == group)
    return group not in (0, 1, os.getpgrp()) and any(map(_is_descendant, members))


def _is_descendant(pid: int) -> bool:
    while pid := _stat(pid, PARENT):
        if pid == os.getpid():
            return True
    return False


def _stat(pid: int, field: int) -> int:
    """0 if the process is gone."""
    with suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as file:  # noqa: PTH123
        return int(file.read().rpartition(b")")[2].split()[field])
    return 0
