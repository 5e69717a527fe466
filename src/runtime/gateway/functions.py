"""An MCP server whose tools are the functions that the API's caller runs."""

import asyncio
from contextlib import suppress
from itertools import count
from typing import Any

from aiohttp import web

from agent_sandbox.runtime.domain.content import File, FunctionResult, Image, Text
from agent_sandbox.runtime.domain.errors import TurnFailed
from agent_sandbox.runtime.gateway import jsonrpc, streams
from agent_sandbox.runtime.gateway.grants import Grant

# The caller may take hours, and a CLI's HTTP client drops a connection that is silent for minutes.
HEARTBEAT_SECONDS = 15


async def serve(request: web.BaseRequest, grant: Grant) -> web.StreamResponse:
    if request.method != "POST":
        raise web.HTTPMethodNotAllowed(request.method, ["POST"])
    message = jsonrpc.parse(await request.read())
    if not message.wants_answer:
        return web.Response(status=202)
    match message.method:
        case "initialize":
            return jsonrpc.result(
                message,
                {
                    # Listing and calling tools is the same in every version that has `initialize`.
                    "protocolVersion": message.param("protocolVersion"),
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": "functions", "version": "1"},
                },
            )
        case "ping":
            return jsonrpc.result(message, {})
        case "tools/list":
            tools = [
                {
                    "name": function.name,
                    "description": function.description,
                    "inputSchema": {"type": "object", "properties": {}} | function.parameters,
                }
                for function in grant.needs.functions
            ]
            return jsonrpc.result(message, {"tools": tools})
        case "tools/call":
            if not any(
                function.name == message.param("name") for function in grant.needs.functions
            ):
                return jsonrpc.error(message, jsonrpc.INVALID_PARAMS, "No such function.")
            return await _call(request, message, grant)
    return jsonrpc.error(message, jsonrpc.UNKNOWN_METHOD, "No such method.")


async def _call(
    request: web.BaseRequest, message: jsonrpc.Message, grant: Grant
) -> web.StreamResponse:
    reply = web.StreamResponse(headers={"Content-Type": streams.EVENT_STREAM})
    call = asyncio.ensure_future(
        grant.call_function(message.param("name"), message.param("arguments") or {})
    )
    try:
        with suppress(ConnectionError):
            await reply.prepare(request)
            for beat in count(1):
                await asyncio.wait([call], timeout=HEARTBEAT_SECONDS)
                if call.done():
                    break
                await reply.write(_heartbeat(message, beat))
            await reply.write(streams.event(jsonrpc.Message(id=message.id, result=_outcome(call))))
    finally:
        call.cancel()
    return reply


def _heartbeat(message: jsonrpc.Message, beat: int) -> bytes:
    """Progress also restarts the MCP client's own idle timer, if it has asked for any."""
    match message.param("_meta"):
        case {"progressToken": token}:
            params = {"progressToken": token, "progress": beat}
            return streams.event(jsonrpc.Message(method="notifications/progress", params=params))
    return b": waiting\n\n"


def _outcome(call: asyncio.Future[FunctionResult]) -> dict[str, Any]:
    if call.cancelled() or isinstance(call.exception(), TurnFailed):
        result = FunctionResult("", error="The turn ended before the function's result came.")
    else:
        result = call.result()
    # An adapter has put text in the place of each file.
    content = [_content(part) for part in result.told or [Text("")] if not isinstance(part, File)]
    return {"content": content, "isError": result.error is not None}


def _content(part: Text | Image) -> dict[str, Any]:
    if isinstance(part, Text):
        return {"type": "text", "text": part.text}
    header, _, data = part.url.removeprefix("data:").partition(",")
    return {"type": "image", "mimeType": header.partition(";")[0], "data": data}
