"""Qwen Code's tool calls as our items."""

import re
import time
from collections.abc import Collection
from dataclasses import dataclass, field

from agent_sandbox.runtime.adapters.rpc import Json, decode
from agent_sandbox.runtime.domain.content import Command, Content, McpCall, NativeCall, SubagentCall

_WRITERS = ("write_file", "edit", "replace", "notebook_edit")
_SHELL_REPORT = re.compile(r"^Output: (.*)\nError: .*\nExit Code: (\d+)$", re.DOTALL | re.MULTILINE)
_MCP_ERROR = re.compile(r"reported tool error for function call: .* with response: \[(.*)\]$")


@dataclass(slots=True)
class ToolCall:
    key: str
    name: str
    arguments: Json
    subagent: str | None
    pid: int | None = None  # a command's, once its output is being reported
    output: list[str] = field(default_factory=list)
    started: float = field(default_factory=time.monotonic)


@dataclass(frozen=True, slots=True)
class Outcome:
    failed: bool
    text: str  # what the model is told
    details: object = None


def mcp_label(name: str, labels: Collection[str]) -> str | None:
    return max(
        (each for each in labels if name.startswith(f"mcp__{each}__")), key=len, default=None
    )


def content_of(
    call: ToolCall, outcome: Outcome | None, labels: Collection[str], workspace: str
) -> Content:
    arguments = call.arguments
    if label := mcp_label(call.name, labels):
        name = call.name.removeprefix(f"mcp__{label}__")
        if outcome and outcome.failed:
            return McpCall(label, name, arguments, error=_mcp_error(outcome.text))
        return McpCall(label, name, arguments, outcome.text if outcome else None)
    if call.name == "run_shell_command":
        return _command(call, outcome, workspace)
    if call.name == "agent":
        return SubagentCall("create", (call.key,), str(arguments.get("prompt", "")))
    path = arguments.get("file_path") or arguments.get("notebook_path")
    written = (str(path),) if path and call.name in _WRITERS else ()
    return NativeCall(call.name, arguments, outcome.text if outcome else None, written)


def _command(call: ToolCall, outcome: Outcome | None, workspace: str) -> Command:
    command = str(call.arguments.get("command", ""))
    cwd = str(call.arguments.get("directory") or workspace)
    if outcome is None:
        return Command(command, cwd)
    text, exit_code = outcome.text, None
    if isinstance(details := outcome.details, dict) and details.get("type") == "shell_result":
        text, exit_code = "".join(call.output) or details["output"], details.get("exitCode")
    elif report := _SHELL_REPORT.search(text):
        text, exit_code = "" if report[1] == "(empty)" else report[1], int(report[2])
    return Command(command, cwd, text, exit_code, round((time.monotonic() - call.started) * 1000))


def _mcp_error(text: str) -> str:
    """The server's own words, which Qwen Code wraps in a dump of the whole exchange."""
    if found := _MCP_ERROR.search(text):
        match decode(found[1].encode()):
            case {"functionResponse": {"response": {"content": [{"text": str(message)}]}}}:
                return message
    return text
