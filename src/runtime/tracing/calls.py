"""Spans for a turn's calls of the model and of tools, those of its sub-agents too."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from opentelemetry.context import Context
from opentelemetry.trace import Span, SpanKind, Tracer

from agent_sandbox.runtime.adapters.events import CliEvent, ItemFinished, ItemStarted
from agent_sandbox.runtime.domain.content import (
    Command,
    Content,
    FunctionCall,
    FunctionResult,
    McpCall,
    NativeCall,
    SubagentCall,
    WebSearch,
)
from agent_sandbox.runtime.domain.errors import TurnFailed
from agent_sandbox.runtime.gateway import tally
from agent_sandbox.runtime.gateway.grants import Grant
from agent_sandbox.runtime.gateway.models import model_named_in
from agent_sandbox.runtime.tracing.conventions import PROVIDER, Attributes, note_error, note_usage

_LONGEST_NAME = 256


class CallSpans:
    def __init__(self, tracer: Tracer, turn: Context, session_id: str, grant: Grant) -> None:
        self._tracer = tracer
        self._turn = turn
        self._session_id = session_id
        self._grant = grant
        self._tools: dict[str, Span] = {}  # those under way, by the CLI's key or the call's id

    @contextmanager
    def model_call(self, body: bytes) -> Iterator[None]:
        """One span has all the retries of a call."""
        model = ""
        with suppress(ValueError, RecursionError):
            model = self._name(model_named_in(body))
        span = self._start("chat", model, PROVIDER | {"gen_ai.request.model": model})
        counted = tally.Tally(body)
        token = tally.current.set(counted)
        try:
            yield
        except TurnFailed as error:
            note_error(span, error.failure.code)
            raise
        else:
            if failure := self._grant.failure:  # the answer broke off
                note_error(span, failure.code)
        finally:
            tally.current.reset(token)
            note_usage(span, counted.reported)
            span.end()

    def hear(self, event: CliEvent | FunctionCall | FunctionResult) -> None:
        match event:
            case ItemStarted(key, content, subagent):
                self._begin_tool(key, content, subagent)
            case ItemFinished(key, content, status, subagent):
                self._begin_tool(key, content, subagent)
                if span := self._tools.pop(key, None):
                    if isinstance(content, Command) and content.exit_code is not None:
                        span.set_attribute("process.exit.code", content.exit_code)
                    if status != "completed":
                        note_error(span, status)
                    span.end()
            case FunctionCall(call_id, label=None):
                self._begin_tool(call_id, event)
            case FunctionResult(call_id) if span := self._tools.pop(call_id, None):
                if event.error is not None:
                    note_error(span, "failed")
                span.end()

    def close(self) -> None:
        for span in self._tools.values():
            note_error(span, "incomplete")
            span.end()
        self._tools.clear()

    def _begin_tool(self, key: str, content: Content, subagent: str | None = None) -> None:
        if key in self._tools or not (name := self._name(_tool_name(content))):
            return
        attributes: Attributes = {"gen_ai.tool.name": name, "gen_ai.tool.type": "extension"}
        if isinstance(content, FunctionCall):
            attributes |= {"gen_ai.tool.type": "function", "gen_ai.tool.call.id": content.call_id}
        if subagent:
            attributes["gen_ai.agent.id"] = subagent
        self._tools[key] = self._start("execute_tool", name, attributes)

    def _start(self, operation: str, subject: str, attributes: Attributes) -> Span:
        common = {"gen_ai.operation.name": operation, "gen_ai.conversation.id": self._session_id}
        kind = SpanKind.CLIENT if operation == "chat" else SpanKind.INTERNAL
        name = f"{operation} {subject}".rstrip()
        return self._tracer.start_span(name, self._turn, kind, attributes | common)

    def _name(self, text: str) -> str:
        """An agent can make a name up, out of anything that it has read."""
        if len(text) > _LONGEST_NAME:
            return "_OTHER"
        return self._grant.redactor.redact(text)


def _tool_name(content: Content) -> str:
    """Empty for what is no tool call."""
    match content:
        case Command():
            return "shell"
        case McpCall(label, name):
            return f"{label}.{name}"
        case FunctionCall(name=name) | NativeCall(name=name):
            return name
        case WebSearch():
            return "web_search"
        case SubagentCall(action):
            return f"subagent.{action}"
    return ""
