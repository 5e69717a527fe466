"""The turn engine: each session owns a queue of turns and one live CLI.

Its clients use only what is named here.
"""

from agent_sandbox.runtime.engine.builtin_tools import Action, Arguments, BuiltinTool, ToolCall
from agent_sandbox.runtime.engine.commands import (
    Cancel,
    Resolve,
    SessionCommand,
    SessionSpec,
    Steer,
)
from agent_sandbox.runtime.engine.engine import Engine, Load
from agent_sandbox.runtime.engine.secrets import as_written, redacted
from agent_sandbox.runtime.engine.transaction import INTERRUPTED, SessionTransaction

__all__ = [
    "INTERRUPTED",
    "Action",
    "Arguments",
    "BuiltinTool",
    "Cancel",
    "Engine",
    "Load",
    "Resolve",
    "SessionCommand",
    "SessionSpec",
    "SessionTransaction",
    "Steer",
    "ToolCall",
    "as_written",
    "redacted",
]
