"""Keeps URLs that callers supply from reaching this machine or its private network."""

import errno
import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple

from aiohttp import AddrInfoType
from yarl import URL

from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import Invalid

_PRIVATE_DOMAINS = (".localhost", ".local", ".localdomain", ".internal", ".home.arpa")
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Cloud metadata ranges that `is_global` takes for public, the first on older Pythons only.
_PLATFORM = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int


class PrivateAddress(OSError):
    """A refused private address. aiohttp wraps it as a `ClientConnectorError`'s `os_error`."""

    def __init__(self) -> None:
        super().__init__(
            errno.EACCES,
            "the host has a private or loopback address, "
            "which only ABX_AGENTS_ALLOW_PRIVATE_URLS=1 admits",
        )


def public_socket(target: AddrInfoType) -> socket.socket:
    """A `socket_factory` for aiohttp's connector, which refuses all but public addresses.

    It checks the address that is about to be dialled, so it also catches IP literals, which skip
    the resolver, and DNS rebinding.
    """
    family, kind, protocol, _, address = target
    if not is_public(ip_address(address[0])):
        raise PrivateAddress
    return socket.socket(family, kind, protocol)


def is_private_host(host: str) -> bool:
    """Whether the host is a private address or local name, with no DNS look-up."""
    host = host.lower().rstrip(".")
    with suppress(ValueError):
        return not is_public(ip_address(host))
    with suppress(OSError, ValueError):  # 2130706433, 0x7f.1 and 0177.0.0.1 are addresses too
        return not is_public(IPv4Address(socket.inet_aton(host)))
    return f".{host}".endswith(_PRIVATE_DOMAINS)


def check_url(config: Config, url: str, param: str) -> Origin:
    """Return the URL's origin. Raises `Invalid` if it is malformed, or private and not allowed."""
    parts = require_origin(url, param)
    if not config.allow_private_urls and is_private_host(parts.host):
        raise Invalid(
            "agents.private_url",
            "The URL must not point to a private or loopback host. "
            "The operator can admit it with ABX_AGENTS_ALLOW_PRIVATE_URLS=1.",
            param,
        )
    return parts


def require_origin(url: str, param: str) -> Origin:
    if (parts := origin(url)) is None:
        raise Invalid("agents.invalid_url", "The URL's host or port is not valid.", param)
    return parts


def origin(url: str) -> Origin | None:
    """The URL's origin, or `None`. It uses the HTTP client's parser, so that the two agree."""
    with suppress(ValueError):
        parsed = URL(url)
        if (host := parsed.raw_host) and parsed.port:
            # The parser accepts `[:::]` and `a..b`, which would fail later, in the resolver.
            if ":" in host:
                IPv6Address(host)
            host.encode("idna")
            return Origin(parsed.scheme, host, parsed.port)
    return None


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv4Address):
        special = address.is_multicast or any(address in network for network in _PLATFORM)
        return address.is_global and not special
    if address in _NAT64:
        return is_public(IPv4Address(address.packed[-4:]))
    if embedded := address.ipv4_mapped or address.sixtofour:
        return is_public(embedded)
    return address in _GLOBAL_UNICAST and address.is_global
