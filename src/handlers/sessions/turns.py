"""A session's own turns."""

from agent_sandbox.handlers.call import Call, Json
from agent_sandbox.handlers.sessions.items import item_object
from agent_sandbox.handlers.sessions.objects import session_of, turn_object
from agent_sandbox.handlers.wire import listing
from agent_sandbox.runtime.domain.records import Turn


async def agents_sessions_turns_list(call: Call) -> Json:
    page = await call.runtime.sessions.turns(await session_of(call), call.window, None)
    return listing(page, turn_object)


async def agents_sessions_turns_get(call: Call) -> Json:
    return turn_object(await _turn(call))


async def agents_sessions_turns_items_list(call: Call) -> Json:
    return listing(
        await call.runtime.sessions.items_of(await _turn(call), call.window), item_object
    )


async def _turn(call: Call) -> Turn:
    return await call.runtime.sessions.turn(await session_of(call), call.path["turn_id"], None)
