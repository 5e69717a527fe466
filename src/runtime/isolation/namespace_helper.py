"""Opens listeners and mounts directories inside sandboxes, and passes the listeners to the server.

This runs as a script, with the standard library alone. A request on stdin is the arguments of
`_furnish`, with a socket for the answer. It ends when stdin does. Its argument, the server's
process id, only labels it in a list of processes.
"""

import ctypes
import errno
import fcntl
import marshal
import os
import socket
import struct
from contextlib import suppress

NS_GET_USERNS = 0xB701
IP_FREEBIND = 15
CLONE_NEWNS = 0x20000
OPEN_TREE, MOVE_MOUNT, MOUNT_SETATTR = 428, 429, 442  # the last is Linux 5.12's
AT_FDCWD, AT_EMPTY_PATH, AT_RECURSIVE = -100, 0x1000, 0x8000
OPEN_TREE_CLONE = 1
MOVE_MOUNT_BY_DESCRIPTORS = 0x44
READ_ONLY, NO_SETUID, NO_DEVICES = 1, 2, 4
_DIRECTORY = os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW
_MESSAGE_BYTES = 262144

_libc = ctypes.CDLL(None, use_errno=True)
_setns, _unshare, _syscall = _libc.setns, _libc.unshare, _libc.syscall

Mount = tuple[str, tuple[int, int], str, bool]
"""A host path, the inode and device that must be there, the path inside, and if it is writable."""


def main() -> None:
    if os.fork():  # so that every child of the server is a sandbox
        return
    os.umask(0o022)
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
    listeners, outcome = [], b"done"
    try:
        listeners = _furnish(*marshal.loads(request))
    except ProcessLookupError:
        outcome = b"gone"
    except OSError as error:
        outcome = str(error.strerror).encode()
    with suppress(OSError):  # the launch was cancelled
        answers = socket.socket(fileno=numbers[0])
        socket.send_fds(answers, [outcome], [listener.fileno() for listener in listeners])
    return True


def _furnish(
    pid: int,
    mounts_inode: int,
    network_inode: int | None,
    addresses: list[tuple[str, int]],
    mounts: list[Mount],
) -> list[socket.socket]:
    files = _namespace(pid, "mnt", mounts_inode)
    network = _namespace(pid, "net", network_inode) if network_inode else None
    # The user who made a user namespace has every capability in it, after joining.
    _checked(_setns(fcntl.ioctl(files, NS_GET_USERNS), 0))
    if network is not None:
        _checked(_setns(network, 0))
    if mounts:
        _mount(files, mounts)
    return _listen(addresses)


def _namespace(pid: int, kind: str, inode: int) -> int:
    with suppress(FileNotFoundError):
        namespace = os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY)
        if os.fstat(namespace).st_ino == inode:
            return namespace
    raise ProcessLookupError


def _mount(namespace: int, mounts: list[Mount]) -> None:
    """A mount can be copied only within a namespace of one's own, so first copy the host's."""
    _checked(_unshare(CLONE_NEWNS))
    os.open("/proc/self/ns/mnt", os.O_RDONLY)  # else leaving it would wait for its removal
    trees = [(_copy(path, identity, writable), place) for path, identity, place, writable in mounts]
    _checked(_setns(namespace, 0))
    root = os.open("/", _DIRECTORY)
    _change(root, 0, without=READ_ONLY)
    for tree, place in trees:
        _seal(point := _mount_point(root, place))
        _call(MOVE_MOUNT, tree, b"", point, b"", MOVE_MOUNT_BY_DESCRIPTORS)
    _change(root, 0, having=READ_ONLY)


def _seal(point: int) -> None:
    """No limit sees a covered tmpfs, yet a process that began in it still leads there."""
    try:
        _change(point, 0, having=READ_ONLY)
    except OSError as error:
        if error.errno != errno.EINVAL:  # it is a plain directory
            raise


def _copy(path: str, identity: tuple[int, int], writable: bool) -> int:
    tree = _call(OPEN_TREE, AT_FDCWD, os.fsencode(path), OPEN_TREE_CLONE | AT_RECURSIVE)
    if os.fstat(tree)[1:3] != identity:
        raise OSError(0, f"{path} has been replaced")
    _change(tree, AT_RECURSIVE, having=NO_SETUID | NO_DEVICES | (0 if writable else READ_ONLY))
    return tree


def _mount_point(directory: int, path: str) -> int:
    for name in path.split("/")[1:]:
        with suppress(FileExistsError):
            os.mkdir(name, dir_fd=directory)
        directory = os.open(name, _DIRECTORY, dir_fd=directory)
    return directory


def _change(mount: int, flags: int, having: int = 0, without: int = 0) -> None:
    attributes = struct.pack("4Q", having, without, 0, 0)
    _call(MOUNT_SETATTR, mount, b"", AT_EMPTY_PATH | flags, attributes, len(attributes))


def _call(*arguments: int | bytes) -> int:
    return _checked(_syscall(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(number := ctypes.get_errno(), os.strerror(number))
    return result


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
