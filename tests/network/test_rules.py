"""Which hosts are open, as pure functions. Nothing here resolves a name or connects."""

from ipaddress import ip_address

import pytest

from agent_sandbox.runtime.domain.errors import ConfigError
from agent_sandbox.runtime.domain.network import NetworkPolicy, SecretVariable
from agent_sandbox.runtime.net.proxy.access import secrets_for
from agent_sandbox.runtime.net.proxy.dialer import Route
from agent_sandbox.runtime.net.proxy.rules import Rules
from agent_sandbox.runtime.net.proxy.targets import Target, fixed_addresses, parse_authority

PUBLIC = "93.184.215.14"


def opens(authority, *allowed, resolves_to=None, own=(), api=None):
    target = parse_authority(authority, 443)
    addresses = [ip_address(resolves_to)] if resolves_to else fixed_addresses(target.host)
    rules = Rules(allowed, map(ip_address, own), api)
    assert addresses
    return any(rules.opens(target, address) for address in addresses)


@pytest.mark.parametrize(
    "host",
    [
        *("127.0.0.1", "127.1", "2130706433", "0x7f.1", "0177.0.0.1", "127.0.0.1.", "0.0.0.0", "0"),
        *("localhost", "LocalHost.", "app.localhost", "[::1]", "[::]", "[::ffff:127.0.0.1]"),
        *("10.0.0.1", "172.16.0.1", "192.168.1.1", "100.64.0.1", "224.0.0.1", "[fd00::1]"),
        *("169.254.169.254", "0xa9fea9fe", "[::ffff:a9fe:a9fe]", "[64:ff9b::a9fe:a9fe]"),
        *("[2002:a9fe:a9fe::]", "[fe80::1]", "[fd00:ec2::254]", "168.63.129.16", "100.100.100.200"),
    ],
)
def test_a_private_address_is_closed_however_it_is_spelt(host):
    assert not opens(host)


def test_a_name_is_judged_by_the_address_that_it_resolves_to():
    assert opens("site.example", resolves_to=PUBLIC)
    assert opens("site.example", resolves_to="2606:2800:21f::1")
    assert not opens("site.example", resolves_to="169.254.169.254")
    assert not opens("site.example", resolves_to="::ffff:10.0.0.1")


def test_the_machines_own_public_address_is_closed():
    assert not opens(PUBLIC, own=[PUBLIC])
    assert opens(PUBLIC, PUBLIC, own=[PUBLIC])


@pytest.mark.parametrize(
    ("entry", "opened", "closed"),
    [
        ("10.1.2.3", "10.1.2.3:22", "10.1.2.4:22"),
        ("10.1.2.3:22", "[::ffff:10.1.2.3]:22", "10.1.2.3:23"),
        ("10.0.0.0/8", "10.200.0.1", "192.168.0.1"),
        ("10.0.0.0/8:443", "10.200.0.1", "10.200.0.1:80"),
        ("fd00::1", "[fd00::1]:1", "[fd00::2]:1"),
        ("[fd00::1]:80", "[fd00::1]:80", "[fd00::1]:81"),
        ("fd00::/8", "[fd12::1]", "[fe80::1]"),
        ("[fd00::/8]:80", "[fd12::1]:80", "[fd12::1]:81"),
        ("localhost:5432", "127.0.0.1:5432", "localhost:5433"),
    ],
)
def test_an_entry_opens_its_addresses_and_no_others(entry, opened, closed):
    assert opens(opened, entry)
    assert not opens(closed, entry)


@pytest.mark.parametrize(
    ("entry", "opened", "closed"),
    [
        ("Git.Corp.Test", "git.corp.test.", "a.git.corp.test"),
        ("git.corp.test:443", "git.corp.test", "git.corp.test:22"),
        ("*.corp.test", "a.b.corp.test", "acorp.test"),
    ],
)
def test_an_entry_opens_its_names_and_no_others(entry, opened, closed):
    assert opens(opened, entry, resolves_to="10.0.0.1")
    assert not opens(closed, entry, resolves_to="10.0.0.1")


def test_no_entry_opens_an_api_that_asks_for_no_token():
    everything = ("0.0.0.0/0", "::/0", "api.test")
    for host in ("127.0.0.1", "localhost", "0.0.0.0", "[::ffff:127.0.0.1]"):
        assert not opens(f"{host}:9000", *everything, api=9000)
    assert not opens("api.test:9000", *everything, resolves_to="127.0.0.1", api=9000)
    assert opens("10.0.0.1:9000", *everything, api=9000)


@pytest.mark.parametrize("entry", ["https://a.test", "a.test:0", "a.test:x", "10.0.0.0/33", "*"])
def test_a_malformed_entry_is_named(entry):
    with pytest.raises(ConfigError, match="ABX_AGENTS_ALLOW_HOSTS has") as error:
        Rules([entry], [], None)

    assert repr(entry) in str(error.value)


def test_an_allowed_domain_is_exact_and_a_blocked_one_covers_its_subdomains():
    hosts = ["a.test", "www.a.test", "ba.test"]
    allowing = NetworkPolicy("restricted", allowed_domains=("a.test",))
    blocking = NetworkPolicy("restricted", blocked_domains=("a.test",))

    assert list(filter(allowing.admits, hosts)) == ["a.test"]
    assert list(filter(blocking.admits, hosts)) == ["ba.test"]
    assert list(filter(NetworkPolicy("restricted").admits, hosts)) == []


def test_on_the_internet_a_secret_goes_only_by_https_to_the_usual_ports():
    secret = SecretVariable(name="KEY", placeholder="p", value="v", hosts=frozenset({"a.test"}))

    def goes(scheme, port, host="a.test"):
        return bool(secrets_for([secret], Route(Target(host, port), [], None, False), scheme))

    assert [goes("https", 443), goes("https", 8443)] == [True, True]
    assert [goes("http", 80), goes("http", 443), goes("https", 444)] == [False] * 3
    assert not goes("https", 443, "www.a.test")
