"""This server's own routes for watching a session: waiting input, position and timeline."""

from agent_sandbox.handlers.call import Call, Json
from agent_sandbox.handlers.inputs import part_objects
from agent_sandbox.handlers.sessions.objects import session_of, turn_object
from agent_sandbox.handlers.wire import listing, marked
from agent_sandbox.runtime.domain.content import Prompt
from agent_sandbox.runtime.domain.records import Input
from agent_sandbox.runtime.sessions.timeline import Timeline


async def agents_sessions_inputs_list(call: Call) -> Json:
    page = await call.runtime.sessions.waiting(await session_of(call), call.window)
    return listing(page, _input_object)


async def agents_sessions_position_get(call: Call) -> Json:
    last, replay_after = await call.runtime.sessions.cursors(call.owner, call.path["session_id"])
    body = {
        "object": "agent.session.position",
        "last_event": last,
        "replay_after": replay_after,
    }
    return marked(body, "local_state", "local_extension")


async def agents_sessions_timeline_list(call: Call) -> Json:
    page = await call.runtime.sessions.timelines(await session_of(call), call.window)
    return listing(page, _timeline_object)


def _input_object(input: Input) -> Json:
    messages = input.work.messages if isinstance(input.work, Prompt) else ()
    body = {
        "id": input.id,
        "object": "agent.session.input",
        "created_at": int(input.created_at),
        "turn_id": input.turn_id,
        "content": [part for message in messages for part in part_objects(message.parts)],
    }
    return marked(body, "local_state", "local_extension", "redaction_best_effort")


def _timeline_object(timeline: Timeline) -> Json:
    origin = timeline.turn.created_at
    spans = [
        {
            "kind": span.kind,
            "label": span.label,
            "offset": round(span.start - origin, 3),
            "seconds": round(max(0, span.end - span.start), 3),
        }
        for span in timeline.spans
    ]
    body = {
        "id": timeline.turn.id,
        "object": "agent.session.timeline",
        "turn": turn_object(timeline.turn),
        "title": timeline.title,
        "seconds": {kind: round(seconds, 3) for kind, seconds in timeline.seconds.items()},
        "spans": spans,
        "span_count": timeline.span_count,
    }
    return marked(body, "local_state", "local_extension")
