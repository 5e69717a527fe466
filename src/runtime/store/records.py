"""The tables of a session."""

from agent_sandbox.runtime.domain.records import Input, Item, Session, Subagent, Turn
from agent_sandbox.runtime.store.database import Database
from agent_sandbox.runtime.store.labels import LabelledTable
from agent_sandbox.runtime.store.table import Table


class Records:
    def __init__(self, database: Database) -> None:
        self.sessions = LabelledTable(database, Session)
        self.turns = Table(database, Turn)
        self.inputs = Table(database, Input)
        self.items = Table(database, Item)
        self.subagents = Table(database, Subagent)

    def head_turn(self, session_id: str) -> Turn | None:
        """The turn that is running or waiting, or else is next."""
        return self.turns.find(session_id=session_id, ended=False, subagent_id=None)
