"""Introduces each executor to its session's CLI, and records where its socket is.

Tickets are derived from the secret key, so any server can check one and none is stored.
"""

import hmac
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from agent_sandbox.runtime.domain.errors import Invalid
from agent_sandbox.runtime.domain.ids import is_id, new_id
from agent_sandbox.runtime.executors.records import EXECUTORS, Executor, PublicKey, Socket
from agent_sandbox.runtime.secrets.sealing import Sealer
from agent_sandbox.runtime.store.store import Store, Transaction

_REPLACED_REMEMBERED = 8


class Registry:
    def __init__(self, store: Store, sealer: Sealer, on_change: Callable[[str], None]) -> None:
        """`on_change` is given the environment's id after each commit."""
        self.observers: list[Callable[[Transaction, Executor], None]] = []
        self._store = store
        self._sealer = sealer
        self._on_change = on_change

    async def find(self, environment_id: str) -> Executor | None:
        return await self._store.read(lambda tx: EXECUTORS.find(tx, id=environment_id))

    async def register(self, owner: str, environment_id: str, key: PublicKey) -> Executor:
        """The latest executor wins, since the one before it may be dead with its socket open."""
        executor = Executor(
            id=environment_id,
            owner=owner,
            registration_id=new_id("executor_"),
            key=key,
            fingerprint=self._derive("key", key),
        )

        def register(tx: Transaction) -> Executor:
            former = _take(tx, environment_id) or executor
            replaced = former.replaced
            if executor.fingerprint in replaced:  # else two would replace each other for good
                message = (
                    "A later executor has taken this one's place. An environment has only one."
                )
                raise Invalid("agents.executor_replaced", message, "executor_public_key")
            if former.key != key:
                replaced = (*replaced, former.fingerprint)[-_REPLACED_REMEMBERED:]
            return self._put(tx, replace(executor, replaced=replaced))

        return await self._store.run(register)

    def connect(self, tx: Transaction, executor: Executor, socket: Socket) -> bool:
        """False if it has been replaced. A new socket takes the place of an old one."""
        current = _take(tx, executor.id)
        if current is None or current.registration_id != executor.registration_id:
            return False
        self._put(tx, replace(current, socket=socket))
        return True

    async def disconnect(self, environment_id: str, socket: Socket) -> None:
        def disconnect(tx: Transaction) -> None:
            if (current := _take(tx, environment_id)) and current.socket == socket:
                self._put(tx, replace(current, socket=None))

        await self._store.run(disconnect)

    def ticket(self, executor: Executor) -> str:
        """Codex sends no header with an upgrade, so a channel's URL holds this as its token."""
        return f"{executor.id}.{self._derive('executor', executor.registration_id)}"

    def peer_ticket(self, socket: Socket) -> str:
        """With this another server opens the CLI's end of the socket. No caller is ever told it."""
        return self._derive("server", socket.id)

    async def bearer_of(self, ticket: str) -> Executor | None:
        id = ticket.partition(".")[0]
        executor = await self.find(id) if is_id(id, Executor.PREFIX) else None
        return executor if executor and _equal(self.ticket(executor), ticket) else None

    def authorization(self, executor: Executor, cli_key: PublicKey) -> str:
        """What the CLI shows the executor, to prove that this service sent it."""
        return self._derive("cli", executor.registration_id, cli_key)

    async def vouches_for(
        self, environment_id: str, registration_id: str, cli_key: PublicKey, authorization: str
    ) -> bool:
        """Whether the CLI that greets this executor is the session's own."""
        executor = await self.find(environment_id)
        if executor is None or executor.registration_id != registration_id:
            return False
        return _equal(self.authorization(executor, cli_key), authorization)

    def _put(self, tx: Transaction, executor: Executor) -> Executor:
        for observer in self.observers:  # first, since a session's row is taken before any other
            observer(tx, executor)
        tx.after_commit(lambda: self._on_change(executor.id))
        return EXECUTORS.put(tx, executor)

    def _derive(self, *parts: object) -> str:
        # A request's body is fingerprinted too, and none is MessagePack.
        return self._sealer.fingerprint(msgspec.msgpack.encode(["executors", *parts]))


def _take(tx: Transaction, environment_id: str) -> Executor | None:
    tx.lock(f"executor of {environment_id}")
    return EXECUTORS.find(tx, id=environment_id)


def _equal(expected: str, given: str) -> bool:
    return hmac.compare_digest(expected.encode(), given.encode())
