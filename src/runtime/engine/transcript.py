"""Writes items: each to its table, and to the journal in the order that SDKs rely on."""

import time

from msgspec.structs import replace

from agent_sandbox.runtime.domain.content import (
    Answer,
    Content,
    ItemStatus,
    Message,
    Reasoning,
    Streamed,
    Text,
)
from agent_sandbox.runtime.domain.events import (
    Delta,
    ItemAdded,
    ItemDone,
    PartAdded,
    PartDone,
    TextDone,
    place_of,
)
from agent_sandbox.runtime.domain.records import Item, Turn
from agent_sandbox.runtime.store.journal import Journal
from agent_sandbox.runtime.store.session_row import SessionRow
from agent_sandbox.runtime.store.tables import ITEMS


def note(
    session: SessionRow,
    turn: Turn,
    content: Content,
    status: ItemStatus = "completed",
    *,
    id: str | None = None,
    output_index: int | None = None,
) -> Item:
    """Store an item and tell no stream, as for a sub-agent's."""
    item = Item(
        id=id or session.new_id(Item),
        owner=turn.owner,
        session_id=turn.session_id,
        turn_id=turn.id,
        agent_id=turn.agent_id,
        subagent_id=turn.subagent_id,
        output_index=output_index,
        status=status,
        content=content,
    )
    return session.put_item(item)


def add_input(session: SessionRow, turn: Turn, content: Content) -> None:
    session.append(ItemAdded(note(session, turn, content)))


def add_history(session: SessionRow, turn: Turn, content: Content) -> None:
    """It is listed and not streamed, since SDKs run the function of each call that they are sent.

    The API has no item for a developer's message.
    """
    if not isinstance(content, Message) or content.role == "user":
        note(session, turn, content)
    elif content.role == "assistant":
        text = "".join(part.text for part in content.parts if isinstance(part, Text))
        note(session, turn, Answer(text, content.phase))


def start(
    session: SessionRow, turn: Turn, content: Content, status: ItemStatus, output_index: int
) -> Item:
    item = note(session, turn, content, status, output_index=output_index)
    session.append(ItemAdded(item))
    if (place := place_of(item)) and place.kind != "command":
        session.append(PartAdded(place))
    return item


def extend(session: SessionRow, item: Item, text: str) -> None:
    if text and (place := place_of(item)):
        session.append(Delta(place, text))


def finish(session: SessionRow, item: Item, content: Content, status: ItemStatus) -> None:
    if status == "failed" and isinstance(content, Answer | Reasoning):
        status = "incomplete"
    item = session.put_item(replace(item, content=content, status=status, ended_at=time.time()))
    if (place := place_of(item)) and isinstance(content, Answer | Reasoning):
        session.append(TextDone(place, content.text))
        session.append(PartDone(place, content.text))
    session.append(ItemDone(item))


def cut_short(session: SessionRow, journal: Journal) -> None:
    """End the open items with the text that was streamed, which a crash leaves too."""
    for id in list(session.agenda.items):
        session.flush()
        item = ITEMS.get(session.tx, session.record.owner, id)
        content = item.content
        if isinstance(content, Streamed):
            content = replace(content, text=_streamed_text(session, journal, item))
        finish(session, item, content, "incomplete")


def _streamed_text(session: SessionRow, journal: Journal, item: Item) -> str:
    """Looks back over ever more of the journal, until the item's start is in view."""
    last, reach = session.last_event, 128
    while True:
        pieces, whole = [], reach >= last
        for _, event in journal.read(session.tx, session.id, max(0, last - reach)):
            if isinstance(event, ItemAdded) and event.item.id == item.id:
                whole = True
            elif isinstance(event, Delta) and event.place.item_id == item.id:
                pieces.append(event.text)
        if whole:
            return "".join(pieces)
        reach *= 4
