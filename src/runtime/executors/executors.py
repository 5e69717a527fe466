"""Joins each executor's socket to its session's CLI, whichever servers the two are on.

If they are on different ones, the CLI's server opens a channel to the other's own port, at the
address where the executor reached it.
"""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import aiohttp

from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import NotFound
from agent_sandbox.runtime.domain.ids import new_id
from agent_sandbox.runtime.executors.records import EXECUTORS, Executor, Socket
from agent_sandbox.runtime.executors.registry import Registry
from agent_sandbox.runtime.executors.relay import AiohttpChannel, Channel, Relay
from agent_sandbox.runtime.secrets.sealing import Sealer
from agent_sandbox.runtime.store import leases
from agent_sandbox.runtime.store.executors import of_dead_servers
from agent_sandbox.runtime.store.store import StorageError, Store, Transaction
from agent_sandbox.runtime.store.workers import Workers

CHANNEL_PATH = "/v1/executors/channel"
_CHANGED = "executor"
_DIAL = aiohttp.ClientTimeout(total=3)
_DIAL_AGAIN_SECONDS = 0.5

log = logging.getLogger(__name__)


@dataclass(eq=False, slots=True)
class _Link:
    """An executor's socket on this server, or a channel to the server that has it."""

    socket: Socket
    relay: Relay
    is_recorded: bool


class Executors:
    def __init__(self, config: Config, store: Store, sealer: Sealer) -> None:
        self.registry = Registry(store, sealer, self.announce)
        self._peer_url = config.peer_url
        self._store = store
        self._cluster = store.cluster
        self._links: defaultdict[str, list[_Link]] = defaultdict(list)  # by environment
        self._by_peer_ticket: dict[str, _Link] = {}  # those of this server's own sockets
        self._watchers: list[Callable[[str, bool], None]] = []
        self._checks = Workers(self._check)  # by environment
        self._cluster.listen(_CHANGED, self._checks.wake)
        self._cluster.on_loss(self._drop_all)

    async def recover(self) -> None:
        """A socket ends with its server. Also make up for signals that were lost."""
        for id in await self._store.read(of_dead_servers):
            await self._check(id)
        for id in self._links:
            self._checks.wake(id)

    def start(self) -> None:
        self._checks.start()

    async def close(self) -> None:
        await self._checks.close()

    def watch(self, watcher: Callable[[str, bool], None]) -> None:
        """It is told what this server learns of whether an environment's executor is in reach."""
        self._watchers.append(watcher)

    def announce(self, environment_id: str) -> None:
        """Its record has changed or gone, so each server closes what that has outdated."""
        self._checks.wake(environment_id)
        self._cluster.signal(_CHANGED, environment_id)

    async def connected(self, environment_id: str) -> Executor | None:
        """The environment's executor, if its socket is open."""
        with suppress(StorageError):
            if (executor := await self.registry.find(environment_id)) and executor.socket:
                return executor
        self._note(environment_id, in_reach=False)
        return None

    async def bearer_of(self, ticket: str) -> str | None:
        """Whose limits an upgrade with this ticket counts against. No owner's, for a server."""
        if link := self._by_peer_ticket.get(ticket):
            return link.socket.id
        executor = await self.registry.bearer_of(ticket)
        return executor.owner if executor else None

    async def serve(self, ticket: str, channel: Channel, origin: str) -> None:
        """Until either side leaves. `origin` is the address at which the channel came in."""
        if link := self._by_peer_ticket.get(ticket):
            await link.relay.serve_cli(channel)
            return
        with suppress(StorageError, NotFound):  # it comes again, and is then told
            if executor := await self.registry.bearer_of(ticket):
                await self._serve_executor(executor, channel, self._peer_url or origin)

    async def serve_cli(self, environment_id: str, cli: Channel) -> None:
        """The CLI is kept waiting while a server that may have just died does not answer."""
        failures: Counter[Socket] = Counter()
        while (executor := await self.connected(environment_id)) and (socket := executor.socket):
            if socket.holder == self._cluster.epoch:
                if link := self._by_peer_ticket.get(self.registry.peer_ticket(socket)):
                    self._note(environment_id, in_reach=True)
                    await link.relay.serve_cli(cli)
                return
            try:
                await self._forward(environment_id, socket, cli)
                return
            except (aiohttp.ClientError, TimeoutError) as error:
                failures[socket] += 1
                if failures[socket] == 2:  # after only one, the executor may just have moved
                    log.warning(
                        "The server that has the executor of %s cannot be reached at %s (%s). "
                        "If that is not its address, give it one in ABX_AGENTS_PEER_URL.",
                        environment_id,
                        socket.origin,
                        type(error).__name__,  # its text has the ticket
                    )
            self._note(environment_id, in_reach=False)
            await asyncio.sleep(_DIAL_AGAIN_SECONDS)

    async def _serve_executor(self, executor: Executor, channel: Channel, origin: str) -> None:
        socket = Socket(new_id("socket_"), self._cluster.epoch, origin)
        link, ticket = _Link(socket, Relay(channel), False), self.registry.peer_ticket(socket)

        def connect(tx: Transaction) -> bool:
            tx.after_commit(lambda: setattr(link, "is_recorded", True))
            return tx.epoch == socket.holder and self.registry.connect(tx, executor, socket)

        self._by_peer_ticket[ticket] = link  # a CLI may come as soon as the commit shows
        try:
            with self._linked(executor.id, link):
                if await self._store.run(connect):
                    await link.relay.closed()
        finally:
            del self._by_peer_ticket[ticket]
            self._checks.wake(executor.id)

    async def _forward(self, environment_id: str, socket: Socket, cli: Channel) -> None:
        url, ticket = socket.origin.rstrip("/") + CHANNEL_PATH, self.registry.peer_ticket(socket)
        async with aiohttp.ClientSession(timeout=_DIAL) as http:
            # Closing the session ends it, with no handshake that would wait for a frozen server.
            peer = await http.ws_connect(url, params={"ticket": ticket})
            link = _Link(socket, Relay(AiohttpChannel(peer)), is_recorded=True)
            with self._linked(environment_id, link):
                self._checks.wake(environment_id)  # the record may have changed meanwhile
                await link.relay.serve_cli(cli)

    @contextmanager
    def _linked(self, environment_id: str, link: _Link) -> Iterator[None]:
        (links := self._links[environment_id]).append(link)
        try:
            yield
        finally:
            link.relay.close()
            links.remove(link)
            if not links:
                del self._links[environment_id]

    async def _check(self, environment_id: str) -> None:
        """Make this server's links and the record agree."""

        def read(tx: Transaction) -> tuple[Socket | None, set[int]]:
            executor = EXECUTORS.find(tx, id=environment_id)
            return executor.socket if executor else None, leases.living(tx)

        recorded = [link for link in self._links.get(environment_id, ()) if link.is_recorded]
        socket, living = await self._store.read(read)
        for link in recorded:
            if link.socket != socket:
                link.relay.close()
        if socket and not self._is_open(socket, living):
            with suppress(NotFound):
                await self.registry.disconnect(environment_id, socket)
        else:
            self._note(environment_id, in_reach=socket is not None)

    def _is_open(self, socket: Socket, living: set[int]) -> bool:
        if socket.holder == self._cluster.epoch:
            return self.registry.peer_ticket(socket) in self._by_peer_ticket
        return socket.holder in living

    async def _drop_all(self) -> None:
        for links in self._links.values():
            for link in links:
                link.relay.close()

    def _note(self, environment_id: str, in_reach: bool) -> None:
        for watcher in self._watchers:
            watcher(environment_id, in_reach)
