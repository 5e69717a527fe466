"""Creating, reading, updating and deleting sessions."""

import asyncio
from functools import partial

from msgspec.structs import replace

from agent_sandbox.handlers.agents import read_agent
from agent_sandbox.handlers.call import Call, Json, Reply
from agent_sandbox.handlers.environments import environment_for
from agent_sandbox.handlers.inputs import read_orders
from agent_sandbox.handlers.sessions.events import event_stream
from agent_sandbox.handlers.sessions.objects import session_object, session_of
from agent_sandbox.handlers.wire import deleted, listing
from agent_sandbox.runtime.domain.agents import Definition


async def agents_sessions_create(call: Call) -> Reply:
    session_id = call.once("sessions", partial(_create, call))
    session = call.runtime.records.sessions.get(call.owner, session_id, purpose="agents")
    if call.body.get("stream"):
        return event_stream(call.runtime, session, after=0, creation=True)
    return session_object(call.runtime, session)


def _create(call: Call) -> tuple[str, str]:
    body, runtime = call.body, call.runtime
    definition = _definition(call)
    base = definition.agent if definition else None
    fields = {"model": body.get("model"), **(body.get("agent") or {})}
    agent = read_agent(call, fields, base, "agent.")
    orders = read_orders(call)
    runtime.vaults.require(call.owner, body.get("vault_ids") or [], "vault_ids")
    session = runtime.engine.create(
        owner=call.owner,
        purpose="agents",
        agent=agent,
        definition_id=definition.id if definition else None,
        environment=environment_for(call, body.get("environment")),
        vault_ids=body.get("vault_ids") or [],
        metadata=body.get("metadata"),
    )
    runtime.engine.submit(session, orders)
    return session.id, session.id


def _definition(call: Call) -> Definition | None:
    """An agent that was fetched and is sent back stands for its definition, if it has one."""
    definitions = call.runtime.definitions
    if call.body.get("agent_id"):
        return definitions.get(call.owner, call.body["agent_id"], "agent_id")
    fetched_id = (call.body.get("agent") or {}).get("id")
    return definitions.find(owner=call.owner, id=fetched_id) if fetched_id else None


async def agents_sessions_list(call: Call) -> Json:
    of_agent = {"agent_id": call.query["agent_id"]} if "agent_id" in call.query else {}
    page = call.runtime.records.sessions.page_having(
        call.window, call.query.get("metadata", {}), call.owner, purpose="agents", **of_agent
    )
    return listing(page, partial(session_object, call.runtime))


async def agents_sessions_get(call: Call) -> Json:
    return session_object(call.runtime, session_of(call))


async def agents_sessions_update(call: Call) -> Json:
    body, runtime, session = call.body, call.runtime, session_of(call)
    with runtime.database.transaction():
        if body.get("agent") or "vault_ids" in body:
            runtime.vaults.require(call.owner, body.get("vault_ids") or [], "vault_ids")
            session = runtime.engine.reconfigure(
                session,
                read_agent(call, body.get("agent") or {}, session.agent, "agent."),
                body.get("vault_ids", session.vault_ids) or [],
            )
        if "metadata" in body:
            session = runtime.records.sessions.put(
                replace(session, metadata=body["metadata"] or {})
            )
    return session_object(runtime, session)


async def agents_sessions_delete(call: Call) -> Json:
    session = session_of(call)
    await asyncio.shield(call.runtime.engine.delete(session))
    return deleted(session.id, "agent.session.deleted")
