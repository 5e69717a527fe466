"""Sending events to a session, and streaming its journal."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import assert_never

from msgspec.structs import replace
from starlette.responses import Response

from agent_sandbox.handlers.call import Call, Frame, Json, Stream
from agent_sandbox.handlers.inputs import read_orders
from agent_sandbox.handlers.sessions.items import item_object
from agent_sandbox.handlers.sessions.objects import (
    session_object,
    session_of,
    subagent_object,
    turn_object,
)
from agent_sandbox.handlers.wire import marked
from agent_sandbox.runtime.assembly import Runtime
from agent_sandbox.runtime.domain import events
from agent_sandbox.runtime.domain.paging import bad_cursor
from agent_sandbox.runtime.domain.records import Session

_AT_REST = ("idle", "failed")
_TEXT_EVENTS = {
    ("answer", events.PartAdded): "agent.session.turn.content_part.added",
    ("answer", events.Delta): "agent.session.turn.output_text.delta",
    ("answer", events.TextDone): "agent.session.turn.output_text.done",
    ("answer", events.PartDone): "agent.session.turn.content_part.done",
    ("reasoning", events.PartAdded): "agent.session.turn.reasoning_summary_part.added",
    ("reasoning", events.Delta): "agent.session.turn.reasoning_summary_text.delta",
    ("reasoning", events.TextDone): "agent.session.turn.reasoning_summary_text.done",
    ("reasoning", events.PartDone): "agent.session.turn.reasoning_summary_part.done",
    ("command", events.Delta): "agent.output.command_execution_output.delta",
}
_PART_INDEX = {"answer": {"content_index": 0}, "reasoning": {"summary_index": 0}, "command": {}}


async def agents_sessions_events_create(call: Call) -> Response:
    session = session_of(call)

    def submit() -> tuple[str, str]:
        call.runtime.engine.submit(session, read_orders(call))
        return session.id, session.id

    call.once(session.id, submit)
    return Response(status_code=202)


async def agents_sessions_events_stream(call: Call) -> Stream:
    session = session_of(call)
    after = last = call.runtime.journal.last_sequence(session.id)
    # A reconnecting EventSource repeats its first URL, so the header is the newer of the two.
    header = call.headers.get("last-event-id")
    if cursor := header or call.query.get("after"):
        after = int(cursor.removeprefix("evt_"))
        if after > last:
            raise bad_cursor("Last-Event-ID" if header else "after")
    return event_stream(call.runtime, session, after)


def event_stream(runtime: Runtime, session: Session, after: int, creation: bool = False) -> Stream:
    """Ends at an idle event with nothing behind it. That of a creation ends at the first."""

    async def batches() -> AsyncIterator[list[Frame]]:
        async with aclosing(runtime.journal.follow(session.id, after)) as journal:
            async for entries in journal:
                frames = []
                for sequence, event in entries:
                    if (body := _event_body(runtime, session.id, event)) is None:
                        return
                    body["event_id"] = f"evt_{sequence}"
                    frames.append(Frame(marked(body, "local_process"), sequence))
                    if ends_at(sequence, event):
                        yield frames
                        return
                yield frames

    def ends_at(sequence: int, event: events.Event) -> bool:
        at_rest = isinstance(event, events.SessionChanged) and event.state.status in _AT_REST
        return at_rest and (creation or sequence == runtime.journal.last_sequence(session.id))

    return Stream(batches())


def _event_body(runtime: Runtime, session_id: str, event: events.Event) -> Json | None:
    """`None` if the session is gone."""
    match event:
        case events.Delta() | events.PartAdded() | events.TextDone() | events.PartDone():
            return _text_event(session_id, event)
        case events.SessionCreated(state) | events.SessionChanged(state):
            if (session := runtime.records.sessions.find(id=session_id)) is None:
                return None
            name: str = "created" if isinstance(event, events.SessionCreated) else state.status
            return {
                "type": f"agent.session.{name}",
                "session": session_object(runtime, replace(session, state=state)),
            }
        case events.TurnChanged(turn):
            shown = turn_object(turn)
            name = "created" if turn.status == "queued" else turn.status
            return {
                "type": f"agent.session.turn.{name}",
                "session_id": session_id,
                "turn_id": turn.id,
                "turn": shown,
                **({"usage": shown["usage"]} if turn.ended else {}),
            }
        case events.ItemAdded(item) | events.ItemDone(item):
            name = "added" if isinstance(event, events.ItemAdded) else "done"
            return {
                "type": f"agent.session.turn.item.{name}",
                "session_id": session_id,
                "turn_id": item.turn_id,
                "output_index": item.output_index,
                "item": item_object(item),
            }
        case events.TurnErrored(failure):
            error = {"type": "turn_error", "code": failure.code, "message": failure.message}
            return {"type": "error", "session_id": session_id, "error": error | {"param": None}}
        case events.SubagentChanged(subagent):
            return {
                "type": f"agent.session.subagent.{'closed' if subagent.closed_at else 'created'}",
                "subagent": subagent_object(subagent),
            }
        case _:
            assert_never(event)


def _text_event(
    session_id: str, event: events.PartAdded | events.Delta | events.TextDone | events.PartDone
) -> Json:
    place = event.place
    body: Json = {
        "type": _TEXT_EVENTS[place.kind, type(event)],
        "session_id": session_id,
        "turn_id": place.turn_id,
        "item_id": place.item_id,
        "output_index": place.output_index,
        **_PART_INDEX[place.kind],
    }
    part_type = "output_text" if place.kind == "answer" else "summary_text"
    match event:
        case events.Delta(_, text):
            body["delta"] = text
        case events.TextDone(_, text):
            body["text"] = text
        case events.PartAdded():
            body["part"] = {"type": part_type, "text": ""}
        case events.PartDone(_, text):
            body["part"] = {"type": part_type, "text": text}
    return body
