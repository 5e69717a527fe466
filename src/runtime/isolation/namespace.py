"""Gives a bubblewrap sandbox a network of its own, whose only listeners are the server's.

While bubblewrap lays out the mounts, a helper joins the new namespace and opens the listeners
there. bubblewrap holds the command back until they are open, so no process has to start first.
"""

import asyncio
import os
import socket
import subprocess
import sys
import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import msgspec

from agent_sandbox.runtime.domain.errors import TurnFailed
from agent_sandbox.runtime.isolation.launcher import Launch, Process
from agent_sandbox.runtime.net.proxy.proxy import Network
from agent_sandbox.runtime.net.proxy.targets import Target

_HELPER = Path(__file__).with_name("namespace_helper.py")
_PATIENCE_SECONDS = 20
_MESSAGE_BYTES = 4096


def with_proxy(launch: Launch, *, shared_port: bool = False) -> Launch:
    """The launch, with the variables and files by which its programs use the proxy."""
    if (network := launch.network) is None:
        return launch
    env = {**network.variables(shared_port=shared_port), **launch.env}
    return replace(launch, env=env, readable=[*launch.readable, *network.files])


class NamespaceHelper:
    """A process that ends with the server. Only one with a single thread can join a namespace."""

    def __init__(self) -> None:
        self._start()

    def _start(self) -> None:
        self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._requests.setblocking(False)
        weakref.finalize(self, self._requests.close)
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

    def _send(self, request: bytes, answers: socket.socket) -> None:
        try:
            socket.send_fds(self._requests, [request], [answers.fileno()])
        except ConnectionError:  # it was killed
            self._requests.close()
            self._start()
            socket.send_fds(self._requests, [request], [answers.fileno()])

    async def listen(self, pid: int, inode: int, at: Sequence[Target]) -> list[socket.socket]:
        """Listeners in the network of a process. Raises `OSError`."""
        answers, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with answers:
            with theirs:
                words = [pid, inode, *(word for target in at for word in target)]
                self._send(" ".join(map(str, words)).encode(), theirs)
            await _readable(answers.fileno())
            answer, numbers, _, _ = socket.recv_fds(answers, _MESSAGE_BYTES, len(at))
        if answer == b"gone":
            raise ProcessLookupError
        if answer != b"done":
            raise OSError(answer.decode() or "its helper gave no answer")
        return [socket.socket(fileno=number) for number in numbers]


class Namespace(ExitStack):
    """One launch's. Pass `options` and `descriptors` to bubblewrap, then `connect`."""

    def __init__(self, helper: NamespaceHelper | None, network: Network | None) -> None:
        """With no helper the launch shares the host's network, and with no network it has none."""
        super().__init__()
        self._helper, self._network = helper, network
        self.options = ["--unshare-net"] if helper else []
        self.descriptors: list[int] = []
        if helper:
            self._theirs = self.enter_context(ExitStack())
            self._info, info = os.pipe()
            block, release = os.pipe()
            for number in (self._info, release):
                self.callback(os.close, number)
            for number in (info, block):
                self._theirs.callback(os.close, number)
            self.options += ["--info-fd", str(info), "--block-fd", str(block)]
            self.descriptors = [info, block]

    async def connect(self, process: Process) -> Process:
        """Open the listeners, or stop the process. Its command starts when this is closed."""
        if self._helper:
            self._theirs.close()
            try:
                await self._listen(self._helper, self._network)
            except BaseException:
                await process.stop()
                raise
        return process

    async def _listen(self, helper: NamespaceHelper, network: Network | None) -> None:
        """With no network the helper still joins, so the trial at start-up shows that it can."""
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                info = await self._read_info()
                pid, inode = info["child-pid"], info["net-namespace"]
                listeners = await helper.listen(pid, inode, network.addresses() if network else [])
                if network:
                    network.serve(listeners)
        except ProcessLookupError:
            pass  # bubblewrap has failed, and says why by itself
        except OSError as error:
            message = f"The sandbox's network could not be set up: {str(error) or 'it timed out'}."
            raise TurnFailed("sandbox_error", message) from error

    async def _read_info(self) -> dict[str, int]:
        text = b""
        while not text.rstrip().endswith(b"}"):
            await _readable(self._info)
            if not (more := os.read(self._info, _MESSAGE_BYTES)):
                raise ProcessLookupError
            text += more
        return msgspec.json.decode(text, type=dict[str, int])


async def _readable(number: int) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(number, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(number)
