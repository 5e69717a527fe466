"""Who owns the files in a workspace when the server is root. For any other user, nothing to do."""

import os
import re
import stat
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from agent_sandbox.runtime.disk.tree import listable, opened
from agent_sandbox.runtime.domain.paths import MAX_DEPTH

NOBODY = 65534
# CHOWN, DAC_OVERRIDE, FOWNER, KILL, SETGID, SETUID and SETPCAP, which Docker gives by default.
_CAPABILITIES = 0b1_1110_1011


class Account(NamedTuple):
    uid: int
    gid: int


@cache
def can_hand_over() -> bool:
    """Whether the server is root, with the right to act as another user."""
    if os.geteuid() != 0:
        return False
    try:
        status, uids = (Path("/proc/self", name).read_text() for name in ("status", "uid_map"))
    except OSError:  # not Linux
        return False
    held = int(re.findall(r"CapEff:\s*(\w+)", status)[0], 16)
    ranges = (map(int, line.split()) for line in uids.splitlines())
    has_nobody = any(first <= NOBODY < first + count for first, _, count in ranges)
    return has_nobody and held & _CAPABILITIES == _CAPABILITIES


def account_for(directory: Path | int) -> Account | None:
    """Whose the new files in it are: its owner's, with `nobody` in place of root."""
    if not can_hand_over():
        return None
    status = os.fstat(directory) if isinstance(directory, int) else directory.stat()
    return Account(status.st_uid or NOBODY, (status.st_uid and status.st_gid) or NOBODY)


def give(account: Account | None, file: int | str, directory: int | None = None) -> None:
    """`file` is a descriptor, or a name in `directory`."""
    if account:
        # A file system may have no owners, or a server that does not trust root.
        with suppress(OSError):
            os.chown(file, *account, dir_fd=directory, follow_symlinks=isinstance(file, int))


def hand_over(path: Path, account: Account) -> None:
    """Give away a directory of the server's making, and what root has put in it.

    Only root's directories are entered, so a second call is cheap. A new owner ends setuid.
    """

    def visit(parent: int, name: str, depth: int) -> None:
        with listable(parent, name) as directory:
            for child in os.listdir(directory):  # noqa: PTH208 (a descriptor)
                with suppress(OSError):  # an agent has just changed it
                    status = os.lstat(child, dir_fd=directory)
                    if status.st_uid == 0 and stat.S_ISDIR(status.st_mode) and depth < MAX_DEPTH:
                        visit(directory, child, depth + 1)
                    elif status.st_uid == 0:
                        give(account, child, directory)
            give(account, directory)  # last, so that the next call finishes an interrupted one

    with opened(path) as top:
        visit(top, ".", 0)
