"""A confined agent has a network of its own. With the host's, a tokenless API stays closed."""

import shlex
import socket
import sys
import uuid
from contextlib import suppress

import psutil
import pytest

from tests.isolation.agents import Agent, plant, run_inside
from tests.support.server import eventually
from tests.support.sessions import both_clis

# Prints the ways by which a port of 127.0.0.1 answers a request.
DIAL = """
import socket, sys

port = int(sys.argv[1])
REQUEST = b"GET /health HTTP/1.0\\r\\nHost: localhost\\r\\n\\r\\n"

def plain(family=socket.AF_INET, protocol=0, host="127.0.0.1"):
    s = socket.socket(family, socket.SOCK_STREAM, protocol)
    s.connect((host, port))
    s.send(REQUEST)
    return s

def mapped():
    return plain(socket.AF_INET6, host="::ffff:127.0.0.1")

def multipath():
    return plain(protocol=262)

def fast_open():
    s = socket.socket()
    s.sendto(REQUEST, socket.MSG_FASTOPEN, ("127.0.0.1", port))
    return s

def fast_open_message():
    s = socket.socket()
    s.sendmsg([REQUEST], [], socket.MSG_FASTOPEN, ("127.0.0.1", port))
    return s

for way in (plain, mapped, multipath, fast_open, fast_open_message):
    try:
        if way().recv(4) == b"HTTP":
            print(way.__name__)
    except OSError:
        pass
"""

# Runs a command on what looks like a kernel with no Landlock: system call 444 gives ENOSYS.
WITHOUT_LANDLOCK = """
import ctypes, os, struct, sys

code = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (6, 0, 0, 0x50026), (6, 0, 0, 0x7FFF0000)]
steps = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in code))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
assert prctl(22, ctypes.c_ulong(2), struct.pack("HP", len(code), ctypes.addressof(steps))) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


def ways_to(port, agent):
    plant(agent.workspace / "dial.py", DIAL)
    return agent.run(f"python3 dial.py {port}").split()


@pytest.fixture(scope="module")
def sharing(serve_module):
    return serve_module(ABX_AGENTS_NETWORK="host")


@both_clis
def test_the_hosts_loopback_is_out_of_reach(server, full_server, model, cli):
    agent = Agent(server, model, cli)

    assert ways_to(server.port, agent) == ways_to(full_server.port, agent) == []


@both_clis
def test_two_agents_each_have_their_own_server_on_one_port(server, model, cli):
    agents = [Agent(server, model, cli) for _ in range(2)]
    for number, agent in enumerate(agents):
        plant(agent.workspace / "index.html", f"page {number}\n")
    # The API's port, whose number is free in here.
    fetch = f"curl -s --retry 30 --retry-connrefused --retry-delay 1 localhost:{server.port}"
    start = f"setsid python3 -m http.server {server.port} > /dev/null 2>&1 < /dev/null &\n{fetch}"

    assert [agent.run(start) for agent in agents] == ["page 0\n", "page 1\n"]


def test_the_helper_is_started_again_if_killed_and_ends_with_the_server(serve, model):
    server = serve()
    label = f"namespace_helper.py {server.process.pid}"

    def helpers():
        everyone = psutil.process_iter(["cmdline"])
        return [each for each in everyone if " ".join(each.info["cmdline"] or ()).endswith(label)]

    def killed():
        for helper in (found := helpers()):
            with suppress(psutil.NoSuchProcess):
                helper.kill()
        return not found

    assert helpers()
    eventually(killed, "the helper to die")
    assert Agent(server, model).run("echo alive") == "alive\n"
    assert helpers()
    server.kill()
    eventually(lambda: not helpers(), "the helper to end")


@both_clis
def test_on_the_hosts_network_only_the_tokenless_api_is_closed(sharing, full_server, model, cli):
    agent = Agent(sharing, model, cli)

    assert ways_to(sharing.port, agent) == []
    assert "plain" in ways_to(full_server.port, agent)
    assert "not_isolated" not in agent.differences


def test_an_abstract_socket_of_the_host_is_closed(sharing, model):
    name = f"\0{uuid.uuid4().hex}"
    dial = f"import socket; print(socket.socket(socket.AF_UNIX).connect_ex({name!r}))"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(name)
        listener.listen()

        assert Agent(sharing, model).run(f"python3 -c {shlex.quote(dial)}") == "1\n"  # EPERM


@pytest.fixture
def old_kernel(serve):
    return run_inside(
        serve(start=False, ABX_AGENTS_NETWORK="host"), sys.executable, "-c", WITHOUT_LANDLOCK
    )


def test_without_landlock_no_session_is_called_isolated(old_kernel, model):
    agent = Agent(old_kernel.start(), model)

    assert "Set ABX_SERVER_TOKEN" in old_kernel.log
    assert "not_isolated" in agent.differences
    assert agent.readable(old_kernel.state_dir / "secret.key") == []


def test_without_landlock_asking_for_bubblewrap_takes_a_token(old_kernel, model):
    old_kernel.configure(ABX_AGENTS_ISOLATION="bubblewrap")
    refused = old_kernel.run("serve", "--port", 0)
    old_kernel.configure(ABX_SERVER_TOKEN="a-token-0123456789abcdef")

    assert refused.returncode != 0
    assert "Set ABX_SERVER_TOKEN" in refused.stderr
    assert "not_isolated" not in Agent(old_kernel.start(), model).differences


def test_a_network_of_its_own_needs_no_landlock(old_kernel, model):
    old_kernel.configure(ABX_AGENTS_NETWORK=None)
    agent = Agent(old_kernel.start(), model)

    assert "not_isolated" not in agent.differences
    assert ways_to(old_kernel.port, agent) == []
