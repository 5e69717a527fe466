"""Where a request to the proxy wants to go, in one spelling."""

import re
import socket
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Literal, NamedTuple

Address = IPv4Address | IPv6Address
Reason = Literal["private_address", "network_policy", "bad_request", "too_many_connections"]

_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::([0-9]{1,5}))?")
_NAME = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
_URL = re.compile(r"(https?)://([^/?#]*)([^#]*).*", re.IGNORECASE)
_MAX_NAME = 253
PORTS = {"http": 80, "https": 443}


class ProxyError(Exception):
    """What the proxy answers in place of the host. The message is one line of ASCII."""

    def __init__(self, status: int, message: str, reason: Reason | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason  # None if the request was allowed, and failed


class Target(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Url(NamedTuple):
    scheme: str
    target: Target
    path: str  # with the query, as it was written


def parse_authority(text: str, default_port: int | None = None) -> Target:
    """Read `host:port`. Raises `ValueError`."""
    if not text.isascii() or not (parts := _AUTHORITY.fullmatch(text.lower())):
        raise ValueError("not a host and port")
    bracketed, plain, digits = parts.groups()
    port = int(digits) if digits else default_port
    if port is None or (digits and not 0 < port < 65536):
        raise ValueError("not a port")
    return Target(str(unmapped(IPv6Address(bracketed))) if bracketed else canonical(plain), port)


def parse_url(text: str) -> Url:
    """Read an http or https URL that has no user or password. Raises `ValueError`."""
    if not (parts := _URL.fullmatch(text)):
        raise ValueError("not an http or https URL")
    scheme, path = parts[1].lower(), parts[3]
    target = parse_authority(parts[2], PORTS[scheme])
    return Url(scheme, target, path if path.startswith("/") else f"/{path}")


def canonical(host: str) -> str:
    """A name in lower case with no final dot, or an IPv4 address. Raises `ValueError`."""
    host = host.lower().removesuffix(".")
    if len(host) > _MAX_NAME or not _NAME.fullmatch(host):
        raise ValueError("not a host name")
    with suppress(OSError):  # 2130706433, 0x7f.1 and 0177.0.0.1 are addresses too
        return socket.inet_ntoa(socket.inet_aton(host))
    return host


def canonical_hosts(hosts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(canonical, hosts)))


def unmapped(address: Address) -> Address:
    """The kernel dials ::ffff:10.0.0.1 as 10.0.0.1."""
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def fixed_addresses(host: str) -> list[Address]:
    """The addresses of a host that needs no look-up, and none for any other."""
    if f".{host}".endswith(".localhost"):
        return [ip_address("127.0.0.1"), ip_address("::1")]
    try:
        return [ip_address(host)]
    except ValueError:
        return []
