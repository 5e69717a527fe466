"""Responses, conversations, sockets and chats, whose requests go to different servers."""

import json
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.responses.test_socket import connect
from tests.responses.traces import (
    LOOKUP,
    await_gone,
    calls,
    files_holding,
    rebuilt,
    refused,
    result,
    word,
)
from tests.support.model import Function, Gate, Run, Say
from tests.support.server import eventually


@pytest.fixture
def one(cluster):
    return cluster[0].client_for(None, strict=False).responses


@pytest.fixture
def other(cluster):
    return cluster[1].client_for(None, strict=False).responses


def post(server, request, **headers):
    """A request whose client leaves when the block ends."""
    attempt = HTTPConnection("127.0.0.1", server.port)
    headers["Content-Type"] = "application/json"
    attempt.request("POST", "/v1/responses", json.dumps(request), headers)
    return closing(attempt)


def test_a_chain_with_a_function_goes_back_and_forth(one, other, model):
    found, prompt = word(), model.script(Function("lookup"), Say("Found."))
    request = {"model": "codex", "tools": [LOOKUP]}
    first = one.create(**request, input="Hello.")

    asked = other.create(**request, input=prompt, previous_response_id=first.id)
    output = [result(*calls(asked), found)]
    last = other.create(**request, input=output, previous_response_id=asked.id)

    assert (last.output_text, rebuilt(asked), rebuilt(last)) == ("Found.", False, False)
    assert found in model.requests(prompt)[-1].text
    assert one.retrieve(last.id) == last


def test_a_background_response_is_followed_and_cancelled_elsewhere(one, other, model):
    gate = Gate()
    id = one.create(model="codex", input=model.script(Say("So", gate)), background=True).id
    gate.wait()

    with other.retrieve(id, stream=True, starting_after=1) as stream:
        assert next(event for event in stream if event.type.endswith("delta")).delta == "So"
        assert other.cancel(id).status == "cancelled"
        assert list(stream)[-1].response.status == "cancelled"
    gate.open()


def test_steering_joins_a_turn_that_runs_on_another_server(cluster, one, model):
    gate, correction = Gate(), model.script(Say("Corrected."))
    prompt, warm = model.script(gate, Run("true")), one.create(model="codex", input="Hello.")
    with connect(cluster[1]) as socket:
        socket.create(model="codex", input=prompt, previous_response_id=warm.id)
        id = socket.until("created").response.id
        gate.wait()
        socket.steer(previous_response_id=id, input=correction)
        socket.until("steer.accepted")
        eventually(lambda: cluster[0].column("SELECT id FROM inputs WHERE turn_id IS NULL"))
        gate.open()
        first, second = socket.until("incomplete").response, socket.until("completed").response

    assert first.incomplete_details.reason == "steered"
    assert (second.previous_response_id, second.output_text) == (id, "Corrected.")


def test_an_unstored_response_is_answered_elsewhere_and_then_gone(cluster, one, other, model):
    private, request = word(), {"model": "codex", "tools": [LOOKUP], "store": False}
    prompt = model.script(Function("lookup"), Say("Found."), text=private)
    history = [{"role": "user", "content": prompt}]
    asked = one.create(**request, input=history)

    last = other.create(**request, input=[*history, *asked.output, result(*calls(asked), "7")])

    assert (last.output_text, rebuilt(last)) == ("Found.", False)
    await_gone(cluster[0], private)


def test_a_socket_keeps_its_unstored_chain_whatever_another_server_does(cluster, other, model):
    gate, private = Gate(), word()
    with connect(cluster[0]) as socket:
        socket.create(model="codex", input=model.script(gate, text=private), store=False)
        id = socket.until("created").response.id
        gate.wait()
        with other.retrieve(id, stream=True) as stream:
            gate.open()
            assert list(stream)[-1].type == "response.completed"
        socket.until("completed")
        socket.create(model="codex", input="Again.", previous_response_id=id, store=False)
        assert not rebuilt(socket.until("completed").response)
        assert files_holding(cluster[0], private)

    await_gone(cluster[0], private)


def test_a_chat_goes_on_in_its_cli_through_another_server(cluster):
    first, second = (server.client.chat.completions for server in cluster)
    messages = [{"role": "user", "content": word()}]
    reply = first.create(model="codex", messages=messages).choices[0].message

    again = [*messages, reply, {"role": "user", "content": "Again."}]

    assert not rebuilt(second.create(model="codex", messages=again))


def test_a_retry_with_the_same_key_keeps_its_first_try_alive(cluster, other, model):
    gate, key = Gate(), {"Idempotency-Key": word()}
    prompt = model.script(gate, Say("Once."))
    request = {"model": "codex", "input": prompt, "stream": True}
    with post(cluster[0], request, **key):
        gate.wait()

    with other.create(**request, extra_headers=key) as stream:
        query = f"SELECT attendant FROM responses WHERE id = '{next(stream).response.id}'"
        first_server = cluster[0].column(query)
        eventually(lambda: cluster[0].column(query) != first_server, "its patience to end")
        gate.open()
        assert list(stream)[-1].response.output_text == "Once."
    assert len(model.requests(prompt)) == 1


def test_a_conversation_is_locked_only_while_its_client_stays(cluster, other, model):
    gate, conversation = Gate(), cluster[0].client.conversations.create()
    request = {"model": "codex", "conversation": conversation.id}
    with post(cluster[0], request | {"input": model.script(gate)}):
        gate.wait()
        with refused(400, "agents.conversation_locked", "conversation"):
            other.create(**request, input="Too early.")

    assert other.create(**request, input=model.script(Say("Retried."))).output_text == "Retried."
    gate.open()


def test_a_deleted_response_leaves_the_cli_of_another_server(cluster, one, other):
    response = one.create(model="codex", input=(private := word()))

    other.delete(response.id)

    assert not files_holding(cluster[0], private)
