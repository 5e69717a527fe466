"""A session and what it is made of."""

from typing import ClassVar, Literal

from msgspec import Struct

from agent_sandbox.runtime.domain.agents import Agent, ToolChoice
from agent_sandbox.runtime.domain.budgets import Payer, Spend
from agent_sandbox.runtime.domain.content import (
    Compact,
    Content,
    FunctionCall,
    FunctionResult,
    ItemStatus,
    Message,
    Prompt,
    Text,
    Usage,
)
from agent_sandbox.runtime.domain.errors import Failure
from agent_sandbox.runtime.domain.outcomes import OutcomeState
from agent_sandbox.runtime.domain.record import Record, Sealed
from agent_sandbox.runtime.domain.trace_context import TraceContext

Purpose = Literal["agents", "responses", "grader"]
"""Which API shows a session. None shows a grader."""

SessionStatus = Literal["idle", "in_progress", "requires_action", "failed", "budget_reached"]
Activity = Literal["running", "waiting", "failed", "idle"]
Connection = Literal["pending", "connected", "disconnected"]
Ending = Literal["completed", "failed", "cancelled"]
LeftOutReason = Literal["too_large", "too_many", "disk_limit", "unreadable"]
TurnStatus = Literal["queued", "in_progress", "waiting"] | Ending

TITLE_CHARACTERS = 200


def title_of(message: Message) -> str | None:
    """How its text begins, on one line."""
    text = next((part.text for part in message.parts if isinstance(part, Text)), "")
    return " ".join(text[: TITLE_CHARACTERS * 10].split())[:TITLE_CHARACTERS] or None


class RequiredCall(Struct, frozen=True):
    turn_id: str
    call: FunctionCall


class SessionState(Struct, frozen=True, kw_only=True):
    """The part of a session that its turns change."""

    last_active_at: float
    status: SessionStatus = "idle"
    required_calls: tuple[RequiredCall, ...] = ()
    usage: Usage | None = None
    error: str | None = None
    last_failure: str | None = None  # the code, if the turn that ended last failed
    connection: Connection | None = None  # of its executor, if it takes one
    outcome: OutcomeState | None = None
    spend: Spend | None = None  # from its first budget on
    expires_after: int | None = None  # minutes

    @property
    def over_budget(self) -> bool:
        return self.spend is not None and self.spend.is_reached()

    @property
    def lacks_executor(self) -> bool:
        return self.connection not in (None, "connected")

    @property
    def awaits_executor(self) -> bool:
        """Whether a connection is all that the head turn waits for."""
        return self.status == "requires_action" and not self.required_calls


class Unpublished(Struct, frozen=True):
    """Since when files may have been written that no turn has published.

    That is the start of the first turn that has failed or been cancelled since one last completed,
    or the end of a turn that left a command running.
    """

    turn_id: str
    started_at: float


class LeftOut(Struct, frozen=True):
    """A file that a turn wrote, and that did not become an artifact."""

    path: str
    reason: LeftOutReason


class Session(Record, frozen=True, kw_only=True):
    TABLE: ClassVar = "sessions"
    PREFIX: ClassVar = "sess_"
    NOUN: ClassVar = "session"

    metadata: dict[str, str] = {}
    title: str | None = None  # from its first message
    purpose: Purpose
    parent_id: str | None = None  # for a grader, the session whose work it judges
    agent_id: str
    agent: Agent
    from_definition: bool = False
    environment_id: str
    vault_ids: tuple[str, ...] = ()
    credentials: dict[str, str] = {}  # the credential that each MCP tool uses, by label
    state: SessionState
    tool_choice: ToolChoice | None = None  # unlike the agent, it can change within a turn
    executor: str | None = None  # names the process of its latest executor
    thread_id: str | None = None
    # The history that it began with. Each new thread is told it, until one is sure to keep it.
    untold: tuple[Message | FunctionCall | FunctionResult, ...] = ()
    has_history: bool = False  # the thread holds something that must not be lost unnoticed
    short_lived: bool = False  # seldom continued, so its CLI and home are put away early
    publishes_artifacts: bool = True
    unpublished: Unpublished | None = None
    deleted: bool = False  # no API shows it, and its files are being removed

    @property
    def status(self) -> SessionStatus:
        return self.state.status

    @property
    def activity(self) -> Activity:
        if self.status in ("idle", "failed"):
            return "failed" if self.state.last_failure else self.status
        return "running" if self.status == "in_progress" else "waiting"

    @property
    def payer(self) -> Payer:
        return Payer(self.parent_id or self.id, metered=bool(self.parent_id or self.state.spend))


class SessionRecord(Record, frozen=True, kw_only=True):
    session_id: str


class Turn(SessionRecord, frozen=True, kw_only=True):
    TABLE: ClassVar = "turns"
    PREFIX: ClassVar = "turn_"
    NOUN: ClassVar = "turn"

    agent_id: str
    subagent_id: str | None = None
    input_id: str | None = None
    status: TurnStatus = "queued"
    queued_behind: bool = False  # its input came while another turn was unfinished
    started_at: float | None = None
    ended_at: float | None = None
    usage: Usage | None = None
    failure: Failure | None = None
    history_cut: bool = False  # the provider refused the whole, so the model got less
    left_out: tuple[LeftOut, ...] = ()  # the first of them
    left_out_count: int = 0
    trace: TraceContext | None = None  # its input's

    @property
    def ended(self) -> bool:
        return self.ended_at is not None

    # The next four are columns, by which `turn_totals.py` counts and sums.

    @property
    def ended_second(self) -> int | None:
        return None if self.ended_at is None else int(self.ended_at)

    @property
    def standing(self) -> str | None:
        """Its status, and its failure's code. None for a sub-agent's, which is part of another."""
        status = f"{self.status} {self.failure.code}" if self.failure else self.status
        return None if self.subagent_id else status

    @property
    def input_tokens(self) -> int:
        return self.usage.input_tokens if self.usage else 0

    @property
    def output_tokens(self) -> int:
        return self.usage.output_tokens if self.usage else 0


class Agenda(Struct):
    """A session's unfinished work. It is on the session's row, so one read gives all of it."""

    turns: dict[str, Turn] = {}  # by id, oldest first; those of sub-agents too
    inputs: dict[str, str | None] = {}  # the id of each one's turn, or None for steering
    items: list[str] = []  # the ids of the head turn's open items
    cancelled: bool = False  # the head turn is to end as cancelled once its CLI has stopped
    cancels: int = 0  # how many there have been, for the server that has the session's CLI
    held: bool = False  # a client is still busy with the last turn, so the session is not idle yet


class Input(SessionRecord, frozen=True, kw_only=True):
    """Accepted from the caller and not yet given to the CLI. One that steers has no turn yet."""

    TABLE: ClassVar = "inputs"
    PREFIX: ClassVar = "input_"
    NOUN: ClassVar = "input"

    turn_id: str | None
    work: Prompt | Compact | FunctionResult
    trace: TraceContext | None = None


class Item(SessionRecord, frozen=True, kw_only=True):
    TABLE: ClassVar = "items"
    PREFIX: ClassVar = "item_"
    NOUN: ClassVar = "item"

    turn_id: str
    agent_id: str
    subagent_id: str | None = None
    output_index: int | None = None  # None for what the caller sent
    status: ItemStatus
    content: Content
    ended_at: float | None = None
    guesses: Sealed | None = None  # what is masked in the content only for its shape


class Subagent(SessionRecord, frozen=True, kw_only=True):
    TABLE: ClassVar = "subagents"
    PREFIX: ClassVar = "subagent_"
    NOUN: ClassVar = "subagent"

    cli_id: str  # the id that callers see, and that turns and items name
    parent_id: str
    name: str | None = None
    prompt: str | None = None
    closed_at: float | None = None
    usage: Usage | None = None


class Receipt(Record, frozen=True, kw_only=True):
    """Shows that a request with an `Idempotency-Key` was carried out. Its id is the key's digest.

    It is kept for as long as the session or environment that the request made or changed.
    """

    TABLE: ClassVar = "receipts"

    request: str  # the body's digest
    result_id: str = ""
    session_id: str | None = None
    environment_id: str | None = None
