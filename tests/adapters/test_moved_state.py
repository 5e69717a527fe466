"""A state directory at another path goes on with its conversations."""

import re

import pytest

from tests.adapters.agents import bound, of_type, respond, start
from tests.responses.traces import files_holding
from tests.support.model import Native, Run, Say, Spawn, Write
from tests.support.server import EVERYTHING
from tests.support.sessions import both_clis
from tests.workspaces.calls import hosted, manifest, skill

TIDES = hosted(skills=[skill("tides", {"SKILL.md": manifest("tides")})])


def move(server, **env):
    server.stop()
    server.state_dir = server.state_dir.rename(server.root / "moved é 🚚")
    server.configure(ABX_AGENTS_STATE_DIR=server.state_dir, **env)
    server.start()


@both_clis
@pytest.mark.parametrize(
    ("before", "after"), [("bubblewrap", "bubblewrap"), ("none", "none"), ("bubblewrap", "none")]
)
def test_conversations_go_on_where_the_state_is_moved(serve, model, cli, before, after):
    server = serve(**EVERYTHING, ABX_AGENTS_ISOLATION=before)
    sessions = [start(server, cli, place) for place in (TIDES, bound(server.workspace / "app"))]
    first = 'echo in-workspace > here; echo in-home > "$HOME/there"'
    for session in sessions:
        session.ask(model.script(Run(first), Say("It is a parsnip.")))
    response = respond(server, cli, input="It is a turnip.")

    move(server, ABX_AGENTS_ISOLATION=after)

    for session in sessions:
        prompt = model.script(Run('cat here "$HOME/there"'), Write("new.txt", "x\n"), Say("Yes."))
        assert session.ask(prompt) == "Yes."
        assert "It is a parsnip." in model.requests(prompt)[0].text
        assert of_type(session, "command_execution")[1].output.split() == [
            "in-workspace",
            "in-home",
        ]
        assert [a.path for a in session.api.artifacts.list(session.id)] == ["/workspace/new.txt"]
    prompt = model.script(Say("Yes."))
    later = respond(server, cli, input=prompt, previous_response_id=response.id)
    assert "It is a turnip." in model.requests(prompt)[0].text
    assert "history_rebuilt" not in later.model_extra["x_agent_sandbox"]["differences"]


@both_clis
def test_a_restored_backup_leaves_the_original_alone(serve, model, cli):
    server = serve(ABX_AGENTS_ISOLATION="none")
    session = start(server, cli)
    session.ask("It is a parsnip.")
    assert server.run("backup", server.root / "copy").returncode == 0
    server.restart(ABX_AGENTS_STATE_DIR=server.root / "copy")
    prompt = model.script(Write("new.txt", "only in the copy\n"), Say("Yes."))

    assert session.ask(prompt) == "Yes."

    server.stop()
    assert "It is a parsnip." in model.requests(prompt)[0].text
    assert files_holding(server, "only in the copy") == []


def test_codex_finds_its_subagents_where_the_state_is_moved(serve, model):
    server = serve(ABX_AGENTS_ISOLATION="none")
    session, task = start(server, "codex"), model.script(Say("It is a parsnip."))
    session.ask(first := model.script(Spawn(task), Say("Done.")))
    [child] = re.findall(r'"agent_id":\s*"([^"]+)"', model.requests(first)[1].result)
    move(server)

    again = model.script(Run("echo x > child.txt"), Say("Still a parsnip."))
    steps = (
        Native("resume_agent", {"id": child}),
        Native("send_input", {"target": child, "message": again}),
        Native("wait_agent", {"targets": [child], "timeout_ms": 60_000}),
    )
    session.ask(model.script(*steps, Say("Done.")))

    assert "It is a parsnip." in model.requests(again)[0].text
    assert len(list(server.state_dir.glob("workspaces/*/*/child.txt"))) == 1


@both_clis
def test_a_confined_agent_is_told_no_path_in_the_state_directory(full_server, model, cli):
    session = start(full_server, cli, TIDES)
    skill_file = "/agent/skills/tides/SKILL.md"
    script = f'pwd -P; echo "$HOME"; cat /agent/home/attachments/*; test -w {skill_file} || echo ro'
    prompt = model.script(Run(f"{script}; tail -1 {skill_file}"), Say("Done."))
    file = {"type": "input_file", "filename": "a.txt", "file_data": "data:text/plain;base64,eAo="}

    session.ask([{"role": "user", "content": [{"type": "input_text", "text": prompt}, file]}])

    [command] = of_type(session, "command_execution")
    lines = ["/workspace", "/agent/home/user", "x", "ro", "Follow these steps."]
    assert (command.cwd, command.output.splitlines()) == ("/workspace", lines)
    told = model.requests(prompt)[0].text
    assert "tides" in told
    assert "/agent/home/attachments/" in told
    assert str(full_server.state_dir) not in told
