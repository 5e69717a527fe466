"""Opens listeners inside sandboxes' network namespaces, and passes them to the server.

This runs as a script, with the standard library alone. A request on stdin is a process id, the
inode of its namespace and pairs of address and port, with a socket for the answer. It ends
when stdin does. Its argument, the server's process id, only labels it in a list of processes.
"""

import ctypes
import fcntl
import os
import socket
from contextlib import suppress

NS_GET_USERNS = 0xB701
IP_FREEBIND = 15
_MESSAGE_BYTES = 65536

_setns = ctypes.CDLL(None, use_errno=True).setns


def main() -> None:
    if os.fork():  # so that every child of the server is a sandbox
        return
    requests = socket.socket(fileno=0)
    # Joining cannot be undone, so each request takes a child. It is forked ahead of its request.
    while True:
        if not (child := os.fork()):
            os._exit(0 if _answer(requests) else 1)
        if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) > 0:
            return


def _answer(requests: socket.socket) -> bool:
    """False once the server is gone."""
    request, numbers, _, _ = socket.recv_fds(requests, _MESSAGE_BYTES, 1)
    if not request:
        return False
    pid, inode, *words = request.decode().split()
    listeners, outcome = [], b"done"
    try:
        _join(pid, int(inode))
        listeners = _listen(list(zip(words[::2], map(int, words[1::2]), strict=True)))
    except (FileNotFoundError, ProcessLookupError):
        outcome = b"gone"
    except OSError as error:
        outcome = str(error.strerror).encode()
    with suppress(OSError):  # the launch was cancelled
        answers = socket.socket(fileno=numbers[0])
        socket.send_fds(answers, [outcome], [listener.fileno() for listener in listeners])
    return True


def _join(pid: str, inode: int) -> None:
    network = os.open(f"/proc/{pid}/ns/net", os.O_RDONLY)
    if os.fstat(network).st_ino != inode:
        raise ProcessLookupError
    # The user who made a user namespace has every capability in it, after joining.
    for namespace in (fcntl.ioctl(network, NS_GET_USERNS), network):
        if _setns(namespace, 0):
            raise OSError(number := ctypes.get_errno(), os.strerror(number))


def _listen(addresses: list[tuple[str, int]]) -> list[socket.socket]:
    listeners = []
    for host, port in addresses:
        try:
            listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
            listener.setsockopt(socket.SOL_IP, IP_FREEBIND, 1)  # loopback may not be up yet
            listener.bind((host, port))
        except OSError:
            if ":" in host:  # the machine has no IPv6
                continue
            raise
        listener.listen(socket.SOMAXCONN)
        listeners.append(listener)
    return listeners


if __name__ == "__main__":
    main()
