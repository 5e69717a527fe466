"""An MCP server's `allowed_tools`, applied to what the CLI is shown and to what it calls."""

from collections.abc import Sequence
from typing import Any

from aiohttp import web

from agent_sandbox.runtime.gateway import jsonrpc


def forbids(message: jsonrpc.Message, allowed: Sequence[str] | None) -> bool:
    if allowed is None or message.method != "tools/call":
        return False
    # Some JSON decoders, Go's among them, match keys in any letter case.
    names = [value for key, value in (message.params or {}).items() if key.casefold() == "name"]
    return len(names) != 1 or names[0] not in allowed


def refusal(message: jsonrpc.Message) -> web.Response:
    return jsonrpc.error(message, jsonrpc.INVALID_PARAMS, "The tool is not allowed.")


def narrow(result: Any, allowed: Sequence[str] | None) -> None:
    """If the result is a list of tools, take the others out of it."""
    match result, allowed:
        case {"tools": list(tools)}, [*names]:
            tools[:] = [t for t in tools if isinstance(t, dict) and t.get("name") in names]
