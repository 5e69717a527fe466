"""Seeded property tests of what the proxy parses. Its policy here lets it dial nothing."""

import asyncio
from contextlib import suppress
from ipaddress import ip_address
from itertools import pairwise
from urllib.parse import urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import ConfigError
from agent_sandbox.runtime.domain.network import NetworkPolicy
from agent_sandbox.runtime.net.proxy.mirrors import Mirrors
from agent_sandbox.runtime.net.proxy.proxy import Proxy
from agent_sandbox.runtime.net.proxy.rules import AllowedHost
from agent_sandbox.runtime.net.proxy.swapping import Mask
from agent_sandbox.runtime.net.proxy.targets import parse_authority, parse_url

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)
pieces = st.sampled_from([*"a0179.:[]/@%#?\\-_*é\0 ", "0x", "::", "ffff", "127", ":80", "test"])
hostlike = st.lists(pieces, max_size=8).map("".join)


@seeded
@given(hostlike)
def test_a_target_has_one_spelling_which_parses_to_itself(text):
    with suppress(ValueError):
        target = parse_authority(text, 80)
        assert 0 < target.port < 65536
        assert str(target).isascii() and not set(str(target)) & set("/@%#?\\\0 ")
        assert parse_authority(str(target)) == target


@seeded
@given(st.ip_addresses(v=4))
def test_every_spelling_of_an_address_is_that_address(address):
    a, b, c, d = address.packed
    spellings = [str(int(address)), hex(int(address)), f"0{a:o}.{b}.{c * 256 + d}"]

    for spelling in (*spellings, f"[::ffff:{address}]", f"{address}."):
        assert ip_address(parse_authority(spelling, 80).host) == address


@seeded
@given(hostlike)
def test_a_url_leads_where_the_standard_library_says(rest):
    try:
        url = parse_url(f"http://a{rest}")
    except ValueError:
        return
    theirs = urlsplit(f"http://a{rest}")

    assert url.target == (theirs.hostname.removesuffix("."), theirs.port or 80)
    assert url.path.startswith("/")


@seeded
@given(hostlike)
def test_an_allowed_host_is_understood_or_refused_by_name(entry):
    try:
        parsed = AllowedHost.parse(entry)
    except ConfigError as error:
        assert repr(entry) in str(error)
    else:
        assert parsed.name or parsed.ranges


@seeded
@given(st.text("abc", max_size=40), st.lists(st.integers(0, 40), max_size=6))
def test_an_echo_is_masked_wherever_the_answer_is_cut(text, cuts):
    data, echoes = text.encode(), {b"abab": b"1", b"ababc": b"2", b"cca": b"3"}
    mask = Mask(echoes)

    shown = b"".join(mask.feed(data[a:b]) for a, b in pairwise([0, *sorted(cuts), 40]))
    shown += mask.flush()

    assert shown == Mask(echoes).whole(data)
    assert not any(echo in shown for echo in echoes)


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    """Sends bytes to a proxy, with credentials in place of LOGIN, and gives all that comes back."""
    root = tmp_path_factory.mktemp("proxy")
    config = Config(state_dir=root, workspace=root, responses_workspace=root)

    async def exchange(request):
        proxy = Proxy(config, Mirrors({}, root), root)
        async with proxy, proxy.network("test", NetworkPolicy("disabled")) as network:
            reader, writer = await asyncio.open_connection("127.0.0.1", proxy.port)
            writer.write(
                request.replace(b"LOGIN", b"Proxy-Authorization: " + network.authorization)
            )
            writer.write_eof()
            answer = await reader.read()
            writer.close()
            return answer

    with asyncio.Runner() as runner:
        yield lambda request: runner.run(exchange(request))


@seeded
@given(
    st.sampled_from(["GET", "CONNECT", "POST", "", "G ET"]),
    st.sampled_from(["http://", "https://", "", "/", "ftp://"]),
    hostlike,
    st.lists(
        st.sampled_from(["Content-Length: 3", "Transfer-Encoding: chunked", "Host: b", " x", ":"]),
        max_size=2,
    ),
    st.binary(max_size=8),
)
def test_any_request_gets_one_refusal(ask, method, scheme, host, headers, body):
    head = [f"{method} {scheme}{host} HTTP/1.1", "Host: a", "LOGIN", *headers, "", ""]

    answer = ask("\r\n".join(head).encode() + body)

    assert answer[:12] in (b"HTTP/1.1 400", b"HTTP/1.1 403", b"HTTP/1.1 407")
    assert answer.count(b"\r\nContent-Length: ") == 1


def test_on_the_shared_port_only_a_sandboxs_credentials_are_served(ask):
    request = b"CONNECT 127.0.0.1:1 HTTP/1.1\r\nHost: a\r\n%b\r\n\r\n"

    assert ask(request % b"Proxy-Authorization: Basic YTpi").startswith(b"HTTP/1.1 407")
    assert b"network.access is disabled" in ask(request % b"LOGIN")
