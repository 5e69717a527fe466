"""CLIs that are started ahead of need."""

import base64
import fcntl
import json
import re
import shutil
import signal
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import psutil
import pytest

from agent_sandbox.runtime.adapters.priming import STARTS_BEFORE_PRIMING
from agent_sandbox.runtime.adapters.spares import REFILL_SECONDS
from tests.adapters.agents import AGENTS, bound, function, start
from tests.isolation.agents import TOKENS, TWO_OWNERS, Agent
from tests.isolation.machines import give_to_user_of, server_of
from tests.network.sites import OPEN, OPEN_RANGE, Site
from tests.support.model import Function, Native, Run, Say, Spawn
from tests.support.server import EVERYTHING, PINNED_CLIS, eventually
from tests.support.sessions import CANCEL, HOSTED, Session, both_clis

SKILL = "---\nname: tide-tables\ndescription: Reads tide tables.\n---\nLook at the moon.\n"


@pytest.fixture(scope="module")
def shared(serve_module):
    settings = {"ABX_AGENTS_MAX_SPARES": 1, "ABX_AGENTS_ALLOW_HOSTS": OPEN_RANGE}
    return serve_module(**EVERYTHING, **settings, policy=TWO_OWNERS, ANN_TOKEN=TOKENS["ann"])


@pytest.fixture
def serve_standin(serve_standin):
    return partial(serve_standin, ABX_AGENTS_MAX_SPARES=None)


def sandboxes(server):
    """The first process in each, with what is mounted there."""
    found = {}
    for supervisor in psutil.Process(server.process.pid).children():
        try:
            for first in supervisor.children():
                found[first] = Path(f"/proc/{first.pid}/mountinfo").read_text()
        except (psutil.NoSuchProcess, OSError):
            continue
    return found


def spares(server):
    return [first for first, mounts in sandboxes(server).items() if "/state/homes/" not in mounts]


def ready_spare(server, cli="codex"):
    """Wait until there is just one, for that CLI, and it is ready."""
    http = server.http_for(server.env.get("ANN_TOKEN"))

    def probe():
        found = spares(server)
        ready = "abx_cli_spares 1.0" in http.get("/metrics").text
        return ready and len(found) == 1 and cli in " ".join(found[0].cmdline()) and found[0]

    return eventually(probe, "a spare")


def has(session, spare):
    return session.id in sandboxes(session.server).get(spare, "")


def with_demand(server):
    """Two sessions that have had a turn."""
    sessions = [Session(server), Session(server)]
    assert [session.ask("Hello.") for session in sessions] == ["ok", "ok"]
    return sessions


def inline(path, text):
    data = base64.b64encode(text.encode()).decode()
    return {"type": "inline", "path": f"/workspace/{path}", "data": data}


def comparable(request):
    """Without what differs between any two sessions."""
    body = {name: request.body.get(name) for name in ("model", "tools", "reasoning", "text")}
    return re.sub(r"[0-9a-f-]{12,}", "", json.dumps([request.text, request.tools, body]))


@both_clis
def test_a_spare_serves_as_a_new_cli_does_and_brings_nothing_of_another_session(shared, model, cli):
    one, two = (shared.client_for(token, strict=False) for token in TOKENS.values())
    agent = AGENTS[cli] | {"instructions": "The walrus's rules.", "tools": [function("walrus")]}
    files = [inline(name, "The walrus's notes.") for name in ("AGENTS.md", "walrus.txt")]
    files.append(inline(".agents/skills/ice/SKILL.md", SKILL.replace("tide-tables", "ice-charts")))
    furnished = HOSTED | {
        "env": {"PRIVATE": "the walrus's variable"},
        "files": [*files, inline("kit/tides/SKILL.md", SKILL)],
        "capability_directories": ["/workspace/kit"],
    }
    site = Site(OPEN)

    def work(session):
        plant = "for place in /tmp /dev/shm /agent/scratch $TMPDIR ~; do touch $place/walrus; done"
        command = f"{plant} 2>&-; echo $PRIVATE; cat walrus.txt; curl -s {site.origin}"
        prompt = model.script(Run(command), Function("walrus"), Say("The walrus's answer."))
        session.ask(prompt, tool_handlers={"walrus": lambda _: "The walrus's result."})
        first, ran, called = model.requests(prompt)
        assert "the walrus's variable\nThe walrus's notes.the page" in ran.result
        assert "The walrus's result." in called.result
        return first

    with site:
        started = Session(shared, client=one, agent=agent, environment=furnished)
        expected = work(started)
        started.send(CANCEL)  # which stops its CLI
        started.ask("Hello.")
        spare = ready_spare(shared, cli)
        assert str(shared.state_dir / "workspaces") not in sandboxes(shared)[spare]
        assert "0A" not in Path(f"/proc/{spare.pid}/net/tcp").read_text().split()  # no listener

        adopter = Session(shared, client=one, agent=agent, environment=furnished)
        request = work(adopter)

        assert has(adopter, spare)
        assert comparable(request) == comparable(expected)
        assert all(word in request.text for word in ("walrus's notes", "walrus's rules", "tide-"))
        assert cli != "codex" or "ice-charts" in request.text

        spare = ready_spare(shared, cli)
        closed = HOSTED | {"network": {"access": "disabled"}}
        stranger = Session(shared, client=two, agent=AGENTS[cli], environment=closed)
        places = f"/workspace /agent /tmp /dev/shm {shared.state_dir}"
        search = (
            f"find {places} -name 'walru[s]*'; env; cat /proc/[0-9]*/environ | grep -ac 'walru[s]';"
            f" grep -rls 'walru[s]' {places}; curl -s {site.origin}; touch /new {PINNED_CLIS}/new"
            " /proc/1/cwd/new"  # where the spare began, which no limit looks at
        )
        prompt = model.script(Run(search), Say("Done."))
        stranger.ask(prompt)

        assert has(stranger, spare)
        last = model.requests(prompt)[-1]
        assert "walrus" not in json.dumps(last.body)
        assert not any(each.id in last.result for each in (started, adopter))
        assert "network.access is disabled" in last.result
        assert last.result.count("Read-only file system") == 3
        assert len(site.requests) == 2

    spare = ready_spare(shared, cli)
    adopter.send(CANCEL)
    patch = "command -v apply_patch; " if cli == "codex" else ""
    prompt = model.script(Run(f"{patch}ls ~"), Say("Done."))
    adopter.ask(prompt)

    assert has(adopter, spare)
    first, ran = model.requests(prompt)
    assert "The walrus's answer." in first.text
    assert "walrus" in ran.result
    assert ("/apply_patch" in ran.result) == (cli == "codex")


def test_a_codex_spare_has_had_a_dry_run_and_keeps_no_thread_of_it(shared):
    for _ in range(2):
        Session(shared, client=shared.client_for(TOKENS["ann"], strict=False))

    inside = Path(f"/proc/{ready_spare(shared).pid}/root/agent")

    assert list(inside.glob("scratch/thread_history_*.sqlite"))  # which a first turn makes
    assert not list(inside.glob("home/codex/sessions/**/*.jsonl"))


def test_codex_resumes_whole_with_no_database_and_despite_a_lost_machines_lock(shared, model):
    client = shared.client_for(TOKENS["ann"], strict=False)
    for _ in range(STARTS_BEFORE_PRIMING):  # so that there are spares, and empty databases to copy
        session = Session(shared, client=client)
    prompt = model.script(Spawn(model.script(Say("The child's answer."))), Say("Done."))
    session.ask(prompt)
    child = json.loads(model.requests(prompt)[1].result)["task_name"]
    locks = list(shared.state_dir.glob(f"homes/{session.id}/codex/thread-writer-locks/[0-9]*"))
    assert locks
    session.send(CANCEL)
    eventually(lambda: session.id not in "".join(sandboxes(shared).values()), "its CLI to stop")
    held = [path.open("ab") for path in locks]
    for lock in held:
        fcntl.flock(lock, fcntl.LOCK_EX)
    ready_spare(shared)

    task = model.script(Say("Again."))
    follow_up = Native("followup_task", {"target": child, "message": task})
    session.ask(model.script(follow_up, Native("wait_agent", {"timeout_ms": 10_000}), Say("Done.")))

    for lock in held:
        lock.close()
    assert "The child's answer." in model.requests(task)[0].text
    files = [path for path in (shared.state_dir / "homes").rglob("*") if path.is_file()]
    assert not [path for path in files if path.read_bytes().startswith(b"SQLite format")]


@pytest.mark.parametrize("network", ["proxy", "host"])
def test_a_plain_users_spare_takes_a_bound_workspace_and_the_sessions_slash_tmp(
    model, request, network
):
    root = Path(tempfile.mkdtemp(dir="/var/tmp")).resolve()  # under /tmp, it would take that up
    request.addfinalizer(partial(shutil.rmtree, root))
    (workspace := root / "workspace").mkdir()
    places = {"ABX_AGENTS_STATE_DIR": root / "state", "ABX_AGENTS_WORKSPACE": workspace}
    settings = {"ABX_AGENTS_MAX_SPARES": 1, "ABX_AGENTS_NETWORK": network}
    with server_of("plain", model, **places, **settings) as server:
        give_to_user_of(server, root)
        agent = Agent(server.start(), model, workspace=workspace)
        agent.run("echo kept > /tmp/note")
        Agent(server, model, workspace=workspace)
        spare = ready_spare(server)
        agent.send(CANCEL)

        output = agent.run("cat /tmp/note; pwd; ls /workspace/script.sh")

        assert has(agent, spare)
        assert output.split() == ["kept", str(workspace), "/workspace/script.sh"]


def test_a_spare_that_is_dead_or_frozen_fails_no_turn(serve_standin):
    server = serve_standin(ABX_AGENTS_MAX_SPARES=1)
    with_demand(server)

    for fault in (signal.SIGKILL, signal.SIGSTOP):
        spare = ready_spare(server)
        spare.children()[0].send_signal(fault)

        assert Session(server).ask("Hello.") == "ok"
        assert spare not in sandboxes(server)


def test_spares_follow_demand_and_fall_to_nothing(serve_standin):
    server = serve_standin(ABX_AGENTS_IDLE_TIMEOUT=5, ABX_AGENTS_MAX_SPARES=2)

    with ThreadPoolExecutor(6) as callers:
        list(callers.map(partial(Session, client=server.client), [server] * 6))

    eventually(lambda: "abx_cli_spares 2.0" in server.http.get("/metrics").text, "the most allowed")
    eventually(lambda: not sandboxes(server), "all to be stopped")


def test_a_spare_gives_way_at_the_process_limit(serve_standin):
    server = serve_standin(ABX_AGENTS_MAX_PROCESSES=3)
    sessions = with_demand(server)
    spare = ready_spare(server)

    elsewhere = start(server, "codex", bound(server.workspace))
    assert elsewhere.ask("Hello.") == "ok"

    running = sandboxes(server)
    assert spare not in running
    assert len(running) == 3
    assert all(session.id in "".join(running.values()) for session in [*sessions, elsewhere])


def test_idle_clis_give_way_to_a_spare_only_while_new_sessions_crowd_them_out(serve_standin):
    server = serve_standin(ABX_AGENTS_MAX_PROCESSES=3, ABX_AGENTS_MAX_SPARES=1)

    def live():
        mounts = "".join(sandboxes(server).values())
        return [session for session in sessions if session.id in mounts]

    def begin(prompt="Hello."):
        sessions.append(Session(server))
        sessions[-1].ask(prompt)

    sessions = []
    for prompt in ("Hello.", "orphan", "Hello.", "Hello."):  # the last crowds out the first
        begin(prompt)
    spare = ready_spare(server)
    assert live() == [sessions[1], sessions[3]]  # the longest idle still runs a command

    begin()
    assert has(sessions[4], spare)
    spare = ready_spare(server)
    assert live() == [sessions[1], sessions[4]]

    assert sessions[3].ask("Hello.") == "ok"  # so these three are the ones in use, and they fit
    assert has(sessions[3], spare)
    settled = set(sandboxes(server))
    for session in live():
        session.ask(f"sleep={REFILL_SECONDS}")
    assert len(settled) == 3
    assert set(sandboxes(server)) == settled


def test_spares_end_with_a_server_that_is_killed_and_leave_no_files(serve_standin):
    server = serve_standin(ABX_AGENTS_MAX_SPARES=1)
    sessions = with_demand(server)
    spare = ready_spare(server)

    server.kill()

    eventually(lambda: not spare.is_running() or spare.status() == psutil.STATUS_ZOMBIE)
    homes = {path.name for path in (server.state_dir / "homes").iterdir()}
    assert homes == {session.id for session in sessions}
