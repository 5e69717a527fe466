import re
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.model import Mcp, Run, Say, Spawn
from tests.support.server import eventually
from tests.support.sessions import Session, both_clis
from tests.workspaces.calls import (
    failed_turn,
    fresh_directory,
    hosted,
    inline,
    refused,
    state_holds,
)

SOURCE = Path(__file__).with_name("stdio_server.py").read_text()
TOKEN = "Zq8-token-of-the-kit"


def kit(transport=(), **fields):
    program = {"command": "python3", "args": ["kit.py"], "cwd": "/workspace/tools"}
    transport = {"type": "stdio", **program, "env": {"KIT_TOKEN": TOKEN}, **dict(transport)}
    return {"type": "mcp", "server_label": "kit", "transport": transport, **fields}


def session_with(server, tool, cli="codex", agent=(), **environment):
    request = hosted(files=[inline("tools/kit.py", SOURCE.encode())], **environment)
    return Session(server, cli, agent={"tools": [tool], **dict(agent)}, environment=request)


def shell(script):
    return Mcp("kit", "shell", {"script": script})


def result_of(session, model, step):
    session.ask(prompt := model.script(step))
    return model.requests(prompt)[-1].result


def sandbox_in(server, directory):
    """The server's own child, above the program that works there."""
    for child in psutil.Process(server.process.pid).children():
        with suppress(OSError, psutil.NoSuchProcess):
            for process in child.children(recursive=True):
                if Path(f"/proc/{process.pid}/cwd").samefile(directory):
                    return child
    raise AssertionError(f"No program works in {directory}.")


def mcp_items(session):
    return [item for item in session.items() if item.type == "mcp_call"]


@both_clis
def test_it_is_confined_and_gets_only_its_own_variables(full_server, model, cli):
    tool, env = kit({"env_vars": ["NAMED"]}), {"NAMED": "named", "OTHER": "other"}
    session = session_with(full_server, tool, cli, env=env)
    script = f"""
        test -r {full_server.state_dir}/secret.key || seen=confined
        echo "$seen $NAMED [$OTHER$OPENAI_API_KEY] ${{#KIT_TOKEN}} $KIT_TOKEN"; echo made > made
    """

    by_server = result_of(session, model, shell(script))
    by_agent = result_of(session, model, Run('echo "$(cat tools/made) [$KIT_TOKEN]"'))

    assert f"confined named [] {len(TOKEN)} [REDACTED]" in by_server
    assert "made []" in by_agent
    [item] = mcp_items(session)
    assert (item.server_label, item.name, item.status) == ("kit", "shell", "completed")
    assert session.get().agent.tools[0].transport.env == {"KIT_TOKEN": "***"}
    assert not state_holds(full_server, TOKEN)


@both_clis
def test_it_shares_the_agents_home_but_not_the_files_of_the_cli(full_server, model, cli):
    session = session_with(full_server, kit(), cli)
    session.ask(model.script(Run("echo shared > ~/note")))
    home = full_server.state_dir / "homes" / session.id

    script = f"echo $(cat ~/note) [$(ls {home} /agent/home | grep -e ^codex -e ^qwen)]"

    assert "shared []" in result_of(session, model, shell(script))
    full_server.client.beta.agents.sessions.delete(session.id)
    eventually(lambda: not list(home.parent.glob(f"{session.id}*")), "its directories to go")


@both_clis
def test_only_allowed_tools_are_offered(full_server, model, cli):
    session = session_with(full_server, kit(allowed_tools=["shell"]), cli)

    session.ask(prompt := model.script(shell("echo $((6 * 7))")))

    request = model.requests(prompt)[-1]
    assert "42" in request.result
    assert "crash" not in str(request.body)


def test_a_subagent_shares_the_process(full_server, model):
    session = session_with(full_server, kit(), agent={"multi_agent": {"enabled": True}})
    child = model.script(shell("echo $(cat /tmp/first) $(readlink /proc/self/ns/pid)"), Say("Ok."))

    session.ask(model.script(shell("readlink /proc/self/ns/pid > /tmp/first"), Spawn(child)))

    first, second = re.findall(r"pid:\[\d+\]", model.requests(child)[-1].result)[:2]
    assert first == second


@both_clis
def test_a_crash_fails_the_call_and_the_next_turn_has_a_new_server(full_server, model, cli):
    session = session_with(full_server, kit(), cli)

    crashed = result_of(session, model, Mcp("kit", "crash"))

    assert "exited with status 1" in crashed
    assert "gave up on [REDACTED]" in crashed
    assert "42" in result_of(session, model, shell("echo $((6 * 7))"))
    assert [item.status for item in mcp_items(session)] == ["failed", "completed"]


@both_clis
def test_a_required_server_that_does_not_start_fails_the_turn(full_server, cli):
    session = session_with(full_server, kit({"args": ["absent.py"]}, required=True), cli)

    error = failed_turn(full_server.client, session, "hello")

    assert error.code == "connection_failed"
    assert "absent.py" in error.message


def test_one_that_exits_between_turns_is_started_again(full_server, model):
    session = session_with(full_server, kit(required=True))
    later = "(until [ -e go ]; do sleep 0.05; done; kill $PPID) >/dev/null 2>&1 &"
    session.ask(model.script(shell(later)))
    tools = fresh_directory(full_server, session.get().environment.id) / "tools"
    sandbox = sandbox_in(full_server, tools)

    (tools / "go").touch()
    eventually(lambda: not sandbox.is_running(), "the server to exit")

    assert "42" in result_of(session, model, shell("echo $((6 * 7))"))


def test_it_can_come_from_a_package(mirrored, index, model):
    index.add_python("kit", SOURCE.replace('if __name__ == "__main__":', "def main():"))
    tool = kit({"command": "kit", "args": []})

    session = session_with(mirrored, tool, packages={"python": ["kit"]})

    assert "42" in result_of(session, model, shell("echo $((6 * 7))"))


def test_a_masked_value_is_kept_only_for_the_same_program(full_server, model):
    agents, masked = full_server.client.beta.agents, {"env": {"KIT_TOKEN": "***"}}
    definition = agents.create(model="codex", tools=[kit()])

    agents.update(definition.id, tools=[kit(masked)])
    other = refused(agents.update, definition.id, tools=[kit(masked | {"args": ["other.py"]})])

    assert other == (400, "agents.masked_variable", "tools[0].transport.env")
    request = hosted(files=[inline("tools/kit.py", SOURCE.encode())])
    session = Session(full_server, agent_id=definition.id, environment=request)
    assert f"size {len(TOKEN)}" in result_of(session, model, shell("echo size ${#KIT_TOKEN}"))
