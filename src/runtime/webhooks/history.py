"""How the latest attempts to deliver to each endpoint went."""

from typing import ClassVar

from agent_sandbox.runtime.domain.paging import Page, Window
from agent_sandbox.runtime.domain.record import Record
from agent_sandbox.runtime.store.store import Transaction
from agent_sandbox.runtime.store.table import Table
from agent_sandbox.runtime.store.trimming import keep_latest
from agent_sandbox.runtime.webhooks.endpoints import Endpoint
from agent_sandbox.runtime.webhooks.notices import Notice

KEPT_PER_ENDPOINT = 200


class Attempt(Record, frozen=True, kw_only=True):
    TABLE: ClassVar = "delivery_attempts"
    PREFIX: ClassVar = "attempt_"
    NOUN: ClassVar = "attempt"

    endpoint_id: str
    notice: Notice
    number: int  # from 1, for its notice
    fault: str | None
    retry_at: float | None


_ATTEMPTS = Table(Attempt)


def note(tx: Transaction, attempt: Attempt) -> None:
    _ATTEMPTS.put(tx, attempt)
    keep_latest(tx, Attempt, KEPT_PER_ENDPOINT, endpoint_id=attempt.endpoint_id)


def page(tx: Transaction, endpoint: Endpoint, window: Window) -> Page[Attempt]:
    return _ATTEMPTS.page(tx, window, endpoint_id=endpoint.id)
