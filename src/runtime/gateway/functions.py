"""An MCP server whose tools are the functions that the API's caller runs."""

import asyncio
from typing import Any

from aiohttp import web

from agent_sandbox.runtime.domain.content import File, FunctionResult, Image, Text
from agent_sandbox.runtime.domain.errors import TurnFailed
from agent_sandbox.runtime.gateway import jsonrpc
from agent_sandbox.runtime.gateway.grants import Grant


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
            return await jsonrpc.answer_slowly(request, message, _call(message, grant))
    return jsonrpc.error(message, jsonrpc.UNKNOWN_METHOD, "No such method.")


async def _call(message: jsonrpc.Message, grant: Grant) -> jsonrpc.Message:
    try:
        result = await grant.call_function(message.param("name"), message.param("arguments") or {})
    except (TurnFailed, asyncio.CancelledError):
        result = FunctionResult("", error="The turn ended before the function's result came.")
    # An adapter has put text in the place of each file.
    content = [_content(part) for part in result.told or [Text("")] if not isinstance(part, File)]
    outcome = {"content": content, "isError": result.error is not None}
    return jsonrpc.Message(id=message.id, result=outcome)


def _content(part: Text | Image) -> dict[str, Any]:
    if isinstance(part, Text):
        return {"type": "text", "text": part.text}
    header, _, data = part.url.removeprefix("data:").partition(",")
    return {"type": "image", "mimeType": header.partition(";")[0], "data": data}
