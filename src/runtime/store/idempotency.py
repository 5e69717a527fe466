"""`Idempotency-Key`: do a thing once, however often it is asked for."""

from collections.abc import Callable
from typing import ClassVar

import msgspec

from agent_sandbox.runtime.domain.errors import Conflict
from agent_sandbox.runtime.domain.records import SessionRecord
from agent_sandbox.runtime.store.database import Database
from agent_sandbox.runtime.store.table import Table


class Receipt(SessionRecord, frozen=True, kw_only=True):
    """Kept for as long as the session that the request made or changed."""

    TABLE: ClassVar = "receipts"

    request: str
    result_id: str


class Idempotency:
    def __init__(self, database: Database, fingerprint: Callable[[bytes], str]) -> None:
        self._database = database
        self._fingerprint = fingerprint
        self._receipts = Table(database, Receipt)

    def once(
        self,
        owner: str,
        scope: str,
        key: str | None,
        request: object,
        action: Callable[[], tuple[str, str]],
    ) -> str:
        """Run `action` in a transaction unless this key has run it, and give its result's id.

        `action` returns the id of its session and the id of its result.
        """
        with self._database.transaction():
            if key is None:
                return action()[1]
            id, digest = self._digest([owner, scope, key]), self._digest(request)
            if receipt := self._receipts.find(id=id):
                if receipt.request != digest:
                    message = "This Idempotency-Key was already used with a different body."
                    raise Conflict("idempotency.mismatch", message)
                return receipt.result_id
            session_id, result_id = action()
            self._receipts.put(
                Receipt(
                    id=id, owner=owner, session_id=session_id, request=digest, result_id=result_id
                )
            )
            return result_id

    def _digest(self, value: object) -> str:
        return self._fingerprint(msgspec.json.encode(value, order="sorted"))
