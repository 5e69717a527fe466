"""Reaches into a bubblewrap sandbox's namespaces, to open listeners and to mount directories.

A sandbox has a network of its own, whose only listeners are the server's. While bubblewrap lays out
the mounts, a helper joins the new namespace and opens the listeners there. bubblewrap holds the
command back until they are open, so no process has to start first. A sandbox that was started ahead
of its launch gets them later, along with its directories.
"""

import asyncio
import marshal
import os
import socket
import subprocess
import sys
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from agent_sandbox.runtime.domain.errors import TurnFailed
from agent_sandbox.runtime.isolation.descriptors import Descriptors
from agent_sandbox.runtime.isolation.launcher import Launch, Process
from agent_sandbox.runtime.isolation.mounts import Bind
from agent_sandbox.runtime.net.proxy.proxy import Network

_HELPER = Path(__file__).with_name("namespace_helper.py")
_PATIENCE_SECONDS = 20
_MESSAGE_BYTES = 4096


def with_proxy(launch: Launch, *, shared_port: bool = False) -> Launch:
    """The launch, with the variables and files by which its programs use the proxy."""
    if (network := launch.network) is None:
        return launch
    env = {**network.variables(shared_port=shared_port), **launch.env}
    return replace(launch, env=env, readable=[*launch.readable, *network.files])


class Namespaces(msgspec.Struct, frozen=True):
    """As bubblewrap reports them: the sandbox's first process, and each one's inode."""

    pid: int = msgspec.field(name="child-pid")
    mounts: int = msgspec.field(name="mnt-namespace")
    network: int | None = msgspec.field(name="net-namespace", default=None)


class NamespaceHelper:
    """A process that ends with the server. Only one with a single thread can join a namespace."""

    def __init__(self) -> None:
        self._requests: socket.socket | None = None

    def _start(self) -> socket.socket:
        requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        requests.setblocking(False)
        weakref.finalize(self, requests.close)
        with theirs:
            subprocess.run(
                [sys.executable, "-I", "-S", str(_HELPER), str(os.getpid())],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={},
                cwd="/",
                start_new_session=True,
                check=False,  # the first request finds out
            )
        return requests

    def _send(self, request: bytes, answers: socket.socket) -> None:
        if self._requests:
            with suppress(ConnectionError):  # it was killed
                socket.send_fds(self._requests, [request], [answers.fileno()])
                return
            self._requests.close()
        self._requests = self._start()
        socket.send_fds(self._requests, [request], [answers.fileno()])

    async def furnish(
        self, sandbox: Namespaces, network: Network | None, binds: Sequence[Bind] = ()
    ) -> None:
        """Open the network's listeners in a sandbox, and mount directories. Raises `OSError`."""
        addresses = list(map(tuple, network.addresses())) if network else []
        answers, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with answers, Descriptors() as held:
            with theirs:
                mounts = [
                    (str(source), os.fstat(int(held.pin(source)))[1:3], str(target), writable)
                    for source, target, writable in binds
                ]
                request = (*msgspec.structs.astuple(sandbox), addresses, mounts)
                self._send(marshal.dumps(request), theirs)
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await _readable(answers.fileno())
            answer, numbers, _, _ = socket.recv_fds(answers, _MESSAGE_BYTES, len(addresses))
        if answer == b"gone":
            raise ProcessLookupError("its process is gone")
        if answer != b"done":
            raise OSError(answer.decode() or "its helper gave no answer")
        if network:
            network.serve([socket.socket(fileno=number) for number in numbers])


class Startup(ExitStack):
    """One sandbox's. Pass `options` and `descriptors` to bubblewrap, then `connect`."""

    def __init__(self, *, own_network: bool) -> None:
        super().__init__()
        self._own_network = own_network
        self._theirs = self.enter_context(ExitStack())
        self._info, info = os.pipe()
        block, release = os.pipe()
        for number in (self._info, release):
            self.callback(os.close, number)
        for number in (info, block):
            self._theirs.callback(os.close, number)
        self.options = ["--unshare-net"] if own_network else []
        self.options += ["--info-fd", str(info), "--block-fd", str(block)]
        self.descriptors = [info, block]

    async def connect(
        self, process: Process, helper: NamespaceHelper, network: Network | None
    ) -> Namespaces | None:
        """Open the listeners, or stop the process. Its command starts when this is closed.

        `None` if bubblewrap has failed. It says why by itself.
        """
        self._theirs.close()
        try:
            return await self._listen(helper, network)
        except BaseException:
            await process.stop()
            raise

    async def _listen(self, helper: NamespaceHelper, network: Network | None) -> Namespaces | None:
        """With no network the helper still joins, so the trial at start-up shows that it can."""
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                namespaces = await self._read_info()
            if self._own_network:
                await helper.furnish(namespaces, network)
        except ProcessLookupError:
            return None
        except OSError as error:
            message = f"The sandbox's network could not be set up: {str(error) or 'it timed out'}."
            raise TurnFailed("sandbox_error", message) from error
        return namespaces

    async def _read_info(self) -> Namespaces:
        text = b""
        while not text.rstrip().endswith(b"}"):
            await _readable(self._info)
            if not (more := os.read(self._info, _MESSAGE_BYTES)):
                raise ProcessLookupError
            text += more
        return msgspec.json.decode(text, type=Namespaces)


async def _readable(number: int) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(number, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(number)
