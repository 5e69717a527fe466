"""A session's own turns."""

from agent_sandbox.handlers.call import Call, Json
from agent_sandbox.handlers.sessions.items import list_items
from agent_sandbox.handlers.sessions.objects import session_of, turn_object
from agent_sandbox.handlers.wire import listing
from agent_sandbox.runtime.domain.records import Turn


async def agents_sessions_turns_list(call: Call) -> Json:
    turns = call.runtime.records.turns
    page = turns.page(call.window, session_id=session_of(call).id, subagent_id=None)
    return listing(page, turn_object)


async def agents_sessions_turns_get(call: Call) -> Json:
    return turn_object(turn_of(call))


async def agents_sessions_turns_items_list(call: Call) -> Json:
    return list_items(call, turn_id=turn_of(call).id)


def turn_of(call: Call, subagent_id: str | None = None) -> Turn:
    return call.runtime.records.turns.get(
        call.owner, call.path["turn_id"], session_id=session_of(call).id, subagent_id=subagent_id
    )
