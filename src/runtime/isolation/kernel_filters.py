"""Kernel rules that keep an agent which has the network from using it as a way out.

They bind the calling thread and all that it spawns, for good, so they cost a launch nothing.
Landlock refuses TCP connections to the API's port. A seccomp filter takes away the ways to open
a connection that Landlock does not look at, and the user's kernel keyrings.
"""

import ctypes
import errno
import os
import platform
import socket
import struct
import sys
from typing import NamedTuple

_libc = ctypes.PyDLL(None, use_errno=True)  # holds the GIL, which is quicker for 65,535 calls

PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS = 22, 38
SECCOMP_MODE_FILTER = 2

# These have the same numbers on every architecture.
IO_URING_SETUP, CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 425, 444, 445, 446

LANDLOCK_VERSION = 1
RULE_NET_PORT = 2
CONNECT_TCP, CONNECT_TCP_SINCE = 2, 4
ABSTRACT_SOCKETS, ABSTRACT_SOCKETS_SINCE = 1, 6


class _Architecture(NamedTuple):
    audit_id: int
    socket: int
    sendto: int
    sendmsg: int
    sendmmsg: int
    add_key: int  # request_key and keyctl follow it


_ARCHITECTURE = {
    "x86_64": _Architecture(0xC000003E, 41, 44, 46, 307, 248),
    "aarch64": _Architecture(0xC00000B7, 198, 206, 211, 269, 217),
}.get(platform.machine() if sys.platform == "linux" else "")


def can_close_ports() -> bool:
    return _landlock_version() >= CONNECT_TCP_SINCE


def apply_filters(closed_port: int | None) -> None:
    """Apply as much as this kernel offers; `can_close_ports` says if that includes the port."""
    if _ARCHITECTURE is None:
        return
    _prctl(PR_SET_NO_NEW_PRIVS, 1)
    _filter_system_calls(_ARCHITECTURE)
    _restrict_sockets(closed_port if can_close_ports() else None)


def _landlock_version() -> int:
    if _ARCHITECTURE is None:
        return 0
    return int(_libc.syscall(CREATE_RULESET, None, ctypes.c_size_t(0), LANDLOCK_VERSION))


def _restrict_sockets(closed_port: int | None) -> None:
    handled = CONNECT_TCP if closed_port else 0
    # Abstract Unix sockets, such as the X server's, belong to the network and not to a directory.
    scoped = ABSTRACT_SOCKETS if _landlock_version() >= ABSTRACT_SOCKETS_SINCE else 0
    if not (handled or scoped):
        return
    attributes = struct.pack("QQQ", 0, handled, scoped)
    size = ctypes.c_size_t(len(attributes))
    ruleset = _checked(_libc.syscall(CREATE_RULESET, attributes, size, 0))
    try:
        # Landlock can only allow, so every other port takes a rule.
        for port in range(65536 if closed_port else 0):
            if port != closed_port:
                rule = struct.pack("QQ", CONNECT_TCP, port)
                _checked(_libc.syscall(ADD_RULE, ruleset, RULE_NET_PORT, rule, 0))
        _checked(_libc.syscall(RESTRICT_SELF, ruleset, 0))
    finally:
        os.close(ruleset)


# Classic BPF over `struct seccomp_data`.
_Code = list[tuple[int, int, int, int]]
LOAD, RETURN, EQUALS, AT_LEAST, HAS_BITS = 0x20, 0x06, 0x15, 0x35, 0x45
NUMBER_AT, ARCHITECTURE_AT, ARGUMENTS_AT = 0, 4, 16
X32_CALLS = 0x40000000
MSG_FASTOPEN = 0x20000000
AF_NETLINK = 16
FIRST_TCP_WRAPPER = 256  # SMC and Multipath TCP, which both fall back to plain TCP
ALLOW: _Code = [(RETURN, 0, 0, 0x7FFF0000)]


def _filter_system_calls(calls: _Architecture) -> None:
    families = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, AF_NETLINK)
    sockets = [
        *_argument(2),
        *_when(AT_LEAST, FIRST_TCP_WRAPPER, _fail(errno.EPROTONOSUPPORT)),
        *_argument(0),
        *(step for family in families for step in _when(EQUALS, family, ALLOW)),
        *_fail(errno.EAFNOSUPPORT),
    ]
    native = [
        (LOAD, 0, 0, NUMBER_AT),
        *_when(AT_LEAST, X32_CALLS, _fail(errno.ENOSYS)),
        *_when(EQUALS, calls.socket, sockets),
    ]
    # TCP Fast Open connects by sending.
    no_fast_open = [*_when(HAS_BITS, MSG_FASTOPEN, _fail(errno.EOPNOTSUPP)), *ALLOW]
    for call, flags in ((calls.sendto, 3), (calls.sendmsg, 2), (calls.sendmmsg, 3)):
        native += _when(EQUALS, call, [*_argument(flags), *no_fast_open])
    # io_uring could do any of the above out of this filter's sight.
    for call in (IO_URING_SETUP, *range(calls.add_key, calls.add_key + 3)):
        native += _when(EQUALS, call, _fail(errno.ENOSYS))
    code = [
        (LOAD, 0, 0, ARCHITECTURE_AT),
        *_when(EQUALS, calls.audit_id, [*native, *ALLOW]),
        *_fail(errno.ENOSYS),
    ]
    steps = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in code))
    program = ctypes.create_string_buffer(struct.pack("HP", len(code), ctypes.addressof(steps)))
    _prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(program))


def _argument(index: int) -> _Code:
    return [(LOAD, 0, 0, ARGUMENTS_AT + 8 * index)]


def _when(test: int, value: int, then: _Code) -> _Code:
    return [(test, 0, len(then), value), *then]


def _fail(number: int) -> _Code:
    return [(RETURN, 0, 0, 0x00050000 | number)]


def _prctl(option: int, first: int, second: int = 0) -> None:
    _checked(_libc.prctl(option, *map(ctypes.c_ulong, (first, second, 0, 0))))


def _checked(result: int) -> int:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result
