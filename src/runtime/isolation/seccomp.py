"""Seccomp filters, written as classic BPF over `struct seccomp_data`."""

import ctypes
import errno
import socket
import stat
import struct
from collections.abc import Iterable, Iterator

from agent_sandbox.runtime.isolation.syscalls import AUDIT_ID, NUMBERS, prctl

Code = list[tuple[int, int, int, int]]
Rule = tuple[str, Code]
"""A system call's name, and the code that may refuse it. If it does not, the call is allowed."""

PR_SET_SECCOMP, SECCOMP_MODE_FILTER = 22, 2
LOAD, AND, RETURN, EQUALS, AT_LEAST, HAS_BITS = 0x20, 0x54, 0x06, 0x15, 0x35, 0x45
NUMBER_AT, ARCHITECTURE_AT, ARGUMENTS_AT = 0, 4, 16
ALLOW: Code = [(RETURN, 0, 0, 0x7FFF0000)]
ASK_SUPERVISOR: Code = [(RETURN, 0, 0, 0x7FC00000)]

X32_CALLS = 0x40000000
MSG_FASTOPEN = 0x20000000
AF_NETLINK = 16
FIRST_TCP_WRAPPER = 256  # SMC and Multipath TCP, which both fall back to plain TCP
SOCKET_TYPE_MASK = 0xF
CREATING = 0o20000100  # O_TMPFILE or O_CREAT
FALLOC_FL_PUNCH_HOLE = 2
IOPRIO_WHO_PROCESS = 1
F_SETOWN, F_SETOWN_EX, FIOSETOWN, SIOCSPGRP = 8, 15, 0x8901, 0x8902


def unseen_connections() -> Iterator[Rule]:
    """The ways to open a connection that Landlock does not look at, and the kernel's keyrings."""
    families = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, AF_NETLINK)
    sockets = [
        *_if(2, AT_LEAST, FIRST_TCP_WRAPPER, _fail(errno.EPROTONOSUPPORT)),
        *(step for family in families for step in _if(0, EQUALS, family, ALLOW)),
        *_fail(errno.EAFNOSUPPORT),
    ]
    yield "socket", sockets
    # TCP Fast Open connects by sending.
    for name, flags in (("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3)):
        yield name, _if(flags, HAS_BITS, MSG_FASTOPEN, _fail(errno.EOPNOTSUPP))
    # io_uring could do any of the above out of a filter's sight.
    yield from _missing("io_uring_setup", "add_key", "request_key", "keyctl")


def harmful_files() -> Iterator[Rule]:
    """A setuid file, and a reservation of disk space, which is over before any watchdog looks."""

    def no_setuid(mode: int) -> Code:
        return _if(mode, HAS_BITS, stat.S_ISUID, _fail(errno.EPERM))

    yield from ((name, no_setuid(1)) for name in ("chmod", "fchmod", "creat", "mknod"))
    yield from ((name, no_setuid(2)) for name in ("fchmodat", "fchmodat2", "mknodat"))
    for name, flags in (("open", 1), ("openat", 2)):
        yield name, _if(flags, HAS_BITS, CREATING, no_setuid(flags + 1))
    yield from _missing("openat2")  # its mode lies in memory, which a filter cannot read
    # Programs write the bytes instead, as they must on a file system that has no reservations.
    yield "fallocate", [*_if(1, HAS_BITS, FALLOC_FL_PUNCH_HOLE, ALLOW), *_fail(errno.EOPNOTSUPP)]


def neighbours() -> Iterator[Rule]:
    """What PID and IPC namespaces would keep apart, and Landlock does not."""
    refuse = _fail(errno.EPERM)
    only_itself = [*_if(0, EQUALS, 0, ALLOW), *refuse]
    for name in ("prlimit64", "sched_setattr", "sched_setparam", "sched_setscheduler"):
        yield name, only_itself
    for name, process in (("setpriority", 0), ("ioprio_set", IOPRIO_WHO_PROCESS)):
        yield name, [*_if(0, EQUALS, process, _if(1, EQUALS, 0, ALLOW)), *refuse]
    yield from _missing(
        *(name for name in NUMBERS if name.startswith(("shm", "sem", "msg", "mq_")))
    )


def signals() -> Iterator[Rule]:
    """For `signal_guard`. A file's owner is sent SIGIO, so no file may be given one."""
    for name in ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"):
        yield name, ASK_SUPERVISOR
    yield from _missing("pidfd_send_signal")
    for name, requests in (("fcntl", (F_SETOWN, F_SETOWN_EX)), ("ioctl", (FIOSETOWN, SIOCSPGRP))):
        yield name, [step for each in requests for step in _if(1, EQUALS, each, _fail(errno.EPERM))]


def unix_sockets() -> Iterator[Rule]:
    """All but connected pairs. One of datagrams could still send to any address."""
    yield "socket", _if(0, EQUALS, socket.AF_UNIX, _fail(errno.EACCES))
    connected = (socket.SOCK_STREAM, socket.SOCK_SEQPACKET)
    yield "socketpair", _only_of_type(*connected)


def all_but_tcp() -> Iterator[Rule]:
    """Landlock's port rules are about TCP alone. SCTP has streams too."""
    tcp = [*_if(2, AT_LEAST, socket.IPPROTO_TCP + 1, _fail(errno.EACCES))]
    tcp += _only_of_type(socket.SOCK_STREAM)
    families = (socket.AF_INET, socket.AF_INET6)
    yield "socket", [step for family in families for step in _if(0, EQUALS, family, tcp)]


def listening() -> Iterator[Rule]:
    """Landlock sees `bind`, but not the port that `listen` picks for an unbound socket."""
    yield "listen", _fail(errno.EACCES)


def compiled(rules: Iterable[Rule]) -> bytes:
    """32-bit system calls, which have other numbers, are refused too."""
    code = [
        (LOAD, 0, 0, ARCHITECTURE_AT),
        (EQUALS, 1, 0, AUDIT_ID),
        *_fail(errno.ENOSYS),
        (LOAD, 0, 0, NUMBER_AT),
        *_when(AT_LEAST, X32_CALLS, _fail(errno.ENOSYS)),
    ]
    for name, check in rules:
        if name in NUMBERS:
            code += _when(EQUALS, NUMBERS[name], [*check, *ALLOW])
    return b"".join(struct.pack("HBBI", *step) for step in (*code, *ALLOW))


def install(rules: Iterable[Rule]) -> None:
    """Bind the calling thread and all that it spawns, for good. Filters add up."""
    code = compiled(rules)
    steps = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(steps))
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program)


def _only_of_type(*types: int) -> Code:
    allowed = (step for each in types for step in _when(EQUALS, each, ALLOW))
    return [*_argument(1), (AND, 0, 0, SOCKET_TYPE_MASK), *allowed, *_fail(errno.EACCES)]


def _missing(*names: str) -> Iterator[Rule]:
    return ((name, _fail(errno.ENOSYS)) for name in names)


def _if(argument: int, test: int, value: int, then: Code) -> Code:
    return [*_argument(argument), *_when(test, value, then)]


def _argument(index: int) -> Code:
    return [(LOAD, 0, 0, ARGUMENTS_AT + 8 * index)]


def _when(test: int, value: int, then: Code) -> Code:
    return [(test, 0, len(then), value), *then]


def _fail(number: int) -> Code:
    return [(RETURN, 0, 0, 0x00050000 | number)]
