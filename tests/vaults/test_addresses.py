"""Addresses are judged as strings. Only the test's own loopback server is ever dialled."""

import asyncio
import socket

import aiohttp
import pytest

from agent_sandbox.runtime.net.addresses import (
    PrivateAddress,
    is_private_host,
    origin,
    public_socket,
)

PRIVATE = """
    127.0.0.1 127.9.9.9 0.0.0.0 10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 169.254.0.1 192.0.0.192
    224.0.0.1 255.255.255.255 2130706433 0x7f000001 0177.0.0.1 127.1 0 10.1 127.0.0.1.
    :: ::1 fe80::1 fe80::1%eth0 fc00::1 fec0::1 ff02::1 ::ffff:127.0.0.1 ::ffff:a00:1 ::127.0.0.1
    64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: localhost LOCALHOST. a.localhost nas.local db.internal
"""
PUBLIC = """
    example.com localhost.example.com internal.example.com 10.example.com
    93.184.216.34 172.32.0.1 2606:2800:220:1::1 ::ffff:93.184.216.34 64:ff9b::5db8:d822
"""


def test_private_hosts_are_known_in_every_spelling():
    assert [host for host in PRIVATE.split() if not is_private_host(host)] == []


def test_public_hosts_pass():
    assert [host for host in PUBLIC.split() if is_private_host(host)] == []


def test_a_public_address_gets_a_socket():
    target = (socket.AF_INET, socket.SOCK_STREAM, 0, "", ("93.184.216.34", 443))
    with public_socket(target) as unconnected:
        assert unconnected.family == socket.AF_INET


def test_an_origin_is_scheme_host_and_port():
    assert origin("https://MCP.example.com/a") == origin("https://mcp.example.com:443/b")
    assert origin("https://example.com") != origin("http://example.com:443")
    assert origin("https://example.com") != origin("https://example.com:8443")
    assert origin("https://example.com:99999") is None
    assert origin("https://example..com") is None


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "0x7f000001"])
def test_the_address_is_checked_before_it_is_dialled(host):
    async def dial(port):
        connector = aiohttp.TCPConnector(socket_factory=public_socket)
        async with aiohttp.ClientSession(connector=connector) as client:
            await client.get(f"http://{host}:{port}/")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        with pytest.raises(aiohttp.ClientConnectorError) as refused:
            asyncio.run(dial(listener.getsockname()[1]))
        assert isinstance(refused.value.os_error, PrivateAddress)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
