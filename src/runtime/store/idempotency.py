"""`Idempotency-Key`: do a thing once, however often it is asked for."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

import msgspec
from msgspec.structs import replace

from agent_sandbox.runtime.domain import json_size
from agent_sandbox.runtime.domain.errors import Conflict, Refusal
from agent_sandbox.runtime.domain.records import Receipt
from agent_sandbox.runtime.pacing import large_json
from agent_sandbox.runtime.pacing.slices import SLICE
from agent_sandbox.runtime.store.store import Store, Transaction
from agent_sandbox.runtime.store.table import Table

_RECEIPTS = Table(Receipt)

Action = Callable[[Receipt | None], Awaitable[str]]
"""Does the work, passes the receipt to `keep` in its transaction, and gives the result's id."""


class Idempotency:
    def __init__(self, store: Store, fingerprint: Callable[[bytes], str]) -> None:
        self._store = store
        self._fingerprint = fingerprint

    async def once(
        self, owner: str, scope: Sequence[str], key: str | None, request: object, action: Action
    ) -> str:
        """The id of what `action` gives, or gave when it was run under this key."""
        if key is None:
            return await action(None)
        id = self._digest([owner, *scope, key])
        is_large = json_size.weight(request) > SLICE
        digest = (
            await asyncio.to_thread(self._digest, request) if is_large else self._digest(request)
        )
        receipt = Receipt(id=id, owner=owner, request=digest)
        if earlier := await self._earlier(receipt):
            return earlier
        try:
            return await action(receipt)
        except Refusal:
            # A twin that ran at the same time may have got there first.
            if earlier := await self._earlier(receipt):
                return earlier
            raise

    async def _earlier(self, receipt: Receipt) -> str | None:
        earlier = await self._store.read(lambda tx: _RECEIPTS.find(tx, id=receipt.id))
        if earlier and earlier.request != receipt.request:
            raise _used()
        return earlier.result_id if earlier else None

    def _digest(self, value: object) -> str:
        return self._fingerprint(
            bytes(large_json.encode(msgspec.to_builtins(value, order="sorted")))
        )


def keep(tx: Transaction, receipt: Receipt | None, result_id: str, **holder: str) -> None:
    """`holder` is the `session_id` or `environment_id` of what the receipt lasts as long as."""
    if receipt:
        tx.lock(receipt.id)
        if _RECEIPTS.count(tx, id=receipt.id):
            raise _used()
        _RECEIPTS.put(tx, replace(receipt, result_id=result_id, **holder))


def has_key(tx: Transaction, session_id: str, result_id: str) -> bool:
    """Whether a retry could find this result of a session's."""
    return any(each.result_id == result_id for each in _RECEIPTS.all(tx, session_id=session_id))


def _used() -> Conflict:
    message = "This Idempotency-Key was already used with a different body."
    return Conflict("idempotency.mismatch", message)
