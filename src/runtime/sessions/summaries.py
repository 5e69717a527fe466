"""Keeps what lists show and search of a session's turns: its title, and its last failure."""

from msgspec.structs import replace

from agent_sandbox.runtime.domain.content import Message
from agent_sandbox.runtime.domain.events import Event, ItemAdded, SessionCreated, TurnChanged
from agent_sandbox.runtime.domain.records import Item, title_of
from agent_sandbox.runtime.engine import SessionTransaction
from agent_sandbox.runtime.store import session_search


def summarise(session: SessionTransaction, event: Event) -> None:
    """An observer. Both change along with the session's status, and share its write."""
    match event:
        case SessionCreated() if session.record.purpose == "agents":
            session_search.index(session.tx, session.record, before=None)
        case ItemAdded(Item(content=Message() as message)):
            record = session.record
            if record.purpose == "agents" and not record.title and (title := title_of(message)):
                session.update(title=title)
                session_search.index(session.tx, session.record, before=record)
        case TurnChanged(turn) if turn.ended and session.record.purpose == "agents":
            state, code = session.record.state, turn.failure.code if turn.failure else None
            if code != state.last_failure:
                session.update(state=replace(state, last_failure=code))
