"""Turns a CLI's events into one turn's redacted items."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import assert_never

from msgspec.structs import replace

from agent_sandbox.runtime.adapters.events import (
    CliEvent,
    ItemDelta,
    ItemFinished,
    ItemStarted,
    SteerTaken,
    SubagentClosed,
    SubagentOpened,
    SubagentTurnEnded,
    UsageAdded,
)
from agent_sandbox.runtime.domain.agents import Agent
from agent_sandbox.runtime.domain.content import (
    Answer,
    Content,
    FunctionCall,
    ItemStatus,
    NativeCall,
    Reasoning,
    Streamed,
)
from agent_sandbox.runtime.domain.errors import TurnFailed
from agent_sandbox.runtime.domain.events import Delta, place_of
from agent_sandbox.runtime.domain.records import Item, Turn
from agent_sandbox.runtime.engine import transcript
from agent_sandbox.runtime.engine.secrets import redacted
from agent_sandbox.runtime.engine.subagents import SubagentRecorder
from agent_sandbox.runtime.engine.transaction import SessionTransaction
from agent_sandbox.runtime.pacing import large_json
from agent_sandbox.runtime.pacing.slices import pause, slices
from agent_sandbox.runtime.secrets.redaction import MASK, Guesses, RedactedStream, Redactor
from agent_sandbox.runtime.store.tables import INPUTS

Recordable = CliEvent | FunctionCall


@dataclass(slots=True)
class _OpenItem:
    item: Item
    stream: RedactedStream
    # Of the text that has come in deltas. The adapter has a copy of it already.
    length: int = 0
    size: int = 0
    checksum: int = 0
    is_masked: bool = False

    def is_start_of(self, text: str) -> bool:
        checksum = 0
        for piece in slices(text, end=self.length):
            checksum = zlib.crc32(piece.encode(), checksum)
        return checksum == self.checksum and len(text) >= self.length


class Recorder:
    def __init__(
        self, turn: Turn, agent: Agent, earlier: Sequence[Item], redactor: Redactor, budget: int
    ) -> None:
        """`earlier` are the items of a turn that waited for a function in another process."""
        self.turn = turn
        self.written: list[str] = []
        self.has_used_tools = bool(earlier)
        self._answer = ""
        self._functions = {function.name for function in agent.functions}
        self._redactor = redactor
        self._for_answers = redactor if agent.output_schema is None else redactor.exact
        self._budget = budget
        self._open: dict[str, _OpenItem] = {}
        self._outputs = sum(item.output_index is not None for item in earlier)
        for item in earlier:
            self._remember(item.content)

    def answer(self) -> str:
        """The latest, as the caller is shown it."""
        return self._for_answers.redact(self._answer)

    def notice(self, event: Recordable) -> None:
        """Keep `answer`, `written` and `has_used_tools` up to date, ahead of the store."""
        if isinstance(event, ItemDelta):
            return
        if isinstance(event, ItemStarted | ItemFinished):
            self.has_used_tools |= not isinstance(event.content, Answer | Reasoning)
        elif isinstance(event, FunctionCall):
            self.has_used_tools = True
        match event:
            case ItemFinished(_, content, "completed", None) | ItemFinished(
                _, NativeCall() as content, "completed"
            ):
                self._remember(content)

    def record(self, session: SessionTransaction, events: Iterable[Recordable]) -> int | None:
        """Gives the number of the session's latest event, or `None` if the turn has ended.

        A waiting turn can be cancelled at any moment, and nothing is added to it after that.
        """
        if self.turn.id not in session.agenda.turns:
            return None
        for event in _joined(events):
            self._apply(session, event)
            pause()
        return session.last_event

    def delta_for(self, event: ItemDelta) -> Delta | None:
        """In place of `record`, and for the caller to store. `None` if nothing is to be shown."""
        if (opened := self._open.get(event.key)) is None:
            return None
        text, place = self._take(opened, event.text), place_of(opened.item)
        opened.is_masked |= MASK in text
        return Delta(place, text) if text and place else None

    def _apply(self, session: SessionTransaction, event: Recordable) -> None:
        match event:
            case ItemDelta(key, text):
                if opened := self._open.get(key):
                    self._extend(session, opened, [text])
            case ItemStarted(key, content, subagent):
                # SDKs would take an unfinished native call for a function that they must run.
                if subagent is None and not isinstance(content, NativeCall):
                    self._open[key] = self._start(session, content)
            case ItemFinished(key, content, status, subagent):
                if subagent is None:
                    opened = self._open.pop(key, None) or self._start(session, content, status)
                    self._finish(session, opened, content, status)
                else:
                    self._spend(len(large_json.encode(content)))
                    self._subagents(session).add(subagent, self._shown(content), status)
            case FunctionCall():
                if not session.agenda.cancelled:
                    if session.has_item_for(event):
                        self._finish(session, self._start(session, event), event, "completed")
                    else:
                        self._spend(len(large_json.encode(event)))
                    session.require(self.turn, redacted(event, self._redactor))
            case UsageAdded(usage, subagent):
                if subagent:
                    self._subagents(session).charge(subagent, usage)
                else:
                    session.charge(self.turn, usage)
            case SteerTaken(key):
                session.join(self.turn, INPUTS.get(session.tx, self.turn.owner, key))
            case SubagentOpened():
                self._subagents(session).open(event)
            case SubagentTurnEnded(subagent, ending):
                self._subagents(session).end_turn(subagent, ending)
            case SubagentClosed(subagent):
                self._subagents(session).close(subagent)
            case _:
                assert_never(event)

    def _subagents(self, session: SessionTransaction) -> SubagentRecorder:
        return SubagentRecorder(session, self._redactor)

    def _start(
        self, session: SessionTransaction, content: Content, final: ItemStatus = "in_progress"
    ) -> _OpenItem:
        status = final if isinstance(content, NativeCall) else "in_progress"
        if isinstance(content, Streamed):
            content = replace(content, text="")
        item = transcript.start(session, self.turn, self._shown(content), status, self._outputs)
        self._outputs += 1
        return _OpenItem(item, self._redactor_for(content).stream())

    def _extend(self, session: SessionTransaction, opened: _OpenItem, texts: Iterable[str]) -> None:
        for number, text in enumerate(texts):
            if number:
                session.flush()  # or all slices of a long text would be in memory at once
            self._show(session, opened, self._take(opened, text))

    def _take(self, opened: _OpenItem, text: str) -> str:
        """Count more of an item's text, and give what can be shown now."""
        data = text.encode()
        self._spend(len(data))
        opened.length += len(text)
        opened.size += len(data)
        opened.checksum = zlib.crc32(data, opened.checksum)
        return opened.stream.feed(text)

    def _show(self, session: SessionTransaction, opened: _OpenItem, text: str) -> None:
        opened.is_masked |= MASK in text
        transcript.extend(session, opened.item, text)

    def _finish(
        self, session: SessionTransaction, opened: _OpenItem, content: Content, status: ItemStatus
    ) -> None:
        guesses: dict[str, Guesses] = {}
        if isinstance(content, Streamed):
            shown: Content = self._end_text(session, opened, content, guesses)
        else:
            self._spend(len(large_json.encode(content)))
            shown = self._shown(content, guesses)
        item = replace(opened.item, guesses=session.secrets.seal(guesses))
        transcript.finish(session, item, shown, status)

    def _end_text(
        self,
        session: SessionTransaction,
        opened: _OpenItem,
        content: Streamed,
        guesses: dict[str, Guesses],
    ) -> Streamed:
        """Stream what is missing, and give the content as it is shown."""
        text, frame = content.text, replace(content, text="")
        if is_streamed := opened.is_start_of(text):
            self._extend(session, opened, slices(text, start=opened.length))
        else:
            self._spend(max(0, sum(len(piece.encode()) for piece in slices(text)) - opened.size))
        self._show(session, opened, opened.stream.flush())
        self._spend(len(large_json.encode(frame)))
        redactor = self._redactor_for(content)
        if is_streamed and not opened.is_masked:  # so the text need not be searched again
            return replace(redacted(frame, redactor, guesses), text=text)
        return redacted(content, redactor, guesses)

    def _shown(self, content: Content, guesses: dict[str, Guesses] | None = None) -> Content:
        if isinstance(content, NativeCall) and content.name in self._functions:
            content = replace(content, name=f"cli.{content.name}")
        return redacted(content, self._redactor_for(content), guesses)

    def _redactor_for(self, content: Content) -> Redactor:
        """A typed answer is data. While it streams, any message may turn out to be that answer."""
        return self._for_answers if isinstance(content, Answer) else self._redactor

    def _remember(self, content: Content) -> None:
        if isinstance(content, Answer):
            self._answer = content.text
        elif isinstance(content, NativeCall):
            self.written += content.written

    def _spend(self, size: int) -> None:
        self._budget -= size
        if self._budget < 0:
            raise TurnFailed(
                "max_output_tokens", "The turn's output passed ABX_AGENTS_MAX_OUTPUT_BYTES."
            )


def _joined(events: Iterable[Recordable]) -> Iterator[Recordable]:
    """Make one delta of neighbours that belong to the same item."""
    for key, run in groupby(events, lambda e: e.key if isinstance(e, ItemDelta) else None):
        if key is None:
            yield from run
        else:
            yield ItemDelta(key, "".join(e.text for e in run if isinstance(e, ItemDelta)))
