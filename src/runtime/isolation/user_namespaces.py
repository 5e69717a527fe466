"""The user namespaces in which a root server's agents run.

Inside one, the agent is user 0, and on the host it is an unprivileged account, which owns all that
it makes. The host's root is mapped too, as `nobody`. So CAP_DAC_OVERRIDE, which holds only over
mapped users, lets the agent work on root's files where the sandbox has mounted them writable.
"""

import asyncio
import errno
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from agent_sandbox.runtime.disk.ownership import NOBODY, Account
from agent_sandbox.runtime.isolation.descriptors import Descriptors

# A threaded process cannot enter a new user namespace, so a child does, and waits for its maps.
_UNSHARE = """
import ctypes, os
failed = ctypes.CDLL(None, use_errno=True).unshare(0x10000000)
os.write(1, b"%d\\n" % (ctypes.get_errno() if failed else 0))
os.read(0, 1)
"""


async def entering_as(account: Account, descriptors: Descriptors) -> list[str]:
    """The words to put before a command. Raises `OSError`.

    bubblewrap's own `--userns` would not do: started by root, it never changes to user 0.
    """
    nsenter = shutil.which("nsenter", path="/usr/bin:/bin:/run/current-system/sw/bin")
    if nsenter is None:
        raise OSError(errno.ENOENT, "A root server needs `nsenter`, from the util-linux package")
    namespace = descriptors.share(await asyncio.to_thread(_namespace, account))
    return [nsenter, f"--user=/proc/self/fd/{namespace}", "--"]


@cache
def _namespace(account: Account) -> int:
    """A descriptor that stays open."""
    command = [sys.executable, "-I", "-S", "-c", _UNSHARE]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={}) as child:
        assert child.stdout
        if number := int(child.stdout.readline() or 1):
            raise OSError(number, f"No new user namespace ({os.strerror(number)})")
        process = Path("/proc", str(child.pid))
        (process / "uid_map").write_text(f"0 {account.uid} 1\n{NOBODY} 0 1\n")
        (process / "gid_map").write_text(_groups(account.gid))
        return os.open(process / "ns/user", os.O_RDONLY)


def _groups(own: int) -> str:
    """A capability holds over a file only if its group is mapped too, so all the usual ones are."""
    below = min(own, NOBODY)
    ranges = [(0, own, 1), (below, 0, 1), (1, 1, below - 1), (below + 1, below + 1, NOBODY - below)]
    return "".join(f"{inside} {outside} {count}\n" for inside, outside, count in ranges if count)
