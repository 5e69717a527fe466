"""The sub-agents that a session's CLI spawned, with their turns and items."""

from agent_sandbox.handlers.call import Call, Json
from agent_sandbox.handlers.sessions.items import list_items
from agent_sandbox.handlers.sessions.objects import session_of, subagent_object, turn_object
from agent_sandbox.handlers.sessions.turns import turn_of
from agent_sandbox.handlers.wire import listing
from agent_sandbox.runtime.domain.errors import NotFound
from agent_sandbox.runtime.domain.paging import page_of
from agent_sandbox.runtime.domain.records import Subagent, Turn


async def agents_subagents_list(call: Call) -> Json:
    subagents = call.runtime.records.subagents.all(session_id=session_of(call).id)
    return listing(page_of(subagents, call.window, lambda each: each.cli_id), subagent_object)


async def agents_subagents_get(call: Call) -> Json:
    return subagent_object(_subagent(call))


async def agents_subagents_items_list(call: Call) -> Json:
    subagent = _subagent(call)
    return list_items(call, session_id=subagent.session_id, subagent_id=subagent.cli_id)


async def agents_subagents_turns_list(call: Call) -> Json:
    subagent = _subagent(call)
    page = call.runtime.records.turns.page(
        call.window, session_id=subagent.session_id, subagent_id=subagent.cli_id
    )
    return listing(page, _turn_object)


async def agents_subagents_turns_get(call: Call) -> Json:
    return _turn_object(turn_of(call, _subagent(call).cli_id))


async def agents_subagents_turns_items_list(call: Call) -> Json:
    return list_items(call, turn_id=turn_of(call, _subagent(call).cli_id).id)


def _subagent(call: Call) -> Subagent:
    subagents = call.runtime.records.subagents
    subagent = subagents.find(session_id=session_of(call).id, cli_id=call.path["subagent_id"])
    if subagent is None:
        raise NotFound.resource(Subagent.NOUN)
    return subagent


def _turn_object(turn: Turn) -> Json:
    """Both CLIs report their sub-agents' work live, on the parent's connection."""
    return turn_object(turn, "turns_grouped_from_parent_stream")
