"""The sub-agents that a session's CLI spawned, with their turns and items."""

from agent_sandbox.handlers.call import Call, Json
from agent_sandbox.handlers.sessions.items import item_object
from agent_sandbox.handlers.sessions.objects import session_of, subagent_object, turn_object
from agent_sandbox.handlers.wire import listing
from agent_sandbox.runtime.domain.paging import page_of
from agent_sandbox.runtime.domain.records import Session, Subagent, Turn


async def agents_subagents_list(call: Call) -> Json:
    subagents = await call.runtime.sessions.subagents(await session_of(call))
    return listing(page_of(subagents, call.window, lambda each: each.cli_id), subagent_object)


async def agents_subagents_get(call: Call) -> Json:
    _, subagent = await _subagent(call)
    return subagent_object(subagent)


async def agents_subagents_items_list(call: Call) -> Json:
    session, subagent = await _subagent(call)
    page = await call.runtime.sessions.items(session, call.window, subagent.cli_id)
    return listing(page, item_object)


async def agents_subagents_turns_list(call: Call) -> Json:
    session, subagent = await _subagent(call)
    page = await call.runtime.sessions.turns(session, call.window, subagent.cli_id)
    return listing(page, _turn_object)


async def agents_subagents_turns_get(call: Call) -> Json:
    return _turn_object(await _turn(call))


async def agents_subagents_turns_items_list(call: Call) -> Json:
    return listing(
        await call.runtime.sessions.items_of(await _turn(call), call.window), item_object
    )


async def _subagent(call: Call) -> tuple[Session, Subagent]:
    session = await session_of(call)
    return session, await call.runtime.sessions.subagent(session, call.path["subagent_id"])


async def _turn(call: Call) -> Turn:
    session, subagent = await _subagent(call)
    return await call.runtime.sessions.turn(session, call.path["turn_id"], subagent.cli_id)


def _turn_object(turn: Turn) -> Json:
    """Both CLIs report their sub-agents' work live, on the parent's connection."""
    return turn_object(turn, "turns_grouped_from_parent_stream")
