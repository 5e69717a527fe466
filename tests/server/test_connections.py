"""Clients that stall, and the budget of bytes in flight."""

import http.client
import json
import re
import socket
from contextlib import contextmanager

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support import standin
from tests.support.server import PATIENCE, SYSTEM_PATH, eventually
from tests.support.sessions import CANCEL, Session

MIB = 1024 * 1024
BUDGET = 4 * MIB
HALF_A_HEAD = b"POST /v1/agents HTTP/1.1\r\nHost: localh"


def head(size):
    return b"POST /v1/agents HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % size


@contextmanager
def client_that_sent(server, data):
    with socket.socket() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.settimeout(PATIENCE)
        connection.connect(("127.0.0.1", server.port))
        connection.sendall(data)
        yield connection


def last_answer(connection):
    """Its status and code. The connection must close after it."""
    answer = http.client.HTTPResponse(connection)
    answer.begin()
    code = json.load(answer)["error"]["code"]
    assert answer.headers["x-agent-sandbox-local"] and answer.headers["x-request-id"]
    assert connection.recv(1) == b""
    return answer.status, code


def in_flight(server):
    return float(
        re.search(r"^abx_bytes_in_flight (\S+)", server.http.get("/metrics").text, re.M)[1]
    )


def socket_of(server):
    return connect(f"ws://127.0.0.1:{server.port}/v1/responses", proxy=None, max_size=None)


def is_overloaded(answer):
    told = answer.status_code, answer.headers.get("retry-after"), answer.headers["x-should-retry"]
    return told == (503, "1", "true") and answer.json()["error"]["code"] == "agents.overloaded"


@pytest.fixture(scope="module")
def start(serve_module, tmp_path_factory):
    path = f"{standin.install(tmp_path_factory.mktemp('bin'))}:{SYSTEM_PATH}"
    return lambda **env: serve_module(PATH=path, ABX_SERVER_MAX_BYTES_IN_FLIGHT=BUDGET, **env)


@pytest.fixture(scope="module")
def impatient(start):
    return start(ABX_SERVER_STALL_TIMEOUT=0.9)


@pytest.fixture(scope="module")
def patient(start):
    return start(ABX_AGENTS_FEATURES="all")


@pytest.fixture(autouse=True)
def nothing_stays_claimed(request):
    names = {"patient", "impatient"} & {*request.fixturenames}
    servers = [request.getfixturevalue(name) for name in names]
    yield
    for server in servers:
        eventually(lambda: in_flight(server) == 0, "every claim to end")  # noqa: B023
        assert "Traceback" not in server.log and " error " not in server.log


def test_a_client_that_stalls_in_its_request_is_closed_and_one_that_waits_is_not(impatient):
    session = Session(impatient)
    with (
        session.stream() as waiting,
        client_that_sent(impatient, b"") as silent,
        client_that_sent(impatient, HALF_A_HEAD) as in_head,
        client_that_sent(impatient, head(100) + b"{") as in_body,
        client_that_sent(impatient, head(64 * MIB) + b"{") as refused,
        socket_of(impatient) as in_message,
    ):
        in_message.socket.sendall(b"\x81\xfe\x10\x00mask{")

        assert last_answer(in_head) == last_answer(in_body) == (408, "request_timeout")
        assert last_answer(refused) == (413, "payload_too_large")
        assert silent.recv(1) == b""
        with pytest.raises(ConnectionClosed, match="received 1008"):
            in_message.recv(PATIENCE)
        session.send("Hello")
        assert list(waiting)[-1].type == "agent.session.idle"


def test_a_slow_request_that_makes_progress_is_served(impatient):
    request = head(17) + b'{"model":"codex"}'
    with client_that_sent(impatient, request[:-24]) as slow:
        slow.settimeout(0.1)
        for byte in request[-24:]:
            with pytest.raises(TimeoutError):
                slow.recv(1)
            slow.sendall(bytes([byte]))
        slow.settimeout(PATIENCE)
        assert slow.recv(12) == b"HTTP/1.1 200"


def test_a_head_without_end_is_refused(patient):
    with client_that_sent(patient, HALF_A_HEAD) as connection:
        patient.http.get("/health")
        connection.sendall(b"o" * (128 * 1024 + 1))
        assert last_answer(connection) == (431, "headers_too_large")


def test_a_large_head_that_comes_at_once_is_refused(patient):
    whole = b"GET /health HTTP/1.1\r\nHost: localhost\r\nX-Large: %s\r\n\r\n"
    with client_that_sent(patient, whole % (b"o" * 127 * 1024)) as connection:
        assert connection.recv(12) == b"HTTP/1.1 200"
    with client_that_sent(patient, whole % (b"o" * 128 * 1024)) as connection:
        assert last_answer(connection) == (431, "headers_too_large")


def test_half_a_request_gets_a_503_when_the_server_stops(serve):
    server = serve()
    with (
        client_that_sent(server, HALF_A_HEAD) as in_head,
        client_that_sent(server, head(100) + b"{") as in_body,
    ):
        eventually(lambda: in_flight(server) == 100, "the body to be awaited")
        assert server.stop() == 0
        assert last_answer(in_head) == last_answer(in_body) == (503, "agents.shutting_down")
    assert "Traceback" not in server.log


def test_with_the_budget_in_use_large_requests_are_refused_and_small_ones_pass(patient):
    server, text = patient, "x" * 200_000
    agent = {"model": "codex", "instructions": text}
    made = server.http.post("/v1/agents", json=agent).json()["id"]
    file = server.client.files.create(file=("a.txt", text.encode()), purpose="user_data")
    session = Session(server, input="deltas=1 hang")
    session.until("turn.output_text.delta")

    def large_requests():
        yield server.http.post("/v1/agents", json=agent)
        yield server.http.post("/v1/agents", content=iter([json.dumps(agent).encode()]))
        yield server.http.get(f"/v1/agents/{made}")
        yield server.http.get(f"/v1/files/{file.id}/content")
        yield server.http.get(f"{session.path}/events?after=0")

    with socket_of(server) as connection, client_that_sent(server, head(BUDGET)):
        eventually(lambda: in_flight(server) == BUDGET, "the body to be awaited")
        assert [is_overloaded(answer) for answer in large_requests()] == [True] * 5
        connection.send(json.dumps({"type": "response.create", "model": "codex", "input": text}))
        assert json.loads(connection.recv(PATIENCE))["error"]["code"] == "agents.overloaded"
        assert server.http.get("/health").status_code == 200
        session.send(CANCEL)

    eventually(lambda: in_flight(server) == 0, "the body to be given up")
    assert [answer.status_code for answer in large_requests()] == [200] * 5
    assert session.turns()[0].status == "cancelled"


def test_the_files_that_a_request_names_count_as_its_own(patient):
    file = patient.client.files.create(file=("a.txt", bytes(MIB)), purpose="user_data")
    content = [{"type": "input_file", "file_id": file.id}] * 5
    body = {"model": "codex", "input": [{"role": "user", "content": content}]}

    assert patient.http.post("/v1/responses", json=body).status_code == 413
    with socket_of(patient) as connection:
        connection.send(json.dumps({"type": "response.create", **body}))
        assert json.loads(connection.recv(PATIENCE))["status"] == 413


def test_half_sent_messages_on_sockets_cannot_pass_the_budget(patient):
    half = b"\x81\xff" + (32 * MIB).to_bytes(8) + b"mask" + bytes(20 * MIB)
    with socket_of(patient) as first, socket_of(patient) as second:
        first.socket.sendall(half)
        eventually(lambda: in_flight(patient) >= 20 * MIB, "the first to arrive")
        with pytest.raises(OSError):
            second.socket.sendall(half + bytes(11 * MIB))
        assert in_flight(patient) < 21 * MIB
        first.socket.shutdown(socket.SHUT_RDWR)


def test_events_that_wait_on_a_socket_count_until_they_are_done(patient):
    with socket_of(patient) as connection:
        for input in ("deltas=1 hang", "x" * MIB, "x" * MIB):
            connection.send(
                json.dumps({"type": "response.create", "model": "codex", "input": input})
            )
        connection.send("{}")
        while json.loads(connection.recv(PATIENCE))["type"] != "error":
            pass
        assert in_flight(patient) > 2 * MIB


@pytest.mark.parametrize("route", ["items", "events?after={}"])
def test_a_stalled_reader_holds_its_part_until_another_needs_it(impatient, route):
    server = impatient
    session = Session(server, input=f"huge={8 * MIB}")
    *_, last_delta = (event for event in session.events() if event.type.endswith(".delta"))
    route = route.format(last_delta.event_id)
    request = f"GET {session.path}/{route} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    with client_that_sent(server, request):
        eventually(lambda: in_flight(server) > BUDGET, "the reader to stall")
        with client_that_sent(server, b"") as silent:
            assert silent.recv(1) == b""  # so the time for a stall has passed
        assert is_overloaded(server.http.get(f"{session.path}/items"))

        eventually(lambda: in_flight(server) == 0, "the reader to be cut off")
        assert len(session.dialogue()[1]) == 8 * MIB


def test_a_stream_whose_next_event_finds_no_room_is_cut_and_can_be_resumed(patient):
    session = Session(patient)
    request = f"GET {session.path}/events HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    with client_that_sent(patient, request) as reader:
        answer = http.client.HTTPResponse(reader)
        answer.begin()
        with client_that_sent(patient, head(BUDGET)):
            eventually(lambda: in_flight(patient) == BUDGET, "the body to be awaited")
            session.send("huge=200000")
            with pytest.raises((http.client.IncompleteRead, ConnectionResetError)):
                answer.read()
    eventually(lambda: in_flight(patient) == 0, "the body to be given up")
    assert session.turns()[0].status == "completed"
