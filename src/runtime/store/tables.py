"""The tables of a session. Read them freely, and write them through a `SessionRow`."""

from agent_sandbox.runtime.domain.records import Input, Item, Session, Subagent, Turn
from agent_sandbox.runtime.store.table import Table

SESSIONS = Table(Session)
TURNS = Table(Turn)
INPUTS = Table(Input)
ITEMS = Table(Item)
SUBAGENTS = Table(Subagent)
