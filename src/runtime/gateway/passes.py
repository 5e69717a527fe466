"""What one CLI process may reach through the gateway."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from agent_sandbox.runtime.agents import FunctionTool
from agent_sandbox.runtime.content import FunctionResult
from agent_sandbox.runtime.errors import Failure
from agent_sandbox.runtime.redaction import Redactor


@dataclass(frozen=True, slots=True, kw_only=True)
class McpUpstream:
    url: str
    headers: Mapping[str, str] = field(repr=False)
    allowed_tools: Sequence[str] | None = None
    public_only: bool = False  # it carries a vault's credential, so its address is checked


@dataclass(slots=True, kw_only=True)
class Pass:
    """The CLI sends `token` as a bearer to each URL here."""

    token: str = field(repr=False)
    origin: str
    model: str | None  # what the CLI asks for; None is its own default
    context_window: int | None
    functions: Sequence[FunctionTool]
    call_function: Callable[[str, Any], Awaitable[FunctionResult]]

    redactor: Redactor
    """For what the gateway logs or quotes. The engine gives it one that knows the session."""

    mcp: Mapping[str, McpUpstream] = field(default_factory=dict)
    """By label. The engine renews it before each turn, which is how credentials rotate."""

    verbosity: str | None = None
    """Put in each Responses call: Codex 0.177 sends it only to the models of its catalogue."""

    may_search: bool = False
    """Whether it opens the web search that Codex's newest models call beside the model."""

    failure: Failure | None = None
    """Why the latest model call failed, which the CLI's own report tends to blur."""

    mcp_failures: dict[str, Failure] = field(default_factory=dict)
    """By label, the servers that could not be connected."""

    @property
    def model_url(self) -> str:
        return f"{self.origin}/v1"

    @property
    def functions_url(self) -> str:
        """An MCP server that offers `functions`."""
        return f"{self.origin}/functions"

    def mcp_url(self, label: str) -> str:
        return f"{self.origin}/mcp/{quote(label, safe='')}"
