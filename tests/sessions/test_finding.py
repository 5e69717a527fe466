"""This server's own ways to find sessions and to see how they are doing."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.model import Fail, Function, Gate, Run, Say, Tokens
from tests.support.owners import TWO_OWNERS
from tests.support.server import MODEL_KEY
from tests.support.sessions import CANCEL, Session
from tests.upgrade import released

LIST = "/v1/agents/sessions"
LOOK_UP = {
    "type": "function",
    "name": "look_up",
    "description": "",
    "parameters": {"type": "object"},
}


@pytest.fixture(scope="module")
def tenants(serve_module):
    return serve_module(**TWO_OWNERS, ABX_AGENTS_FEATURES="function_tools", ABX_SERVER_TOKEN="own")


def found(http, **params):
    return [each["id"] for each in http.get(LIST, params=params).json()["data"]]


def test_each_activity_is_found_and_counted_for_its_owner_alone(tenants, model):
    client, http = tenants.client_for(TWO_OWNERS["ONE"]), tenants.http_for(TWO_OWNERS["ONE"])
    failed, running = Session(tenants, client=client), Session(tenants, client=client)
    waiting = Session(tenants, client=client, agent={"tools": [LOOK_UP]})
    failed.send(model.script(Fail(400), text="Convert the exports"))
    running.send(model.script(gate := Gate(), Tokens(700, 30), Say("Done.")), "Then this")
    waiting.send(model.script(Function("look_up")))
    failed.events(), waiting.until("requires_action"), gate.wait()

    by_activity = [found(http, activity=each) for each in ("failed", "running", "waiting", "idle")]
    assert by_activity == [[failed.id], [running.id], [waiting.id], []]
    assert found(http, query="exp conv", activity="failed") == [failed.id]
    assert found(http, query="exp conv", activity="idle") == []
    assert failed.get().x_agent_sandbox["last_failure"] == "invalid_request"
    overview = http.get("/v1/agents/overview").json()
    assert overview["turns"] == {"in_progress": 1, "queued": 1, "waiting": 1}
    assert overview["failures"] == [{"code": "invalid_request", "count": 1}]

    stranger = tenants.http_for(TWO_OWNERS["TWO"])
    assert found(stranger, activity="failed") == found(stranger, query="convert") == []
    theirs = stranger.get("/v1/agents/overview").json()
    assert (theirs["failures"], set(theirs["turns"].values())) == ([], {0})

    gate.open(), running.events(), failed.ask("Again")
    assert found(http, activity="idle") == [running.id, failed.id]
    assert failed.get().x_agent_sandbox["title"].startswith("Convert the exports")
    days = http.get("/v1/agents/overview?interval=day&count=2&utc_offset=60").json()["intervals"]
    assert [day["start"] % 86400 for day in days] == [23 * 3600] * 2
    sums = [sum(day[name] for day in days) for name in ("completed", "failed", "input_tokens")]
    assert sums == [3, 1, 900]


def test_a_search_follows_metadata_and_deletion_and_is_paged(tenants):
    def labelled(**metadata):
        return Session(tenants, metadata=metadata, environment={"type": "none"})

    http = tenants.http
    cafe, tokyo = labelled(note="Le Café déjà vu", team="a"), labelled(note="東京タワー cafeteria")
    third = labelled(note="CAFE_racer", team="a")

    assert found(http, query="cafe") == [third.id, tokyo.id, cafe.id]
    assert found(http, query="cafe", limit=1, after=third.id) == [tokyo.id]
    assert found(http, query="cafe", order="asc", after=cafe.id) == [tokyo.id, third.id]
    assert found(http, query="cafe", **{"metadata[team]": "a"}) == [third.id, cafe.id]
    assert (found(http, query="DEJA, caf"), found(http, query="東京")) == ([cafe.id], [tokyo.id])
    assert found(http, query="afe") == found(http, query='"*') == []
    assert http.get(LIST, params={"query": "cafe", "after": "x"}).status_code == 400

    cafe.api.update(cafe.id, metadata={"note": "tea"})
    third.api.delete(third.id)
    assert (found(http, query="cafe"), found(http, query="tea")) == ([tokyo.id], [cafe.id])


def test_the_index_that_outlasts_a_deletion_cannot_spell_a_word_out(tenants):
    def indexed(word):
        id = Session(tenants, metadata={"note": word}, environment={"type": "none"}).id
        [terms] = tenants.column(f"SELECT terms FROM search_terms WHERE session_id = '{id}'")
        return id, set(terms.split())

    (secret, its_terms), (other, other_terms) = indexed("hunter2secret"), indexed("hunchback")

    assert its_terms == other_terms
    assert found(tenants.http, query="hunt") == [secret]
    assert found(tenants.http, query="hunc", limit=1, order="asc") == [other]
    assert found(tenants.http, query="hu h") == [other, secret]


@pytest.fixture(scope="module")
def noted(tenants):
    return Session(tenants, environment={"type": "none"})


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(text=st.text(st.characters(codec="utf-8"), max_size=30))
def test_a_session_is_found_by_any_text_that_it_has(tenants, noted, text):
    noted.api.update(noted.id, metadata={"note": f"note {text}"})

    assert found(tenants.http, query=f"note {text}") == [noted.id]


def test_a_message_behind_a_turn_is_listed_until_it_is_an_item(server, model):
    session = Session(server)
    session.send(model.script(gate := Gate(), Say("Done.")), f"Use {MODEL_KEY}", "Third")
    gate.wait()

    second, third = server.http.get(f"{session.path}/inputs?order=asc").json()["data"]
    assert MODEL_KEY not in second["content"][0]["text"]
    assert third["content"] == [{"type": "input_text", "text": "Third"}]
    assert server.http.get(f"{session.path}/inputs?after={third['id']}").json()["data"] == [second]

    session.send(CANCEL)
    assert [turn.id for turn in session.turns()[1:]] == [second["turn_id"], third["turn_id"]]
    assert server.http.get(f"{session.path}/inputs").json()["data"] == []
    gate.open()


def test_a_stream_from_the_position_has_the_open_item_whole_and_no_more(server, model):
    session = Session(server)
    session.send(model.script(Run("sleep 0.3"), Say("one\n", gate := Gate(), "two")))
    session.until("turn.output_text.delta")

    position = server.http.get(f"{session.path}/position").json()
    gate.open()

    events = session.events(position["replay_after"])
    assert (events[0].item.type, events[0].item.status) == ("message", "in_progress")
    assert "".join(getattr(event, "delta", "") for event in events) == "one\ntwo"
    position = server.http.get(f"{session.path}/position").json()
    assert position["replay_after"] == position["last_event"] == len(session.events())

    [timeline] = server.http.get(f"{session.path}/timeline").json()["data"]
    [span], turn = timeline["spans"], timeline["turn"]
    assert span["kind"] == "command" and "sleep 0.3" in span["label"]
    assert timeline["seconds"]["command"] == span["seconds"] >= 0.1
    whole = turn["completed_at"] - turn["created_at"]
    assert sum(timeline["seconds"].values()) == pytest.approx(whole, abs=1)


@pytest.mark.sqlite_only
def test_sessions_and_turns_from_0_1_0_are_found_and_counted(serve):
    server = serve(start=False)
    released.unpack(server)
    http = server.start().http

    titled = [s for s in http.get(LIST).json()["data"] if "title" in s["x_agent_sandbox"]]
    assert titled
    for session in titled:
        assert session["id"] in found(http, query=session["x_agent_sandbox"]["title"], limit=100)
    activities = "running", "waiting", "failed", "idle"
    sorted_by = [id for each in activities for id in found(http, activity=each, limit=100)]
    assert set(sorted_by) == set(found(http, limit=100))
    assert server.column("SELECT standing FROM turns WHERE input_tokens > 0 AND ended_second > 0")


def test_only_the_operator_reads_the_doctor_s_findings(tenants):
    refused = tenants.http_for(TWO_OWNERS["ONE"]).get("/doctor")
    assert (refused.status_code, refused.json()["error"]["code"]) == (403, "missing_scope")

    findings = tenants.http.get("/doctor").json()["findings"]
    assert {"subject": "State", "text": str(tenants.state_dir), "level": "ok"} in findings
    assert MODEL_KEY not in str(findings)
