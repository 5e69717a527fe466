"""A confined agent keeps the network, and cannot use it to reach an API that needs no token."""

import shlex
import socket
import sys
import uuid

import pytest

from tests.isolation.agents import Agent, plant, run_inside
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


@both_clis
def test_the_tokenless_api_is_closed_and_other_ports_are_open(server, full_server, model, cli):
    agent = Agent(server, model, cli)

    assert ways_to(server.port, agent) == []
    assert "plain" in ways_to(full_server.port, agent)
    assert "not_isolated" not in agent.differences


def test_an_abstract_socket_of_the_host_is_closed(server, model):
    name = f"\0{uuid.uuid4().hex}"
    dial = f"import socket; print(socket.socket(socket.AF_UNIX).connect_ex({name!r}))"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(name)
        listener.listen()

        assert Agent(server, model).run(f"python3 -c {shlex.quote(dial)}") == "1\n"  # EPERM


@pytest.fixture
def old_kernel(serve):
    return run_inside(serve(start=False), sys.executable, "-c", WITHOUT_LANDLOCK)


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
