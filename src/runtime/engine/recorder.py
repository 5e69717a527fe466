"""Turns a CLI's events into one turn's redacted items."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import assert_never

import msgspec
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
from agent_sandbox.runtime.domain.content import (
    Answer,
    Content,
    FunctionCall,
    ItemStatus,
    NativeCall,
    Streamed,
)
from agent_sandbox.runtime.domain.errors import TurnFailed
from agent_sandbox.runtime.domain.records import Item, Session, Turn
from agent_sandbox.runtime.engine.secrets import redacted
from agent_sandbox.runtime.engine.subagents import SubagentRecorder
from agent_sandbox.runtime.engine.transaction import SessionStore
from agent_sandbox.runtime.secrets.redaction import RedactedStream, Redactor


@dataclass(slots=True)
class _OpenItem:
    item: Item
    stream: RedactedStream
    received: list[str] = field(default_factory=list)


class Recorder:
    def __init__(
        self, books: SessionStore, session: Session, turn: Turn, redactor: Redactor, budget: int
    ) -> None:
        self._books = books
        self._transcript = books.transcript
        self._session = session
        self._turn = turn
        self._redactor = redactor
        self._budget = budget
        self._subagents = SubagentRecorder(books, session, redactor)
        self._open: dict[str, _OpenItem] = {}
        self._outputs = 0
        self.answer = ""
        self.written: list[str] = []
        # A turn that waited for a function may have begun in another process.
        for item in books.records.items.all(turn_id=turn.id):
            self._outputs += item.output_index is not None
            self._remember(item.content)

    def record(self, events: Iterable[CliEvent]) -> None:
        """Commit events that arrived together in one transaction."""
        with self._books.database.transaction():
            for event in events:
                self._apply(event)

    def require(self, call: FunctionCall) -> None:
        with self._books.ledger(self._session.id) as ledger:
            self._finish(self._start(call), call, "completed")
            ledger.require(self._turn, redacted(call, self._redactor))

    def _apply(self, event: CliEvent) -> None:
        match event:
            case ItemDelta(key, text):
                if opened := self._open.get(key):
                    self._extend(opened, text)
            case ItemStarted(key, content, subagent):
                # SDKs would take an unfinished native call for a function that they must run.
                if subagent is None and not isinstance(content, NativeCall):
                    self._open[key] = self._start(content)
            case ItemFinished(key, content, status, subagent):
                if subagent is None:
                    opened = self._open.pop(key, None) or self._start(content, status)
                    self._finish(opened, content, status)
                else:
                    self._spend(len(msgspec.json.encode(content)))
                    self._subagents.add(subagent, self._shown(content), status)
                if status == "completed" and (subagent is None or isinstance(content, NativeCall)):
                    self._remember(content)
            case UsageAdded(usage, subagent):
                if subagent:
                    self._subagents.charge(subagent, usage)
                else:
                    with self._books.ledger(self._session.id) as ledger:
                        ledger.charge(self._turn, usage)
            case SteerTaken(key):
                with self._books.ledger(self._session.id) as ledger:
                    ledger.join(self._turn, self._books.records.inputs.get(self._turn.owner, key))
            case SubagentOpened():
                self._subagents.open(event)
            case SubagentTurnEnded(subagent, ending):
                self._subagents.end_turn(subagent, ending)
            case SubagentClosed(subagent):
                self._subagents.close(subagent)
            case _:
                assert_never(event)

    def _start(self, content: Content, final: ItemStatus = "in_progress") -> _OpenItem:
        status = final if isinstance(content, NativeCall) else "in_progress"
        if isinstance(content, Streamed):
            content = replace(content, text="")
        shown = self._shown(content)
        item = self._transcript.start(self._session, self._turn, shown, status, self._outputs)
        self._outputs += 1
        return _OpenItem(item, self._redactor.stream())

    def _extend(self, opened: _OpenItem, text: str) -> None:
        self._spend(len(text.encode()))
        opened.received.append(text)
        self._transcript.extend(self._session, opened.item, opened.stream.feed(text))

    def _finish(self, opened: _OpenItem, content: Content, status: ItemStatus) -> None:
        if isinstance(content, Streamed):
            streamed = "".join(opened.received)
            if content.text.startswith(streamed):
                self._extend(opened, content.text[len(streamed) :])
            else:
                self._spend(max(0, len(content.text.encode()) - len(streamed.encode())))
            self._transcript.extend(self._session, opened.item, opened.stream.flush())
            self._spend(len(msgspec.json.encode(replace(content, text=""))))
        else:
            self._spend(len(msgspec.json.encode(content)))
        self._transcript.finish(self._session, opened.item, self._shown(content), status)

    def _shown(self, content: Content) -> Content:
        functions = {function.name for function in self._session.agent.functions}
        if isinstance(content, NativeCall) and content.name in functions:
            content = replace(content, name=f"cli.{content.name}")
        return redacted(content, self._redactor)

    def _remember(self, content: Content) -> None:
        if isinstance(content, Answer):
            self.answer = self._redactor.redact(content.text)
        elif isinstance(content, NativeCall):
            self.written += content.written

    def _spend(self, size: int) -> None:
        self._budget -= size
        if self._budget < 0:
            raise TurnFailed(
                "max_output_tokens", "The turn's output passed ABX_AGENTS_MAX_OUTPUT_BYTES."
            )
