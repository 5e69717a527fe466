"""How an environment narrows its agents' network, and the secrets that the proxy adds."""

from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct


class NetworkPolicy(Struct, frozen=True):
    """Hosts are in lower case. An allowed one is exact; a blocked one covers its subdomains."""

    access: Literal["enabled", "disabled", "restricted"] = "enabled"
    allowed_domains: tuple[str, ...] = ()
    blocked_domains: tuple[str, ...] = ()

    def admits(self, host: str) -> bool:
        if self.access != "restricted":
            return self.access == "enabled"
        if self.blocked_domains:
            return not any(f".{host}".endswith(f".{name}") for name in self.blocked_domains)
        return host in self.allowed_domains


UNRESTRICTED = NetworkPolicy()


@dataclass(frozen=True, slots=True, kw_only=True)
class SecretVariable:
    """A variable that holds `placeholder` in a sandbox, and `value` on the way to `hosts`."""

    name: str
    placeholder: str
    value: str = field(repr=False)
    hosts: frozenset[str]
