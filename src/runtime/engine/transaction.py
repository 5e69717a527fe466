"""The life of a session's turns, as changes to the store.

queued -> in_progress <-> waiting
   `----------+--------------+--> completed, failed or cancelled
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from agent_sandbox.runtime.domain.content import (
    Compact,
    FunctionCall,
    FunctionResult,
    Prompt,
    Usage,
)
from agent_sandbox.runtime.domain.errors import Failure, Invalid, NotFound
from agent_sandbox.runtime.domain.events import (
    ConnectionChanged,
    Delta,
    Event,
    SessionChanged,
    TurnChanged,
    TurnErrored,
)
from agent_sandbox.runtime.domain.records import (
    Connection,
    Ending,
    Input,
    LeftOut,
    RequiredCall,
    Session,
    SessionStatus,
    Turn,
    Unpublished,
)
from agent_sandbox.runtime.domain.trace_context import caller_trace
from agent_sandbox.runtime.engine import transcript
from agent_sandbox.runtime.engine.secrets import Secrets, redacted
from agent_sandbox.runtime.secrets.redaction import Redactor
from agent_sandbox.runtime.store.journal import Journal
from agent_sandbox.runtime.store.queue import Stage
from agent_sandbox.runtime.store.session_row import Row, SessionRow, add_row, take_row
from agent_sandbox.runtime.store.store import Store, T, Transaction

INTERRUPTED = Failure(
    "server_error",
    "The server stopped, or could not store its state, during this turn. "
    "The turn's work may be partly done, so it was not run again.",
)

_MOST_NAMED = 1000

Observer = Callable[["SessionTransaction", Event], None]


@dataclass(frozen=True, slots=True)
class SessionStore:
    """Opens sessions for change."""

    store: Store
    journal: Journal
    secrets: Secrets
    on_due: Callable[[str, int | None], None]  # told the id and holder of one that needs a slot
    observers: list[Observer] = field(default_factory=list)

    async def change(self, session_id: str, fn: Callable[["SessionTransaction"], T]) -> T:
        """It waits out a short absence of the database, unless that cuts `fn` off."""
        has_begun = False

        def change(tx: Transaction) -> T:
            nonlocal has_begun
            session = self.open(tx, session_id)
            has_begun = True
            return fn(session)

        return await self.store.patiently(lambda: self.store.run(change), lambda: not has_begun)

    async def stream(self, turn: Turn, after: int, delta: Delta) -> int | None:
        """Append a delta, unless the turn has ended. Gives the number of its event.

        The turn had not ended at event `after`, and its end is an event.
        """
        has_begun = False

        def append(tx: Transaction) -> int | None:
            nonlocal has_begun
            if has_begun := self.journal.follow_on(tx, turn.session_id, after, delta):
                return after + 1
            session, has_begun = self.open(tx, turn.session_id), True
            if turn.id not in session.agenda.turns:
                return None
            session.append(delta)
            return session.last_event

        return await self.store.patiently(lambda: self.store.run(append), lambda: not has_begun)

    def open(self, tx: Transaction, session_id: str) -> "SessionTransaction":
        if session_id not in tx.sessions:
            if (row := take_row(tx, session_id)) is None:
                raise NotFound.resource(Session.NOUN)
            tx.sessions[session_id] = SessionTransaction(self, tx, session_id, row)
        session: SessionTransaction = tx.sessions[session_id]
        return session

    def add(self, tx: Transaction, record: Session) -> "SessionTransaction":
        tx.sessions[record.id] = SessionTransaction(self, tx, record.id, add_row(tx, record))
        return self.open(tx, record.id)


class SessionTransaction(SessionRow):
    def __init__(self, sessions: SessionStore, tx: Transaction, id: str, row: Row) -> None:
        super().__init__(tx, sessions.journal, id, row)
        self.secrets = sessions.secrets
        self._sessions = sessions

    @property
    def unfinished(self) -> list[Turn]:
        """The session's own turns, in the order in which they run."""
        return [turn for turn in self.agenda.turns.values() if not turn.subagent_id]

    @property
    def head(self) -> Turn | None:
        """The turn that is running or waiting, or else is next."""
        return next(iter(self.unfinished), None)

    @property
    def steers(self) -> list[str]:
        """The ids of the steering inputs that the CLI has not taken."""
        return [id for id, turn_id in self.agenda.inputs.items() if turn_id is None]

    @property
    def is_due(self) -> bool:
        """Whether the head turn lacks only a slot."""
        head = self.head
        if head is None or head.status == "in_progress":
            return False
        return self.record.status == "in_progress" and not self.record.deleted

    def redactor(self) -> Redactor:
        return self._sessions.secrets.redactor(self.tx, self.record)

    def append(self, event: Event) -> None:
        super().append(event)
        if not isinstance(event, Delta):
            for observer in self._sessions.observers:
                observer(self, event)

    def save(self) -> None:
        before = self._stored.stage, self._stored.holder
        self.stage = self._stage()
        self.queued = len(self.unfinished) - (self.stage == "running") if self.stage else None
        super().save()
        if self.stage not in (None, "running") and (self.stage, self.holder) != before:
            self.tx.after_commit(partial(self._sessions.on_due, self.id, self.holder))

    def _stage(self) -> Stage | None:
        head = self.head
        if head and head.status == "in_progress":
            return "running"
        if not (head and self.is_due):
            return None
        goes_on = head.status == "waiting" or (self.record.has_history and not head.queued_behind)
        return "follow_up" if goes_on else "backlog"

    def hold(self, work: Prompt | Compact | FunctionResult, turn_id: str | None = None) -> Input:
        """Keep the caller's input until the CLI is given it."""
        id, owner, trace = self.new_id(Input), self.record.owner, caller_trace.get()
        return self.put_input(
            Input(id=id, owner=owner, session_id=self.id, turn_id=turn_id, work=work, trace=trace)
        )

    def queue(self, input: Input, behind: bool) -> Input:
        """Give held input a turn of its own."""
        turn = Turn(
            id=self.new_id(Turn),
            owner=input.owner,
            session_id=self.id,
            agent_id=self.record.agent_id,
            input_id=input.id,
            queued_behind=behind,
            trace=input.trace,
        )
        self._announce_turn(turn)
        input = self.put_input(replace(input, turn_id=turn.id))
        if not behind:
            self._show(turn, input)
            self._announce_status("in_progress")
        return input

    def begin(self, turn: Turn) -> tuple[Turn, list[Input]]:
        """Start or resume a turn and hand over its input, which can then never run again."""
        inputs = self.inputs(turn.id)
        self.drop_inputs(turn.id)
        if turn.status == "waiting":
            return self.put_turn(replace(turn, status="in_progress")), inputs
        turn = replace(turn, status="in_progress", started_at=time.time())
        self._announce_turn(turn)
        return turn, inputs

    def join(self, turn: Turn, steer: Input) -> None:
        """The CLI has taken steering input into the turn."""
        self.drop_input(steer.id)
        self._show(turn, steer)

    def require(self, turn: Turn, call: FunctionCall) -> None:
        self.put_turn(replace(self.agenda.turns[turn.id], status="waiting"))
        self.note_saved()
        calls = (*self.record.state.required_calls, RequiredCall(turn.id, call))
        self._announce_status("requires_action", required_calls=calls)

    def has_item_for(self, call: FunctionCall) -> bool:
        """The Agents API has no item for an approval or its request."""
        return call.label is None or self.record.purpose == "responses"

    def answer(self, turn_id: str | None, result: FunctionResult, param: str) -> Input:
        required, turn = self.record.state.required_calls, self.head
        call = next((each.call for each in required if result.answers(each.call)), None)
        if turn is None or call is None or turn_id not in (None, turn.id):
            message = "No such call is waiting: it is unknown or answered, or its turn has ended."
            raise Invalid("agents.unknown_call", message, param)
        left = tuple(each for each in required if each.call is not call)
        self._announce_status("requires_action" if left else "in_progress", required_calls=left)
        if self.has_item_for(call):
            transcript.add_input(self, turn, redacted(result, self.redactor()))
        return self.hold(replace(result, request=call) if call.label else result, turn.id)

    def charge(self, turn: Turn, usage: Usage) -> None:
        turn, state = self.agenda.turns[turn.id], self.record.state
        self.put_turn(replace(turn, usage=usage + turn.usage))
        self.update(state=replace(state, usage=usage + state.usage))

    def note_saved(self) -> None:
        """The CLI's thread now holds the conversation, so no new one may take its place."""
        if not self.record.has_history:
            self.update(has_history=True, untold=())

    def note_history_cut(self, turn: Turn) -> None:
        if current := self.agenda.turns.get(turn.id):
            self.put_turn(replace(current, history_cut=True))

    def note_published(
        self, turn: Turn, left_out: Sequence[LeftOut], owed: Unpublished | None
    ) -> None:
        """The files of this turn and of all before it are artifacts, apart from these."""
        self.update(unpublished=owed)
        if left_out and (current := self.agenda.turns.get(turn.id)):
            named = tuple(left_out[:_MOST_NAMED])
            self.put_turn(replace(current, left_out=named, left_out_count=len(left_out)))

    def end(
        self, turn: Turn, status: Ending, failure: Failure | None = None, fatal: bool = False
    ) -> None:
        """End the head turn, unless a cancel has, and move on.

        `fatal` means that no later turn can do better.
        """
        if turn.id not in self.agenda.turns:
            return
        transcript.cut_short(self, self._journal)
        self.drop_inputs(turn.id)
        for other in list(self.agenda.turns.values()):
            if other.subagent_id:
                self.put_turn(replace(other, status=status, ended_at=time.time()))
        if failure:
            failure = replace(failure, message=self.redactor().redact(failure.message))
            self.append(TurnErrored(failure))
        turn = self.agenda.turns[turn.id]
        if status != "completed" and turn.started_at and not self.record.unpublished:
            self.update(unpublished=Unpublished(turn.id, turn.started_at))
        self._announce_turn(replace(turn, status=status, failure=failure, ended_at=time.time()))
        self.agenda.cancelled = False
        for steer in self.inputs(None):
            self.queue(steer, behind=True)
        if following := self.head:
            for input in self.inputs(following.id):
                self._show(following, input)
            state = self.record.state
            if state.status != "in_progress" or state.lacks_executor or state.over_budget:
                self._announce_status("in_progress")
        elif failure and fatal:
            self._announce_status("failed", error=failure.message)
        elif not self.agenda.held:
            self._announce_status("idle")

    def release(self) -> None:
        """For the client that set `agenda.held` when it saw the last turn end."""
        held, self.agenda.held = self.agenda.held, False
        if held and self.head is None:
            self._announce_status("idle")

    def follow_budget(self) -> None:
        """Pause or go on, after the spend or its limit has changed. A running turn is left."""
        paused = self.record.status == "budget_reached"
        at_rest = paused or self.record.status == "idle" or self.is_due
        if at_rest and paused != self.record.state.over_budget:
            self._announce_status("in_progress" if self.head else "idle")

    def end_stopped_turn(self) -> None:
        """For when nothing runs for the session, so that a turn in progress was cut off."""
        if (turn := self.head) is None or self.record.deleted:
            return
        if self.agenda.cancelled:
            self.end(turn, "cancelled")
        elif turn.status == "in_progress":
            self.end(turn, "failed", INTERRUPTED)

    def expect_executor(self) -> None:
        self._announce_connection("pending")

    def connect(self) -> None:
        """The executor has connected, so a turn that was held for it can run."""
        self._announce_connection("connected")
        if self.record.state.awaits_executor:
            self._announce_status("in_progress")

    def disconnect(self) -> None:
        """A turn that is running goes on, since an executor is often back in a second."""
        if self.record.state.connection == "connected":
            self._announce_connection("disconnected")
            if self.is_due:
                self._announce_status("requires_action")

    def _show(self, turn: Turn, input: Input) -> None:
        """Input becomes items only when its turn is at the head, so items read as a dialogue."""
        work = input.work
        if not isinstance(work, Prompt):
            return
        redactor = self.redactor()
        if work.history and self.record.purpose == "agents":
            self.update(untold=work.history)
            for entry in work.history:
                transcript.add_history(self, turn, redacted(entry, redactor))
        for content in work.messages:
            transcript.add_input(self, turn, redacted(content, redactor))

    def _announce_turn(self, turn: Turn) -> None:
        self.append(TurnChanged(self.put_turn(turn)))

    def _announce_connection(self, connection: Connection) -> None:
        if connection != self.record.state.connection:
            self.update(state=replace(self.record.state, connection=connection))
            self.append(ConnectionChanged(connection, self.head.id if self.head else None))

    def _announce_status(
        self,
        status: SessionStatus,
        required_calls: tuple[RequiredCall, ...] = (),
        error: str | None = None,
    ) -> None:
        if status in ("idle", "in_progress") and self.record.state.over_budget:
            status = "budget_reached"  # no turn is due then
        if status == "in_progress" and self.record.state.lacks_executor:
            status = "requires_action"  # which keeps the head turn from being due
        state = replace(
            self.record.state,
            status=status,
            required_calls=required_calls,
            error=error,
            last_active_at=time.time(),
        )
        self.update(state=state)
        if not self.record.deleted:  # a turn can end just after; no stream or webhook tells of it
            self.append(SessionChanged(state))
