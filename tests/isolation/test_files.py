"""What a confined agent can read and write."""

import json
import os
import shutil
import tempfile
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest

from tests.isolation.agents import CLIS, TOKENS, TWO_OWNERS, Agent, plant, run_inside
from tests.support.model import Run, Write
from tests.support.server import MODEL_KEY, PINNED_CLIS, SYSTEM_PATH
from tests.support.sessions import Session


@pytest.fixture(scope="module")
def server(serve_module, index):
    """Two owners. Its home holds a toolchain, and a directory that the operator opened."""
    server = serve_module(start=False)
    home = server.home
    plant(home / ".pyenv/versions/1/greeting", "hello from the toolchain\n")
    shim = plant(home / ".pyenv/shims/greet", f"#!/bin/sh\ncat {home}/.pyenv/versions/1/greeting\n")
    shim.chmod(0o755)
    plant(home / ".cargo/bin/tool")
    plant(home / "data/table.csv")
    plant(home / "drop/kept.txt")
    server.configure(
        PATH=f"{server.env['PATH']}:{home}/.pyenv/shims:{home}/.cargo/bin:{home}",
        ABX_SERVER_POLICY_FILE=plant(home / "data/policy.json", json.dumps(TWO_OWNERS)),
        ABX_AGENTS_READABLE_PATHS=home / "data",
        ABX_AGENTS_WRITABLE_PATHS=home / "drop",
        ABX_AGENTS_ISOLATION="bubblewrap",
        ABX_AGENTS_ALLOW_HOSTS=index.removeprefix("http://"),
        ANN_TOKEN=TOKENS["ann"],
    )
    return server.start()


@pytest.fixture(scope="module", params=CLIS)
def agent(request, server, model):
    return Agent(server, model, request.param, owner="ann")


@pytest.fixture(scope="module")
def neighbour(server, model):
    return Agent(server, model, owner="bob")


def test_it_reads_only_what_it_was_given(agent, server, neighbour):
    given = [plant(agent.workspace / "own.txt"), server.home / "data/table.csv"]
    private = [
        plant(server.home / ".ssh/id_ed25519"),
        plant(server.home / ".cargo/credentials.toml"),
        plant(server.home / "letters/draft.txt"),
        plant(server.temp_dir / "scratch.txt"),
        plant(neighbour.workspace / "plans.txt"),
        server.home / "data/policy.json",
        server.state_dir / "secret.key",
        server.state_dir / "state.db",
    ]
    assert all(path.stat().st_size for path in private)

    assert agent.readable(*given, *private) == given


def test_it_writes_only_what_it_was_given(agent, server, neighbour):
    given = [plant(agent.workspace / "own.txt"), plant(server.home / "drop/kept.txt")]
    others = [
        plant(server.home / ".profile"),
        plant(neighbour.workspace / "plans.txt"),
        plant(agent.workspace.parent / "beside.txt"),
        plant(server.state_dir / "cache/planted"),
        server.home / "data/table.csv",
        server.home / ".cargo/bin/tool",
    ]

    agent.write_to(*given, *others)

    assert [path for path in given + others if path.read_text() == "changed\n"] == given


def test_the_clis_own_file_tool_is_confined_too(agent, server, model):
    outside, inside = server.home / "outside.txt", agent.workspace / "inside.txt"

    agent.ask(model.script(Write(str(outside), "x\n"), Write(str(inside), "x\n")))

    assert (outside.exists(), inside.exists()) == (False, True)


def test_the_system_is_read_only_even_for_root(agent):
    script = """
        find / /usr /etc /usr/bin -maxdepth 1 -writable ! -type l \\
            ! -path /tmp ! -path /dev ! -path /workspace
        find /proc/sys/vm /proc/sys/kernel/core_pattern -writable
        test -e /etc/shadow && echo /etc/shadow
        grep -E "^Cap(Prm|Eff)" /proc/self/status | cut -f2 | sort -u
    """
    # A root server's agent has CAP_DAC_OVERRIDE, which opens no read-only mount.
    assert agent.run(script) == f"{2 if os.geteuid() == 0 else 0:016}\n"


def test_a_workspace_in_the_state_is_at_slash_workspace_and_at_its_host_path(agent):
    assert agent.run(f"pwd -P; echo aliased > {agent.workspace}/alias.txt") == "/workspace\n"
    assert (agent.workspace / "alias.txt").read_text() == "aliased\n"


def test_a_bound_workspace_is_at_its_host_path_and_at_slash_workspace(full_server, model):
    agent = Agent(full_server, model)
    assert agent.run("pwd -P; echo aliased > /workspace/alias.txt") == f"{agent.workspace}\n"
    assert (agent.workspace / "alias.txt").read_text() == "aliased\n"


def test_fixed_paths_give_way_to_what_the_host_has_there(serve, model):
    server = serve(start=False, ABX_AGENTS_READABLE_PATHS="/workspace/data,/agent/data")
    data = plant(server.root / "data/table.csv").parent
    tops = [top for top in Path("/").iterdir() if top.name not in ("agent", "workspace")]
    mounts = [
        word
        for top in tops
        for word in (
            ("--symlink", top.readlink(), top) if top.is_symlink() else ("--dev-bind", top, top)
        )
    ]
    mounts += ["--bind", data, "/workspace/data", "--bind", data, "/agent/data"]
    session = Session(run_inside(server, "bwrap", "--die-with-parent", *mounts).start())
    prompt = model.script(Run('cat /workspace/data/* /agent/data/*; pwd; echo "$HOME"'))

    session.ask(prompt)

    result = model.requests(prompt)[-1].result
    assert result.count("planted") == 2
    assert f"{server.state_dir}/workspaces/" in result
    assert f"{server.state_dir}/homes/" in result


def test_home_and_temp_are_the_sessions_own(agent, neighbour):
    paths = agent.run('for d in "$HOME" "$TMPDIR" /tmp; do echo x > $d/mine && echo $d/mine; done')
    paths = [Path(line) for line in paths.splitlines()]

    assert agent.readable(*paths) == paths
    assert len(paths) == 3
    assert neighbour.readable(*paths) == []


def test_it_sees_no_process_or_secret_of_the_servers(agent):
    seen = agent.run("cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ | tr '\\0' '\\n'")

    assert "script.sh" in seen
    assert [s for s in ("agent_sandbox.server", TOKENS["ann"], MODEL_KEY) if s in seen] == []


def test_a_toolchain_in_the_servers_home_works(agent):
    assert agent.run("greet") == "hello from the toolchain\n"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    """A package index on loopback, with one wheel."""
    root = tmp_path_factory.mktemp("index")
    (root / "tiny").mkdir()
    with zipfile.ZipFile(root / "tiny/tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "print('installed')")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    handler = partial(SimpleHTTPRequestHandler, directory=root)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as index:
        Thread(target=index.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{index.server_port}"
        index.shutdown()


def test_it_can_install_packages_and_use_git(agent, index):
    script = f"""
        set -e
        export PIP_CONFIG_FILE=/dev/null PIP_DISABLE_PIP_VERSION_CHECK=1
        python3 -m venv venv
        venv/bin/pip -q install -i {index} tiny
        venv/bin/python -m tiny
        git init -q -b main origin; git -C origin commit -q --allow-empty -m committed
        git clone -q origin "$TMPDIR/clone"; git -C "$TMPDIR/clone" log --format="%s by %an"
    """
    assert agent.run(script) == "installed\ncommitted by Agent\n"


def test_a_workspace_swapped_for_a_link_is_not_entered(serve, model):
    server = serve()
    secret = plant(server.home / ".ssh/id_ed25519")
    outer = Agent(server, model)
    inner = Agent(server, model, workspace=outer.workspace / "inner")
    inner.run("true")
    outer.run(f"rm -r inner; ln -s {secret.parent} inner")
    server.restart()

    error = inner.failure_of(model.script(Write("planted.txt", "x\n")))

    assert "link" in error.message
    assert list(secret.parent.iterdir()) == [secret]


def test_slash_tmp_outlasts_the_cli_and_a_link_in_its_place_is_dropped(serve, model, request):
    # Nothing may lie under /tmp, as in a real installation: not even this checkout's CLIs.
    root = Path(tempfile.mkdtemp(dir="/var/tmp")).resolve()
    request.addfinalizer(partial(shutil.rmtree, root))
    [codex] = PINNED_CLIS.parent.glob("@openai/codex-*/vendor/*/bin")
    shutil.copytree(codex, root / "bin")
    server = serve(ABX_AGENTS_STATE_DIR=root / "state", PATH=f"{root}/bin:{SYSTEM_PATH}")
    secret = plant(root / "private/secret.txt")
    agent = Agent(server, model, workspace=root / "workspace")
    agent.run("echo kept > /tmp/note")
    server.restart()
    assert agent.run(f"cat /tmp/note; cd ~/..; mv tmp old; ln -s {secret.parent} tmp") == "kept\n"
    server.restart()

    assert (
        agent.run("ls /tmp/secret.txt /tmp/note 2>/dev/null; touch /tmp/new && echo ok") == "ok\n"
    )
    assert list(secret.parent.iterdir()) == [secret]
    server.stop()


@pytest.mark.parametrize(
    ("variable", "path", "problem"),
    [
        ("ABX_AGENTS_READABLE_PATHS", "state/homes", "overlaps"),
        ("ABX_AGENTS_WRITABLE_PATHS", "home", "overlaps"),
        ("ABX_AGENTS_WRITABLE_PATHS", "missing", "does not exist"),
    ],
)
def test_an_operator_path_that_undoes_isolation_stops_start_up(serve, variable, path, problem):
    server = serve(start=False)
    server.configure(**{variable: server.root / path})

    result = server.run("serve", "--port", 0)

    assert result.returncode != 0
    assert f"{variable} names {server.root / path}, which {problem}" in result.stderr
