"""The host's loopback services that the operator has opened.

Programs dial loopback directly, so each such port gets a listener inside the sandbox.
"""

from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

from agent_sandbox.runtime.net.proxy.rules import Rules
from agent_sandbox.runtime.net.proxy.targets import Target

MAX_PORTS = 240  # their descriptors travel in one message, which holds 253
_LISTENING = "0A"


def opened_ports(rules: Rules) -> list[Target]:
    """An entry with no port stands for those on which the host listens now."""
    named, found = [], []
    for address in rules.loopback_addresses():
        ports = rules.ports_of(address)
        named += [Target(str(address), port) for port in ports if port]
        if None in ports:
            found += [Target(str(address), port) for port in _listening()]
    targets = dict.fromkeys([*named, *sorted(found, key=lambda target: target.port)])
    return [t for t in targets if not rules.is_the_api(ip_address(t.host), t.port)][:MAX_PORTS]


def _listening() -> Iterator[int]:
    for table in ("tcp", "tcp6"):
        with suppress(FileNotFoundError), Path("/proc/net", table).open() as lines:
            next(lines)
            for line in lines:
                _, local, _, state = line.split()[:4]
                if state != _LISTENING:
                    break  # the kernel lists listeners first
                yield int(local.rpartition(":")[2], 16)
