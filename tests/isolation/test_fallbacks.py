"""What `auto` does on a machine where bubblewrap is missing, or cannot work."""

import pytest

from tests.isolation.agents import (
    TOKENS,
    TWO_OWNERS,
    Agent,
    path_without_bubblewrap,
    plant,
    run_inside,
)
from tests.support.sessions import HOSTED, Session, both_clis

# As in a hardened container, the kernel gives the server no new user namespace.
HARDENED = "bwrap --dev-bind / / --unshare-user --disable-userns --cap-drop ALL --die-with-parent"
OWNERS = {"policy": TWO_OWNERS, "ANN_TOKEN": TOKENS["ann"]}


@pytest.fixture(scope="module")
def hardened(serve_module):
    return run_inside(serve_module(start=False), *HARDENED.split()).start()


@both_clis
def test_one_owner_in_a_hardened_container_runs_marked(hardened, model, cli):
    agent = Agent(hardened, model, cli)

    assert agent.run("echo commands work") == "commands work\n"
    assert "not_isolated" in agent.differences
    assert "bubblewrap cannot be used: bwrap:" in hardened.log
    assert "Agents run unconfined" in hardened.log


def test_several_owners_in_a_hardened_container_must_ask_for_none(serve, model):
    server = run_inside(serve(start=False, **OWNERS), *HARDENED.split())
    refused = server.run("serve", "--port", 0)
    server.configure(ABX_AGENTS_ISOLATION="none")

    assert refused.returncode != 0
    assert "ABX_AGENTS_ISOLATION=none" in refused.stderr
    assert "not_isolated" in Agent(server.start(), model, owner="ann").differences


def test_bubblewrap_asked_for_by_name_never_falls_back(serve):
    server = run_inside(serve(start=False, ABX_AGENTS_ISOLATION="bubblewrap"), *HARDENED.split())

    refused = server.run("serve", "--port", 0)

    assert refused.returncode != 0
    assert "bubblewrap cannot be used: bwrap:" in refused.stderr


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return path_without_bubblewrap(tmp_path_factory.mktemp("path") / "programs")


@pytest.fixture(scope="module")
def codex_only(serve_module, path):
    return serve_module(PATH=path, ABX_AGENTS_FEATURES="hosted_environments", **OWNERS)


def test_without_bubblewrap_codex_uses_its_own_sandbox(codex_only, model):
    private = [
        plant(Agent(codex_only, model, owner="bob").workspace / "plans.txt"),
        plant(codex_only.home / ".ssh/id_ed25519"),
    ]
    profile = plant(codex_only.home / ".profile")
    agent = Agent(codex_only, model, owner="ann")
    own = plant(agent.workspace / "own.txt")

    assert agent.readable(own, *private, codex_only.state_dir / "secret.key") == [own]
    agent.write_to(own, profile, *private)
    assert [one for one in (own, profile, *private) if one.read_text() == "changed\n"] == [own]
    assert "cli_sandbox_only" in agent.differences
    assert "Codex uses its own sandbox" in codex_only.log


def test_without_bubblewrap_qwen_code_does_not_serve_several_owners(codex_only, model):
    error = Agent(codex_only, model, "qwen-code", owner="ann").failure_of("hello")

    assert "install bubblewrap" in error.message.lower()


def test_without_bubblewrap_setup_commands_do_not_serve_several_owners(codex_only):
    trace = codex_only.root / "setup-ran"
    environment = {**HOSTED, "setup_commands": [{"command": f"touch {trace}"}]}
    session = Session(
        codex_only,
        client=codex_only.client_for(TOKENS["ann"]),
        environment=environment,
        input="hello",
    )

    assert "install bubblewrap" in session.turns()[-1].error.message
    assert not trace.exists()


def test_without_bubblewrap_qwen_code_serves_one_owner_marked(serve, model, path):
    agent = Agent(serve(PATH=path), model, "qwen-code")

    assert agent.run("echo commands work") == "commands work\n"
    assert "not_isolated" in agent.differences
