"""A session's work that its list of items does not show yet."""

from msgspec.structs import replace

from agent_sandbox.runtime.domain.content import Prompt
from agent_sandbox.runtime.domain.events import ItemAdded
from agent_sandbox.runtime.domain.records import Input, Session
from agent_sandbox.runtime.engine import Engine, redacted
from agent_sandbox.runtime.store.journal import Journal
from agent_sandbox.runtime.store.session_row import agenda_of
from agent_sandbox.runtime.store.store import Transaction
from agent_sandbox.runtime.store.tables import INPUTS


def waiting_inputs(tx: Transaction, engine: Engine, session: Session) -> list[Input]:
    """The messages behind the head turn, and those that steer. The head's own are items."""
    turns = agenda_of(tx, session.id).turns.values()
    head = next((turn.id for turn in turns if not turn.subagent_id), None)
    waiting = []
    for input in INPUTS.all(tx, session_id=session.id):
        if isinstance(input.work, Prompt) and input.turn_id != head:
            redactor = engine.redactor(tx, session)
            messages = tuple(redacted(message, redactor) for message in input.work.messages)
            waiting.append(replace(input, work=Prompt(messages)))
    return waiting


def before_open_items(tx: Transaction, journal: Journal, session_id: str, last: int) -> int:
    """The event before the oldest item in progress began, or `last` if there is no such item."""
    oldest = next(iter(agenda_of(tx, session_id).items), None)
    end, reach = last, 128
    while oldest and end:
        start = max(0, end - reach)
        for sequence, event in journal.read(tx, session_id, start):
            if isinstance(event, ItemAdded) and event.item.id == oldest:
                return sequence - 1
            if sequence >= end:
                break
        end, reach = start, reach * 2
    return end
