"""What `auto` does on a machine that offers little or nothing to confine with."""

import shlex
from pathlib import Path

import psutil
import pytest

from tests.isolation.agents import TOKENS, TWO_OWNERS, Agent, plant
from tests.isolation.machines import (
    believing,
    outside_linux,
    path_without_bubblewrap,
    with_oldest_landlock,
    without_landlock,
    without_user_namespaces,
)
from tests.isolation.test_lifetime import is_running
from tests.support.server import eventually
from tests.support.sessions import HOSTED, Session, both_clis


def test_without_the_bubblewrap_package_the_one_in_codexs_is_used(serve, model, tmp_path):
    server = serve(PATH=path_without_bubblewrap(tmp_path / "programs"))

    assert Agent(server, model).readable(server.state_dir / "secret.key") == []
    assert "codex-resources/bwrap (not the system's: `bwrap` is not on PATH)" in server.log


def test_when_nothing_works_no_agent_runs_until_the_operator_says_none(serve, model):
    server = without_landlock(without_user_namespaces(serve(start=False)))
    refused, doctor = server.run("serve", "--port", 0), server.run("doctor")
    server.configure(ABX_AGENTS_ISOLATION="none")
    agent = Agent(server.start(), model)

    assert 0 not in (refused.returncode, doctor.returncode)
    for words in ("bubblewrap cannot", "landlock cannot", "ABX_AGENTS_ISOLATION=none"):
        assert words in refused.stderr
        assert words in " ".join((doctor.stdout + doctor.stderr).split())
    assert agent.run("echo commands work") == "commands work\n"
    assert "not_isolated" in agent.differences


def test_bubblewrap_asked_for_by_name_never_falls_back(serve):
    server = without_user_namespaces(serve(start=False, ABX_AGENTS_ISOLATION="bubblewrap"))

    refused = server.run("serve", "--port", 0)

    assert refused.returncode != 0
    assert "bubblewrap cannot be used: " in refused.stderr


def advice_on(server, sysctl, value, container_signs=()):
    plant(server.root / "sys" / sysctl, f"{value}\n")
    facts = {
        "isolation.advice._SYSCTLS": f"pathlib.Path({str(server.root / 'sys')!r})",
        "isolation.advice._CONTAINER_SIGNS": container_signs,
    }
    believing(server, facts)
    return without_landlock(without_user_namespaces(server)).run("serve", "--port", 0).stderr


def test_under_apparmor_the_mend_is_the_profile_that_we_ship(serve):
    advice = advice_on(serve(start=False), "kernel/apparmor_restrict_unprivileged_userns", 1)

    profile = Path(advice.partition("sudo cp ")[2].split()[0])
    assert "userns," in profile.read_text()
    assert f"apparmor_parser -r /etc/apparmor.d/{profile.name}" in advice


@pytest.mark.parametrize(
    ("container_signs", "mend"),
    [((), "sysctl user.max_user_namespaces="), (("/",), "--security-opt seccomp=unconfined")],
)
def test_the_mend_suits_the_machine(serve, container_signs, mend):
    assert mend in advice_on(serve(start=False), "user/max_user_namespaces", 0, container_signs)


@pytest.fixture(scope="module")
def oldest_landlock(serve_module):
    return with_oldest_landlock(serve_module(start=False)).start()


@both_clis
def test_the_oldest_landlock_confines_files_and_closes_unix_sockets(oldest_landlock, model, cli):
    agent = Agent(oldest_landlock, model, cli)
    ways = ("socket(AF_UNIX)", "socketpair(type=SOCK_DGRAM)", "socketpair()")
    trials = (shlex.quote(f"from socket import *; {way}; print('{way}')") for way in ways)

    assert agent.readable(oldest_landlock.state_dir / "secret.key") == []
    assert agent.run("".join(f"python3 -c {t} 2>/dev/null\n" for t in trials)) == "socketpair()\n"
    assert "landlock_only" in agent.differences


def test_under_landlock_an_unbound_socket_cannot_listen(oldest_landlock, model):
    output = Agent(oldest_landlock, model).run(
        "python3 -c 'import socket; socket.socket().listen()'"
    )

    assert "PermissionError" in output


@both_clis
def test_under_the_oldest_landlock_signals_stay_in_the_sandbox(oldest_landlock, model, cli):
    server = oldest_landlock.process.pid
    script = f"""
        exec 2>/dev/null
        for target in {server} -{server} -1; do /bin/kill -0 -- $target && echo $target; done
        python3 -c 'import fcntl; fcntl.fcntl(1, fcntl.F_SETOWN, {server})' && echo owner
        python3 -c 'import os, signal; signal.pidfd_send_signal(os.pidfd_open({server}), 0)' &&
            echo pidfd
        sleep 9 & kill $!; wait $!; echo $?
        timeout 0.1 sleep 9; echo $?
        setsid sh -c 'kill 0; sleep 9'; echo $?
    """
    assert Agent(oldest_landlock, model, cli).run(script).split() == ["143", "124", "143"]


def test_under_the_oldest_landlock_a_killed_server_leaves_no_process(serve, model):
    server = with_oldest_landlock(serve(start=False)).start()
    Agent(server, model).run("setsid sleep 30 &")
    family = psutil.Process(server.process.pid).children(recursive=True)
    assert "sleep" in [each.name() for each in family]

    server.kill()

    eventually(lambda: not any(map(is_running, family)), "the server's descendants to end", 20)


@pytest.fixture(scope="module")
def codex_only(serve_module):
    owners = {"policy": TWO_OWNERS, "ANN_TOKEN": TOKENS["ann"]}
    server = serve_module(start=False, ABX_AGENTS_FEATURES="hosted_environments", **owners)
    return outside_linux(server).start()


def test_outside_linux_codex_uses_its_own_sandbox(codex_only, model):
    private = [
        plant(Agent(codex_only, model, owner="bob").workspace / "plans.txt"),
        plant(codex_only.home / ".ssh/id_ed25519"),
    ]
    profile = plant(codex_only.home / ".profile")
    agent = Agent(codex_only, model, owner="ann")
    own = plant(agent.workspace / "own.txt")

    assert agent.readable(own, *private, codex_only.state_dir / "secret.key") == [own]
    agent.write_to(own, profile, *private)
    assert [one for one in (own, profile, *private) if one.read_text() == "changed\n"] == [own]
    assert "cli_sandbox_only" in agent.differences
    assert "only Codex can be confined" in codex_only.log


def test_outside_linux_qwen_code_is_refused(codex_only, model):
    error = Agent(codex_only, model, "qwen-code", owner="ann").failure_of("hello")

    assert "ABX_AGENTS_ISOLATION=none" in error.message


def test_outside_linux_setup_commands_are_refused(codex_only):
    trace = codex_only.root / "setup-ran"
    environment = {**HOSTED, "setup_commands": [{"command": f"touch {trace}"}]}
    session = Session(
        codex_only,
        client=codex_only.client_for(TOKENS["ann"]),
        environment=environment,
        input="hello",
    )

    assert "ABX_AGENTS_ISOLATION=none" in session.turns()[-1].error.message
    assert not trace.exists()
