import json

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from tests.support.sessions import Session


def test_there_are_no_traces_unless_the_operator_asks(server):
    session = Session(server)
    session.ask("hello")

    assert list(session.api.traces.list(session.id)) == []


def test_each_ended_turn_is_one_otlp_span_with_no_text(serve_standin):
    session = Session(serve_standin(ABX_AGENTS_TRACES=1))
    session.send("private words", "fail")
    session.events()

    traces = list(session.api.traces.list(session.id, order="asc", limit=1))

    spans = [ParseDict(t.otlp, TracesData()).resource_spans[0].scope_spans[0].spans for t in traces]
    [completed], [failed] = spans
    assert 0 < completed.start_time_unix_nano <= completed.end_time_unix_nano
    assert [attribute.key for attribute in completed.attributes] == [
        "turn.status",
        "turn.item_count",
    ]
    assert completed.attributes[1].value.int_value == 2
    assert failed.status.code == failed.status.STATUS_CODE_ERROR
    assert "private" not in json.dumps([trace.otlp for trace in traces])
