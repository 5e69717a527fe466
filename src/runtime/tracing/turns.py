"""A span for each turn.

One server may start a turn, another resume it, and a third end it after a crash. So the whole span,
its ids too, follows from the stored turn, and the server that ends the turn exports it.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from msgspec.structs import asdict
from opentelemetry.context import Context
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.trace import Span, Tracer, set_span_in_context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from agent_sandbox.runtime.domain.events import Event, TurnChanged
from agent_sandbox.runtime.domain.records import Session, Turn
from agent_sandbox.runtime.engine import SessionTransaction
from agent_sandbox.runtime.gateway.grants import Grant
from agent_sandbox.runtime.tracing.calls import CallSpans
from agent_sandbox.runtime.tracing.conventions import PROVIDER, note_error, note_usage

_W3C = TraceContextTextMapPropagator()


class TurnIds(RandomIdGenerator):
    """The SDK takes a span's ids only from a generator."""

    _digest = b""

    @contextmanager
    def of(self, turn: Turn) -> Iterator[None]:
        self._digest = hashlib.sha256(turn.id.encode()).digest()
        try:
            yield
        finally:
            self._digest = b""

    def generate_trace_id(self) -> int:
        return int.from_bytes(self._digest[:16]) or super().generate_trace_id()

    def generate_span_id(self) -> int:
        return int.from_bytes(self._digest[16:24]) or super().generate_span_id()


class TurnSpans:
    def __init__(self, tracer: Tracer, ids: TurnIds) -> None:
        self._tracer = tracer
        self._ids = ids

    def watch(self, session: Session, turn: Turn, grant: Grant) -> CallSpans | None:
        parent = self._start(session, turn)  # it is never ended, and so is not exported
        if not parent.is_recording():
            return None
        return CallSpans(self._tracer, set_span_in_context(parent), session.id, grant)

    def observe(self, session: SessionTransaction, event: Event) -> None:
        if isinstance(event, TurnChanged) and event.turn.ended and not event.turn.subagent_id:
            session.tx.after_commit(partial(self._export, session.record, event.turn))

    def _start(self, session: Session, turn: Turn) -> Span:
        adapter = session.agent.adapter
        with self._ids.of(turn):
            return self._tracer.start_span(
                f"invoke_agent {adapter}",
                _W3C.extract(asdict(turn.trace)) if turn.trace else Context(),
                start_time=_nanoseconds(turn.created_at),
                attributes={
                    **PROVIDER,
                    "gen_ai.operation.name": "invoke_agent",
                    "gen_ai.agent.id": turn.agent_id,
                    "gen_ai.agent.name": adapter,
                    "gen_ai.conversation.id": session.id,
                    "agent_sandbox.owner": turn.owner,
                    "agent_sandbox.turn.id": turn.id,
                },
            )

    def _export(self, session: Session, turn: Turn) -> None:
        assert turn.ended_at
        span = self._start(session, turn)
        queued = (turn.started_at or turn.ended_at) - turn.created_at
        span.set_attribute("agent_sandbox.turn.queued_seconds", queued)
        span.set_attribute("agent_sandbox.turn.status", turn.status)
        note_usage(span, turn.usage)
        if turn.failure:
            note_error(span, turn.failure.code)
        span.end(_nanoseconds(turn.ended_at))


def _nanoseconds(moment: float) -> int:
    return int(moment * 1e9)
