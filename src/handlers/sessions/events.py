"""Sending events to a session, and streaming its journal."""

from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from typing import assert_never

from msgspec.structs import replace
from starlette.responses import Response

from agent_sandbox.handlers.call import Call, Frame, Json, Stream
from agent_sandbox.handlers.inputs import read_commands
from agent_sandbox.handlers.sessions.items import item_object
from agent_sandbox.handlers.sessions.objects import (
    evaluation_object,
    session_object,
    subagent_object,
    turn_object,
)
from agent_sandbox.handlers.wire import marked
from agent_sandbox.runtime.assembly import Runtime
from agent_sandbox.runtime.domain import events
from agent_sandbox.runtime.domain.errors import NotFound
from agent_sandbox.runtime.domain.paging import bad_cursor
from agent_sandbox.runtime.domain.records import Receipt
from agent_sandbox.runtime.sessions.sessions import SessionView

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
_SESSION_EVENTS = {events.SessionCreated: "created", events.SessionExpired: "expired"}
_AT_REST = ("idle", "failed", "budget_reached")


async def agents_sessions_events_create(call: Call) -> Response:
    id = call.path["session_id"]

    async def submit(receipt: Receipt | None) -> str:
        await call.runtime.sessions.submit(call.owner, id, await read_commands(call), receipt)
        return id

    await call.once(id, submit)
    return Response(status_code=202)


async def agents_sessions_events_stream(call: Call) -> Stream:
    view, last = await call.runtime.sessions.position(call.owner, call.path["session_id"])
    after = last
    # A reconnecting EventSource repeats its first URL, so the header is the newer of the two.
    header = call.headers.get("last-event-id")
    if cursor := header or call.query.get("after"):
        after = int(cursor.removeprefix("evt_"))
        if after > last:
            raise bad_cursor("Last-Event-ID" if header else "after")
    return event_stream(call.runtime, view, after)


def event_stream(runtime: Runtime, view: SessionView, after: int, creation: bool = False) -> Stream:
    """Ends at an idle event with no work behind it. That of a creation ends at the first."""

    async def batches(view: SessionView) -> AsyncIterator[list[Frame]]:
        at_rest = False
        async with aclosing(runtime.sessions.follow(view.session, after)) as journal:
            async for entries, last, session in journal:
                view, frames = view._replace(session=session) if session else view, []
                for sequence, event in entries:
                    if isinstance(event, events.SessionChanged) and event.state.outcome:
                        view = await _with_outcome(runtime, view, event.state.outcome.id)
                    body = _event_body(runtime, view, event)
                    body["event_id"] = f"evt_{sequence}"
                    frames.append(Frame(marked(body, "local_process"), sequence))
                    if isinstance(event, events.SessionChanged):
                        at_rest = event.state.status in _AT_REST
                    elif isinstance(event, events.SessionExpired):
                        at_rest = True
                    if at_rest and (creation or sequence == last):
                        yield frames
                        return
                yield frames

    return Stream(batches(view))


async def _with_outcome(runtime: Runtime, view: SessionView, id: str) -> SessionView:
    """An event shows the outcome of its own time."""
    if view.outcome is None or view.outcome.id != id:
        with suppress(NotFound):  # the session was just deleted
            return view._replace(outcome=await runtime.sessions.outcome(view.session, id))
    return view


def _event_body(runtime: Runtime, view: SessionView, event: events.Event) -> Json:
    session_id = view.session.id
    match event:
        case events.Delta() | events.PartAdded() | events.TextDone() | events.PartDone():
            return _text_event(session_id, event)
        case (
            events.SessionCreated(state)
            | events.SessionChanged(state)
            | events.SessionExpired(state)
        ):
            name: str = _SESSION_EVENTS.get(type(event), state.status)
            then = view._replace(session=replace(view.session, state=state))
            return {"type": f"agent.session.{name}", "session": session_object(runtime, then)}
        case events.ConnectionChanged(status, turn_id):
            id, kind = view.environment.id, view.environment.type
            return {
                "type": f"agent.session.environment.{status}",
                "session_id": session_id,
                "turn_id": turn_id,
                "environment": {"id": id, "type": kind, "status": status, "error": None},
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
        case events.OutcomeChanged(outcome_id, change):
            return {
                "type": f"agent.session.outcome.{change}",
                "session_id": session_id,
                "outcome_id": outcome_id,
            }
        case events.EvaluationChanged(evaluation, heartbeat):
            name = "started" if evaluation.status == "in_progress" else evaluation.status
            return {
                "type": f"agent.session.outcome.evaluation.{'heartbeat' if heartbeat else name}",
                "session_id": session_id,
                "turn_id": evaluation.turn_id,
                "evaluation": evaluation_object(evaluation),
            }
        case events.ThresholdCrossed(percentage, limit):
            return {
                "type": "agent.session.budget_consumed_percentage",
                "session_id": session_id,
                "threshold_percentage": percentage,
                "spend_control": {"currency": "usd", "limit": limit},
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
