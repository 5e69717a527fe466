"""An OTLP trace for each ended turn: its timing, status and number of items, and never text."""

import hashlib
from dataclasses import replace

from agent_sandbox.handlers.call import Call, Json
from agent_sandbox.handlers.sessions.objects import session_of
from agent_sandbox.handlers.wire import listing, marked
from agent_sandbox.runtime.domain.paging import Page, bad_cursor
from agent_sandbox.runtime.domain.records import Turn

PREFIX = "trace_"
_SPAN_KIND_INTERNAL = 1
_STATUS_CODES = {"cancelled": 0, "completed": 1, "failed": 2}


async def agents_traces_list(call: Call) -> Json:
    session, window = await session_of(call), call.window
    if window.after is not None:
        if not window.after.startswith(PREFIX):
            raise bad_cursor()
        window = replace(window, after=Turn.PREFIX + window.after.removeprefix(PREFIX))
    page = await call.runtime.sessions.ended_turns(session, window)
    shown = page if call.runtime.config.traces else Page([], has_more=False)
    return listing(shown, lambda entry: _trace_object(*entry))


def _trace_object(turn: Turn, items: int) -> Json:
    digest = hashlib.sha256(turn.id.encode()).hexdigest()
    started_at = turn.started_at or turn.created_at
    span = {
        "traceId": digest[:32],
        "spanId": digest[32:48],
        "name": "agent.session.turn",
        "kind": _SPAN_KIND_INTERNAL,
        "startTimeUnixNano": _nanoseconds(started_at),
        "endTimeUnixNano": _nanoseconds(turn.ended_at or started_at),
        "attributes": [
            {"key": "turn.status", "value": {"stringValue": turn.status}},
            {"key": "turn.item_count", "value": {"intValue": str(items)}},
        ],
        "status": {"code": _STATUS_CODES[turn.status]},
    }
    service = {"key": "service.name", "value": {"stringValue": "agent-sandbox-server"}}
    spans = {
        "resource": {"attributes": [service]},
        "scopeSpans": [{"scope": {"name": "agent_sandbox"}, "spans": [span]}],
    }
    body = {
        "id": PREFIX + turn.id.removeprefix(Turn.PREFIX),
        "object": "agent.session.trace",
        "session_id": turn.session_id,
        "created_at": int(started_at),
        "otlp": {"resourceSpans": [spans]},
    }
    return marked(body, "local_state", "trace_from_journal_timing_only")


def _nanoseconds(moment: float) -> str:
    return str(int(moment * 1e9))
