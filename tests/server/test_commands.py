"""The command line: starting, refusing to start, `check-config` and `doctor`."""

import re
import socket
from importlib.metadata import version

import pytest

from tests.support.loopback import JsonHandler, Loopback
from tests.support.server import MODEL_KEY


class ModelList(JsonHandler):
    def do_GET(self):
        known = self.path == "/v1/models" and self.headers["Authorization"] == f"Bearer {MODEL_KEY}"
        self.send_json(200 if known else 401, {"data": []})


@pytest.fixture
def idle(serve):
    """A server's surroundings, with no server running."""
    with Loopback(ModelList) as endpoint:
        yield serve(start=False, OPENAI_BASE_URL=f"{endpoint.origin}/v1")


def complaint(result):
    assert result.returncode == 1, result.stdout + result.stderr
    assert "Traceback" not in result.stderr
    return result.stdout + result.stderr


def with_bridge(server, model):
    file = server.root / "config.toml"
    file.write_text(
        '[[agents]]\nname = "main"\nmodel = "scripted"\n[agents.config]\n'
        f'endpoint = "{model.url}/chat/completions"\napi_key_env = "RELAY_KEY"\n'
    )
    server.configure(ABX_AGENTS_BRIDGE=file, RELAY_KEY="a-key-for-the-relay")


def test_help_and_version(idle):
    assert idle.run("--version").stdout == f"agent-sandbox {version('agent-sandbox-server')}\n"
    shown = idle.run("--help").stdout
    assert all(command in shown for command in ("serve", "check-config", "doctor", "backup"))
    assert idle.run("--port", "70000").returncode == 2


def test_the_banner_says_what_was_found(server, model):
    assert re.search(r"codex: \d+\.\d+\.\d+ at /", server.log)
    assert re.search(r"qwen-code: \d+\.\d+\.\d+ at /", server.log)
    assert f"{model.url}, with a key" in server.log
    assert "Isolation: bubblewrap" in server.log


def test_the_banner_says_what_is_missing(serve, tmp_path):
    log = serve(PATH=tmp_path, OPENAI_API_KEY=None, OPENAI_BASE_URL=None).log
    assert "npm install -g @openai/codex" in log
    assert re.search("warning .* OPENAI_API_KEY", log)


def test_serving_beyond_loopback_needs_a_token(idle):
    assert "ABX_SERVER_TOKEN" in complaint(idle.run("--host", "0.0.0.0", "--port", 0))


def test_a_port_in_use_is_named(idle, server):
    assert f"Cannot listen on 127.0.0.1:{server.port}" in complaint(idle.run("--port", server.port))


def test_a_bad_setting_stops_the_start(idle):
    idle.configure(ABX_AGENTS_MAX_TURNS="many")
    assert "ABX_AGENTS_MAX_TURNS" in complaint(idle.run("--port", 0))
    assert not idle.state_dir.exists()


def test_check_config_knows_the_adapters(idle):
    idle.configure(ABX_AGENTS_DEFAULT="claude")
    assert "ABX_AGENTS_DEFAULT" in complaint(idle.run("check-config"))


def test_check_config_tries_a_policy_and_a_bridge(idle, model):
    policy, bridge = idle.root / "policy.json", idle.root / "config.toml"
    policy.write_text('{"endpoints": {"agents_session_*": {"enabled": false}}}')
    assert "endpoints.agents_session_*" in complaint(idle.run("check-config", "--policy", policy))

    policy.write_text('{"endpoints": {"agents_sessions_*": {"enabled": false}}}')
    route = '[[agents]]\nname = "a"\nmodel = "b"\n'
    route += f'[agents.config]\nendpoint = "{model.url}/chat/completions"\n'
    bridge.write_text(route)
    idle.configure(ABX_AGENTS_BRIDGE=bridge)
    assert idle.run("check-config", "--policy", policy).returncode == 0

    bridge.write_text(route + "timeuot = 3\n")
    assert "timeuot" in complaint(idle.run("check-config"))
    assert not idle.state_dir.exists()


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("WORKSPACE", "home"),
        ("PASSTHROUGH_ENV", "RELAY_KEY"),
        ("RESPONSES_WORKSPACE", "config.toml/below"),
        ("RESPONSES_WORKSPACE", "file"),
        ("CLI_LOGIN", "1"),
        ("READABLE_PATHS", "state/files"),
        ("WRITABLE_PATHS", "."),
    ],
)
def test_the_checks_refuse_what_the_start_refuses_in_its_words(idle, model, setting, value):
    with_bridge(idle, model)
    (idle.root / "file").touch()
    idle.configure(**{f"ABX_AGENTS_{setting}": value})

    refusal = complaint(idle.run("--port", 0)).splitlines()[-1].removeprefix("agent-sandbox: ")

    assert f"ABX_AGENTS_{setting}" in refusal
    assert refusal in complaint(idle.run("check-config"))
    assert refusal in complaint(idle.run("doctor"))


def test_a_default_model_that_is_no_route_is_named(idle, model):
    with_bridge(idle, model)
    idle.configure(OPENAI_MODEL="unlisted")
    assert re.search("FAILED +Model: OPENAI_MODEL .* main", complaint(idle.run("check-config")))

    assert re.search("warning .* OPENAI_MODEL", idle.start().log)
    answer = idle.http.post("/v1/responses", json={"model": "codex", "input": "Hi."})
    assert "no route for the server's OPENAI_MODEL" in answer.text


def test_doctor_passes_a_sound_machine_and_changes_nothing(idle):
    idle.configure(HTTPS_PROXY=f"http://user:hunter2@{idle.env['OPENAI_BASE_URL'][7:-3]}")
    idle.configure(ABX_AGENTS_WORKSPACE="unmade", ABX_AGENTS_WRITABLE_PATHS=idle.temp_dir)
    before = set(idle.root.rglob("*"))
    result = idle.run("doctor")
    assert result.returncode == 0, result.stdout + result.stderr
    subjects = set(re.findall(r"^ok +([\w-]+):", result.stdout, re.MULTILINE))
    assert subjects >= {"codex", "qwen-code", "Model", "Proxy", "Isolation", "State", "Access"}
    assert "hunter2" not in result.stdout
    assert set(idle.root.rglob("*")) == before


def test_doctor_says_how_to_mend_each_fault(idle):
    idle.state_dir.write_text("a file")
    idle.configure(PATH=idle.temp_dir, OPENAI_API_KEY="wrong")
    failed = dict(re.findall(r"^FAILED +([\w-]+): (.*)", complaint(idle.run("doctor")), re.M))
    assert "npm install -g @openai/codex" in failed["codex"]
    assert "npm install -g @qwen-code/qwen-code" in failed["qwen-code"]
    assert "OPENAI_API_KEY" in failed["Model"]
    assert "ABX_AGENTS_STATE_DIR" in failed["State"]


def test_doctor_fails_when_the_model_endpoint_is_down(idle):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        idle.configure(OPENAI_BASE_URL=f"http://127.0.0.1:{deaf.getsockname()[1]}/v1")
        assert re.search("FAILED +Model: .*OPENAI_BASE_URL", complaint(idle.run("doctor")))
