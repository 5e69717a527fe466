import pytest

from tests.support.model import Gate, Say
from tests.support.sessions import Session, name


@pytest.fixture(scope="module")
def past(server, model):
    session = Session(server)
    session.ask(model.script(Say("one")))
    session.ask(model.script(Say("two")))
    return session


def test_a_stream_starts_from_now_and_closes_when_the_session_is_idle_again(server, model):
    session = Session(server)
    session.ask(model.script(Say("old")))
    stream = session.api.events.stream(session.id)

    session.send(model.script(Say("new")))

    events = list(stream)
    assert (name(events[0]), name(events[-1])) == ("turn.created", "idle")
    assert [event.text for event in events if name(event) == "turn.output_text.done"] == ["new"]


def test_a_replay_passes_earlier_idles_and_numbers_events_without_gaps(past):
    events = past.events()

    assert [name(event) for event in events].count("idle") == 2
    assert [event.event_id for event in events] == [f"evt_{n + 1}" for n in range(len(events))]


def test_a_reader_resumes_at_any_event_with_no_gap_or_repeat(past):
    events = past.events()

    for seen, event in enumerate(events[:-1], 1):
        assert past.events(event.event_id) == events[seen:]


def test_last_event_id_outranks_the_url_that_a_browser_repeats(past):
    last = len(past.events())

    reply = past.server.http.get(
        f"{past.path}/events?after=0", headers={"Last-Event-ID": str(last - 1)}
    )

    assert [line for line in reply.text.splitlines() if line.startswith("id:")] == [f"id: {last}"]


def test_a_cursor_past_the_end_is_refused(past):
    error = past.server.http.get(f"{past.path}/events?after=9999").json()["error"]

    assert (error["code"], error["param"]) == ("agents.invalid_cursor", "after")


def test_a_stalled_reader_holds_nobody_up_and_misses_nothing(serve_standin):
    server = serve_standin(checked=False)
    session = Session(server)
    stalled = session.stream()
    sizes = " ".join(["size=100000"] * 200)

    answer = session.ask(f"deltas=50000 {sizes}")

    assert answer.startswith("".join(f"{n} " for n in range(50_000)))
    assert "".join(e.delta for e in stalled if name(e) == "turn.output_text.delta") == answer


def test_an_event_between_deltas_leaves_no_gap_and_a_replay_equals_the_stream(server, model):
    session, gates, live = Session(server), [Gate(), Gate(), Gate()], []
    session.send(model.script(Say("one ", gates[0], "two ", gates[1], "three ", gates[2], "four ")))

    for event in session.stream():
        live.append(event)
        if name(event) == "turn.output_text.delta" and gates:
            if len(gates) == 2:
                session.send(model.script(Say("next")))
            gates.pop(0).open()

    assert [event.event_id for event in live] == [f"evt_{n + 1}" for n in range(len(live))]
    assert live == session.events()
    deltas = [event.delta for event in live if name(event) == "turn.output_text.delta"]
    assert "".join(deltas) == "one two three four next"
