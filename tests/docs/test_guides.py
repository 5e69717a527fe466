"""The manual's programs, run as printed. Only addresses are changed, and prompts get a script."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs.snippets import run_script, snippets
from tests.support.mcp import McpServer
from tests.support.model import DEFAULT_ANSWER, Function, Mcp, Run, Say, Write
from tests.support.server import eventually


@pytest.fixture
def run(full_server, model, tmp_path, monkeypatch):
    """Runs a page's Python as one program, and gives its names. `scripts` has steps by prompt."""
    monkeypatch.chdir(tmp_path)

    def run(page, scripts=None, changes=None):
        code = "".join(snippets(page, "python", full_server))
        tagged = {text: model.script(*steps, text=text) for text, steps in (scripts or {}).items()}
        for old, new in (tagged | (changes or {})).items():
            assert old in code
            code = code.replace(old, new)
        exec(code, names := {"client": full_server.client})
        return names

    return run


def shell(script, server):
    path = f"{Path(sys.executable).parent}:{server.env['PATH']}"
    return run_script(script, server.root, server.env | {"PATH": path})


def last_answer(client, session_id):
    sessions = client.beta.agents.sessions
    eventually(lambda: sessions.turns.list(session_id).data[0].status == "completed")
    return sessions.items.list(session_id).data[0].output_text


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_the_readmes_program_runs_on_either_database_across_a_restart(
    serve, model, postgres, kind, capsys
):
    server = serve(
        ABX_AGENTS_DATABASE_URL=postgres.new_database() if kind == "postgresql" else None
    )
    exec("".join(snippets("README.md", "python", server)), {})
    assert capsys.readouterr().out.splitlines() == [DEFAULT_ANSWER] * 2

    sessions = server.restart().client.beta.agents.sessions
    [session] = sessions.list()
    with sessions.stream(session.id, input=(prompt := model.script(Say("Again.")))) as stream:
        assert stream.get_final_result().output_text == "Again."
    assert "Write fib.py" in model.requests(prompt)[0].text


@pytest.mark.parametrize("cli", ["codex", "qwen"])
def test_the_tutorials_app_calls_its_function_gets_its_report_and_hears_a_webhook(
    run, model, cli, capsys
):
    def rate(currency):
        return Function("exchange_rate", {"currency": currency})

    pounds = "Add the total in pounds to the report."
    scripts = {
        "Now add a test.": [Say("Added ", "one.")],
        "What is a euro worth?": [rate("EUR"), Say("$1.10.")],
        "Total sales.csv": [
            rate("EUR"),
            Run("mkdir outputs; tail -1 sales.csv >outputs/report.md"),
        ],
        pounds: [rate("GBP"), Write("outputs/pounds.md", "285\n"), Say("Done.")],
    }

    run("docs/tutorial.md", scripts, {'"codex"': f'"{cli}"'})

    printed = capsys.readouterr().out.splitlines()
    assert printed == [DEFAULT_ANSWER, "Added one.", "$1.10.", "completed"]
    assert Path("report.md").read_text() == "GBP,200\n"
    assert "1.30" in model.requests(pounds)[-2].result


def test_sessions_are_replayed_cancelled_and_typed(run, capsys):
    run("docs/guides/sessions.md", {"Is it safe": [Say('{"safe": false}')]})

    answer, *events, verdict = capsys.readouterr().out.splitlines()
    assert (answer, verdict) == (DEFAULT_ANSWER, "safe=False")
    assert (events[0], events[-1]) == ("agent.session.created", "agent.session.idle")


def test_the_curl_commands_run_a_turn(server):
    [script] = snippets("docs/guides/sessions.md", "sh", server)

    assert DEFAULT_ANSWER in shell(script, server)


def test_environments_are_bound_and_set_up(run, tmp_path):
    no_download = {'["pandas>=2"]': "[]"}  # tests/software installs from an index of its own
    names = run("docs/guides/environments.md", None, no_download | {"/srv": str(tmp_path)})

    agents = names["agents"]
    built, narrowed = (one.environment.id for one in agents.sessions.list(limit=2).data)
    eventually(
        lambda: {agents.environments.retrieve(one).status for one in (built, narrowed)} == {"ready"}
    )
    assert [file.path for file in agents.environments.files.list(built)] == ["/workspace/AGENTS.md"]
    assert (tmp_path / "app").is_dir()


def test_the_executors_command_connects(serve, tmp_path):
    server = serve(ABX_AGENTS_FEATURES="executors")
    agents = server.client.beta.agents
    environment = agents.sessions.create(
        environment={"type": "self_hosted", "workspace_directory": str(tmp_path)}
    ).environment
    _, script = snippets("docs/guides/environments.md", "sh")
    env = {"REMOTE_URL": environment.remote_url, "ENVIRONMENT_ID": environment.id}
    env |= {"EXECUTOR_TOKEN": "unused", "PATH": server.env["PATH"], "HOME": str(tmp_path)}

    with subprocess.Popen(["sh", "-c", script], env=env, start_new_session=True) as executor:
        try:
            eventually(lambda: agents.environments.retrieve(environment.id).status == "connected")
        finally:
            os.killpg(executor.pid, signal.SIGKILL)


def test_an_approved_mcp_call_has_its_header_and_the_rotated_token(run):
    scripts = {"Close ticket 7.": [Mcp("tracker", "echo", {"text": "7"}), Say("Closed.")]}
    with McpServer() as mcp:
        run("docs/guides/tools.md", scripts, {"https://mcp.example.com": mcp.origin})

    [call] = mcp.calls
    assert call.headers["x-api-key"] == "the-api-key"
    assert call.headers["authorization"] == "Bearer new-ada-token"


def test_unattended_work_is_scheduled_remembered_graded_and_limited(run, full_server):
    names = run("docs/guides/unattended.md")
    names["automations"].delete(names["automation"].id)

    session = names["agents"].sessions.retrieve(names["session"].id)
    assert last_answer(full_server.client, names["invocation"].session_id) == DEFAULT_ANSWER
    assert [tool.store_id for tool in session.agent.tools] == [
        names["memory"].id,
        names["history"].id,
    ]
    assert session.outcome.remaining_iterations == 3
    assert names["limited"].spend_control.limit == 500


def test_a_chain_a_conversation_and_a_chat_each_go_on(run, capsys):
    run("docs/guides/responses.md")

    assert capsys.readouterr().out.splitlines() == [
        DEFAULT_ANSWER,
        *["message"] * 5,
        DEFAULT_ANSWER,
    ]


def test_the_operators_commands_check_back_up_and_restore_and_move(serve, postgres):
    server = serve(ABX_AGENTS_DATABASE_URL=None)
    saved = server.client.beta.agents.create(model="codex")
    url = postgres.new_database()
    doctor, backup, restore, prune, move = (
        script.replace("/backups", str(server.root)).replace(
            "postgresql://agents:password@db.example.com/agents", f"'{url}'"
        )
        for script in snippets("docs/guides/operations.md", "sh")
    )
    shell(doctor + backup, server)
    server.client.beta.agents.delete(saved.id)
    server.stop()

    shell(restore + prune + move, server)

    server.configure(ABX_AGENTS_DATABASE_URL=url)
    assert server.start().client.beta.agents.retrieve(saved.id) == saved


def test_the_example_policy_loads(serve):
    policy, _ = snippets("docs/guides/access.md", "json")
    tokens = {"CI_TOKEN": "a-token-for-ci-0123456789", "METRICS_TOKEN": "a-token-for-metrics-0123"}

    assert (
        serve(start=False, ABX_SERVER_POLICY=policy, **tokens).run("check-config").returncode == 0
    )
