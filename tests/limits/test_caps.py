"""Each limit, with the server under a memory cap."""

import json
from itertools import repeat

import openai
import pytest

from tests.limits.capped import MIB, capped_server, drain, open_streams, post, upload
from tests.support.server import eventually
from tests.support.sessions import Session

# These defaults are too much to write in a test. `growth.py` reaches them.
LOWERED = {"ABX_AGENTS_MAX_UPLOAD_BYTES": 30 * MIB, "ABX_AGENTS_MAX_OUTPUT_BYTES": 8 * MIB}


@pytest.fixture(scope="module")
def capped(model, tmp_path_factory):
    root = tmp_path_factory.mktemp("capped")
    with capped_server(root, model.url, **LOWERED) as server:
        yield server


@pytest.fixture
def server(capped):
    yield capped
    assert Session(capped).ask("Still there?") == "ok"
    assert "Traceback" not in capped.log


def refusal(answer):
    return answer.status_code, answer.json()["error"]["code"]


def test_a_body_larger_than_memory_is_refused(server):
    assert refusal(post(server, repeat(b" " * MIB, 1100))) == (413, "payload_too_large")


@pytest.mark.parametrize(
    "value", [b"[]", b'""', b"[" * 50 + b"]" * 50], ids=["lists", "texts", "deep"]
)
def test_a_full_body_of_small_values_is_refused_unparsed(server, value):
    body = b"[" + (value + b",") * (31 * MIB // (len(value) + 1)) + b"0]"

    assert refusal(post(server, body)) == (413, "payload_too_large")


def test_punctuation_in_text_counts_for_nothing(server):
    text = '[{"a": "\\"}, ' * 200_000

    answer = post(server, json.dumps({"agent": {"model": "codex"}, "input": text}))

    assert answer.status_code == 200


@pytest.mark.parametrize(
    ("depth", "refused"), [(1000, (400, "agents.too_deep")), (15 * MIB, (413, "payload_too_large"))]
)
def test_deep_nesting_is_refused(server, depth, refused):
    assert refusal(post(server, b"[" * depth + b"]" * depth)) == refused


def test_a_full_queue_refuses_more_input_and_still_takes_a_cancel(server):
    session = Session(server, input="deltas=1 hang")
    session.until("turn.output_text.delta")
    for _ in range(100):
        session.send("next")

    with pytest.raises(openai.RateLimitError, match="ABX_AGENTS_MAX_QUEUED_INPUTS"):
        session.send("one too many")

    session.send({"type": "agent.session.input.cancel"})
    assert [turn.status for turn in session.turns()] == ["cancelled", *["completed"] * 100]


def test_streams_past_the_limit_are_refused_until_some_close(server):
    path = f"{Session(server).path}/events"

    with open_streams(server, path, 4097) as statuses:
        assert statuses == [*[200] * 4096, 429]

    eventually(lambda: "abx_streams_open 0" in server.http.get("/metrics").text, "them to close")


def test_endless_output_fails_its_turn(server):
    session = Session(server, input=f"size={MIB} " * 2000)

    assert drain(session).error.code == "max_output_tokens"


def test_stalled_readers_do_not_each_hold_the_output(server):
    session = Session(server, input="output=250000 " * 30)
    assert drain(session).status == "completed"

    with open_streams(server, f"{session.path}/events?after=0", 60) as statuses:
        assert statuses == [200] * 60
        assert drain(session).status == "completed"


def test_a_page_of_large_items_ends_early_and_the_list_goes_on(server):
    session = Session(server, input=f"output={6 * MIB}")
    drain(session)
    for _ in range(2):
        session.send(f"output={6 * MIB}")
        drain(session)

    page = session.api.items.list(session.id, order="asc")

    assert (len(page.data), page.has_more) == (8, True)
    assert len(list(page)) == 9


def test_uploads_past_the_quota_are_refused_and_not_written(server):
    kept = [upload(server, 10 * MIB).json()["id"] for _ in range(3)]

    assert refusal(upload(server, 1)) == (400, "agents.upload_quota_exceeded")
    assert sorted(path.name for path in (server.state_dir / "files").iterdir()) == kept
