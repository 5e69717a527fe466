"""The recipes of docs/guides/frameworks.md, as printed, on the unmodified clients."""

import asyncio
import socket

import pytest

from tests.clients.node import CLIENTS, output_of
from tests.docs.snippets import snippets
from tests.support.model import DEFAULT_ANSWER, Function, Run, Say, Think
from tests.support.server import EVERYTHING

PAGE = "docs/guides/frameworks.md"
QUESTION, FOLLOW_UP = "Do I need a coat in Oslo?", "And tomorrow?"
WEATHER = Function("weather", {"city": "Oslo"})
OFFLINE = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "PYDANTIC_AI_NO_BANNER": "1",
    "NO_PROXY": "*",
    "no_proxy": "*",
}


@pytest.fixture(scope="module")
def recipe_server(serve_module):
    return serve_module(**EVERYTHING | {"ABX_AGENTS_FEATURES": "all,sdk_items"})


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """A client that looks up any host but ours is stopped there, and fails the test."""
    look_up, strays = socket.getaddrinfo, []

    def only_loopback(host, *args, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            strays.append(host)
            raise socket.gaierror(f"A test may not reach {host}.")
        return look_up(host, *args, **options)

    for name, value in OFFLINE.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    asyncio.set_event_loop(loop := asyncio.new_event_loop())  # which each `run_sync` uses
    yield
    asyncio.set_event_loop(None)
    loop.close()
    assert strays == []


class Talk:
    """The recipes' two questions, with a model that thinks, runs a command and calls a function."""

    def __init__(self, model, answers=("No coat.", "Nor then.")):
        self._model = model
        work = Think("Hm."), Say("Looking."), Run("expr 6 + 36"), WEATHER
        self.question = model.script(*work, Say(answers[0]), text=QUESTION)
        self.follow_up = model.script(Run("true"), Say(answers[1]), text=FOLLOW_UP)

    def into(self, code, *changes):
        for old, new in ((QUESTION, self.question), (FOLLOW_UP, self.follow_up), *changes):
            assert old in code
            code = code.replace(old, new)
        return code

    def check(self):
        answered = self._model.requests(self.question)[-1]
        assert "Sunny in Oslo." in answered.result
        assert "Sunny in Oslo." in self._model.requests(self.follow_up)[0].text

    @property
    def stayed_in_its_cli(self):
        """A retelling gives calls ids of its own."""
        asked, later = (self._model.requests(each)[-1] for each in (self.question, self.follow_up))
        return asked.results.keys() < later.results.keys()


def recipe(server, package):
    [code] = (c for c in snippets(PAGE, "python", server) if package in c.partition("\n\n")[0])
    return code


def run(code):
    exec(compile(code, PAGE, "exec"), names := {"__name__": __name__})
    return names


def test_openai_agents_hands_off_and_keeps_a_session(recipe_server, model, capsys):
    question = model.script(Function("transfer_to_forecaster"), text=QUESTION)
    follow_up = model.script(Run("true"), WEATHER, Say("Nor then."), text=FOLLOW_UP)
    code = recipe(recipe_server, "from agents")

    run(code.replace(QUESTION, question).replace(FOLLOW_UP, follow_up))

    assert capsys.readouterr().out.splitlines() == [DEFAULT_ANSWER, "Nor then."]
    last = model.requests(follow_up)[-1]
    assert "Sunny in Oslo." in last.result
    assert question in last.text
    forecaster = [each for each in model.requests() if question in each.text][1]
    assert "Give forecasts." in forecaster.instructions


def test_the_ai_sdk_sends_references_back(recipe_server, model):
    talk, [code] = Talk(model), snippets(PAGE, "js", recipe_server)

    program = talk.into(code, ('"codex"', '"qwen-code"'))
    printed = output_of("--input-type=module", "--eval", program, cwd=CLIENTS)

    assert printed.splitlines() == ["No coat.", "Nor then."]
    talk.check()
    assert "Looking." in model.requests(talk.follow_up)[0].text


def test_the_ai_sdk_runs_with_nothing_stored(recipe_server, model):
    talk, [code] = Talk(model), snippets(PAGE, "js", recipe_server)
    unstored = "{ model, providerOptions: { openai: { store: false, forceReasoning: true } },"

    program = talk.into(code, ("{ model,", unstored))
    printed = output_of("--input-type=module", "--eval", program, cwd=CLIENTS)

    assert printed.splitlines() == ["No coat.", "Nor then."]
    talk.check()


@pytest.mark.parametrize("responses", [False, True], ids=["chat", "responses"])
def test_langchain_runs_its_agent(recipe_server, model, capsys, responses):
    talk = Talk(model)

    run(talk.into(recipe(recipe_server, "langchain"), ("api=False", f"api={responses}")))

    assert capsys.readouterr().out.splitlines() == ["No coat.", "Nor then."]
    talk.check()
    assert responses or talk.stayed_in_its_cli


@pytest.mark.parametrize("kind", ["OpenAIResponsesModel", "OpenAIChatModel"])
def test_pydantic_ai_gets_typed_output(recipe_server, model, capsys, kind):
    talk = Talk(model, answers=('{"coat": false}', '{"coat": true}'))

    run(talk.into(recipe(recipe_server, "pydantic_ai"), ("OpenAIResponsesModel", kind)))

    assert capsys.readouterr().out.splitlines() == ["coat=False", "coat=True"]
    talk.check()
    assert kind == "OpenAIResponsesModel" or talk.stayed_in_its_cli


def test_pydantic_ai_gets_its_output_from_a_required_call(recipe_server, model, capsys):
    question = model.script(WEATHER, Function("final_result", {"coat": False}), text=QUESTION)
    follow_up = model.script(Function("final_result", {"coat": True}), text=FOLLOW_UP)
    code = recipe(recipe_server, "pydantic_ai").replace("NativeOutput(Advice)", "Advice")

    run(code.replace(QUESTION, question).replace(FOLLOW_UP, follow_up))

    assert capsys.readouterr().out.splitlines() == ["coat=False", "coat=True"]
    assert {each.body["tool_choice"] for each in model.requests(question)} == {"required"}


def test_litellm_completes_streams_and_responds(recipe_server, model, capsys):
    talk = Talk(model)

    names = run(talk.into(recipe(recipe_server, "litellm")))
    prompt = model.script(Run("true"), Say("Yes."))
    response = names["litellm"].responses(input=prompt, **names["agent"])

    assert capsys.readouterr().out.splitlines() == ["No coat.", "Nor then."]
    talk.check()
    assert talk.stayed_in_its_cli
    assert response.output_text == "Yes."


def test_a_response_has_the_fields_that_open_responses_wants(recipe_server):
    events = list(recipe_server.client.responses.create(input="Hello", stream=True))

    body = events[-1].response.to_dict()
    names = "temperature", "top_p", "frequency_penalty", "presence_penalty"
    assert [body[name] for name in names] == [1, 1, 0, 0]
    assert "phase" not in events[2].item.to_dict()  # which is known only at its end
