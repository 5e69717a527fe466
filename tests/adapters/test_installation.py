import json

import pytest

from agent_sandbox.runtime.adapters.priming import STARTS_BEFORE_PRIMING
from tests.adapters.agents import start
from tests.support import standin
from tests.support.model import Run, Say
from tests.support.server import PINNED_CLIS, SYSTEM_PATH, eventually
from tests.support.sessions import Session, both_clis


def runtimes(server):
    return {entry["id"]: entry for entry in server.http.get("/v1/agents/runtimes").json()["data"]}


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def test_a_cli_that_is_unfit_says_what_to_do_until_it_is_mended(serve, tmp_path):
    script(tmp_path / "codex", "echo 'libc is missing' >&2; exit 1")
    script(tmp_path / "node", "echo v20.19.0")
    (tmp_path / "qwen").symlink_to(PINNED_CLIS / "qwen")
    server = serve(PATH=f"{tmp_path}:{SYSTEM_PATH}")
    assert "libc is missing" in runtimes(server)["codex"]["problem"]
    assert "Node 20.19.0 is too old" in runtimes(server)["qwen-code"]["problem"]

    standin.install(tmp_path, version="0.50.0")
    assert "0.50.0 is too old" in runtimes(server)["codex"]["problem"]
    assert "npm install -g @openai/codex" in runtimes(server)["codex"]["problem"]

    standin.install(tmp_path)
    assert runtimes(server)["codex"]["problem"] is None
    assert Session(server).ask("Hello.") == "ok"


def test_abilities_follow_the_features(server, full_server):
    assert runtimes(server)["codex"]["abilities"] == ["reasoning.effort"]
    assert runtimes(server)["qwen-code"]["abilities"] == ["compact"]
    assert "compact" in runtimes(full_server)["codex"]["abilities"]
    assert "reasoning.effort" in runtimes(full_server)["qwen-code"]["abilities"]


@pytest.fixture(scope="module")
def logging_in(serve_module):
    return serve_module(ABX_AGENTS_CLI_LOGIN=1, OPENAI_API_KEY=None)


@both_clis
def test_the_operators_own_login_can_stand_in_for_a_key(logging_in, model, cli):
    session = start(logging_in, cli)
    session.send("Hello.")
    assert "holds no login" in session.turns()[0].error.message

    provider = {"id": "plain-tools", "baseUrl": model.url, "envKey": "PLAN_KEY"}
    qwen = {
        "$version": 4,
        "security": {"auth": {"selectedType": "openai"}},
        "modelProviders": {"openai": [provider]},
        "env": {"PLAN_KEY": "the-login"},
    }
    path, login = {
        "codex": (".codex/auth.json", {"OPENAI_API_KEY": "the-login"}),
        "qwen-code": (".qwen/settings.json", qwen),
    }[cli]
    (logging_in.home / path).parent.mkdir()
    (logging_in.home / path).write_text(json.dumps(login))
    prompt = model.script(Say("Hello."))

    assert session.ask(prompt) == "Hello."
    assert model.requests(prompt)[0].headers["authorization"] == "Bearer the-login"


def test_codex_starts_from_databases_that_no_session_has_used(serve, model):
    server, private = serve(), "a prompt that stays in its own home"
    for _ in range(STARTS_BEFORE_PRIMING):
        Session(server).ask(private)
    cut_short = Session(server)
    cut_short.send(private)
    eventually(lambda: any(server.state_dir.glob("cache/*/")), "priming to begin")
    cut_short.api.delete(cut_short.id)
    Session(server).ask(private)
    last = Session(server)

    assert last.ask("Hello.")
    [primed] = server.state_dir.glob("cache/codex-*")
    assert list(primed.glob("*.sqlite"))
    assert not any(private.encode() in file.read_bytes() for file in primed.iterdir())
    search = model.script(Run("grep -rl 'stays in its ow[n]' $CODEX_SQLITE_HOME; ls $_"), Say("ok"))
    last.ask(search)
    listing = model.requests(search)[-1].result
    assert all(file.name in listing for file in primed.glob("*.sqlite"))
    assert "/agent/scratch/" not in listing
