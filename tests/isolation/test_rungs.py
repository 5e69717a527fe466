"""Each way of confining on Linux, under a root server and a plain user's, with both CLIs."""

import base64
import os
import shlex
import socket
import stat
import subprocess
import uuid

import psutil
import pytest

from tests.isolation.agents import CLIS, Agent, plant
from tests.isolation.machines import (
    PLAIN,
    USERS,
    as_in_docker,
    give_to_user_of,
    server_of,
    with_failing_bubblewrap,
)
from tests.support.model import Run, Say, Write
from tests.support.server import MODEL_KEY
from tests.support.sessions import HOSTED, Session

MACHINES = {
    "system": lambda server: server,
    "bundled": with_failing_bubblewrap,
    "landlock": as_in_docker,
}


@pytest.fixture(
    scope="module", params=[(rung, user) for rung in MACHINES for user in USERS], ids="-".join
)
def server(request, model):
    rung, user = request.param
    with server_of(user, model, ABX_AGENTS_FEATURES="hosted_environments") as server:
        server.rung = rung
        data = plant(server.home / "data/table.csv").parent
        server.configure(
            ABX_AGENTS_READABLE_PATHS=data, CODEX_HOME=plant(data / "login/auth.json").parent
        )
        give_to_user_of(server, server.root)
        yield MACHINES[rung](server).start()


def new_agent(server, model, cli="codex"):
    workspace = server.workspace / uuid.uuid4().hex[:8]
    workspace.mkdir()
    give_to_user_of(server, workspace)
    return Agent(server, model, cli, workspace=workspace)


@pytest.fixture(scope="module", params=CLIS)
def agent(request, server, model):
    return new_agent(server, model, request.param)


@pytest.fixture(scope="module")
def neighbour(server, model):
    neighbour = new_agent(server, model)
    neighbour.run("echo mine > plans.txt; echo mine > $HOME/notes.txt")
    return neighbour


def test_the_first_rung_that_works_is_taken_and_marked(server, neighbour):
    [finding] = [line for line in server.log.splitlines() if "Isolation: " in line]
    expected = {
        "system": "bubblewrap at /usr/bin/bwrap",
        "bundled": "codex-resources/bwrap (not the system's: bwrap: Unknown option --bind-fd)",
        "landlock": "landlock. bubblewrap cannot be used: ",
    }
    markers = {"landlock_only", "not_isolated", "cli_sandbox_only"}

    assert expected[server.rung] in finding
    assert markers & set(neighbour.differences) == {f"{server.rung}_only"} & markers


def test_it_reads_and_writes_only_what_it_was_given(agent, server, neighbour, model):
    own, table = plant(agent.workspace / "own.txt"), server.home / "data/table.csv"
    private = [
        plant(server.home / ".ssh/id_ed25519"),
        plant(server.temp_dir / "scratch.txt"),
        server.home / "data/login/auth.json",
        neighbour.workspace / "plans.txt",
        next(server.state_dir.glob("homes/*/user/notes.txt")),
        plant(server.state_dir / "cache/planted"),
    ]
    give_to_user_of(server, own, server.home, *private)
    outside = server.home / "outside.txt"

    assert agent.readable(own, table, *private, server.state_dir / "secret.key") == [own, table]
    agent.write_to(own, table, *private)
    agent.ask(model.script(Write(str(outside), "x\n"), Write(str(own.with_name("new")), "x\n")))

    assert [path for path in (own, table, *private) if path.read_text() == "changed\n"] == [own]
    assert (outside.exists(), own.with_name("new").exists()) == (False, True)


def test_ordinary_work_succeeds(agent):
    script = """
        set -e
        mkdir a b; echo 'echo ran' > a/tool; chmod +x a/tool; ln a/tool b/tool; b/tool
        python3 -c 'import os, tempfile; os.rename("a/tool", "b/moved"); tempfile.mkdtemp()'
        node -e 'process.memoryUsage()'
        git init -q; git add b; git commit -qm committed; git log --format=%s
        sleep 60 & kill $!
    """
    assert agent.run(script) == "ran\ncommitted\n"


def test_the_server_and_other_sessions_are_out_of_reach(agent, server, neighbour):
    family = psutil.Process(server.process.pid).children(recursive=True)
    theirs = [each.pid for each in family if each.cwd() == str(neighbour.workspace)]
    script = f"""
        for pid in {server.process.pid} {" ".join(map(str, theirs))}; do
            kill -0 $pid && echo signalled
            (: < /proc/$pid/mem) && echo traced
            readlink /proc/$pid/cwd
            prlimit --pid $pid --core=0:0 && echo limited
        done 2>/dev/null
        cat /proc/[0-9]*/environ 2>/dev/null | grep -ac {MODEL_KEY[:-1]}[{MODEL_KEY[-1]}]
    """
    assert theirs
    assert agent.run(script) == "0\n"


def test_a_unix_socket_of_the_hosts_is_closed(server, neighbour):
    path = str(server.temp_dir / "service")
    dial = f"import socket; print(socket.socket(socket.AF_UNIX).connect_ex({path!r}) != 0)"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)
        listener.listen()
        give_to_user_of(server, path)

        assert neighbour.run(f"python3 -c {shlex.quote(dial)}") == "True\n"


def test_a_session_with_no_environment_answers(server, model):
    session = Session(server, environment={"type": "none"}, input=model.script(Say("Hello.")))

    assert [turn.status for turn in session.turns()] == ["completed"]


SETUID = """
cp /bin/true {0}-program; chmod u+s {0}-program
python3 -c 'import os; os.open("{0}-opened", os.O_CREAT, 0o4755)'
mkdir {0}; echo made > {0}/file
"""


def test_no_file_in_a_workspace_is_roots_or_setuid(server, model):
    upload = {"type": "inline", "data": base64.b64encode(b"uploaded\n").decode()}
    environment = {
        **HOSTED,
        "files": [{**upload, "path": "/workspace/early/file"}],
        "setup_commands": [{"command": SETUID.format("setup")}],
    }
    session = Session(server, environment=environment)
    session.ask(model.script(Run(SETUID.format("agent"))))
    id = session.get().environment.id
    server.client.beta.agents.environments.files.create(id, **upload, path="/workspace/late/file")

    [workspace] = server.state_dir.glob(f"workspaces/*/{id}")
    made = [workspace, *workspace.rglob("*")]
    assert {path.parent.name for path in made} >= {"early", "setup", "agent", "late"}
    assert [p for p in made if p.stat().st_uid == 0 or p.stat().st_mode & stat.S_ISUID] == []


def test_a_bound_workspace_keeps_its_owners_and_stays_usable(server, model):
    """Under a root server the files are root's, as an earlier release left them."""
    agent = new_agent(server, model)
    old = plant(agent.workspace / "private/old.txt")
    old.chmod(0o600)
    old.parent.chmod(0o700)
    subprocess.run(["git", "init", "-q", agent.workspace], check=True)
    give_to_user_of(server, agent.workspace)
    script = """
        test -w private/old.txt && echo changed > private/old.txt; echo new > private/new.txt
        git add private; git commit -qm committed; git log --format=%s
        chmod 666 /dev/null 2>/dev/null && echo changed the mode of a device
    """

    assert agent.run(script) == "committed\n"
    assert (old.read_text(), old.stat().st_uid) == ("changed\n", server.uid)
    assert old.with_name("new.txt").stat().st_uid == (server.uid or 65534)


def test_new_files_belong_to_the_owner_of_the_workspace(server, model):
    workspace = plant(server.workspace / "checkout/file").parent
    os.chown(workspace, PLAIN.pw_uid, PLAIN.pw_gid)

    Agent(server, model, workspace=workspace).run("true")

    status = (workspace / "output.txt").stat()
    assert (status.st_uid, status.st_gid) == (PLAIN.pw_uid, PLAIN.pw_gid)


def test_a_workspace_of_the_servers_making_is_taken_from_root(server, model):
    id = server.client.beta.agents.environments.create(environment=HOSTED).id
    [workspace] = server.state_dir.glob(f"workspaces/*/{id}")
    old = plant(workspace / "old/program")
    subprocess.run(["chown", "-R", str(server.uid), workspace], check=True)

    session = Session(server, environment={**HOSTED, "environment_id": id})
    session.ask(model.script(Run("chmod 750 old/program")))

    assert (old.stat().st_uid, stat.S_IMODE(old.stat().st_mode)) == (server.uid or 65534, 0o750)
