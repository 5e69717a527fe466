"""The official Node SDK against the real server."""

import pytest

from tests.clients.node import CLIENTS, output_of
from tests.support.model import Function, Run, Say


@pytest.fixture
def use(full_server):
    env = {"OPENAI_BASE_URL": f"{full_server.url}/v1", "OPENAI_API_KEY": "unused"}
    return lambda *args: output_of(CLIENTS / "sdk.js", *args, **env)


def test_it_streams_a_session_turn(use, model):
    lines = use("session", model.script(Run("expr 6 + 36"), Say("It is", " 42."))).splitlines()

    assert lines[:2] == ["$ expr 6 + 36", "42"]
    assert "".join(lines[2:]) == "It is 42."


def test_it_answers_a_function_call(use, model):
    prompt = model.script(Function("weather", {"city": "Oslo"}), Say("No coat today."))

    assert use("function", prompt) == "No coat today.\n"
    assert "Sunny in Oslo." in model.requests(prompt)[-1].result


def test_it_streams_a_response_and_reads_it_back(use, model):
    assert use("response", model.script(Say("Hello, ", "Node."))) == "completed: Hello, Node.\n"
