"""The life of a session's turns, as changes to the store.

    queued -> in_progress <-> waiting
       `----------+--------------+--> completed, failed or cancelled

No state is kept here: a ledger reads the session when it is opened and lasts one transaction.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from msgspec.structs import replace

from agent_sandbox.runtime.domain.content import (
    Compact,
    FunctionCall,
    FunctionResult,
    Prompt,
    Usage,
)
from agent_sandbox.runtime.domain.errors import Failure, Invalid, NotFound
from agent_sandbox.runtime.domain.events import SessionChanged, TurnChanged, TurnErrored
from agent_sandbox.runtime.domain.records import (
    Ending,
    Input,
    RequiredCall,
    Session,
    SessionStatus,
    Turn,
)
from agent_sandbox.runtime.engine.secrets import Secrets, redacted
from agent_sandbox.runtime.engine.transcript import Transcript
from agent_sandbox.runtime.store.database import Database
from agent_sandbox.runtime.store.journal import Journal
from agent_sandbox.runtime.store.records import Records


@dataclass(frozen=True, slots=True)
class SessionStore:
    """All that the engine writes to."""

    database: Database
    records: Records
    journal: Journal
    transcript: Transcript
    secrets: Secrets

    @contextmanager
    def ledger(self, session_id: str) -> Iterator["SessionTransaction"]:
        with self.database.transaction():
            session = self.records.sessions.find(id=session_id)
            if session is None:
                raise NotFound.resource(Session.NOUN)
            yield SessionTransaction(self, session)


class SessionTransaction:
    def __init__(self, books: SessionStore, session: Session) -> None:
        self._books = books
        self._records = books.records
        self.session = session

    @property
    def head(self) -> Turn | None:
        return self._records.head_turn(self.session.id)

    @property
    def steers(self) -> list[Input]:
        return self._records.inputs.all(session_id=self.session.id, turn_id=None)

    def update(self, **changes: object) -> None:
        self.session = self._records.sessions.put(replace(self.session, **changes))

    def hold(self, work: Prompt | Compact | FunctionResult, turn_id: str | None = None) -> Input:
        """Keep the caller's input until the CLI is given it."""
        owner, id = self.session.owner, self.session.id
        return self._records.inputs.put(
            Input(id=Input.new_id(), owner=owner, session_id=id, turn_id=turn_id, work=work)
        )

    def queue(self, input: Input, behind: bool) -> Input:
        """Give held input a turn of its own."""
        turn = Turn(
            id=Turn.new_id(),
            owner=input.owner,
            session_id=input.session_id,
            agent_id=self.session.agent_id,
            input_id=input.id,
            queued_behind=behind,
        )
        self._announce_turn(turn)
        input = self._records.inputs.put(replace(input, turn_id=turn.id))
        if not behind:
            self._show(turn, input)
            self._announce_status("in_progress")
        return input

    def begin(self, turn: Turn) -> tuple[Turn, list[Input]]:
        """Start or resume a turn and hand over its input, which can then never run again."""
        inputs = self._take_inputs(turn)
        if turn.status == "waiting":
            return self._records.turns.put(replace(turn, status="in_progress")), inputs
        turn = replace(turn, status="in_progress", started_at=time.time())
        self._announce_turn(turn)
        return turn, inputs

    def join(self, turn: Turn, steer: Input) -> None:
        """The CLI has taken steering input into the turn."""
        self._records.inputs.discard(steer)
        self._show(turn, steer)

    def require(self, turn: Turn, call: FunctionCall) -> None:
        self._records.turns.put(replace(self._current(turn), status="waiting"))
        calls = (*self.session.state.required_calls, RequiredCall(turn.id, call))
        self._announce_status("requires_action", required_calls=calls)

    def answer(self, turn_id: str, result: FunctionResult, param: str) -> Input:
        required = self.session.state.required_calls
        left = tuple(
            c for c in required if (c.turn_id, c.call.call_id) != (turn_id, result.call_id)
        )
        turn = self.head
        if turn is None or left == required:
            message = "No such call is waiting: it is unknown or answered, or its turn has ended."
            raise Invalid("agents.unknown_call", message, param)
        self._announce_status("requires_action" if left else "in_progress", required_calls=left)
        input = self.hold(result, turn.id)
        self._show(turn, input)
        return input

    def charge(self, turn: Turn, usage: Usage) -> None:
        turn = self._current(turn)
        self._records.turns.put(replace(turn, usage=usage + turn.usage))
        self.update(state=replace(self.session.state, usage=usage + self.session.state.usage))

    def end(
        self, turn: Turn, status: Ending, failure: Failure | None = None, fatal: bool = False
    ) -> None:
        """End the head turn and move on. `fatal` means that no later turn can do better."""
        self._books.transcript.cut_short(self.session, turn)
        self._take_inputs(turn)
        for other in self._records.turns.all(session_id=turn.session_id, ended=False):
            if other.subagent_id:
                self._records.turns.put(replace(other, status=status, ended_at=time.time()))
        if failure:
            message = self._books.secrets.redactor(self.session).redact(failure.message)
            failure = replace(failure, message=message)
            self._books.journal.append(self.session, TurnErrored(failure))
        self._announce_turn(
            replace(self._current(turn), status=status, failure=failure, ended_at=time.time())
        )
        for steer in self.steers:
            self.queue(steer, behind=True)
        if following := self.head:
            for input in self._records.inputs.all(session_id=turn.session_id, turn_id=following.id):
                self._show(following, input)
            if self.session.status != "in_progress":
                self._announce_status("in_progress")
        elif failure and fatal:
            self._announce_status("failed", error=failure.message)
        else:
            self._announce_status("idle")

    def _current(self, turn: Turn) -> Turn:
        return self._records.turns.get(turn.owner, turn.id)

    def _take_inputs(self, turn: Turn) -> list[Input]:
        inputs = self._records.inputs.all(session_id=turn.session_id, turn_id=turn.id)
        for input in inputs:
            self._records.inputs.discard(input)
        return inputs

    def _show(self, turn: Turn, input: Input) -> None:
        """Input becomes items only when its turn is at the head, so items read as a dialogue."""
        work = input.work
        if isinstance(work, Compact):
            return
        redactor = self._books.secrets.redactor(self.session)
        for content in work.messages if isinstance(work, Prompt) else [work]:
            self._books.transcript.add_input(self.session, turn, redacted(content, redactor))

    def _announce_turn(self, turn: Turn) -> None:
        self._books.journal.append(self.session, TurnChanged(self._records.turns.put(turn)))

    def _announce_status(
        self,
        status: SessionStatus,
        required_calls: tuple[RequiredCall, ...] = (),
        error: str | None = None,
    ) -> None:
        state = replace(
            self.session.state,
            status=status,
            required_calls=required_calls,
            error=error,
            last_active_at=time.time(),
        )
        self.update(state=state)
        self._books.journal.append(self.session, SessionChanged(state))
