"""The messages that a CLI posts to an MCP server, and the gateway's own answers to them."""

from typing import Any

import msgspec
from aiohttp import web
from msgspec import UNSET, Struct, UnsetType

UNKNOWN_METHOD = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603


class Message(Struct, kw_only=True):
    """A request, a notification, or the CLI's reply to a request of the server's."""

    jsonrpc: str = "2.0"
    id: int | str | UnsetType | None = UNSET
    method: str | UnsetType = UNSET
    params: dict[str, Any] | UnsetType | None = UNSET
    result: Any = UNSET
    error: Any = UNSET

    @property
    def wants_answer(self) -> bool:
        return self.method is not UNSET and self.id is not UNSET

    def param(self, name: str) -> Any:
        return self.params.get(name) if self.params else None


def parse(body: bytes) -> Message:
    try:
        return msgspec.json.decode(body, type=Message)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise web.HTTPBadRequest(text="The body must be one JSON-RPC message.") from None


def result(request: Message, value: dict[str, Any]) -> web.Response:
    return _respond(Message(id=request.id, result=value))


def error(request: Message, code: int, text: str) -> web.Response:
    return _respond(Message(id=request.id, error={"code": code, "message": text}))


def _respond(message: Message) -> web.Response:
    return web.Response(body=msgspec.json.encode(message), content_type="application/json")
