"""The recipes of docs/guides/models.md, each against a relay that plays its provider."""

import re
from contextlib import ExitStack

import pytest

from tests.gateway.providers import (
    WINDOW,
    Aggregator,
    Azure,
    DashScope,
    DeepSeek,
    Gemini,
    LlamaCpp,
    Mistral,
    Ollama,
    OpenRouter,
    Vllm,
    key_in,
    keys_for,
    recipes,
)
from tests.gateway.relay import Answer, completion
from tests.gateway.turns import failure, files_holding, processes_holding
from tests.support.model import Fail, Gate, Run, Say, Think, Tokens
from tests.support.server import EVERYTHING
from tests.support.sessions import Session

QUERY_KEY, HEADER_KEY, WRITTEN_KEY = "plain words&more", "Token harbourmaster", "written-7be1c0d94a"
MORE_ROUTES = """
[global]
log_level = "debug"

[[agents]]
name = "keyed"
model = "any"
[agents.config]
endpoint = "{relay}/chat/completions?v=1"
headers = {{ X-Api-Key = "{written}" }}
headers_env = {{ X-Tenant = "TENANT" }}
query_env = {{ code = "CODE" }}
extra_body.top_k = 20
extra_body.byok = [{{ api_key = "nested-key-4f7a19c2" }}]
extra_body.stream_options.continuous = true

[[agents]]
name = "dead"
model = "any"
config.endpoint = "{dead}/chat/completions"

[[agents]]
name = "first"
model = "any"
fallback = ["dead", "gemini"]
config = {{ endpoint = "{relay}/chat/completions", max_retries = 1, retry_delay = 0 }}

[[agents]]
name = "impatient"
model = "any"
fallback = ["gemini"]
config = {{ endpoint = "{relay}/chat/completions", first_byte_timeout = 0.2 }}

[[agents]]
name = "cheap"
model = "any"
fallback = ["keyed", "dear"]
config = {{ endpoint = "{dead}/chat/completions", price = {{ input = 1, output = 1 }} }}

[[agents]]
name = "dear"
model = "dear"
config = {{ endpoint = "{relay}/chat/completions", price = {{ input = 100, output = 1000 }} }}
"""


@pytest.fixture(scope="module")
def providers():
    kinds = Azure, DashScope, DeepSeek, Gemini, Mistral, OpenRouter
    with ExitStack() as stack:
        yield {kind.__name__.lower(): stack.enter_context(kind()) for kind in kinds}


@pytest.fixture(scope="module")
def server(serve_module, tmp_path_factory, providers, relay, dead_url):
    origins = {provider.host: provider.origin for provider in providers.values()}
    # A recipe whose provider is not played here, such as OpenAI, is down.
    routes = re.sub(
        r"https?://[^/]+",
        lambda host: origins.get(host[0], dead_url),
        "\n".join(recipes("guides/models.md")),
    )
    file = tmp_path_factory.mktemp("recipes") / "config.toml"
    more = MORE_ROUTES.format(relay=relay.origin, dead=dead_url, written=WRITTEN_KEY)
    file.write_text(routes + more)
    keys = keys_for(routes) | {"TENANT": HEADER_KEY, "CODE": QUERY_KEY}
    return serve_module(ABX_AGENTS_BRIDGE=file, **keys, **EVERYTHING)


@pytest.fixture
def on(server, providers):
    for provider in providers.values():
        provider.refused.clear()

    def session(route, cli="codex", **agent):
        return Session(server, route, agent=agent, extra_headers={"X-ABX-Adapter": cli})

    return session


def works(session, provider):
    """Run a turn with a reply that reasons and one that does not, and give its last request."""
    steps = Think("Let me ", "count."), Run("echo $((6 * 7))"), Run("true"), Say("Done.")
    prompt = provider.script(*steps)
    assert session.ask(prompt) == "Done."
    thoughts = [item for item in session.items() if item.type == "reasoning"]
    assert {part.text for item in thoughts for part in item.summary} == {"Let me count."}
    last = provider.requests(prompt)[-1]
    assert "42" in "".join(last.results.values())
    assert "<omitted>" not in last.text
    return last


def compacts_near_the_window(session, provider):
    session.ask(provider.script(Tokens(input=WINDOW * 96 // 100), Say("Nearly full.")))
    before = len(provider.requests())
    session.ask("Go on.")
    return provider.requests()[before].compacting


def test_azure_gets_its_key_and_version_and_codex_knows_the_deployments_model(on, providers):
    last = works(on("azure"), providers["azure"])
    assert (last.model, "apply_patch" in last.tools) == ("my-deployment", True)


@pytest.mark.parametrize("route", ["deepseek", "mistral"])
def test_qwen_code_knows_the_model_behind_a_route(on, providers, route):
    works(on(route, "qwen-code"), providers[route])
    assert "reasoning_content" not in str(providers[route].refused)


def test_codex_keeps_to_mistrals_rules_once_it_has_been_told(on, providers):
    session, mistral = on("mistral"), providers["mistral"]
    works(session, mistral)
    assert [status for status, _ in mistral.refused] == [422, 400]
    session.send(mistral.script(Run("true"), Fail(401)))  # so the history ends in a tool's result
    assert session.turns()[-1].status == "failed"
    assert compacts_near_the_window(session, mistral)
    assert "Unexpected role 'user'" in str(mistral.refused[-1])
    assert "<omitted>" not in mistral.requests()[-1].text


def test_what_a_provider_wants_back_outlasts_a_restart(server, on, providers):
    pairs = [("openrouter", "codex"), ("gemini", "qwen-code")]
    sessions = {route: on(route, cli) for route, cli in pairs}
    for route, session in sessions.items():
        works(session, providers[route])
    router = providers["openrouter"]
    asked = {"model": "openrouter", "input": router.script(Run("true"), Say("One."))}
    first = server.http.post("/v1/responses", json=asked).json()["id"]
    server.restart()
    for route, session in sessions.items():
        session.api = server.client.beta.agents.sessions
        assert session.ask(providers[route].script(Say("Again."))) == "Again."
        assert providers[route].refused == []
    prompt = router.script(Say("Two."))
    server.client.responses.create(model="openrouter", input=prompt, previous_response_id=first)
    assert (len(router.requests(prompt)[0].results), router.refused) == (1, [])


def test_openrouter_gets_the_recipes_fields_and_tells_its_window_and_the_cause(on, providers):
    router = providers["openrouter"]
    session = on("openrouter", reasoning={"effort": "high", "summary": "detailed"})
    error = failure(session, router.script(Fail(400, "tools.3.name: not unique")))
    assert error.message.endswith("Provider returned error (Anthropic): tools.3.name: not unique")
    request = router.requests()[-1]
    assert request.headers["x-title"] == "My agents"
    assert request.body["provider"] == {"require_parameters": True}
    assert request.body["reasoning"] == {"summary": "detailed"}
    assert compacts_near_the_window(session, router)


def test_signatures_that_the_provider_disowns_are_dropped(on, providers, monkeypatch):
    def disowns(request):
        if any(
            "extra_content" in call for m in request.entries for call in m.get("tool_calls", ())
        ):
            return 400, [{"error": {"message": "Corrupted thought signature."}}]
        return None

    monkeypatch.setattr(providers["gemini"], "refusal", disowns)
    works(on("gemini"), providers["gemini"])
    assert len(providers["gemini"].refused) == 2


def test_dashscopes_token_limit_is_waited_out_and_its_debt_is_not(on, providers):
    session, dashscope = on("dashscope"), providers["dashscope"]
    assert session.ask(dashscope.script(DashScope.THROTTLED, Say("Through."))) == "Through."
    assert failure(session, dashscope.script(DashScope.IN_DEBT)).code == "usage_limit_exceeded"
    assert len(dashscope.refused) == 2


def test_keys_in_headers_and_the_query_reach_only_the_relay(server, on, relay):
    echo = (
        f"No to {HEADER_KEY}, harbourmaster, {QUERY_KEY}, ?code=plain+words%26more, {WRITTEN_KEY}."
        " Nor to nested-key-4f7a19c2."
    )
    relay.will(Answer({"error": echo}, 403))
    error = failure(on("keyed"))
    (request,) = relay.received
    assert request.target == "/chat/completions?v=1&code=plain+words%26more"
    assert (request.headers["x-tenant"], request.headers["x-api-key"]) == (HEADER_KEY, WRITTEN_KEY)
    assert request.body["top_k"] == 20
    assert request.body["stream_options"] == {"include_usage": True, "continuous": True}
    assert error.message.count("[REDACTED]") == 6
    for secret in ("harbourmaster", QUERY_KEY, "words%26more", WRITTEN_KEY):
        assert secret not in error.message
        assert files_holding(server, secret) == processes_holding(server, secret) == []


def test_the_recipes_fall_back_takes_over_in_its_own_protocol(on, providers):
    assert works(on("gpt-5.5"), providers["deepseek"]).model == "deepseek-v4-pro"


def test_fall_backs_are_tried_in_order_in_the_middle_of_a_turn(on, relay, providers):
    signed = {"google": {"thought_signature": "of-another-model"}}
    call = {
        "id": "a",
        "function": {"name": "exec_command", "arguments": {"cmd": "echo $((6 * 7))"}},
    }
    relay.will(completion(None, tool_calls=[call | {"extra_content": signed}]), Answer({}, 429))
    gemini = providers["gemini"]
    prompt = gemini.script(Run("true"), Say("From the second fall-back."))
    assert on("first").ask(prompt) == "From the second fall-back."
    assert "42" in gemini.requests(prompt)[0].result
    assert "of-another-model" not in str(gemini.requests(prompt)[0].body)
    assert len(relay.received) == 2  # it rests while the turn goes on


def test_a_provider_that_stays_silent_is_left_for_its_fall_back(on, relay, providers):
    relay.will(gate := Gate())
    assert on("impatient").ask(providers["gemini"].script(Say("In time."))) == "In time."
    gate.open()


def test_when_every_route_is_down_the_error_has_the_words_of_each(on, relay, providers):
    relay.will(*[Answer({"error": "No GPU."}, 503)] * 2)
    error = failure(on("first"), providers["gemini"].script(Fail(401)))
    assert error.code == "server_overloaded"
    assert re.search("'first'.*No GPU.*'dead'.*refused.*'gemini' refused the key", error.message)
    assert len(relay.received) == len(providers["gemini"].refused) == 2


def test_a_budget_pays_the_fall_backs_price_and_skips_one_with_none(server, relay):
    relay.will(completion("Dear.") | {"usage": {"prompt_tokens": 1000, "completion_tokens": 100}})
    session = Session(server, "cheap", extra_body={"spend_control": {"limit": 500}})
    assert session.ask("Hello.") == "Dear."
    assert [request.body["model"] for request in relay.received] == ["dear"]
    assert server.http.get(session.path).json()["spend_control"]["consumed"] == 20


def test_a_wrong_key_is_not_hidden_by_a_fall_back(on, relay, providers):
    relay.will(Answer({}, 401))
    prompt = providers["gemini"].script(Say("Never."))
    assert failure(on("first"), prompt).code == "authentication_error"
    assert providers["gemini"].requests(prompt) == []


@pytest.mark.parametrize("kind", [Ollama, Vllm, LlamaCpp, DeepSeek])
def test_the_base_url_alone_gives_codex_the_model_and_its_window(serve, kind):
    with kind() as provider:
        server = serve(
            OPENAI_BASE_URL=provider.origin + provider.path.removesuffix("/chat/completions"),
            OPENAI_API_KEY=kind.variable and key_in(kind.variable),
        )
        session = Session(server)
        works(session, provider)
        assert 404 not in dict(provider.refused)
        assert compacts_near_the_window(session, provider) == (kind is not DeepSeek)


def test_a_relay_of_many_makers_models_is_not_taken_for_one_of_them(serve):
    with Aggregator() as relay:
        server = serve(OPENAI_BASE_URL=relay.url, **EVERYTHING)
        Session(server).ask(prompt := relay.script())
        Session(server, "gpt-5.5", agent={"tools": [{"type": "web_search"}]})
    assert [(each.chat, each.model[:4]) for each in relay.requests(prompt)] == [(False, "gpt-")]


def test_reasoning_details_go_back_without_a_bridge_too(serve, on, providers):
    router = providers["openrouter"]
    server = serve(
        OPENAI_BASE_URL=f"{router.origin}/api/v1",
        OPENAI_API_KEY=key_in(router.variable),
        OPENAI_MODEL="anthropic/claude-sonnet-4.5",
    )
    works(Session(server, "qwen-code"), router)
    assert router.refused == []
