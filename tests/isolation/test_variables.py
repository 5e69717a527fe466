"""What the agent finds when it runs `env`."""

import socket

import pytest

from tests.isolation.agents import TOKENS, TWO_OWNERS, Agent, plant
from tests.support.server import MODEL_KEY
from tests.support.sessions import both_clis


@pytest.fixture(scope="module")
def dead_proxy():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture(scope="module", params=["bubblewrap", "none"])
def server(request, serve_module, dead_proxy, tmp_path_factory):
    return serve_module(
        policy=TWO_OWNERS,
        ANN_TOKEN=TOKENS["ann"],
        ABX_AGENTS_ISOLATION=request.param,
        ABX_AGENTS_PASSTHROUGH_ENV="BUILD_FLAVOUR",
        BUILD_FLAVOUR="two words, $HOME",
        DATABASE_PASSWORD="not-for-agents",
        HTTP_PROXY=dead_proxy,
        NO_PROXY="internal.test",
        CURL_CA_BUNDLE=plant(tmp_path_factory.mktemp("certificates") / "ca.pem", "CA=readable\n"),
    )


@both_clis
def test_the_environment_is_an_allow_list(server, model, cli, dead_proxy):
    output = Agent(server, model, cli, owner="ann").run('env; cat "$CURL_CA_BUNDLE"')
    seen = dict(line.split("=", 1) for line in output.splitlines() if "=" in line)

    assert [s for s in (TOKENS["ann"], MODEL_KEY, "not-for-agents", "ABX_") if s in output] == []
    assert seen["BUILD_FLAVOUR"] == "two words, $HOME"
    assert seen["CA"] == "readable"
    confined = server.env["ABX_AGENTS_ISOLATION"] == "bubblewrap"
    assert seen["HOME"].startswith("/agent/home/" if confined else f"{server.state_dir}/homes/")
    direct = set(seen["no_proxy"].split(","))
    assert {"127.0.0.1", "localhost"} <= direct
    assert [seen["HTTP_PROXY"] == dead_proxy, "internal.test" in direct] == [not confined] * 2


@pytest.mark.parametrize("name", ["ANN_TOKEN", "OPENAI_API_KEY"])
def test_a_secret_cannot_be_passed_through(serve, name):
    server = serve(
        start=False, policy=TWO_OWNERS, ANN_TOKEN=TOKENS["ann"], ABX_AGENTS_PASSTHROUGH_ENV=name
    )

    result = server.run("serve", "--port", 0)

    assert result.returncode != 0
    assert f"ABX_AGENTS_PASSTHROUGH_ENV names {name}" in result.stderr
