"""/v1/executors, which `codex exec-server --remote` calls, and the environment that takes one"""

from pathlib import PurePosixPath
from urllib.parse import urlencode

import msgspec

from agent_sandbox.handlers.call import Call, Json, Reply
from agent_sandbox.handlers.recipes import recipe_fields
from agent_sandbox.handlers.socket import BinarySocket
from agent_sandbox.handlers.unimplemented import require
from agent_sandbox.handlers.wire import marked
from agent_sandbox.runtime.adapters.adapter import Ability
from agent_sandbox.runtime.domain.agents import Agent
from agent_sandbox.runtime.domain.config import Feature
from agent_sandbox.runtime.domain.errors import Invalid
from agent_sandbox.runtime.executors.records import PublicKey
from agent_sandbox.runtime.workspaces.recipes import Recipe
from agent_sandbox.runtime.workspaces.records import EnvironmentSpec, ExecutorSettings


async def agents_executors_register(call: Call) -> Json:
    key = msgspec.convert(call.body["executor_public_key"], PublicKey)
    registry = call.runtime.executors.registry
    executor = await registry.register(call.owner, await _environment_id(call), key)
    query = urlencode({"ticket": registry.ticket(executor)})
    url = f"ws{_remote_url(call).removeprefix('http')}/channel?{query}"
    return marked(executor.answer(url), "local_state")


async def agents_executors_validate(call: Call) -> Json:
    valid = await call.runtime.executors.registry.vouches_for(
        await _environment_id(call),
        call.body["executor_registration_id"],
        msgspec.convert(call.body["harness_public_key"], PublicKey),
        call.body["harness_key_authorization"],
    )
    return marked({"valid": valid}, "local_state")


async def agents_executors_channel(call: Call) -> Reply:
    _require_feature(call)
    message = "This path is a WebSocket, which `codex exec-server` opens after it has registered."
    raise Invalid("agents.websocket_upgrade_required", message)


async def agents_executors_channel_socket(call: Call, channel: BinarySocket) -> None:
    await call.runtime.executors.serve(call.query["ticket"], channel, channel.origin)


def executor_spec(call: Call, request: Json) -> EnvironmentSpec:
    """The `environment` of a new session, whose paths are its executor's."""
    directory = request["workspace_directory"]
    roots = (PurePosixPath(directory, path) for path in request.get("capability_directories") or ())
    return EnvironmentSpec(
        owner=call.owner,
        kind="executor",
        directory=directory,
        recipe=Recipe(**recipe_fields(call, {"env": request.get("env")})),
        executor=ExecutorSettings(_remote_url(call), tuple(map(str, roots))),
    )


def check_takes_executor(call: Call, agent: Agent) -> None:
    if Ability.EXECUTOR not in call.runtime.catalog[agent.adapter].abilities:
        raise Invalid(
            "agents.unsupported_by_adapter",
            f"The {agent.adapter} adapter cannot run its commands in an executor. For a directory "
            "on the server, use POST /v1/agents/environments and attach the session by id.",
            "environment.workspace_directory",
        )


def _remote_url(call: Call) -> str:
    """This server as the caller reached it, which may be through a proxy or a forwarded port."""
    secure = call.headers.get("x-forwarded-proto", "").lower().startswith("https")
    return f"{'https' if secure else 'http'}://{call.headers.get('host', 'localhost')}/v1/executors"


async def _environment_id(call: Call) -> str:
    _require_feature(call)
    environment = await call.runtime.environments.get(call.owner, call.path["environment_id"])
    if environment.executor is None:
        raise Invalid(
            "agents.no_executor_needed",
            "This environment is on the server's machine. For one that takes an executor, create "
            "a session whose environment is self_hosted and has a workspace_directory.",
        )
    return environment.id


def _require_feature(call: Call) -> None:
    require(call, Feature.EXECUTORS, "Executors are off.")
