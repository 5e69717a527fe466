"""Writes items: each to its table, and to the journal in the order that SDKs rely on."""

from msgspec.structs import replace

from agent_sandbox.runtime.domain.content import (
    Answer,
    Command,
    Content,
    ItemStatus,
    Reasoning,
    Streamed,
)
from agent_sandbox.runtime.domain.events import (
    Delta,
    ItemAdded,
    ItemDone,
    PartAdded,
    PartDone,
    Place,
    TextDone,
    TextKind,
)
from agent_sandbox.runtime.domain.records import Item, Session, Turn
from agent_sandbox.runtime.store.journal import Journal
from agent_sandbox.runtime.store.records import Records

_KINDS: dict[type[Content], TextKind] = {
    Answer: "answer",
    Reasoning: "reasoning",
    Command: "command",
}


def place_of(item: Item) -> Place | None:
    """Where the item's text streams, if it does."""
    kind = _KINDS.get(type(item.content))
    if kind is None or item.output_index is None:
        return None
    return Place(kind, item.turn_id, item.id, item.output_index)


class Transcript:
    def __init__(self, records: Records, journal: Journal) -> None:
        self._items = records.items
        self._journal = journal

    def note(
        self, turn: Turn, content: Content, status: ItemStatus = "completed", id: str | None = None
    ) -> Item:
        """Store an item and tell no stream, as for a sub-agent's."""
        item = _new_item(turn, content, status, None)
        return self._items.put(replace(item, id=id or item.id))

    def add_input(self, session: Session, turn: Turn, content: Content) -> None:
        self._journal.append(session, ItemAdded(self.note(turn, content)))

    def start(
        self, session: Session, turn: Turn, content: Content, status: ItemStatus, output_index: int
    ) -> Item:
        item = self._items.put(_new_item(turn, content, status, output_index))
        self._journal.append(session, ItemAdded(item))
        if (place := place_of(item)) and place.kind != "command":
            self._journal.append(session, PartAdded(place))
        return item

    def extend(self, session: Session, item: Item, text: str) -> None:
        if text and (place := place_of(item)):
            self._journal.append(session, Delta(place, text))

    def finish(self, session: Session, item: Item, content: Content, status: ItemStatus) -> None:
        if status == "failed" and isinstance(content, Answer | Reasoning):
            status = "incomplete"
        item = self._items.put(replace(item, content=content, status=status))
        if (place := place_of(item)) and isinstance(content, Answer | Reasoning):
            self._journal.append(session, TextDone(place, content.text))
            self._journal.append(session, PartDone(place, content.text))
        self._journal.append(session, ItemDone(item))

    def cut_short(self, session: Session, turn: Turn) -> None:
        """End the turn's open items with the text that was streamed, which a crash leaves too."""
        for item in self._items.all(turn_id=turn.id, status="in_progress"):
            content = item.content
            if isinstance(content, Streamed):
                content = replace(content, text=self._streamed_text(item))
            self.finish(session, item, content, "incomplete")

    def _streamed_text(self, item: Item) -> str:
        """Looks back over ever more of the journal, until the item's start is in view."""
        last = self._journal.last_sequence(item.session_id)
        reach = 128
        while True:
            pieces, whole = [], reach >= last
            for _, event in self._journal.read(item.session_id, max(0, last - reach)):
                if isinstance(event, ItemAdded) and event.item.id == item.id:
                    whole = True
                elif isinstance(event, Delta) and event.place.item_id == item.id:
                    pieces.append(event.text)
            if whole:
                return "".join(pieces)
            reach *= 4


def _new_item(turn: Turn, content: Content, status: ItemStatus, output_index: int | None) -> Item:
    return Item(
        id=Item.new_id(),
        owner=turn.owner,
        session_id=turn.session_id,
        turn_id=turn.id,
        agent_id=turn.agent_id,
        subagent_id=turn.subagent_id,
        output_index=output_index,
        status=status,
        content=content,
    )
