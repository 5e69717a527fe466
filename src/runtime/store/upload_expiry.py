"""Finds the uploads that expire first, among those of every owner."""

import sqlalchemy as sa

from agent_sandbox.runtime.store.schema import metadata
from agent_sandbox.runtime.store.statement import Statement
from agent_sandbox.runtime.store.store import Transaction

_uploads = metadata.tables["uploads"]
_FIRST = Statement(
    sa.select(_uploads.c.id)
    .where(_uploads.c.expires_at.is_not(None))
    .order_by(_uploads.c.expires_at)
    .limit(1)
)


def first_to_expire(tx: Transaction) -> str | None:
    return next((id for (id,) in tx.rows(_FIRST, {})), None)
