from base64 import b64encode

import pydantic

from tests.responses.traces import marker, refused, word
from tests.support.model import SEARCH_RESULT, Native, Say, Search

PIXEL = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx"
    "0gAAAABJRU5ErkJggg=="
)


class Verdict(pydantic.BaseModel):
    approved: bool


def test_parse_gives_a_typed_answer(full_server, model):
    prompt = model.script(Say('{"approved": true}'))

    response = full_server.client.responses.parse(model="codex", input=prompt, text_format=Verdict)

    assert response.output_parsed == Verdict(approved=True)
    assert response.text.format.name == "Verdict"
    assert "approved" in model.requests(prompt)[0].body["text"]["format"]["schema"]["properties"]


def test_an_answer_that_breaks_the_schema_fails(full_responses, model):
    schema = Verdict.model_json_schema() | {"description": "Inner."}
    format = {"type": "json_schema", "name": "verdict", "description": "Outer.", "schema": schema}
    prompt = model.script(Say('{"approved": "yes"}'))

    response = full_responses.create(model="codex", input=prompt, text={"format": format})

    assert (response.status, "text.format" in response.error.message) == ("failed", True)
    sent = model.requests(prompt)[0].body["text"]["format"]["schema"]
    assert sent["description"] == "Outer.\n\nInner."


def test_a_pattern_that_backtracks_without_end_fails_only_its_response(full_responses, model):
    format = {"type": "json_schema", "name": "words", "schema": {"pattern": r"^(\w+ ?)+$"}}
    prompt = model.script(Say(f'"{"a" * 64}!"'))

    response = full_responses.create(model="codex", input=prompt, text={"format": format})

    assert (response.status, "Simplify the schema" in response.error.message) == ("failed", True)


def test_attachments_reach_the_model_and_a_branch(full_server, model):
    responses, inline, uploaded = full_server.client.responses, word(), word()
    file = full_server.client.files.create(file=("b.txt", uploaded.encode()), purpose="user_data")
    prompt, branch = model.script(Say("ok")), model.script(Say("ok"))
    content = [
        {"type": "input_text", "text": prompt},
        {"type": "input_image", "image_url": PIXEL, "detail": "auto"},
        {
            "type": "input_file",
            "filename": "a.txt",
            "file_data": b64encode(inline.encode()).decode(),
        },
        {"type": "input_file", "file_id": file.id},
    ]

    first = responses.create(model="codex", input=[{"role": "user", "content": content}])
    responses.create(model="codex", input=branch, previous_response_id=first.id, store=False)

    for request in (model.requests(prompt)[0], model.requests(branch)[0]):
        assert len(request.images) == 1
        assert ("a.txt" in request.text, "b.txt" in request.text) == (True, True)
    [message] = responses.input_items.list(first.id)
    assert [part.type for part in message.content] == [part["type"] for part in content]


def test_a_web_search_is_a_tool_call(full_responses, model):
    prompt = model.script(Search("tides"), Say("ok"))

    response = full_responses.create(
        model="gpt-5",
        input=prompt,
        tools=[{"type": "web_search"}],
        reasoning={"summary": "detailed"},
    )

    search = response.output[0]
    assert (search.type, search.tool_name) == ("tool_call", "web_search")
    assert (search.arguments, marker(search)["local"]) == ('{"query":"tides"}', True)
    assert "web_search" in model.requests(prompt)[0].tools
    assert (response.tools[0].type, response.reasoning.summary) == ("web_search", "detailed")


def test_the_default_model_searches_beside_the_model_call(full_responses, model):
    prompt = model.script(Native("web__run", {"search_query": [{"q": "tides"}]}), Say("ok"))

    response = full_responses.create(model="codex", input=prompt, tools=[{"type": "web_search"}])

    asked = model.requests(prompt)[-1]
    assert (response.output[0].tool_name, SEARCH_RESULT in asked.result) == ("web_search", True)
    assert asked.body["text"]["verbosity"] == response.text.verbosity == "medium"


def test_what_a_cli_cannot_do_is_refused(responses):
    with refused(400, "agents.unsupported_by_adapter", "reasoning.effort"):
        responses.create(model="qwen", input="Hi.", reasoning={"effort": "low"})
