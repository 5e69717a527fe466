"""The one vocabulary into which every adapter translates its CLI.

`key` is the adapter's own name for an item, unique within a turn. `subagent` is the CLI's id for
the sub-agent that an event is about, and `None` for the session's own agent.
"""

from typing import Literal

from msgspec import Struct

from agent_sandbox.runtime.domain.content import Content, ItemStatus, Usage


class ItemStarted(Struct, frozen=True):
    key: str
    content: Content
    subagent: str | None = None


class ItemDelta(Struct, frozen=True):
    """More text for a started answer, reasoning or command."""

    key: str
    text: str


class ItemFinished(Struct, frozen=True):
    """Needs no `ItemStarted` before it. `content` is whole, with the text of all deltas."""

    key: str
    content: Content
    status: ItemStatus = "completed"
    subagent: str | None = None


class UsageAdded(Struct, frozen=True):
    """Tokens spent since the last such event."""

    usage: Usage
    subagent: str | None = None


class SteerTaken(Struct, frozen=True):
    """The message given to `Conversation.steer` under this key is now in the conversation."""

    key: str


class SubagentOpened(Struct, frozen=True):
    """Comes before the sub-agent's other events. A repeat fills in what was unknown."""

    subagent: str
    parent: str | None = None
    name: str | None = None
    prompt: str | None = None


class SubagentTurnEnded(Struct, frozen=True):
    """The sub-agent's next item, if there is one, starts another turn."""

    subagent: str
    status: Literal["completed", "failed", "cancelled"] = "completed"


class SubagentClosed(Struct, frozen=True):
    subagent: str


CliEvent = (
    ItemStarted
    | ItemDelta
    | ItemFinished
    | UsageAdded
    | SteerTaken
    | SubagentOpened
    | SubagentTurnEnded
    | SubagentClosed
)
