"""A response, and the request that makes one."""

from collections.abc import Iterable, Iterator
from typing import ClassVar, Literal

from msgspec import Struct, field
from msgspec.structs import replace

from agent_sandbox.runtime.domain.agents import Agent, ToolChoice
from agent_sandbox.runtime.domain.content import (
    Command,
    Compaction,
    Content,
    FunctionCall,
    ItemStatus,
    NativeCall,
    Usage,
)
from agent_sandbox.runtime.domain.errors import Failure, Invalid
from agent_sandbox.runtime.domain.records import Ending, Item, SessionRecord
from agent_sandbox.runtime.engine import SessionTransaction
from agent_sandbox.runtime.store import leases
from agent_sandbox.runtime.store.store import Transaction
from agent_sandbox.runtime.store.table import Table

NO_SERVER = 0
"""The epoch of no server."""


class ShellHalf(Struct, frozen=True):
    """The API's `shell` tool has one item for a command, and another for what it printed."""

    side: Literal["call", "output"]
    call_id: str


class InputItem(Struct, frozen=True):
    """An item as a caller sends it, or is shown it and may send it back."""

    content: Content
    system: bool = False  # the CLIs know this role as `developer`
    id: str = field(default_factory=Item.new_id)
    status: ItemStatus = "completed"
    half: ShellHalf | None = None  # if the content is only that half of a `Command`


def stored_id(id: str) -> str:
    """An item's id, from the one that the caller is shown, which has its type's prefix."""
    return Item.PREFIX + id.partition("_")[2]


def twin_id(id: str) -> str:
    """That of a command's output from that of its `shell_call`, and the other way round."""
    return f"{id[:-1]}{int(id[-1], 16) ^ 1:x}"


class EndUser(Struct, frozen=True):
    """Whom the caller acts for. Each has a workspace that no other response can see."""

    user: str | None = None
    safety_identifier: str | None = None

    @property
    def names(self) -> frozenset[str]:
        """One field replaces the other in the API, so a name means the same in either."""
        return frozenset(filter(None, (self.user, self.safety_identifier)))


class Offer(Struct, frozen=True):
    """Steering that the CLI has not taken yet. If it does, a successor begins with these inputs."""

    steer_id: str
    inputs: tuple[InputItem, ...]


class Settings(Struct, frozen=True, kw_only=True):
    """All of a request but its input. A steered response hands them on to its successor."""

    agent: Agent
    model: str  # as the caller wrote it, so it may be a definition's id
    stored: bool = True
    background: bool = False
    metadata: dict[str, str] = {}
    format_name: str | None = None
    ignored: tuple[str, ...] = ()
    end_user: EndUser = EndUser()
    conversation_id: str | None = None
    shell: bool = False  # the request has the `shell` tool
    tool_choice: ToolChoice | None = None
    max_tool_calls: int | None = None
    chat: bool = False  # a later request finds it by its history
    lingers: bool = False  # though it is not stored, its CLI waits a while for that request

    def listed(self, output: Iterable[Item]) -> Iterator[InputItem]:
        """A turn's items as the caller is shown them."""
        for item in output:
            id, content, status = item.id, item.content, item.status
            if isinstance(content, Compaction):  # one that the CLI chose to make, within a turn
                content = NativeCall("context_compaction", output=content.summary)
            if isinstance(content, FunctionCall) and content.label:  # known by the request's id
                id = stored_id(content.call_id)
            if self.shell and isinstance(content, Command):
                call_id = id.replace(Item.PREFIX, "call_")
                call, printed = Command(content.command), replace(content, command="")
                yield InputItem(call, id=id, status=status, half=ShellHalf("call", call_id))
                yield InputItem(
                    printed, id=twin_id(id), status=status, half=ShellHalf("output", call_id)
                )
            else:
                yield InputItem(content, id=id, status=status)


class Response(SessionRecord, frozen=True, kw_only=True):
    """The journal's events with `after < sequence <= until`.

    That is a whole turn, unless the turn stops for function results or takes in steering.
    """

    TABLE: ClassVar = "responses"
    PREFIX: ClassVar = "resp_"
    NOUN: ClassVar = "response"

    settings: Settings
    inputs: tuple[InputItem, ...] = ()
    compaction: bool = False

    chain_id: str  # shared by all that descend from one first response
    previous_id: str | None = None  # as the caller wrote it
    parent_id: str | None = None  # the nearest earlier response that is not deleted
    last_entry_id: str | None = None  # of its conversation, when a request began it
    rebuilt: bool = False  # its CLI was told the conversation, and did not live through it
    steering: Literal["joined", "queued"] | None = None  # how its input came, if not by a request
    steer_id: str | None = None  # the steering that joined the turn where this response begins

    question_key: str | None = None  # a chat's two digests, which `matching` explains
    history_key: str | None = None

    turn_id: str
    after: int
    usage_before: Usage | None = None  # what the turn had used by then
    abandoned: bool = False  # its client left, and may never have learnt its id
    # The epochs of the servers on which a client waits for it, or has yet to be given its end.
    attendants: tuple[int, ...] = ()
    offers: dict[str, Offer] = {}  # by the id of each one's input to the session

    until: int | None = None
    ending: Ending | Literal["steered"] | None = None
    ended_at: float | None = None
    usage: Usage | None = None
    failure: Failure | None = None
    calls: tuple[FunctionCall, ...] = ()  # what the next response must answer
    history_cut: bool = False  # as its turn's
    successor_id: str | None = None  # the response that steering began

    @property
    def running(self) -> Literal[True] | None:
        """Never false, so that an index can leave out all that have ended."""
        return None if self.ending else True

    @property
    def attendant(self) -> int | None:
        """The server whose end may leave it with no client. None if it needs none."""
        if self.settings.background or self.abandoned:
            return None
        return next(iter(self.attendants), NO_SERVER)

    @property
    def leads(self) -> bool:
        """Whether it takes the place of earlier responses as the latest of its chain."""
        return self.settings.stored and not (self.abandoned or self.compaction)

    @property
    def call_id(self) -> str | None:
        """By which a caller who keeps the history, and so names no response, finds this one."""
        return self.calls[0].call_id if self.calls else None


class InTheWay(Invalid):
    """A refusal that would not be, if another response's client turns out to have left."""

    def __init__(self, response: Response, code: str, message: str, param: str | None) -> None:
        super().__init__(code, message, param)
        self.response = response


class Request(Struct, frozen=True, kw_only=True):
    owner: str
    settings: Settings
    inputs: tuple[InputItem, ...]
    previous: Response | None = None
    previous_id: str | None = None  # as the caller wrote it, so it may name a compaction
    steering: Literal["queued"] | None = None


def other_living(tx: Transaction, epochs: Iterable[int]) -> tuple[int, ...]:
    """Those of the servers that are still at work, but for this one."""
    others = [epoch for epoch in epochs if epoch != tx.epoch]
    return tuple(filter(leases.living(tx).__contains__, others)) if others else ()


def has_lost_its_clients(tx: Transaction, response: Response) -> bool:
    """Whether each server that had a client of it is gone."""
    if not response.attendants or tx.epoch in response.attendants:
        return False
    return not other_living(tx, response.attendants)


class _Responses(Table[Response]):
    def current(self, tx: Transaction, response: Response) -> Response:
        return self.get(tx, response.owner, response.id)

    def unfinished(self, tx: Transaction, session_id: str) -> Response | None:
        """A session has at most one."""
        response = self.last(tx, session_id=session_id)
        return response if response and not response.ending else None

    def is_last(self, tx: Transaction, response: Response) -> bool:
        """Whether its CLI has been told nothing since."""
        last = self.last(tx, session_id=response.session_id, compaction=False)
        return last is not None and last.id == response.id

    def ancestry(self, tx: Transaction, response: Response | None) -> Iterator[Response]:
        """This response, its parent, and so on."""
        while response:
            yield response
            response = self.find(tx, id=response.parent_id) if response.parent_id else None

    def next_id(self, session: SessionTransaction, chain_id: str | None) -> str:
        """One that sorts behind the rest of its session, and of its chain in other sessions."""
        latest = self.last(session.tx, chain_id=chain_id) if chain_id else None
        return session.new_id(Response, after=latest.id if latest else None)


RESPONSES = _Responses(Response)
