"""`agent-sandbox run`, as a process in a scratch directory."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_sandbox.server.run.output import harmless
from tests.contract.stage import dead_end, token_of
from tests.docs.snippets import run_script, snippets
from tests.support.model import DEFAULT_ANSWER, Fail, Gate, Run, Say, Write
from tests.support.server import PATIENCE, eventually

COMMAND = [sys.executable, "-P", "-m", "agent_sandbox.server", "run"]
TOKEN = token_of("local")
HOSTILE = "\x1b]0;title\x07\x1b[2J\x9b1A\rover\x08\u202eend"


@pytest.fixture
def start(tmp_path):
    """`start(server, *arguments)`, with that server's settings, whether or not it is running."""
    started = []

    def start(server, *arguments, env=(), **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = pipes | {"cwd": tmp_path, "text": True, "env": server.env | dict(env)} | options
        # A suite that runs in the background ignores Ctrl-C, and its children would too.
        hears_ctrl_c = ["env", "--default-signal=INT"]
        started.append(subprocess.Popen([*hears_ctrl_c, *COMMAND, *arguments], **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def ended(process, input=None):
    """Its exit status, standard output and standard error."""
    out, err = process.communicate(input, timeout=PATIENCE)
    return process.returncode, out, err


def newest_turn(server):
    sessions = server.client.beta.agents.sessions
    return sessions.turns.list(sessions.list().data[0].id).data[0]


@pytest.fixture(scope="module")
def guarded(serve_module):
    return serve_module(ABX_SERVER_TOKEN=TOKEN, ABX_AGENTS_FEATURES="executors")


@pytest.mark.parametrize("cli", ["codex", "qwen"])
def test_the_running_server_works_here_and_only_the_answer_is_on_standard_output(
    start, server, model, tmp_path, cli
):
    (tmp_path / "given.txt").write_text("one\n")
    steps = Say("Looking."), Run("cat given.txt; exit 3"), Write("made.txt", "two\n"), Say("Done.")

    status, out, err = ended(start(server, "--model", cli, model.script(*steps)))

    assert (status, out) == (0, "Done.\n")
    assert err.startswith("> Looking.\n$ cat given.txt; exit 3\n  one\n  (exit status 3)\n* ")
    assert "made.txt" in err
    assert (tmp_path / "made.txt").read_text() == "two\n"
    assert newest_turn(server).status == "completed"


def test_the_commands_in_the_docs_run(server, tmp_path):
    [script] = snippets("docs/guides/console.md", "sh")
    env = server.env | {"PATH": f"{Path(sys.executable).parent}:{server.env['PATH']}"}

    *answers, result = run_script(f"exec </dev/null\n{script}", tmp_path, env).splitlines()

    assert [*answers, json.loads(result)["output_text"]] == [DEFAULT_ANSWER] * 3


def test_a_server_that_has_other_files_at_this_path_gets_no_task(server, tmp_path):
    """A mount namespace stands in for another machine."""
    (tmp_path / "ours").mkdir()
    (tmp_path / "ours" / "main.py").touch()
    (here := tmp_path / "here").mkdir()
    elsewhere = [
        "bwrap",
        "--dev-bind",
        "/",
        "/",
        "--bind",
        tmp_path / "ours",
        here,
        "--chdir",
        here,
    ]
    before = server.client.beta.agents.sessions.list().first_id

    run = subprocess.run(
        [*elsewhere, *COMMAND, "Hi"], env=server.env, input="", capture_output=True, text=True
    )

    assert (run.returncode, "has other files in" in run.stderr) == (2, True), run.stderr
    assert server.client.beta.agents.sessions.list().first_id == before


def test_with_no_server_it_starts_one_and_resumes_there(start, serve, model, tmp_path):
    idle = serve(start=False)
    (tmp_path / "yaml.py").write_text("raise SystemExit('A file in the workspace ran.')")
    (idle.state_dir / "cache").mkdir(parents=True)
    (idle.state_dir / "cache" / f"address-on-{os.uname().nodename}").write_text("left by a crash")
    first, second = model.script(Say("One.")), model.script(Say("Two."))

    assert ended(start(idle, first)) == (0, "One.\n", "")
    assert ended(start(idle, "--resume", second)) == (0, "Two.\n", "")

    assert first in model.requests(second)[0].text
    assert not (idle.state_dir / "state.db").exists()


def test_its_own_server_is_one_to_a_directory_and_goes_when_it_is_killed(start, serve, model):
    idle, gate = serve(start=False), Gate()
    process = start(idle, model.script(gate))
    gate.wait()
    children = psutil.Process(process.pid).children(recursive=True)

    status, _, err = ended(start(idle, "Hello"))
    process.kill()

    def is_running(child):
        with suppress(psutil.NoSuchProcess):
            return child.status() != psutil.STATUS_ZOMBIE

    assert (status, "Another `run` is at work" in err) == (2, True)
    assert len(children) > 1
    eventually(lambda: not any(map(is_running, children)), "the server and the CLI to go")
    gate.open()


def test_a_script_pipes_a_task_in_and_reads_events_and_a_result(start, guarded, model):
    piped, later = model.script(Say(HOSTILE)), model.script(Fail(401))

    status, out, _ = ended(start(guarded, "--json", "Read this.", stdin=subprocess.PIPE), piped)

    *events, result = map(json.loads, out.splitlines())
    assert (status, result["status"], result["output_text"]) == (0, "completed", HOSTILE)
    assert out.replace("\n", "").isprintable()
    assert result["usage"] == events[-1]["usage"] is not None
    assert json.dumps(f"Read this.\n\n{piped}") in out

    again = start(guarded, "--json", "--session", result["session_id"], stdin=subprocess.PIPE)
    status, out, err = ended(again, later)

    assert (status, json.loads(out.splitlines()[-1])["error"]["code"]) == (
        1,
        "authentication_error",
    )
    assert "The turn failed" in err
    assert piped in model.requests(later)[0].text


def test_a_terminal_gets_the_words_as_they_come_and_no_control(start, server, model):
    gate, (screen, terminal) = Gate(), pty.openpty()
    printing = Run(r"printf '\033[31mred\033[0m \033]52;c;aGk=\007' # " + "\x1b[1A")
    prompt = model.script(printing, Say("First \x1b", "[2J ", gate, HOSTILE))
    process = start(server, prompt, stdout=terminal, stderr=terminal)
    os.close(terminal)

    shown = b""
    while b"First" not in shown:
        shown += os.read(screen, 4096)
    gate.open()
    with os.fdopen(screen, "rb", buffering=0) as rest, suppress(OSError):  # EIO, at its end
        while piece := rest.read(4096):
            shown += piece

    assert process.wait(PATIENCE) == 0
    assert shown.decode().replace("\r\n", "").isprintable()
    assert rb"red \x1b]52;c;aGk=\x07" in shown
    assert rb"over\x08\u202eend" in shown


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.text("\x1b[]0;m\r\n\x07\x9b\x7fa")))
def test_no_cutting_of_a_text_lets_a_control_through(pieces):
    assert "".join(map(harmless, pieces)).replace("\n", "").isprintable()


def test_ctrl_c_cancels_the_turn_and_a_busy_session_is_not_resumed(start, server, model):
    process = start(server, model.script(gate := Gate()))
    gate.wait()

    status, _, err = ended(start(server, "--resume", "More"))
    process.send_signal(signal.SIGINT)

    assert (status, "cannot take a task now" in err) == (2, True)
    assert ended(process) == (130, "", "agent-sandbox: Cancelled.\n")
    assert newest_turn(server).status == "cancelled"
    gate.open()


def test_a_reader_that_leaves_cancels_the_turn(start, server, model):
    process = start(server, "--json", model.script(gate := Gate()))
    process.stdout.close()

    assert process.wait(PATIENCE) == 130
    assert newest_turn(server).status == "cancelled"
    gate.open()


def test_a_restart_of_the_server_is_waited_out(start, guarded, model):
    process = start(guarded, model.script(Run("echo begun"), gate := Gate()))
    assert process.stderr.readline() == "$ echo begun\n"
    gate.wait()

    guarded.kill()
    guarded.start()

    status, _, err = ended(process)
    assert (status, "The turn failed (server_error)" in err) == (1, True)
    gate.open()


def test_with_no_model_it_names_the_settings(start, serve):
    with dead_end() as address:  # should the check fail, nothing leaves this machine
        idle = serve(
            start=False, OPENAI_BASE_URL=None, OPENAI_API_KEY=None, HTTPS_PROXY=f"http://{address}"
        )
        status, out, err = ended(start(idle, "Hello"))

    assert (status, out) == (1, "")
    assert "no model key" in err
    assert "OPENAI_API_KEY" in err


def test_what_keeps_a_turn_from_starting_is_named(start, guarded, model):
    with dead_end() as address:
        runs = {
            "refuses the token in ABX_SERVER_TOKEN": start(
                guarded, "Hello", env={"ABX_SERVER_TOKEN": "wrong"}
            ),
            "needs a token": start(guarded, "Hello", env={"ABX_SERVER_TOKEN": ""}),
            "may not work in this directory": start(guarded, "Hello", cwd=guarded.state_dir),
            "no such earlier run": start(guarded, "--url", f"{guarded.url}/v1", "--resume", "Hi"),
            "does not answer": start(guarded, "--url", f"http://{address}", "Hello"),
            "is no Agent Sandbox server": start(guarded, "--url", model.url, "Hello"),
            "Give a task": start(guarded),
        }
        for words, process in runs.items():
            status, out, err = ended(process)

            assert (status, out, err.count("\n")) == (2, "", 1), err
            assert words in err
