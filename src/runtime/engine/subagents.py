"""Stores what sub-agents do. Only their opening and closing reach the session's stream."""

import time

from msgspec.structs import replace

from agent_sandbox.runtime.adapters.events import SubagentOpened
from agent_sandbox.runtime.domain.content import Content, ItemStatus, Message, Text, Usage
from agent_sandbox.runtime.domain.events import SubagentChanged
from agent_sandbox.runtime.domain.records import Ending, Item, Session, Subagent, Turn
from agent_sandbox.runtime.engine.transaction import SessionStore
from agent_sandbox.runtime.secrets.redaction import Redactor


class SubagentRecorder:
    def __init__(self, books: SessionStore, session: Session, redactor: Redactor) -> None:
        self._books = books
        self._subagents = books.records.subagents
        self._turns = books.records.turns
        self._session = session
        self._redactor = redactor

    def open(self, event: SubagentOpened) -> Subagent:
        name, prompt = self._redactor.deep([event.name, event.prompt])
        if known := self._find(event.subagent):
            known = replace(known, name=known.name or name, prompt=known.prompt or prompt)
            self._show_prompt(known)
            return self._subagents.put(known)
        subagent = Subagent(
            id=Subagent.new_id(),
            owner=self._session.owner,
            session_id=self._session.id,
            cli_id=event.subagent,
            parent_id=event.parent or self._session.agent_id,
            name=name,
            prompt=prompt,
        )
        self._announce(subagent)
        return subagent

    def add(self, cli_id: str, content: Content, status: ItemStatus) -> None:
        turn = self._open_turn(cli_id) or self._start_turn(cli_id)
        self._books.transcript.note(turn, content, status)

    def charge(self, cli_id: str, usage: Usage) -> None:
        subagent = self._known(cli_id)
        self._subagents.put(replace(subagent, usage=usage + subagent.usage))
        turn = self._open_turn(cli_id) or self._start_turn(cli_id)
        self._turns.put(replace(turn, usage=usage + turn.usage))

    def end_turn(self, cli_id: str, status: Ending) -> None:
        if turn := self._open_turn(cli_id):
            self._turns.put(replace(turn, status=status, ended_at=time.time()))

    def close(self, cli_id: str) -> None:
        self.end_turn(cli_id, "completed")
        self._announce(replace(self._known(cli_id), closed_at=time.time()))

    def _find(self, cli_id: str) -> Subagent | None:
        return self._subagents.find(session_id=self._session.id, cli_id=cli_id)

    def _known(self, cli_id: str) -> Subagent:
        return self._find(cli_id) or self.open(SubagentOpened(cli_id))

    def _open_turn(self, cli_id: str) -> Turn | None:
        return self._turns.find(session_id=self._session.id, subagent_id=cli_id, ended=False)

    def _start_turn(self, cli_id: str) -> Turn:
        subagent = self._known(cli_id)
        turn = Turn(
            id=Turn.new_id(),
            owner=subagent.owner,
            session_id=subagent.session_id,
            agent_id=cli_id,
            subagent_id=cli_id,
            status="in_progress",
            started_at=time.time(),
        )
        self._turns.put(turn)
        self._show_prompt(subagent)
        return turn

    def _show_prompt(self, subagent: Subagent) -> None:
        """Codex can name the prompt late. With the sub-agent's own age, its item still is first."""
        turn = self._turns.find(session_id=subagent.session_id, subagent_id=subagent.cli_id)
        if turn and subagent.prompt:
            id = Item.PREFIX + subagent.id.removeprefix(Subagent.PREFIX)
            self._books.transcript.note(turn, Message((Text(subagent.prompt),)), id=id)

    def _announce(self, subagent: Subagent) -> None:
        self._books.journal.append(self._session, SubagentChanged(self._subagents.put(subagent)))
