"""Introduces each executor to its session's CLI.

Registrations are kept in memory: an executor whose ticket is refused registers again by itself.
"""

import hmac
import secrets
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import msgspec
from msgspec import Struct

from agent_sandbox.runtime.domain.errors import Invalid
from agent_sandbox.runtime.domain.ids import new_id
from agent_sandbox.runtime.executors.relay import Channel, Relay

SECURITY_PROFILE = "noise_hybrid_ik_v1"
_REPLACED_REMEMBERED = 8


class PublicKey(Struct, frozen=True):
    """Only the two peers use a key. The registry passes it on."""

    suite: str
    x25519_public_key: str
    mlkem768_public_key: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Registration:
    owner: str
    environment_id: str
    key: PublicKey
    id: str = field(default_factory=partial(new_id, "executor_"))
    # Codex sends no header with an upgrade, so the channel's URL holds this in place of a token.
    ticket: str = field(default_factory=partial(secrets.token_urlsafe, 32), repr=False)

    def authorization(self, cli_key: PublicKey) -> str:
        """What the CLI shows the executor, to prove that this server sent it."""
        return hmac.digest(self.ticket.encode(), msgspec.json.encode(cli_key), "sha256").hex()

    def answer(self, url: str) -> dict[str, object]:
        """What either peer is told. `url` is that peer's channel."""
        return {
            "environment_id": self.environment_id,
            "executor_registration_id": self.id,
            "security_profile": SECURITY_PROFILE,
            "url": url,
        }


@dataclass(slots=True)
class _Entry:
    registration: Registration
    relay: Relay
    replaced: deque[PublicKey] = field(default_factory=partial(deque, maxlen=_REPLACED_REMEMBERED))


class Executors:
    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}  # by environment
        self._by_ticket: dict[str, Registration] = {}
        self._observers: list[Callable[[str], None]] = []

    def observe(self, observer: Callable[[str], None]) -> None:
        """It is given the id of each environment whose executor connects or leaves."""
        self._observers.append(observer)

    def register(self, owner: str, environment_id: str, key: PublicKey) -> Registration:
        """The latest executor wins, since the one before it may be dead with its socket open."""
        registration = Registration(owner=owner, environment_id=environment_id, key=key)
        if (entry := self._entries.get(environment_id)) is None:
            relay = Relay(partial(self._announce, environment_id))
            self._entries[environment_id] = _Entry(registration, relay)
        elif key in entry.replaced:  # else two would take the place from each other for good
            message = "A later executor has taken this one's place. An environment has only one."
            raise Invalid("agents.executor_replaced", message, "executor_public_key")
        else:
            if key != entry.registration.key:
                entry.replaced.append(entry.registration.key)
            self._dismiss(entry)
            entry.registration = registration
        self._by_ticket[registration.ticket] = registration
        return registration

    def forget(self, environment_id: str) -> None:
        """The environment is gone. Its executor finds that out, and exits."""
        if entry := self._entries.pop(environment_id, None):
            self._dismiss(entry)

    def holder(self, ticket: str) -> Registration | None:
        return self._by_ticket.get(ticket)

    def connected(self, environment_id: str) -> Registration | None:
        """The environment's executor, if its channel is open."""
        entry = self._entries.get(environment_id)
        return entry.registration if entry and entry.relay.connected else None

    def key_of(self, environment_id: str) -> PublicKey | None:
        """It stays the same for as long as one executor process does."""
        entry = self._entries.get(environment_id)
        return entry.registration.key if entry else None

    def vouches_for(
        self, environment_id: str, registration_id: str, cli_key: PublicKey, authorization: str
    ) -> bool:
        """Whether the CLI that greets this executor is the session's own."""
        entry = self._entries.get(environment_id)
        if entry is None or entry.registration.id != registration_id:
            return False
        expected = entry.registration.authorization(cli_key)
        return hmac.compare_digest(expected.encode(), authorization.encode())

    async def serve_executor(self, ticket: str, channel: Channel) -> None:
        if registration := self.holder(ticket):
            await self._entries[registration.environment_id].relay.serve("executor", channel)

    async def serve_cli(self, environment_id: str, channel: Channel) -> None:
        if entry := self._entries.get(environment_id):
            await entry.relay.serve("cli", channel)

    def _dismiss(self, entry: _Entry) -> None:
        del self._by_ticket[entry.registration.ticket]
        entry.relay.drop("executor")

    def _announce(self, environment_id: str) -> None:
        for observer in self._observers:
            observer(environment_id)
