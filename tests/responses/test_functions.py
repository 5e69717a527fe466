import json

import pytest

from tests.responses.traces import (
    LOOKUP,
    await_gone,
    calls,
    open_homes,
    rebuilt,
    refused,
    result,
    word,
)
from tests.support.model import Function, Say, Together
from tests.support.server import eventually


@pytest.fixture
def ask(full_server):
    def ask(input, **request):
        request = {"model": "scripted", "tools": [LOOKUP]} | request
        return full_server.client.responses.create(input=input, **request)

    return ask


def test_a_result_continues_the_same_turn(ask, model, cli):
    found = word()
    prompt = model.script(Say("Looking."), Function("lookup", {"id": 7}), Say("Found."))

    first = ask(prompt, extra_body={"adapter": cli})
    [call] = calls(first)
    second = ask([result(call, found)], previous_response_id=first.id)

    assert (first.status, first.output_text) == ("completed", "Looking.")
    assert (call.name, json.loads(call.arguments)) == ("lookup", {"id": 7})
    assert (second.output_text, len(second.output), rebuilt(second)) == ("Found.", 1, False)
    assert found in model.requests(prompt)[1].result
    assert sum(each.usage.total_tokens for each in (first, second) if each.usage) == 220


def test_parallel_calls_all_get_their_results(ask, model):
    both = Together(Function("lookup", {"id": 1}), Function("lookup", {"id": 2}))
    prompt = model.script(both, Say("Both."))

    response = ask(prompt)
    while calls(response):
        results = [result(call, f"got {call.arguments}") for call in calls(response)]
        response = ask(results, previous_response_id=response.id)

    assert response.output_text == "Both."
    first, second = model.requests(prompt)[-1].results.values()
    assert ('got {"id":1}' in first, 'got {"id":2}' in second) == (True, True)


def test_a_call_streams_its_arguments(full_server, model):
    prompt = model.script(Function("lookup", {"id": 7}))

    with full_server.client.responses.stream(model="codex", input=prompt, tools=[LOOKUP]) as stream:
        events = {event.type.removeprefix("response."): event for event in stream}

    assert events["function_call_arguments.delta"].snapshot == '{"id":7}'
    assert events["function_call_arguments.done"].arguments == '{"id":7}'
    assert calls(events["completed"].response)[0].call_id == events["output_item.done"].item.call_id


def test_a_wrong_answer_is_refused_and_the_call_still_waits(ask, model):
    first = ask(model.script(Function("lookup"), Say("Found.")))
    answer = result(calls(first)[0], "x")

    with refused(400, "agents.missing_function_output", "input"):
        ask("Never mind.", previous_response_id=first.id)
    with refused(400, "agents.unknown_call", "input[0].call_id"):
        ask([answer | {"call_id": "call_other"}], previous_response_id=first.id)
    with refused(400, "agents.unknown_call", "input[1].call_id"):
        ask([answer, answer], previous_response_id=first.id)

    second = ask([answer], previous_response_id=first.id, tools=None)
    assert (second.output_text, second.tools) == ("Found.", first.tools)


def test_a_result_can_come_with_a_message_and_new_instructions(ask, model):
    found, instructions, more = word(), word(), model.script(Say("ok"))
    first = ask(model.script(Function("lookup")))
    input = [result(calls(first)[0], found), {"role": "user", "content": more}]

    second = ask(input, previous_response_id=first.id, instructions=instructions)

    [request] = model.requests(more)
    assert (request.result, instructions in request.instructions) == (found, True)
    assert (second.output_text, rebuilt(second)) == ("ok", True)


def test_a_handoff_inherits_no_setting(ask, model):
    instructions, found = word(), word()
    first = ask(model.script(Function("lookup")), instructions=instructions)

    second = ask([result(*calls(first), found)], previous_response_id=first.id, tools=[])

    [request] = [each for each in model.requests() if found in each.text]
    assert (second.instructions, instructions in request.text) == (None, False)


def test_tools_can_change_between_turns(ask, model):
    first = ask("Hi.", tools=[])

    second = ask(model.script(Function("lookup")), previous_response_id=first.id)

    assert [call.name for call in calls(second)] == ["lookup"]


def test_a_history_that_was_edited_is_told_as_edited(ask, model):
    original, edited, found = word(), word(), word()
    first = ask(model.script(Function("lookup"), text=original))

    second = ask([{"role": "user", "content": edited}, *first.output, result(*calls(first), found)])

    [request] = [each for each in model.requests() if edited in each.text]
    assert (original in request.text, request.result, rebuilt(second)) == (False, found, True)


def test_an_unstored_loop_runs_in_one_cli_and_leaves_nothing(full_server, ask, model):
    private = word()
    prompt = model.script(Function("lookup"), Say("And."), Function("lookup"), Say("End."))
    history = [{"role": "user", "content": f"{private} {prompt}"}]

    while calls(response := ask(history, store=False)):
        history += [*response.output, result(calls(response)[0], "x")]

    assert (response.output_text, rebuilt(response)) == ("End.", False)
    await_gone(full_server, private)


def test_a_result_is_welcome_after_the_cli_has_gone(serve, model):
    server = serve(ABX_AGENTS_FEATURES="function_tools", ABX_AGENTS_IDLE_TIMEOUT=0.5)
    responses, private, found = server.client.responses, word(), word()
    request = {"model": "scripted", "tools": [LOOKUP]}
    stored = responses.create(**request, input=model.script(Function("lookup")))
    responses.create(**request, input=model.script(Function("lookup"), text=private), store=False)

    eventually(lambda: not open_homes(server), "the waiting CLIs to stop")
    await_gone(server, private)
    server.restart()
    second = responses.create(
        **request, input=[result(*calls(stored), found)], previous_response_id=stored.id
    )

    assert second.status == "completed"
    assert [each for each in model.requests() if found in each.text]


def test_deleting_a_response_that_waits_removes_its_call(full_server, ask, model):
    text = word()
    first = ask("One.")
    second = ask(model.script(Function("lookup", {"note": text})), previous_response_id=first.id)
    assert text in calls(second)[0].arguments

    full_server.client.responses.delete(second.id)

    await_gone(full_server, text)
