import openai
import pytest

from tests.support.model import Function, Gate, Say, Together
from tests.support.server import EVERYTHING
from tests.support.sessions import CANCEL, Session, both_clis, name

AGENT = {
    "tools": [
        {
            "type": "function",
            "name": "lookup",
            "description": "Find a price.",
            "parameters": {"type": "object", "properties": {"id": {"type": "integer"}}},
        }
    ]
}


def waiting(server, model, cli="codex"):
    """A session whose turn awaits one call, that call's result, and the prompt."""
    prompt = model.script(Function("lookup", {"id": 7}), Say("It is 42."))
    session = Session(server, cli, agent=AGENT, input=prompt)
    [call] = session.until("requires_action").session.required_actions
    assert (call.name, call.arguments) == ("lookup", {"id": 7})
    result = {
        "type": "agent.session.input.tool_result",
        "turn_id": call.turn_id,
        "call_id": call.call_id,
        "success": True,
        "output": "forty-two",
    }
    return session, result, prompt


@both_clis
def test_the_sdk_answers_parallel_calls_within_one_turn(full_server, model, cli):
    calls = Together(Function("lookup", {"id": 1}), Function("lookup", {"id": 2}))
    session, prompt = Session(full_server, cli, agent=AGENT), model.script(calls, Say("both"))

    answer = session.ask(prompt, tool_handlers={"lookup": lambda args: f"price-{args['id']}"})

    assert answer == "both"
    assert all(f"price-{n}" in model.requests(prompt)[-1].text for n in (1, 2))
    assert len(session.turns()) == 1


def test_a_30_digit_integer_in_a_schema_stays_exact(full_server, model):
    most = 123456789012345678901234567891
    schema = {"type": "object", "properties": {"id": {"type": "integer", "maximum": most}}}
    agents = full_server.client.beta.agents
    saved = agents.create(model="codex", tools=[AGENT["tools"][0] | {"parameters": schema}])
    session, prompt = Session(full_server, agent_id=saved.id), model.script(Say("Seen."))

    session.ask(prompt)

    assert agents.retrieve(saved.id).tools[0].parameters == schema
    assert session.get().agent.tools[0].parameters == schema
    [offered] = [tool for _, name, tool in model.requests(prompt)[0].offered if "lookup" in name]
    assert f'"maximum": {most}' in offered["parameters"]["properties"]["id"]["description"]


def test_a_call_is_answered_once(full_server, model):
    session, result, prompt = waiting(full_server, model)
    assert [turn.status for turn in session.api.turns.list(session.id)] == ["waiting"]

    session.send(result | {"success": False, "output": None, "error": "no such id"})
    with pytest.raises(openai.BadRequestError, match="No such call"):
        session.send(result)

    assert [turn.status for turn in session.turns()] == ["completed"]
    assert "no such id" in model.requests(prompt)[-1].result
    assert [(item.type, item.status) for item in session.items()[1:3]] == [
        ("function_call", "completed"),
        ("function_call_output", "failed"),
    ]


def test_a_waiting_turn_can_be_cancelled(full_server, model):
    session, result, _ = waiting(full_server, model)

    session.send(CANCEL)

    assert session.get().required_actions == []
    with pytest.raises(openai.BadRequestError):
        session.send(result)
    assert session.ask(model.script(Say("on we go"))) == "on we go"
    assert [turn.status for turn in session.turns()] == ["cancelled", "completed"]


def test_waiting_holds_no_slot_or_process_and_outlasts_the_deadline(serve, model):
    limits = {"ABX_AGENTS_MAX_PROCESSES": 1, "ABX_AGENTS_TURN_TIMEOUT": 5}
    server = serve(**EVERYTHING, **limits)
    session, result, _ = waiting(server, model)

    [overdue] = Session(server, input=model.script(Gate())).turns()
    session.send(result)

    assert overdue.error.code == "request_timeout"
    assert [turn.status for turn in session.turns()] == ["completed"]


@both_clis
def test_a_result_after_a_restart_continues_the_same_turn(serve, model, cli):
    server = serve(**EVERYTHING)
    session, result, prompt = waiting(server, model, cli)
    server.kill()
    server.start()
    assert session.get().status == "requires_action"

    follow_up = model.script(Say("Found it."))
    session.send(result | {"output": follow_up})

    assert [turn.status for turn in session.turns()] == ["completed"]
    assert session.dialogue()[-1] == "Found it."
    assert prompt in model.requests(follow_up)[0].text
    assert "error" not in map(name, session.events())
