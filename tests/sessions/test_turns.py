from itertools import groupby

import openai
import pytest

from tests.support.model import Fail, Gate, NoUsage, Run, Say, Think, Tokens, Write
from tests.support.server import MODEL_KEY
from tests.support.sessions import CANCEL, HOSTED, Session, both_clis, message, name


@both_clis
def test_a_streamed_turn_runs_a_command_and_writes_a_file(server, model, cli):
    prompt = model.script(Think("hm"), Run("env"), Write("a.txt", "hi\n"), Say("do", "ne"))
    sessions = server.client.beta.agents.sessions
    events = list(
        sessions.create(agent={"model": cli}, environment=HOSTED, input=prompt, stream=True)
    )

    session = events[-1].session
    done = [event.item for event in events if name(event) == "turn.item.done"]
    assert [item.type for item in done] == [
        "reasoning",
        "command_execution",
        "function_call",
        "message",
    ]
    assert done[1].exit_code == 0
    assert "PATH=" in done[1].output
    assert MODEL_KEY not in model.requests(prompt)[-1].text
    output = [event.delta for event in events if event.type.startswith("agent.output.")]
    assert "".join(output) == done[1].output
    assert (done[3].content[0].text, done[3].phase) == ("done", "final_answer")
    [artifact] = sessions.artifacts.list(session.id)
    assert sessions.artifacts.content(artifact.id, session_id=session.id).text == "hi\n"
    _, *listed = sessions.items.list(session.id, order="asc")
    assert [item.to_dict() for item in listed] == [item.to_dict() for item in done]
    assert session.usage == events[-2].turn.usage


@both_clis
def test_events_come_in_the_official_order_while_the_model_writes(server, model, cli):
    gate = Gate()
    session = Session(server, cli, input=model.script(Say("early", gate, " late")))

    assert session.until("turn.output_text.delta").delta == "early"
    gate.open()

    assert [key for key, _ in groupby(map(name, session.events()))] == [
        "created",
        "turn.created",
        "turn.item.added",
        "in_progress",
        "turn.in_progress",
        "turn.item.added",
        "turn.content_part.added",
        "turn.output_text.delta",
        "turn.output_text.done",
        "turn.content_part.done",
        "turn.item.done",
        "turn.completed",
        "idle",
    ]


def test_a_plain_string_is_input_and_is_answered_with_an_empty_202(server, model):
    session = Session(server)
    event = {"type": "agent.session.input.message", "input": model.script(Say("hello"))}

    reply = server.http.post(f"{session.path}/events", json={"events": [event]})

    assert (reply.status_code, reply.content) == (202, b"")
    assert [turn.status for turn in session.turns()] == ["completed"]


def test_input_during_a_turn_is_queued_and_marked(server, model):
    gate = Gate()
    prompts = [model.script(gate, Say("1")), model.script(Say("2")), model.script(Say("3"))]
    session = Session(server, input=prompts[0])
    gate.wait()

    session.send(*prompts[1:])
    waiting = session.api.turns.list(session.id, order="asc")
    assert [turn.status for turn in waiting] == ["in_progress", "queued", "queued"]
    gate.open()

    marks = [turn.x_agent_sandbox["differences"] for turn in session.turns()]
    assert ["queued_not_steered" in mark for mark in marks] == [False, True, True]
    assert session.dialogue() == [prompts[0], "1", prompts[1], "2", prompts[2], "3"]
    assert [name(event) for event in session.events()].count("idle") == 1


def test_usage_is_per_turn_and_null_when_none_is_reported(server, model):
    session = Session(server)
    session.ask(model.script(Tokens(50, 5, cached=20, reasoning=2), Say("a")))
    session.ask(model.script(NoUsage(), Say("b")))
    session.ask(model.script(Tokens(70, 7), Say("c")))

    first, second, third = (turn.usage for turn in session.turns())
    assert (first.total_tokens, second, third.total_tokens) == (55, None, 77)
    assert first.input_tokens_details.cached_tokens == 20
    assert first.output_tokens_details.reasoning_tokens == 2
    assert session.get().usage.total_tokens == 132


def test_an_idempotency_key_runs_its_input_once(server, model):
    session, prompt = Session(server), model.script(Say("once"))
    session.send(prompt, idempotency_key="k")
    session.send(prompt, idempotency_key="k")

    with pytest.raises(openai.ConflictError) as refusal:
        session.send("other", idempotency_key="k")

    assert refusal.value.code == "idempotency.mismatch"
    assert refusal.value.response.headers["x-should-retry"] == "false"
    assert len(session.turns()) == 1


@both_clis
def test_cancel_keeps_what_was_said_and_the_session_goes_on(server, model, cli):
    gate = Gate()
    first, second = model.script(Say("so far", gate, "never")), model.script(Say("next"))
    session = Session(server, cli, input=first)
    session.until("turn.output_text.delta")

    session.send(second, CANCEL)

    assert [turn.status for turn in session.turns()] == ["cancelled", "completed"]
    cut = session.items()[1]
    assert (cut.status, cut.content[0].text) == ("incomplete", "so far")
    assert first in model.requests(second)[0].text
    gate.open()


def test_a_turn_can_be_cancelled_before_it_starts(server, model):
    session, prompt = Session(server), model.script(Say("never"))

    session.send(CANCEL, prompt, CANCEL)

    assert [(turn.status, turn.started_at) for turn in session.turns()] == [("cancelled", None)]
    assert model.requests(prompt) == []


def test_a_failed_turn_returns_the_session_to_idle(server, model):
    session = Session(server, input=model.script(Fail(401)))

    error, failed, idle = session.events()[-3:]

    assert (error.type, name(failed), name(idle)) == ("error", "turn.failed", "idle")
    assert error.error.code == failed.turn.error.code == "authentication_error"
    assert session.ask(model.script(Say("better"))) == "better"


def test_a_turn_past_its_deadline_fails(serve_standin):
    session = Session(serve_standin(ABX_AGENTS_TURN_TIMEOUT=1), input="deltas=1 hang")

    [turn] = session.turns()

    assert turn.error.code == "request_timeout"
    assert "ABX_AGENTS_TURN_TIMEOUT" in turn.error.message


def test_turns_beyond_the_limit_wait_for_a_slot(serve_standin):
    server = serve_standin(ABX_AGENTS_MAX_TURNS=1)
    holder = Session(server, input="deltas=1 hang")
    holder.until("turn.output_text.delta")
    waiter = Session(server, input="go")

    assert [turn.status for turn in waiter.api.turns.list(waiter.id)] == ["queued"]
    holder.send(CANCEL)
    assert [turn.status for turn in waiter.turns()] == ["completed"]


def test_limits_on_queued_input_and_on_output_are_named(serve_standin):
    server = serve_standin(ABX_AGENTS_MAX_QUEUED_INPUTS=2, ABX_AGENTS_MAX_OUTPUT_BYTES=10_000)
    session = Session(server)

    with pytest.raises(openai.RateLimitError, match="ABX_AGENTS_MAX_QUEUED_INPUTS"):
        session.send(*[message("a")] * 3)
    session.send("size=10001", "size=9000")

    too_long, fitting = session.turns()
    assert "ABX_AGENTS_MAX_OUTPUT_BYTES" in too_long.error.message
    assert fitting.status == "completed"
