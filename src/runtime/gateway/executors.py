"""The CLI's way to its session's executor: an introduction, and then a channel."""

import msgspec
from aiohttp import web

from agent_sandbox.runtime.executors.executors import Executors
from agent_sandbox.runtime.executors.records import PublicKey
from agent_sandbox.runtime.executors.relay import AiohttpChannel
from agent_sandbox.runtime.gateway import failures
from agent_sandbox.runtime.gateway.grants import Grant

CHANNEL_PATH = "/executor/channel"


class _Introduction(msgspec.Struct):
    harness_public_key: PublicKey


async def introduce(
    request: web.BaseRequest, grant: Grant, executors: Executors, environment_id: str
) -> web.StreamResponse:
    try:
        key = msgspec.json.decode(await request.read(), type=_Introduction).harness_public_key
    except msgspec.DecodeError:
        return failures.refusal(400, "invalid_request", "Send the CLI's harness_public_key.")
    if (executor := await executors.connected(environment_id)) is None:
        # Codex asks again after exactly this status and code.
        return failures.refusal(409, "environment_offline", "No executor is connected.")
    url = f"ws{grant.origin.removeprefix('http')}{CHANNEL_PATH}?token={grant.token}"
    answer = executor.answer(url) | {
        "executor_public_key": executor.key,
        "harness_key_authorization": executors.registry.authorization(executor, key),
    }
    return web.Response(body=msgspec.json.encode(answer), content_type="application/json")


async def relay(
    request: web.BaseRequest, executors: Executors, environment_id: str
) -> web.StreamResponse:
    socket = web.WebSocketResponse(compress=False)
    await socket.prepare(request)
    try:
        await executors.serve_cli(environment_id, AiohttpChannel(socket))
    finally:
        if request.transport:
            request.transport.abort()  # a closing handshake would wait for a frozen CLI
    return socket
