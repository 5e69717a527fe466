"""POST /v1/chat/completions"""

import openai
import pydantic
import pytest

from tests.contract import sdk
from tests.responses.traces import await_gone, files_holding, refused, word
from tests.support.model import Fail, Function, Run, Say, Think, Together, Tokens
from tests.support.owners import TWO_OWNERS
from tests.support.server import EVERYTHING

ADD = {"type": "function", "function": {"name": "add", "parameters": {"type": "object"}}}
PIXEL = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk"
    "+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


@pytest.fixture
def chat(full_server):
    return full_server.client.chat.completions


def user(content):
    return {"role": "user", "content": content}


def reply(completion):
    return completion.choices[0].message


def rebuilt(completion):
    return "history_rebuilt" in completion.x_agent_sandbox["differences"]


def test_a_chat_goes_on_in_the_cli_that_did_the_work(chat, model, cli):
    printed = word()
    steps = Think("Hm."), Say("Looking."), Run(f"echo {printed}"), Say("Fo", "und."), Tokens(7, 3)
    messages = [{"role": "system", "content": "Be a pirate."}, user(model.script(*steps))]

    first = chat.create(model=cli, messages=messages)
    messages += [reply(first), user(again := model.script(Say("Again.")))]
    second = chat.create(model=cli, messages=messages)

    assert (reply(first).content, reply(first).reasoning_content) == ("Looking.\n\nFound.", "Hm.")
    assert (first.choices[0].finish_reason, first.usage.total_tokens) == ("stop", 120)
    assert (reply(second).content, rebuilt(second)) == ("Again.", False)
    [request] = model.requests(again)
    assert printed in request.result  # which the caller never saw
    assert "Be a pirate." in request.instructions


def test_a_chat_goes_on_if_its_last_words_were_stored_with_the_turns_end(serve_standin):
    server = serve_standin(**EVERYTHING)
    messages = []

    for _ in range(5):  # the second delta comes too soon for a commit of its own
        messages.append(user("deltas=1 sleep=0.004 deltas=1"))
        completion = server.client.chat.completions.create(model="codex", messages=messages)
        messages.append(reply(completion))

        assert not rebuilt(completion)


def test_streamed_parallel_calls_are_answered_within_their_turn(chat, model, cli):
    calls = Together(Function("add", {"n": 1}), Function("add", {"n": 2}))
    messages = [
        user(prompt := model.script(Say("One."), Run("true"), Say("Two."), calls, Say("3")))
    ]
    options = {"model": cli, "tools": [ADD], "stream_options": {"include_usage": True}}
    state = openai.lib.streaming.chat.ChatCompletionStreamState()

    for chunk in chat.create(messages=messages, stream=True, **options):
        state.handle_chunk(chunk)
    first = state.get_final_completion()
    second = first
    while asked := reply(second).tool_calls:  # Qwen Code makes its calls one after the other
        messages.append(reply(second))
        for call in asked:
            result = f"got {call.function.arguments}"
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        second = chat.create(messages=messages, **options)

    assert (reply(first).content, first.choices[0].finish_reason) == ("One.\n\nTwo.", "tool_calls")
    assert first.usage.prompt_tokens > 0
    assert (reply(second).content, rebuilt(second)) == ("3", False)
    assert 'got {"n":2}' in "".join(model.requests(prompt)[-1].results.values())


def test_a_stream_is_bare_data_that_ends_with_done(full_server):
    body = {"model": "codex", "messages": [user("Hello")], "stream": True}

    text = full_server.http.post("/v1/chat/completions", json=body).text

    assert text.endswith('"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n')
    assert "event:" not in text


@pytest.mark.parametrize("change", ["question", "answer", "system", "user", "branch"])
def test_a_history_that_differs_gets_a_cli_of_its_own(chat, model, change):
    hidden = word()
    question = model.script(Run(f"echo {hidden}"), Say("Yes."))
    chat.create(model="codex", messages=[user(question)], user="ann")
    history = [
        user(question + "?" * (change == "question")),
        {"role": "assistant", "content": "No." if change == "answer" else "Yes."},
    ]
    if change == "system":
        history.insert(0, {"role": "system", "content": "You serve another customer."})
    if change == "branch":
        assert not rebuilt(chat.create(model="codex", messages=[*history, user("A")], user="ann"))

    later = chat.create(
        model="codex",
        messages=[*history, user(prompt := model.script(Say("So.")))],
        user="bob" if change == "user" else "ann",
    )

    [request] = model.requests(prompt)
    assert rebuilt(later)
    assert question in request.text
    assert hidden not in request.text


def test_another_owner_with_the_same_history_learns_nothing(serve, model):
    server = serve(ABX_AGENTS_FEATURES="chat_completions", **TWO_OWNERS)
    ann, bob = (server.client_for(TWO_OWNERS[name]).chat.completions for name in ("ONE", "TWO"))
    messages = [user(model.script(Run(f"echo {(hidden := word())}"), Say("Yes.")))]
    messages += [reply(ann.create(model="codex", messages=messages)), user(word())]

    assert rebuilt(bob.create(model="codex", messages=messages))
    assert not rebuilt(ann.create(model="codex", messages=messages))
    assert [hidden in each.text for each in model.requests(messages[-1]["content"])] == [
        False,
        True,
    ]


def test_typed_output_is_the_last_answer_alone(chat, model, cli):
    class Verdict(pydantic.BaseModel):
        passed: bool

    def ask():
        steps = Say("Checking."), Run("true"), Say('{"passed":', "true}")
        return {"model": cli, "messages": [user(model.script(*steps))], "response_format": Verdict}

    if cli == "codex":
        with chat.stream(**ask()) as stream:
            assert reply(stream.get_final_completion()).parsed == Verdict(passed=True)
    assert reply(chat.parse(**ask())).parsed == Verdict(passed=True)


def test_json_mode_gives_an_object(chat, model):
    messages = [user(prompt := model.script(Say('{"any": 1}')))]

    answer = chat.create(model="codex", messages=messages, response_format={"type": "json_object"})

    assert reply(answer).content == '{"any": 1}'
    assert not model.requests(prompt)[0].body["text"]["format"].get("strict")


def test_an_image_and_a_choice_reach_the_model_and_the_rest_is_named(chat, model):
    image = {"type": "image_url", "image_url": {"url": PIXEL, "detail": "low"}}
    parts = [{"type": "text", "text": (prompt := model.script(Function("add")))}, image]

    answer = chat.create(
        model="codex",
        messages=[user(parts)],
        tools=[ADD],
        tool_choice={"type": "function", "function": {"name": "add"}},
        max_tokens=5,
    )

    [request] = model.requests(prompt)
    assert (len(request.images), len(request.tools), reply(answer).content) == (1, 1, None)
    ignored = ["max_tokens", "messages[].content[].image_url.detail"]
    assert answer.x_agent_sandbox["ignored_params"] == ignored


def test_a_failed_turn_is_an_error_that_no_sdk_repeats(chat, model):
    def messages():
        return [user(model.script(Fail(401)))]

    with pytest.raises(openai.InternalServerError, match="refused the key") as caught:
        chat.create(model="codex", messages=messages())
    with pytest.raises(openai.APIError, match="refused the key"):
        list(chat.create(model="codex", messages=messages(), stream=True))

    assert (caught.value.status_code, caught.value.code) == (502, "authentication_error")
    assert caught.value.response.headers["x-should-retry"] == "false"


def test_store_decides_how_long_a_chat_is_kept(serve):
    server = serve(ABX_AGENTS_FEATURES="chat_completions", ABX_AGENTS_IDLE_TIMEOUT=1)
    chat, kept, lingering = server.client.chat.completions, word(), word()
    first = chat.create(model="codex", messages=[user(kept)], store=True)
    chat.create(model="codex", messages=[user(lingering)])

    await_gone(server, lingering)
    client = server.restart().client
    messages = [user(kept), reply(first), user("Again")]

    assert files_holding(server, kept)
    assert not rebuilt(client.chat.completions.create(model="codex", messages=messages, store=True))
    stored = client.responses.retrieve(first.id.replace("chatcmpl-", "resp_"))
    assert stored.output_text == reply(first).content


def test_store_false_leaves_nothing(chat, full_server):
    chat.create(model="codex", messages=[user(said := word())], store=False)

    await_gone(full_server, said)


def test_each_field_of_the_sdks_request_is_served_or_refused_by_name(monkeypatch):
    monkeypatch.setattr(sdk, "RESOURCES", ("chat.completions",))

    unknown = sdk.Comparison().unknown

    assert [place for place in unknown if place.startswith("chat.completions.create")] == []


def test_without_the_feature_the_route_names_its_switch(server):
    with refused(404, "agents.not_implemented_locally"):
        server.client.chat.completions.create(model="codex", messages=[user("Hello")])
    answer = server.http.post("/v1/chat/completions", json={})
    assert "ABX_AGENTS_FEATURES=chat_completions" in answer.text
