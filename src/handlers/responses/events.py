"""A response as the official sequence of stream events."""

from collections.abc import AsyncGenerator, Iterable, Iterator
from contextlib import aclosing
from itertools import count
from typing import assert_never

from msgspec.structs import replace

from agent_sandbox.handlers.call import Json
from agent_sandbox.handlers.responses.items import output_object, summary_part, text_part
from agent_sandbox.handlers.responses.objects import response_object
from agent_sandbox.handlers.wire import marked
from agent_sandbox.runtime.assembly import Runtime
from agent_sandbox.runtime.domain.content import Answer, FunctionCall, McpCall, Reasoning
from agent_sandbox.runtime.domain.events import Delta, ItemAdded, ItemDone
from agent_sandbox.runtime.domain.records import Item
from agent_sandbox.runtime.responses.output import Begun, Change, Ended
from agent_sandbox.runtime.responses.records import Response

Named = tuple[str, Json]
"""An event's type without `response.`, and its fields."""


def event_object(name: str, sequence_number: int, fields: Json, difference: str | None) -> Json:
    body = {"type": f"response.{name}", "sequence_number": sequence_number, **fields}
    return marked(body, "local_process", difference)


async def response_events(runtime: Runtime, response: Response) -> AsyncGenerator[list[Json]]:
    """In batches. Every reader gets the same events under the same numbers."""
    narration, numbers = _Narration(runtime, response), count()
    replayed = "stream_replayed_after_turn" if response.ending else None

    def numbered(events: Iterable[Named]) -> list[Json]:
        return [event_object(name, next(numbers), fields, replayed) for name, fields in events]

    yield numbered(narration.opening())
    async with aclosing(runtime.responses.follow(response)) as batches:
        async for changes in batches:
            yield numbered(event for change in changes for event in narration.of(change))


class _Narration:
    def __init__(self, runtime: Runtime, response: Response) -> None:
        self._runtime = runtime
        self._replayed = response.ending is not None
        self._background = response.settings.background
        self._unended = replace(response, ending=None, ended_at=None, usage=None, failure=None)
        self._places: dict[str, Json] = {}

    def opening(self) -> Iterator[Named]:
        yield self._about("created", self._unended, [], queued=True)
        yield self._about(
            "queued" if self._background else "in_progress", self._unended, [], queued=True
        )

    def of(self, change: Change) -> Iterator[Named]:
        match change:
            case Delta(place, text):
                fields = self._places[place.item_id] | {"delta": text}
                if place.kind == "answer":
                    yield "output_text.delta", fields | {"content_index": 0, "logprobs": []}
                elif place.kind == "reasoning":
                    yield "reasoning_summary_text.delta", fields | {"summary_index": 0}
            case ItemAdded(item):
                yield from self._added(item)
            case ItemDone(item):
                yield from self._done(item)
            case Begun():
                if self._background:
                    yield self._about("in_progress", self._unended, [])
            case Ended(response, items):
                # There is no event for a cancelled response, and a stream must not just stop.
                name = response.ending if response.ending in ("completed", "failed") else None
                yield self._about(name or "incomplete", response, items)
            case _:
                assert_never(change)

    def _about(
        self, name: str, response: Response, items: list[Item], queued: bool = False
    ) -> Named:
        body = response_object(
            self._runtime, response, items, queued=queued, replayed=self._replayed
        )
        return name, {"response": body}

    def _added(self, item: Item) -> Iterator[Named]:
        body = output_object(item)
        place = self._places[item.id] = {"item_id": body["id"], "output_index": item.output_index}
        if isinstance(item.content, FunctionCall | McpCall):
            body["arguments"] = ""  # SDKs append the deltas to it
        yield "output_item.added", {"output_index": item.output_index, "item": body}
        match item.content:
            case Answer():
                yield "content_part.added", place | {"content_index": 0, "part": text_part("")}
            case Reasoning():
                part = {"summary_index": 0, "part": summary_part("")}
                yield "reasoning_summary_part.added", place | part
            case McpCall():
                yield "mcp_call.in_progress", place

    def _done(self, item: Item) -> Iterator[Named]:
        body, place = output_object(item), self._places.pop(item.id)
        match item.content:
            case Answer(text):
                place |= {"content_index": 0}
                yield "output_text.done", place | {"text": text, "logprobs": []}
                yield "content_part.done", place | {"part": text_part(text)}
            case Reasoning(text):
                place |= {"summary_index": 0}
                yield "reasoning_summary_text.done", place | {"text": text}
                yield "reasoning_summary_part.done", place | {"part": summary_part(text)}
            case FunctionCall() | McpCall():
                yield f"{body['type']}_arguments.delta", place | {"delta": body["arguments"]}
                yield f"{body['type']}_arguments.done", place | {"arguments": body["arguments"]}
        if isinstance(item.content, McpCall):
            yield "mcp_call.completed" if item.status == "completed" else "mcp_call.failed", place
        yield "output_item.done", {"output_index": item.output_index, "item": body}
