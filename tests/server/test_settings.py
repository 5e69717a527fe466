"""Variables and files, as an operator writes them."""

import json

import pytest

from agent_sandbox.runtime.domain.config import MIB, Feature
from agent_sandbox.runtime.domain.errors import ConfigError
from agent_sandbox.server.settings import load_settings


def with_tokens(*tokens):
    return json.dumps({"auth": {"tokens": tokens}})


def test_values_are_read_as_people_type_them(tmp_path):
    config = load_settings(
        {
            "ABX_AGENTS_FEATURES": "Steering, history,",
            "ABX_AGENTS_TRACES": "True\r",
            "ABX_AGENTS_MAX_TURNS": "",
            "ABX_AGENTS_TURN_TIMEOUT": "2.5",
            "ABX_AGENTS_READABLE_PATHS": f"{tmp_path}/a b,{tmp_path}/c/../d",
            "ABX_AGENTS_WORKSPACE": str(tmp_path),
            "CODEX_API_KEY": "key",
        }
    ).config
    assert config.features == {Feature.STEERING, Feature.HISTORY, Feature.DURABLE_VAULTS}
    assert (config.traces, config.max_turns, config.turn_timeout) == (True, 8, 2.5)
    assert config.readable_paths == (tmp_path / "a b", tmp_path / "d")
    assert (config.workspace, config.model_key) == (tmp_path, "key")


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("ABX_AGENTS_MAX_TURNS", "0", "a whole number above 0"),
        ("ABX_AGENTS_MAX_FILE_BYTES", "10MB", "a whole number"),
        ("ABX_AGENTS_TURN_TIMEOUT", "nan", "a number above 0"),
        ("ABX_AGENTS_TURN_TIMEOUT", "inf", "a number above 0"),
        ("ABX_AGENTS_TRACES", "maybe", "1 or 0"),
        ("ABX_AGENTS_FEATURES", "steering,telepathy", "function_tools"),
        ("ABX_AGENTS_FEATURES", "-durable_vault", "durable_vaults"),
        ("ABX_AGENTS_RETENTION", "30", "such as 30d"),
        ("ABX_AGENTS_ISOLATION", "docker", "bubblewrap"),
        ("ABX_SERVER_ENABLED_GROUPS", "agent", "one of agents"),
        ("ABX_SERVER_MAX_REQUEST_BYTES", "1000", "ABX_AGENTS_MAX_FILE_BYTES"),
        ("ABX_SERVER_TOKEN", "密钥", "ASCII"),
        ("ABX_SERVER_POLICY", "policy.json", "not JSON"),
        ("OPENAI_BASE_URL", "localhost:8000/v1", "http or https"),
    ],
)
def test_a_bad_value_is_refused_by_name(name, value, advice):
    with pytest.raises(ConfigError, match=f"{name}.*{advice}"):
        load_settings({name: value})


def test_the_request_limit_grows_to_admit_the_largest_file():
    http = load_settings({"ABX_AGENTS_MAX_FILE_BYTES": str(90 * MIB)}).http
    assert http.max_request_bytes > 120 * MIB


@pytest.mark.parametrize(
    ("policy", "complaint"),
    [
        ('{"version": 2}', "version"),
        ('{"endpoint": {}}', "unknown field `endpoint`"),
        ('{"groups": ["shell"]}', "shell"),
        ('{"auth": {}, "auth": {}}', "`auth` is there twice"),
        ('{"endpoints": {"*": {"limits": {"rate": 1}}}}', r"endpoints.\*.*`rate`"),
        (with_tokens({"id": "a", "token": "literal-secret"}), "unknown field `token`"),
        (with_tokens({"id": "a"}), "`token_env` or `token_sha256`"),
        (with_tokens({"id": "a", "token_env": "UNSET"}), "UNSET, which is not set"),
        (with_tokens({"id": "a", "token_env": "literal-secret"}), "token_env"),
        (with_tokens({"id": "a", "token_env": "T", "scopes": ["use"]}), "scopes"),
        (with_tokens({"id": "a", "token_env": "T"}, {"id": "b", "token_env": "T"}), "same token"),
    ],
)
def test_a_mistake_in_a_policy_is_named(policy, complaint):
    with pytest.raises(ConfigError, match=complaint) as raised:
        load_settings({"ABX_SERVER_POLICY": policy, "T": "token"})
    assert "literal-secret" not in str(raised.value)


def test_one_policy_source_is_used(tmp_path):
    def owner(environ, option=None):
        [identity] = load_settings(environ | {"T": "token"}, option).policy.identities.values()
        return identity.id

    for name in ("option", "file"):
        (tmp_path / name).write_text(with_tokens({"id": name, "token_env": "T"}))
    file = {"ABX_SERVER_POLICY_FILE": str(tmp_path / "file")}
    both = file | {"ABX_SERVER_POLICY": with_tokens({"id": "inline", "token_env": "T"})}
    assert [owner(both, tmp_path / "option"), owner(both), owner(file)] == [
        "option",
        "inline",
        "file",
    ]


@pytest.mark.parametrize("groups", [{"agents": False}, []])
def test_a_policy_can_close_a_group_that_the_variable_opens(groups):
    policy = json.dumps({"groups": groups})
    settings = load_settings({"ABX_SERVER_ENABLED_GROUPS": "agents", "ABX_SERVER_POLICY": policy})
    assert "agents" not in settings.policy.open_groups


@pytest.mark.parametrize("choice", [{"default": "qwen"}, {"agents": {"default": "qwen"}}])
def test_files_saved_on_windows_load_like_clean_ones(tmp_path, choice):
    environ = {}
    files = {"ABX_SERVER_POLICY_FILE": {"groups": ["agents"]}, "ABX_AGENTS_CONFIG": choice}
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content, indent=2), "utf-8-sig", newline="\r\n")
        environ[name] = str(tmp_path / name)
    settings = load_settings(environ)
    assert "agents" in settings.policy.open_groups
    assert settings.config.default == "qwen"
    assert load_settings(environ | {"ABX_AGENTS_DEFAULT": "codex"}).config.default == "codex"


@pytest.mark.parametrize(
    ("environ", "said"),
    [
        ({"ABX_SERVER_TOKENS": "a-secret"}, "Did you mean ABX_SERVER_TOKEN?"),
        ({"ABX_AGENT_STATE_DIR": "/srv/state"}, "Did you mean ABX_AGENTS_STATE_DIR?"),
        ({"ABX_AGENTS_STATE_DIR": '"/srv/state"'}, "ABX_AGENTS_STATE_DIR is in quotes"),
        ({"ABX_AGENTS_MAX_TURNS": "32", "ABX_AGENTS_MAX_PROCESSES": "16"}, "cannot be above"),
    ],
)
def test_a_slip_of_the_hand_stops_the_start(environ, said):
    with pytest.raises(ConfigError) as refusal:
        load_settings(environ)
    assert said in str(refusal.value)


def test_settings_are_taken_as_people_type_them():
    settings = load_settings(
        {
            "ABX_AGENTS_MAX_TURNS": "32",
            "ABX_AGENTS_FEATURES": "all, steering,",
            "ABX_SERVER_LOG_LEVEL": "warn",
            "ABX_SERVER_PORT_9000_TCP": "as Kubernetes sets it for a service",
        }
    )
    assert (settings.config.max_processes, settings.http.log_level) == (32, "warning")
    assert Feature.FUNCTION_TOOLS in settings.config.features
