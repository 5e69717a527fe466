"""TCP proxies on loopback: a round-robin load balancer, and a link that can be cut."""

import asyncio
import socket
import threading
from contextlib import suppress
from itertools import count


class Relay:
    """Passes each connection on to the next port that takes it. `ports` gives them as they are."""

    def __init__(self, ports, port=0):
        self._ports = ports
        self._turns = count()
        self._listener = socket.create_server(("127.0.0.1", port), backlog=512)
        self.port = self._listener.getsockname()[1]
        self._loop = asyncio.new_event_loop()
        self._flowing, self._closing = asyncio.Event(), asyncio.Event()
        self._flowing.set()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    def cut(self):
        """Nothing passes and nothing is refused, as when a network drops every packet."""
        self._loop.call_soon_threadsafe(self._flowing.clear)

    def mend(self):
        self._loop.call_soon_threadsafe(self._flowing.set)

    async def opening(self, client):
        """What is sent before the rest of the client's bytes."""
        return b""

    def _run(self):
        async def serve():
            with self._listener:
                server = await asyncio.start_server(self._connect, sock=self._listener)
                await self._closing.wait()
                server.close()

        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(serve())

    async def _connect(self, client, to_client):
        with suppress(OSError, EOFError, asyncio.CancelledError):
            opening = await self.opening(client)
            server, to_server = await self._dial()
            to_server.write(opening)
            await asyncio.gather(self._pipe(client, to_server), self._pipe(server, to_client))
        to_client.close()

    async def _dial(self):
        ports, first = self._ports(), next(self._turns)
        for step in range(len(ports)):
            with suppress(OSError):
                return await asyncio.open_connection(
                    "127.0.0.1", ports[(first + step) % len(ports)]
                )
        raise ConnectionRefusedError

    async def _pipe(self, reader, writer):
        with suppress(OSError):
            while (data := await reader.read(65536)) and not writer.is_closing():
                await self._flowing.wait()
                writer.write(data)
                await writer.drain()
            await self._flowing.wait()
        writer.close()


class Balancer(Relay):
    """Sends each HTTP request to the next server, by having every connection end after one."""

    def __init__(self, servers, port=0):
        super().__init__(lambda: [server.port for server in servers], port)

    async def opening(self, client):
        head = await client.readuntil(b"\r\n\r\n")
        is_upgrade = b"\r\nupgrade:" in head.lower()
        return head if is_upgrade else head[:-2] + b"Connection: close\r\n\r\n"
