import pytest

from tests.adapters.agents import answers, bound, deltas, every_agent, mcp_tool, of_type, start
from tests.isolation.machines import outside_linux
from tests.support.mcp import McpServer
from tests.support.model import Mcp, NoUsage, Run, Say, Search, Think, Tokens, Write
from tests.support.sessions import both_clis


@every_agent
def test_each_step_of_a_turn_is_one_item(server, model, mcp, cli):
    session = start(server, cli, tools=[mcp_tool("my-docs", mcp)])
    slow = "printf first; sleep 0.4; printf ' second'"
    prompt = model.script(
        *(Think("Let me ", "see."), Say("I will ", "look."), Run(slow)),
        Run("printf oops >&2; exit 3"),
        Write("notes/a.txt", "text\n"),
        Mcp("my-docs", "echo", {"text": "hi"}),
        Mcp("my-docs", "fail"),
        Say("All ", "done."),
    )

    assert session.ask(prompt) == "All done."

    assert [(item.type, item.status) for item in session.items()[1:]] == [
        ("reasoning", "completed"),
        ("message", "completed"),
        ("command_execution", "completed"),
        ("command_execution", "failed"),
        ("function_call", "completed"),
        ("mcp_call", "completed"),
        ("mcp_call", "failed"),
        ("message", "completed"),
    ]
    assert answers(session) == [("I will look.", "commentary"), ("All done.", "final_answer")]
    assert of_type(session, "reasoning")[0].summary[0].text == "Let me see."
    assert [(c.command, c.output, c.exit_code) for c in of_type(session, "command_execution")] == [
        (slow, "first second", 0),
        ("printf oops >&2; exit 3", "oops", 3),
    ]
    assert deltas(session, "command_execution_output") == "first secondoops"
    assert [(c.server_label, c.name, c.output, c.error) for c in of_type(session, "mcp_call")] == [
        ("my-docs", "echo", "echo: hi", None),
        ("my-docs", "fail", None, "The tool failed."),
    ]
    assert [a.path for a in session.api.artifacts.list(session.id)] == ["/workspace/notes/a.txt"]
    assert len(model.requests(prompt)) == 6


@both_clis
def test_a_long_command_streams_as_it_runs(server, model, tmp_path, cli):
    session = start(server, cli, bound(tmp_path))
    command = "until [ -e stop ]; do echo tick; sleep 0.1; done; echo end"
    session.send(model.script(Run(command), Say("Done.")))

    assert session.until("agent.output.command_execution_output.delta").delta.startswith("tick\n")
    (tmp_path / "stop").touch()

    streamed = deltas(session, "command_execution_output")
    assert streamed.endswith("tick\nend\n")
    assert of_type(session, "command_execution")[0].output.endswith(streamed)


@both_clis
def test_usage_adds_up_a_turns_model_calls(server, model, cli):
    session = start(server, cli)
    first, second = Tokens(1000, 50, cached=400, reasoning=20), Tokens(1100, 7)
    session.ask(model.script(first, Run("true"), NoUsage(), Run("true"), second, Say("Done.")))
    session.ask(model.script(NoUsage(), Say("Done.")))

    counted, uncounted = (turn.usage for turn in session.turns())
    assert (counted.input_tokens, counted.input_tokens_details.cached_tokens) == (2100, 400)
    assert (counted.output_tokens, counted.output_tokens_details.reasoning_tokens) == (57, 20)
    assert uncounted is None


@both_clis
def test_an_mcp_server_that_refuses_is_reported(server, mcp, cli):
    with McpServer(status=401) as refusing:
        session = start(server, cli, tools=[mcp_tool("good", mcp), mcp_tool("bad", refusing)])
        session.ask("Hello.")

    [report] = of_type(session, "mcp_call")
    assert (report.server_label, report.status) == ("bad", "failed")
    assert "401" in report.error


def test_codex_searches_the_web_only_with_the_tool(full_server, model):
    prompt = model.script(Say("No."))
    start(full_server, "codex").ask(prompt)
    assert "web_search" not in model.requests(prompt)[0].tools

    session = start(full_server, "codex", tools=[{"type": "web_search"}])
    prompt = model.script(Search("tides"), Say("High."))
    assert session.ask(prompt) == "High."
    assert "web_search" in model.requests(prompt)[0].tools
    assert [item.action.query for item in of_type(session, "web_search_call")] == ["tides"]


@pytest.fixture(scope="module")
def sandboxed(serve_module):
    return outside_linux(serve_module(start=False)).start()


@pytest.mark.parametrize("command", ["touch ../outside", "rm -rf kept"])
def test_a_command_that_codex_or_its_sandbox_stops_is_still_an_item(sandboxed, model, command):
    session = start(sandboxed, "codex")
    session.ask(model.script(Run("mkdir kept"), Say("Trying."), Run(command), Say("Denied.")))

    made, denied = of_type(session, "command_execution")
    assert made.status == "completed"
    assert (denied.command, denied.status) == (command, "failed")
    assert denied.output
    assert session.items()[-2] == denied
