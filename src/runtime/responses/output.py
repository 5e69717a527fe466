"""A response's output, read from its span of the journal."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from agent_sandbox.runtime.domain.content import Streamed
from agent_sandbox.runtime.domain.errors import NotFound
from agent_sandbox.runtime.domain.events import (
    Delta,
    Event,
    ItemAdded,
    ItemDone,
    SessionChanged,
    TurnChanged,
    place_of,
)
from agent_sandbox.runtime.domain.records import Item
from agent_sandbox.runtime.engine import SessionTransaction
from agent_sandbox.runtime.responses.records import RESPONSES, Response
from agent_sandbox.runtime.store.journal import Journal
from agent_sandbox.runtime.store.store import Store, Transaction


@dataclass(frozen=True, slots=True)
class Begun:
    """The response has left the queue."""


@dataclass(frozen=True, slots=True)
class Ended:
    response: Response
    items: list[Item]


Change = Begun | ItemAdded | Delta | ItemDone | Ended


class Outputs:
    def __init__(self, store: Store, journal: Journal) -> None:
        self._journal = journal
        self._store = store

    def read(self, tx: Transaction, response: Response) -> list[Item]:
        """The items so far."""
        span = _Span()
        for sequence, event in self._journal.read(tx, response.session_id, response.after):
            span.apply(event)
            if sequence == response.until:
                span.close()
                break
        return span.items

    def read_as_it_ends(self, session: SessionTransaction, response: Response) -> list[Item]:
        """`read`, in the transaction that ends it, which may not have written its last events."""
        session.flush()
        return self.read(session.tx, response)

    async def follow(self, response: Response) -> AsyncGenerator[list[Change]]:
        """Every change from the first, the same for each reader. The last is `Ended`."""
        span, seen = _Span(), response.after
        async with aclosing(self._journal.follow(response.session_id, seen)) as journal:
            async for entries, _, _ in journal:
                if entries[-1].sequence != seen + len(entries) or any(
                    isinstance(event, TurnChanged | SessionChanged | ItemAdded)
                    for _, event in entries
                ):
                    # It may have ended, or be deleted.
                    response = await self._store.read(partial(RESPONSES.current, response=response))
                changes: list[Change] = []
                for seen, event in entries:
                    changes += span.apply(event)
                    if seen == response.until:
                        yield [*changes, *span.close(), Ended(response, span.items)]
                        return
                yield changes
        raise NotFound.resource(Response.NOUN)


class _Span:
    """Numbers items from zero, and makes whole those that reach across an end of the span."""

    def __init__(self) -> None:
        self._begun = False
        self._items: dict[str, Item] = {}
        self._unfinished: dict[str, list[str]] = {}  # the text so far

    @property
    def items(self) -> list[Item]:
        return [self._so_far(item) for item in self._items.values()]

    def apply(self, event: Event) -> list[Change]:
        changes: list[Change] = list(self._changes(event))
        started = isinstance(event, TurnChanged) and event.turn.status == "in_progress"
        if not self._begun and (changes or started):
            self._begun = True
            changes.insert(0, Begun())
        return changes

    def close(self) -> list[ItemDone]:
        cut = [self._so_far(self._items[id]) for id in self._unfinished]
        return [self._finish(replace(item, status="incomplete")) for item in cut]

    def _changes(self, event: Event) -> Iterator[ItemAdded | Delta | ItemDone]:
        match event:
            case Delta(place, text) if place.item_id in self._unfinished:
                yield from self._extend(place.item_id, text)
            case ItemAdded(item) if item.output_index is not None:
                yield self._add(item)
            case ItemDone(item):
                if item.id not in self._items:
                    yield from self._catch_up(item)
                yield self._finish(item)

    def _catch_up(self, item: Item) -> Iterator[ItemAdded | Delta]:
        content = item.content
        if isinstance(content, Streamed):
            yield self._add(replace(item, content=replace(content, text="")))
            yield from self._extend(item.id, content.text)
        else:
            yield self._add(item)

    def _add(self, item: Item) -> ItemAdded:
        item = replace(item, output_index=len(self._items), status="in_progress")
        self._items[item.id], self._unfinished[item.id] = item, []
        return ItemAdded(item)

    def _extend(self, id: str, text: str) -> Iterator[Delta]:
        if place := place_of(self._items[id]):
            self._unfinished[id].append(text)
            yield Delta(place, text)

    def _finish(self, item: Item) -> ItemDone:
        item = self._items[item.id] = replace(item, output_index=self._items[item.id].output_index)
        del self._unfinished[item.id]
        return ItemDone(item)

    def _so_far(self, item: Item) -> Item:
        if item.id in self._unfinished and isinstance(item.content, Streamed):
            text = "".join(self._unfinished[item.id])
            return replace(item, content=replace(item.content, text=text))
        return item
