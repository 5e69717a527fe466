import pytest

from tests.adapters.agents import answers, deltas, start
from tests.support import standin
from tests.support.model import Cut, Fail, Say
from tests.support.server import PINNED_CLIS, SYSTEM_PATH
from tests.support.sessions import Session, both_clis, name

MIB = 1024 * 1024


@pytest.fixture(scope="module")
def faulty(serve_module, tmp_path_factory):
    path = f"{standin.install(tmp_path_factory.mktemp('bin'))}:{PINNED_CLIS}:{SYSTEM_PATH}"
    return serve_module(PATH=path, ABX_AGENTS_MAX_LINE_BYTES=3 * MIB)


@both_clis
def test_a_model_failure_is_named_and_the_cli_does_not_retry_it(server, model, cli):
    session = start(server, cli)
    for failure, code in [
        (Fail(401), "authentication_error"),
        (Fail(429, code="insufficient_quota"), "usage_limit_exceeded"),
        (Fail(404, code="model_not_found"), "resource_not_found"),
    ]:
        prompt = model.script(failure)
        session.send(prompt)
        assert session.turns()[-1].error.code == code
        assert len(model.requests(prompt)) == 1

    quote = "[API Error: 401 Incorrect API key provided]"
    assert session.ask(model.script(Say(quote))) == quote


@pytest.mark.parametrize(
    ("cli", "attempts"),
    [
        ("codex", [Say("One ", Cut()), Say("One ", "two ", Cut(True)), Say("One t", "wo three.")]),
        ("qwen-code", [Say("One ", Cut()), Say("two ", Cut(True)), Say("three.")]),  # it continues
    ],
)
def test_a_stream_that_is_cut_twice_gives_its_text_once(server, model, cli, attempts):
    session = start(server, cli)
    session.send(model.script(*attempts))

    assert [turn.status for turn in session.turns()] == ["completed"]
    assert answers(session) == [("One two three.", "final_answer")]
    assert deltas(session) == "One two three."
    assert "error" not in map(name, session.events())


def test_a_retry_that_says_something_else_leaves_the_first_attempt_incomplete(server, model):
    session = start(server, "codex")
    assert session.ask(model.script(Say("I think ", Cut()), Say("I ", "know."))) == "I know."
    assert answers(session) == [("I think ", "incomplete"), ("I know.", "final_answer")]


@pytest.mark.parametrize(
    ("prompt", "answer"),
    [
        (f"huge={2 * MIB}", "x" * 2 * MIB),
        ("deltas=2 unterminated", "0 1 "),
        ("garbage deltas=1 garbage", "0 "),
        ("surrogate", "half \ufffd"),
        ("deltas=1 reconnect deltas=2 reconnect deltas=3", "0 1 2 "),
    ],
    ids=lambda value: value[:20],
)
def test_awkward_output_arrives_whole(faulty, prompt, answer):
    session = Session(faulty)
    assert session.ask(prompt) == answer
    assert deltas(session) == answer


@pytest.mark.parametrize(
    ("prompt", "cause"),
    [
        (f"huge={4 * MIB}", "ABX_AGENTS_MAX_LINE_BYTES"),
        ("deltas=1 orphan die", "exited with status 3"),
        ("fail", "The stand-in failed."),
    ],
)
def test_a_broken_cli_fails_one_turn_and_says_why(faulty, prompt, cause):
    session = Session(faulty)
    session.send(prompt)
    assert cause in session.turns()[0].error.message
    assert session.ask("Again.") == "ok"
