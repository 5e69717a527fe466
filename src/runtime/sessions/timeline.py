"""Where a turn's time went, from the times of its items."""

import heapq
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from agent_sandbox.runtime.domain import content
from agent_sandbox.runtime.domain.paging import Window
from agent_sandbox.runtime.domain.records import Item, Turn, title_of
from agent_sandbox.runtime.pacing.slices import pause
from agent_sandbox.runtime.store.store import Transaction
from agent_sandbox.runtime.store.tables import ITEMS

MOST_SPANS = 200
_LABEL_CHARACTERS = 120
_ITEMS_AT_ONCE = 200

Kind = Literal["command", "tool", "subagent", "caller"]


class Span(NamedTuple):
    start: float
    end: float
    kind: Kind
    label: str


@dataclass(frozen=True, slots=True)
class Timeline:
    turn: Turn
    title: str | None
    seconds: dict[str, float]  # they add up to the turn's life
    spans: list[Span]  # the longest, in the order of their starts
    span_count: int


def timeline_of(tx: Transaction, turn: Turn) -> Timeline:
    end = turn.ended_at or time.time()
    start = turn.started_at or end
    title, spans = None, list[Span]()
    unanswered: dict[str, Span] = {}
    for item in _items(tx, turn):
        match item.content:
            case content.Message() as message:
                title = title or title_of(message)
            case content.FunctionCall(call_id, name) if item.output_index is not None:
                unanswered[call_id] = Span(item.created_at, end, "caller", name)
            case content.FunctionResult(call_id) if call_id in unanswered:
                spans.append(unanswered.pop(call_id)._replace(end=item.created_at))
            case _ if span := _span(item, end):
                spans.append(span._replace(start=max(start, span.start)))
    spans = sorted([*spans, *unanswered.values()])

    seconds = dict.fromkeys(get_args(Kind), 0.0)
    covered = start  # time in which spans overlap counts for the first of them
    for span in spans:
        seconds[span.kind] += max(0, span.end - max(covered, span.start))
        covered = max(covered, span.end)
    seconds |= {"model": max(0, end - start - sum(seconds.values()))}
    seconds |= {"queued": max(0, start - turn.created_at)}
    longest = heapq.nlargest(MOST_SPANS, spans, key=lambda span: span.end - span.start)
    return Timeline(turn, title, seconds, sorted(longest), len(spans))


def _span(item: Item, turn_end: float) -> Span | None:
    start = item.created_at
    end = turn_end if item.status == "in_progress" else item.ended_at or start
    match item.content:
        case content.Command(command, duration_ms=duration):
            # Codex 0.177 announces a command only once it has run for a moment.
            start = min(start, end - (duration or 0) / 1000)
            return Span(start, end, "command", command[:_LABEL_CHARACTERS])
        case content.McpCall(label, name):
            return Span(start, end, "tool", f"{label}.{name}"[:_LABEL_CHARACTERS])
        case content.NativeCall(name):
            return Span(start, end, "tool", name[:_LABEL_CHARACTERS])
        case content.WebSearch():
            return Span(start, end, "tool", "web_search")
        case content.SubagentCall(action):
            return Span(start, end, "subagent", action)
    return None


def _items(tx: Transaction, turn: Turn) -> Iterator[Item]:
    """A page at a time, since a turn's outputs may not fit in memory."""
    after = None
    while True:
        page = ITEMS.page(tx, Window(_ITEMS_AT_ONCE, "asc", after), turn_id=turn.id)
        yield from page.entries
        if not (page.has_more and page.entries):
            return
        after = page.entries[-1].id
        pause()
