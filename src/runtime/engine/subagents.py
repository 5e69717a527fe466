"""Stores what sub-agents do. Only their opening and closing reach the session's stream."""

import time

from msgspec.structs import replace

from agent_sandbox.runtime.adapters.events import SubagentOpened
from agent_sandbox.runtime.domain.content import Content, ItemStatus, Message, Text, Usage
from agent_sandbox.runtime.domain.events import SubagentChanged
from agent_sandbox.runtime.domain.records import Ending, Item, Subagent, Turn
from agent_sandbox.runtime.engine import transcript
from agent_sandbox.runtime.secrets.redaction import Redactor
from agent_sandbox.runtime.store.session_row import SessionRow
from agent_sandbox.runtime.store.tables import SUBAGENTS, TURNS


class SubagentRecorder:
    """Lasts one transaction."""

    def __init__(self, session: SessionRow, redactor: Redactor) -> None:
        self._session = session
        self._redactor = redactor

    def open(self, event: SubagentOpened) -> Subagent:
        session = self._session
        name, prompt = self._redactor.deep([event.name, event.prompt])
        if known := self._find(event.subagent):
            known = replace(known, name=known.name or name, prompt=known.prompt or prompt)
            self._show_prompt(known)
            return SUBAGENTS.put(session.tx, known)
        subagent = Subagent(
            id=session.new_id(Subagent),
            owner=session.record.owner,
            session_id=session.id,
            cli_id=event.subagent,
            parent_id=event.parent or session.record.agent_id,
            name=name,
            prompt=prompt,
        )
        self._announce(subagent)
        return subagent

    def add(self, cli_id: str, content: Content, status: ItemStatus) -> None:
        turn = self._open_turn(cli_id) or self._start_turn(cli_id)
        transcript.note(self._session, turn, content, status)

    def charge(self, cli_id: str, usage: Usage) -> None:
        subagent = self._known(cli_id)
        SUBAGENTS.put(self._session.tx, replace(subagent, usage=usage + subagent.usage))
        turn = self._open_turn(cli_id) or self._start_turn(cli_id)
        self._session.put_turn(replace(turn, usage=usage + turn.usage))

    def end_turn(self, cli_id: str, status: Ending) -> None:
        if turn := self._open_turn(cli_id):
            self._session.put_turn(replace(turn, status=status, ended_at=time.time()))

    def close(self, cli_id: str) -> None:
        self.end_turn(cli_id, "completed")
        self._announce(replace(self._known(cli_id), closed_at=time.time()))

    def _find(self, cli_id: str) -> Subagent | None:
        return SUBAGENTS.find(self._session.tx, session_id=self._session.id, cli_id=cli_id)

    def _known(self, cli_id: str) -> Subagent:
        return self._find(cli_id) or self.open(SubagentOpened(cli_id))

    def _open_turn(self, cli_id: str) -> Turn | None:
        turns = self._session.agenda.turns.values()
        return next((turn for turn in turns if turn.subagent_id == cli_id), None)

    def _start_turn(self, cli_id: str) -> Turn:
        subagent = self._known(cli_id)
        turn = Turn(
            id=self._session.new_id(Turn),
            owner=subagent.owner,
            session_id=subagent.session_id,
            agent_id=cli_id,
            subagent_id=cli_id,
            status="in_progress",
            started_at=time.time(),
        )
        self._session.put_turn(turn)
        self._show_prompt(subagent)
        return turn

    def _show_prompt(self, subagent: Subagent) -> None:
        """Codex can name the prompt late. With the sub-agent's number, its item is still first."""
        session = self._session
        session.flush()
        turn = TURNS.find(session.tx, session_id=session.id, subagent_id=subagent.cli_id)
        if turn and subagent.prompt:
            id = Item.PREFIX + subagent.id.removeprefix(Subagent.PREFIX)
            transcript.note(session, turn, Message((Text(subagent.prompt),)), id=id)

    def _announce(self, subagent: Subagent) -> None:
        self._session.append(SubagentChanged(SUBAGENTS.put(self._session.tx, subagent)))
