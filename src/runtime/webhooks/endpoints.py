"""Where an owner wants to be told, and of what."""

import asyncio
import math
import secrets
import time
from base64 import b64encode
from collections.abc import Callable
from typing import ClassVar, Self

from msgspec import Struct
from msgspec.structs import replace

from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import Invalid
from agent_sandbox.runtime.domain.paging import Page, Window
from agent_sandbox.runtime.domain.record import Record, Sealed
from agent_sandbox.runtime.net.addresses import check_url
from agent_sandbox.runtime.store.store import Store, Transaction
from agent_sandbox.runtime.store.table import Table

OVERLAP_SECONDS = 24 * 3600
MOST_OLD_SECRETS = 8  # each adds a signature to a header

_TRUSTED_SECONDS = 0.25
"""How long a server that shares the store goes on believing that an owner has no endpoint, so that
busy owners' turns need not ask. Making one takes as long, so no server can then miss it."""


class OldSecret(Struct, frozen=True):
    secret: Sealed
    until: float


class Endpoint(Record, frozen=True, kw_only=True):
    TABLE: ClassVar = "webhook_endpoints"
    PREFIX: ClassVar = "whe_"
    NOUN: ClassVar = "webhook endpoint"

    name: str
    url: str
    event_types: tuple[str, ...]
    secret: Sealed
    updated_at: float
    old_secrets: tuple[OldSecret, ...] = ()

    @property
    def signing_secrets(self) -> list[Sealed]:
        return [self.secret, *(old.secret for old in self._overlapping)]

    def rotated(self, secret: Sealed, overlap: bool) -> Self:
        """With no overlap, only the new secret signs from now on."""
        old = (OldSecret(self.secret, time.time() + OVERLAP_SECONDS), *self._overlapping)
        return replace(self, secret=secret, old_secrets=old[:MOST_OLD_SECRETS] if overlap else ())

    @property
    def _overlapping(self) -> list[OldSecret]:
        return [old for old in self.old_secrets if old.until > time.time()]


def new_secret() -> str:
    """The official SDK reads only padded, standard base64."""
    return f"whsec_{b64encode(secrets.token_bytes(32)).decode()}"


ENDPOINTS = Table(Endpoint)


class Endpoints:
    def __init__(self, config: Config, store: Store) -> None:
        self._config = config
        self._store = store
        self._none_until: dict[str, float] = {}  # by owner

    def subscribed(self, tx: Transaction, owner: str, event_type: str) -> list[Endpoint]:
        if (now := time.monotonic()) < self._none_until.get(owner, 0):
            return []
        if not (endpoints := ENDPOINTS.pin_all(tx, owner=owner)):
            is_shared = self._store.cluster.is_shared
            self._none_until[owner] = now + _TRUSTED_SECONDS if is_shared else math.inf
        return [endpoint for endpoint in endpoints if event_type in endpoint.event_types]

    async def get(self, owner: str, id: str) -> Endpoint:
        return await self._store.read(lambda tx: ENDPOINTS.get(tx, owner, id))

    async def page(self, owner: str, window: Window) -> Page[Endpoint]:
        return await self._store.read(lambda tx: ENDPOINTS.page(tx, window, owner=owner))

    async def add(self, endpoint: Endpoint) -> Endpoint:
        def add(tx: Transaction) -> Endpoint:
            tx.lock(f"webhook endpoints of {endpoint.owner}")
            most = self._config.max_webhook_endpoints
            if ENDPOINTS.count(tx, owner=endpoint.owner) >= most:
                raise Invalid.limit("webhook endpoints", most, "ABX_AGENTS_MAX_WEBHOOK_ENDPOINTS")
            self._none_until.pop(endpoint.owner, None)
            return ENDPOINTS.put(tx, endpoint)

        check_url(self._config, endpoint.url, "url")
        await self._store.run(add)
        if self._store.cluster.is_shared:
            await asyncio.sleep(_TRUSTED_SECONDS)
        return endpoint

    async def update(self, owner: str, id: str, change: Callable[[Endpoint], Endpoint]) -> Endpoint:
        def update(tx: Transaction) -> Endpoint:
            new = change(old := ENDPOINTS.take(tx, owner, id))
            if new.url != old.url:
                check_url(self._config, new.url, "url")
            return old if new == old else ENDPOINTS.put(tx, replace(new, updated_at=time.time()))

        return await self._store.run(update)

    async def delete(self, owner: str, id: str) -> None:
        """Its pending deliveries go with it."""
        await self._store.run(lambda tx: ENDPOINTS.delete(tx, ENDPOINTS.take(tx, owner, id)))
