"""Landlock's rulesets. One names the rights that it handles, and then where each is allowed."""

import os
import stat
import struct
from enum import IntFlag
from functools import cache
from typing import Self

from agent_sandbox.runtime.isolation.syscalls import NUMBERS, syscall

# The versions of Landlock that brought these, with Linux 6.7, 6.10, 6.12 and 7.1.
PORTS_SINCE, IOCTL_SINCE, SCOPES_SINCE, UNIX_SOCKETS_SINCE = 4, 5, 6, 9

_ASK_FOR_VERSION = 1
_PATH_RULE, _PORT_RULE = 1, 2


class Files(IntFlag):
    NONE = 0
    EXECUTE = 1 << 0
    WRITE = 1 << 1
    READ = 1 << 2
    LIST = 1 << 3
    REMOVE = 1 << 4 | 1 << 5
    MAKE_DEVICE = 1 << 6 | 1 << 11
    MAKE = 1 << 7 | 1 << 8 | 1 << 9 | 1 << 10 | 1 << 12
    MOVE = 1 << 13
    TRUNCATE = 1 << 14
    IOCTL = 1 << 15
    CONNECT = 1 << 16


class Ports(IntFlag):
    NONE = 0
    BIND = 1
    CONNECT = 2


class Scopes(IntFlag):
    """What may not lead out of the sandbox."""

    NONE = 0
    ABSTRACT_SOCKETS = 1
    SIGNALS = 2


_OF_A_FILE = Files.EXECUTE | Files.WRITE | Files.READ | Files.TRUNCATE | Files.IOCTL | Files.CONNECT


@cache
def landlock_version() -> int:
    """0 if there is no Landlock."""
    try:
        return syscall("landlock_create_ruleset", None, 0, _ASK_FOR_VERSION) if NUMBERS else 0
    except OSError:
        return 0


class Ruleset:
    """Needs `PORTS_SINCE`. Later rights that this kernel lacks are left out."""

    def __init__(self, files: Files, ports: Ports, scopes: Scopes) -> None:
        version = landlock_version()
        for right, since in ((Files.IOCTL, IOCTL_SINCE), (Files.CONNECT, UNIX_SOCKETS_SINCE)):
            if version < since:
                files &= ~right
        self._files = files
        handled = struct.pack("QQQ", files, ports, scopes if version >= SCOPES_SINCE else 0)
        self.descriptor = syscall("landlock_create_ruleset", handled, len(handled), 0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.descriptor)

    def allow_beneath(self, descriptor: int, rights: Files) -> None:
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            rights &= _OF_A_FILE
        self._add(_PATH_RULE, struct.pack("=Qi", rights & self._files, descriptor))

    def allow_connecting(self, port: int) -> None:
        self._add(_PORT_RULE, struct.pack("QQ", Ports.CONNECT, port))

    def bind_this_thread(self) -> None:
        syscall("landlock_restrict_self", self.descriptor, 0)

    def _add(self, kind: int, rule: bytes) -> None:
        syscall("landlock_add_rule", self.descriptor, kind, rule, 0)
