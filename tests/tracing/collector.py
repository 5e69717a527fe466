"""An OTLP/HTTP receiver that keeps the spans that it is sent."""

import secrets
from dataclasses import dataclass

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Status

from tests.support.loopback import JsonHandler, Loopback
from tests.support.server import eventually

KEY = "the-collectors-key-0123"


class Caller:
    """A span in the program that calls the API."""

    def __init__(self, flags="01"):
        self.trace, self.id = secrets.token_hex(16), secrets.token_hex(8)
        self.headers = {"traceparent": f"00-{self.trace}-{self.id}-{flags}"}


@dataclass
class Span:
    name: str
    trace: str
    id: str
    parent: str
    state: str
    start: float
    end: float
    failed: bool
    attributes: dict
    resource: dict


class Collector(Loopback):
    def __init__(self):
        super().__init__(_Handler)
        self.spans = []
        self.bodies = []
        self.keys = set()
        self.env = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": self.origin,
            "OTEL_EXPORTER_OTLP_HEADERS": f"x-key={KEY}",
            "OTEL_BSP_SCHEDULE_DELAY": "50",
        }

    def of(self, session_id):
        spans = [s for s in self.spans if s.attributes["gen_ai.conversation.id"] == session_id]
        return sorted(spans, key=lambda span: span.start)

    def turns(self, session_id, count=1):
        """The spans of a session's turns, once there are that many."""

        def enough():
            turns = [span for span in self.of(session_id) if span.name.startswith("invoke_agent")]
            return len(turns) >= count and turns

        return eventually(enough, "the turns' spans")

    def below(self, turn, count):
        """A turn's other spans by their start, once there are that many."""

        def enough():
            spans = [s for s in self.spans if (s.trace, s.parent) == (turn.trace, turn.id)]
            return len(spans) >= count and sorted(spans, key=lambda span: span.start)

        return eventually(enough, f"{count} spans below the turn's")


class _Handler(JsonHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.keys.add(self.headers["x-key"])
        self.server.bodies.append(body)
        for batch in ExportTraceServiceRequest.FromString(body).resource_spans:
            spans = (span for scope in batch.scope_spans for span in scope.spans)
            self.server.spans += [_span(span, batch.resource) for span in spans]
        self.send_json(200)


def _span(span, resource):
    return Span(
        name=span.name,
        trace=span.trace_id.hex(),
        id=span.span_id.hex(),
        parent=span.parent_span_id.hex(),
        state=span.trace_state,
        start=span.start_time_unix_nano / 1e9,
        end=span.end_time_unix_nano / 1e9,
        failed=span.status.code == Status.STATUS_CODE_ERROR,
        attributes=_attributes(span),
        resource=_attributes(resource),
    )


def _attributes(message):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in message.attributes}
