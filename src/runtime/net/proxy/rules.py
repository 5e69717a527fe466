"""Which addresses the operator has opened to agents. Nothing here resolves or connects."""

from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from typing import Self

from agent_sandbox.runtime.domain.errors import ConfigError
from agent_sandbox.runtime.net.addresses import is_public
from agent_sandbox.runtime.net.proxy.targets import (
    Address,
    Target,
    canonical,
    fixed_addresses,
    unmapped,
)


@dataclass(frozen=True, slots=True)
class AllowedHost:
    """An entry of ABX_AGENTS_ALLOW_HOSTS."""

    name: str | None  # `*.example.com` stands for its subdomains
    ranges: tuple[IPv4Network | IPv6Network, ...]
    port: int | None

    @classmethod
    def parse(cls, entry: str) -> Self:
        try:
            host, port = _without_port(entry)
            if "/" in host or ":" in host:
                return cls(None, (ip_network(host, strict=False),), port)
            wildcard = "*." if host.startswith("*.") else ""
            name = canonical(host.removeprefix(wildcard))
        except ValueError:
            raise ConfigError(
                f"ABX_AGENTS_ALLOW_HOSTS has {entry!r}. An entry is a name, an address or a CIDR "
                "range, with an optional port: git.example.com, 10.0.0.0/8:443 or [::1]:5432."
            ) from None
        return cls(wildcard + name, tuple(map(ip_network, fixed_addresses(name))), port)

    def names(self, target: Target) -> bool:
        if self.name is None or self.port not in (None, target.port):
            return False
        if self.name.startswith("*."):
            return target.host.endswith(self.name[1:])
        return target.host == self.name

    def holds(self, address: Address, port: int) -> bool:
        return self.port in (None, port) and any(address in each for each in self.ranges)


def _without_port(entry: str) -> tuple[str, int | None]:
    host, colon, digits = entry.rpartition(":")
    # The last group of a bare IPv6 address is no port.
    if not colon or (":" in host and "/" not in host and not host.endswith("]")):
        return entry.removeprefix("[").removesuffix("]"), None
    if not (digits.isascii() and digits.isdigit() and 0 < int(digits) < 65536):
        raise ValueError("not a port")
    return host.removeprefix("[").removesuffix("]"), int(digits)


class Rules:
    def __init__(
        self, allowed: Iterable[str], own_addresses: Iterable[Address], closed_port: int | None
    ) -> None:
        """`closed_port` is the API's, if it asks for no token. No entry opens it."""
        self._allowed = [AllowedHost.parse(entry) for entry in allowed]
        self._own = frozenset(own_addresses)
        self._closed_port = closed_port

    def names(self, target: Target) -> bool:
        """Whether the operator opened this host by its name, whatever that resolves to."""
        return any(entry.names(target) for entry in self._allowed)

    def lists(self, target: Target, address: Address) -> bool:
        """Whether the operator opened it, by name or by address."""
        holds = (entry.holds(unmapped(address), target.port) for entry in self._allowed)
        return self.names(target) or any(holds)

    def opens(self, target: Target, address: Address) -> bool:
        if self.is_the_api(address, target.port):
            return False
        # A public address of this machine would lead behind its firewall.
        outside = is_public(address) and unmapped(address) not in self._own
        return outside or self.lists(target, address)

    def is_the_api(self, address: Address, port: int) -> bool:
        address = unmapped(address)
        here = address.is_loopback or address.is_unspecified or address in self._own
        return here and port == self._closed_port

    def ports_of(self, address: Address) -> set[int | None]:
        """The ports that are opened on an address. `None` stands for all."""
        return {entry.port for entry in self._allowed if any(address in r for r in entry.ranges)}

    def loopback_addresses(self) -> list[Address]:
        """127.0.0.1, and any other loopback address that an entry gives singly."""
        ranges = (each for entry in self._allowed for each in entry.ranges)
        single = (each[0] for each in ranges if each.is_loopback and each.num_addresses == 1)
        return list(dict.fromkeys([ip_address("127.0.0.1"), *single]))
