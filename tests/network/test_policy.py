"""An environment's `network` narrows what the operator has opened, and never widens it."""

import pytest

from tests.network.shells import Shell
from tests.network.sites import CLOSED, OPEN, OPEN_RANGE, OTHER
from tests.support.refusals import refusal
from tests.support.server import EVERYTHING
from tests.support.sessions import both_clis

DISABLED = {"access": "disabled"}


def restricted(*hosts):
    return {"access": "restricted", "allowed_domains": list(hosts)}


@both_clis
def test_restricted_reaches_only_its_domains_and_opens_no_private_one(
    open_server, model, cli, site, authority
):
    listed, other, closed = site(OPEN, authority), site(OTHER), site(CLOSED)
    shell = Shell(open_server, model, cli, network=restricted(OPEN, CLOSED))

    output = shell.run(f"curl -s {listed.origin} {other.origin} {closed.origin}")

    assert "the page" in output
    assert f"{OTHER} is not in the environment's network.allowed_domains" in output
    assert f"ABX_AGENTS_ALLOW_HOSTS={closed.address}" in output
    assert other.requests == closed.requests == []
    assert shell.get().environment.network.to_dict() == restricted(OPEN, CLOSED)


@both_clis
def test_disabled_reaches_nothing_once_setup_is_over(open_server, model, cli, site):
    host = site()
    setup = [{"command": f"curl -sS {host.origin} > fetched"}]
    shell = Shell(open_server, model, cli, network=DISABLED, setup_commands=setup)

    output = shell.run(f"cat fetched; curl -s {host.origin}")

    assert "the page" in output
    assert "network.access is disabled" in output
    assert len(host.requests) == 1


@both_clis
@pytest.mark.parametrize("isolation", ["bubblewrap", "landlock"])
def test_the_agent_is_told_why_https_is_refused_though_curl_and_git_do_not_say(
    serve, open_server, model, cli, site, authority, isolation
):
    landlock = isolation == "landlock"
    server = serve(**EVERYTHING, ABX_AGENTS_ISOLATION=isolation) if landlock else open_server
    unlisted, closed = site(OTHER, authority), site(CLOSED, authority)
    shell = Shell(server, model, cli, network=restricted(CLOSED))

    output = shell.run(f"curl -s {unlisted.origin}; git clone {closed.origin}/a.git > log 2>&1")

    assert f"{OTHER} is not in the environment's network.allowed_domains" in output
    assert f"ABX_AGENTS_ALLOW_HOSTS={closed.address}" in output
    assert "is refused" not in shell.run("echo later")


def test_blocked_domains_close_only_themselves(open_server, model, site):
    network = {"access": "restricted", "blocked_domains": [OTHER]}

    output = Shell(open_server, model, network=network).run(
        f"curl -s {site().origin} {site(OTHER).origin}"
    )

    assert output.count("the page") == 1
    assert "network.blocked_domains" in output


def test_a_template_carries_a_policy_that_a_session_can_replace(open_server, model, site):
    templates, url = open_server.client.beta.agents.environments.templates, site().origin
    template = templates.create(network=restricted("Example.Test"))
    assert template.network.allowed_domains == ["example.test"]
    templates.update(template.id, name="renamed")

    def fetch(**settings):
        shell = Shell(open_server, model, environment_template_id=template.id, **settings)
        return shell.run(f"curl -s {url}")

    assert "is refused" in fetch()
    assert "the page" in fetch(network=restricted(OPEN))
    assert templates.update(template.id, network=None).network.access == "enabled"


def test_an_allowed_loopback_port_is_narrowed_too(serve, model, site):
    service = site("127.0.0.1")
    server = serve(**EVERYTHING, ABX_AGENTS_ALLOW_HOSTS=service.address)
    curl = f"curl -s localhost:{service.server_port}"

    assert "is refused" in Shell(server, model, network=DISABLED).run(curl)
    assert service.requests == []
    assert "the page" in Shell(server, model, network=restricted("localhost")).run(curl)


@both_clis
def test_under_landlock_the_proxy_is_the_way_out_and_knows_each_session(serve, model, cli, site):
    host, service, closed = site(), site("127.0.0.1"), site("127.0.0.1")
    allowed = f"{OPEN_RANGE},{service.address}"
    server = serve(**EVERYTHING, ABX_AGENTS_ISOLATION="landlock", ABX_AGENTS_ALLOW_HOSTS=allowed)
    udp = "python3 -c 'import socket; socket.socket(type=socket.SOCK_DGRAM)'"
    script = f"curl -s {host.origin} {service.origin} {closed.origin}; {udp}"
    script += f"; curl -s --noproxy '*' {host.origin}"

    enabled = Shell(server, model, cli).run(script)
    disabled = Shell(server, model, cli, network=DISABLED).run(script)

    assert [len(each.requests) for each in (host, service, closed)] == [1, 1, 0]
    assert enabled.count("the page") == 2
    assert "PermissionError" in enabled
    assert "network.access is disabled" in disabled


@pytest.mark.parametrize(
    ("setting", "value"),
    [("ABX_AGENTS_NETWORK", "host"), ("ABX_AGENTS_ISOLATION", "none"), ("ABX_AGENTS_CLI_LOGIN", 1)],
)
def test_a_policy_that_cannot_be_enforced_is_refused(serve, model, setting, value):
    server = serve(**EVERYTHING)
    earlier = Shell(server, model, network=DISABLED)
    server.restart(**{setting: value})

    with refusal("agents.network_unenforceable"):
        Shell(server, model, network=DISABLED)
    Shell(server, model, network={"access": "enabled"})
    earlier.send("Hello.")
    assert setting in earlier.turns()[-1].error.message
