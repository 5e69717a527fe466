"""Tries each route on a sample, to find the mistakes that otherwise show only in a turn."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from agent_sandbox.runtime.gateway.bridge import routes
from agent_sandbox.runtime.gateway.bridge.config import Mistake

_CALL = {"id": "call_1", "type": "function", "function": {"name": "run", "arguments": "{}"}}
_TOOL = {"name": "offered_tool", "description": "A tool.", "parameters": {"type": "object"}}
_SAMPLE = {
    "messages": [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": 'Two lines,\n"quoted".'},
        {"role": "assistant", "content": "", "tool_calls": [_CALL]},
        {"role": "tool", "tool_call_id": "call_1", "content": "Done."},
    ],
    "tools": [{"type": "function", "function": _TOOL}],
    "stream": True,
}


def check(path: Path, environ: Mapping[str, str]) -> list[str]:
    """Warnings about a file that works. Raises `ConfigError`, which names the key."""
    try:
        loaded = routes.load(path, environ).by_name
        return [warning for route in loaded.values() for warning in warnings(route)]
    except Mistake as mistake:
        raise mistake.in_file(path) from None


def warnings(route: routes.Route) -> Iterator[str]:
    """Raises `Mistake` if the route's template cannot render the sample."""
    template = route.template
    if template is None:
        return
    body = template.render({**_SAMPLE, "model": route.model})
    if b"offered_tool" not in body:
        yield f"{template.key} drops `tools`, so the agent can talk but not act."
    elif body.count(b"call_1") < 2:
        yield f"{template.key} drops `tool_calls` or `tool_call_id`, which pair results with calls."
    if route.config.max_tokens and "max_tokens" not in template.variables:
        yield f"{template.key} does not use `max_tokens`, so {route.key}.max_tokens has no effect."
