"""Conversations: lists of items that a caller edits, and that responses read and add to.

A conversation's id is also the chain id of its responses, so the chain's lock guards its items.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar

import msgspec
from msgspec.structs import replace

from agent_sandbox.runtime.domain.errors import NotFound
from agent_sandbox.runtime.domain.ids import number_in, numbered_id
from agent_sandbox.runtime.domain.paging import Page, Window, bad_cursor
from agent_sandbox.runtime.domain.record import Record, Sealed
from agent_sandbox.runtime.engine import Engine, SessionTransaction, as_written
from agent_sandbox.runtime.responses.disconnects import Disconnects
from agent_sandbox.runtime.responses.output import Outputs
from agent_sandbox.runtime.responses.purges import Purges
from agent_sandbox.runtime.responses.records import (
    RESPONSES,
    EndUser,
    InputItem,
    InTheWay,
    Response,
)
from agent_sandbox.runtime.secrets.sealing import Sealer
from agent_sandbox.runtime.store.store import Store, Transaction
from agent_sandbox.runtime.store.table import Table

CONVERSATION = "conversation"


class Conversation(Record, frozen=True, kw_only=True):
    TABLE: ClassVar = "conversations"
    PREFIX: ClassVar = "conv_"
    NOUN: ClassVar = "conversation"

    metadata: dict[str, str] = {}
    end_user: EndUser = EndUser()
    last_entry_id: str | None = None
    started_id: str | None = None  # its latest response, however that ended
    response_id: str | None = None  # one whose CLI knows exactly the entries up to `told_id`
    told_id: str | None = None


class Entry(Record, frozen=True, kw_only=True):
    """An item's place in a conversation. It outlasts the item, so that it can still be a cursor."""

    TABLE: ClassVar = "conversation_entries"
    PREFIX: ClassVar = "entry_"
    NOUN: ClassVar = "item"

    conversation_id: str
    item_id: str
    response_id: str | None
    item: InputItem | None
    written: Sealed | None = None  # the item, if a guessed token is masked in it

    @property
    def deleted(self) -> bool:
        return self.item is None

    def as_written(self, sealer: Sealer) -> InputItem | None:
        if self.written is None:
            return self.item
        return msgspec.json.decode(sealer.unseal(self.written), type=InputItem)


_ENTRIES = Table(Entry)


class _Conversations(Table[Conversation]):
    def at_rest(
        self, tx: Transaction, owner: str, id: str, param: str | None = None
    ) -> Conversation:
        """Lock it against other requests. Refuses while a response is running in it."""
        tx.lock(id)
        started_id = self.get(tx, owner, id, param).started_id
        started = RESPONSES.find(tx, id=started_id) if started_id else None
        if started and (not started.ending or started.successor_id):
            message = "A response is running in this conversation. Wait for it, or cancel it."
            raise InTheWay(started, "agents.conversation_locked", message, param)
        return self.get(tx, owner, id, param)  # that response may have ended since the first read

    def change(self, tx: Transaction, owner: str, id: str, **fields: Any) -> Conversation:
        return self.put(tx, replace(self.take(tx, owner, id), **fields))

    def entries(self, tx: Transaction, id: str, after: str | None) -> Iterator[Entry]:
        """Oldest first, behind the one with the id `after`."""
        while True:
            page = _ENTRIES.page(tx, Window(1000, "asc", after), conversation_id=id, deleted=False)
            yield from page.entries
            if not page.has_more:
                return
            after = page.entries[-1].id

    def extended(
        self,
        tx: Transaction,
        conversation: Conversation,
        items: Sequence[InputItem],
        response_id: str | None = None,
        written: Mapping[str, Sealed] | None = None,
    ) -> Conversation:
        """Store the items. The caller stores the conversation that this gives."""
        first = number_in(conversation.last_entry_id or conversation.id) + 1
        entries = [
            Entry(
                id=numbered_id(Entry.PREFIX, number),
                owner=conversation.owner,
                conversation_id=conversation.id,
                item_id=item.id,
                response_id=response_id,
                item=item,
                written=written.get(item.id) if written else None,
            )
            for number, item in enumerate(items, first)
        ]
        if not entries:
            return conversation
        _ENTRIES.put_all(tx, entries)
        return replace(conversation, last_entry_id=entries[-1].id)

    def erase(self, tx: Transaction, owner: str, id: str, **where: str) -> None:
        """Delete the items that match. The next response starts a CLI that was never told them."""
        if entries := _ENTRIES.all(tx, conversation_id=id, **where):
            self.change(tx, owner, id, response_id=None, told_id=None)
            _ENTRIES.put_all(tx, [replace(entry, item=None, written=None) for entry in entries])
            tx.has_deleted = True


CONVERSATIONS = _Conversations(Conversation)


class Conversations:
    def __init__(
        self,
        store: Store,
        engine: Engine,
        sealer: Sealer,
        outputs: Outputs,
        purges: Purges,
        disconnects: Disconnects,
    ) -> None:
        self._store = store
        self._engine = engine
        self._sealer = sealer
        self._outputs = outputs
        self._purges = purges
        self._disconnects = disconnects

    async def create(self, conversation: Conversation, items: Sequence[InputItem]) -> Conversation:
        def create(tx: Transaction) -> Conversation:
            empty = CONVERSATIONS.put(tx, conversation)
            return CONVERSATIONS.put(tx, CONVERSATIONS.extended(tx, empty, items))

        return await self._store.run(create)

    async def get(self, owner: str, id: str) -> Conversation:
        return await self._store.read(lambda tx: CONVERSATIONS.get(tx, owner, id))

    async def position(self, owner: str, id: str) -> tuple[Conversation, Response | None]:
        """The conversation that a request names, and its latest response."""

        def read(tx: Transaction) -> tuple[Conversation, Response | None]:
            conversation = CONVERSATIONS.get(tx, owner, id, CONVERSATION)
            started_id = conversation.started_id
            return conversation, RESPONSES.find(tx, id=started_id) if started_id else None

        return await self._store.read(read)

    async def update(self, owner: str, id: str, metadata: Mapping[str, str]) -> Conversation:
        return await self._store.run(
            lambda tx: CONVERSATIONS.change(tx, owner, id, metadata=dict(metadata))
        )

    async def delete(self, owner: str, id: str) -> None:
        """Its items go with it, and its responses stay."""

        def delete(tx: Transaction) -> list[str]:
            tx.lock(id)
            conversation = CONVERSATIONS.get(tx, owner, id)
            purged = self._owe_purges(tx, id)
            CONVERSATIONS.delete(tx, conversation)
            return purged

        await self._purges.attempts.finished(await self._store.run(delete))

    async def add_items(self, owner: str, id: str, items: Sequence[InputItem]) -> None:
        def add(tx: Transaction) -> None:
            CONVERSATIONS.at_rest(tx, owner, id)
            conversation = CONVERSATIONS.take(tx, owner, id)
            CONVERSATIONS.put(tx, CONVERSATIONS.extended(tx, conversation, items))

        await self._disconnects.settled(owner)
        await self._disconnects.run(add)

    async def item(self, owner: str, id: str, item_id: str) -> InputItem:
        def read(tx: Transaction) -> InputItem:
            return _item(tx, CONVERSATIONS.get(tx, owner, id), item_id)

        return await self._store.read(read)

    async def items(self, owner: str, id: str, window: Window) -> Page[InputItem]:
        """The window's cursor is the id of an item, which may have been deleted."""

        def read(tx: Transaction) -> Page[InputItem]:
            CONVERSATIONS.get(tx, owner, id)
            after = None
            if window.after is not None:
                if (entry := _ENTRIES.find(tx, conversation_id=id, item_id=window.after)) is None:
                    raise bad_cursor()
                after = entry.id
            by_entry = Window(window.limit, window.order, after)
            page = _ENTRIES.page(tx, by_entry, conversation_id=id, deleted=False)
            return Page([each.item for each in page.entries if each.item], page.has_more)

        return await self._store.read(read)

    async def delete_item(self, owner: str, id: str, item_id: str) -> Conversation:
        def delete(tx: Transaction) -> tuple[Conversation, list[str]]:
            conversation = CONVERSATIONS.at_rest(tx, owner, id)
            _item(tx, conversation, item_id)
            purged = self._owe_purges(tx, id)
            CONVERSATIONS.erase(tx, owner, id, item_id=item_id)
            return conversation, purged

        await self._disconnects.settled(owner)
        conversation, purged = await self._disconnects.run(delete)
        await self._purges.attempts.finished(purged)
        return conversation

    def record(self, session: SessionTransaction, response: Response) -> None:
        """Add a response that has just ended. A failed one adds nothing, so it can be retried."""
        tx, id = session.tx, response.settings.conversation_id
        if id is None or response.ending not in ("completed", "steered"):
            return
        with suppress(NotFound):  # it was deleted meanwhile
            conversation = CONVERSATIONS.take(tx, response.owner, id)
            output = self._outputs.read_as_it_ends(session, response)
            listed = response.settings.listed
            unmasked = (
                replace(i, content=as_written(i, self._sealer)) for i in output if i.guesses
            )
            written = {
                item.id: self._sealer.seal(msgspec.json.encode(item).decode())
                for item in listed(unmasked)
            }
            items = [*response.inputs, *listed(output)]
            conversation = CONVERSATIONS.extended(tx, conversation, items, response.id, written)
            conversation = replace(
                conversation,
                started_id=response.successor_id or response.id,
                response_id=response.id,
                told_id=conversation.last_entry_id,
            )
            CONVERSATIONS.put(tx, conversation)

    def _owe_purges(self, tx: Transaction, id: str) -> list[str]:
        """Have each CLI forget the conversation. Gives the ids of their sessions."""
        purged = []
        for session_id in {each.session_id for each in RESPONSES.all(tx, chain_id=id)}:
            with suppress(NotFound):  # an unstored one has just gone
                session = self._engine.open(tx, session_id)
                if session.record.thread_id or session.head:
                    self._purges.owe(session)
                    purged.append(session_id)
        return purged


def _item(tx: Transaction, conversation: Conversation, item_id: str) -> InputItem:
    entry = _ENTRIES.find(tx, conversation_id=conversation.id, item_id=item_id)
    if entry is None or entry.item is None:
        raise NotFound.resource(Entry.NOUN)
    return entry.item
