"""Creating, reading, updating and deleting sessions."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from msgspec import UNSET

from agent_sandbox.handlers.agents import read_agent
from agent_sandbox.handlers.call import Call, Json, JsonReply, Reply
from agent_sandbox.handlers.default_environments import requested_environment
from agent_sandbox.handlers.environments import read_environment
from agent_sandbox.handlers.executors import check_takes_executor
from agent_sandbox.handlers.ignored import ignored_header, ignored_of_agent
from agent_sandbox.handlers.inputs import read_commands
from agent_sandbox.handlers.sessions.events import event_stream
from agent_sandbox.handlers.sessions.objects import session_object
from agent_sandbox.handlers.wire import deleted, listing
from agent_sandbox.runtime.domain.agents import Agent, Definition
from agent_sandbox.runtime.domain.errors import NotFound
from agent_sandbox.runtime.domain.records import Receipt
from agent_sandbox.runtime.engine import SessionSpec
from agent_sandbox.runtime.outcomes.evaluations import SetOutcome
from agent_sandbox.runtime.sessions.sessions import Limits, SessionFilter, SessionUpdate
from agent_sandbox.runtime.workspaces.records import EnvironmentSpec


async def agents_sessions_create(call: Call) -> Reply:
    id = await call.once("sessions", partial(_create, call))
    view = await call.runtime.sessions.get(call.owner, id)
    headers = _ignored(call, view.session.agent)
    if call.body.get("stream"):
        return replace(event_stream(call.runtime, view, after=0, creation=True), headers=headers)
    return JsonReply(session_object(call.runtime, view), headers)


def _ignored(call: Call, agent: Agent) -> dict[str, str]:
    return ignored_header(ignored_of_agent(call, agent, call.body.get("agent"), "agent."))


async def _create(call: Call, receipt: Receipt | None) -> str:
    body, definition = call.body, await _definition(call)
    fields = {"model": body.get("model"), **_agent_fields(body)}
    spec = SessionSpec(
        owner=call.owner,
        purpose="agents",
        agent=read_agent(call, fields, definition.agent if definition else None, "agent."),
        definition_id=definition.id if definition else None,
        vault_ids=body.get("vault_ids") or [],
        metadata=body.get("metadata") or {},
    )
    # The outcome comes first, also when the message is in `input`.
    commands = sorted(await read_commands(call), key=lambda each: not isinstance(each, SetOutcome))
    environment = await read_environment(call, requested_environment(call, definition))
    if isinstance(environment, EnvironmentSpec) and environment.executor:
        check_takes_executor(call, spec.agent)
    return await call.runtime.sessions.create(spec, environment, commands, receipt, _limits(body))


def _limits(body: Json) -> Limits:
    def given(name: str, field: str) -> Any:
        return None if (group := body.get(name, {})) is None else group.get(field, UNSET)

    return Limits(
        cents=given("spend_control", "limit"), inactive_minutes=given("expires_after", "minutes")
    )


def _agent_fields(body: Json) -> Json:
    """The cache's options stand beside the agent, and are kept with its other model settings."""
    cache = {name: body[name] for name in ("prompt_cache_options",) if name in body}
    return (body.get("agent") or {}) | cache


async def _definition(call: Call) -> Definition | None:
    """An agent that was fetched and is sent back stands for its definition, if it has one."""
    definitions = call.runtime.definitions
    if call.body.get("agent_id"):
        return await definitions.get(call.owner, call.body["agent_id"], "agent_id")
    if fetched_id := (call.body.get("agent") or {}).get("id"):
        with suppress(NotFound):
            return await definitions.get(call.owner, fetched_id)
    return None


async def agents_sessions_list(call: Call) -> Json:
    only = SessionFilter(
        metadata=call.query.get("metadata", {}),
        agent_id=call.query.get("agent_id"),
        activity=call.query.get("activity"),
        query=call.query.get("query", ""),
    )
    page = await call.runtime.sessions.page(call.owner, call.window, only)
    return listing(page, partial(session_object, call.runtime))


async def agents_sessions_get(call: Call) -> Json:
    view = await call.runtime.sessions.get(call.owner, call.path["session_id"])
    return session_object(call.runtime, view)


async def agents_sessions_update(call: Call) -> Reply:
    body, fields = call.body, _agent_fields(call.body)
    update = SessionUpdate(
        agent=partial(read_agent, call, fields, at="agent.") if fields else None,
        vault_ids=(body["vault_ids"] or []) if "vault_ids" in body else None,
        metadata=(body["metadata"] or {}) if "metadata" in body else None,
        limits=_limits(body),
    )
    view = await call.runtime.sessions.update(call.owner, call.path["session_id"], update)
    headers = _ignored(call, view.session.agent) if update.agent else {}
    return JsonReply(session_object(call.runtime, view), headers)


async def agents_sessions_delete(call: Call) -> Json:
    await call.runtime.sessions.delete(call.owner, call.path["session_id"])
    return deleted(call.path["session_id"], "agent.session.deleted")
