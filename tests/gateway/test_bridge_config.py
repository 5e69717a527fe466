"""What `check-config` says about config.toml. Most cases call its check, to spare a start each."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_sandbox.runtime.domain.errors import ConfigError
from agent_sandbox.runtime.gateway.bridge import paths
from agent_sandbox.runtime.gateway.bridge.checks import check
from tests.gateway.providers import keys_for, recipes
from tests.gateway.relay import completion
from tests.support.sessions import Session

ROUTE = """
[[agents]]
name = "main"
model = "llama3"
[agents.config]
endpoint = "http://127.0.0.1:8000/v1/chat/completions"
"""


def template(body):
    return f"{ROUTE}[[agents.config.request_template]]\nbody = '''{body}'''\n"


def transform(expression):
    table = '[[agents.config.response_filter]]\ntype = "json_transform"\npath = "a"'
    return f"{ROUTE}{table}\nexpression = '''{expression} '''\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "config.toml").write_bytes(text.encode(encoding))
        return tmp_path / "config.toml"

    return save


MISTAKES = {
    "agents: The key is missing": "",
    "Not valid TOML": ROUTE + "api_key = sk-unquoted-secret",
    "global.log_level": '[global]\nlog_level = "loud"' + ROUTE,
    "agents[1].name": ROUTE * 2,
    "agents[0].name": ROUTE.replace("main", "qwen"),
    "agents[0].name: No client": ROUTE.replace("main", "my model"),
    "agents[0].provider": ROUTE.replace("[agents.config]", 'provider = "x"\n[agents.config]'),
    "agents[0].config.endpoint: It must be an http": ROUTE.replace("http://", ""),
    "agents[0].config.endpoint: It must be the whole": ROUTE.replace("/chat/completions", ""),
    "agents[0].config.timeuot: No such key": ROUTE + "timeuot = 3",
    "agents[0].config.timeout": ROUTE + 'timeout = "30"',
    "agents[0].config.api_key:": ROUTE + 'api_key = "sk-unquoted-secret\\n"',
    "agents[0].config.api_key_env": ROUTE + 'api_key_env = "sk-unquoted-secret"',
    "agents[0].config.max_tokens": ROUTE + "max_tokens = 8192\ncontext_window = 8192",
    "config.api_key_header: It needs": ROUTE + 'api_key_header = "api-key"',
    "config.headers: A header's name": ROUTE + 'headers = {"Key: sk-unquoted-secret" = ""}',
    "config.headers: X-Key holds": ROUTE + 'headers = {X-Key = "sk-unquoted-secret\\n"}',
    "Authorization is set already": ROUTE + 'api_key = "k"\nheaders = {Authorization = "b"}',
    "config.headers_env.X-Key": ROUTE + 'headers_env = {X-Key = "sk-unquoted-secret"}',
    "config.query_env.key": ROUTE + 'query_env = {key = "sk-unquoted-secret"}',
    "config.extra_body.messages": ROUTE + "extra_body = {messages = []}",
    "fallback[0]: No such route": ROUTE.replace("model =", 'fallback = ["spare"]\nmodel ='),
    "fallback[0]: This route": ROUTE.replace("model =", 'fallback = ["main"]\nmodel ='),
    "It belongs right under [[agents]]": ROUTE + 'fallback = ["main"]',
    "retry_delay: No variable `retries`": ROUTE + 'retry_delay = "{{ retries * 2 }}"',
    "retry_delay: It must come to a number": ROUTE + 'retry_delay = "retry_count - 1"',
    "content_type": template("{}") + 'content_type = "application/json; charset=utf-8"',
    "body: Not valid Jinja": template("{% for m in messages %}"),
    "body: No variable `mesages`": template("{{ mesages }}"),
    "body: The template rendered bad JSON": template('"{{ messages[1].content }}"'),
    "body: The template failed": template("{{ messages.clear() }}"),
    "response_mapping[0].message": ROUTE + 'response_mapping = [{message = "choices[0].text"}]',
    "response_filter[0].type": ROUTE + 'response_filter = [{type = "json_drop", path = "a"}]',
    "response_filter[0].to": ROUTE + 'response_filter = [{type = "json_rename", path = "a"}]',
    "Write: 'stop' if value == 'eos_token' else value": transform(
        "value === 'eos_token' ? 'stop' : value"
    ),
    "Write: value[0:1000] + '?:' if value | length > 1000 else value": transform(
        "value.length > 1000 ? value.substring(0, 1000) + '?:' : value"
    ),
}


@pytest.mark.parametrize("named", MISTAKES)
def test_a_mistake_is_named_and_no_key_is_shown(saved, named):
    with pytest.raises(ConfigError, match=re.escape(named)) as raised:
        check(saved(MISTAKES[named]), {})
    assert "sk-unquoted-secret" not in str(raised.value)


def test_check_config_fails_on_a_mistake_and_warns_of_dropped_tools(serve, saved):
    server = serve(start=False, ABX_AGENTS_BRIDGE=saved(ROUTE + "timeuot = 3"))
    for command in (["check-config"], ["serve", "--port", "0"]):
        result = server.run(*command)
        assert result.returncode != 0
        assert "agents[0].config.timeuot" in result.stdout + result.stderr

    saved(template('{"messages": {{ messages | tojson }}}'))
    result = server.run("check-config")
    assert result.returncode == 0
    assert "drops `tools`" in result.stdout + result.stderr


def test_a_file_saved_on_windows_works_and_info_logs_no_bodies(serve, saved, relay):
    text = '[global]\nlog_level = "Info"' + ROUTE.replace("http://127.0.0.1:8000", relay.origin)
    server = serve(ABX_AGENTS_BRIDGE=saved(text.replace("\n", "\r\n"), "utf-8-sig"))
    relay.will(completion("The answer."))
    assert Session(server, "main").ask("The question.") == "The answer."
    assert f"main: POST {relay.origin}/v1/chat/completions: HTTP 200" in server.log
    assert "The question." not in server.log
    assert "The answer." not in server.log


def test_the_recipes_in_the_docs_are_sound(saved):
    for page in ("guides/models.md", "reference/bridge.md"):
        assert recipes(page)
        for recipe in recipes(page):
            assert check(saved(recipe), keys_for(recipe)) == []


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.recursive(
        st.none() | st.text(max_size=1),
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("a0"), inner),
    ),
    st.lists(st.sampled_from(["a", "0", "1", "²"]), min_size=1, max_size=4).map(".".join),
)
def test_a_path_gives_back_what_was_put_or_else_nothing(document, path):
    document, value = {"a": document}, object()
    paths.put(document, path, value)
    found = paths.get(document, path)
    assert found is value or found is None
    assert paths.pop(document, path) is found
    assert paths.get(document, path) is not value
