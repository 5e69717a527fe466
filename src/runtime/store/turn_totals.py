"""An owner's turns, counted and summed from one index."""

from typing import NamedTuple

import sqlalchemy as sa

from agent_sandbox.runtime.store.schema import metadata
from agent_sandbox.runtime.store.statement import Statement
from agent_sandbox.runtime.store.store import Transaction


class Total(NamedTuple):
    interval: int  # counted from 0
    standing: str | None  # see `Turn.standing`
    turns: int
    input_tokens: int
    output_tokens: int


_turns = metadata.tables["turns"].c
_OWNED = _turns.owner == sa.bindparam("owner")
_SINCE = sa.bindparam("since", type_=sa.BigInteger)
_UNFINISHED = Statement(
    sa.select(_turns.standing, sa.func.count())
    .where(_OWNED, _turns.ended_second.is_(None))
    .group_by(_turns.standing)
)
_ENDED = Statement(
    sa.select(
        ((_turns.ended_second - _SINCE) // sa.bindparam("step", type_=sa.BigInteger)).label("nth"),
        _turns.standing,
        sa.func.count(),
        sa.func.sum(_turns.input_tokens),
        sa.func.sum(_turns.output_tokens),
    )
    .where(_OWNED, _turns.ended_second >= _SINCE)
    .group_by(sa.literal_column("nth"), _turns.standing)
)


def unfinished(tx: Transaction, owner: str) -> dict[str | None, int]:
    """By status."""
    return {row[0]: row[1] for row in tx.rows(_UNFINISHED, {"owner": owner})}


def ended(tx: Transaction, owner: str, since: int, step: int) -> list[Total]:
    """For each `step` seconds from `since` on, and each way of ending."""
    tx.is_heavy = True
    rows = tx.rows(_ENDED, {"owner": owner, "since": since, "step": step})
    return [Total(nth, standing, *map(int, sums)) for nth, standing, *sums in rows]
