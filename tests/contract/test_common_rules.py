"""The examples of the errors that any operation can give. Each `given` is a fixture here."""

import json
import resource
import sqlite3
from contextlib import closing, suppress
from hashlib import sha256
from http.client import HTTPConnection

import pytest
from websockets.sync.client import connect

from agent_sandbox.server.document import source_document
from tests.contract.stage import token_of
from tests.support.model import Gate
from tests.support.server import PATIENCE, eventually
from tests.support.sessions import Session

DOCUMENT = source_document()
RULES = [
    rule
    for name in ("Refused", "Failed")
    for rule in DOCUMENT["components"]["responses"][name]["x-rules"]
]
TOKEN = token_of("only")
BUDGET = 256 * 1024
NAMES = {"$long_text": "x" * 4 * BUDGET, "$deep_json": "[" * 65 + "]" * 65}


def sent(server, request, headers=(), text=None):
    """A connection that has sent this, and nothing that a client would add or mend."""
    usual = {"X-Access-Token": TOKEN, "Content-Type": "application/json"}
    headers = {name: NAMES.get(value, value) for name, value in (usual | dict(headers)).items()}
    connection = HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE)
    with suppress(ConnectionError):  # the answer may come before the request has ended
        connection.request(*request.split(), NAMES.get(text, text), headers)
    return closing(connection)


@pytest.fixture(scope="module")
def a_policy(serve_module):
    token = {"id": "only", "token_sha256": sha256(TOKEN.encode()).hexdigest()}
    endpoints = {
        "agents_vaults_list": {"enabled": False},
        "agents_models_list": {"limits": {"rate_per_minute": 1}},
        "agents_files_create": {"limits": {"max_concurrency": 1}},
    }
    auth = {"tokens": [token | {"scopes": ["agents:use"]}]}
    return serve_module(
        policy={"version": 1, "groups": ["agents"], "auth": auth, "endpoints": endpoints},
        ABX_AGENTS_MAX_STREAMS=1,
        ABX_SERVER_MAX_BYTES_IN_FLIGHT=BUDGET,
    )


@pytest.fixture
def a_spent_rate(a_policy):
    a_policy.http_for(TOKEN).get("/v1/models")
    return a_policy


@pytest.fixture
def a_request_under_way(a_policy):
    """It has its endpoint's one slot, and the whole budget."""
    headers = {"Content-Length": str(BUDGET), "Expect": "100-continue"}
    with sent(a_policy, "POST /v1/files", headers) as connection:
        assert connection.sock.recv(12) == b"HTTP/1.1 100"
        yield a_policy


@pytest.fixture
def all_streams_open(a_policy):
    with Session(a_policy, client=a_policy.client_for(TOKEN)).stream(after=1):
        yield a_policy


@pytest.fixture
def little_patience(serve):
    return serve(ABX_SERVER_STALL_TIMEOUT=0.1)


@pytest.fixture
def a_signal_to_stop(serve, model):
    server, gate = serve(ABX_SERVER_DRAIN_TIMEOUT=PATIENCE), Gate()
    Session(server, input=model.script(gate))
    gate.wait()
    server.process.terminate()
    eventually(lambda: "Stopping" in server.log, "the server to take the signal")
    yield server
    gate.open()


@pytest.fixture
def a_full_disk(a_policy):
    pid, kind = a_policy.process.pid, resource.RLIMIT_FSIZE
    usual = resource.prlimit(pid, kind)
    resource.prlimit(pid, kind, (0, usual[1]))
    yield a_policy
    resource.prlimit(pid, kind, usual)


@pytest.fixture
def a_damaged_record(a_policy):
    http = a_policy.http_for(TOKEN)
    eventually(lambda: http.post("/v1/agents", json={"model": "codex"}).is_success)
    with closing(sqlite3.connect(a_policy.state_dir / "state.db")) as database, database:
        database.execute("UPDATE definitions SET body = x'00'")
    return a_policy


@pytest.mark.sqlite_only
@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule["code"])
def test_the_example_gets_its_error(rule, request):
    example = dict(rule["example"])
    server = request.getfixturevalue(example.pop("given", "server"))

    with sent(server, example.pop("request"), **example) as connection:
        answer = connection.getresponse()
        body = json.load(answer)

    assert (answer.status, body["error"]["code"]) == (rule["status"], rule["code"])
    server.conformance.check(rule["code"], {"$ref": "#/components/schemas/ErrorResponse"}, body)


@pytest.mark.parametrize(
    "rule",
    DOCUMENT["paths"]["/v1/responses"]["get"]["x-websocket"]["x-rules"],
    ids=lambda rule: rule["code"],
)
def test_a_sockets_example_gets_its_error(rule, full_server):
    with connect(f"ws://127.0.0.1:{full_server.port}/v1/responses", proxy=None) as socket:
        socket.send(json.dumps(rule["example"]["message"]))
        event = json.loads(socket.recv(PATIENCE))

    assert (event["status"], event["error"]["code"]) == (rule["status"], rule["code"])
