"""Kernel rules that keep an agent which has the network from using it as a way out.

They bind the calling thread and all that it spawns, for good, so they cost a launch nothing.
Landlock refuses TCP connections to the API's port. A seccomp filter takes away the ways to open
a connection that Landlock does not look at, and the user's kernel keyrings.
"""

import os

from agent_sandbox.runtime.disk.ownership import can_hand_over
from agent_sandbox.runtime.isolation import seccomp
from agent_sandbox.runtime.isolation.ruleset import (
    PORTS_SINCE,
    SCOPES_SINCE,
    Files,
    Ports,
    Ruleset,
    Scopes,
    landlock_version,
)
from agent_sandbox.runtime.isolation.syscalls import NUMBERS, prctl, syscall

PR_SET_NO_NEW_PRIVS = 38


def can_close_ports() -> bool:
    return landlock_version() >= PORTS_SINCE


def apply_filters(closed_port: int | None, *, under_file_rules: bool = False) -> None:
    """Apply as much as this kernel offers; `can_close_ports` says if that includes the port."""
    if not NUMBERS:
        return
    if can_hand_over():
        syscall("setgroups", 0, None)  # root's groups are not for agents
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    seccomp.install(seccomp.unseen_connections())
    if landlock_version() >= (PORTS_SINCE if closed_port else SCOPES_SINCE):
        _restrict_sockets(closed_port, under_file_rules)


def _restrict_sockets(closed_port: int | None, under_file_rules: bool) -> None:
    # Once any ruleset has file rules, each must allow moves between directories. But a ruleset
    # with a file rule forbids mounting, which bubblewrap needs.
    files = Files.MOVE if under_file_rules else Files.NONE
    ports = Ports.CONNECT if closed_port else Ports.NONE
    # Abstract Unix sockets, such as the X server's, belong to the network and not to a directory.
    with Ruleset(files, ports, Scopes.ABSTRACT_SOCKETS) as ruleset:
        if files:
            root = os.open("/", os.O_PATH)
            ruleset.allow_beneath(root, files)
            os.close(root)
        # Landlock can only allow, so every other port takes a rule.
        for port in range(65536 if closed_port else 0):
            if port != closed_port:
                ruleset.allow_connecting(port)
        ruleset.bind_this_thread()
