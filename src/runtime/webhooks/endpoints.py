"""Where an owner wants to be told, and of what."""

import secrets
import time
from base64 import b64encode
from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from msgspec.structs import replace

from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import Invalid
from agent_sandbox.runtime.domain.paging import Page, Window
from agent_sandbox.runtime.domain.record import Record, Sealed
from agent_sandbox.runtime.net.addresses import check_url
from agent_sandbox.runtime.store.database import Database
from agent_sandbox.runtime.store.table import Table


class Endpoint(Record, frozen=True, kw_only=True):
    TABLE: ClassVar = "webhook_endpoints"
    PREFIX: ClassVar = "whe_"
    NOUN: ClassVar = "webhook endpoint"

    name: str
    url: str
    event_types: tuple[str, ...]
    secret: Sealed
    updated_at: float


def new_secret() -> str:
    """The official SDK reads only padded, standard base64."""
    return f"whsec_{b64encode(secrets.token_bytes(32)).decode()}"


class Endpoints:
    def __init__(self, config: Config, database: Database) -> None:
        self._config = config
        self._database = database
        self._table = Table(database, Endpoint)
        # Asked on every turn's path, so it is kept in memory.
        self._by_owner: dict[str, list[Endpoint]] = {}
        for endpoint in self._table.all():
            self._by_owner.setdefault(endpoint.owner, []).append(endpoint)

    def of(self, owner: str) -> Sequence[Endpoint]:
        return self._by_owner.get(owner, ())

    def get(self, owner: str, id: str) -> Endpoint:
        return self._table.get(owner, id)

    def page(self, owner: str, window: Window) -> Page[Endpoint]:
        return self._table.page(window, owner=owner)

    def add(self, endpoint: Endpoint) -> Endpoint:
        check_url(self._config, endpoint.url, "url")
        most = self._config.max_webhook_endpoints
        if len(self.of(endpoint.owner)) >= most:
            raise Invalid.limit("webhook endpoints", most, "ABX_AGENTS_MAX_WEBHOOK_ENDPOINTS")
        return self._put(endpoint)

    def update(self, old: Endpoint, new: Endpoint) -> Endpoint:
        if new.url != old.url:
            check_url(self._config, new.url, "url")
        return old if new == old else self._put(replace(new, updated_at=time.time()))

    def delete(self, endpoint: Endpoint) -> None:
        """Its pending deliveries go with it."""
        self._table.delete(endpoint)
        self._database.after_commit(partial(self._reload, endpoint.owner))

    def _put(self, endpoint: Endpoint) -> Endpoint:
        self._table.put(endpoint)
        self._database.after_commit(partial(self._reload, endpoint.owner))
        return endpoint

    def _reload(self, owner: str) -> None:
        self._by_owner[owner] = self._table.all(owner=owner)
