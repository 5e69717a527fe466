"""How a command finds the server that uses a state directory on this machine.

The server locks the file that has its address, so a file that a crash left is told from a live one.
"""

import fcntl
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from agent_sandbox.runtime.disk.state_directory import StateDirectory

_WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@contextmanager
def announced(state_dir: Path, listener: socket.socket) -> Iterator[None]:
    host, port = listener.getsockname()[:2]
    host = _WILDCARDS.get(host, host)
    path = _file(state_dir)
    draft = path.with_name(f"{path.name}.{os.getpid()}")
    with ExitStack() as stack:
        with suppress(OSError):  # a server on a full disk still answers reads
            file = stack.enter_context(draft.open("wb", buffering=0))
            fcntl.flock(file, fcntl.LOCK_EX)
            file.write(f"http://{f'[{host}]' if ':' in host else host}:{port}".encode())
            draft.replace(path)
        yield


def running_server(state_dir: Path) -> str | None:
    """Its URL, if there is one."""
    with suppress(OSError), _file(state_dir).open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return file.read()
    return None


def _file(state_dir: Path) -> Path:
    """Machines may share the directory, and one's loopback address is of no use to another."""
    return StateDirectory(state_dir).cache / f"address-on-{socket.gethostname()}"
