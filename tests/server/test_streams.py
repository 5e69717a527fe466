"""Answers that stay open, and how they end."""

import json
from concurrent.futures import ThreadPoolExecutor

import httpx2
import openai
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support.model import Gate, Say
from tests.support.server import eventually
from tests.support.sessions import HOSTED, Session


@pytest.fixture(scope="module")
def narrow(serve_module):
    return serve_module(ABX_AGENTS_MAX_STREAMS=1, ABX_SERVER_KEEPALIVE=0.02)


def socket_of(server):
    return connect(f"ws://127.0.0.1:{server.port}/v1/responses", proxy=None)


def wait_for_no_streams(server):
    eventually(lambda: "abx_streams_open 0.0" in server.http.get("/metrics").text, "no streams")


def test_keep_alives_between_events_leave_no_blank_line(narrow, model):
    wait_for_no_streams(narrow)
    gate = Gate()
    session = Session(narrow, input=model.script(Say("a", gate, "b")))
    gate.wait()
    text = ""
    with narrow.http.stream("GET", f"{session.path}/events?after=0") as stream:
        for chunk in stream.iter_text():
            text += chunk
            if "\n\n: keep-alive\n: keep-alive\n" in text:
                gate.open()
    assert ": keep-alive\nid: " in text
    assert ": keep-alive\n\n" not in text


def test_a_stream_past_the_limit_is_refused_before_anything_is_made(narrow):
    wait_for_no_streams(narrow)
    session = Session(narrow)
    before = [entry.id for entry in session.api.list()]
    with narrow.http.stream("GET", f"{session.path}/events"):
        with pytest.raises(openai.RateLimitError) as raised:
            session.api.create(agent={"model": "codex"}, environment=HOSTED, input="a", stream=True)
        assert raised.value.code == "agents.too_many_streams"
        assert [entry.id for entry in session.api.list()] == before
    wait_for_no_streams(narrow)


def test_a_waiting_handler_is_cancelled_when_its_client_leaves(narrow, model):
    gate = Gate()
    body = {"model": "codex", "input": model.script(gate, Say("late"))}
    with pytest.raises(httpx2.ReadTimeout):
        narrow.http.post("/v1/responses", json=body, timeout=0.5)
    eventually(lambda: "POST /v1/responses status=499" in narrow.log, "the request to end")
    gate.open()


def test_a_socket_outlives_an_event_that_breaks_the_schema(server):
    with socket_of(server) as connection:
        for event, param in [
            ({"type": "response.create", "model": "codex", "input": "a", "colour": 1}, "colour"),
            ({"type": "response.unheard_of"}, "type"),
            ([], None),
        ]:
            connection.send(json.dumps(event))
            answer = json.loads(connection.recv(30))
            assert (answer["status"], answer["error"]["param"]) == (400, param)
            schema = {"$ref": "#/components/schemas/ResponsesServerEvent"}
            server.conformance.check("An error on a socket", schema, answer)


def test_sigterm_ends_streams_sockets_and_waiting_requests_cleanly(serve, model):
    server, gate = serve(), Gate()
    body = {"model": "codex", "input": model.script(gate, Say("late"))}
    with (
        server.http.stream("GET", f"{Session(server).path}/events") as stream,
        socket_of(server) as connection,
        ThreadPoolExecutor() as pool,
    ):
        waiting = pool.submit(server.http.post, "/v1/responses", json=body)
        gate.wait()
        assert server.stop() == 0
        assert b"data:" not in stream.read()  # a stream that was cut would raise here
        with pytest.raises(ConnectionClosed, match="received 1012"):
            connection.recv(30)
        answer = waiting.result()
    gate.open()
    assert (answer.status_code, answer.json()["error"]["code"]) == (503, "agents.shutting_down")
    assert answer.headers["x-should-retry"] == "false"
    assert "Traceback" not in server.log
