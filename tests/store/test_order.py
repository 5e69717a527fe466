"""Order within a session rests on its counters, and not on the clock."""

from tests.support.model import Say
from tests.support.sessions import Session

AN_HOUR_AHEAD = """
import time
_time_ns = time.time_ns
time.time_ns = lambda: _time_ns() + 3600 * 10**9
"""


def test_turns_items_and_responses_stay_in_order_when_the_clock_is_set_back(serve, model, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(AN_HOUR_AHEAD)
    server = serve(PYTHONPATH=tmp_path)
    responses, session = server.client.responses, Session(server)
    session.ask(model.script(Say("before")))
    first = responses.create(model="codex", input=model.script(Say("before")))

    server.restart(PYTHONPATH=None)
    assert Session(server).id < session.id, "The clock was not set back."
    session.ask(model.script(Say("after")))
    second = responses.create(input="Go on.", previous_response_id=first.id)

    assert session.dialogue()[1::2] == ["before", "after"]
    assert [item.turn_id for item in session.items()][::2] == [turn.id for turn in session.turns()]
    assert responses.create(input="And on.", previous_response_id=second.id).status == "completed"
    stale = server.http.post("/v1/responses", json={"input": "x", "previous_response_id": first.id})
    assert stale.json()["error"]["code"] == "agents.previous_response_not_latest"
