"""The proxy as agents' commands meet it."""

import hashlib
import json
import random
import shlex

import pytest

from agent_sandbox.runtime.net.proxy.listeners import MAX_CONNECTIONS
from tests.isolation.agents import Agent, plant
from tests.network.sites import CLOSED, OPEN, OTHER, Greeter, OperatorsProxy
from tests.support.sessions import both_clis

GREET = """
import socket, sys
s = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
print(s.recv(6))
s.sendall(b"bye")
s.shutdown(socket.SHUT_WR)
print(s.makefile("rb").read())
"""

UPGRADE = """
import os, socket, sys
s = socket.create_connection(("127.0.0.1", int(os.environ["HTTP_PROXY"].rpartition(":")[2])))
head = f"GET {sys.argv[1]} HTTP/1.1\\r\\nHost: a\\r\\nConnection: Upgrade\\r\\nUpgrade: lines"
s.sendall(f"{head}\\r\\n\\r\\nhello\\n".encode())
print(s.makefile().read())
"""

CROWD = f"""
import os, socket
address = "127.0.0.1", int(os.environ["HTTP_PROXY"].rpartition(":")[2])
held = [socket.create_connection(address) for _ in range({MAX_CONNECTIONS} + 1)]
print(held[-1].recv(200))
"""

# The gateway's is the sandbox's one listener besides the proxy's.
CROWD_AT_GATEWAY = f"""
import os, socket
rows = [line.split() for line in open("/proc/net/tcp")]
ports = {{int(row[1].partition(":")[2], 16) for row in rows if row[3] == "0A"}}
[port] = ports - {{int(os.environ["HTTP_PROXY"].rpartition(":")[2])}}
held = [socket.create_connection(("127.0.0.1", port), 30) for _ in range({MAX_CONNECTIONS} + 20)]
print(held[-1].recv(200))
"""


def refusals(server, reason):
    name = f'abx_proxy_refusals_total{{reason="{reason}"}} '
    lines = server.http.get("/metrics").text.splitlines()
    return next(float(line.removeprefix(name)) for line in lines if line.startswith(name))


@both_clis
def test_a_refusal_names_the_host_and_the_setting_and_is_logged_and_counted(
    open_server, model, cli, site, authority
):
    plain, secure = site(CLOSED), site(CLOSED, authority)
    agent, before = Agent(open_server, model, cli), refusals(open_server, "private_address")

    output = agent.run(f"curl -s {plain.origin}; curl -sv {secure.origin}")

    for each in (plain, secure):
        assert f"{each.address} is refused" in output
        assert f"ABX_AGENTS_ALLOW_HOSTS={each.address}" in output
        assert f"{agent.id}. {each.address} is refused" in open_server.log
        assert each.requests == []
    assert refusals(open_server, "private_address") == before + 2


def test_the_hosts_loopback_is_closed_in_any_spelling(open_server, model, site):
    service = site("127.0.0.1")
    hosts = ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"]
    curl = "curl -s --noproxy '' -x $HTTP_PROXY --request-target"
    urls = (f"http://{host}:{service.server_port}/" for host in hosts)

    output = Agent(open_server, model).run("".join(f"{curl} {u} {service.origin}\n" for u in urls))

    assert output.count("is refused: it has a private or local address") == len(hosts)
    assert service.requests == []


def test_large_bodies_pass_whole_in_both_directions(open_server, model, site, authority):
    data = random.Random(1).randbytes(24 * 1024 * 1024)
    for each in (site(), site(OPEN, authority)):
        each.pages["/large"] = data

        output = Agent(open_server, model).run(f"""
            curl -sS {each.origin}/large -o large && sha256sum large
            curl -sS -T large {each.origin}/ -o /dev/null
            curl -sS -T - {each.origin}/echo -o /dev/null < large
        """)

        assert output.split() == [hashlib.sha256(data).hexdigest(), "large"]
        assert [request.body == data for request in each.requests] == [False, True, True]


def test_a_download_comes_whole_to_a_reader_that_falls_behind(open_server, model, site):
    data, host = random.Random(2).randbytes(24 * 1024 * 1024), site()
    host.pages["/large"] = data

    output = Agent(open_server, model).run(f"""
        for way in --proxytunnel --no-proxytunnel; do
            curl -sS $way {host.origin}/large | (sleep 0.2; sha256sum)
        done
    """)

    assert output.split() == [hashlib.sha256(data).hexdigest(), "-"] * 2


def test_one_connection_serves_many_requests_and_each_goes_to_its_own_host(
    open_server, model, site
):
    first, second, closed = site(), site(OTHER), site(CLOSED)
    urls = " ".join(each.origin for each in (first, first, second, closed))

    output = Agent(open_server, model).run(f"curl -s -H 'Proxy-Authorization: own' {urls}")

    assert output.count("the page") == 3
    assert len({request.port for request in first.requests}) == 1
    assert [(r.path, r.headers["host"]) for r in second.requests] == [("/", second.address)]
    assert [name for name in first.requests[0].headers if name.startswith("proxy-")] == []
    assert closed.requests == []


def test_a_connection_can_be_upgraded(open_server, model, site):
    output = Agent(open_server, model).run(f"python3 -c {shlex.quote(UPGRADE)} {site().origin}")

    assert output.startswith("HTTP/1.1 101")
    assert output.split()[-1] == "HELLO"


def test_a_host_that_is_down_is_named(open_server, model, site):
    gone = site()
    gone.__exit__()

    output = Agent(open_server, model).run(f"curl -s {gone.origin}")

    assert output == f"{gone.address} cannot be reached: connection refused.\n"


@pytest.mark.parametrize("crowd", [CROWD, CROWD_AT_GATEWAY], ids=["proxy", "gateway"])
def test_a_sandbox_has_a_bounded_number_of_connections(open_server, model, site, crowd):
    agent = Agent(open_server, model)

    output = agent.run(f"python3 -c {shlex.quote(crowd)}")

    assert f"at most {MAX_CONNECTIONS} connections" in output
    assert agent.run(f"curl -s {site().origin}") == "the page\n"


@both_clis
def test_an_allowed_loopback_service_answers_at_its_own_address(serve, model, cli, site):
    allowed, other = site("127.0.0.1"), site("127.0.0.1")
    with Greeter("127.0.0.1") as greeter:
        server = serve(ABX_AGENTS_ALLOW_HOSTS=f"{allowed.address}, localhost:{greeter.port}")

        output = Agent(server, model, cli).run(f"""
            curl -s {allowed.origin} localhost:{allowed.server_port} {other.origin}
            python3 -c {shlex.quote(GREET)} {greeter.port}
        """)

    assert output.splitlines() == ["the page", "the page", r"b'hello\n'", "b'bye'"]
    assert other.requests == []


def test_allowing_all_of_loopback_leaves_a_tokenless_api_closed(serve, model, site):
    service, server = site("127.0.0.1"), serve(ABX_AGENTS_ALLOW_HOSTS="127.0.0.1")

    output = Agent(server, model).run(f"""
        curl -s {service.origin} {server.url}/health
        curl -s --noproxy '' {server.url}/health
    """)

    page, refusal = output.splitlines()
    assert page == "the page"
    assert "closed until it has ABX_SERVER_TOKEN" in refusal


def test_the_operators_proxy_is_used_and_its_password_is_not_shown(
    serve, model, site, authority, trusting
):
    behind, closed = site(OPEN, authority), site(CLOSED)
    with OperatorsProxy(behind) as proxy:
        url = f"http://operator:Pw7-of-the-proxy@{proxy.address}"
        server = serve(
            **trusting, HTTP_PROXY=url, https_proxy=url, ABX_AGENTS_ALLOW_HOSTS="*.corp.test"
        )

        output = Agent(server, model).run(f"""
            curl -sS https://git.corp.test/echo {closed.origin} http://wiki.corp.test/; env
        """)

    assert [(request.method, request.path) for request in proxy.requests] == [
        ("CONNECT", "git.corp.test:443"),
        ("GET", "http://wiki.corp.test/"),
    ]
    assert all(request.headers["proxy-authorization"] for request in proxy.requests)
    echo, _ = json.JSONDecoder().raw_decode(output)
    assert "proxy-authorization" not in echo["headers"]
    assert f"{closed.address} is refused" in output
    assert "Pw7-of-the-proxy" not in output + server.log


def test_nodes_fetch_and_pythons_urllib_need_no_set_up(open_server, model, site, authority):
    url, agent = site(OPEN, authority).origin, Agent(open_server, model)
    plant(agent.workspace / "get.mjs", f"process.stdout.write(await (await fetch('{url}')).text())")
    plant(
        agent.workspace / "get.py", f"import urllib.request as r; print(r.urlopen('{url}').status)"
    )

    assert agent.run("node get.mjs; python3 get.py") == "the page\n200\n"


@pytest.mark.parametrize("command", ["serve", "check-config"])
def test_a_malformed_allowed_host_stops_the_start(serve, command):
    result = serve(start=False, ABX_AGENTS_ALLOW_HOSTS="https://git.corp.test").run(command)

    assert result.returncode != 0
    assert "ABX_AGENTS_ALLOW_HOSTS has 'https://git.corp.test'" in result.stdout + result.stderr
