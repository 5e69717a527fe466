"""A secret goes to its MCP server and nowhere else, even when somebody repeats it."""

from contextlib import suppress

import psutil
import pytest

from agent_sandbox.runtime.secrets.redaction import MASK
from tests.support.model import Mcp, Run, Say, Think
from tests.support.server import EVERYTHING, MODEL_KEY
from tests.support.sessions import both_clis, name

HEADER = "Hd8-write-only-header"


@pytest.fixture(scope="module")
def own_server(serve_module):
    return serve_module(**EVERYTHING)


@pytest.fixture
def desk(desk_on, own_server):
    return desk_on(own_server)


def shown(session):
    """All that the API and the log say about a session."""
    objects = [session.get(), *session.events(), *session.items(), *session.turns()]
    return "".join(each.to_json() for each in objects) + session.server.log


def files_holding(secret, paths):
    return [path for path in paths if path.is_file() and secret.encode() in path.read_bytes()]


def command_lines_and_variables(server):
    words = []
    for process in psutil.Process(server.process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            words += [*process.cmdline(), *process.environ().values()]
    return " ".join(words)


@both_clis
def test_the_cli_never_holds_a_secret_even_if_the_mcp_server_echoes_it(
    own_server, desk, model, cli
):
    _, token = desk.store()
    session = desk.open(cli, headers={"X-Api-Key": HEADER})
    prompt = model.script(Mcp("desk", "whoami", {}), Run("env"))
    session.ask(prompt)

    [call] = desk.mcp.calls
    assert (call.headers["authorization"], call.headers["x-api-key"]) == (f"Bearer {token}", HEADER)
    told_to_the_model = model.requests(prompt)[-1].text
    assert f"Bearer {MASK}" in told_to_the_model
    assert "PATH=" in told_to_the_model
    processes = command_lines_and_variables(own_server)
    assert cli.removesuffix("-code") in processes

    seen = shown(session) + told_to_the_model + processes
    for secret in (token, HEADER, MODEL_KEY):
        assert secret not in seen
        assert files_holding(secret, own_server.root.rglob("*")) == []


@both_clis
def test_a_secret_that_the_model_spells_out_in_pieces_is_masked(own_server, desk, model, cli):
    _, token = desk.store()
    session = desk.open(cli)
    start, end = token[:9], token[9:]
    steps = [Think(f"I saw {token}"), Run(f"printf {start}; sleep 0.2; printf {end}")]
    session.ask(model.script(*steps, Say(f"It is {start}", end, ".")))

    events = session.events()
    deltas = [event.delta for event in events if name(event) == "turn.output_text.delta"]
    assert "".join(deltas) == f"It is {MASK}."
    [command] = [item for item in session.items() if item.type == "command_execution"]
    assert command.output.strip() == MASK
    assert start not in "".join(getattr(event, "delta", "") for event in events)
    assert token not in shown(session)
    assert token.encode() not in own_server.stored
